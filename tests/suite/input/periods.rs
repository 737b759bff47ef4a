//! Measuring a period, placing times in it, and refusing those that contradict it.

use chrono::{Months, NaiveDate, NaiveDateTime, TimeDelta};
use serde_json::json;

use super::{admitted, refusal_with, rows, rows_with};

fn start() -> NaiveDateTime {
    NaiveDate::from_ymd_opt(2024, 1, 1).unwrap().into()
}

fn measured(times: impl Iterator<Item = NaiveDateTime>) -> String {
    let text = format!("time,realised\n{}", times.map(|time| format!("{time},0.01\n")).collect::<String>());
    admitted(text, "", json!({})).unwrap()[0].1.period.to_string()
}

fn minutes(offsets: impl IntoIterator<Item = i64>) -> impl Iterator<Item = NaiveDateTime> {
    offsets.into_iter().map(|minutes| start() + TimeDelta::minutes(minutes))
}

#[test]
fn a_period_is_measured_from_the_rhythm_of_its_times() {
    const DAY: i64 = 1440;
    assert_eq!(measured(minutes((0..30).filter(|day| day % 7 < 5).map(|day| day * DAY + 960))), "1d");
    assert_eq!(measured(minutes((0..10).map(|week| week * 7 * DAY))), "1w");
    assert_eq!(measured((0..10).map(|month| start() + Months::new(month))), "1mo");
    assert_eq!(measured((0..10).map(|quarter| start() + Months::new(3 * quarter))), "event");
    assert_eq!(measured(minutes((0..21).map(|bar| bar / 7 * DAY + 570 + bar % 7 * 60))), "1h");
    assert_eq!(measured(minutes([0, 15, 30, 60])), "15m");
    assert_eq!(measured(minutes([DAY - 60, DAY])), "1h");
    assert_eq!(measured(minutes([0, 17, 95, 96, 700, 2000])), "event");
}

#[test]
fn a_lone_time_or_under_ten_dates_means_daily() {
    assert_eq!(measured(minutes([570])), "1d");
    assert_eq!(measured((0..9).map(|month| start() + Months::new(month))), "1d");
}

#[test]
fn a_morning_forecast_and_an_evening_return_make_a_daily_row() {
    let text = "time,symbol,forecast,realised\n2024-01-15T09:00Z,A,1,\n2024-01-15T16:00Z,A,,0.01\n2024-01-15T21:00Z,B,1,0.02\n";
    assert_eq!(rows(text), ["2024-01-15 A f=1 r=0.01", "2024-01-15 B f=1 r=0.02"]);
}

#[test]
fn a_timezone_places_instants_on_dates_and_local_times_on_the_clock() {
    let placed = |time: &str, period: &str| {
        let settings = json!({"period": period, "timezone": "America/New_York"});
        rows_with(format!("time,forecast\n{time},1\n"), "", settings).remove(0)
    };
    assert_eq!(placed("2024-02-01T00:00+09:00", "1d"), "2024-01-31 f=1");
    assert_eq!(placed("2024-02-01", "1d"), "2024-02-01 f=1");
    assert_eq!(placed("2024-02-01 09:30", "1h"), "2024-02-01T14:30:00Z f=1");
    assert_eq!(placed("2024-07-01 09:30", "1h"), "2024-07-01T13:30:00Z f=1");
    assert_eq!(placed("2024-03-10 02:30", "1h"), "2024-03-10T07:30:00Z f=1");
    assert_eq!(placed("2024-11-03 01:30", "1h"), "2024-11-03T05:30:00Z f=1");
}

#[test]
fn rows_that_contradict_the_period_are_refused_naming_it() {
    for (period, first, second) in [
        ("1d", "2024-01-15T10:00Z", "2024-01-15T11:00Z"),
        ("1w", "2024-01-15", "2024-01-19"),
        ("1mo", "2024-01-02", "2024-01-31"),
        ("1h", "2024-01-15T10:00Z", "2024-01-15T10:15Z"),
        ("1h", "2024-01-15", "2024-01-16"),
    ] {
        let refusal = refusal_with(
            format!("time,realised\n{first},0.01\n{second},0.02\n"),
            "",
            json!({"period": period}),
        );
        assert_eq!(
            (refusal.code, refusal.field.as_deref()),
            ("wrong_period", Some("period")),
            "{period} {second}"
        );
    }
}

#[test]
fn a_monthly_models_dates_stay_as_written() {
    assert_eq!(
        rows_with("time,realised\n2024-03-28,0.01\n", "", json!({"period": "1mo"})),
        ["2024-03-28 r=0.01"]
    );
}
