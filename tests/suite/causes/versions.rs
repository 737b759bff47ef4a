//! Refits, and versions with a backtest of their own.

use edgewatch::domain::{Period, Version};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{YEAR, day, days_until, health, history, pnl_settings, returns, table, with_phases};
use crate::api::fixtures::{Calls, check, judgement, texts};
use crate::support::{Launch, Server, failure, saved, scratch, succeed};

#[test]
fn a_dead_model_refitted_every_quarter_is_retired_on_the_same_day() {
    let is_retired = |seed: &u64| {
        let plain = history(&returns(*seed, &[(1.5, 5 * YEAR), (0.0, 3 * YEAR)]), 5 * YEAR);
        let mut versions = vec![Version::first()];
        for row in plain.live.iter().step_by(YEAR / 4).skip(1) {
            versions.push(Version::after(&versions, Period::Day.label(row.time)).unwrap());
        }
        let mut refitted = plain.clone();
        refitted.divide(versions, Default::default(), &mut Vec::new());
        let [before, after] = [&plain, &refitted].map(|history| health(&pnl_settings(), history));
        assert_eq!((after.version, &after.transitions), (12, &before.transitions));
        assert_eq!(after.versions.iter().map(|it| it.periods).sum::<u64>(), 3 * YEAR as u64);
        days_until("edge_gone", &after, &plain).is_some()
    };
    assert!((0..12).into_par_iter().filter(is_retired).count() >= 6);
}

/// `m` has 300 days of backtest, and is retired by its limit within 100 live ones.
fn retired_model(server: &Server) {
    server.create("m", json!({"kind": "pnl", "max_drawdown_limit": 0.1}));
    let rows = table(0, &[("realised", &returns(1, &[(2.0, 300), (-10.0, 100)]))]);
    server.post("/v1/import?model=m", with_phases(&rows, 300)).ok();
    assert_eq!(server.verdict("m")["status"], "retire");
}

fn good_days(first: usize, count: usize) -> String {
    table(first, &[("realised", &returns(first as u64, &[(3.0, count)]))])
}

#[test]
fn a_refit_ends_no_retirement_but_a_backtest_of_its_own_does() {
    let server = Server::start();
    retired_model(&server);
    let (bot, _) = server.new_key(json!({"name": "bot", "role": "write"}));
    let refit = json!({"note": "a longer look-back"});
    let started = bot.post("/v1/models/m/versions", refit.clone());
    assert_eq!(
        (started.status, &started.ok()["version"], &started.ok()["from"]),
        (201, &json!(2), &json!(day(400)))
    );
    assert_eq!(bot.post("/v1/models/m/versions", refit).status, 200, "a retry starts nothing");
    assert_eq!(
        bot.post("/v1/models/m/versions", json!({"from": day(350)})).problem(409)["code"],
        "version_overlap"
    );
    assert_eq!(server.verdict("m")["trade"], false);

    let path = "/v1/models/m/backtest?version=2";
    bot.put(path, good_days(100, 300)).problem(403);
    assert_eq!(server.put(path, good_days(101, 300)).problem(409)["code"], "backtest_overlap");
    assert_eq!(server.put(&path.replace("=2", "=3"), good_days(100, 300)).json()["code"], "unknown_version");
    server.put(path, good_days(100, 300)).ok();
    assert_eq!(server.verdict("m")["status"], "warming_up");
    assert_eq!(server.events("m").last().unwrap(), "model.reinstated");

    for first in [400, 420, 440] {
        bot.post("/v1/models/m/returns?wait=true", good_days(first, 20)).ok();
    }
    let now = server.health("m");
    assert_eq!((&now["version"], &now["metrics"]["live"]["periods"]), (&json!(2), &json!(60)));
    assert_eq!((&server.verdict("m")["trade"], &server.verdict("m")["size"]), (&json!(true), &now["size"]));
    let versions = server.items("/v1/models/m/versions");
    assert_eq!((&versions[0]["status"], &versions[0]["to"]), (&json!("retire"), &json!(day(399))));
    assert!(texts(now["transitions"].as_array().unwrap(), "status").contains(&"retire".to_owned()));
    let first = server.get("/v1/models/m/health?version=1").ok();
    assert_eq!((&first["status"], &first["metrics"]["live"]["periods"]), (&json!("retire"), &json!(100)));
    server.get("/v1/models/m/health?version=3").problem(404);
    assert_eq!(server.get("/v1/models/m/series").ok()["times"].as_array().unwrap().len(), 160);

    server.decide("m", "retire");
    server.put(path, good_days(100, 300)).ok();
    assert_eq!(server.verdict("m")["status"], "retire", "the same backtest again undoes no decision");
}

