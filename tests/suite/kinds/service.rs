//! Prices and studies over REST, on the real binary and Postgres.

use serde_json::{Value, json};

use crate::api::fixtures::{Calls, check, day, judgement, receipt, texts};
use crate::support::{Api, Server, edgewatch, saved, succeed};

const DAYS: usize = 90;

fn close(symbol: &str, number: usize) -> f64 {
    100.0 + ((number * number + symbol.len() * number) % 17) as f64 / 4.0
}

fn bars(symbol: &str, days: impl IntoIterator<Item = usize>) -> Value {
    days.into_iter()
        .map(|number| json!({"symbol": symbol, "time": day(number), "close": close(symbol, number)}))
        .collect()
}

fn forecasts(symbol: &str, days: impl IntoIterator<Item = usize>) -> Value {
    let row =
        |number: usize| json!({"symbol": symbol, "time": day(number), "forecast": (number % 5) as f64 - 1.5});
    days.into_iter().map(row).collect()
}

fn live(api: &Api, id: &str, key: &str) -> f64 {
    api.health(id)["metrics"]["live"][key].as_f64().unwrap()
}

/// What the scheduler stored, which unlike health may come from a saved state.
fn stored_sharpe(api: &Api, id: &str) -> f64 {
    api.verdict(id);
    api.get(&format!("/v1/models/{id}")).ok()["headline"]["live_sharpe"].as_f64().unwrap()
}

#[test]
fn a_corrected_price_rescores_each_model_that_used_it_and_no_other() {
    let server = Server::start();
    for (id, symbol, horizon) in [("next", "A", 1), ("later", "A", 3), ("other", "BB", 1)] {
        server.create(id, json!({"outcomes": "prices", "horizon": horizon}));
        server.send(id, forecasts(symbol, 1..DAYS));
    }
    assert_eq!(live(&server, "next", "pending"), (DAYS - 1) as f64);
    for symbol in ["A", "BB"] {
        assert_eq!(server.post("/v1/prices", bars(symbol, 0..DAYS)).ok(), receipt(DAYS, 0));
    }
    let sharpes = || ["next", "later", "other"].map(|id| stored_sharpe(&server, id));
    let before = sharpes();

    // Near the end, so that only the rows of the longer horizon lie before a saved state.
    let changed = json!({"symbol": "A", "time": day(DAYS - 2), "close": 90});
    assert_eq!(server.post("/v1/prices", changed.clone()).problem(409)["field"], "close");
    assert_eq!(server.post("/v1/prices?correct=true", changed).ok(), receipt(1, 0));
    let after = sharpes();
    assert!(after[0] != before[0] && after[1] != before[1] && after[2] == before[2], "{before:?} {after:?}");
    assert_eq!(after, ["next", "later", "other"].map(|id| live(&server, id, "sharpe")));
    let audit = server.items("/v1/audit?action=prices.corrected");
    assert_eq!(audit[0]["detail"]["bars"][0]["old"]["close"], close("A", DAYS - 2));
}

#[test]
fn bars_that_come_singly_or_late_end_where_check_does() {
    let server = Server::start();
    server.create("rows", json!({"outcomes": "prices", "horizon": 2}));
    let is_late = |symbol: &str, number: usize| symbol == "BB" && number == DAYS + 3;
    for days in std::iter::once(0..DAYS).chain((DAYS..DAYS + 12).map(|number| number..number + 1)) {
        for symbol in ["A", "BB"] {
            server.send("rows", forecasts(symbol, days.clone()));
            if !is_late(symbol, days.start) {
                server.post("/v1/prices?wait=true", bars(symbol, days.clone())).ok();
            }
        }
        assert_eq!(stored_sharpe(&server, "rows"), live(&server, "rows", "sharpe"), "{days:?}");
    }
    let waiting = live(&server, "rows", "pending");
    server.post("/v1/prices", bars("BB", [DAYS + 3])).ok();
    assert_eq!(live(&server, "rows", "pending"), waiting - 3.0);
    assert_eq!(stored_sharpe(&server, "rows"), live(&server, "rows", "sharpe"));

    let exported =
        ["A", "BB"].map(|symbol| server.items(&format!("/v1/prices?symbol={symbol}&limit=40"))).concat();
    let prices = saved("prices.json", Value::from(exported).to_string());
    let checked = check(&server.export("rows"), &["--horizon", "2", "--prices", &prices]);
    assert_eq!(judgement(&checked), judgement(&server.health("rows")));
}

