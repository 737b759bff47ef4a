use serde_json::json;

use super::fixtures::{Calls, WARM, day, long, texts};
use crate::support::Server;

fn retired() -> Server {
    let server = Server::start();
    server.create_healthy("m", json!({"max_drawdown_limit": 0.3}));
    server.send("m", long(WARM, &[-0.35]));
    assert_eq!(server.verdict("m")["status"], "retire");
    server
}

#[test]
fn retire_holds_after_its_cause_is_corrected_away() {
    let mut server = retired();
    server.post("/v1/models/m/returns?correct=true", long(WARM, &[-0.0035])).ok();
    server.restart();
    server.send("m", long(WARM + 1, &[0.01]));
    let health = server.health("m");
    assert_eq!(
        (&health["status"], &health["trade"], &health["held"]),
        (&json!("retire"), &json!(false), &json!(true))
    );
    assert_eq!(texts(health["transitions"].as_array().unwrap(), "status"), ["healthy"]);
    assert_eq!(health["reasons"][0]["action"], "retire");
    assert_eq!(server.verdict("m")["trade"], false);

    assert_eq!(server.decide("m", "reinstate")["status"], "healthy");
    assert_eq!(server.health("m")["held"], false);
    assert_eq!(server.events("m"), ["model.retire", "model.reinstated"]);
}

#[test]
fn reinstating_resets_the_limits_peak_but_not_the_reported_metrics() {
    let server = retired();
    let decided = server.decide("m", "reinstate");
    assert_eq!((&decided["anchor"], &decided["trade"]), (&json!(day(WARM)), &json!(true)));
    server.send("m", long(WARM + 1, &[-0.02]));
    let health = server.health("m");
    assert_eq!(health["status"], "healthy");
    assert!(health["metrics"]["live"]["max_drawdown"].as_f64().unwrap() > 0.35);

    server.send("m", long(WARM + 2, &[-0.3]));
    assert_eq!(server.events("m"), ["model.retire", "model.reinstated", "model.retire"]);
}

#[test]
fn people_can_acknowledge_declare_a_break_and_retire() {
    let server = Server::start();
    server.create_healthy("m", json!({}));
    assert_eq!(server.decide("m", "regime_break")["status"], "review");
    let acknowledged = server.decide("m", "acknowledge");
    assert_eq!((&acknowledged["status"], &acknowledged["acknowledged"]), (&json!("review"), &json!(true)));
    let retired = server.decide("m", "retire");
    assert_eq!((&retired["trade"], &retired["acknowledged"]), (&json!(false), &json!(false)));
    assert_eq!(server.events("m"), ["model.review", "model.retire"]);

    let made = server.items("/v1/models/m/decisions?limit=2");
    assert_eq!(texts(&made, "action"), ["regime_break", "acknowledge", "retire"]);
    assert_eq!(server.health("m")["decisions"], json!(made));
    assert_eq!(server.items("/v1/audit?action=decision.retire")[0]["detail"]["note"], "because");
    server.post("/v1/models/m/decisions", json!({"action": "forgive"})).problem(422);
}

#[test]
fn a_model_with_no_rows_can_be_retired_and_reinstated() {
    let server = Server::start();
    server.create("m", json!({}));
    assert_eq!(server.decide("m", "retire")["status"], "retire");
    assert_eq!(server.health("m")["status"], "retire");
    assert_eq!(server.decide("m", "reinstate")["status"], "warming_up");
    assert_eq!(server.events("m"), ["model.retire", "model.reinstated"]);
}
