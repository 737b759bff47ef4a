//! The augmented Dickey–Fuller test, with a constant and the lag length of least AIC.

use super::regression::NestedFits;
use super::{Test, Undefined, normal};

const MIN_VALUES: u64 = 20;

/// A small p-value says that the series reverts to a mean.
pub fn dickey_fuller(levels: &[f64]) -> Result<Test, Undefined> {
    Undefined::unless_enough(MIN_VALUES, levels.len() as u64)?;
    let changes: Vec<f64> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
    // The level, then `lags` lagged changes, on the rows that have them all.
    let columns = |lags: usize| -> Vec<&[f64]> {
        let lagged = (1..=lags).map(|lag| &changes[lags - lag..changes.len() - lag]);
        [&levels[lags..changes.len()]].into_iter().chain(lagged).collect()
    };

    // Schwert's rule for the longest lag worth trying.
    let longest =
        ((12.0 * (levels.len() as f64 / 100.0).powf(0.25)).ceil() as usize).min(levels.len() / 2 - 2);
    let fits = NestedFits::new(&columns(longest), &changes[longest..])?;
    let rows = (changes.len() - longest) as f64;
    let aic = |lags: usize| rows * fits.residual_squares(lags + 1).ln() + 2.0 * lags as f64;
    let lags = (0..=longest).min_by(|&a, &b| aic(a).total_cmp(&aic(b))).unwrap_or(0);

    let mut chosen = columns(lags);
    chosen.rotate_left(1);
    let statistic = NestedFits::new(&chosen, &changes[lags..])?.last_t();
    Ok(Test { statistic, p: mackinnon_p(statistic), lags })
}

/// MacKinnon's (1994) approximation for one series with a constant.
fn mackinnon_p(t: f64) -> f64 {
    let coefficients: &[f64] = match t {
        ..-18.83 => return 0.0,
        ..=-1.61 => &[2.1659, 1.4412, 0.038269],
        ..=2.74 => &[1.7339, 0.93202, -0.12745, -0.010368],
        _ => return 1.0,
    };
    normal::upper_tail(-coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * t + coefficient))
}
