//! Each trigger fires on what it is for, and not on its harmless neighbour.

use edgewatch::domain::{History, Row, Settings, Status};
use edgewatch::metrics::Scope;
use edgewatch::rules::Health;

use super::simulated::{Model, health};

/// The share of 40 Sharpe-2 models that `rule` flags at any time, once `change` has altered their live rows.
pub fn share_flagged(rule: &str, model: Model, settings: &Settings, change: impl Fn(usize, &mut Row)) -> f64 {
    let policy = edgewatch::rules::Policy::shipped(&settings.policy).unwrap();
    let others =
        policy.rules.iter().filter(|it| it.name != rule && !it.always).map(|it| format!("'{}'", it.name));
    let alone = format!("extends = '{}'\nwithout = [{}]", policy.name, others.collect::<Vec<_>>().join(","));
    let alone = edgewatch::rules::Policy::parse("alone", &alone).unwrap();
    let flagged = (0..40).filter(|seed| {
        let mut history = model.history(*seed);
        history.live.iter_mut().enumerate().for_each(|(index, row)| change(index, row));
        let health =
            super::simulated::with_subject(settings, &history, &alone, &[], edgewatch::rules::health);
        health.transitions.iter().any(|it| it.rules.iter().any(|name| name == rule))
    });
    flagged.count() as f64 / 40.0
}

fn times(factor: f64) -> impl Fn(usize, &mut Row) {
    move |_, row| row.realised = row.realised.get().map(|realised| factor * realised).into()
}

fn under(policy: &str) -> Settings {
    Settings { policy: policy.to_owned(), ..Model::default().settings() }
}

#[test]
fn a_storm_is_reviewed_and_a_calm_only_by_the_textbook() {
    let flagged =
        |policy, factor| share_flagged("volatility_regime", Model::default(), &under(policy), times(factor));
    assert_eq!([flagged("default", 3.0), flagged("default", 1.5), flagged("default", 0.3)], [1.0, 0.0, 0.0]);
    assert_eq!(
        [flagged("textbook", 2.3), flagged("textbook", 1.5), flagged("textbook", 0.3)],
        [1.0, 0.0, 1.0]
    );
}

#[test]
fn a_drawdown_must_be_past_luck_as_well_as_past_the_backtest() {
    let flagged = |policy, live_sharpe| {
        share_flagged(
            "drawdown_beyond_design",
            Model { live_sharpe, ..Model::default() },
            &under(policy),
            |_, _| (),
        )
    };
    assert!(flagged("textbook", 2.0) > 0.2);
    assert_eq!(flagged("default", 2.0), 0.0);
    assert!(flagged("default", -2.0) > 0.95);
}

#[test]
fn significance_is_asked_for_only_where_the_window_could_show_it() {
    let flagged = |policy, sharpe, live_sharpe| {
        share_flagged(
            "significance_lost",
            Model { sharpe, live_sharpe, ..Model::default() },
            &under(policy),
            |_, _| (),
        )
    };
    assert!(flagged("textbook", 2.0, 2.0) > 0.9);
    assert_eq!(flagged("default", 2.0, 2.0), 0.0);
    assert_eq!([flagged("default", 8.0, 8.0), flagged("default", 8.0, 0.0)], [0.0, 1.0]);
}

#[test]
fn a_hit_rate_that_climbs_from_55_to_70_percent_is_no_decay() {
    for seed in 0..20 {
        let model = Model { sharpe: 2.0, live_sharpe: 8.3, live_years: 1.0, ..Model::default() };
        let health = health(&model.settings(), &model.history(seed));
        assert!(health.number(Scope::Live, "hit_rate").unwrap() > 0.62);
        assert_eq!(health.transitions.iter().map(|it| it.status).collect::<Vec<_>>(), [Status::Healthy]);
    }
}

