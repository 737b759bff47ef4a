//! One batch of the scheduler's work: claim models, fold their rows, and commit the verdicts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sqlx::PgConnection;

use super::BATCH_MODELS;
use super::announce::{self, Announcement};
use crate::domain::{Event, Time};
use crate::rules::{self, Checkpoint};
use crate::service::{Error, LoadedModel, Result, Service, off_thread};
use crate::store::progress::{self, Claim, Release, Work};
use crate::store::standings::{self, Listed};
use crate::store::{ModelKey, checkpoints, events};

/// Replays are read and folded in groups of about this many rows, which bounds memory.
const GROUP_ROWS: usize = 100_000;
/// Reading this many rows again costs less than rewriting a checkpoint.
const CHECKPOINT_EVERY_ROWS: usize = 16;
const RETRY_FAILED: i64 = 60 * Time::SECOND;

#[derive(Clone)]
struct Task {
    claim: Claim,
    listed: Listed,
    /// Where to resume, unless the history must be replayed.
    checkpoint: Option<Checkpoint>,
}

struct Evaluated {
    claim: Claim,
    tags: Vec<String>,
    announcement: Announcement,
    checkpoint: CheckpointChange,
}

enum CheckpointChange {
    Keep,
    Save(Checkpoint),
    Delete,
}

enum Outcome {
    Evaluated(Box<Evaluated>),
    /// The checkpoint was made by other code, or from prices that have changed.
    NeedsReplay(Claim),
    Archived(Claim),
    Failed(Claim, Time, String),
}

impl Service {
    /// Says how many models it took.
    pub(super) async fn evaluate_due(&self, work: Work) -> Result<usize> {
        let token = rand::random();
        let lease = self.config.scheduler.lease;
        let tasks = self.db.run(async |conn| claim(conn, work, token, lease).await).await?;
        let taken = tasks.len();
        let (mut group, mut rows) = (Vec::new(), 0);
        for task in tasks {
            rows += task.rows_to_read();
            group.push(task);
            if rows >= GROUP_ROWS {
                self.evaluate_group(token, std::mem::take(&mut group), std::mem::take(&mut rows)).await?;
            }
        }
        if !group.is_empty() {
            self.evaluate_group(token, group, rows).await?;
        }
        Ok(taken)
    }

