//! `signal`: any number. Its sign is the call and its size the conviction.

use super::{Leg, Marks, combined_bet, sign};
use crate::metrics::tally::Calls;

/// `lean` turns a forecast into a signed number, for the kinds that build on this one.
#[inline]
pub fn mark(legs: &mut [Leg], horizon: f64, lean: impl Fn(f64) -> f64) -> Marks {
    let share = 1.0 / (legs.len() as f64 * horizon);
    let mut calls = Calls::default();
    for leg in legs.iter_mut() {
        let lean = lean(leg.forecast);
        calls.record(lean, leg.realised);
        leg.conviction = leg.posted_position.unwrap_or(lean);
        leg.position = leg.posted_position.unwrap_or(sign(lean) * share);
    }
    Marks { bet: combined_bet(legs), calls, ..Marks::default() }
}
