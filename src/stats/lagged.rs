//! The sum of the few values before the present one, for series whose terms overlap.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Lagged {
    lags: usize,
    recent: VecDeque<f64>,
}

impl Lagged {
    pub fn new(lags: usize) -> Self {
        Self { lags, recent: VecDeque::new() }
    }

    pub fn lags(&self) -> usize {
        self.lags
    }

    /// The sum of up to `lags` earlier values; `value` then joins them.
    #[inline]
    pub fn sum_before(&mut self, value: f64) -> f64 {
        if self.lags == 0 {
            return 0.0;
        }
        let sum = self.recent.iter().sum();
        if self.recent.len() == self.lags {
            self.recent.pop_front();
        }
        self.recent.push_back(value);
        sum
    }
}
