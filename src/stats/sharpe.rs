//! How far a measured Sharpe ratio can be trusted. Ratios here are for one period.

use std::f64::consts::E;

use statrs::consts::EULER_MASCHERONI;

use super::Undefined;
use super::moments::shape;
use super::normal::{exceeded_with, upper_tail};

/// The probabilistic Sharpe ratio of Bailey and López de Prado (2012): confidence that the true
/// ratio behind `returns` is above `bar`.
pub fn confidence(sharpe: f64, bar: f64, returns: &[f64]) -> Result<f64, Undefined> {
    let shape = shape(returns)?;
    let variance = 1.0 - shape.skew * sharpe + (shape.excess_kurtosis + 2.0) / 4.0 * sharpe * sharpe;
    Undefined::unless(variance > 0.0, "the returns take too few values")?;
    Ok(upper_tail((bar - sharpe) * ((returns.len() - 1) as f64 / variance).sqrt()))
}

/// The expected best ratio among `trials` independent strategies with no edge (the same authors, 2014).
pub fn best_by_luck(trials: u32, periods: f64) -> f64 {
    if trials < 2 {
        return 0.0;
    }
    let chance = 1.0 / f64::from(trials);
    let best =
        (1.0 - EULER_MASCHERONI) * exceeded_with(chance) + EULER_MASCHERONI * exceeded_with(chance / E);
    best / (periods - 1.0).sqrt()
}

/// The ratio under weights that halve every `half_life` periods back, and how many equally
/// weighted periods that is worth.
pub fn weighted(returns: &[f64], half_life: f64) -> Result<(f64, f64), Undefined> {
    let decay = 0.5_f64.powf(1.0 / half_life);
    let (mut weights, mut squared_weights, mut sum, mut squares) = (0.0, 0.0, 0.0, 0.0);
    for value in returns {
        weights = decay * weights + 1.0;
        squared_weights = decay * decay * squared_weights + 1.0;
        sum = decay * sum + value;
        squares = decay * squares + value * value;
    }
    let (mean, periods) = (sum / weights, weights * weights / squared_weights);
    let variance = (squares / weights - mean * mean) * periods / (periods - 1.0);
    Undefined::unless(variance > 1e-12 * mean * mean, "the recent returns do not vary")?;
    Ok((mean / variance.sqrt(), periods))
}
