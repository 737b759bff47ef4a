use std::fmt::Write;

use serde_json::json;

use super::between;
use crate::support::{Server, edgewatch, saved, scratch, succeed};

#[test]
fn the_fleet_is_searched_filtered_sorted_and_paged() {
    let server = Server::start();
    let mut rows = "model,time,forecast,realised\n".to_owned();
    for model in 0..53 {
        writeln!(rows, "m{model:02},2024-01-02,1,{}", f64::from(model) / -1000.0).unwrap();
    }
    server.post("/v1/observations?create=true&wait=true", rows).ok();
    server.put("/v1/models/tagged", json!({"kind": "pnl", "tags": ["a&b c"]})).ok();
    server.post("/v1/models/m40/decisions", json!({"action": "retire"})).ok();
    let listed = |query: &str| {
        let page = server.get(&format!("/?{query}")).text;
        between(&page, "href=\"/models/", "\"").into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(listed("")[0], "m40");
    assert_eq!(listed("search=&status=retire&kind=&tag=&sort="), ["m40"]);
    assert_eq!(listed("kind=pnl"), ["tagged"]);
    assert_eq!(listed("tag=a%26b+c"), ["tagged"]);
    assert_eq!(listed("search=M5&sort=name&reverse=true"), ["m52", "m51", "m50"]);
    assert_eq!(listed("sort=drawdown")[..2], ["m52", "m51"]);
    assert_eq!(listed("sort=name&page=2"), ["m50", "m51", "m52", "tagged"]);
    assert!(listed("status=stale").is_empty() && listed("page=4000000000").is_empty());
    assert!(server.get("/").text.contains("1 of 54 models flagged."));
    assert_eq!(server.get("/?status=dying").status, 422);
}

#[test]
fn a_model_of_any_kind_has_a_page_before_it_has_enough_data() {
    let server = Server::start();
    for kind in edgewatch::domain::Kind::ALL {
        server.put(&format!("/v1/models/{kind}"), json!({"kind": kind})).ok();
        for day in 2..6 {
            let page = server.get(&format!("/models/{kind}"));
            assert_eq!(page.status, 200, "{kind}");
            assert!(page.text.contains("Warming up") && !page.text.contains("NaN"), "{kind}");
            let forecast = (kind.as_str() != "pnl").then_some(0.5);
            let row = json!({
                "time": format!("2024-01-0{day}"),
                "symbol": "A",
                "forecast": forecast,
                "realised": 0,
                "benchmark": 0,
            });
            server.post(&format!("/v1/models/{kind}/forecasts"), row).ok();
        }
    }
    assert!(server.get("/cohort").text.contains("class=\"notice"));
    assert_eq!([server.get("/models/absent").status, server.get("/models/%3C").status], [404, 404]);
}

#[test]
fn the_detectors_error_rates_are_not_claimed_for_a_policy_that_ignores_it() {
    let server = Server::start();
    for (policy, claimed) in [("textbook", false), ("default", true)] {
        server.put("/v1/models/m", json!({"policy": policy})).ok();
        server
            .post("/v1/models/m/forecasts", json!({"time": "2024-01-02", "forecast": 1, "realised": 0.01}))
            .ok();
        server.get("/v1/models/m/verdict?wait=true").ok();
        assert_eq!(server.get("/").text.contains("luck alone"), claimed);
        assert_eq!(server.get("/models/m").text.contains("Risk of a wrong retirement"), claimed);
    }
}

#[test]
fn check_writes_no_report_over_its_own_data() {
    let rows = "time,realised\n2024-01-02,0.01\n";
    let file = saved("rows.csv", rows);
    let output = edgewatch().arg("check").arg(&file).arg("--html").arg(&file).output().unwrap();
    assert_eq!((output.status.code(), &*std::fs::read_to_string(file).unwrap()), (Some(2), rows));
}

#[test]
fn a_long_history_is_thinned_without_hiding_a_one_period_drawdown() {
    let mut rows = "time,realised\n".to_owned();
    for minute in 0..100_000 {
        let realised = match minute {
            54_321 => -0.375,
            54_322 => 0.6,
            _ => [0.001, -0.000_999][minute % 2],
        };
        writeln!(rows, "{},{realised}", 1_600_000_020 + 60 * minute).unwrap();
    }
    let (file, report) = (saved("long.csv", rows), scratch().join("long.html"));
    succeed(edgewatch().arg("check").arg(file).args(["--kind", "pnl", "--html"]).arg(&report));
    let page = std::fs::read_to_string(report).unwrap();
    assert!(page.len() < 500_000, "{} bytes", page.len());
    let chart = between(&page, "<h3>Drawdown</h3>", "</figure>")[0];
    assert!(between(chart, "data-values=\"", "\"")[0].split('\t').any(|reading| reading == "-37.5%"));
}
