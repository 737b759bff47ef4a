//! Policies, and the fold from periods to health.

mod checkpoint;
mod completeness;
mod condition;
mod evaluation;
mod examples;
mod fold;
mod gates;
mod health;
mod judge;
mod message;
mod notes;
mod parser;
mod policy;
mod portfolio;
mod rehearsal;
mod scored_history;
mod series;
mod toml_text;
mod version;
mod versions;

pub use checkpoint::{Checkpoint, Checkpoints, Renewal, replay, replay_and_save, resume};
pub use completeness::{Completeness, DecidingPeriod, end_of_day, may_hide_a_breach};
pub use evaluation::{Evaluation, Headline, revival};
pub use examples::{Example, ExampleResult, read_examples};
pub use fold::is_further_cause;
pub use health::{Health, UnknownRule, health, health_of_last_version, known_by};
pub use notes::open_trades_note;
pub use policy::{DECLARED_BREAK, Policy, RETIRED_BY_HAND, Rule, StopOn};
pub use portfolio::{enrol, portfolio};
pub use rehearsal::{Alarms, Fate, Rehearsal, RehearsalPlan, RehearsalRoom, RuleAlarms, rehearse};
pub use series::{Series, series};
pub use toml_text::read_toml;
pub use version::ENGINE_VERSION;
pub use versions::{VersionRecord, versions};

use crate::domain::{Decision, History, ModelId, Prices, Settings};
use crate::studies::Entrant;

/// Everything that a verdict is a function of.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub id: &'a ModelId,
    pub settings: &'a Settings,
    pub policy: &'a Policy,
    /// With any outcomes from prices already filled in.
    pub history: &'a History,
    /// In the order that they were made.
    pub decisions: &'a [Decision],
    pub prices: Option<&'a Prices>,
}

impl<'a> From<Subject<'a>> for Entrant<'a> {
    fn from(Subject { id, settings, history, prices, .. }: Subject<'a>) -> Self {
        Self { id, settings, history, prices }
    }
}
