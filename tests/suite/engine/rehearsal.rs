//! A rehearsal foretells what the policy does to such models.

use std::fmt::Write;

use edgewatch::domain::Time;
use edgewatch::rules::{self, Policy, Rehearsal, RehearsalPlan};
use serde_json::{Value, json};

use super::simulated::{Model, with_subject};
use crate::support::{Server, edgewatch, saved, succeed};

#[test]
fn its_rates_are_those_of_fresh_simulations() {
    let model = Model { exact_backtest: true, ..Model::default() };
    let rehearse = |policy: &str, seed| {
        let policy = Policy::shipped(policy).unwrap();
        let plan = RehearsalPlan { runs: 100, seed, ..RehearsalPlan::default() };
        with_subject(&model.settings(), &model.history(seed), &policy, &[], |it| rules::rehearse(it, &plan))
            .unwrap()
    };
    // One backtest's resamples share its quirks, so the rates are averaged over ten backtests.
    let rehearsals: Vec<_> = (0..10).map(|seed| rehearse("default", seed)).collect();
    let mean = |figure: fn(&Rehearsal) -> f64| rehearsals.iter().map(figure).sum::<f64>() / 10.0;
    let (healthy, dead) = (model.fleet(1000), Model { live_sharpe: 0.0, ..model }.fleet(1000));
    assert!((mean(|it| it.healthy.retire.rate) - healthy.retired()).abs() < 0.02);
    assert!((mean(|it| it.healthy.review.rate) - healthy.flagged()).abs() < 0.06);
    assert!((mean(|it| it.dead.retire.rate) - dead.retired()).abs() < 0.06);
    let years = mean(|it| f64::from(it.dead.retire.median_periods.unwrap())) / 252.0;
    assert!((years - dead.median_years_to_retire()).abs() < 0.3, "{years}");

    let textbook = rehearse("textbook", 0);
    let rule = |name: &str| textbook.healthy.rules.iter().find(|it| it.rule == name).unwrap().alarms;
    assert!(rule("significance_lost").rate > 0.9 && rule("volatility_regime").rate == 0.0);
}

#[test]
fn the_service_and_the_command_line_agree() {
    let mut csv = "time,forecast,realised\n".to_owned();
    for row in Model::default().history(1).backtest {
        writeln!(
            csv,
            "{},{},{}",
            Time::date(row.time),
            row.forecast.get().unwrap(),
            row.realised.get().unwrap()
        )
        .unwrap();
    }
    let (file, draft) = (saved("m.csv", &csv), saved("draft.toml", "extends = 'textbook'"));
    let parse = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let offline = parse(succeed(
        edgewatch().arg("rehearse").arg(&file).args(["--json", "--runs", "30", "--policy"]).arg(&draft),
    ));

    let server = Server::start();
    server.put("/v1/models/m", json!({})).ok();
    assert_eq!(server.post("/v1/models/m/rehearsal", "").problem(422)["code"], "no_backtest");
    server.put("/v1/models/m/backtest", csv).ok();
    let served = parse(succeed(
        server.cli(&["policy", "rehearse", "m", "--json", "--runs", "30", "--policy"]).arg(&draft),
    ));
    assert_eq!(served, offline);
    assert_eq!(
        server.post("/v1/models/m/rehearsal", json!({"policy": "textbook", "runs": 30})).ok()["dead"],
        offline["dead"]
    );
    assert!(succeed(&mut server.cli(&["policy", "rehearse", "m", "--runs", "10"])).contains("edge_gone"));
    assert_eq!(
        server.post("/v1/models/m/rehearsal", json!({"runs": 10_000, "years": 100})).problem(422)["code"],
        "rehearsal_too_large"
    );
}
