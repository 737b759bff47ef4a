use chrono::{Days, Utc};
use serde_json::json;

use super::{AccountCalls, server_with_account, trade};
use crate::api::fixtures::{Calls, receipt};
use crate::support::Server;

#[test]
fn entries_are_listed_as_they_came_and_give_daily_returns() {
    let server = server_with_account();
    let (bot, _) = server.new_key(json!({"name": "bot", "role": "write"}));
    let full = json!({"id": "007", "time": "2024-03-04T23:30:00-05:00", "profit": 110.0, "fees": 10.0,
                      "symbol": "ES", "opened": "2024-03-01"});
    let deposit = json!({"time": "2024-03-06", "amount": 900.0});
    let mark = json!({"time": "2024-03-07T16:00:00", "equity": 1782.0});
    assert_eq!(bot.send_to("trades", json!([trade("b", "06T10:00:00", -20.0), full])).ok(), receipt(2, 0));
    assert_eq!(bot.send_to("cash-flows", deposit.clone()).ok(), receipt(1, 0));
    assert_eq!(bot.send_to("marks", mark.clone()).ok(), receipt(1, 0));

    assert_eq!(server.listed("m", "trades?limit=1"), [full, trade("b", "06T10:00:00", -20.0)]);
    assert_eq!(server.listed("m", "cash-flows"), [deposit]);
    assert_eq!(server.listed("m", "marks"), [mark]);
    // 100 on 1,000; no trade; −20 on 1,100 and the 900 paid in; an open loss of 198 on 1,980.
    assert_eq!(server.returns("m"), [1000.0, 0.0, -100.0, -1000.0]);
    assert_eq!((server.live("m", "trades"), server.live("m", "net_profit")), (json!(2), json!(80.0)));
    assert_eq!(server.get("/v1/models/m").ok()["kind"], "pnl");
}

#[test]
fn only_an_id_makes_a_repeat() {
    let server = server_with_account();
    let unnamed = json!({"time": "2024-03-04T10:00:00", "profit": 5});
    assert_eq!(server.send_to("trades", json!([unnamed, unnamed])).ok(), receipt(2, 0));
    assert_eq!(server.send_to("trades", unnamed).ok(), receipt(1, 0));
    let named = trade("a", "04T10:00:00", 5.0);
    assert_eq!(server.send_to("trades", json!([named, named])).ok(), receipt(1, 1));
    assert_eq!(server.send_to("trades", named).ok(), receipt(0, 1));
    let deposit = json!({"id": "a", "time": "2024-03-20", "amount": 7});
    assert_eq!(server.send_to("cash-flows", deposit.clone()).ok(), receipt(1, 0));
    assert_eq!(server.send_to("cash-flows", deposit).ok(), receipt(0, 1));
    assert_eq!(server.returns("m"), [200.0]);
}

#[test]
fn a_changed_value_refuses_the_whole_batch_until_an_admin_corrects_it() {
    let server = server_with_account();
    let (bot, _) = server.new_key(json!({"name": "bot", "role": "write"}));
    server.send_to("trades", json!([trade("a", "04T10:00:00", 10.0), trade("b", "04T11:00:00", 40.0)])).ok();
    server.send_to("marks", json!({"time": "2024-03-04", "equity": 1050})).ok();
    let with_fees = json!({"id": "a", "time": "2024-03-04T10:00:00", "profit": 10, "fees": 1});
    for (changed, field) in [
        (trade("a", "04T10:00:00", 11.0), "profit"),
        (trade("a", "14T10:00:00", 10.0), "time"),
        (with_fees, "fees"),
    ] {
        let problem = bot.send_to("trades", json!([trade("c", "05T10:00:00", 1.0), changed])).problem(409);
        assert_eq!((&problem["code"], &problem["field"]), (&json!("conflict"), &json!(field)));
    }
    bot.send_to("marks", json!({"time": "2024-03-04", "equity": 1051})).problem(409);
    bot.send_to("trades", json!([trade("c", "05T10:00:00", 1.0), trade("c", "05T10:00:00", 2.0)]))
        .problem(409);
    assert_eq!(server.returns("m"), [500.0]);

    server.delete("/v1/models/m/marks?time=2024-03-04").ok();
    bot.send_to("trades?correct=true", trade("a", "11T10:00:00", 104.0)).problem(403);
    assert_eq!(server.send_to("trades?correct=true", trade("a", "11T10:00:00", 104.0)).ok(), receipt(1, 0));
    assert_eq!(server.returns("m"), [400.0, 0.0, 0.0, 0.0, 0.0, 1000.0]);
    let logged = json!({"type": "trade", "old": trade("a", "04T10:00:00", 10.0), "new": trade("a", "11T10:00:00", 104.0)});
    assert_eq!(server.audited("entries.corrected"), [json!({"entries": [logged]})]);
}

