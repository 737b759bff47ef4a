//! Mathematics on slices and running sums.

pub mod cusum;
pub mod decline;
pub mod equity;
pub mod lagged;
pub mod moments;
pub mod normal;
pub mod sharpe;
pub mod sliding;
pub mod tracking;

use std::fmt;

/// Why a figure has no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Undefined {
    TooFew { need: u64, have: u64 },
    Because(&'static str),
}

impl Undefined {
    pub fn unless_enough(need: u64, have: u64) -> Result<(), Self> {
        if have < need { Err(Self::TooFew { need, have }) } else { Ok(()) }
    }

    pub fn unless(holds: bool, reason: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Because(reason)) }
    }
}

impl fmt::Display for Undefined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFew { need, have } => write!(f, "too little data: needs {need}, has {have}"),
            Self::Because(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Undefined {}

/// Saves an `f64` exactly, in one byte if it is zero: most fields of most saved periods are.
pub mod compact {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_u64(value.to_bits().swap_bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(saved: D) -> Result<f64, D::Error> {
        u64::deserialize(saved).map(|bits| f64::from_bits(bits.swap_bytes()))
    }
}
