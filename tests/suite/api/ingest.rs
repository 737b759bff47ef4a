use chrono::{Days, Utc};
use serde_json::{Value, json};

use super::fixtures::{Calls, day, gains, long, receipt};
use crate::support::Server;

/// One row goes by the shared commit, a hundred by a transaction of their own, and a thousand by COPY.
const SIZES: [usize; 3] = [1, 100, 1000];

fn only(rows: &Value, half: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| json!({"time": row["time"], half: row[half]})).collect()
}

fn started(server: &Server, id: &str) {
    server.create(id, json!({"period": "1d"}));
}

#[test]
fn json_lines_and_csv_store_the_same_rows() {
    let server = Server::start();
    let row = r#"{"time": "2024-03-05", "symbol": "Zürich", "forecast": 0.1, "realised": -0.30000000000000004, "tags": {"band": "a\"b"}}"#;
    let csv =
        "Date,Symbol,Prediction,Realized,tag.band\n2024-03-05,Zürich,0.1,-0.30000000000000004,\"a\"\"b\"\n";
    for (id, body) in
        [("a", row.to_owned()), ("b", format!("[{row}]")), ("c", format!("{row}\n\n")), ("d", csv.to_owned())]
    {
        started(&server, id);
        assert_eq!(server.post(&format!("/v1/models/{id}/forecasts"), body).ok(), receipt(1, 0));
        let (stored, sent) = (&server.stored(id)[0], serde_json::from_str::<Value>(row).unwrap());
        sent.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&stored[field], value, "{id}"));
    }
}

#[test]
fn the_halves_join_in_either_order_and_repeats_change_nothing() {
    let server = Server::start();
    for size in SIZES {
        for (first, second, waiting) in
            [("forecast", "realised", "pending"), ("realised", "forecast", "unmatched")]
        {
            let (id, rows) = (&format!("{first}{size}"), long(0, &gains(size)));
            started(&server, id);
            assert_eq!(server.send(id, only(&rows, first)), receipt(size, 0));
            assert_eq!(server.health(id)["metrics"]["live"][waiting], size);
            assert_eq!(
                server.post(&format!("/v1/models/{id}/returns"), only(&rows, second)).ok(),
                receipt(size, 0)
            );
            assert_eq!(server.send(id, only(&rows, first)), receipt(0, size));
            assert_eq!(server.send(id, rows), receipt(0, size));
            assert_eq!(server.health(id)["metrics"]["live"]["periods"], size);
            assert_eq!(server.stored(id).len(), size);
        }
    }
    let complete =
        "SELECT count(*) FROM observations WHERE forecast = 1 AND realised IS NOT NULL AND phase = 'live'";
    assert_eq!(server.database().count(complete), 2 * 1101);
    assert_eq!(server.database().count("SELECT count(*) FROM observations"), 2 * 1101);
}

#[test]
fn a_conflict_refuses_the_whole_batch_and_a_correction_keeps_the_old_value() {
    let server = Server::start();
    for size in SIZES {
        let id = &format!("m{size}");
        started(&server, id);
        server.send(id, long(size, &[0.0123]));
        let mut returns = gains(size);
        returns.push(0.02);
        let problem = server.post(&format!("/v1/models/{id}/returns"), long(0, &returns)).problem(409);
        assert_eq!((&problem["row"], &problem["field"]), (&json!(size + 1), &json!("realised")));
        assert_eq!(server.stored(id).len(), 1);

        let corrected = server.post(&format!("/v1/models/{id}/returns?correct=True"), long(0, &returns));
        assert_eq!(corrected.ok(), receipt(size + 1, 0));
        assert_eq!(server.stored(id)[size]["realised"], 0.02);
        let audit = server.items(&format!("/v1/audit?model={id}&action=rows.corrected"));
        let change = &audit[0]["detail"]["rows"][0];
        assert_eq!((&change["old"]["realised"], &change["new"]["realised"]), (&json!(0.0123), &json!(0.02)));
        assert_eq!((&change["old"]["time"], &audit[0]["actor"]), (&json!(day(size)), &json!("admin")));
    }
}

