//! Dependence of a series on its own past.

use statrs::function::gamma::gamma_ur;

use super::{Test, Undefined, mean};

/// How autocovariances are weighted in a long-run variance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    /// Exact for an overlap of known length, but the sum can be negative.
    Uniform,
    /// Newey and West's falling weights. Never negative.
    Bartlett,
}

/// At lags 0 to `lags`, each divided by the whole length.
fn autocovariances(values: &[f64], lags: usize) -> Vec<f64> {
    let centre = mean(values);
    let centred: Vec<f64> = values.iter().map(|value| value - centre).collect();
    let at = |lag| centred.iter().zip(centred.iter().skip(lag)).map(|(a, b)| a * b).sum::<f64>();
    (0..=lags).map(|lag| at(lag) / values.len() as f64).collect()
}

/// The length times the variance of the mean, for values that depend on each other up to `lags` apart.
pub fn long_run_variance(values: &[f64], lags: usize, kernel: Kernel) -> f64 {
    let weight = |lag: usize| match (lag, kernel) {
        (0, _) => 1.0,
        (_, Kernel::Uniform) => 2.0,
        (_, Kernel::Bartlett) => 2.0 * (1.0 - lag as f64 / (lags + 1) as f64),
    };
    autocovariances(values, lags).iter().enumerate().map(|(lag, covariance)| weight(lag) * covariance).sum()
}

/// Ljung and Box's test that the first `lags` autocorrelations are all zero.
pub fn ljung_box(values: &[f64], lags: usize) -> Result<Test, Undefined> {
    Undefined::unless_enough((2 * lags) as u64, values.len() as u64)?;
    let covariances = autocovariances(values, lags);
    if covariances[0] <= 0.0 {
        return Err(Undefined::Because("the values never vary"));
    }
    let count = values.len() as f64;
    let term = |lag: usize| (covariances[lag] / covariances[0]).powi(2) / (count - lag as f64);
    let statistic = count * (count + 2.0) * (1..=lags).map(term).sum::<f64>();
    let p = if statistic > 0.0 { gamma_ur(lags as f64 / 2.0, statistic / 2.0) } else { 1.0 };
    Ok(Test { statistic, p, lags })
}
