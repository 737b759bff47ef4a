//! One row a post, or a few, which the service judges from what it remembers of a model.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::fixtures::{Calls, WARM, day, long, receipt, texts};
use crate::support::{Server, wait_until};

const FIELDS: [&str; 2] = ["forecast", "realised"];
const SYMBOLS: [&str; 3] = ["A", "B", "C"];
const PERIODS: usize = 40;

/// Posts that mostly move forward, with repeats, conflicts, retractions and a second replica among them.
#[test]
fn every_answer_is_the_one_that_a_plain_map_of_rows_gives() {
    let first = Server::start();
    let replicas = [first.replica(), first];
    let hour = |number: usize| format!("{}T{:02}:00:00Z", day(number / 24), number % 24);
    let times: [(&str, &dyn Fn(usize) -> String); 3] =
        [("1d", &day), ("1w", &|week| day(7 * week)), ("1h", &hour)];
    for (seed, (period, time)) in times.into_iter().enumerate() {
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        let path = format!("/v1/models/{period}");
        replicas[0].create(period, json!({"period": period}));
        let mut expected = BTreeMap::<(String, &str), [Option<f64>; 2]>::new();
        let waiting = (0..PERIODS / 2).flat_map(|number| SYMBOLS.map(|symbol| (time(number), symbol)));
        expected.extend(waiting.map(|key| (key, [Some(0.01), None])));
        let forecast =
            |(time, symbol): &(String, &str)| json!({"time": time, "symbol": symbol, "forecast": 0.01});
        replicas[0].send(period, expected.keys().map(forecast).collect());

        for step in 0..15 * PERIODS {
            let server = &replicas[usize::from(random.random_bool(0.03))];
            let (time, symbol) =
                (time(step / 15 + random.random_range(0..3)), SYMBOLS[random.random_range(0..3)]);
            let key = (time.clone(), symbol);
            if random.random_bool(0.04) && expected.remove(&key).is_some() {
                server.delete(&format!("{path}/observations?time={time}&symbol={symbol}")).ok();
                continue;
            }
            let (field, value) =
                (random.random_range(0..2), if random.random_bool(0.1) { 0.02 } else { 0.01 });
            let reply = server.post(
                &format!("{path}/returns?wait={}", random.random_bool(0.1)),
                json!({"time": time, "symbol": symbol, FIELDS[field]: value}),
            );
            match &mut expected.entry(key).or_default()[field] {
                Some(stored) if *stored == value => assert_eq!(reply.ok(), receipt(0, 1), "{period} {step}"),
                Some(_) => _ = reply.problem(409),
                empty => {
                    assert_eq!(reply.ok(), receipt(1, 0), "{period} {step}");
                    *empty = Some(value);
                }
            }
        }
        let values = |row: &Value| FIELDS.map(|field| row[field].as_f64());
        let stored: Vec<_> = replicas[1].stored(period).iter().map(values).collect();
        assert_eq!(stored, expected.into_values().collect::<Vec<_>>(), "{period}");
    }
}

#[test]
fn a_retracted_forecast_is_stored_again_when_it_is_sent_again() {
    let server = Server::start();
    server.create("m", json!({"period": "1d"}));
    let forecast = || json!({"time": day(0), "forecast": 1});
    assert_eq!(server.send("m", forecast()), receipt(1, 0));
    server.replica().delete(&format!("/v1/models/m/observations?time={}", day(0))).ok();
    assert_eq!(server.send("m", forecast()), receipt(1, 0));
}

#[test]
fn a_row_that_was_read_ahead_is_not_taken_on_trust() {
    let server = Server::start();
    server.create("m", json!({"period": "1d"}));
    let forecast = |number, forecast: i32| json!({"time": day(number), "forecast": forecast});
    server.send("m", long(0, &[0.01]));
    // A post that waits goes round the writer, which then meets its row only by reading ahead.
    server.post("/v1/models/m/forecasts?wait=true", forecast(1, 1)).ok();
    assert_eq!(server.send("m", long(0, &[0.01])), receipt(0, 1));
    server.post("/v1/models/m/forecasts?correct=true", forecast(1, -1)).ok();
    server.post("/v1/models/m/forecasts", forecast(1, 1)).problem(409);
}

#[test]
fn a_forecast_needs_no_evaluation_unless_it_ends_a_pause() {
    let server = Server::start();
    server.create_healthy("m", json!({}));
    let evaluated_at = || {
        server.verdict("m");
        server.database().count("SELECT (extract(epoch FROM evaluated_at) * 1e6)::bigint FROM standings")
    };
    let before = evaluated_at();
    server.send("m", json!({"time": day(WARM), "forecast": 1}));
    assert_eq!(evaluated_at(), before);
    assert_eq!(server.health("m")["metrics"]["live"]["pending"], 1);

    server.send("m", json!({"time": day(WARM), "realised": -0.12}));
    assert_eq!(server.verdict("m")["status"], "review");

    server.decide("m", "pause");
    wait_until("the pause to be evaluated", || {
        server.database().count("SELECT count(*) FROM progress WHERE due_at IS NULL") == 1
    });
    server.send("m", json!({"time": day(WARM + 1), "forecast": 1}));
    assert_eq!(server.verdict("m")["paused"], false);
}

#[test]
fn a_day_of_five_hundred_symbols_and_its_returns_need_no_import() {
    let server = Server::start();
    server.create("m", json!({"period": "1d"}));
    let rows = |field: &str, value: f64| -> Value {
        (0..500).map(|symbol| json!({"time": day(0), "symbol": format!("S{symbol}"), field: value})).collect()
    };
    // Every import reads this table.
    let lock = server.database().hold("LOCK TABLE versions");
    assert_eq!(server.send("m", rows("forecast", 1.0)), receipt(500, 0));
    assert_eq!(server.send("m", rows("realised", 0.01)), receipt(500, 0));
    assert_eq!(server.send("m", rows("realised", 0.01)), receipt(0, 500));
    drop(lock);
    server.post("/v1/models/m/returns", rows("realised", 0.02)).problem(409);
    let values = |row: &Value| FIELDS.map(|field| row[field].as_f64());
    assert_eq!(Vec::from_iter(server.stored("m").iter().map(values)), [[Some(1.0), Some(0.01)]; 500]);
}

#[test]
fn only_a_label_that_is_not_the_last_versions_needs_an_import() {
    let server = Server::start();
    let replica = server.replica();
    server.create("m", json!({"period": "1d"}));
    let row = |number: usize, label: &str| json!({"time": day(number), "forecast": 1, "version": label});
    server.send("m", row(0, "spring"));
    server.send("m", row(1, "spring"));
    let lock = server.database().hold("LOCK TABLE versions");
    server.send("m", row(2, "spring"));
    drop(lock);
    // The first server remembers the old label as the last one.
    replica.send("m", row(3, "summer"));
    server.send("m", row(4, "spring"));
    let versions = server.items("/v1/models/m/versions");
    assert_eq!(texts(&versions, "label"), ["spring", "summer", "spring"]);
    assert_eq!(texts(&versions[1..], "from"), [day(3), day(4)]);
}
