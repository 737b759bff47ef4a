//! Kinds of model, their scores and the metric catalog.

pub mod baseline;
pub mod book;
pub mod calendar;
pub mod catalog;
pub mod detector;
pub mod feed;
pub mod kinds;
pub mod monitor;
pub mod prices;
pub mod studies;
pub mod tally;

pub use catalog::{Better, Family, Figure, Metric, Scope, Unit, catalog, find};
