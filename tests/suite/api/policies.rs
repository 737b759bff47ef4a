use serde_json::json;

use super::fixtures::{Calls, DIP_POLICY, WARM, long, texts};
use crate::support::Server;

#[test]
fn a_new_version_of_a_policy_rejudges_its_models_and_the_old_one_stays_readable() {
    let server = Server::start();
    server.create_healthy("m", json!({}));
    server.send("m", long(WARM, &[-0.06]));
    let old_version = server.health("m")["policy_version"].as_str().unwrap().to_owned();

    let stricter = format!("stop_on = ['review']\n{}", DIP_POLICY.replace("0.1", "0.05"));
    let new = server.put("/v1/policies/dip", json!({"source": stricter})).ok();
    let health = server.health("m");
    assert_eq!((&health["status"], &health["policy_version"]), (&json!("review"), &new["version"]));
    assert_eq!(server.verdict("m")["trade"], false);

    let versions = texts(&server.items("/v1/policies/dip/versions"), "version");
    assert_eq!(versions, [new["version"].as_str().unwrap(), &old_version]);
    assert_eq!(server.get(&format!("/v1/policies/dip?version={old_version}")).ok()["source"], DIP_POLICY);
    assert_eq!(texts(&server.items("/v1/policies"), "name"), ["default", "textbook", "dip"]);
}

#[test]
fn a_faulty_shipped_or_used_policy_is_left_alone() {
    let server = Server::start();
    server.create_healthy("m", json!({}));
    let misspelt = server.put("/v1/policies/dip", DIP_POLICY.replace("drawdown", "drawdwn")).problem(422);
    assert!(misspelt["detail"].as_str().unwrap().contains("drawdown"), "{misspelt}");
    assert_eq!(server.get("/v1/policies/dip").ok()["source"], DIP_POLICY);
    assert_eq!(server.put("/v1/policies/default", DIP_POLICY).problem(409)["code"], "policy_shipped");
    assert_eq!(server.delete("/v1/policies/dip").problem(409)["code"], "policy_in_use");

    server.create("m", json!({"policy": null}));
    server.delete("/v1/policies/dip").ok();
    server.get("/v1/policies/dip").problem(404);
}

#[test]
fn the_catalog_explains_every_metric_of_a_health_document() {
    let server = Server::start();
    server.create_healthy("m", json!({}));
    let keys = texts(&server.items("/v1/catalog?limit=7"), "key");
    for scope in server.health("m")["metrics"].as_object().unwrap().values() {
        scope.as_object().unwrap().keys().for_each(|key| assert!(keys.contains(key), "{key}"));
    }
}
