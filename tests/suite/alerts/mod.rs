//! Webhooks, from registering one to what its receiver hears.

mod management;
mod providers;
mod receivers;

use serde_json::{Value, json};

use crate::support::{Api, Received, Receiver, wait_for};

/// Registers `receiver`, and gives the webhook's path and its secret.
pub fn subscribe(api: &Api, receiver: &Receiver, mut choices: Value) -> (String, String) {
    choices["url"] = json!(receiver.url);
    let webhook = api.post("/v1/webhooks", choices).ok();
    (format!("/v1/webhooks/{}", webhook["id"]), webhook["secret"].as_str().unwrap().to_owned())
}

/// A model that [`crash`] retires.
pub fn create_fragile(api: &Api, id: &str, tags: &[&str]) {
    let settings = json!({"kind": "pnl", "period": "1d", "max_drawdown_limit": 0.15, "tags": tags});
    api.put(&format!("/v1/models/{id}"), settings).ok();
}

/// Posts one heavy loss for each model, in one batch.
pub fn crash(api: &Api, ids: &[impl AsRef<str>]) {
    let row = |id: &str| json!({"model": id, "time": "2024-03-05", "realised": -0.2});
    api.post("/v1/observations", Value::from_iter(ids.iter().map(|id| row(id.as_ref())))).ok();
}

/// Records a decision, and waits until its event is logged.
pub fn decide(api: &Api, id: &str, action: &str, note: &str) {
    api.post(&format!("/v1/models/{id}/decisions"), json!({"action": action, "note": note})).ok();
    api.get(&format!("/v1/models/{id}/health?wait=true")).ok();
}

/// A webhook's deliveries, oldest first, once there are `count` and none is pending.
pub fn settled(api: &Api, webhook: &str, count: usize) -> Vec<Value> {
    wait_for(&format!("{count} settled deliveries"), || {
        let mut log = api.items(&format!("{webhook}/deliveries"));
        log.reverse();
        (log.len() >= count && log.iter().all(|delivery| delivery["state"] != "pending")).then_some(log)
    })
}

/// "model.retire alpha", for each request that was answered with success.
fn heard(receiver: &Receiver) -> Vec<String> {
    let line = |request: Received| {
        let event = request.json();
        format!("{} {}", event["type"].as_str().unwrap(), event["data"]["model"].as_str().unwrap_or("-"))
    };
    receiver.requests().into_iter().filter(|request| request.answered == 200).map(line).collect()
}

/// The status of each attempt.
fn statuses(delivery: &Value) -> Value {
    delivery["attempts"].as_array().unwrap().iter().map(|attempt| attempt["status"].clone()).collect()
}
