//! Whether an outcome falls across ordered bands, when observations of nearby periods move together.

use super::autocorrelation::{Kernel, long_run_variance};
use super::regression::Line;
use super::{Test, Undefined, normal};

/// Tests the slope of `outcomes` on `bands`, as Cochran and Armitage's test does, but with Driscoll and
/// Kraay's standard error. `periods` numbers each observation's period from 0. The p-value is one-sided.
pub fn falling_trend(
    bands: &[f64],
    outcomes: &[f64],
    periods: &[usize],
    lags: usize,
) -> Result<Test, Undefined> {
    let line = Line::fit(bands, outcomes)?;
    let mut scores = vec![0.0; periods.iter().max().map_or(0, |last| last + 1)];
    // A long-run variance from only a few stretches of `lags` is far too small.
    Undefined::unless_enough(((5 * (lags + 1)).max(20)) as u64, scores.len() as u64)?;
    let centre = super::mean(bands);
    let mut squares = 0.0;
    for ((&band, outcome), &period) in bands.iter().zip(outcomes).zip(periods) {
        scores[period] += (band - centre) * (outcome - line.at(band));
        squares += (band - centre).powi(2);
    }
    let error = (scores.len() as f64 * long_run_variance(&scores, lags, Kernel::Bartlett)).sqrt() / squares;
    if error < 1e-12 {
        return Err(Undefined::Because("outcomes never vary within a band"));
    }
    let statistic = line.slope / error;
    Ok(Test { statistic, p: normal::upper_tail(-statistic), lags })
}
