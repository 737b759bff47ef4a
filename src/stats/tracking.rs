//! Averages that follow a moving level.

use serde::{Deserialize, Serialize};

/// A plain mean of the first `memory` values, and an exponentially weighted one from then on.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Average {
    pub mean: f64,
    pub count: f64,
    least_weight: f64,
}

impl Average {
    pub fn new(memory: f64) -> Self {
        Self { mean: 0.0, count: 0.0, least_weight: 1.0 / memory }
    }

    #[inline]
    pub fn add(&mut self, value: f64) -> f64 {
        self.count += 1.0;
        let weight = if self.is_full() { self.least_weight } else { 1.0 / self.count };
        self.mean += (value - self.mean) * weight;
        self.mean
    }

    /// Carries on as if `count` values of this mean were all that it had seen.
    pub fn restart(&mut self, mean: f64, count: f64) {
        (self.mean, self.count) = (mean, count);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.count * self.least_weight >= 1.0
    }
}
