//! Kinds of model, their scores and the metric catalog.
