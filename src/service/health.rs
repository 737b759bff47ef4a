//! Where a model stands: its verdict, its health document and its metrics through time.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::replays::Replayed;
use super::{Caller, Error, LoadedModel, Result, Service};
use crate::api::{Flags, HealthReply, Unscored, Verdict};
use crate::domain::{ModelId, Phase, Settings, Stamp, Time, Version};
use crate::rules::{self, Health, Subject};
use crate::store::progress;
use crate::store::standings::Listed;

/// How often a waiting request looks for the work of other replicas.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// It follows this many models at a time, in about the order in which the scheduler takes them.
const AWAITED_AT_ONCE: usize = 200;
/// Memory for one value of a series, as a number and as text.
const BYTES_A_VALUE: usize = 40;
/// About how many metrics a series has when none is named.
const USUAL_KEYS: usize = 10;

impl Verdict {
    pub fn of(Listed { model, standing, failure, .. }: &Listed) -> Self {
        let archived = model.archived_at.is_some();
        let flags = Flags {
            trade: !standing.stopped && !archived,
            stale: standing.is_stale(),
            lagging: model.progress.is_lagging() || failure.is_some(),
            failure: failure.clone(),
            held: standing.held,
            waiting: standing.waiting.clone(),
            acknowledged: standing.acknowledged,
            paused: standing.paused_at.is_some(),
            archived,
        };
        let has_live_account = model.accounts.is_some_and(|accounts| accounts.derives(Phase::Live));
        let last_day = standing.as_of.filter(|_| has_live_account);
        let unseen = last_day.and_then(|day| rules::open_trades_note(day.time, model.progress.marked_end));
        Self {
            status: standing.status,
            size: if archived { 0.0 } else { standing.size() },
            revived: standing.revived,
            as_of: standing.as_of,
            notes: Vec::from_iter(unseen),
            flags,
        }
    }
}

impl Service {
    pub async fn verdict(&self, caller: &Caller, id: &ModelId, wait: bool) -> Result<Verdict> {
        caller.may_see_verdict(id)?;
        Ok(Verdict::of(&self.standing_of(id, wait).await?))
    }

    pub async fn health(&self, caller: &Caller, id: &ModelId, wait: bool) -> Result<HealthReply> {
        caller.may_see_verdict(id)?;
        let listed = self.standing_of(id, wait).await?;
        let replay = || async {
            let memory = self.memory_of(&listed.model).await?;
            let loaded = self.load_listed(vec![listed.clone()]).await?.remove(0);
            self.compute(move || Arc::new(Replayed::of(&loaded, Some(memory)))).await
        };
        match self.replays.get(&listed, wait, replay).await {
            Ok(replayed) => {
                if wait {
                    self.judge_challenges(Some(id)).await?;
                }
                let mut report = replayed.report(&listed);
                report.health.challenge = self.challenge_of(&listed.model).await?;
                Ok(HealthReply::Scored(Box::new(report)))
            }
            Err(Error::Internal(_)) if listed.failure.is_some() => Ok(HealthReply::Unscored(Unscored {
                verdict: Verdict::of(&listed),
                model: listed.model.id,
                reasons: listed.standing.reasons,
            })),
            Err(error) => Err(error),
        }
    }

    /// What the history up to a time says. Holds and staleness belong to the present, and are left out.
    pub async fn health_as_of(&self, caller: &Caller, id: &ModelId, as_of: Stamp) -> Result<HealthReply> {
        caller.may_see_verdict(id)?;
        let mut loaded = self.load_listed(vec![self.find_listed(id).await?]).await?.remove(0);
        self.compute(move || {
            let settings = &loaded.listed.model.settings;
            let as_of = last_moment(as_of, settings);
            loaded.history.rewind(&mut loaded.decisions, |version| version.start() <= Some(as_of));
            loaded.history = rules::known_by(settings, &loaded.history, as_of);
            loaded.pricing.iter_mut().for_each(|pricing| pricing.cut_after(settings, as_of));
            loaded.decision_log.retain(|made| made.anchor.is_none_or(|anchor| anchor.time <= as_of));
            loaded.decisions.retain(|made| made.anchor <= Some(as_of));
            look_back(loaded, rules::health)
        })
        .await
    }

