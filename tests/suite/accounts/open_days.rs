//! A day's return changes with each trade, so no retirement may rest on part of a day.

use chrono::{Days, NaiveDate, Timelike, Utc};
use chrono_tz::Tz;
use serde_json::json;

use super::{AccountCalls, trade};
use crate::api::fixtures::Calls;
use crate::support::Server;

/// A zone in which it is about noon, so that its day cannot end during a test, and that day.
fn noon() -> (Tz, NaiveDate) {
    let zone: Tz = format!("Etc/GMT{:+}", Utc::now().hour() as i32 - 12).parse().unwrap();
    (zone, Utc::now().with_timezone(&zone).date_naive())
}

#[test]
fn a_loss_that_today_may_still_undo_stops_the_bot_but_retires_nothing() {
    let (server, (zone, today)) = (Server::start(), noon());
    server.create("m", json!({"balance": 1000, "max_drawdown_limit": 0.1, "timezone": zone}));
    server.send_to("trades", json!({"time": today, "profit": -150})).ok();
    let verdict = server.verdict("m");
    assert_eq!((&verdict["status"], &verdict["trade"]), (&json!("review"), &json!(false)));
    let health = server.health("m");
    assert_eq!((&health["reasons"][0]["rule"], &health["trade"]), (&json!("day_not_over"), &json!(false)));

    server.send_to("trades", json!({"time": today, "profit": 140})).ok();
    assert_eq!(
        (server.verdict("m")["trade"].clone(), server.events("m")),
        (json!(true), vec!["model.review".into(), "model.recovered".into()])
    );

    server.send_to("trades", json!({"time": today - Days::new(1), "profit": -150})).ok();
    assert_eq!(server.verdict("m")["status"], "retire", "yesterday is over");
}

#[test]
fn a_past_day_that_is_posted_trade_by_trade_is_judged_whole() {
    let server = Server::with(&[("EDGEWATCH_SCHEDULER__LOADING_SECONDS", "600")]);
    server.create("m", json!({"balance": 1000, "max_drawdown_limit": 0.1}));
    server.send_to("trades", trade("a", "04T10:00:00", -150.0)).ok();
    assert_eq!(server.verdict("m")["trade"], false);
    server.send_to("trades", trade("b", "04T11:00:00", 140.0)).ok();
    assert_eq!((server.verdict("m")["held"].clone(), server.events("m").len()), (json!(false), 0));

    server.send_to("trades", json!([trade("c", "05T10:00:00", -150.0), trade("d", "13T10:00:00", 1.0)])).ok();
    assert_eq!(server.events("m"), ["model.retire"], "that day is over a week before the last");
}

#[test]
fn a_days_trades_are_judged_together_in_whatever_order_they_come() {
    let server = Server::with(&[("EDGEWATCH_SCHEDULER__LOADING_SECONDS", "600")]);
    let (loss, gain) = (trade("a", "05T10:00:00", -150.0), trade("b", "05T11:00:00", 140.0));
    let [before, next, much_later] = ["04", "06", "25"].map(|day| trade(day, day, 1.0));
    for (id, posts) in [
        ("next-day-between", json!([loss, next, gain])),
        ("next-day-first", json!([before, next, loss, gain])),
        ("weeks-late", json!([before, much_later, loss, gain])),
        ("with-the-next-day", json!([before, [loss, next], gain])),
    ] {
        server.create(id, json!({"balance": 1000, "max_drawdown_limit": 0.1}));
        for post in posts.as_array().unwrap() {
            server.post(&format!("/v1/models/{id}/trades?wait=true"), post.clone()).ok();
        }
        assert_eq!((server.verdict(id)["trade"].clone(), server.events(id).len()), (json!(true), 0), "{id}");
    }
}

#[test]
fn a_trade_dated_tomorrow_does_not_end_today() {
    let (server, (zone, today)) = (Server::start(), noon());
    server.create("m", json!({"balance": 1000, "max_drawdown_limit": 0.1, "timezone": zone}));
    server.send_to("trades", json!({"time": today, "profit": -150})).ok();
    server.send_to("trades?correct=true", json!({"time": today + Days::new(1), "profit": 1})).ok();
    assert_eq!(server.verdict("m")["status"], "review");
    server.send_to("trades", json!({"time": today, "profit": 140})).ok();
    assert_eq!(server.verdict("m")["trade"], true);
}

#[test]
fn a_reinstatement_does_not_cover_the_rest_of_today() {
    for earlier_profit in [-150, 1] {
        let (server, (zone, today)) = (Server::start(), noon());
        server.create("m", json!({"balance": 1000, "max_drawdown_limit": 0.1, "timezone": zone}));
        let trades =
            json!([{"time": today - Days::new(3), "profit": earlier_profit}, {"time": today, "profit": 1}]);
        server.send_to("trades?wait=true", trades).ok();
        if earlier_profit > 0 {
            server.decide("m", "retire");
        }
        assert_eq!(server.decide("m", "reinstate")["trade"], true);
        server.send_to("trades", json!({"time": today, "profit": -400})).ok();
        assert_eq!(server.verdict("m")["trade"], false);
    }
}