#[test]
fn versions_survive_an_export_and_a_backup() {
    let mut server = Launch::private().start();
    retired_model(&server);
    server.decide("m", "retire");
    succeed(&mut server.cli(&["versions", "start", "m", "--note", "rebuilt"]));
    let backtest = saved("refit.csv", good_days(100, 300));
    succeed(&mut server.cli(&["import", &backtest, "--model", "m", "--backtest", "--version", "2"]));
    server.post("/v1/models/m/returns", good_days(400, 60)).ok();
    server.post("/v1/models/m/versions", json!({"from": day(430)})).ok();
    let listed = succeed(&mut server.cli(&["versions", "list", "m"]));
    assert!(["launch", "own backtest", "refit", "rebuilt"].iter().all(|it| listed.contains(it)), "{listed}");
    let third = server.get("/v1/models/m/health?version=3").ok();
    assert_eq!(third["metrics"]["live"]["periods"], 30);
    assert!(failure(&mut server.cli(&["status", "m", "--version", "4"])).1.contains("latest is 3"));

    let record = |health: Value| (judgement(&health), health["versions"].clone());
    let before = record(server.health("m"));
    let export = succeed(&mut server.cli(&["export"]));
    assert_eq!(record(check(&export, &[])), before);
    let other = Server::start();
    for _ in 0..2 {
        succeed(&mut other.cli(&["import", &saved("export.csv", &export)]));
        assert_eq!(record(other.health("m")), before);
    }

    let backup = scratch().join("backup").display().to_string();
    succeed(&mut server.launch.command(&["backup", &backup]));
    assert!(server.terminate().success());
    succeed(&mut server.launch.command(&["restore", &backup, "--replace"]));
    server.restart();
    assert_eq!(record(server.health("m")), before);
}

#[test]
fn a_version_column_starts_versions_where_its_label_changes() {
    let server = Server::start();
    let labels: Vec<f64> = (0..90).map(|day| f64::from(7 + day / 30)).collect();
    let rows = table(0, &[("realised", &returns(1, &[(2.0, 90)])), ("version", &labels)]);
    let checked = check(&rows, &[]);
    let versions = checked["versions"].as_array().unwrap();
    assert_eq!(texts(versions, "label"), ["7", "8", "9"]);
    assert_eq!(texts(versions, "from"), [0, 30, 60].map(day));

    server.create("m", json!({"kind": "pnl"}));
    let lines: Vec<&str> = rows.lines().collect();
    for part in lines[1..].chunks(15).chain([&lines[1..]]) {
        server.post("/v1/models/m/returns", format!("{}\n{}", lines[0], part.join("\n"))).ok();
    }
    assert_eq!(server.health("m")["versions"], checked["versions"]);
}

#[test]
fn a_report_has_the_versions_and_the_decisions_of_each() {
    let server = Server::start();
    retired_model(&server);
    server.decide("m", "reinstate");
    server.decide("m", "retire");
    server.post("/v1/models/m/versions", json!({"note": "rebuilt <anew>"})).ok();
    server.put("/v1/models/m/backtest?version=2", good_days(100, 300)).ok();
    server.post("/v1/models/m/returns", good_days(400, 60)).ok();
    server.post("/v1/models/m/versions", json!({"from": day(440)})).ok();
    let (export, page) = (saved("m.csv", succeed(&mut server.cli(&["export"]))), scratch().join("m.html"));
    succeed(crate::support::edgewatch().args(["check", &export, "--html"]).arg(&page));
    let page = std::fs::read_to_string(page).unwrap();
    for words in
        ["rebuilt &lt;anew&gt;", "#icon-version", "afresh by the backtest of version 2", "Retired by"]
    {
        assert!(page.contains(words), "{words}");
    }
}

#[test]
fn a_version_that_has_not_begun_takes_no_backtest() {
    let server = Server::start();
    retired_model(&server);
    let in_three_weeks = chrono::Utc::now().date_naive() + chrono::Days::new(21);
    server.post("/v1/models/m/versions", json!({"from": in_three_weeks})).ok();
    let problem = server.put("/v1/models/m/backtest?version=2", good_days(100, 300)).problem(409);
    assert_eq!(
        (&problem["code"], &server.verdict("m")["trade"]),
        (&json!("version_not_begun"), &json!(false))
    );
}

#[test]
fn the_last_version_of_a_held_model_is_retired() {
    let server = Server::start();
    retired_model(&server);
    server.put("/v1/models/m", json!({"max_drawdown_limit": 0.99, "policy": "default"})).ok();
    server.post("/v1/models/m/returns?correct=true", good_days(300, 100)).ok();
    assert_eq!(server.verdict("m")["held"], true);
    assert_eq!(server.items("/v1/models/m/versions")[0]["status"], "retire");
}

#[test]
fn a_label_on_a_forecast_with_a_mistyped_year_starts_no_version() {
    let server = Server::start();
    server.create("m", json!({}));
    let row = |time: &str, label: &str| json!({"time": time, "forecast": 1, "version": label});
    for (time, label) in [("2024-01-02", "a"), ("2142-01-03", "b"), ("2024-01-03", "b")] {
        server.send("m", row(time, label));
    }
    let versions = server.items("/v1/models/m/versions");
    assert_eq!((versions.len(), &versions[1]["from"]), (2, &json!("2024-01-03")));
}
