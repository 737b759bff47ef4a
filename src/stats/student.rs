//! Student's t distribution.

use statrs::function::beta::beta_reg;

pub fn two_sided_p(t: f64, freedom: f64) -> f64 {
    beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t))
}