    async fn evaluate_group(&self, token: i64, tasks: Vec<Task>, rows: usize) -> Result<()> {
        let claims: Vec<_> = tasks.iter().map(|task| (task.claim, task.listed.model.read_at)).collect();
        match self.evaluate_and_commit(token, tasks, rows).await {
            // One model's fault must not hold up the others, so find out whose it is.
            Err(Error::Internal(_) | Error::Refused(_) | Error::NotFound(_)) => {}
            outcome => return outcome,
        }
        for (claim, now) in claims {
            let alone = async {
                let listed = self.db.run(async |conn| standings::by_keys(conn, &[claim.model]).await).await?;
                let tasks: Vec<_> =
                    listed.into_iter().map(|listed| Task { claim, listed, checkpoint: None }).collect();
                let rows = tasks.iter().map(Task::rows_to_read).sum();
                self.evaluate_and_commit(token, tasks, rows).await
            };
            match alone.await {
                Err(error @ (Error::Internal(_) | Error::Refused(_) | Error::NotFound(_))) => {
                    self.commit(token, &[Outcome::Failed(claim, now, error.to_string())]).await?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    async fn evaluate_and_commit(&self, token: i64, tasks: Vec<Task>, rows: usize) -> Result<()> {
        let (mut outcomes, mut wanted, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for Task { claim, listed, checkpoint } in tasks {
            if listed.model.archived_at.is_some() {
                outcomes.push(Outcome::Archived(claim));
                continue;
            }
            wanted.push((listed, checkpoint.as_ref().map_or(Time::MIN, |checkpoint| checkpoint.resume_from)));
            starts.push((claim, checkpoint));
        }
        let loaded = self.db.sized(rows).run(async |conn| self.load_since(conn, wanted).await).await?;
        let quiet = self.config.scheduler.quiet;
        let fold = move || {
            let each = loaded.into_iter().zip(starts);
            each.map(|(model, (claim, checkpoint))| evaluate_safely(claim, model, checkpoint, quiet))
                .collect::<Vec<_>>()
        };
        outcomes.extend(off_thread(fold).await?);
        self.commit(token, &outcomes).await
    }

    async fn commit(&self, token: i64, outcomes: &[Outcome]) -> Result<()> {
        let db = self.db.sized(outcomes.len());
        let events = db.transaction(async |conn| save(conn, token, outcomes).await).await?;
        self.note_announced(&events);
        Ok(())
    }

    /// Call after committing standings and their events.
    pub(in crate::service) fn note_announced(&self, events: &[Event]) {
        for Event { event_type, data, .. } in events {
            metrics::counter!("edgewatch_events_total", "type" => event_type.as_str()).increment(1);
            tracing::info!(model = %data.model, event = %event_type, status = %data.status, "announced");
        }
        if !events.is_empty() {
            self.deliveries_due.notify_one();
        }
        self.evaluated.notify_waiters();
    }
}

impl Task {
    /// An estimate: a checkpoint is at most a few periods behind.
    fn rows_to_read(&self) -> usize {
        let rows = self.listed.model.progress.rows();
        let periods = self.listed.standing.headline.as_ref().map_or(0, |headline| headline.periods as usize);
        if self.checkpoint.is_some() { (rows / periods.max(1)).max(CHECKPOINT_EVERY_ROWS) } else { rows }
    }
}

/// The cheapest come first.
async fn claim(conn: &mut PgConnection, work: Work, token: i64, lease: Duration) -> sqlx::Result<Vec<Task>> {
    let mut claims = progress::claim(conn, work, token, lease, BATCH_MODELS).await?;
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    claims.sort_by_key(|claim| claim.model);
    let keys: Vec<_> = claims.iter().map(|claim| claim.model).collect();
    let resumable = claims.iter().filter(|claim| claim.claimed_from != Some(progress::FROM_THE_START));
    let mut saved = checkpoints::read(conn, &resumable.map(|claim| claim.model).collect::<Vec<_>>()).await?;
    let task = |listed: Listed| {
        let claim = claims[keys.binary_search(&listed.model.key).ok()?];
        let is_valid = |saved: &Checkpoint| claim.claimed_from.is_none_or(|from| from >= saved.resume_from);
        Some(Task { claim, checkpoint: saved.remove(&claim.model).filter(is_valid), listed })
    };
    let mut tasks: Vec<_> = standings::by_keys(conn, &keys).await?.into_iter().filter_map(task).collect();
    tasks.sort_by_key(Task::rows_to_read);
    Ok(tasks)
}

fn evaluate_safely(
    claim: Claim,
    model: LoadedModel,
    checkpoint: Option<Checkpoint>,
    quiet: Duration,
) -> Outcome {
    let now = model.listed.model.read_at;
    catch_unwind(AssertUnwindSafe(|| evaluate(claim, model, checkpoint, quiet))).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Outcome::Failed(claim, now, text.unwrap_or("the evaluation panicked").to_owned())
    })
}

fn evaluate(claim: Claim, model: LoadedModel, saved: Option<Checkpoint>, quiet: Duration) -> Outcome {
    let LoadedModel { listed, policy, history, decisions, .. } = &model;
    let evaluation = match &saved {
        Some(saved) if !model.may_resume(saved.resume_from, claim.claimed_from) => None,
        Some(saved) => rules::resume(saved, &listed.model.settings, policy, decisions, &history.live),
        None => Some(rules::replay(&model.subject())),
    };
    let Some(evaluation) = evaluation else { return Outcome::NeedsReplay(claim) };
    // Models differ in how far behind they may fall, so that a fleet does not rewrite all on one day.
    let allowed = CHECKPOINT_EVERY_ROWS + claim.model.0 as usize % CHECKPOINT_EVERY_ROWS;
    let checkpoint = match (saved, evaluation.checkpoint) {
        (Some(old), Some(new)) if history.live.len() < allowed || new.resume_from == old.resume_from => {
            CheckpointChange::Keep
        }
        (_, Some(new)) => CheckpointChange::Save(new),
        (_, None) => CheckpointChange::Delete,
    };
    let announcement = announce::when_quiet(listed, policy, evaluation.standing, quiet);
    Outcome::Evaluated(Box::new(Evaluated {
        claim,
        tags: model.listed.model.settings.tags,
        announcement,
        checkpoint,
    }))
}

impl Outcome {
    fn release(&self) -> Release {
        let (claim, covered, replay, due_at) = match self {
            Self::Evaluated(done) => {
                (done.claim, !done.announcement.standing.settling, false, done.announcement.due_at)
            }
            Self::NeedsReplay(claim) => (*claim, false, true, Some(Time::MIN)),
            Self::Archived(claim) => (*claim, true, true, None),
            Self::Failed(claim, now, _) => (*claim, true, true, Some(Time(now.0 + RETRY_FAILED))),
        };
        Release { model: claim.model, version: claim.version, covered, replay, due_at }
    }
}

/// Writes the outcomes of the models that are still held, and gives the events raised.
async fn save(conn: &mut PgConnection, token: i64, outcomes: &[Outcome]) -> sqlx::Result<Vec<Event>> {
    let releases: Vec<_> = outcomes.iter().map(Outcome::release).collect();
    let mut held: Vec<ModelKey> = progress::release(conn, token, &releases).await?;
    held.sort_unstable();
    let count = |outcome: &'static str, models: usize| {
        metrics::counter!("edgewatch_evaluations_total", "outcome" => outcome).increment(models as u64);
    };
    count("superseded", outcomes.len() - held.len());

    let (mut announced, mut raised, mut to_save, mut to_delete) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (outcome, Release { model, .. }) in outcomes.iter().zip(releases) {
        match outcome {
            _ if held.binary_search(&model).is_err() => {}
            Outcome::Evaluated(done) => {
                announced.push((model, &done.announcement.standing));
                raised.extend(done.announcement.events.iter().map(|event| (event, done.tags.as_slice())));
                match &done.checkpoint {
                    CheckpointChange::Keep => {}
                    CheckpointChange::Save(checkpoint) => to_save.push((model, checkpoint)),
                    CheckpointChange::Delete => to_delete.push(model),
                }
            }
            Outcome::Failed(_, _, failure) => {
                tracing::error!(model_key = model.0, failure, "evaluation failed");
                count("failed", 1);
                standings::save_failure(conn, model, failure).await?;
            }
            Outcome::NeedsReplay(_) | Outcome::Archived(_) => {}
        }
    }
    count("ok", announced.len());
    standings::save(conn, &announced).await?;
    checkpoints::save(conn, &to_save).await?;
    checkpoints::delete(conn, &to_delete).await?;
    events::append(conn, &raised).await?;
    if raised.is_empty() {
        progress::commit_without_waiting(conn).await?;
    }
    Ok(raised.into_iter().map(|(event, _)| event.clone()).collect())
}
