use serde_json::{Value, json};

use super::fixtures::{Calls, check, day, gains, judgement, long, receipt};
use crate::support::Server;

fn two_symbols(first: usize, days: usize) -> Value {
    let rows = gains(2 * days).into_iter().enumerate().map(|(number, realised)| {
        let symbol = ["=A,\"1\"", "é"][number % 2];
        json!({"time": day(first + number / 2), "symbol": symbol, "forecast": number % 3, "realised": realised,
               "cost": 0.00001, "tags": {"band": (number % 4).to_string()}})
    });
    rows.collect()
}

#[test]
fn an_export_gives_the_same_health_when_checked_or_imported() {
    let (server, other) = (Server::with(&[("EDGEWATCH_SCHEDULER__QUIET_SECONDS", "0.01")]), Server::start());
    server.create("m", json!({}));
    server.put("/v1/models/m/backtest", two_symbols(0, 300)).ok();
    server.send("m", two_symbols(300, 100));
    server.send("m", json!({"time": day(400), "symbol": "é", "forecast": 1}));
    let (csv, health) = (server.export("m"), judgement(&server.health("m")));
    assert_eq!(judgement(&check(&csv, &[])), health);

    assert_eq!(server.post("/v1/observations", csv.clone()).ok(), receipt(0, 801));
    assert_eq!(other.post("/v1/observations?create=true&wait=true", csv).ok(), receipt(801, 0));
    assert_eq!(judgement(&other.health("m")), health);
    assert_eq!(other.stored("m"), server.stored("m"));
}

#[test]
fn pages_hold_each_row_once_and_a_csv_holds_them_all() {
    let server = Server::start();
    server.create("m", json!({}));
    server.put("/v1/models/m/backtest", two_symbols(0, 10)).ok();
    server.send("m", two_symbols(10, 3));
    let paged = |query: &str| server.items(&format!("/v1/models/m/observations?limit=3&{query}"));
    let all = server.stored("m");
    assert_eq!((all.len(), &paged("")), (26, &all));
    assert_eq!((&paged("phase=backtest")[..], &paged("phase=live")[..]), all.split_at(20));

    server.create("long", json!({}));
    server.send("long", long(0, &gains(10_001)));
    assert_eq!(server.export("long").lines().count(), 10_002);
}
