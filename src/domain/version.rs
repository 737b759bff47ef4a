//! A model's versions, and how they divide its history.

use std::collections::BTreeMap;
use std::mem::{replace, take};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BacktestSummary, Decision, History, PeriodTime, Refusal, Row, Time};

/// One fit of a model. It lasts until the next begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    /// Counted from 1.
    pub version: u32,
    /// Its first period. Version 1 has all before the second.
    pub from: Option<PeriodTime>,
    #[serde(default)]
    pub note: String,
    /// What the `version` column of its rows calls it.
    pub label: Option<String>,
    /// Null for a routine refit, which is judged as if nothing had changed, and for version 1.
    pub backtest: Option<OwnBacktest>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OwnBacktest {
    /// Null if it is rows.
    pub summary: Option<BacktestSummary>,
    /// How many decisions had been made when it was first given. They belong to the earlier versions.
    pub decisions_before: Option<usize>,
}

/// The rows of versions' own backtests, by version.
pub type OwnBacktestRows = BTreeMap<u32, Vec<Row>>;

/// The versions that were judged against one backtest, before a later version had its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Era {
    pub history: History,
    pub decisions: Vec<Decision>,
}

impl Version {
    /// A daily refit for over a decade.
    pub const MOST: usize = 5000;
    /// A version may be started this far ahead: next month's. A later date is more likely a mistyped one.
    pub const FURTHEST_AHEAD: i64 = 32 * Time::DAY;

    pub fn first() -> Self {
        Self { version: 1, from: None, note: String::new(), label: None, backtest: None }
    }

    /// The version after `earlier`, which are all that a model has.
    pub fn after(earlier: &[Self], from: PeriodTime) -> Result<Self, Refusal> {
        if let Some(last) = earlier.last().filter(|last| last.start() > Some(from.time)) {
            let cause = format!("a new version cannot begin before version {} does", last.version);
            return Err(Refusal::conflict("version_overlap", cause).field("from").value(from));
        }
        if earlier.len() >= Self::MOST {
            return Err(Refusal::conflict(
                "too_many_versions",
                format!("a model has at most {} versions", Self::MOST),
            ));
        }
        Ok(Self { version: earlier.len() as u32 + 1, from: Some(from), ..Self::first() })
    }

    /// The number of the last of these that has a backtest, which is the one that the model is judged against.
    pub fn of_last_backtest(all: &[Self]) -> u32 {
        all.iter().rfind(|it| it.backtest.is_some()).map_or(1, |it| it.version)
    }

    /// None for version 1.
    pub fn start(&self) -> Option<Time> {
        self.from.filter(|_| self.version > 1).map(|from| from.time)
    }

    pub fn unknown(number: u32, latest: u32) -> Refusal {
        let cause = format!("no such version: the model's latest is {latest}");
        Refusal::invalid("unknown_version", cause).field("version").value(number)
    }
}

impl History {
    /// Cuts a whole history, and its decisions, at each version that has a backtest of its own. What is left of
    /// both belongs to the last such version and those after it.
    pub fn divide(
        &mut self,
        versions: Vec<Version>,
        mut rows: OwnBacktestRows,
        decisions: &mut Vec<Decision>,
    ) {
        let all_decisions = decisions.len();
        for version in versions {
            if let Some((own, start)) = version.backtest.zip(version.start()) {
                let later = Self {
                    backtest: rows.remove(&version.version).unwrap_or_default(),
                    summary: own.summary,
                    live: self.live.split_off(self.live.partition_point(|row| row.time < start)),
                    versions: Vec::new(),
                    earlier: take(&mut self.earlier),
                };
                let later_decisions =
                    all_decisions.saturating_sub(own.decisions_before.unwrap_or(all_decisions));
                let decisions = decisions.drain(..decisions.len().saturating_sub(later_decisions)).collect();
                let era = Era { history: replace(self, later), decisions };
                self.earlier.push(era);
            }
            self.versions.push(version);
        }
    }

    /// Goes back to the end of the last version that `is_kept`.
    pub fn rewind(&mut self, decisions: &mut Vec<Decision>, is_kept: impl Fn(&Version) -> bool) {
        while let Some(version) = self.versions.pop_if(|last| last.version > 1 && !is_kept(last)) {
            match self.earlier.pop_if(|_| version.backtest.is_some()) {
                Some(era) => {
                    (*self, *decisions) =
                        (Self { earlier: take(&mut self.earlier), ..era.history }, era.decisions)
                }
                None => {
                    self.live.retain(|row| Some(row.time) < version.start());
                    decisions.retain(|decision| decision.anchor < version.start());
                }
            }
        }
    }

    pub fn latest_version(&self) -> u32 {
        self.versions.last().map_or(1, |last| last.version)
    }

    /// The history of each earlier era, and then this one.
    pub fn eras(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.earlier.iter().map(|era| &era.history).chain([self])
    }
}
