use serde_json::{Value, json};

use super::fixtures::{Calls, check_file, judgement};
use crate::support::{Server, shared_data};

/// The file's rows before `live_from` become the backtest. Gives its other lines.
fn start_model(server: &Server, text: &str, live_from: &str) -> Vec<String> {
    let (header, rows) = text.split_once('\n').unwrap();
    let (backtest, live): (Vec<_>, Vec<_>) = rows.lines().partition(|line| *line < live_from);
    server.create("m", json!({"policy": "textbook"}));
    server.put("/v1/models/m/backtest", format!("{header}\n{}", backtest.join("\n"))).ok();
    live.into_iter().map(str::to_owned).collect()
}

#[test]
fn nifty_posted_day_by_day_gives_the_reference_table_and_agrees_with_check() {
    let Some(path) = shared_data("nifty_momentum.csv") else { return };
    let server = Server::start();
    for line in start_model(&server, &std::fs::read_to_string(&path).unwrap(), "2022-07-14") {
        let cells: Vec<&str> = line.split(',').collect();
        let number = |place: usize| cells[place].parse::<Value>().unwrap();
        server.send("m", json!({"time": cells[0], "forecast": number(1)}));
        server.post("/v1/models/m/returns", json!({"time": cells[0], "realised": number(2)})).ok();
    }
    let health = server.health("m");
    // From pandas and empyrical, to the digits shown.
    let keys = ["periods", "calls", "hit_rate", "hit_z", "hit_p", "annual_return", "sharpe", "max_drawdown"];
    for (scope, expected) in [
        ("backtest", "1816 1814 0.5320 2.72 0.0032 0.1170 0.6571 0.2789"),
        ("live", "978 977 0.5159 0.99 0.1607 0.0392 0.3043 0.1588"),
        ("rolling", "252 252 0.4246 -2.39 0.9917 -0.0688 -0.5251 0.1511"),
    ] {
        for (key, expected) in keys.into_iter().zip(expected.split(' ')) {
            let digits = expected.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            assert_eq!(
                format!("{:.digits$}", health["metrics"][scope][key].as_f64().unwrap()),
                expected,
                "{scope}.{key}"
            );
        }
    }
    let checked = check_file(&path, &["--live-from", "2022-07-14", "--policy", "textbook"]);
    assert_eq!(judgement(&health), judgement(&checked));
    let listed = server.get("/v1/models/m").ok();
    assert_eq!((&listed["status"], &listed["reasons"]), (&json!("review"), &checked["reasons"]));
}

#[test]
fn the_textbook_retires_yesterdays_sign_with_one_event() {
    let Some(path) = shared_data("spx_yesterday.csv") else { return };
    let (server, text) = (Server::start(), std::fs::read_to_string(&path).unwrap());
    let live = start_model(&server, &text, "1965-01-01").join("\n");
    server.post("/v1/models/m/forecasts", format!("{}\n{live}", text.lines().next().unwrap())).ok();
    assert_eq!(server.events("m"), ["model.retire"]);
    let checked = check_file(&path, &["--live-from", "1965-01-01", "--policy", "textbook"]);
    assert_eq!(judgement(&server.health("m")), judgement(&checked));
}
