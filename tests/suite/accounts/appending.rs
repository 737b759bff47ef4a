//! Small posts at the end of an account, which the service takes from memory and with no lock.

use chrono::{Datelike, Duration, NaiveDate};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{AccountCalls, server_with_account, trade};
use crate::api::fixtures::{Calls, judgement, receipt};
use crate::support::Server;

/// Posts of up to three entries, mostly several a day. Trades begin to close on weekends after `weekdays_until`.
/// A post may come up to `lateness` places after its turn, and then also comes twice.
fn posts(dice: &mut ChaCha8Rng, weekdays_until: usize, lateness: usize) -> Vec<(&'static str, Value)> {
    let mut time = NaiveDate::from_ymd_opt(2024, 1, 1).unwrap().and_hms_opt(9, 0, 0).unwrap();
    let post = |number: usize| {
        let path = ["trades", "trades", "marks", "cash-flows"][dice.random_range(0..4)];
        let entries = (0..dice.random_range(1..=3)).map(|place| {
            time += Duration::minutes([1, 200, 500, 3000][dice.random_range(0..4)]);
            while path == "trades" && number < weekdays_until && time.weekday().number_from_monday() > 5 {
                time += Duration::days(1);
            }
            let (time, id, money) =
                (format!("{time:?}"), format!("{number}.{place}"), dice.random_range(-90..100));
            match path {
                "trades" => json!({"time": time, "id": id, "profit": money}),
                "marks" => json!({"time": time, "equity": 10_000 + 5 * money}),
                _ => json!({"time": time, "id": id, "amount": 100 + money}),
            }
        });
        (path, entries.collect())
    };
    let mut posts: Vec<_> = (0..120).map(post).collect();
    for place in (10..110).step_by(5).filter(|_| lateness > 0) {
        let late = posts.remove(place);
        for _ in 0..2 {
            posts.insert(place + dice.random_range(1..=lateness), late.clone());
        }
    }
    posts
}

#[test]
fn each_post_leaves_what_an_import_of_it_would() {
    let server = Server::start();
    let days = |id: &str| -> Vec<_> {
        server.stored(id).iter().map(|row| (row["time"].clone(), row["realised"].clone())).collect()
    };
    for (seed, weekdays_until, lateness) in
        [(1, 0, 0), (2, 60, 0), (3, 120, 0), (4, 0, 2), (5, 120, 4), (6, 60, 9)]
    {
        let [posted, imported] = ["posted", "imported"].map(|way| format!("{way}-{seed}"));
        for id in [&posted, &imported] {
            server.create(id, json!({"balance": 10_000}));
        }
        for (path, entries) in posts(&mut ChaCha8Rng::seed_from_u64(seed), weekdays_until, lateness) {
            // A post that waits for its verdict is always an import.
            let expected =
                server.post(&format!("/v1/models/{imported}/{path}?wait=true"), entries.clone()).ok();
            assert_eq!(server.post(&format!("/v1/models/{posted}/{path}"), entries).ok(), expected);
            assert_eq!(days(&posted), days(&imported));
        }
        assert_eq!(judgement(&server.health(&posted)), judgement(&server.health(&imported)));
        let progress = |id: &str| {
            let columns = "(logged, entries, live_start, live_end, outcome_end, marked_end)::text";
            let sql = format!("SELECT {columns} FROM progress JOIN models ON key = model WHERE id = '{id}'");
            server.database().rows::<(String,)>(&sql)
        };
        assert_eq!(progress(&posted), progress(&imported));
    }
}

#[test]
fn a_trade_on_the_last_days_between_them_or_after_them_needs_no_import() {
    let server = server_with_account();
    server.send_to("trades?wait=true", trade("a", "04T10:00:00", 10.0)).ok();
    // Every import reads this table.
    let lock = server.database().hold("LOCK TABLE versions");
    server.send_to("trades", trade("b", "04T11:00:00", 10.0)).ok();
    server.send_to("trades", trade("c", "06T10:00:00", -51.0)).ok();
    assert_eq!(server.returns("m"), [200.0, 0.0, -500.0]);
    server.send_to("trades", trade("d", "04T23:59:59", 680.0)).ok();
    assert_eq!(server.returns("m"), [7000.0, 0.0, -300.0]);
    server.send_to("trades", trade("e", "05T10:00:00", 850.0)).ok();
    assert_eq!(server.send_to("trades", trade("e", "05T10:00:00", 850.0)).ok(), receipt(0, 1));
    let batch = (0..500).map(|number| trade(&format!("n{number}"), "07T10:00:00", 0.9996));
    assert_eq!(server.send_to("trades", batch.collect()).ok(), receipt(500, 0));
    drop(lock);
    assert_eq!(server.returns("m"), [7000.0, 5000.0, -200.0, 2000.0]);
}

