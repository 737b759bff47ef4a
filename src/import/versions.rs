//! The versions that an import starts, and the backtests that it gives them.

use std::sync::Arc;

use chrono::Utc;

use super::{StoredModel, guards};
use crate::domain::{
    BacktestSummary, OwnBacktest, OwnBacktestRows, Period, PeriodTime, Phase, Refusal, Row, Settings, Time,
    Version, plain_text,
};
use crate::input::{self, Admitted, ModelUpload, Split};

const MAX_NOTE_CHARS: usize = 4000;

/// A model's versions as they will be.
#[derive(Debug, Clone)]
pub struct VersionPlan {
    /// All of them, from version 1.
    pub versions: Vec<Version>,
    /// The backtests that are given as rows.
    pub rows: OwnBacktestRows,
}

/// The rows of a file that are the backtest of the version with this label.
pub(super) type LabelledBacktest = (Arc<str>, ModelUpload);

impl VersionPlan {
    /// One that changes nothing yet.
    pub fn of(stored: impl IntoIterator<Item = Version>) -> Self {
        let mut versions = Vec::from_iter(stored);
        if versions.is_empty() {
            versions.push(Version::first());
        }
        Self { versions, rows: OwnBacktestRows::new() }
    }

    /// The stored versions, and then any further ones that an export has.
    pub(super) fn new(
        stored: &[Version],
        exported: Vec<Version>,
        keeps_decisions: bool,
    ) -> Result<Self, Refusal> {
        let mut versions = Self::of(stored.to_vec()).versions;
        for (place, mut version) in exported.into_iter().enumerate() {
            plain_text("note", &version.note, MAX_NOTE_CHARS)?;
            plain_text("label", version.label.as_deref().unwrap_or_default(), MAX_NOTE_CHARS)?;
            if let Some(own) = &mut version.backtest {
                own.summary.iter().try_for_each(BacktestSummary::validate)?;
                own.decisions_before = own.decisions_before.filter(|_| keeps_decisions);
            }
            let misfit = || {
                let cause = format!("its version {} does not fit the versions that the model has", place + 1);
                Refusal::conflict("version_overlap", cause)
                    .field("version")
                    .remedy("import it under another id")
            };
            if place == versions.len() {
                let from = version.from.filter(|from| (Time::MIN..=Time::MAX).contains(&from.time));
                versions.push(Version {
                    note: version.note.clone(),
                    ..Version::after(&versions, from.ok_or_else(misfit)?)?
                });
            }
            let known = &mut versions[place];
            if (known.version, known.start()) != (version.version, version.start()) {
                return Err(misfit());
            }
            known.label = known.label.take().or(version.label);
            known.backtest = known.backtest.or(version.backtest.filter(|_| place > 0));
        }
        Ok(Self { versions, rows: OwnBacktestRows::new() })
    }

    /// Whether it differs from the stored versions.
    pub fn changes(&self, stored: &[Version]) -> bool {
        !self.rows.is_empty() || self.versions != Self::of(stored.to_vec()).versions
    }

    /// Whether it gives any version a backtest, which only an admin may do.
    pub(super) fn gives_backtest(&self, stored: &[Version]) -> bool {
        let is_new =
            |(place, it): (usize, &Version)| it.backtest != stored.get(place).and_then(|old| old.backtest);
        !self.rows.is_empty() || self.versions.iter().enumerate().any(is_new)
    }

    /// Takes out the backtest rows whose label is that of a version after the first. Other labels in a backtest
    /// are the refits of a walk-forward test.
    pub(super) fn take_backtests(
        &self,
        upload: &mut ModelUpload,
        live_start: Option<Time>,
    ) -> Vec<LabelledBacktest> {
        if !upload.has_version_labels() {
            return Vec::new();
        }
        let labels = upload.labels_by_phase();
        let opens_model = |label: &Arc<str>| {
            let is_first = |(time, first): &(Time, Option<Arc<str>>)| {
                first.as_ref() == Some(label) && live_start.is_none_or(|start| time.midnight() <= start)
            };
            labels.first_live.as_ref().is_some_and(is_first) || is_named(&self.versions[0], label)
        };
        let is_later = |label: &&Arc<str>| {
            self.later_named(label).is_some() || labels.live.contains(*label) && !opens_model(label)
        };
        labels
            .backtest
            .iter()
            .filter(is_later)
            .map(|label| (label.clone(), upload.take_backtest(label)))
            .collect()
    }

    fn later_named(&self, label: &str) -> Option<u32> {
        self.versions[1..].iter().rfind(|version| is_named(version, label)).map(|version| version.version)
    }

