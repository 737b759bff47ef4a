//! Order, batch size and restarts change no verdict.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use super::fixtures::{Calls, check, day, judgement, texts};
use crate::support::Server;

const CASES: u64 = 12;
const BACKTEST_DAYS: usize = 300;
const LIVE_DAYS: usize = 400;

/// A strong model whose edge turns against it at some point, with a few halves that never come.
fn history(random: &mut ChaCha8Rng, symbols: &[&str]) -> (Vec<Value>, Vec<Value>) {
    let turn = BACKTEST_DAYS + random.random_range(100..2 * LIVE_DAYS);
    let (mut backtest, mut halves) = (Vec::new(), Vec::new());
    for (number, symbol) in
        (0..BACKTEST_DAYS + LIVE_DAYS).flat_map(|number| symbols.iter().map(move |s| (number, s)))
    {
        let (forecast, noise): (f64, f64) = (random.sample(StandardNormal), random.sample(StandardNormal));
        let realised = 0.01 * (noise + forecast.signum() * if number < turn { 0.25 } else { -0.15 });
        if number < BACKTEST_DAYS {
            backtest.push(
                json!({"time": day(number), "symbol": symbol, "forecast": forecast, "realised": realised}),
            );
            continue;
        }
        for (half, value) in [("forecast", forecast), ("realised", realised)] {
            if random.random_bool(0.99) {
                halves.push(json!({"time": day(number), "symbol": symbol, half: value}));
            }
        }
    }
    (backtest, halves)
}

#[test]
fn order_batch_size_and_restarts_change_no_verdict() {
    let env = [("EDGEWATCH_SCHEDULER__QUIET_SECONDS", "0.01"), ("EDGEWATCH_SCHEDULER__LEASE_SECONDS", "0.3")];
    let mut server = Server::with(&env);
    let mut statuses = Vec::new();
    for seed in 0..CASES {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (policy, horizon) =
            (["default", "textbook"][seed as usize % 2], 1 + 2 * usize::from(seed % 5 == 4));
        let (backtest, mut halves) = history(&mut random, if seed % 4 < 2 { &[""] } else { &["A", "B"] });
        let (whole, pieces) = (&format!("whole{seed}"), &format!("pieces{seed}"));
        for id in [whole, pieces] {
            server.create(id, json!({"policy": policy, "horizon": horizon, "window": 100, "cost_bps": 1}));
            server.put(&format!("/v1/models/{id}/backtest"), json!(backtest)).ok();
        }
        server.send(whole, json!(halves));

        // In order, which only ever resumes; a little out of order; and in no order, which only replays.
        let reach = [1, 12, halves.len()][seed as usize % 3];
        halves.chunks_mut(reach).for_each(|stretch| stretch.shuffle(&mut random));
        let restart_at = random.random_range(0..halves.len());
        let mut sent = 0;
        while sent < halves.len() {
            let most = [2, 20, 200][random.random_range(0..3)];
            let end = (sent + random.random_range(1..=most)).min(halves.len());
            server.send(pieces, json!(halves[sent.saturating_sub(random.random_range(0..2))..end]));
            if (sent..end).contains(&restart_at) {
                server.restart();
            } else if random.random_bool(0.5) {
                server.verdict(pieces);
            }
            sent = end;
        }

        let (expected, actual) = (server.health(whole), server.health(pieces));
        assert_eq!(judgement(&actual), judgement(&expected), "seed {seed}");
        let horizon = horizon.to_string();
        let flags = ["--policy", policy, "--horizon", &horizon, "--window", "100", "--cost-bps", "1"];
        assert_eq!(judgement(&check(&server.export(pieces), &flags)), judgement(&expected), "seed {seed}");

        // What the scheduler reached step by step, where health replays. Gaps that were filled in later
        // may have announced a retirement, and only then may the status differ.
        let (expected, actual) = (server.create(whole, json!({})), server.create(pieces, json!({})));
        assert_eq!(
            (&actual["headline"], &actual["as_of"]),
            (&expected["headline"], &expected["as_of"]),
            "seed {seed}"
        );
        if actual["held"] == false {
            assert_eq!(
                (&actual["status"], &actual["reasons"]),
                (&expected["status"], &expected["reasons"]),
                "seed {seed}"
            );
        } else {
            assert!(reach > 1, "seed {seed}: rows in order must never cause a hold");
        }
        statuses.extend(texts(server.health(whole)["transitions"].as_array().unwrap(), "status"));
    }
    statuses.sort();
    statuses.dedup();
    assert_eq!(statuses, ["healthy", "retire", "review"], "the cases should pass through every status");
}
