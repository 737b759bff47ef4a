//! Input that could be misread in silence, beside its harmless neighbours.

use chrono::{Days, Months, NaiveDate};
use edgewatch::domain::{Kind, Refusal, Settings};
use edgewatch::input::{self, ReadOptions};
use serde_json::json;

use super::{notes, refusal, refusal_with, rows, rows_with};

fn table(times: impl Iterator<Item = impl std::fmt::Display>) -> String {
    format!("time,forecast\n{}", times.map(|time| format!("{time},1\n")).collect::<String>())
}

#[test]
fn a_third_time_of_day_contradicts_a_daily_model_even_with_equal_values() {
    let hours = |count| table((10..10 + count).map(|hour| format!("2024-01-15T{hour}:00Z")));
    let daily = || json!({"period": "1d"});
    assert_eq!(refusal_with(hours(3), "", daily()).code, "wrong_period");
    assert_eq!(rows_with(hours(2), "", daily()), ["2024-01-15 f=1"]);
    let halves = "time,forecast,realised\n2024-01-15 09:00,1,\n2024-01-15 09:01,1,\n2024-01-15 16:00,,0.01\n";
    assert_eq!(rows_with(halves, "", daily()), ["2024-01-15 f=1 r=0.01"]);
}

#[test]
fn ten_weeks_or_months_contradict_a_daily_model_but_sparse_days_do_not() {
    let start = NaiveDate::from_ymd_opt(2024, 1, 31).unwrap();
    let every = |days: u64, count: u64| table((0..count).map(|step| start + Days::new(step * days)));
    let daily = || json!({"period": "1d"});
    for text in [every(7, 10), table((0..10).map(|step| start + Months::new(step)))] {
        assert_eq!(refusal_with(text, "", daily()).code, "wrong_period");
    }
    for (days, count) in [(7, 9), (3, 20), (10, 20)] {
        assert_eq!(rows_with(every(days, count), "", daily()).len(), count as usize);
    }
}

#[test]
fn a_bare_number_among_percentages_needs_units_unless_it_is_zero() {
    let text = |bare| format!("time,realised\n2024-01-15,1.234%\n2024-01-16,{bare}\n");
    assert_eq!(refusal(text("0.85")).code, "units_needed");
    assert_eq!(rows(text("0"))[1], "2024-01-16 r=0");
    assert_eq!(rows_with(text("0.85"), "", json!({"units": "percent"}))[1], "2024-01-16 r=0.85");
}

#[test]
fn money_is_no_return() {
    assert!(refusal("date,pnl\n2024-01-15,$120\n").to_string().contains("equity=pnl"));
    assert_eq!(rows("date,mine\n2024-01-15,$100\n2024-01-16,$110\n"), ["2024-01-16 r=0.1"]);
}

#[test]
fn a_column_named_as_returns_is_never_guessed_to_be_a_curve() {
    let text = |name| format!("date,{name}\n2024-01-15,1\n2024-01-16,1\n");
    assert_eq!(rows(text("return_bps")), ["2024-01-15 r=0.0001", "2024-01-16 r=0.0001"]);
    assert_eq!(refusal(text("return_pct")).code, "ambiguous_column");
}

#[test]
fn rows_that_only_an_unused_column_tells_apart_are_no_repeat() {
    let text = |name, a, b| format!("time,forecast,{name}\n2024-01-15,1,{a}\n2024-01-15,1,{b}\n");
    for (a, b) in [("7", "8"), ("x", "y")] {
        assert!(refusal(text("asset_id", a, b)).to_string().contains("symbol=NAME"));
        assert_eq!(rows(text("asset_id", a, a)).len(), 1);
        assert_eq!(rows_with(text("asset_id", a, b), "column=symbol=asset_id", json!({})).len(), 2);
        assert_eq!(rows_with(text("asset_id", a, b), "column=ignore=asset_id", json!({})).len(), 1);
    }
    assert_eq!(rows(text("sent", "2024-01-15T08:00Z", "2024-01-15T08:01Z")).len(), 1);
}