#[test]
fn a_new_bar_is_scored_without_reading_the_history_again() {
    let server = Server::start();
    server.create("bot", json!({"outcomes": "prices"}));
    server.send("bot", forecasts("A", 1..=DAYS));
    server.post("/v1/prices", bars("A", 0..DAYS)).ok();
    server.verdict("bot");
    // A replay would now find the first month unpriced.
    server.database().execute(&format!("DELETE FROM edgewatch.prices WHERE time < '{}'", day(30)));
    server.post("/v1/prices?wait=true", bars("A", [DAYS])).ok();
    assert_eq!(server.get("/v1/models/bot").ok()["headline"]["periods"], DAYS);
}

#[test]
fn prices_with_no_symbol_serve_a_model_until_it_has_two() {
    let server = Server::start();
    server.create("bot", json!({"outcomes": "prices"}));
    server.send("bot", forecasts("A", 1..DAYS));
    server.verdict("bot");
    server.post("/v1/prices?wait=true", bars("", 0..DAYS)).ok();
    assert_eq!(server.get("/v1/models/bot").ok()["headline"]["periods"], DAYS - 1);
    server.send("bot", forecasts("BB", [DAYS]));
    server.verdict("bot");
    assert_eq!(server.get("/v1/models/bot").ok()["headline"]["periods"], 0);
}

#[test]
fn a_column_of_prices_that_is_not_used_is_named() {
    let reply = Server::start().post("/v1/prices", "time,close,peak\n2024-03-05,10,11\n").ok();
    assert_eq!(reply, json!({"stored": 1, "unchanged": 0, "ignored": ["peak"]}));
}

#[test]
fn a_look_back_sees_no_later_touch() {
    let server = Server::start();
    server.create("bot", json!({"kind": "target", "outcomes": "prices", "touch_window": 3}));
    server.send("bot", json!({"time": day(1), "forecast": 0.05}));
    let closes = [100, 101, 102, 106].into_iter().enumerate();
    server
        .post(
            "/v1/prices",
            Value::from_iter(closes.map(|(number, close)| json!({"time": day(number), "close": close}))),
        )
        .ok();
    let touch_rate = |number| {
        server.get(&format!("/v1/models/bot/health?as_of={}", day(number))).ok()["metrics"]["live"]["touch_rate"].take()
    };
    assert_eq!([touch_rate(2), touch_rate(3)], [Value::Null, json!(1.0)]);
}

#[test]
fn a_batch_of_bars_is_stored_whole_once_and_only_by_a_key_for_the_whole_fleet() {
    let server = Server::start();
    let first = json!({"symbol": "A", "time": "2024-03-05T09:30:00-05:00", "close": 10.0});
    let fuller = json!({"symbol": "A", "time": "2024-03-05T14:30:00Z", "close": 10.0, "high": 11.0});
    assert_eq!(server.post("/v1/prices", first.clone()).ok(), receipt(1, 0));
    assert_eq!(server.post("/v1/prices", fuller).ok(), receipt(1, 0));
    assert_eq!(server.post("/v1/prices", first.clone()).ok(), receipt(0, 1));
    server
        .post("/v1/prices", "symbol,time,close\nA,2024-03-05T13:30:00Z,9\nA,2024-03-05T14:30:00Z,9")
        .problem(409);
    server.post("/v1/prices", json!({"symbol": "A", "time": "2024-03-06", "close": -1})).problem(422);
    let stored = server.items("/v1/prices?symbol=A");
    assert_eq!((stored.len(), &stored[0]["time"], &stored[0]["high"]), (1, &first["time"], &json!(11.0)));

    let key = |grant: Value| server.new_key(grant).0;
    let feed = key(json!({"name": "feed", "role": "write"}));
    feed.post("/v1/prices", first.clone()).ok();
    feed.post("/v1/prices?correct=true", first.clone()).problem(403);
    key(json!({"name": "bot", "role": "write", "models": ["bot"]}))
        .post("/v1/prices", first.clone())
        .problem(403);
    key(json!({"name": "eyes", "role": "read"})).post("/v1/prices", first).problem(403);
}

