use serde_json::json;

use super::fixtures::{Calls, WARM, long, texts};
use crate::support::Server;

#[test]
fn the_fleet_is_filtered_sorted_and_paged() {
    let server = Server::start();
    server.create("a-new", json!({"kind": "pnl", "description": "Carry, 100% hedged"}));
    server.create_healthy("b-fine", json!({"tags": ["fx", "desk=2"]}));
    server.create_healthy("c-dead", json!({"tags": ["fx"], "max_drawdown_limit": 0.2}));
    server.create_healthy("d-weak", json!({}));
    server.post("/v1/models/c-dead/returns?wait=true", long(WARM, &[-0.3])).ok();
    server.post("/v1/models/d-weak/returns?wait=true", long(WARM, &[-0.15])).ok();
    for (query, expected) in [
        ("", "abcd"),
        ("reverse=true", "dcba"),
        ("status=review", "d"),
        ("kind=pnl", "a"),
        ("tag=fx", "bc"),
        ("tag=fx&status=healthy", "b"),
        ("policy=default", "a"),
        ("search=DEAD", "c"),
        ("search=%25", "a"),
        ("search=desk", "b"),
        ("stale=true", ""),
        ("sort=attention", "cdba"),
        ("sort=live_sharpe", "cdba"),
        ("sort=live_sharpe&reverse=true", "bdca"),
        ("sort=drawdown&policy=dip", "cdb"),
        ("sort=as_of", "bcda"),
        ("sort=shortfall", "abcd"),
        ("sort=evidence&kind=pnl", "a"),
    ] {
        let ids = texts(&server.items(&format!("/v1/models?limit=3&{query}")), "id");
        assert_eq!(ids.iter().map(|id| &id[..1]).collect::<String>(), expected, "{query}");
    }
}