#[test]
fn returns_beside_sides_are_not_taken_for_a_strategys_own() {
    let kind = |word| implied_kind(&format!("date,side,return\n2024-01-15,{word},-0.01\n"));
    assert_eq!(kind("Short").unwrap_err().code, "missing_column");
    assert!(kind("quiet day").is_ok());
}

#[test]
fn tags_may_be_a_list_and_counts_whole_floats() {
    assert_eq!(
        rows(r#"{"time":"2024-01-15","forecast":1,"tags":["a","b=c"]}"#),
        ["2024-01-15 f=1 a:true b:c"]
    );
    let horizon = |value: f64| Settings::default().patched(json!({"horizon": value}).as_object().unwrap());
    assert_eq!(horizon(12.0).unwrap().horizon, 12);
    assert!(horizon(12.5).is_err());
}

#[test]
fn an_hour_that_the_clocks_repeat_is_summer_time_and_then_winter_time() {
    let new_york = || json!({"timezone": "America/New_York"});
    let mut lines =
        [(0, 1), (1, 2), (1, 3), (2, 4)].map(|(hour, call)| format!("2024-11-03 0{hour}:00,{call}\n"));
    let expected = [1, 2, 3, 4].map(|call| format!("2024-11-03T0{}:00:00Z f={call}", call + 3));
    for _ in 0..2 {
        assert_eq!(rows_with(format!("time,forecast\n{}", lines.concat()), "", new_york()), expected);
        lines.reverse();
    }
    let twice = table(["2024-11-02 01:30", "2024-11-03 01:30", "2024-11-03 01:30"].into_iter());
    assert_eq!(rows_with(twice, "", new_york()), ["2024-11-02 f=1", "2024-11-03 f=1"]);
}

#[test]
fn two_digit_dates_whose_last_part_alone_changes_need_their_order() {
    let year_ends = || table(["31/12/19", "31/12/20", "31/12/21"].into_iter());
    assert_eq!(refusal(year_ends()).code, "ambiguous_date");
    assert_eq!(rows_with(year_ends(), "date_order=dmy", json!({}))[2], "2021-12-31 f=1");
    assert_eq!(rows(table(["24-03-28", "24-03-29", "24-04-01"].into_iter()))[2], "2024-04-01 f=1");
}

#[test]
fn a_label_beside_wrapped_rows_is_refused_but_a_count_is_not() {
    let beside = |entry| format!(r#"{{"rows": [{{"time": "2024-03-06", "forecast": 1}}], {entry}}}"#);
    for label in [r#""symbol": "AAPL""#, r#""Model": "m""#, r#""phase": "backtest""#, r#""tags": {}"#] {
        assert_eq!(refusal(beside(label)).code, "misplaced_key", "{label}");
    }
    assert_eq!(rows(beside(r#""count": 1"#)), ["2024-03-06 f=1"]);
    assert_eq!(rows(r#"{"data": "2024-03-06", "forecast": 1}"#), ["2024-03-06 f=1"]);
}

fn implied_kind(text: &str) -> Result<Kind, Refusal> {
    input::read(text.as_bytes(), &ReadOptions::default()).unwrap().models[0].implied_kind()
}

#[test]
fn a_signal_of_true_and_false_is_long_or_flat() {
    let text = |name| format!("date,{name},ret\n2024-01-15,True,0.01\n2024-01-16,FALSE,-0.02\n");
    assert_eq!(rows(text("signal")), ["2024-01-15 f=1 r=0.01", "2024-01-16 f=0 r=-0.02"]);
    assert_eq!(
        rows_with(text("long"), "column=position=long", json!({}))[1],
        "2024-01-16 r=-0.02 position=0"
    );
    assert_eq!(implied_kind(&text("in_market")).unwrap_err().field.as_deref(), Some("forecast"));
    assert_eq!(implied_kind(&text("is_month_end")).unwrap(), Kind::Pnl);
}

#[test]
fn a_signal_is_not_applied_again_to_a_strategys_own_returns() {
    for columns in ["signal,strategy_return", "position,net_return", "position,pnl", "signal,pnl"] {
        let text = format!("date,{columns}\n2024-01-15,-1,0.01\n");
        assert_eq!(implied_kind(&text).unwrap_err().code, "kind_needed", "{columns}");
    }
    for columns in ["signal,return", "forecast,pnl"] {
        assert_eq!(implied_kind(&format!("date,{columns}\n2024-01-15,-1,0.01\n")).unwrap(), Kind::Signal);
    }
}

#[test]
fn the_markets_column_is_not_judged_in_place_of_the_strategys() {
    for (columns, values, remedy) in [
        ("returns,strategy_returns", "0.01,-0.01", "realised=strategy_returns"),
        ("return,net_return", "0.01,0.009", "realised=net_return"),
        ("Close,strategy", "100,-0.01", "realised=strategy"),
        ("Close,total", "100,5000", "equity=total"),
    ] {
        let refused = refusal(format!("date,{columns}\n2024-01-15,{values}\n2024-01-16,{values}\n"));
        assert!(refused.to_string().contains(remedy), "{refused}");
    }
    assert_eq!(rows("date,return,pnl\n2024-01-15,0.01,120\n"), ["2024-01-15 r=0.01"]);
}

#[test]
fn a_unit_after_a_number_in_a_name_scales_nothing() {
    let first = |name| rows(format!("date,{name}\n2024-01-15,0.02\n2024-01-16,-0.01\n")).remove(0);
    for name in ["Top 10%", "net_5_bps", "mom 10 bps", "Risk (10%)"] {
        assert_eq!(first(name), "2024-01-15 r=0.02", "{name}");
    }
    for name in ["Top 10 (%)", "Top 10% in %", "ret_5d_%", "Fund 1 %"] {
        assert_eq!(first(name), "2024-01-15 r=0.0002", "{name}");
    }
}

#[test]
fn one_plus_each_return_is_not_taken_for_a_curve() {
    use rand::{RngExt, SeedableRng};
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let gross: Vec<f64> = (0..250).map(|_| random.random_range(0.98..1.02)).collect();
    let curve = gross.iter().scan(1.0, |level, gross| Some(std::mem::replace(level, *level * gross)));
    let text = |values: &[f64]| {
        let days = NaiveDate::from_ymd_opt(2024, 1, 1).unwrap().iter_days();
        format!(
            "date,mine\n{}",
            days.zip(values).map(|(day, it)| format!("{day},{it}\n")).collect::<String>()
        )
    };
    assert!(refusal(text(&gross)).to_string().contains("subtract 1"));
    assert_eq!(rows(text(&Vec::from_iter(curve))).len(), 249);
}

#[test]
fn a_models_column_with_no_values_is_named() {
    assert!(notes("date,a,b,c\n2024-01-15,0.01,,-0.01\n").contains("Left out, with no values: `b`."));
}

#[test]
fn costs_come_off_once_and_as_fractions_of_the_capital() {
    let text = |columns, [first, second]: [&str; 2]| {
        format!("date,{columns}\n2024-01-15,{first}\n2024-01-16,{second}\n")
    };
    for (columns, lines, cause) in [
        ("net_return,cost", ["0.01,0.001"; 2], "twice"),
        ("equity,cost", ["1000,0", "1010,0.05"], "twice"),
        ("ret,cost", ["0.01,-0.001"; 2], "income"),
        ("ret,cost", ["0.01,12.5"; 2], "too large"),
    ] {
        assert!(refusal(text(columns, lines)).cause.contains(cause), "{columns}");
        let chosen =
            |field| rows_with(text(columns, lines), &format!("column={field}=cost"), json!({})).concat();
        assert!(chosen("cost").contains("cost=") && !chosen("ignore").contains("cost="), "{columns}");
    }
    assert_eq!(rows(text("ret,cost (bps)", ["0.01,12.5"; 2]))[0], "2024-01-15 r=0.01 cost=0.00125");
}
