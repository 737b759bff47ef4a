use chrono::{DurationRound, TimeDelta, Utc};
use serde_json::{Value, json};

use super::fixtures::{Calls, DIP_POLICY, gains};
use crate::support::{Server, wait_until};

/// A row for each of the last `count` seconds.
fn up_to_now(count: i64) -> Value {
    let now = Utc::now().duration_trunc(TimeDelta::seconds(1)).unwrap();
    let row = |ago| {
        let time = now - TimeDelta::seconds(ago);
        json!({"time": time, "forecast": 1, "realised": gains(5)[time.timestamp() as usize % 5]})
    };
    (0..count).map(row).collect()
}

/// A busy machine may be too late to see the rows while they are fresh, so this keeps them coming.
fn make_current(server: &Server, id: &str) {
    let is_current = format!(
        "SELECT count(*) FROM standings JOIN models ON key = model WHERE id = '{id}' AND standing ->> 'feed' = 'current'"
    );
    wait_until("the model to be current", || {
        server.send(id, up_to_now(40));
        server.verdict(id);
        server.database().count(&is_current) == 1
    });
}

fn is_stale(server: &Server, id: &str) -> bool {
    server.get(&format!("/v1/models/{id}/verdict")).ok()["stale"] == true
}

#[test]
fn silence_is_announced_once_and_so_is_its_end() {
    let server = Server::with(&[("EDGEWATCH_SCHEDULER__INTERVAL_SECONDS", "3600")]);
    server.put("/v1/policies/careful", format!("stop_on = ['stale']\n{DIP_POLICY}")).ok();
    for (id, policy) in [("paused", "careful"), ("relaxed", "textbook"), ("careful", "careful")] {
        server.create(id, json!({"period": "1s", "policy": policy}));
        make_current(&server, id);
        if id == "paused" {
            assert_eq!(server.decide(id, "pause")["paused"], true);
        }
    }
    let before_the_pause = server.events("paused");
    wait_until("staleness", || is_stale(&server, "relaxed") && is_stale(&server, "careful"));
    assert_eq!(
        (&server.verdict("relaxed")["trade"], &server.verdict("careful")["trade"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(server.health("careful")["stale"], true);
    assert_eq!(server.items("/v1/models?stale=true").len(), 2);
    assert_eq!(server.events("paused"), before_the_pause);
    assert!(!is_stale(&server, "paused"));

    let announced = server.events("careful");
    assert_eq!(announced.last().unwrap(), "model.stale");
    make_current(&server, "careful");
    assert_eq!(server.events("careful")[announced.len()], "model.resumed");

    make_current(&server, "paused");
    assert_eq!(server.verdict("paused")["paused"], false);
    wait_until("staleness after the pause has ended", || is_stale(&server, "paused"));
}

#[test]
fn a_model_with_only_forecasts_is_silent_after_its_last_one() {
    let server = Server::start();
    server.create("m", json!({"period": "1s"}));
    let mistake = "2024-03-04T00:00:00Z";
    server.send("m", json!({"time": mistake, "forecast": 1, "realised": 0.01}));
    server.delete(&format!("/v1/models/m/observations?time={mistake}")).ok();
    server.verdict("m");
    let is_current = "SELECT count(*) FROM standings WHERE standing ->> 'feed' = 'current'";
    wait_until("the model to be current", || {
        let now = Utc::now().duration_trunc(TimeDelta::seconds(1)).unwrap();
        server.send("m", json!({"time": now, "forecast": 1}));
        server.verdict("m");
        server.database().count(is_current) == 1
    });
    wait_until("staleness", || is_stale(&server, "m"));
}

#[test]
fn a_model_that_was_never_current_is_not_stale() {
    let server = Server::start();
    server.create_healthy("m", json!({}));
    assert!(!is_stale(&server, "m"));
    assert!(server.events("m").is_empty());
}
