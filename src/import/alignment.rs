//! Lines up a second file's returns with a model's periods.

use std::ops::Range;

use chrono::Months;

use crate::domain::{Period, Time};

/// Whether the dates of a weekly or monthly record are those on which its periods ended, as a fund's Wednesdays
/// are. Otherwise they only name calendar weeks or months, by the first day or the first trading day. A curve's
/// level on the first trading day is still that day's.
pub fn are_ends(dates: &[Time], period: Period, are_from_curve: bool) -> bool {
    let latest_first_day = match period {
        Period::Month if !are_from_curve => 3,
        Period::Week | Period::Month => 0,
        _ => return false,
    };
    let is_first = |date: &&Time| date.day() - period.span(**date).start.day() <= latest_first_day;
    let firsts = dates.iter().filter(is_first).count();
    if are_from_curve { firsts < dates.len() } else { 2 * firsts < dates.len() }
}

/// The week or the month up to the end of a date.
pub fn span_ending_on(date: Time, period: Period) -> Range<Time> {
    let end = Time(date.0 + Time::DAY);
    let start =
        if period == Period::Week { Time(end.0 - Time::WEEK) } else { (end.date() - Months::new(1)).into() };
    start..end
}

/// Compounds the returns within each period that one of `times` names. Those between two periods go to
/// the later one, if it `fills_gap`.
pub fn by_period(
    returns: &[(Time, f64)],
    times: &[Time],
    span_of: impl Fn(Time) -> Range<Time>,
    fills_gap: impl Fn(Time) -> bool,
) -> Vec<Option<f64>> {
    let mut returns = returns.iter().peekable();
    let value = |(place, &time): (usize, &Time)| {
        let span = span_of(time);
        let due = std::iter::from_fn(|| returns.next_if(|(at, _)| *at < span.end));
        due.filter(|(at, _)| *at >= span.start || place > 0 && fills_gap(time))
            .map(|(_, value)| *value)
            .reduce(compound)
    };
    times.iter().enumerate().map(value).collect()
}

/// After periods with no level, a curve's next return spans them all, and so is not its own period's.
pub fn drop_returns_over_holes(values: &mut [Option<f64>]) {
    let mut follows_a_hole = false;
    for value in values.iter_mut().skip_while(|value| value.is_none()) {
        if std::mem::replace(&mut follows_a_hole, value.is_none()) {
            *value = None;
        }
    }
}

pub fn compound(first: f64, second: f64) -> f64 {
    first + second + first * second
}
