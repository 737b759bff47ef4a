//! Kinds of model, their scores and the metric catalog.

pub mod prices;
pub mod studies;
