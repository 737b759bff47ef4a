//! Tables and tests that are too costly to run at every period, made once for a report.

mod bands;
mod beta;
mod breakdown;
mod calibration;
mod challenge;
mod cohort;
mod comparison;
mod pairs;
pub mod portfolio;
mod rank;
mod same_returns;
mod scoring;
mod split;
mod tables;
mod target;
pub mod thinning;

pub use breakdown::{Breakdown, Group, breakdown};
pub use challenge::Challenge;
pub use cohort::{
    Cohort, CohortMember, CohortModel, Importance, Learner, Relation, Selection, TopTen, cohort,
};
pub use comparison::{ComparedScope, Comparison, Contender, Entrant, Pair, check_comparable, compare};
pub use split::ReturnSplit;
pub use tables::*;

pub use crate::stats::Test;

use crate::domain::{Kind, Phase, Settings};
use crate::scoring::book::{Scored, scored_rows};
use crate::scoring::kinds::beta_paths::Paths;
use crate::scoring::prices::Tracks;

impl Studies {
    /// `window` is the length of the rolling scope.
    pub fn of(
        settings: &Settings,
        window: usize,
        backtest: &[Scored],
        live: &[Scored],
        tracks: Option<&Tracks>,
    ) -> Self {
        let mut studies = Self::default();
        match settings.kind {
            Kind::Signal | Kind::Return | Kind::Pnl => {}
            Kind::Probability => studies.calibration = Some(calibration::study(backtest, live)),
            Kind::Rank => studies.rank = Some(rank::study(settings, window, backtest, live)),
            Kind::Target => {
                let (phase, periods) =
                    if live.is_empty() { (Phase::Backtest, backtest) } else { (Phase::Live, live) };
                studies.target = Some(target::study(settings, phase, periods, tracks));
            }
            Kind::Beta => {
                let units = settings.units();
                let whole = Paths::new(scored_rows(backtest).chain(scored_rows(live)), units);
                let current = Paths::new(scored_rows(if live.is_empty() { backtest } else { live }), units);
                studies.beta =
                    beta::study(settings, window, &whole, &current, live.first().map(|period| period.time));
            }
        }
        studies
    }
}