#[test]
fn a_forecast_that_makes_no_sense_for_its_kind_is_refused_by_row_and_field() {
    let server = Server::start();
    let sound = json!({"time": day(0), "forecast": 0.6, "realised": 0.01, "benchmark": 0.01});
    for (kind, row, field) in [
        ("probability", json!({"time": day(1), "forecast": 1.3}), "forecast"),
        ("beta", json!({"time": day(1), "forecast": 1.3, "realised": 0.01}), "benchmark"),
    ] {
        server.create(kind, json!({"kind": kind}));
        let problem = server.post(&format!("/v1/models/{kind}/forecasts"), json!([sound, row])).problem(422);
        assert_eq!((&problem["row"], &problem["field"]), (&json!(2), &json!(field)));
    }
}

/// Monthly strategies with two years in each phase.
fn fleet(models: usize) -> String {
    let row = |model: usize, month: usize| {
        let noise = ((model * 31 + month * month * 7 + model * month * 13) % 41) as f64 - 20.0;
        let phase = if month < 24 { "backtest" } else { "live" };
        let realised = (noise + model as f64 / 10.0) / 1000.0;
        format!(
            "m{model},{}-{:02}-01,{phase},{realised},{}\n",
            2020 + month / 12,
            month % 12 + 1,
            ["odd", "even"][month % 2]
        )
    };
    let rows = (0..models).flat_map(|model| (0..48).map(move |month| row(model, month)));
    format!("model,time,phase,realised,tag.month\n{}", String::from_iter(rows))
}

#[test]
fn the_studies_over_rest_equal_those_on_a_file() {
    let server = Server::start();
    assert_eq!(server.get("/v1/cohort").problem(422)["code"], "cohort_too_small");
    (0..50).for_each(|model| drop(server.create(&format!("m{model}"), json!({"kind": "pnl"}))));
    server.post("/v1/observations", fleet(50)).ok();
    let path = saved("fleet.csv", fleet(50));
    let offline = |args: &[&str]| -> Value {
        let lines = succeed(edgewatch().args(args).arg(&path).arg("--json"));
        serde_json::from_str(lines.lines().next().unwrap()).unwrap()
    };
    assert_eq!(server.get("/v1/cohort?seed=3").ok(), offline(&["cohort", "--seed", "3"]));
    let comparison = server.get("/v1/compare?models=m7,m3&models=m20&scope=all").ok();
    assert_eq!(texts(comparison["models"].as_array().unwrap(), "model"), ["m7", "m3", "m20"]);
    assert_eq!(comparison, offline(&["compare", "--models", "m7,m3,m20", "--scope", "all"]));
    for by in ["year", "tag.month"] {
        let breakdown = server.get(&format!("/v1/models/m0/breakdown?by={by}")).ok();
        assert_eq!(breakdown["items"].as_array().unwrap().len(), 4);
        assert_eq!(breakdown, offline(&["check", "--by", by])["breakdown"]);
    }

    assert_eq!(server.get("/v1/models/m0/breakdown?by=colour").problem(422)["field"], "by");
    assert_eq!(server.get("/v1/compare?models=m1,m1").problem(422)["code"], "invalid_comparison");
    server.get("/v1/compare?models=m1,nobody").problem(404);
    server.delete("/v1/models/m49").ok();
    assert_eq!(server.get("/v1/cohort?seed=3").problem(422)["code"], "cohort_too_small");
}
