//! Judging alpha, so that a market neither hides a death nor causes one.

use chrono::{Datelike, NaiveDate, Weekday};
use edgewatch::domain::{History, JudgedReturn, Settings};
use edgewatch::metrics::Scope;
use rayon::prelude::*;
use serde_json::json;

use super::{YEAR, assert_near, day, days_until, health, history, pnl_settings, returns, table, with_phases};
use crate::api::fixtures::{Calls, check, judgement};
use crate::support::{Server, edgewatch, failure, saved, succeed};

const BACKTEST: usize = 5 * YEAR;
const LIVE: usize = 3 * YEAR;

/// A market twice as volatile as the alpha, and a P&L with a beta of 0.5 to it. Both Sharpe ratios are live ones.
fn exposed(seed: u64, alpha: f64, market: f64) -> [Vec<f64>; 2] {
    let own = returns(2 * seed, &[(1.5, BACKTEST), (alpha, LIVE)]);
    let half = returns(2 * seed + 1, &[(0.4, BACKTEST), (market, LIVE)]);
    [own.iter().zip(&half).map(|(own, half)| own + half).collect(), half.iter().map(|it| 2.0 * it).collect()]
}

fn with_benchmark([pnl, market]: &[Vec<f64>; 2]) -> History {
    let mut history = history(pnl, BACKTEST);
    let rows = history.backtest.iter_mut().chain(&mut history.live);
    rows.zip(market).for_each(|(row, market)| row.benchmark = (*market).into());
    history
}

/// Of 30 models, judged on alpha and on their total return.
fn retired(alpha: f64, market: f64) -> [usize; 2] {
    [None, Some(JudgedReturn::Total)].map(|judge| {
        let is_retired = |seed: &u64| {
            let history = with_benchmark(&exposed(*seed, alpha, market));
            let judged = with_judge(judge, &history);
            days_until("edge_gone", &judged, &history).is_some()
        };
        (0..30).into_par_iter().filter(is_retired).count()
    })
}

fn with_judge(judge: Option<JudgedReturn>, history: &History) -> edgewatch::rules::Health {
    health(&Settings { judge, ..pnl_settings() }, history)
}

#[test]
fn a_rising_market_hides_no_death_and_a_falling_one_causes_none() {
    let (dead, alive) = (retired(0.0, 2.0), retired(1.5, -2.0));
    println!("dead {dead:?}, alive {alive:?}");
    assert!(dead[0] >= 12 && dead[1] <= 6, "{dead:?}");
    assert!(alive[0] <= 4 && alive[1] >= 15, "{alive:?}");
}

#[test]
fn the_beta_taken_out_comes_from_earlier_periods_and_the_reason_names_it() {
    let history = with_benchmark(&exposed(1, -1.5, 2.0));
    let judged = with_judge(None, &history);
    assert!((judged.number(Scope::Decay, "hedge_beta").unwrap() - 0.5).abs() < 0.15);
    assert!(judged.reasons[0].message.contains("leave out the market"), "{:?}", judged.reasons);
    assert!(judged.split.unwrap().sentence.contains("the market added"));
    let earlier = with_judge(None, &History { live: history.live[..LIVE / 2].to_vec(), ..history.clone() });
    assert!(judged.transitions.starts_with(&earlier.transitions));
}

#[test]
fn health_says_where_the_market_could_not_be_taken_out() {
    let [pnl, market] = exposed(1, 1.5, 0.4);
    let tracker = with_judge(None, &with_benchmark(&[market.clone(), market.clone()]));
    assert!(tracker.judge == JudgedReturn::Total && tracker.notes.concat().contains("only a multiple"));
    let forgetful = with_judge(None, &with_benchmark(&[pnl, market[..BACKTEST].to_vec()]));
    assert!(
        forgetful.judge == JudgedReturn::Alpha && forgetful.notes.concat().contains("have no `benchmark`")
    );
}