#[test]
fn forecasts_that_turn_one_sided_or_change_size_are_reviewed() {
    let model = Model { conviction: true, ..Model::default() };
    let flagged = |change: fn(f64) -> f64| {
        share_flagged("forecast_shift", model, &under("default"), |_, row| {
            row.forecast = row.forecast.get().map(change).into()
        })
    };
    assert_eq!([flagged(f64::abs), flagged(|it| it * 10.0), flagged(|it| it / 10.0)], [1.0; 3]);
    assert_eq!([flagged(|it| it), flagged(|it| it * 2.0)], [0.0; 2]);
}

fn with_capital(capital: f64, history: &History) -> Health {
    health(
        &Settings { cost_bps: 2.0, capital: Some(capital), daily_volume: Some(1e9), ..under("default") },
        history,
    )
}

#[test]
fn break_even_cost_and_capital_are_where_the_edge_runs_out() {
    let history = Model::default().history(3);
    let small = with_capital(1e5, &history);
    assert_eq!(small.status, Status::Healthy);
    let at = |health: &Health, key| health.number(Scope::Decay, key).unwrap();

    let break_even = at(&small, "break_even_capital");
    assert!((at(&with_capital(break_even, &history), "cost_share") - 1.0).abs() < 1e-9);
    let crowded = with_capital(2.0 * break_even, &history);
    assert!(
        crowded.reasons.iter().any(|reason| reason.rule == "capacity_exhausted"),
        "{:?}",
        crowded.reasons
    );

    let dear =
        health(&Settings { cost_bps: at(&small, "break_even_cost_bps"), ..under("default") }, &history);
    assert!((at(&dear, "cost_share") - 1.0).abs() < 1e-9);
}

#[test]
fn the_decay_scope_finds_when_and_how_fast_an_edge_went() {
    let strong = Model { sharpe: 6.0, live_sharpe: 6.0, live_years: 6.0, ..Model::default() };
    let median = |key: &str, kept: fn(usize) -> f64| {
        let mut found: Vec<f64> = (0..31)
            .filter_map(|seed| {
                let mut history = strong.history(seed);
                for (index, row) in history.live.iter_mut().enumerate() {
                    let lost = (1.0 - kept(index)) * 6.0 * 0.16 / 252.0 * row.forecast.get()?;
                    row.realised = (row.realised.get()? - lost).into();
                }
                match health(&strong.settings(), &history).metrics[&Scope::Decay][key]? {
                    edgewatch::metrics::Figure::Time(it) => {
                        Some(history.live.partition_point(|row| row.time < it.time) as f64)
                    }
                    figure => figure.number(),
                }
            })
            .collect();
        found.sort_by(f64::total_cmp);
        found.get(15).copied()
    };
    assert!((median("change_date", |index| f64::from(index < 500)).unwrap() - 500.0).abs() < 10.0);
    assert!((median("half_life", |index| 0.5_f64.powf(index as f64 / 300.0)).unwrap() - 300.0).abs() < 45.0);
    assert_eq!([median("half_life", |_| 1.0), median("change_date", |_| 1.0)], [None, None]);
}

#[test]
fn the_stated_wait_is_what_happens_and_the_stated_false_alarm_rate_is_cautious() {
    let stated = |model: Model, key: &str| {
        let at_start = |seed| {
            health(&model.settings(), &History { live: vec![], ..model.history(seed) })
                .number(Scope::Decay, key)
        };
        (0..100).filter_map(at_start).sum::<f64>() / 100.0
    };
    let dead = Model { live_sharpe: 0.0, live_years: 15.0, ..Model::default() };
    let ratio = dead.fleet(400).years_per_retirement() * 252.0 / stated(dead, "periods_to_retire");
    assert!((0.88..1.12).contains(&ratio), "{ratio}");
    let healthy = Model { live_years: 15.0, ..Model::default() };
    let ratio = healthy.fleet(1000).years_per_retirement() * stated(healthy, "false_retire_rate");
    assert!((1.0..2.5).contains(&ratio), "{ratio}");
}