#[test]
fn a_retracted_trade_goes_to_the_audit_log_and_takes_its_days_with_it() {
    let server = server_with_account();
    let typo = trade("typo", "28T10:00:00", -500.0);
    server.send_to("trades", json!([trade("a", "04T10:00:00", 10.0), typo])).ok();
    server.decide("m", "acknowledge");
    server.delete("/v1/models/m/trades").problem(400);
    server.delete("/v1/models/m/cash-flows?id=typo").problem(404);
    server.delete("/v1/models/m/observations?time=2024-03-28").problem(409);

    assert_eq!(server.delete("/v1/models/m/trades?id=typo").ok(), json!({"retracted": 1, "reanchored": 1}));
    assert_eq!(
        (server.returns("m"), server.verdict("m")["as_of"].clone()),
        (vec![100.0], json!("2024-03-04"))
    );
    assert_eq!(server.audited("entries.retracted"), [json!({"entries": [{"type": "trade", "old": typo}]})]);

    server.delete("/v1/models/m/trades?time=2024-03-04").ok();
    assert_eq!(server.verdict("m")["as_of"], json!(null));
    assert_eq!(server.send("m", json!({"time": "2024-03-04", "realised": 0.01})), receipt(1, 0));
}

#[test]
fn a_bot_s_slips_are_refused_and_change_nothing() {
    let server = server_with_account();
    server.send_to("trades", trade("a", "04T10:00:00", 10.0)).ok();
    let next_week = (Utc::now() + Days::new(7)).date_naive().to_string();
    for (path, body, status, code) in [
        ("trades", json!({"time": "2024-03-05", "amount": 3}), 422, "missing_column"),
        ("cash-flows", trade("b", "05T10:00:00", 1.0), 422, "missing_column"),
        ("trades", json!({"time": next_week, "profit": 1}), 422, "future_outcome"),
        ("trades", json!({"time": "2004-03-05", "profit": 1}), 422, "invalid_time"),
        ("trades", json!({"time": "2024-03-05", "profit": 1e14}), 422, "no_funds"),
        ("returns", json!({"time": "2024-03-05", "realised": 0.01}), 409, "unsuited_model"),
    ] {
        assert_eq!(server.send_to(path, body.clone()).problem(status)["code"], code, "{body}");
    }
    assert_eq!((server.returns("m"), server.listed("m", "cash-flows").len()), (vec![100.0], 0));

    server.create("bare", json!({}));
    assert_eq!(server.post("/v1/models/bare/trades", trade("a", "04", 1.0)).problem(422)["field"], "balance");
    server.create("rows", json!({"kind": "pnl", "balance": 10}));
    server.send("rows", json!({"time": "2024-03-01", "realised": 0.01}));
    assert_eq!(
        server.post("/v1/models/rows/trades", trade("a", "04", 1.0)).problem(409)["code"],
        "unsuited_model"
    );
}

#[test]
fn an_account_keeps_its_currency_from_post_to_post() {
    let server = server_with_account();
    let named = |id: &str, currency: &str| json!({"id": id, "time": "2024-03-04", "profit": 10, "currency": currency});
    server.send_to("trades", trade("a", "04", 10.0)).ok();
    server.send_to("trades", named("b", "USD")).ok();
    server.send_to("trades", named("c", "usd")).ok();
    assert_eq!(server.send_to("trades", named("d", "JPY")).problem(422)["code"], "mixed_currencies");
    assert_eq!(server.returns("m"), [300.0]);
    server.send_to("trades?correct=true", named("d", "EUR")).ok();
    server.send_to("trades", named("e", "USD")).problem(422);
}

