//! The default policy on markets that really happened.

use serde_json::Value;

use crate::support::{edgewatch, shared_data, succeed};

fn check(file: &str, flags: &[&str]) -> Option<Vec<Value>> {
    let lines = succeed(edgewatch().arg("check").arg(shared_data(file)?).arg("--json").args(flags));
    Some(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn first(health: &Value, status: &str) -> Option<String> {
    let transition = health["transitions"].as_array()?.iter().find(|it| it["status"] == status)?;
    transition["time"].as_str().map(str::to_owned)
}

#[test]
fn yesterdays_sign_on_the_sp500_is_retired_in_the_years_when_it_died() {
    let Some(healths) = check("spx_yesterday.csv", &["--live-from", "1965-01-01"]) else { return };
    let retired = first(&healths[0], "retire").unwrap();
    println!("retired {retired}, first reviewed {:?}", first(&healths[0], "review"));
    assert!(("1980".."2003").contains(&retired.as_str()), "{retired}");
}

#[test]
fn nifty_momentum_ends_flagged() {
    let Some(healths) = check("nifty_momentum.csv", &["--live-from", "2022-07-14"]) else { return };
    println!("{:#}", healths[0]["reasons"]);
    assert_eq!(healths[0]["status"], "review");
    assert!(healths[0]["reasons"].as_array().unwrap().iter().any(|reason| reason["rule"] == "hit_rate_drop"));
}

#[test]
fn published_anomalies_that_faded_are_retired_more_often_than_those_that_lasted() {
    let Some(healths) = check("anomalies.csv", &["--kind", "pnl"]) else { return };
    let retired_share = |name: &str, belongs: fn(f64, f64) -> bool| {
        let sharpe = |health: &Value, scope: &str| health["metrics"][scope]["sharpe"].as_f64().unwrap();
        let group: Vec<_> =
            healths.iter().filter(|it| belongs(sharpe(it, "backtest"), sharpe(it, "live"))).collect();
        let retired = group.iter().filter(|it| it["status"] == "retire").count();
        let years = |it: &&Value| {
            let year =
                |date: &str| date[..4].parse::<f64>().unwrap() + date[5..7].parse::<f64>().unwrap() / 12.0;
            let end = it["as_of"].as_str().unwrap();
            it["metrics"]["live"]["periods"].as_f64().unwrap() / 12.0 - year(end)
                + year(first(it, "retire").as_deref().unwrap_or(end))
        };
        let each = group.iter().map(years).sum::<f64>() / retired as f64;
        println!("| {name} | {} | {retired} | {each:.1} years for each |", group.len());
        retired as f64 / group.len() as f64
    };
    retired_share("all", |_, _| true);
    let dead = retired_share("live Sharpe of 0 or less", |_, live| live <= 0.0);
    retired_share("between", |backtest, live| live > 0.0 && live < (0.6 * backtest).max(0.5));
    let lasting = retired_share("still worth trading", |backtest, live| live >= (0.6 * backtest).max(0.5));
    assert!(dead > 0.8 && dead > lasting + 0.2, "{dead} {lasting}");
}
