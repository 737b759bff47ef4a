//! Sets the detector up from a backtest, a summary or nothing.

use serde::{Deserialize, Serialize};

use super::chart::{Chart, Design, Mark, Spread};
use super::scaling::{Scaled, Scaler};
use super::{Detector, Sharp, plain_mark, sharp_mark};
use crate::domain::BacktestSummary;
use crate::metrics::book::Scored;
use crate::metrics::calendar::Calendar;
use crate::stats::moments::{Moments, shape};

/// Going live is the likeliest moment for an edge to vanish, so evidence starts above zero.
const HEAD_START: f64 = 0.2;
/// The start for a model whose own backtest does not pay its costs.
const UNPAID_HEAD_START: f64 = 0.55;
/// Each score's share of the false alarms when both are watched. They pass 1 because the two
/// mostly err together.
const SHARP_SHARE: f64 = 0.95;
const PLAIN_SHARE: f64 = 0.25;
/// Calls that a backtest needs to give an edge, and to choose between the scores.
const CALLS_FOR_EDGE: usize = 10;
const CALLS_FOR_SHARP: usize = 100;

/// A policy's promise about wrong alarms.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Mean years that a model worth trading runs before a wrong retirement.
    pub false_alarm_years: f64,
    /// The same, before the detector asks for a review.
    pub review_years: f64,
    /// Mean years between wrong reviews from each of the other calibrated rules.
    pub side_rule_years: f64,
    /// The share of its backtest's edge at which a model is still worth trading.
    pub kept_edge: f64,
    /// The smallest annual Sharpe ratio worth trading.
    pub floor: f64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { false_alarm_years: 20.0, review_years: 6.0, side_rule_years: 70.0, kept_edge: 0.6, floor: 0.5 }
    }
}

/// What is known of a model before it goes live.
#[derive(Clone, Copy)]
pub struct Backtest<'a> {
    pub periods: &'a [Scored<'a>],
    pub summary: Option<&'a BacktestSummary>,
    pub has_pnl: bool,
}

/// One score over the whole backtest.
struct Trial {
    scores: Vec<f64>,
    spread: Spread,
}

impl Trial {
    fn run(scaled: &[Scaled], lags: usize, mark: impl Fn(&Scaled) -> Mark) -> Self {
        let mut spread = Spread::new(lags);
        let scores: Vec<f64> =
            scaled.iter().map(mark).inspect(|mark| spread.add(*mark)).map(|mark| mark.score).collect();
        spread.persistence = persistence(&scores);
        Self { scores, spread }
    }

    fn skew(&self) -> f64 {
        shape(&self.scores).map_or(0.0, |shape| shape.skew)
    }
}

/// The long-run over the plain variance of a first-order autoregression, where one is clearly seen.
fn persistence(scores: &[f64]) -> f64 {
    let Moments { count, mean, squares } = Moments::of(scores.iter().copied());
    let correlation =
        scores.windows(2).map(|pair| (pair[0] - mean) * (pair[1] - mean)).sum::<f64>() / squares;
    if correlation > 2.5 / count.sqrt() { (1.0 + correlation) / (1.0 - correlation.min(0.8)) } else { 1.0 }
}

/// The sharp score is a stand-in for the P&L, so it is used only if the backtest shows that the
/// two tell one story. They do not for a model that is paid, or pays, in rare jumps.
fn stands_in_for(sharp: &Trial, gross: &Trial) -> bool {
    let (sharp_size, gross_size) = (sharp.spread.deviation(), gross.spread.deviation());
    let gaps =
        Moments::of(sharp.scores.iter().zip(&gross.scores).map(|(a, b)| a / sharp_size - b / gross_size));
    let overlap =
        sharp_size.powi(2) * gaps.count / sharp.scores.iter().map(|score| score * score).sum::<f64>();
    let error = (gaps.squares * overlap.max(1.0)).sqrt() / gaps.count;
    let (sharp, gross) = (sharp.spread.edge(), gross.spread.edge());
    sharp > gross - 2.0 * error && sharp < 1.6 * gross.max(0.0) + 3.0 * error
}

