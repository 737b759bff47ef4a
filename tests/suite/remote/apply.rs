//! `apply`.

use std::path::Path;

use serde_json::{Value, json};

use super::Commands;
use crate::api::fixtures::{Calls, DIP_POLICY, WARM, long};
use crate::support::{Server, saved};

fn statuses(report: &Value) -> Value {
    report["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["model"], it["previous"], it["status"]]))
        .collect()
}

/// Two healthy models, each 8% under its peak.
fn server_with_a_dip() -> Server {
    let server = Server::start();
    for id in ["listed", "unlisted"] {
        server.create_healthy(id, json!({"trials": 7}));
        server.send(id, long(WARM, &[-0.08]));
        assert_eq!(server.verdict(id)["status"], "healthy");
    }
    server
}

#[test]
fn a_dry_run_foretells_the_statuses_and_changes_nothing() {
    let server = server_with_a_dip();
    let text = "[defaults]\ncost_bps = 2\n[models.listed]\npolicy = 'dip'\nmax_drawdown_limit = 0.05\n\
                [models.new]\ncost_bps = 3\ndeadline = 09:30:00\nsummary = { sharpe = 1.2 }\n";
    let (file, audit) = (saved("fleet.toml", text), server.items("/v1/audit"));
    let foretold = server.run_json(&["apply", &file, "--dry-run"]);
    assert_eq!(statuses(&foretold), json!([["listed", "healthy", "retire"], ["new", null, "warming_up"]]));
    assert_eq!(foretold["models"][0]["changes"]["trials"], json!({"from": 7, "to": 1}));
    assert_eq!(server.items("/v1/audit"), audit);

    assert_eq!(server.run_json(&["apply", &file])["models"], foretold["models"]);
    let new = server.get("/v1/models/new").ok();
    assert_eq!(
        json!([new["cost_bps"], new["deadline"], new["summary"]["sharpe"]]),
        json!([3.0, "09:30:00", 1.2])
    );
    assert_eq!(server.get("/v1/models/unlisted").ok()["trials"], 7);
    assert_eq!(
        server.run_json(&["apply", &file]),
        json!({"dry_run": false, "policies": [], "models": [], "unchanged": 2})
    );
}

#[test]
fn a_changed_policy_is_foretold_for_models_that_the_file_does_not_list() {
    let server = server_with_a_dip();
    let file =
        saved("fleet.toml", "[policies]\ndip = 'rules.toml'\n[[models]]\nid = 'listed'\npolicy = 'dip'\n");
    std::fs::write(Path::new(&file).with_file_name("rules.toml"), DIP_POLICY.replace("0.1", "0.05")).unwrap();
    let expected = json!([["listed", "healthy", "review"], ["unlisted", "healthy", "review"]]);
    assert_eq!(statuses(&server.run_json(&["apply", &file, "--dry-run"])), expected);
    assert_eq!(server.verdict("unlisted")["status"], "healthy");
    assert_eq!(statuses(&server.run_json(&["apply", &file])), expected);
}

#[test]
fn a_file_with_any_fault_changes_nothing() {
    let server = server_with_a_dip();
    server
        .put("/v1/models/listed/backtest", json!([{"time": "2019-01-01", "forecast": 1, "realised": 0.01}]))
        .ok();
    let audit = server.items("/v1/audit");
    for (fault, named) in [
        ("[models.b]\ncost_bp = 1", "the nearest is `cost_bps`"),
        ("[models.b]\ncost_bps = nan", "cost_bps"),
        ("[models.b]\ncost_bps = 1,5", "line 3"),
        ("[models.b.v2]", "quote the id"),
        ("[models.'b c']", "not a model id"),
        ("[models.b]\npolicy = 'missing'", "no such policy"),
        ("[models.listed]\nkind = 'pnl'", "meaning of stored rows"),
        ("[models.listed]\nsummary = { sharpe = 1 }", "would replace a stored backtest"),
        ("[policies]\nmine = 'absent.toml'", "absent.toml"),
        ("[default]\ncost_bps = 1", "unknown field `default`"),
    ] {
        let message = server.refuse(&["apply", &saved("fleet.toml", format!("[models.a]\n{fault}\n"))]);
        assert!(message.contains(named), "{message}");
    }
    assert_eq!(server.items("/v1/audit"), audit);
}
