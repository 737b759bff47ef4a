//! Saves an `f64` exactly, in one byte if it is zero: most fields of most saved periods are.

use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<S: Serializer>(value: &f64, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_u64(value.to_bits().swap_bytes())
}

pub fn deserialize<'de, D: Deserializer<'de>>(saved: D) -> Result<f64, D::Error> {
    u64::deserialize(saved).map(|bits| f64::from_bits(bits.swap_bytes()))
}