/// The edge per period that a summary implies, and its standard error.
fn summary_edge(summary: &BacktestSummary, periods_per_year: f64) -> Option<(f64, f64)> {
    // A call earns the mean absolute return, which for a normal one is 0.8 of its volatility.
    let from_hits = summary.hit_rate.map(|rate| 0.8 * (2.0 * rate - 1.0));
    let edge = summary.sharpe.map(|sharpe| sharpe / periods_per_year.sqrt()).or(from_hits)?;
    let error = summary.periods.map_or(0.0, |periods| f64::from(periods).sqrt().recip());
    Some((edge / edge.hypot(1.0), error))
}

impl Detector {
    pub fn calibrate(backtest: Backtest, calendar: Calendar, budget: Budget) -> Self {
        let (year, lags) = (calendar.periods_per_year, calendar.lags());
        let mut scaler = Scaler::new(backtest.has_pnl, calendar.horizon);
        let scaled: Vec<Scaled> = backtest.periods.iter().map(|period| scaler.scale(period)).collect();
        let calls = scaled.iter().filter(|scaled| scaled.in_market).count();
        let largest = scaled.iter().map(|scaled| 1.5 * scaled.gross).fold(Self::ORDINARY_JUMP, f64::max);

        let score = |scaled: &Scaled| plain_mark(scaled, -Self::LARGEST_JUMP, Self::LARGEST_JUMP);
        let plain = Trial::run(&scaled, lags, score);
        let has_costs = scaled.iter().any(|scaled| scaled.cost != 0.0);
        let before_costs =
            has_costs.then(|| Trial::run(&scaled, lags, |it| score(&Scaled { cost: 0.0, ..*it })));
        let gross = before_costs.as_ref().unwrap_or(&plain);
        let (net_edge, gross_edge) = (plain.spread.edge(), gross.spread.edge());

        let error = plain.spread.periods.sqrt().recip();
        let backtest_edge = match backtest.summary {
            _ if calls >= CALLS_FOR_EDGE => Some((net_edge, error)),
            Some(summary) => summary_edge(summary, year),
            None => None,
        };
        let floor = budget.floor / year.sqrt();
        let unpaid = has_costs && calls >= CALLS_FOR_EDGE && gross_edge > floor && net_edge < floor / 2.0;
        let design = |(edge, error): (f64, f64), share: f64, skew: f64| Design {
            // A short backtest's edge is largely luck, so no more is asked than it surely showed.
            worth_trading: (budget.kept_edge * edge).min(edge - 0.8 * error).max(floor),
            periods_to_retire: budget.false_alarm_years * year / share,
            periods_to_review: budget.review_years * year / share,
            head_start: if unpaid { UNPAID_HEAD_START } else { HEAD_START },
            skew,
        };

        let costs_are_minor = gross_edge - net_edge <= gross_edge.abs() / 2.0;
        let sharp = (calls >= CALLS_FOR_SHARP && costs_are_minor)
            .then(|| Trial::run(&scaled, lags, sharp_mark))
            .filter(|sharp| stands_in_for(sharp, gross))
            .map(|trial| {
                let advantage = (trial.spread.edge() / gross_edge.max(floor)).clamp(1.0, 1.6);
                let edge = trial.spread.edge() - advantage * (gross_edge - net_edge);
                let chart = Chart::new(trial.spread, design((edge, error), SHARP_SHARE, 0.0));
                Sharp { chart, backtest_edge: edge, advantage }
            });

        let share = if sharp.is_some() { PLAIN_SHARE } else { 1.0 };
        let design = design(backtest_edge.unwrap_or_default(), share, plain.skew());
        Self {
            scaler,
            plain: Chart::new(plain.spread, design),
            sharp,
            largest_gain: largest.min(Self::LARGEST_JUMP),
            suspect: None,
            backtest_edge,
            budget,
            calendar,
            last_move: 0.0,
        }
    }
}