    /// Starts a version wherever the label of the live rows changes.
    /// Each run is tried, and the refusal given is that of the first which does not fit.
    pub(super) fn follow(
        &mut self,
        rows: &Admitted,
        backtests: &[LabelledBacktest],
        stored: Option<&StoredModel>,
    ) -> Result<(), Refusal> {
        let first_live = rows.live.rows.first().filter(|_| !rows.version_runs.is_empty());
        let Some(first_live) = first_live.map(|row| row.time) else { return Ok(()) };
        let (live_start, outcome_end) = stored.map_or((None, None), |it| (it.live_start, it.outcome_end));
        let last_outcome = rows.live.rows.iter().rfind(|row| row.realised.is_some()).map(|row| row.time);
        // A simulation's outcomes run ahead of the clock.
        let present = outcome_end.max(last_outcome).into_iter().fold(Utc::now().into(), Time::max);
        let ended_before_live =
            rows.version_runs.partition_point(|(time, _)| *time <= first_live).saturating_sub(1);
        let (mut outcome, mut claimed) = (Ok(()), None);
        for (time, label) in &rows.version_runs[ended_before_live..] {
            let time = first_live.max(*time);
            let place = self.versions.iter().rposition(|it| it.start() <= Some(time)).unwrap_or_default();
            // A bot may post an outcome under the label of the version that has since taken over.
            if let Some(later) = self.versions[place..].iter().position(|it| is_named(it, label)) {
                claimed = Some(place + later);
                continue;
            }
            let from = period_start(rows.period, time);
            let (in_force, count) = (&self.versions[place], self.versions.len());
            let is_announced =
                number_in(label) == Some(count as u32 + 1) || backtests.iter().any(|(it, _)| it == label);
            let follows_others =
                time > first_live || is_announced && live_start.is_some_and(|start| start < time);
            let is_spoken_for = in_force.label.is_some() || claimed == Some(place);
            let can_begin = place + 1 == count && in_force.start() < Some(from.time);
            let begins_another = is_spoken_for || follows_others && can_begin;
            if !begins_another {
                (self.versions[place].label, claimed) = (Some(label.to_string()), Some(place));
                continue;
            }
            let misfit = || {
                let cause = format!("from {from} on, the rows already belong to another version");
                Refusal::conflict("version_overlap", cause).field("version").value(label)
            };
            let next = if from.time.0 - present.0 > Version::FURTHEST_AHEAD {
                let cause = format!("the version `{label}` would begin more than a month ahead");
                Err(Refusal::invalid("invalid_time", cause)
                    .field("time")
                    .value(from)
                    .remedy("check the date"))
            } else if can_begin {
                Version::after(&self.versions, from)
            } else {
                Err(misfit())
            };
            match next {
                Ok(version) => self.versions.push(Version { label: Some(label.to_string()), ..version }),
                Err(refusal) => outcome = outcome.and(Err(refusal)),
            }
        }
        outcome
    }

    pub(super) fn give_labelled(
        &mut self,
        backtests: Vec<LabelledBacktest>,
        settings: &Settings,
    ) -> Result<(), Refusal> {
        for (label, upload) in backtests {
            let Some(number) = self.later_named(&label) else {
                let refusal =
                    Refusal::invalid("unknown_version", "no later version has the label of this backtest");
                return Err(upload.origin().blame(refusal).field("version").value(label));
            };
            self.give_rows(
                number,
                input::admit(upload, settings, Split::Only(Phase::Backtest))?.backtest.rows,
            )?;
        }
        Ok(())
    }

    pub(super) fn give_rows(&mut self, number: u32, rows: Vec<Row>) -> Result<(), Refusal> {
        let version = self.later_version(number)?;
        if let Some((last, from)) =
            rows.last().zip(version.from).filter(|(last, from)| last.time >= from.time)
        {
            let cause = format!("the backtest of version {number} must end before that begins, on {from}");
            let refusal = Refusal::conflict("backtest_overlap", cause).field("time");
            return Err(refusal.value(PeriodTime { time: last.time, ..from }).remedy("cut it short of that"));
        }
        version.backtest.get_or_insert_default().summary = None;
        self.rows.insert(number, rows);
        Ok(())
    }

    pub(super) fn give_summary(
        &mut self,
        number: u32,
        summary: BacktestSummary,
        correct: bool,
    ) -> Result<(), Refusal> {
        summary.validate()?;
        let version = self.later_version(number)?;
        if matches!(version.backtest, Some(OwnBacktest { summary: None, .. })) && !correct {
            return Err(guards::replaces_rows());
        }
        version.backtest.get_or_insert_default().summary = Some(summary);
        Ok(())
    }

    fn later_version(&mut self, number: u32) -> Result<&mut Version, Refusal> {
        let latest = self.versions.len() as u32;
        self.versions[1..]
            .iter_mut()
            .find(|it| it.version == number)
            .ok_or_else(|| Version::unknown(number, latest))
    }
}

/// The time that a version is recorded to begin at. A month begins on its first day, whatever its rows are dated.
pub fn period_start(period: Period, time: Time) -> PeriodTime {
    period.label(period.span(time).start)
}

/// Whether rows with this label belong to the version. One with no label of its own goes by its number.
pub fn is_named(version: &Version, label: &str) -> bool {
    version.label.as_ref().map_or(number_in(label) == Some(version.version), |own| own == label)
}

/// In `2`, `v2`, or `2.0` as pandas writes a column that has gaps.
fn number_in(label: &str) -> Option<u32> {
    let digits = label.trim_start_matches(['v', 'V']);
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}
