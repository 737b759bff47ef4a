//! How much there is to go on.

use super::{Family, Metric, SPANS, Sample, TRADED, Unit, Value};
use crate::domain::{Arrival, Row};
use crate::metrics::book::is_pending;
use crate::metrics::kinds::is_forecast;
use crate::stats::Undefined;

pub const FAMILY: Family = Family {
    name: "Counts",
    scopes: SPANS,
    metrics: &[
        Metric::running("periods", "Periods", Unit::Count, |view| Ok(view.tally.periods()))
            .means("Periods in which a forecast met its outcome.")
            .summarised(|summary| summary.periods.map(f64::from)),
        Metric::running("calls", "Calls", Unit::Count, |view| Ok(view.tally.calls.total()))
            .means("Non-zero forecasts that met a non-zero return.")
            .only(TRADED),
        Metric::costly("pending", "Pending", Unit::Count, |it| {
            Ok(count(it, |row| is_pending(it.settings.kind, row)))
        })
        .means("Forecasts still waiting for their outcome."),
        Metric::costly("unmatched", "Unmatched", Unit::Count, unmatched)
            .means("Returns that have no forecast."),
        Metric::costly("late_share", "Late share", Unit::Fraction, late_share)
            .means("Share of forecasts that arrived with or after their outcome, or past their deadline.")
            .lower(),
    ],
};

fn count(sample: &Sample, counts: impl Fn(&Row) -> bool) -> f64 {
    sample.rows.iter().map(|rows| rows.iter().filter(|row| counts(row)).count()).sum::<usize>() as f64
}

fn unmatched(sample: &Sample) -> Value {
    Ok(count(sample, |row| row.realised.is_some() && !is_forecast(sample.settings.kind, row)))
}

fn late_share(sample: &Sample) -> Value {
    let timed = count(sample, |row| row.arrival != Arrival::Unknown);
    Undefined::unless(timed > 0.0, "only a server sees when live forecasts arrive")?;
    Ok(count(sample, |row| row.arrival == Arrival::Late) / timed)
}
