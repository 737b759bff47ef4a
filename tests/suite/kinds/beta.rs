//! A `beta` model of several symbols.

use crate::api::fixtures::{check, day};

#[test]
fn a_change_of_symbol_is_no_change_of_beta() {
    let row = |number: usize| {
        let ((symbol, beta), market) =
            (if number < 60 { ("A", 1.0) } else { ("B", 3.0) }, (number as f64).sin() / 100.0);
        format!(
            "{},{symbol},{beta},{},{market}\n",
            day(number),
            beta * market + (number as f64).cos() / 500.0
        )
    };
    let rows: String = (0..120).map(row).collect();
    let health = check(&format!("time,symbol,forecast,realised,benchmark\n{rows}"), &["--kind", "beta"]);
    assert_eq!(health["metrics"]["live"]["beta_stability"], 0.0);
    assert_eq!(health["studies"]["beta"]["methods"][0]["beta_stability"], 0.0);
}