#[test]
fn the_equity_on_a_posted_trade_changes_the_balance_only_where_it_leads_to_the_stored_entries() {
    let server = server_with_account();
    let with_equity = |time: &str, equity: f64| json!({"time": time, "profit": -100, "equity": equity});
    let (bot, _) = server.new_key(json!({"name": "bot", "role": "write"}));
    bot.send_to("trades", with_equity("2024-03-06", 880.0)).ok();
    server.send_to("trades", with_equity("2024-03-05", 30.0)).ok();
    assert_eq!(server.returns("m"), [-1000.0, -1111.0]);
    server.send_to("trades", with_equity("2024-03-04", 1000.0)).ok();
    assert_eq!(server.returns("m"), [-909.0, -1000.0, -1111.0]);
}

#[test]
fn a_long_numeric_id_is_kept_whole_or_refused() {
    let server = server_with_account();
    let post = |id: &str| {
        server.post("/v1/models/m/trades", format!(r#"{{"id": {id}, "time": "2024-03-04", "profit": 1}}"#))
    };
    for id in ["18446744073709551614", "18446744073709551615"] {
        assert_eq!(post(id).ok()["stored"], 1);
    }
    assert_eq!(post("18446744073709551617").problem(422)["field"], "id");
}

#[test]
fn the_balance_and_the_time_zone_change_only_as_corrections_and_the_returns_follow() {
    let server = server_with_account();
    server
        .send_to("trades", json!([trade("a", "04T10:00:00Z", 100.0), trade("b", "04T20:00:00Z", 105.0)]))
        .ok();
    server.put("/v1/models/m", json!({"balance": 2000})).problem(409);
    server.put("/v1/models/m?correct=true", json!({"balance": null})).problem(422);
    server.put("/v1/models/m?correct=true", json!({"kind": "signal"})).problem(409);
    let patch = json!({"balance": 2000, "timezone": "Asia/Tokyo"});
    assert_eq!(
        server.put("/v1/models/m?correct=true&dry_run=true", patch.clone()).ok()["as_of"],
        "2024-03-05"
    );
    assert_eq!(server.returns("m"), [2050.0]);
    server.put("/v1/models/m?correct=true", patch).ok();
    assert_eq!(server.returns("m"), [500.0, 500.0]);
}

#[test]
fn a_purge_leaves_no_entry_behind() {
    let server = server_with_account();
    server.send_to("trades", trade("a", "04", 1.0)).ok();
    server.delete("/v1/models/m").ok();
    server.send_to("trades", trade("b", "05", 1.0)).problem(409);
    server.delete("/v1/models/m?purge=true").ok();
    let sql = "SELECT (SELECT count(*) FROM account_entries) + (SELECT count(*) FROM account_days)";
    assert_eq!(server.database().rows::<(i64,)>(sql), [(0,)]);
}

#[test]
fn trades_posted_at_once_through_two_replicas_are_each_stored_once() {
    let server = server_with_account();
    let replicas: [&Server; 2] = [&server, &server.replica()];
    let stored: u64 = std::thread::scope(|scope| {
        let post_all = |sender: usize| {
            let api = &replicas[sender % 2].api;
            let post = move |number: usize| {
                let number = (number + 7 * sender) % 30;
                let entry = trade(&number.to_string(), &format!("{:02}T10:00:00", 4 + number % 5), 1.0);
                api.send_to("trades", entry).ok()["stored"].as_u64().unwrap()
            };
            scope.spawn(move || (0..30).map(post).sum::<u64>())
        };
        (0..8).map(post_all).collect::<Vec<_>>().into_iter().map(|sender| sender.join().unwrap()).sum()
    });
    assert_eq!((stored, server.live("m", "net_profit")), (30, json!(30.0)));
    assert_eq!(server.returns("m"), [60.0, 60.0, 59.0, 59.0, 59.0]);
}
