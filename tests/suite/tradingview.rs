//! TradingView alerts, sent as TradingView sends them: with no header, and perhaps twice.

use serde_json::{Value, json};

use crate::api::fixtures::{Calls, receipt};
use crate::support::{Reply, Server, succeed};

struct Strategy {
    server: Server,
    path: String,
    message: String,
}

impl Strategy {
    fn new(settings: Value) -> Self {
        let server = Server::with(&[("EDGEWATCH_LOG__LEVEL", "debug")]);
        server.create("tv", settings);
        let issued = server.post("/v1/models/tv/tradingview", "").ok();
        let [path, message] = ["path", "message"].map(|key| issued[key].as_str().unwrap().to_owned());
        Self { server, path, message }
    }

    fn send(&self, text: &str) -> Reply {
        self.server.anonymous().post(&self.path, text)
    }

    /// The suggested message, with its placeholders filled in.
    fn fill(&self, time: &str, position: &str, price: f64) -> Reply {
        let text = self.message.replace("{{timenow}}", time).replace("{{ticker}}", "BTCUSDT");
        self.send(
            &text
                .replace("{{strategy.market_position}}", position)
                .replace("{{strategy.order.price}}", &price.to_string()),
        )
    }

    fn rows(&self) -> Value {
        self.server
            .stored("tv")
            .iter()
            .map(|row| json!([row["time"], row["forecast"], row["realised"]]))
            .collect()
    }
}

#[test]
fn fills_become_forecasts_and_returns_whatever_is_sent_twice() {
    let strategy = Strategy::new(json!({}));
    for (time, position, price, stored) in [
        ("2024-03-04T14:30:00Z", "long", 64.0, 0),
        // A reversal, then a stop within the same second.
        ("2024-03-06T10:00:05Z", "flat", 80.0, 1),
        ("2024-03-06T10:00:05Z", "short", 80.0, 0),
        ("2024-03-06T10:00:05Z", "flat", 85.0, 1),
        ("2024-03-11T09:00:00Z", "long", 42.5, 1),
    ] {
        assert_eq!(strategy.fill(time, position, price).ok(), receipt(stored, 0));
        assert_eq!(strategy.fill(time, position, price).ok(), receipt(0, 1));
    }
    let expected = json!([
        ["2024-03-04T14:30:00Z", 1.0, 0.25],
        ["2024-03-06T10:00:05Z", -1.0, 0.0625],
        ["2024-03-06T10:00:05.000001Z", 0.0, -0.5]
    ]);
    assert_eq!(strategy.rows(), expected);
    let live = &strategy.server.health("tv")["metrics"]["live"];
    assert_eq!(
        json!([live["equity"], live["hit_rate"], live["late_share"]]),
        json!([1.25 * 0.9375, 0.5, 0.0])
    );
    assert_eq!(strategy.fill("2024-03-05T00:00:00Z", "long", 1.0).problem(409)["code"], "alert_out_of_order");
}

#[test]
fn an_alert_at_each_close_scores_the_next_bar_in_the_models_units() {
    let strategy = Strategy::new(json!({"period": "1d", "kind": "pnl", "units": "percent"}));
    let first = strategy.message.replace("{{time}}", "2024-03-08T14:30:00Z").replace("{{ticker}}", "");
    strategy.send(&first.replace(r#"{{plot("position")}}"#, "-250").replace("{{close}}", "64")).ok();
    strategy.send("Time=2024-03-11T13:30:00Z\nPosition=FLAT\nPrice=68").ok();
    strategy
        .send(r#"{"time": 1710250200000, "position": 1, "price": "70", "passphrase": "for the broker"}"#)
        .ok();
    assert_eq!(strategy.rows(), json!([["2024-03-11", null, -6.25], ["2024-03-12", null, 0.0]]));
    let second = strategy.send("time=2024-03-12T18:00:00Z position=0 price=71").problem(409);
    assert!(second["remedy"].as_str().unwrap().contains("`event`"));
}

#[test]
fn a_refused_alert_names_its_field_and_leaves_no_mark() {
    let strategy = Strategy::new(json!({}));
    strategy.send("time=2024-03-04 position=long price=64").ok();
    for (message, status, field) in [
        ("order buy @ 1 filled on BTCUSDT. New strategy position is 1", 422, "position"),
        ("position=sell price=70", 422, "position"),
        ("position=NaN price=70", 422, "position"),
        ("position=long price=0", 422, "price"),
        (r#"{"position": "long", "price": "{{close}}"}"#, 422, "price"),
        (r#"{"position": "long", "price": 70, "symbol": {}}"#, 422, "symbol"),
        ("position=long price=70 time=yesterday", 422, "time"),
        ("position=long price=70 time=2199-01-01", 409, "time"),
        ("position=long price=9e14 time=2024-03-05", 422, "realised"),
    ] {
        assert_eq!(strategy.send(message).problem(status)["field"], field, "{message}");
    }
    strategy.send("position=flat price=80").ok();
    assert_eq!(strategy.rows(), json!([["2024-03-04T00:00:00Z", 1.0, 0.25]]));
}

#[test]
fn the_token_opens_nothing_else_is_never_shown_again_and_can_be_revoked() {
    let strategy = Strategy::new(json!({}));
    let (server, token) = (&strategy.server, strategy.path.rsplit('/').next().unwrap());
    server.create("other", json!({"kind": "rank"}));
    server.post("/v1/models/other/tradingview", "").problem(409);
    strategy.send("time=2024-03-04 position=long price=64 model=other").ok();
    strategy.send("time=2024-03-05 position=long price=65 model=other").ok();
    assert_eq!((server.stored("tv").len(), server.stored("other").len()), (1, 0));
    server.with_key(token).get("/v1/models/tv/verdict").problem(401);
    strategy.send("nonsense").problem(422);
    server.anonymous().get(&strategy.path).problem(405);
    server.anonymous().post(&format!("{}/", strategy.path), "").problem(404);

    let listed = succeed(&mut server.cli(&["tradingview", "list", "tv", "--json"]));
    let id = serde_json::from_str::<Value>(&listed).unwrap()["id"].to_string();
    server.delete(&format!("/v1/models/other/tradingview/{id}")).problem(404);
    succeed(&mut server.cli(&["tradingview", "revoke", "tv", &id]));
    strategy.send("position=long price=66").problem(404);

    let (log, metrics) = (server.log(), server.get("/metrics").text);
    assert!(log.contains("/hooks/tradingview/{token}") && metrics.contains("/hooks/tradingview/{token}"));
    for text in [log, metrics, listed, server.get("/v1/audit").text] {
        assert!(!text.contains(token));
    }
}

#[test]
fn a_burst_of_alerts_at_one_close_is_all_taken() {
    let strategy = Strategy::new(json!({"period": "1h"}));
    for hour in [10, 11] {
        std::thread::scope(|scope| {
            for sender in 0..40 {
                let text =
                    format!("time=2024-03-04T{hour}:00:00Z symbol=S{} position=1 price={hour}", sender / 2);
                let strategy = &strategy;
                scope.spawn(move || strategy.send(&text).ok());
            }
        });
    }
    assert_eq!(strategy.server.stored("tv").len(), 20);
}

#[test]
fn the_command_makes_the_model_and_prints_a_url_that_works() {
    let server = Server::start();
    let url = succeed(&mut server.cli(&["tradingview", "add", "new"]));
    server.anonymous().post(url.trim().strip_prefix(&server.url).unwrap(), "position=1 price=5").ok();
    assert_eq!(server.get("/v1/models/new").ok()["period"], "event");
}
