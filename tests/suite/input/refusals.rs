//! Bad input is refused with its place, its value, the cause and a remedy. No row is lost in silence.

use edgewatch::domain::RefusalKind;
use edgewatch::input;
use serde_json::json;

use super::{refusal, refusal_with, rows, rows_with};

#[test]
fn a_broken_row_is_refused_wherever_it_stands() {
    let good = ["2024-01-15,1,0.01", "2024-01-16,1,0.02"];
    for (bad, code) in [
        ("2024-02-30,1,0.01", "invalid_time"),
        ("not a date,1,0.01", "invalid_time"),
        ("########,1,0.01", "invalid_time"),
        ("1799-12-31,1,0.01", "invalid_time"),
        (",1,0.01", "missing_time"),
        ("2024-01-17,1,about 0.01", "invalid_number"),
        ("2024-01-17,1,#DIV/0!", "invalid_number"),
        ("2024-01-17,1,inf", "invalid_number"),
        ("2024-01-17,1,1e308", "absurd_value"),
        ("2024-01-17,1e308,0.01", "absurd_value"),
        ("2024-01-17,1,0,01", "ragged_row"),
        ("2024-01-17,0.01", "ragged_row"),
        ("2024-01-17;1;0.01", "ragged_row"),
        ("2024-01-1", "ragged_row"),
    ] {
        for place in 0..=good.len() {
            let mut lines = good.to_vec();
            lines.insert(place, bad);
            let refusal = refusal(format!("time,forecast,realised\n{}", lines.join("\n")));
            let expected = (code, Some(place as u64 + 2), Some(place as u64 + 1));
            assert_eq!((refusal.code, refusal.line, refusal.row), expected, "{refusal}");
        }
    }
}

#[test]
fn a_refusal_reads_as_one_sentence() {
    assert_eq!(
        refusal("Title\n\nDate,Ret\n2024-01-15,0.01\n2024-01-16,1.2.3\n").to_string(),
        "line 5, row 2, field `Ret`, value \"1.2.3\": not a finite number; \
         write a number such as -0.012, or leave it empty (in JSON, null)"
    );
}

#[test]
fn a_stray_quote_cannot_swallow_rows() {
    let open = "time,realised,remark\n2024-01-15,0.01,\"oops\n2024-01-16,0.02,fine\n";
    for text in [open.to_owned(), format!("{open}2024-01-17,0.03,again\"\n")] {
        let refusal = refusal(text);
        assert_eq!((refusal.code, refusal.line), ("invalid_csv", Some(2)));
    }
    assert_eq!(
        rows("time,realised,remark\n2024-01-15,0.01,5\" disk\n2024-01-16,0.02,\"two\nlines\"\n").len(),
        2
    );
}

#[test]
fn a_model_named_like_a_footer_is_still_data() {
    assert_eq!(
        refusal("model,time,realised\na,2024-01-15,0.01\nmean-reversion,2024-13-01,0.01\n").line,
        Some(3)
    );
}

#[test]
fn a_second_header_in_another_order_is_refused() {
    let text = "time,forecast,realised\n2024-01-15,1,0.01\ntime,realised,forecast\n2024-01-16,0.02,1\n";
    assert_eq!(refusal(text).line, Some(3));
}

#[test]
fn a_column_that_mixes_two_conventions_is_refused() {
    assert_eq!(refusal("time,return\n13/01/2024,0.01\n01/14/2024,0.01\n").line, Some(3));
    assert_eq!(refusal("time;return\n2024-01-15;0,01\n2024-01-16;0.01\n").line, Some(3));
}

#[test]
fn doubtful_columns_are_refused_by_name() {
    assert_eq!(refusal("time,return,actual\n2024-01-15,0.01,0.02\n").code, "ambiguous_column");
    assert_eq!(refusal("time,forecast,realsied\n2024-01-15,1,0.02\n").field.as_deref(), Some("realsied"));
    assert_eq!(refusal("forecast,realised\n1,0.02\n").field.as_deref(), Some("time"));
    assert_eq!(
        refusal_with("time,return\n2024-01-15,0.01\n", "column=forecast=Sig", json!({})).code,
        "unknown_column"
    );
}

