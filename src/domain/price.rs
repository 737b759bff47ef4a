//! The shared price feed.

use std::collections::BTreeMap;

use super::{Number, Stamp, Symbol};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bar {
    /// As written: models in different time zones place one bar on different dates.
    pub stamp: Stamp,
    pub open: Number,
    pub high: Number,
    pub low: Number,
    pub close: f64,
}

/// Each symbol's bars, oldest first, one for each time.
pub type Prices = BTreeMap<Symbol, Vec<Bar>>;
