//! `import` and `export`.

use serde_json::{Value, json};

use super::Commands;
use crate::api::fixtures::{Calls, WARM, check_file, day, gains, judgement, long};
use crate::support::{Server, edgewatch, failure, gzip, saved, succeed};

const MESSY: &str =
    "Datum;Signal;Ret;Kommentar\n15.01.2024;1;1,5%;a\n\n16.01.2024;-1;0,5%;b\n17.01.2024;1;2%;c\n";
const MAPPED: [&str; 4] = ["--column", "time=Datum", "--column", "realised=Ret"];

#[test]
fn a_dry_run_shows_each_column_and_needs_no_service() {
    let shown =
        succeed(edgewatch().args(["import", &saved("My Model.csv", MESSY), "--dry-run"]).args(MAPPED));
    let lines: Vec<String> =
        shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "Signal forecast",
        "Ret realised",
        "Kommentar (not used)",
        "My-Model (new) signal 1d 0 3 2024-01-15 2024-01-17",
    ] {
        assert!(lines.iter().any(|shown| shown == line), "{line} is not in {lines:#?}");
    }
}

#[test]
fn an_import_agrees_with_check_and_a_second_one_changes_nothing() {
    let (server, file) = (Server::start(), saved("messy.csv", MESSY));
    let flags = [&MAPPED[..], &["--live-from", "2024-01-16", "--cost-bps", "3"]].concat();
    let import = |more: &[&str]| server.run_json(&[&["import", &file], &flags[..], more].concat());
    import(&["--dry-run"]);
    assert!(server.items("/v1/models").is_empty());
    assert_eq!(import(&[])["stored"], 3);
    assert_eq!(judgement(&server.health("messy")), judgement(&check_file(&file, &flags)));
    let again = import(&[]);
    assert_eq!((&again["stored"], &again["unchanged"]), (&json!(0), &json!(3)));
}

#[test]
fn a_conflict_names_the_line_of_the_users_file_and_stores_nothing() {
    let server = Server::start();
    server.run(&["import", &saved("m.csv", "time,forecast\n2024-01-15,1\n")]);
    let file = saved("m.csv", "A title\ntime,forecast\n2024-01-17,1\n2024-01-16,1\n2024-01-15,-1\n");
    let message = server.refuse(&["import", &file]);
    assert!(message.contains("line 5, row 3") && message.contains("forecast"), "{message}");
    assert_eq!(server.stored("m").len(), 1);
    assert_eq!(server.run_json(&["import", &file, "--correct"])["stored"], 3);
}

#[test]
fn a_summary_replaces_a_backtests_rows_only_when_told_to() {
    let server = Server::start();
    server.run(&["import", &saved("m.csv", "time,forecast,realised\n2024-01-15,1,0.01\n"), "--backtest"]);
    let live = saved("m.csv", "time,forecast,realised\n2024-01-16,1,0.01\n");
    let message = server.refuse(&["import", &live, "--summary", "sharpe=1"]);
    assert!(message.contains("would replace a stored backtest"), "{message}");
    assert_eq!(server.stored("m")[0]["phase"], "backtest");
    server.run(&["import", &live, "--summary", "sharpe=1", "--correct"]);
    assert_eq!(server.stored("m")[0]["phase"], "live");
    assert_eq!(server.run_json(&["import", &live, "--summary", "sharpe=2"])["unchanged"], 1);
}

#[test]
fn a_fault_in_one_model_creates_none() {
    let server = Server::start();
    let file = saved("fleet.csv", "model,time,forecast\na,2024-01-15,0.6\nb,2024-01-15,1.3\n");
    assert!(server.refuse(&["import", &file, "--kind", "probability"]).contains("line 3"));
    assert!(server.refuse(&["import", &file, "--policy", "missing"]).contains("policy put"));
    assert!(server.items("/v1/models").is_empty());
    server.run(&["import", &file, "--kind", "probability", "--model", "a"]);
    assert_eq!(server.items("/v1/models").len(), 1);
}

#[test]
fn a_curve_becomes_a_pnl_model_whose_backtest_can_be_replaced() {
    let server = Server::start();
    let curve = saved("curve.csv", "date,equity\n2024-01-15,100\n2024-01-16,80\n2024-01-17,88\n");
    server.run(&["import", &curve, "--model", "m", "--backtest"]);
    assert!(
        (server.health("m")["metrics"]["backtest"]["max_drawdown"].as_f64().unwrap() - 0.2).abs() < 1e-12
    );
    server.run(&[
        "import",
        &saved("refit.csv", "date,return\n2024-01-16,0.01\n"),
        "--model",
        "m",
        "--backtest",
    ]);
    assert_eq!((server.stored("m").len(), &server.health("m")["kind"]), (1, &json!("pnl")));
}

/// Models that between them have everything that a health document depends on.
fn varied_fleet() -> Server {
    let server = Server::start();
    server.create_healthy(
        "decided",
        json!({"cost_bps": 1.5, "max_drawdown_limit": 0.25, "description": "=1;\"a\"\n"}),
    );
    server.put("/v1/models/decided/backtest", json!({"summary": {"sharpe": 1.5, "periods": 500}})).ok();
    server.send("decided", long(WARM, &[-0.3]));
    server.decide("decided", "reinstate");
    server.send("decided", long(WARM + 1, &gains(5)));

    server.create("percent", json!({"units": "percent", "kind": "probability", "timezone": "Asia/Tokyo"}));
    server
        .put("/v1/models/percent/backtest", json!([{"time": day(0), "forecast": 0.6, "realised": 1.5}]))
        .ok();
    server.send(
        "percent",
        json!([{"time": day(1), "forecast": 0.4, "realised": -2, "tags": {"band": "=a,b"}}]),
    );

    server.create("priced", json!({"outcomes": "prices"}));
    server.send("priced", json!([{"time": day(1), "symbol": "-X", "forecast": 1, "tags": {"desk": "é"}}]));
    let bar = |number, close| json!({"time": day(number), "symbol": "-X", "close": close});
    server.post("/v1/prices", json!([bar(0, 100.0), bar(1, 103.5)])).ok();

    server.create("a-rowless", json!({"trials": 40}));
    server
}

