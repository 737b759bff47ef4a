//! Faults that users of similar tools have reported, each as a small input with its right answer.

use std::f64::consts::LN_2;

use serde_json::Value;

use super::{assert_live, daily, health, refused};

const EXACT: f64 = 1e-12;

fn pnl(returns: impl IntoIterator<Item = impl std::fmt::Display>, flags: &str) -> Value {
    health(&daily("realised", returns), &format!("--kind pnl {flags}"))
}

#[track_caller]
fn assert_undefined(health: &Value, key: &str) {
    assert_eq!(health["metrics"]["live"].get(key), Some(&Value::Null));
    assert!(health["undefined"][format!("live.{key}")].as_str().is_some_and(|reason| !reason.is_empty()));
}

#[test]
fn the_first_loss_counts_as_a_drawdown() {
    assert_live(&pnl([-0.2, 0.1], ""), "max_drawdown", 0.2, EXACT);
}

#[test]
fn an_open_drawdown_has_a_depth_and_a_length() {
    let health = pnl([0.02, -0.01, -0.01], "");
    assert_live(&health, "drawdown", 0.0199, EXACT);
    assert_live(&health, "drawdown_periods", 2.0, 0.0);
}

#[test]
fn large_returns_are_not_mistaken_for_prices() {
    let health = pnl([0.1, 1.5, 0.2], "--units fraction");
    assert_live(&health, "max_drawdown", 0.0, 0.0);
    assert_live(&health, "periods", 3.0, 0.0);
}

#[test]
fn percentages_are_refused_until_their_units_are_given() {
    let returns = [1.2, -0.8, 0.5, -2.0];
    assert!(refused(&daily("realised", returns), "--kind pnl").contains("field `units`"));
    assert_live(&pnl(returns, "--units percent"), "max_drawdown", 0.02298, 5e-6);
}

#[test]
fn log_returns_compound_by_adding() {
    let health = pnl([LN_2, -LN_2], "--units log");
    assert_live(&health, "total_return", 0.0, EXACT);
    assert_live(&health, "max_drawdown", 0.5, EXACT);
}

#[test]
fn a_year_of_weekdays_is_one_year_of_growth() {
    assert_live(&pnl([1.1_f64.powf(1.0 / 252.0) - 1.0; 252], ""), "cagr", 0.1, 1e-9);
}

#[test]
fn sharpe_follows_the_periods_in_a_year() {
    for (year, sharpe) in [(252, 6.928), (365, 8.338), (8760, 40.848)] {
        assert_live(&pnl([0.01, -0.01, 0.02], &format!("--periods-per-year {year}")), "sharpe", sharpe, 5e-4);
    }
}

#[test]
fn a_constant_return_has_no_sharpe() {
    assert_undefined(&pnl([0.001; 250], ""), "sharpe");
}

#[test]
fn an_empty_cell_is_no_zero() {
    assert_live(&pnl(["0.02", "", "-0.01"], ""), "periods", 2.0, 0.0);
}

#[test]
fn pythons_bare_nan_and_infinity_are_refused_suggesting_null() {
    for word in ["NaN", "Infinity"] {
        let message = refused(&format!(r#"[{{"time": "2024-01-02", "realised": {word}}}]"#), "--kind pnl");
        assert!(message.contains("row 1, field `realised`") && message.contains("null"), "{message}");
    }
}

#[test]
fn an_instant_counts_as_the_date_that_it_is_written_in() {
    assert_eq!(health("time,realised\n2024-02-01T00:00+09:00,0.01\n", "--kind pnl")["as_of"], "2024-02-01");
}

#[test]
fn one_instant_written_in_two_zones_is_one_row() {
    let health = health(
        "time,realised\n2024-02-01T16:00-05:00,0.01\n2024-02-01T21:00Z,0.01\n",
        "--kind pnl --period 1h",
    );
    assert_live(&health, "periods", 1.0, 0.0);
    assert_eq!(health["as_of"], "2024-02-01T21:00:00Z");
}

#[test]
fn a_repeat_counts_once_and_another_value_conflicts() {
    let text = "time,realised\n2024-01-02,-0.1\n2024-01-02,-0.1\n2024-01-03,0.05\n";
    assert_live(&health(text, "--kind pnl"), "max_drawdown", 0.1, EXACT);
    assert!(refused(&format!("{text}2024-01-02,-0.2\n"), "--kind pnl").contains("line 5"));
}

#[test]
fn a_forecast_with_no_outcome_is_pending_and_no_miss() {
    let health = health(&daily("forecast,realised", ["1,0.01", "1,-0.01", "1,"]), "");
    assert_live(&health, "hit_rate", 0.5, 0.0);
    assert_live(&health, "pending", 1.0, 0.0);
    assert_eq!(health["status"], "warming_up");
}

#[test]
fn a_market_that_only_rises_gives_a_hit_rate_but_no_test_of_skill() {
    let health = health(&daily("forecast,realised", ["1,0.01", "-1,0.02", "1,0.01"]), "");
    assert_live(&health, "hit_rate", 2.0 / 3.0, EXACT);
    assert_undefined(&health, "pt_p");
}

#[test]
fn ranks_in_reverse_have_an_ic_of_minus_one() {
    let text =
        "time,symbol,forecast,realised\n2024-01-02,A,1,0.03\n2024-01-02,B,2,0.02\n2024-01-02,C,3,0.01\n";
    assert_live(&health(text, "--kind rank"), "ic", -1.0, EXACT);
}

#[test]
fn always_long_in_a_rising_market_is_no_skill() {
    let days = (0..2000).map(|day| if day * 54 % 100 < 54 { "1,0.01" } else { "1,-0.01" });
    let health = health(&daily("forecast,realised", days), "");
    assert_live(&health, "hit_rate", 0.54, EXACT);
    assert_live(&health, "passive_paralleling", 1.0, EXACT);
    let p = |key| health["metrics"]["live"].get(key).unwrap().as_f64();
    assert!(p("hit_p").unwrap() < 0.05 && p("pt_p").is_none_or(|p| p > 0.05));
}

#[test]
fn positions_add_up_across_symbols() {
    let text = "time,symbol,forecast,position,realised\n2024-01-02,A,1,0.1,-0.1\n2024-01-02,B,1,0.1,-0.1\n";
    assert_live(&health(text, ""), "total_return", -0.02, EXACT);
}

#[test]
fn a_hard_limit_retires_once_even_in_warm_up() {
    let health = pnl([-0.2, 0.01, 0.01], "--max-drawdown-limit 0.15");
    let transitions = health["transitions"].as_array().unwrap();
    assert_eq!(transitions.len(), 1);
    assert_eq!(
        (&transitions[0]["time"], &transitions[0]["status"]),
        (&"2024-01-01".into(), &"retire".into())
    );
}

#[test]
fn a_stock_that_doubles_the_market_has_a_static_beta_of_two() {
    let rows = [0.01, -0.02, 0.03, 0.0, 0.01, -0.01].map(|market| format!("1,{},{market}", 2.0 * market));
    let health = health(&daily("forecast,realised,benchmark", rows), "--kind beta --live-from 2024-01-05");
    let last = health["studies"]["beta"]["static_beta"].as_array().unwrap().last().unwrap();
    assert!((last.as_f64().unwrap() - 2.0).abs() < EXACT, "{last}");
}