#[test]
fn a_benchmark_may_be_a_column_or_a_file_of_returns_or_levels() {
    let server = Server::start();
    let [pnl, market] = exposed(1, 0.0, 2.0).map(|all| all[..400].to_vec());
    let mut level = 3000.0;
    let levels: Vec<f64> = market
        .iter()
        .map(|it| {
            level *= 1.0 + it;
            level
        })
        .collect();
    let market = [&[f64::NAN], &market[1..]].concat();
    let with =
        |benchmark: &[f64]| with_phases(&table(0, &[("realised", &pnl), ("benchmark", benchmark)]), 300);
    let plain = with_phases(&table(0, &[("realised", &pnl)]), 300);
    let checked = check(&with(&market), &[]);
    assert_eq!((&checked["judge"], &check(&plain, &[])["judge"]), (&json!("alpha"), &json!("total")));
    assert_eq!(check(&with(&market), &["--judge", "total"])["judge"], "total");

    let closes = saved("index.csv", table(0, &[("close", &levels)]));
    let several = saved("indices.csv", table(0, &[("bonds", &pnl), ("shares", &market)]));
    let evidence = checked["metrics"]["decay"]["evidence"].as_f64().unwrap();
    for other in [
        check(&with(&levels), &[]),
        check(&plain, &["--benchmark", &closes]),
        check(&plain, &["--benchmark", &several, "--column", "benchmark=shares"]),
    ] {
        assert_near(&other["metrics"]["decay"]["evidence"], evidence);
        assert_near(&other["split"]["market"], checked["split"]["market"].as_f64().unwrap());
    }
    let file = saved("m.csv", &plain);
    let (_, refusal) = failure(edgewatch().args(["check", &file, "--benchmark", &several]));
    assert!(refusal.contains("--column"), "{refusal}");

    // The last days come one at a time, so that their evaluations resume a saved state.
    let text = with(&market);
    let lines: Vec<&str> = text.lines().collect();
    server.post("/v1/import?model=m", lines[..396].join("\n")).ok();
    for line in &lines[396..] {
        server.post("/v1/models/m/returns?wait=true", format!("{}\n{line}", lines[0])).ok();
    }
    assert_eq!(judgement(&server.health("m")), judgement(&checked));
    assert_eq!(server.verdict("m")["size"], checked["size"]);
    succeed(&mut server.cli(&["import", &file, "--model", "n", "--benchmark", &closes]));
    assert_near(&server.health("n")["metrics"]["decay"]["evidence"], evidence);
}

#[test]
fn a_daily_benchmark_meets_a_weekly_or_monthly_record_between_its_own_dates() {
    let dates: Vec<NaiveDate> = (0..3 * YEAR).map(|number| day(number).parse().unwrap()).collect();
    let levels = returns(1, &[(0.5, dates.len())]).into_iter().scan(100.0, |level, change| {
        *level *= 1.0 + change;
        Some(*level)
    });
    let levels: Vec<_> = dates.into_iter().zip(levels).collect();
    let csv = |name: &str, values: &[(NaiveDate, f64)]| {
        let lines: String = values.iter().map(|(date, value)| format!("{date},{value}\n")).collect();
        format!("date,{name}\n{lines}")
    };
    let market = saved("market.csv", csv("close", &levels));
    let months = || levels.chunk_by(|a, b| a.0.month() == b.0.month());
    let changes = |levels: &[(NaiveDate, f64)]| {
        Vec::from_iter(levels.windows(2).map(|pair| (pair[1].0, pair[1].1 / pair[0].1 - 1.0)))
    };
    let wednesdays = Vec::from_iter(levels.iter().copied().filter(|it| it.0.weekday() == Weekday::Wed));
    let first_trading_days = Vec::from_iter(months().map(|month| month[0]));
    let named_by = |first: fn(NaiveDate) -> NaiveDate| {
        Vec::from_iter(months().map(|month| (first(month[0].0), month[month.len() - 1].1)))
    };
    let weeks = levels.chunk_by(|a, b| a.0.iso_week() == b.0.iso_week());
    let mut mondays = Vec::from_iter(weeks.skip(1).map(|week| (week[0].0, week[week.len() - 1].1)));
    // A holiday.
    mondays[20].0 = mondays[20].0.succ_opt().unwrap();
    for record in [
        csv("nav", &wednesdays),
        csv("return", &changes(&wednesdays)),
        csv("nav", &first_trading_days),
        csv("nav", &named_by(|date| date.with_day(1).unwrap())),
        csv("return", &changes(&named_by(|date| date))),
        csv("nav", &named_by(|date| date.with_day(28).unwrap())),
        csv("nav", &mondays),
    ] {
        let health = check(&record, &["--benchmark", &market]);
        // Only the first period, whose start is not given, may be a day or two out.
        let beta = health["metrics"]["live"]["beta"].as_f64().unwrap();
        assert!((beta - 1.0).abs() < 0.02, "{beta} for {record:.60}");
    }
}