#[test]
fn an_export_gives_the_same_health_when_imported_or_checked() {
    let (old, new) = (varied_fleet(), Server::start());
    let (rows, prices) = (saved("fleet.csv", ""), saved("prices.csv", ""));
    assert!(old.refuse(&["export"]).contains("--prices FILE"));
    old.run(&["export", "--out", &rows, "--prices", &prices]);
    let imported = new.cli(&["import", &rows, "--prices", &prices]).output().unwrap();
    assert_eq!((imported.status.code(), String::from_utf8_lossy(&imported.stderr)), (Some(0), "".into()));

    let checked = succeed(edgewatch().args(["check", &rows, "--prices", &prices, "--json"]));
    let checked: Vec<Value> = checked.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (id, checked) in ["decided", "percent", "priced"].into_iter().zip(&checked) {
        let (before, after) = (old.health(id), new.health(id));
        assert_eq!(judgement(&after), judgement(&before), "{id}");
        assert_eq!(judgement(checked), judgement(&before), "{id}");
        for key in ["status", "trade", "policy_version", "decisions"] {
            assert_eq!(after[key], before[key], "{id} {key}");
        }
        assert_eq!(new.events(id), [""; 0], "the old retirement is not announced again");
    }
    assert_eq!(checked.len(), 3);
    assert_eq!(new.health("priced")["metrics"]["live"]["periods"], 1);
    assert_eq!(new.run(&["export", "--prices", &prices]), std::fs::read_to_string(&rows).unwrap());
    assert_eq!(old.run_json(&["import", &rows, "--prices", &prices])["stored"], 0);
}

#[test]
fn an_export_survives_gzip_and_a_new_name_and_so_does_one_with_no_rows() {
    let server = varied_fleet();
    let packed = gzip(server.run(&["export", "decided"]));
    server.run(&["import", &saved("m.csv.gz", packed), "--model", "copy"]);
    assert_eq!(judgement(&server.health("copy")), judgement(&server.health("decided")));
    server.run(&["import", &saved("m.csv", server.run(&["export", "a-rowless"])), "--model", "bare"]);
    assert_eq!(server.get("/v1/models/bare").ok()["trials"], 40);
    assert_eq!(server.run(&["export", "percent", "--rows-only"]), server.export("percent"));
}

#[test]
fn a_held_retirement_holds_in_the_copy_and_a_judged_model_cannot_be_back_dated() {
    let server = Server::start();
    server.create("held", json!({"max_drawdown_limit": 0.1}));
    server.send("held", long(0, &[-0.2]));
    assert_eq!(server.verdict("held")["status"], "retire");
    server.create("held", json!({"max_drawdown_limit": null}));
    assert_eq!(server.verdict("held")["held"], true);
    server.run(&["import", &saved("m.csv", server.run(&["export", "held"])), "--model", "copy"]);
    assert_eq!(server.verdict("copy")["trade"], false);
    server.put("/v1/models/held/decisions", server.health("copy")["decisions"].clone()).problem(409);
}

#[test]
fn an_import_never_replaces_a_policy() {
    let server = varied_fleet();
    let file = saved("m.csv", server.run(&["export", "decided"]));
    server.put("/v1/policies/dip", "extends = 'default'").ok();
    assert!(server.refuse(&["import", &file, "--model", "copy"]).contains("another policy by this name"));
    assert_eq!(server.get("/v1/policies/dip").ok()["source"], "extends = 'default'");
}

#[test]
fn an_edited_export_keeps_its_settings_or_is_refused() {
    let export = "model,time,forecast,realised,edgewatch_setup\n\
        m,2024-01-15,1,-2,\"{\"\"models\"\":{\"\"m\"\":{\"\"settings\"\":{\"\"units\"\":\"\"percent\"\"}}}}\"\n\
        m,2024-01-16,1,0.01,\n";
    let resaved =
        format!("sep=;\r\n{}", export.replace(',', ";").replace("edgewatch_setup", " Edgewatch Setup"));
    for text in [export, &resaved] {
        let drawdown = check_file(saved("m.csv", text), &[])["metrics"]["live"]["max_drawdown"].as_f64();
        assert!((drawdown.unwrap() - 0.02).abs() < 1e-12);
    }
    let trimmed: Vec<_> = export.lines().filter(|line| !line.contains("01-15")).collect();
    let (code, message) =
        failure(edgewatch().args(["import", &saved("m.csv", trimmed.join("\n")), "--dry-run"]));
    assert!(code == 2 && message.contains("edgewatch_setup"), "{message}");
}

#[test]
fn month_ends_that_came_one_by_one_survive_export_and_import() {
    let (server, copy) = (Server::start(), Server::start());
    server.create("monthly", json!({"kind": "pnl"}));
    for (month, realised) in gains(15).into_iter().enumerate() {
        let time = format!("{}-{:02}-28", 2020 + month / 12, 1 + month % 12);
        server.send("monthly", json!({"time": time, "realised": realised}));
    }
    assert_eq!(server.health("monthly")["periods_per_year"], 12);
    let file = saved("monthly.csv", succeed(&mut server.cli(&["export"])));
    copy.run_json(&["import", &file]);
    assert_eq!(judgement(&copy.health("monthly")), judgement(&server.health("monthly")));
}