#[test]
fn a_trade_that_another_replica_has_retracted_is_no_repeat() {
    let server = server_with_account();
    server.send_to("trades?wait=true", trade("a", "04T10:00:00", 10.0)).ok();
    server.send_to("trades", trade("b", "04T11:00:00", 10.0)).ok();
    server.replica().delete("/v1/models/m/trades?id=b").ok();
    assert_eq!(server.send_to("trades", trade("b", "04T11:00:00", 10.0)).ok(), receipt(1, 0));
    assert_eq!(server.returns("m"), [200.0]);
}

#[test]
fn an_entry_is_a_repeat_however_many_came_after_it_that_day() {
    let server = server_with_account();
    let (first, mark) =
        (trade("a", "04T10:00:00", 10.0), json!({"time": "2024-03-04T10:30:00", "equity": 1010}));
    server.send_to("trades?wait=true", first.clone()).ok();
    server.send_to("marks", mark.clone()).ok();
    for number in 0..100 {
        server.send_to("trades", trade(&format!("n{number}"), "04T11:00:00", 1.0)).ok();
    }
    assert_eq!(server.send_to("marks", mark).ok(), receipt(0, 1));
    server.send_to("trades", trade("b", "04T12:00:00", 0.0)).ok();
    assert_eq!(server.send_to("trades", first).ok(), receipt(0, 1));
    server.send_to("marks", json!({"time": "2024-03-04T10:30:00", "equity": 900})).problem(409);
    assert_eq!(server.returns("m"), [1100.0]);
}

#[test]
fn a_trade_that_waited_for_a_lock_counts_once() {
    let server = server_with_account();
    server.send_to("trades?wait=true", trade("a", "04T10:00:00", 10.0)).ok();
    server.send_to("trades", trade("b", "04T11:00:00", 10.0)).ok();
    let lock = server.database().hold("SELECT FROM progress FOR UPDATE");
    std::thread::scope(|threads| {
        threads.spawn(|| server.send_to("trades", trade("c", "04T12:00:00", 10.0)).ok());
        std::thread::sleep(std::time::Duration::from_millis(30));
        drop(lock);
    });
    server.send_to("trades", trade("d", "04T13:00:00", 10.0)).ok();
    assert_eq!(server.returns("m"), [400.0]);
}

#[test]
fn an_id_that_an_earlier_day_has_is_refused() {
    let server = server_with_account();
    for (id, time) in [("a", "04T10:00:00"), ("b", "05T10:00:00")] {
        server.send_to("trades", trade(id, time, 100.0)).ok();
    }
    assert_eq!(server.send_to("trades", trade("a", "06T10:00:00", 100.0)).problem(409)["field"], "time");
    server.send_to("trades", trade("c", "06T10:00:00", 60.0)).ok();
    assert_eq!(server.returns("m"), [1000.0, 909.0, 500.0]);
}

#[test]
fn a_deposit_that_changes_no_return_still_counts_for_the_next_trade() {
    let server = server_with_account();
    let replica = server.replica();
    server.send_to("trades", trade("a", "04T10:00:00", 0.0)).ok();
    server.send_to("trades", trade("b", "04T11:00:00", 0.0)).ok();
    replica.send_to("cash-flows?wait=true", json!({"time": "2024-03-05", "amount": 1000})).ok();
    server.send_to("trades", trade("c", "05T10:00:00", 0.0)).ok();
    server.send_to("cash-flows", json!({"id": "wrong", "time": "2024-03-06", "amount": 2000})).ok();
    replica.delete("/v1/models/m/cash-flows?id=wrong").ok();
    server.send_to("trades", trade("d", "06T10:00:00", 100.0)).ok();
    assert_eq!(server.returns("m"), [0.0, 0.0, 500.0]);
}

#[test]
fn a_weekend_mark_that_is_put_back_leaves_no_return() {
    let server = Server::start();
    server.create("m", json!({"balance": 1000, "periods_per_year": 252}));
    server.send_to("trades", trade("a", "08T10:00:00", 100.0)).ok();
    server.send_to("marks", json!({"time": "2024-03-09T10:00:00", "equity": 1111})).ok();
    assert_eq!(server.returns("m"), [1000.0, 100.0]);
    server.send_to("marks", json!({"time": "2024-03-09T11:00:00", "equity": 1100})).ok();
    assert_eq!(server.returns("m"), [1000.0]);
}

#[test]
fn a_mark_is_a_repeat_in_any_offset_though_that_gives_it_another_date() {
    let server = server_with_account();
    server.send_to("trades", trade("a", "04T10:00:00", 0.0)).ok();
    server.send_to("marks", json!({"time": "2024-03-05T23:30:00-05:00", "equity": 1100})).ok();
    server.send_to("trades", trade("b", "06T10:00:00", 0.0)).ok();
    let again = server.send_to("marks", json!({"time": "2024-03-06T04:30:00Z", "equity": 1100}));
    assert_eq!(again.ok(), receipt(0, 1));
}