#[test]
fn a_name_that_says_log_or_cumulative_is_not_read_as_plain_returns() {
    let named = |name: &str| format!("time,{name}\n2024-01-15,0\n2024-01-16,0.01\n");
    for name in ["log_return", "Return (log)", "LogRet"] {
        assert_eq!(refusal(named(name)).field.as_deref(), Some("units"));
        assert_eq!(rows_with(named(name), "", json!({"units": "log"})).len(), 2);
    }
    for name in ["Cumulative Return", "cum_ret", "cumret"] {
        assert_eq!(refusal(named(name)).field.as_deref(), Some(name));
    }
    assert_eq!(rows(named("Logistic")).len(), 2);
}

#[test]
fn json_by_columns_is_refused_with_the_way_to_write_rows() {
    for text in
        [r#"{"realised": {"1705276800000": 0.01}}"#, r#"{"time": ["2024-01-15"], "realised": [0.01]}"#]
    {
        assert!(refusal(text).to_string().contains("orient"), "{text}");
    }
}

#[test]
fn two_values_for_one_row_conflict_and_name_both_places() {
    let refusal = refusal("time,realised\n2024-01-15,0.01\n2024-01-16,0.02\n2024-01-15,0.03\n");
    assert_eq!((refusal.kind, refusal.line), (RefusalKind::Conflict, Some(4)));
    assert!(refusal.cause.contains("row 1 gives 0.01"), "{refusal}");
}

#[test]
fn a_backtest_may_not_run_into_live() {
    let text = "time,phase,realised\n2024-01-15,live,0.01\n2024-01-16,backtest,0.02\n";
    assert_eq!(refusal(text).code, "backtest_overlaps_live");
}

#[test]
fn a_forecast_that_makes_no_sense_for_its_kind_is_refused() {
    for (kind, field) in
        [("probability", "forecast"), ("pnl", "forecast"), ("rank", "symbol"), ("beta", "benchmark")]
    {
        let refusal =
            refusal_with("time,forecast,realised\n2024-01-15,1.3,0.01\n", "", json!({"kind": kind}));
        assert_eq!((refusal.row, refusal.field.as_deref()), (Some(1), Some(field)), "{kind}");
    }
    assert_eq!(rows_with("time,forecast\n2024-01-15,1.3\n", "", json!({"kind": "beta"})).len(), 1);
}

/// Returns of one size and alternating sign, `step` days apart.
fn swings(count: u64, step: u64, size: f64) -> String {
    let start = chrono::NaiveDate::from_ymd_opt(2020, 1, 6).unwrap();
    let row = |n: u64| {
        format!(
            "{},{}\n",
            start + chrono::Days::new(n * step),
            if n.is_multiple_of(2) { size } else { -size }
        )
    };
    format!("time,realised\n{}", (0..count).map(row).collect::<String>())
}

#[test]
fn the_units_guard_needs_thirty_rows_and_scales_with_the_period() {
    let field = |text| refusal(text).field.clone().unwrap();
    assert_eq!(field(swings(30, 1, 0.11)), "units");
    assert_eq!(field(swings(30, 7, 0.23)), "units");
    for text in [swings(29, 1, 0.11), swings(30, 1, 0.1), swings(30, 7, 0.22)] {
        assert!(rows(text).len() >= 29);
    }
    assert_eq!(rows_with(swings(30, 1, 0.19), "", json!({"horizon": 4})).len(), 30);
    assert_eq!(rows_with(swings(30, 1, 0.9), "", json!({"units": "fraction"})).len(), 30);
}

#[test]
fn a_json_document_names_the_field_at_fault() {
    let refusal = input::read_summary(br#"{"summary": {"sharpe": "high"}}"#).unwrap_err();
    assert_eq!(refusal.field.as_deref(), Some("summary.sharpe"));
    let refusal = input::read_summary(b"{\"summary\": {\n\"sharpe\": NaN}}").unwrap_err();
    assert!(refusal.line == Some(2) && refusal.to_string().contains("null"), "{refusal}");
    assert_eq!(input::read_summary(br#"{"summary": {"sharpe": 1.5}}"#).unwrap().unwrap().sharpe, Some(1.5));
    assert_eq!(input::read_summary(b"time,realised\n"), Ok(None));
}
