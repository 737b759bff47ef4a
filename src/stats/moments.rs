//! Mean, spread and shape of a sample.

use serde::{Deserialize, Serialize};

use super::{Undefined, mean, smaller, sum_of};

/// Spread below this share of the mean is rounding error.
const FLAT: f64 = 1e-12;

/// Count, mean and squared deviations, merged by Chan's formula so that nothing cancels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    pub squares: f64,
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self::of(&values.into_iter().collect::<Vec<_>>())
    }
}

impl Moments {
    pub fn one(value: f64) -> Self {
        Self { count: 1.0, mean: value, squares: 0.0 }
    }

    pub fn of(values: &[f64]) -> Self {
        let mean = mean(values);
        Self { count: values.len() as f64, mean, squares: sum_of(values, |value| (value - mean).powi(2)) }
    }

    #[inline]
    pub fn merge(&self, other: &Self) -> Self {
        let count = self.count + other.count;
        let (gap, share) = (other.mean - self.mean, other.count / count.max(1.0));
        Self {
            count,
            mean: self.mean + gap * share,
            squares: self.squares + other.squares + gap * gap * share * self.count,
        }
    }

    #[inline]
    pub fn add(&mut self, value: f64) {
        let gap = value - self.mean;
        self.count += 1.0;
        self.mean += gap / self.count;
        self.squares += gap * (value - self.mean);
    }

    #[inline]
    fn at_least(&self, need: u32) -> Result<(), Undefined> {
        if self.count >= f64::from(need) {
            Ok(())
        } else {
            Undefined::unless_enough(need.into(), self.count as u64)
        }
    }

    #[inline]
    pub fn average(&self) -> Result<f64, Undefined> {
        self.at_least(1).map(|()| self.mean)
    }

    /// Divides by n − 1. Exactly zero for a constant sample.
    #[inline]
    pub fn variance(&self) -> Result<f64, Undefined> {
        self.at_least(2)?;
        let variance = self.squares / (self.count - 1.0);
        Ok(if variance <= (FLAT * self.mean).powi(2) { 0.0 } else { variance })
    }
}

/// The third and fourth standardised moments, without small-sample correction, as scipy's defaults.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Shape {
    pub skew: f64,
    pub excess_kurtosis: f64,
}

pub fn shape(values: &[f64]) -> Result<Shape, Undefined> {
    let moments = Moments::of(values);
    Undefined::unless(moments.variance()? > 0.0, "every value is the same")?;
    let third = sum_of(values, |value| (value - moments.mean).powi(3));
    let fourth = sum_of(values, |value| (value - moments.mean).powi(4));
    let variance = moments.squares / moments.count;
    Ok(Shape {
        skew: third / moments.count / variance.powf(1.5),
        excess_kurtosis: fourth / moments.count / variance.powi(2) - 3.0,
    })
}

/// Interpolates linearly between order statistics, as numpy does. Reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> Result<f64, Undefined> {
    Undefined::unless_enough(1, values.len() as u64)?;
    let place = share * (values.len() - 1) as f64;
    let (_, &mut below, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    let next = above.iter().copied().reduce(smaller).unwrap_or(below);
    Ok(below + (next - below) * place.fract())
}
