//! The sequential detector: evidence, period by period, that a model's edge is gone.
//!
//! Two scores are watched. The plain one is the P&L over its expected volatility. The sharp one
//! weighs by conviction and trims the tails, which shows a change sooner but is blind to losses
//! that come as rare jumps. `docs/method.md` has the reasoning.

mod calibration;
mod chart;
mod scaling;

use serde::{Deserialize, Serialize};

pub use self::calibration::{Backtest, Budget};
use self::chart::{Chart, Design, Mark};
use self::scaling::{Scaled, Scaler};
use super::book::Scored;
use super::calendar::Calendar;

const SHARP_CLIP: f64 = 2.5;
/// A loss of this many expected volatilities may be a bad print.
const SUSPECT_LOSS: f64 = 8.0;
/// How long a suspect loss waits for a second one to bear it out.
const SUSPICION_YEARS: f64 = 2.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Detector {
    scaler: Scaler,
    plain: Chart,
    sharp: Option<Sharp>,
    /// Gains count up to this size, which grows for a model that is paid in rare large ones.
    largest_gain: f64,
    suspect: Option<Suspect>,
    /// The plain score's edge in the backtest, with its standard error, if there is one to go by.
    backtest_edge: Option<(f64, f64)>,
    budget: Budget,
    calendar: Calendar,
    /// How far the last period lay from zero, in expected volatilities.
    pub last_move: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sharp {
    chart: Chart,
    backtest_edge: f64,
    /// Its edge over the plain score's. Costs are scaled by it, so that both reach zero together.
    advantage: f64,
}

/// A lone outlier's evidence, held back.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Suspect {
    seen_at: f64,
    held: [f64; 2],
}

fn sharp_mark(scaled: &Scaled) -> Mark {
    Mark {
        score: scaled.conviction * scaled.payoff.clamp(-SHARP_CLIP, SHARP_CLIP),
        weight: scaled.conviction.powi(2),
    }
}

fn plain_mark(scaled: &Scaled, least: f64, most: f64) -> Mark {
    Mark { score: (scaled.gross - scaled.cost).clamp(least, most), weight: f64::from(scaled.in_market) }
}

impl Detector {
    const ORDINARY_JUMP: f64 = 12.0;
    const LARGEST_JUMP: f64 = 60.0;

    #[inline]
    pub fn observe(&mut self, period: &Scored) {
        let scaled = self.scaler.scale(period);
        let plain = plain_mark(&scaled, -Self::LARGEST_JUMP, self.largest_gain);
        let sharp = sharp_mark(&scaled);
        self.last_move = scaled.payoff.abs().max((scaled.gross - scaled.cost).abs());
        self.largest_gain = self.largest_gain.max(1.5 * scaled.gross).min(Self::LARGEST_JUMP);

        let cost = if scaled.cost == 0.0 { 0.0 } else { scaled.cost / self.plain.spread.deviation() };
        let mut evidence = [
            self.plain.weigh(plain, 0.0),
            self.sharp.as_ref().map_or(0.0, |it| it.chart.weigh(sharp, it.advantage * cost)),
        ];
        let is_suspect = plain.score.min(scaled.payoff) < -SUSPECT_LOSS;
        if is_suspect {
            evidence = self.corroborate(evidence);
        }

        // A suspect loss must not widen the yardstick that it is measured by.
        self.plain.spread.add(Mark { score: plain.score.max(-SUSPECT_LOSS), ..plain });
        self.plain.add(evidence[0]);
        if let Some(it) = &mut self.sharp {
            it.chart.spread.add(sharp);
            it.chart.add(evidence[1]);
        }
        if self.backtest_edge.is_none() && self.plain.evidence == 0.0 {
            self.expect_what_was_earned();
        }
    }

    /// One suspect loss counts for nothing. A second, distinct one releases both.
    fn corroborate(&mut self, evidence: [f64; 2]) -> [f64; 2] {
        let now = self.plain.spread.periods;
        let memory = SUSPICION_YEARS * self.calendar.periods_per_year;
        let earlier = self.suspect.filter(|suspect| now - suspect.seen_at <= memory);
        match earlier {
            // One bad price spoils the returns on both its sides, and all that overlap them.
            Some(suspect) if now - suspect.seen_at <= f64::from(self.calendar.horizon) => [0.0; 2],
            Some(suspect) => {
                self.suspect = Some(Suspect { seen_at: now, held: [0.0; 2] });
                [evidence[0] + suspect.held[0], evidence[1] + suspect.held[1]]
            }
            None => {
                self.suspect = Some(Suspect { seen_at: now, held: evidence });
                [0.0; 2]
            }
        }
    }

    /// With no backtest, a live record that is surely good takes its place. The bar only moves
    /// while there is no evidence, and only in real steps.
    fn expect_what_was_earned(&mut self) {
        let spread = &self.plain.spread;
        let earned = self.budget.kept_edge * (spread.edge() - 2.0 / spread.periods.sqrt());
        if spread.periods >= self.calendar.periods_per_year / 2.0
            && earned > 1.1 * self.plain.design.worth_trading
        {
            let design = Design { worth_trading: earned, head_start: 0.0, ..self.plain.design };
            self.plain = Chart::new(spread.clone(), design);
        }
    }

    pub fn reset(&mut self) {
        self.suspect = None;
        self.plain.evidence = 0.0;
        if let Some(sharp) = &mut self.sharp {
            sharp.chart.evidence = 0.0;
        }
    }

    fn leading_chart(&self) -> &Chart {
        self.sharp.as_ref().map_or(&self.plain, |sharp| &sharp.chart)
    }

    /// 1 is the retire line.
    #[inline]
    pub fn evidence(&self) -> f64 {
        self.plain.evidence.max(self.leading_chart().evidence)
    }

    #[inline]
    pub fn review_line(&self) -> f64 {
        self.leading_chart().review_line
    }

    /// The annual Sharpe ratio of the P&L at which the false-alarm budget is spent exactly.
    pub fn worth_trading(&self) -> f64 {
        self.plain.design.worth_trading * self.calendar.periods_per_year.sqrt()
    }

    /// Mean periods until retirement, were the edge to vanish now.
    pub fn periods_to_retire(&self) -> f64 {
        if self.evidence() >= 1.0 {
            return 0.0;
        }
        let wait = |chart: &Chart| chart.periods_between(chart.evidence, 1.0, 0.0);
        wait(&self.plain).min(wait(self.leading_chart()))
    }

    /// Times a year that evidence would reach `line` if the model kept its backtest's edge, or the
    /// floor if that is higher. Averaged over what the backtest's own noise leaves open.
    pub fn false_alarms_a_year(&self, line: f64) -> f64 {
        const GAUSS_HERMITE: [(f64, f64); 3] =
            [(-1.732_050_8, 1.0 / 6.0), (0.0, 2.0 / 3.0), (1.732_050_8, 1.0 / 6.0)];
        let (edge, error) = self.backtest_edge.unwrap_or((self.plain.design.worth_trading, 0.0));
        let floor = self.budget.floor / self.calendar.periods_per_year.sqrt();
        let rate = |chart: &Chart, edge: f64| -> f64 {
            let at = |z: f64| chart.periods_between(0.0, line, (edge + z * error).max(floor));
            GAUSS_HERMITE.iter().map(|(z, weight)| weight * self.calendar.periods_per_year / at(*z)).sum()
        };
        rate(&self.plain, edge)
            + self.sharp.as_ref().map_or(0.0, |sharp| rate(&sharp.chart, sharp.backtest_edge))
    }
}
