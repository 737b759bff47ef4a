use std::time::Duration;

use serde_json::json;

use super::fixtures::{Calls, WARM, day, long, receipt};
use crate::support::Server;

#[test]
fn replicas_see_each_others_rows_and_announce_a_change_once() {
    let first = Server::start();
    let both = [first.replica(), first];
    both[0].create_healthy("m", json!({}));
    for (number, realised) in [0.01, 0.01, -0.12, -0.01].into_iter().enumerate() {
        let (one, other, time) = (&both[number % 2], &both[1 - number % 2], day(WARM + number));
        assert_eq!(one.send("m", json!({"time": time, "forecast": 1})), receipt(1, 0));
        assert_eq!(other.send("m", json!({"time": time, "forecast": 1})), receipt(0, 1));
        assert_eq!(other.send("m", json!({"time": time, "realised": realised})), receipt(1, 0));
        one.post("/v1/models/m/returns", json!({"time": time, "realised": 0.5})).problem(409);
        assert_eq!(one.health("m")["as_of"], time);
    }
    assert_eq!(both[1].events("m"), ["model.review"]);
}

#[test]
fn no_replica_acts_on_settings_that_another_has_changed() {
    let server = Server::start();
    let replica = server.replica();
    server.create("m", json!({"period": "1d"}));
    replica.send("m", long(0, &[0.01]));
    server.put("/v1/models/m?correct=true", json!({"timezone": "Asia/Tokyo"})).ok();
    replica.send("m", json!({"time": "2024-03-05T20:00:00Z", "forecast": 1}));
    assert_eq!(server.stored("m")[1]["time"], "2024-03-06");

    replica.send("m", long(1, &[0.01]));
    server.delete("/v1/models/m").ok();
    replica.post("/v1/models/m/forecasts", long(2, &[0.01])).problem(409);
    server.create("m", json!({}));
    replica.send("m", long(2, &[0.01]));
    server.delete("/v1/models/m").ok();
    server.delete("/v1/models/m?purge=true").ok();
    replica.post("/v1/models/m/forecasts", long(3, &[0.01])).problem(404);
}

#[test]
fn a_revocation_reaches_every_replica_within_a_second() {
    let server = Server::start();
    let (reader, id) = server.new_key(json!({"name": "reader", "role": "read"}));
    let replica = server.replica();
    let elsewhere = replica.with_key(&reader.key.unwrap());
    elsewhere.get("/v1/models").ok();
    server.delete(&format!("/v1/keys/{id}")).ok();
    std::thread::sleep(Duration::from_secs(1));
    elsewhere.get("/v1/models").problem(401);
}
