//! Whether two forecasts are equally accurate: Diebold and Mariano's test, with Harvey, Leybourne and
//! Newbold's correction for small samples.

use super::autocorrelation::{Kernel, long_run_variance};
use super::{Test, Undefined, mean, student};

/// `differences` are one forecast's loss less the other's, a period each. The p-value is two-sided.
pub fn diebold_mariano(differences: &[f64], horizon: usize) -> Result<Test, Undefined> {
    with_kernel(differences, horizon, Kernel::Uniform)
        .or_else(|_| with_kernel(differences, horizon, Kernel::Bartlett))
}

pub fn with_kernel(differences: &[f64], horizon: usize, kernel: Kernel) -> Result<Test, Undefined> {
    Undefined::unless_enough((horizon + 1) as u64, differences.len() as u64)?;
    let (count, steps, lags) = (differences.len() as f64, horizon as f64, horizon - 1);
    let (centre, variance) = (mean(differences), long_run_variance(differences, lags, kernel));
    if variance <= 1e-24 * centre * centre {
        return Err(Undefined::Because("it is the same in every period"));
    }
    let correction = (count + 1.0 - 2.0 * steps + steps * (steps - 1.0) / count) / count;
    let statistic = centre * (correction * count / variance).sqrt();
    Ok(Test { statistic, p: student::two_sided_p(statistic, count - 1.0), lags })
}
