//! Starts a model's versions, stores their own backtests, and divides its history by them.

use serde::Deserialize;
use serde_json::json;
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::decisions::MAX_NOTE_CHARS;
use super::models::{lock_one, refuse_archived};
use super::{Caller, LoadedModel, Result, Service};
use crate::api::Receipt;
use crate::domain::{
    ModelId, OwnBacktestRows, Period, PeriodTime, Refusal, Stamp, Status, Time, Version, plain_text,
};
use crate::import::{VersionPlan, period_start};
use crate::input;
use crate::rules::{self, VersionRecord};
use crate::scoring::book::scorable;
use crate::scoring::calendar::Calendar;
use crate::store::models::Model;
use crate::store::versions::{self, StoredVersion};
use crate::store::{audit, decisions, progress};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewVersion {
    /// What has changed.
    #[schema(max_length = 4000)]
    pub note: Option<String>,
    /// Its first period. Unless given, the one after the last that was scored.
    #[schema(example = "2024-03-05")]
    pub from: Option<String>,
}

impl Service {
    /// Also says whether the version is new. It is not if the call only repeats the last one.
    pub async fn start_version(
        &self,
        caller: &Caller,
        id: &ModelId,
        new: NewVersion,
    ) -> Result<(Version, bool)> {
        caller.may_write(id)?;
        let note = new.note.unwrap_or_default();
        plain_text("note", &note, MAX_NOTE_CHARS)?;
        let given = new.from.as_deref().map(input::parse_time).transpose().map_err(|it| it.field("from"))?;
        let size = self.find_listed(id).await?.model.progress.rows();
        let start = async |conn: &mut PgConnection| -> Result<_> {
            let listed = lock_one(conn, id).await?;
            let model = listed.model.clone();
            refuse_archived(&model)?;
            let mut plan =
                VersionPlan::of(versions::read_one(conn, model.key).await?.into_iter().map(|it| it.version));
            let last = plan.versions.last().cloned().unwrap_or_else(Version::first);
            let from = match given {
                Some(stamp) => checked_start(&model, stamp)?,
                None => {
                    let next =
                        next_period(&self.load_since(conn, vec![(listed, Time::MIN)]).await?.remove(0));
                    last.from.map_or(next, |from| from.max(next))
                }
            };
            if last.from == Some(from) && last.note == note && (given.is_some() || !note.is_empty()) {
                return Ok((last, false));
            }
            let version = Version { note: note.clone(), ..Version::after(&plan.versions, from)? };
            plan.versions.push(version.clone());
            store(conn, caller, &model, plan).await?;
            progress::mark_for_replay(conn, &[model.key]).await?;
            Ok((version, true))
        };
        let started = self.db.sized(size).transaction(start).await?;
        self.forget_cached_model(id);
        self.wake_scheduler();
        Ok(started)
    }

    /// Oldest first.
    pub async fn versions(&self, caller: &Caller, id: &ModelId) -> Result<Vec<VersionRecord>> {
        caller.may_see_verdict(id)?;
        let loaded = self.load_listed(vec![self.find_listed(id).await?]).await?.remove(0);
        let is_held = loaded.listed.standing.held;
        let mut records = self.compute(move || rules::versions(&loaded.subject())).await?;
        records.last_mut().filter(|_| is_held).into_iter().for_each(|last| last.status = Status::Retire);
        Ok(records)
    }
}

fn checked_start(
    Model { settings, progress, read_at, .. }: &Model,
    stamp: Stamp,
) -> Result<PeriodTime, Refusal> {
    let from = period_start(settings.period(), settings.place(stamp));
    let refusal = match (progress.backtest_end, progress.live_end.max(Some(*read_at))) {
        (Some(end), _) if from.time <= end => {
            let cause = format!(
                "a version must begin after the backtest, which ends on {}",
                settings.period().label(end)
            );
            Refusal::conflict("backtest_overlap", cause)
        }
        (_, Some(present)) if from.time.0 - present.0 > Version::FURTHEST_AHEAD => {
            Refusal::invalid("invalid_time", "more than a month ahead")
                .remedy("check the date, or leave it out")
        }
        _ => return Ok(from),
    };
    Err(refusal.field("from").value(stamp))
}