    /// What the history up to the end of a version says, with that version's own periods as the live scope.
    pub async fn health_of_version(&self, caller: &Caller, id: &ModelId, number: u32) -> Result<HealthReply> {
        caller.may_see_verdict(id)?;
        let listed = self.find_listed(id).await?;
        if !(1..=listed.model.latest_version).contains(&number) {
            return Err(Error::NotFound(Version::unknown(number, listed.model.latest_version)));
        }
        let mut loaded = self.load_listed(vec![listed]).await?.remove(0);
        self.compute(move || {
            loaded.history.rewind(&mut loaded.decisions, |version| version.version <= number);
            let earlier: usize = loaded.history.earlier.iter().map(|era| era.decisions.len()).sum();
            loaded.decision_log.truncate(earlier + loaded.decisions.len());
            look_back(loaded, rules::health_of_last_version)
        })
        .await
    }

    /// A [`Series`](rules::Series) as JSON.
    pub async fn series(
        &self,
        caller: &Caller,
        id: &ModelId,
        keys: Vec<String>,
        from: Option<Stamp>,
        to: Option<Stamp>,
    ) -> Result<Bytes> {
        let loaded = self.load_with_room(caller, id, keys.len().max(USUAL_KEYS) * BYTES_A_VALUE).await?;
        let settings = &loaded.listed.model.settings;
        let first = from.map_or(Time(i64::MIN), |from| settings.place(from));
        let last = to.map_or(Time(i64::MAX), |to| last_moment(to, settings));
        let series = move || {
            let series =
                rules::series(&loaded.subject(), &keys.iter().map(String::as_str).collect::<Vec<_>>());
            series.map(|series| (series.between(first, last), loaded.into_share()))
        };
        let (series, share) = self.compute(series).await??;
        self.json_within(share, series).await
    }

    async fn standing_of(&self, id: &ModelId, wait: bool) -> Result<Listed> {
        if wait {
            self.wait_for_verdicts(std::slice::from_ref(id)).await?;
        }
        self.find_listed(id).await
    }

    /// Returns once the models' standings cover all that had been acknowledged when it was called.
    pub async fn wait_for_verdicts(&self, ids: &[ModelId]) -> Result<()> {
        let wait = async {
            let db = self.db.sized(ids.len());
            let lagging = db.run(async |conn| progress::lagging(conn, ids).await).await?;
            if !lagging.is_empty() {
                // The replica that took the rows may be gone.
                self.wake_scheduler();
            }
            for part in lagging.chunks(AWAITED_AT_ONCE) {
                let mut owed = part.to_vec();
                loop {
                    let evaluated = self.evaluated.notified();
                    owed = db.run(async |conn| progress::uncovered(conn, &owed).await).await?;
                    if owed.is_empty() {
                        break;
                    }
                    tokio::time::timeout(LOOK_AGAIN, evaluated).await.ok();
                }
            }
            Ok(())
        };
        let waited = tokio::time::timeout(self.config.limits.wait_time, wait).await;
        waited.map_err(|_| Error::Overloaded("evaluation has not caught up yet"))?
    }
}

/// The health of a history that has been cut short, with nothing of the present in it.
fn look_back(mut loaded: LoadedModel, judge: fn(&Subject) -> Health) -> HealthReply {
    let Listed { model, standing, failure, .. } = &mut loaded.listed;
    (*standing, *failure, model.progress.evaluated) = (Default::default(), None, model.progress.version);
    let replayed = Replayed::with_health(judge(&loaded.subject()), &loaded, None);
    HealthReply::Scored(Box::new(replayed.report(&loaded.listed)))
}

/// A bare date stands for the whole of its day, even in an intraday model.
fn last_moment(stamp: Stamp, settings: &Settings) -> Time {
    match stamp {
        Stamp::Date(date) if !settings.period().is_dated() => {
            settings.place(Stamp::Local(Time(date.0 + Time::DAY - 1)))
        }
        _ => settings.place(stamp),
    }
}
