use edgewatch::demo::Simulation;
use edgewatch::domain::{BacktestSummary, History, Kind, Period, Row, Settings, Status};
use edgewatch::metrics::Scope;
use edgewatch::rules::Health;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::run;
use crate::engine::simulated::{self, Backtest, Model, Tails, health};

fn ever_leaked(health: &Health) -> bool {
    let by_rule = health.transitions.iter().any(|it| it.rules.iter().any(|rule| rule == "lookahead"));
    by_rule || health.number(Scope::Feed, "lookahead") > Some(1.0)
}

fn share_flagged(models: u64, make: impl Fn(u64) -> (Settings, History) + Sync) -> f64 {
    let flagged = (0..models)
        .into_par_iter()
        .map(&make)
        .filter(|(settings, history)| ever_leaked(&health(settings, history)));
    flagged.count() as f64 / models as f64
}

fn rewrite(rows: &mut [Row], forecast: impl Fn(&[Row], usize) -> f64) {
    let forecasts: Vec<f64> = (0..rows.len()).map(|index| forecast(rows, index)).collect();
    rows.iter_mut().zip(forecasts).for_each(|(row, forecast)| row.forecast = forecast.into());
}

fn realised(rows: &[Row], index: usize) -> f64 {
    rows.get(index).and_then(|row| row.realised.get()).unwrap_or(0.0)
}

fn leak_in(settings: &Settings, history: &History) -> f64 {
    let health = health(settings, history);
    assert!(
        health.status >= Status::Review && health.reasons.iter().any(|it| it.rule == "lookahead"),
        "{:?}",
        health.reasons
    );
    health.number(Scope::Feed, "lookahead_lag").unwrap()
}

#[test]
fn a_return_to_come_plus_as_much_noise_is_caught_in_either_phase() {
    for lag in [0, 1, 5, 20] {
        for in_backtest in [true, false] {
            let (settings, mut history) = run(&Simulation::new(Kind::Signal, 0.15, lag as u64));
            let rows = if in_backtest { &mut history.backtest } else { &mut history.live };
            rewrite(rows, |rows, index| {
                realised(rows, index + lag) + 0.01 * rows[index].forecast.get().unwrap()
            });
            let health = health(&settings, &history);
            assert!(ever_leaked(&health), "{lag} {in_backtest}");
            assert_eq!(health.number(Scope::Feed, "lookahead_lag"), Some(lag as f64));
        }
    }
}

#[test]
fn a_ranking_by_tomorrows_returns_is_caught() {
    let (settings, mut history) =
        run(&Simulation { symbols: 10, live: 60, ..Simulation::new(Kind::Rank, 0.05, 1) });
    rewrite(&mut history.backtest, |rows, index| realised(rows, index + 10));
    assert_eq!(leak_in(&settings, &history), 1.0);
}

#[test]
fn a_beta_that_is_the_stock_over_the_market_is_caught() {
    for lag in [0, 1] {
        let (settings, mut history) = run(&Simulation { live: 60, ..Simulation::new(Kind::Beta, 0.9, 1) });
        let implied = |row: &Row| row.realised.get().unwrap() / row.benchmark.get().unwrap();
        rewrite(&mut history.backtest, |rows, index| rows.get(index + lag).map_or(1.0, implied));
        assert_eq!(leak_in(&settings, &history), lag as f64);
    }
}

#[test]
fn a_moving_beta_is_caught_only_if_it_includes_the_present() {
    for (delay, leaks) in [(0, true), (1, false)] {
        let (settings, mut history) = run(&Simulation::new(Kind::Beta, 0.9, 2));
        rewrite(&mut history.backtest, |rows, index| {
            let recent = rows[..index + 1 - delay].iter().rev().take(200).zip(0..);
            let (products, squares) = recent.fold((1e-4, 1e-4), |(products, squares), (row, age)| {
                let (weight, market) = (0.97_f64.powi(age), row.benchmark.get().unwrap());
                (products + weight * market * row.realised.get().unwrap(), squares + weight * market * market)
            });
            products / squares
        });
        assert_eq!(ever_leaked(&health(&settings, &history)), leaks);
    }
}

#[test]
fn a_backtest_too_good_to_be_honest_is_caught_as_rows_or_as_a_summary() {
    let (settings, mut history) = run(&Simulation { live: 60, ..Simulation::new(Kind::Pnl, 0.7, 1) });
    leak_in(&settings, &history);
    history.backtest.clear();
    assert!(!ever_leaked(&health(&settings, &history)), "live returns are what was earned");
    history.summary = Some(BacktestSummary { sharpe: Some(11.0), periods: Some(1000), ..Default::default() });
    leak_in(&settings, &history);
}

#[test]
fn under_one_in_a_hundred_honest_models_is_flagged() {
    let fat =
        Model { tails: Tails::Fat, sharpe: 3.0, live_sharpe: 3.0, conviction: true, ..Model::default() };
    let slow = Model { sharpe: 1.2, live_sharpe: 1.2, backtest: Backtest::Rows { years: 10.0 }, ..fat };
    let models = [
        fat,
        Model { backtest: Backtest::None, ..fat },
        Model { call_rate: 0.05, sharpe: 1.5, live_sharpe: 1.5, ..fat },
        Model { horizon: 10, sharpe: 2.0, live_sharpe: 2.0, ..fat },
        Model { kind: Kind::Pnl, ..fat },
        Model { period: Period::Week, ..slow },
        Model { period: Period::Month, ..slow },
    ];
    let mut shares =
        Vec::from(models.map(|model| share_flagged(100, |seed| (model.settings(), model.history(seed)))));
    let kinds =
        [(Kind::Probability, 0.2, 1), (Kind::Rank, 0.08, 5), (Kind::Target, 0.1, 2), (Kind::Beta, 0.9, 1)];
    shares.extend(kinds.map(|(kind, skill, symbols)| {
        share_flagged(50, |seed| {
            run(&Simulation { symbols, backtest: 500, live: 500, ..Simulation::new(kind, skill, seed) })
        })
    }));
    // Forecasts that are as large as the last move, and so meet the wildest returns with the wildest sizes.
    shares.push(share_flagged(100, |seed| {
        let mut history = fat.history(seed);
        for rows in [&mut history.backtest, &mut history.live] {
            rewrite(rows, |rows, index| realised(rows, index.wrapping_sub(1)));
        }
        (fat.settings(), history)
    }));
    println!("{shares:?}");
    assert!(shares.iter().all(|&share| share <= 0.02), "{shares:?}");
    assert!(shares.iter().sum::<f64>() / (shares.len() as f64) < 0.01, "{shares:?}");
}

#[test]
fn a_sign_that_is_right_three_times_in_four_passes() {
    let share = share_flagged(100, |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut history = Model::default().history(seed);
        for row in history.backtest.iter_mut().chain(&mut history.live) {
            let realised = row.realised.get().unwrap();
            *row = simulated::row(
                row.time,
                realised.signum() * if random.random_bool(0.75) { 1.0 } else { -1.0 },
                realised,
            );
        }
        (Model::default().settings(), history)
    });
    assert!(share <= 0.01, "{share}");
}