/// A version's own backtest ends the judging of the one before, so it must wait while that one may still trade.
pub(super) fn check_is_next(
    Model { settings, progress, read_at, .. }: &Model,
    version: &Version,
) -> Result<(), Refusal> {
    let now = settings.place(Stamp::Instant { utc: *read_at, offset_seconds: 0 });
    let next =
        Calendar::regular(settings.period()).advance(progress.live_end.map_or(now, |end| end.max(now)), 1);
    let Some(from) = version.from.filter(|from| from.time > next) else { return Ok(()) };
    let cause =
        format!("version {} begins on {from}, and until then the one before it is judged", version.version);
    Err(Refusal::conflict("version_not_begun", cause)
        .field("version")
        .remedy("send its backtest when it begins"))
}

/// The period after the last one that was scored, in the backtest if none is live. With no rows, the present one.
fn next_period(LoadedModel { listed, history, .. }: &LoadedModel) -> PeriodTime {
    let (settings, period) = (&listed.model.settings, listed.model.settings.period());
    let last_of = |rows| scorable(settings.kind, rows).next_back().map(|rows| rows[0].time);
    let last =
        history.eras().filter_map(|era| last_of(&era.live)).max().or(listed.model.progress.backtest_end);
    let next = match last {
        Some(last) if period == Period::Day => Calendar::of(settings, history).advance(last, 1),
        Some(last) => period.span(last).end,
        None => listed.model.progress.live_start.unwrap_or(listed.model.read_at),
    };
    period_start(period, next)
}

/// Carries out a plan for a locked model, which the caller must then mark for a replay. The receipt counts the
/// backtests' rows, and one for a summary.
pub(super) async fn store(
    conn: &mut PgConnection,
    caller: &Caller,
    model: &Model,
    plan: VersionPlan,
) -> Result<Receipt> {
    let VersionPlan { versions: mut all, mut rows } = plan;
    let old: Vec<Version> =
        versions::read_one(conn, model.key).await?.into_iter().map(|it| it.version).collect();
    // A backtest leaves behind the decisions so far, but none that a later version's backtest did not.
    let mut decided = decisions::read(conn, &[model]).await?.remove(&model.key).map_or(0, |log| log.len());
    for own in all.iter_mut().rev().filter_map(|version| version.backtest.as_mut()) {
        decided = *own.decisions_before.get_or_insert(decided);
    }
    let was = |version: &Version| old.get(version.version as usize - 1);
    let changed: Vec<&Version> = all.iter().filter(|version| was(version) != Some(*version)).collect();
    versions::save(conn, model.key, &changed, &all).await?;
    let started = changed.iter().filter(|version| version.version > 1 && was(version).is_none());
    let started: Vec<_> = started.map(|version| (Some(&model.id), json!(version))).collect();
    audit::record_many(conn, &caller.name, "version.started", &started).await?;

    let mut receipt = Receipt::default();
    for StoredVersion { version, rows: key } in versions::read_one(conn, model.key).await? {
        let (Some(own), old_own) = (version.backtest, was(&version).and_then(|old| old.backtest)) else {
            continue;
        };
        let has_new_summary = own.summary.is_some() && Some(own) != old_own;
        let Some(new) = rows.remove(&version.version).or(has_new_summary.then(Vec::new)) else { continue };
        let old_rows = versions::read_backtest(conn, key).await?;
        if new == old_rows && !has_new_summary {
            receipt += Receipt::new(0, new.len());
            continue;
        }
        receipt += Receipt::new(new.len().max(1), 0);
        let old = old_own.map(|old| json!({"rows": old_rows.len(), "summary": old.summary}));
        let action = if old.is_some() { "backtest.replaced" } else { "backtest.stored" };
        let detail = json!({"version": version.version, "old": old, "new": {"rows": new.len(), "summary": own.summary}});
        audit::record(conn, &caller.name, action, Some(&model.id), detail).await?;
        versions::replace_backtest(conn, key, new).await?;
    }
    Ok(receipt)
}

/// Divides the histories that were just read. One that was read from some time on needs no backtest.
pub(super) async fn divide_histories(
    conn: &mut PgConnection,
    models: &mut [(LoadedModel, Time)],
) -> sqlx::Result<()> {
    let versioned = models.iter().map(|(it, _)| &it.listed.model).filter(|model| model.latest_version > 1);
    let mut found = versions::read(conn, &versioned.map(|model| model.key).collect::<Vec<_>>()).await?;
    for (LoadedModel { listed, history, decisions, .. }, since) in models {
        let Some(stored) = found.remove(&listed.model.key) else { continue };
        let mut rows = OwnBacktestRows::new();
        for it in stored.iter().filter(|it| it.has_rows() && *since == Time::MIN) {
            rows.insert(it.version.version, versions::read_backtest(conn, it.rows).await?);
        }
        history.divide(stored.into_iter().map(|it| it.version).collect(), rows, decisions);
    }
    Ok(())
}