#[test]
fn a_fleet_batch_is_stored_for_all_its_models_or_none() {
    let server = Server::start();
    let batch = |second: &str| format!("model,time,forecast\na,2024-03-05,1\n{second}");
    started(&server, "a");
    started(&server, "b");
    server.send("b", json!({"time": "2024-03-05", "forecast": 1}));
    assert_eq!(server.post("/v1/observations", batch("c,2024-03-05,1")).problem(404)["row"], 2);
    assert_eq!(server.post("/v1/observations", batch("b,2024-03-05,-1")).problem(409)["row"], 2);
    assert_eq!(server.post("/v1/observations", batch("b,2024-03-06,1e308")).problem(422)["row"], 2);
    assert_eq!(server.post("/v1/observations", "time,forecast\n2024-03-05,1").problem(422)["field"], "model");
    server.post("/v1/observations?create=true", batch("b,2024-03-05,-1\nc,2024-03-05,1")).problem(409);
    server.post("/v1/models/a/forecasts", batch("b,2024-03-06,1")).problem(422);
    assert!(server.stored("a").is_empty());
    server.get("/v1/models/c").problem(404);

    assert_eq!(server.post("/v1/observations?create=true", batch("c,2024-03-05,1")).ok(), receipt(2, 0));
    assert_eq!(server.stored("c").len(), 1);
}

#[test]
fn requests_that_share_a_commit_are_judged_one_by_one() {
    let server = Server::start();
    started(&server, "m");
    let replies: Vec<_> = std::thread::scope(|scope| {
        let api = &server.api;
        let post = |sender: usize| {
            let row = move |number| json!({"time": day(number), "forecast": 1 + sender % 2});
            scope.spawn(move || {
                (0..25).map(|number| api.post("/v1/models/m/forecasts", row(number))).collect::<Vec<_>>()
            })
        };
        (0..8).map(post).collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let count = |expected: Value| replies.iter().filter(|reply| reply.json() == expected).count();
    assert_eq!((count(receipt(1, 0)), count(receipt(0, 1))), (25, 75));
    assert_eq!(replies.iter().filter(|reply| reply.status == 409).count(), 100);
}

#[test]
fn the_period_is_measured_once_and_rows_that_contradict_it_are_refused() {
    let server = Server::start();
    server.create("m", json!({}));
    let months =
        (1..=12).map(|month| json!({"time": format!("2023-{month:02}-28"), "forecast": 1})).collect();
    server.send("m", months);
    assert_eq!(server.get("/v1/models/m").ok()["period"], "1mo");
    for time in ["2023-05-02", "2023-12-31"] {
        let reply = server.post("/v1/models/m/forecasts", json!({"time": time, "forecast": 1}));
        assert!(reply.status / 100 == 4 && reply.text.contains("period"), "{reply:?}");
    }
    assert_eq!(server.send("m", json!({"time": "2024-01-31", "forecast": 1})), receipt(1, 0));
}

#[test]
fn forecasts_that_come_with_or_after_their_outcome_or_deadline_count_as_late() {
    let server = Server::start();
    started(&server, "m");
    let ahead = |days| (Utc::now().date_naive() + Days::new(days)).to_string();
    server.send("m", json!({"time": day(0), "forecast": 1}));
    server.send("m", json!({"time": ahead(2), "forecast": 1}));
    server.send("m", json!({"time": ahead(3), "forecast": 1, "realised": 0.01}));
    for time in [day(0), ahead(2), ahead(4)] {
        server.send("m", json!({"time": time, "realised": 0.01}));
    }
    server.send("m", json!({"time": ahead(4), "forecast": 1}));
    assert_eq!(server.health("m")["metrics"]["live"]["late_share"], 0.75);
}

#[test]
fn the_reply_names_unused_keys_and_only_those() {
    let server = Server::start();
    started(&server, "m");
    for (path, time) in [("forecasts", "2024-03-05"), ("forecasts?wait=true", "2024-03-06")] {
        let row = json!({"time": time, "forecast": 1, "fwd_return": 0.01});
        let reply = server.post(&format!("/v1/models/m/{path}"), row).ok();
        assert_eq!(reply, json!({"stored": 1, "unchanged": 0, "ignored": ["fwd_return"]}));
    }
    let spellings = json!([{"time": "2024-03-05", "realised": 0.01}, {"date": "2024-03-06", "return": 0.01}]);
    assert_eq!(server.send("m", spellings), receipt(2, 0));
}

#[test]
fn a_conflict_with_another_hour_of_the_day_names_the_period() {
    let server = Server::start();
    started(&server, "m");
    server.send("m", json!([{"time": "2024-03-05T10:00Z", "forecast": 1}]));
    let later = json!({"time": "2024-03-05T11:00Z", "forecast": -1});
    assert!(server.post("/v1/models/m/forecasts", later).problem(409).to_string().contains("`period`"));
}
