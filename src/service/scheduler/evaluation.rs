//! What evaluating one model gives, and how that is written.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sqlx::PgConnection;

use super::announce::{StandingChange, next_standing};
use super::checkpoint_change::{self, CheckpointChange};
use super::delay::Patience;
use crate::domain::{Event, Outcomes, Time};
use crate::rules::{self, Checkpoint};
use crate::scoring::premature::happens_at;
use crate::service::LoadedModel;
use crate::store::checkpoints::Outline;
use crate::store::progress::{self, Claim, FROM_THE_START, Release};
use crate::store::{ModelKey, events, standings};

const RETRY_FAILED: i64 = 60 * Time::SECOND;

pub struct Evaluated {
    claim: Claim,
    tags: Vec<String>,
    awaits_outcomes: bool,
    change: StandingChange,
    checkpoints: Option<CheckpointChange>,
}

pub enum ClaimResult {
    Evaluated(Box<Evaluated>),
    /// The checkpoint at this time cannot be used: other code made it, its prices have changed, or its window
    /// has run out.
    NeedsEarlierStart(Claim, Time),
    Archived(Claim),
    Failed(Claim, Time, String),
}

pub fn evaluate_safely(
    claim: Claim,
    model: LoadedModel,
    checkpoint: Option<(Outline, Checkpoint)>,
    patience: Patience,
) -> ClaimResult {
    let now = model.listed.model.read_at;
    catch_unwind(AssertUnwindSafe(|| evaluate(claim, model, checkpoint, patience))).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        ClaimResult::Failed(claim, now, text.unwrap_or("the evaluation panicked").to_owned())
    })
}

fn evaluate(
    claim: Claim,
    model: LoadedModel,
    saved: Option<(Outline, Checkpoint)>,
    patience: Patience,
) -> ClaimResult {
    let start = saved.as_ref().map(|(start, _)| *start);
    let LoadedModel { listed, policy, history, decisions, .. } = &model;
    let evaluation = match &saved {
        Some((_, saved)) if !model.may_resume(saved.resume_from, claim.claimed_from) => None,
        Some((start, saved)) => {
            let renewal = checkpoint_change::renewal(&model, *start);
            rules::resume(saved, &listed.model.settings, policy, decisions, &history.live, renewal)
        }
        None => Some(rules::replay_and_save(&model.subject())),
    };
    let Some((evaluation, made)) = evaluation else {
        return ClaimResult::NeedsEarlierStart(claim, start.map_or(Time::MIN, |start| start.resume_from));
    };
    let checkpoints = CheckpointChange::of(&model, start, made, evaluation.headline.periods);
    let mut change = next_standing(listed, policy, evaluation, None, patience);
    change.due_at = change.due_at.into_iter().chain(model.premature.map(happens_at)).min();
    let awaits_outcomes =
        listed.model.settings.outcomes == Outcomes::Posted && change.standing.paused_at.is_none();
    ClaimResult::Evaluated(Box::new(Evaluated {
        claim,
        awaits_outcomes,
        tags: model.listed.model.settings.tags,
        change,
        checkpoints,
    }))
}

impl ClaimResult {
    pub fn release(&self) -> Release {
        let (claim, covered, redo_from, due_at) = match self {
            Self::Evaluated(done) => (done.claim, !done.change.standing.settling, None, done.change.due_at),
            Self::NeedsEarlierStart(claim, tried) => {
                let before = Time(tried.0 - 1).min(claim.claimed_from.unwrap_or(Time::MAX));
                (*claim, false, Some(before.max(FROM_THE_START)), Some(Time::MIN))
            }
            Self::Archived(claim) => (*claim, true, Some(FROM_THE_START), None),
            Self::Failed(claim, now, _) => {
                (*claim, true, Some(FROM_THE_START), Some(Time(now.0 + RETRY_FAILED)))
            }
        };
        let awaits_outcomes = matches!(self, Self::Evaluated(done) if done.awaits_outcomes);
        Release { model: claim.model, version: claim.version, covered, redo_from, awaits_outcomes, due_at }
    }
}

/// Writes the outcomes of the models that are still held, and gives the events raised. Those that were written to
/// meanwhile are due again after `pause`.
pub async fn save(
    conn: &mut PgConnection,
    token: i64,
    outcomes: &[ClaimResult],
    pause: Duration,
) -> sqlx::Result<Vec<Event>> {
    let releases: Vec<_> = outcomes.iter().map(ClaimResult::release).collect();
    let mut held: Vec<ModelKey> = progress::release(conn, token, &releases, pause).await?;
    held.sort_unstable();
    let count = |outcome: &'static str, models: usize| {
        metrics::counter!("edgewatch_evaluations_total", "outcome" => outcome).increment(models as u64);
    };
    count("superseded", outcomes.len() - held.len());

    let (mut announced, mut raised, mut checkpoints) = (Vec::new(), Vec::new(), Vec::new());
    for (outcome, Release { model, .. }) in outcomes.iter().zip(releases) {
        match outcome {
            _ if held.binary_search(&model).is_err() => {}
            ClaimResult::Evaluated(done) => {
                announced.push((model, &done.change.standing));
                raised.extend(done.change.events.iter().map(|event| (event, done.tags.as_slice())));
                checkpoints.extend(&done.checkpoints);
            }
            ClaimResult::Failed(_, _, failure) => {
                tracing::error!(model_key = model.0, failure, "evaluation failed");
                count("failed", 1);
                standings::save_failure(conn, model, failure).await?;
            }
            ClaimResult::NeedsEarlierStart(..) | ClaimResult::Archived(_) => {}
        }
    }
    count("ok", announced.len());
    standings::save(conn, &announced).await?;
    checkpoint_change::save(conn, &checkpoints).await?;
    events::append(conn, &raised).await?;
    if raised.is_empty() {
        progress::commit_without_waiting(conn).await?;
    }
    Ok(raised.into_iter().map(|(event, _)| event.clone()).collect())
}
