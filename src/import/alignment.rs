//! Lines up a second file's returns with a model's periods.

use std::ops::Range;

use chrono::{Datelike, Months};

use crate::domain::{Period, Time};

/// Whether the dates of a weekly or monthly record are those on which its periods ended, as a fund's Wednesdays
/// are. Dates at the start of a week, or at either end of a month, stand for that calendar week or month.
pub fn are_ends(dates: &[Time], period: Period, are_from_curve: bool) -> bool {
    let share = |test: fn(&&Time) -> bool| dates.iter().filter(test).count() as f64 / dates.len() as f64;
    match period {
        Period::Week => share(|date| date.weekday() == 0) < 0.5,
        // A level on the first trading day is that day's. Only about two in three such days are a 1st.
        Period::Month if are_from_curve => share(|date| matches!(date.date().day(), 2..=27)) > 0.1,
        Period::Month => share(|date| matches!(date.date().day(), 5..=27)) > 0.5,
        _ => false,
    }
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
