//! Turns an evaluation into the standing that is stored, and the events that announce it. The hold on `retire`
//! and staleness live here, because they need a memory or a clock. The clock is the model's `read_at`.

use super::delay::{Delay, Patience, delay};
use crate::domain::{
    Action, DecisionAction, Event, EventData, EventType, Outcomes, PeriodTime, Reason, Status, Time,
};
use crate::rules::{self, Evaluation, Policy, is_further_cause};
use crate::store::standings::{Feed, Listed, Standing};

/// The name of the reason that is given while a retirement waits for overdue results.
const MISSING_RESULTS: &str = "missing_results";
const POST_THEM: &str = "Post them, or retire it by hand.";
/// The name of the reason while it waits for the end of an account's day.
const DAY_NOT_OVER: &str = "day_not_over";
/// The smallest change of size that is announced: three tenths, less room for rounding.
const ANNOUNCED_RESIZING: f64 = 0.29;

/// What to store and announce for one model.
#[derive(Debug)]
pub struct StandingChange {
    pub standing: Standing,
    pub events: Vec<Event>,
    /// When time alone could change it.
    pub due_at: Option<Time>,
}

/// `decided` is the decision that the evaluation is the first to reflect, if any.
pub fn next_standing(
    before: &Listed,
    policy: &Policy,
    evaluation: Evaluation,
    decided: Option<DecisionAction>,
    patience: Patience,
) -> StandingChange {
    let (old, now) = (&before.standing, before.model.read_at);
    let backtest_version = before.model.backtest_version;
    // A standing from before there were versions has none.
    let has_new_backtest = backtest_version > old.backtest_version.max(1);
    let (arrivals, delayed) = delay(before, &evaluation, decided.is_some() || has_new_backtest, patience);
    let (delay, delay_ends) = delayed.unzip();
    // The hard limit stops a bot at once, though the retirement waits.
    let is_past_the_limit = evaluation.completeness.hiding_a_breach.is_some()
        || (delay == Some(Delay::DayNotOver) && evaluation.completeness.is_limit_sure);
    let load_ends = arrivals.load.map(|load| load.until);
    let ended_by_policy = ended_by_policy(old, policy, &evaluation);
    let is_reinstated =
        decided == Some(DecisionAction::Reinstate) || ended_by_policy.is_some() || has_new_backtest;
    let mut new = Standing {
        as_of: evaluation.as_of,
        arrivals,
        backtest_version,
        policy_version: policy.version.clone(),
        ..with_status(old, &evaluation, delay, load_ends.is_some(), decided, is_reinstated)
    };
    let has_new_cause = has_new_cause(old, &new, decided);
    new.acknowledged = decided == Some(DecisionAction::Acknowledge)
        || (old.acknowledged && new.status == old.status && !has_new_cause);
    new.paused_at = match decided {
        Some(DecisionAction::Pause) => Some(now),
        _ => old.paused_at.filter(|&paused_at| !has_rows_since(paused_at, before, new.as_of)),
    };
    // A paused or retired model raises no alert for silence.
    let is_watched = new.paused_at.is_none() && new.status != Status::Retire;
    let feed_event;
    (new.feed, feed_event) = next_feed(old.feed, evaluation.stale_at.map(|at| now < at), is_watched);
    new.stopped = is_past_the_limit || !policy.allows_trading(new.status, new.is_stale());
    new.supported_size = if new.arrivals.load.is_some_and(|load| load.lacks_symbols) {
        old.supported_size
    } else {
        Some(evaluation.size)
    };
    new.headline = Some(evaluation.headline);
    let size_event = announce_size(old, &mut new);

    let revival = evaluation.revival.filter(|_| new.announced() == Status::Retire);
    new.revived = revival.is_some();

    let raised = [
        feed_event,
        size_event,
        status_event(old.announced(), new.announced(), is_reinstated, has_new_cause),
    ];
    let mut events: Vec<Event> = raised.into_iter().flatten().map(|it| event(it, before, &new)).collect();
    let revival = revival.or(ended_by_policy.map(|time| rules::revival(time, None)));
    if let Some(reason) = revival.filter(|_| !old.revived) {
        let mut revived = event(EventType::Revived, before, &new);
        revived.data.reasons = vec![reason];
        // It follows the retirement, and comes before the reinstatement that it causes.
        events.insert(if ended_by_policy.is_some() { 0 } else { events.len() }, revived);
    }
    let stale_at = evaluation.stale_at.filter(|_| new.feed == Feed::Current && is_watched);
    StandingChange {
        standing: new,
        events,
        due_at: [stale_at, delay_ends, load_ends].into_iter().flatten().min(),
    }
}

/// Whether a live row has been posted since `time`, or prices have given a newer period its outcome.
fn has_rows_since(time: Time, Listed { model, standing, .. }: &Listed, as_of: Option<PeriodTime>) -> bool {
    model.progress.written_at > Some(time)
        || (model.settings.outcomes == Outcomes::Prices && as_of > standing.as_of)
}

/// When the policy ended the retirement that was announced, if it has. It ends only one by the detector.
fn ended_by_policy(old: &Standing, policy: &Policy, evaluation: &Evaluation) -> Option<PeriodTime> {
    let reinstated = evaluation.reinstated_by_policy?;
    let is_ended = |reason: &Reason| {
        reason.since < Some(reinstated)
            && policy.rules.iter().any(|rule| rule.name == reason.rule && policy.is_the_detectors(rule))
    };
    let mut causes = old.reasons.iter().filter(|reason| reason.action == Action::Retire);
    (old.announced() == Status::Retire && evaluation.status != Status::Retire && causes.all(is_ended))
        .then_some(reinstated)
}

/// A standing with the status and its reasons filled in.
fn with_status(
    old: &Standing,
    evaluation: &Evaluation,
    delay: Option<Delay>,
    is_loading: bool,
    decided: Option<DecisionAction>,
    is_reinstated: bool,
) -> Standing {
    let evaluated =
        Standing { status: evaluation.status, reasons: evaluation.reasons.clone(), ..Standing::default() };
    let kept = match &old.before_provisional {
        Some((status, reasons)) => {
            Standing { status: *status, reasons: reasons.clone(), ..Standing::default() }
        }
        None => Standing { status: old.status, reasons: old.reasons.clone(), ..Standing::default() },
    };
    let waiting = |cause: &str| {
        let change = match (evaluation.reasons.first(), evaluation.status) {
            (Some(reason), Status::Retire) => format!("`{}` would retire this model", reason.rule),
            (Some(reason), _) => format!("`{}` would put this model up for review", reason.rule),
            (None, _) => "this model's review would end".to_owned(),
        };
        format!("On the rows so far, {change}. That is not announced yet, because {cause}.")
    };
    match delay {
        None if kept.status == Status::Retire && !is_reinstated => {
            // A retired model takes on further causes only from complete rows.
            let completeness = &evaluation.completeness;
            let is_complete = !is_loading && (completeness.awaited.is_empty() || completeness.is_limit_sure);
            match evaluation.status {
                Status::Retire if is_complete || decided.is_some() => evaluated,
                status => Standing { held: status != Status::Retire, ..kept },
            }
        }
        None => evaluated,
        Some(Delay::Quiet) => Standing { settling: true, ..kept },
        Some(Delay::Missing { results, is_overdue }) => {
            let standing =
                Standing { waiting: Some(waiting(&format!("these results are missing: {results}"))), ..kept };
            if is_overdue { in_review(standing, evaluation, MISSING_RESULTS, POST_THEM) } else { standing }
        }
        Some(Delay::Breach { results, is_overdue }) => {
            let waiting = format!(
                "The newest period passes `max_drawdown_limit`, so trading has stopped. The model is not retired yet, \
                 because these results are missing: {results}."
            );
            let standing = Standing { waiting: Some(waiting), ..kept };
            if is_overdue { in_review(standing, evaluation, MISSING_RESULTS, POST_THEM) } else { standing }
        }
        Some(Delay::DayNotOver) => {
            let standing = Standing { waiting: Some(waiting("the day is not over")), ..kept };
            in_review(
                standing,
                evaluation,
                DAY_NOT_OVER,
                "It will be, unless the day's later trades undo it.",
            )
        }
        Some(Delay::Loading) => {
            Standing { waiting: Some(waiting("its history still lacks symbols")), ..kept }
        }
        Some(Delay::Provisional) => Standing {
            waiting: Some(waiting("more of its history may be on its way")),
            before_provisional: Some((kept.status, kept.reasons)),
            ..evaluated
        },
    }
}

/// Puts a standing whose retirement waits up for review, with the wait as its first reason.
fn in_review(mut standing: Standing, evaluation: &Evaluation, rule: &str, advice: &str) -> Standing {
    let since = evaluation.reasons.first().and_then(|reason| reason.since);
    let message = format!("{} {advice}", standing.waiting.as_deref().unwrap_or_default());
    standing.status = Status::Review;
    standing.reasons.retain(|reason| reason.rule != rule);
    standing.reasons.insert(0, Reason { rule: rule.to_owned(), action: Action::Review, since, message });
    standing
}

/// Whether the status is the same, but has a further cause that people must hear of.
fn has_new_cause(old: &Standing, new: &Standing, decided: Option<DecisionAction>) -> bool {
    let is_news = |Reason { rule, action, since, .. }: &Reason| {
        let has_fired_anew = old.acknowledged && *since > old.as_of;
        ([MISSING_RESULTS, DAY_NOT_OVER].contains(&rule.as_str())
            || is_further_cause(rule, *action, new.status, old.acknowledged))
            && (has_fired_anew || old.reasons.iter().all(|known| known.rule != *rule))
    };
    let is_by_hand = matches!(decided, Some(DecisionAction::Retire | DecisionAction::RegimeBreak));
    let is_same = [old.status, old.announced(), new.announced()] == [new.status; 3];
    is_same && !is_by_hand && new.reasons.iter().any(is_news)
}

/// Gives `model.resized` if the size has moved far enough, unless more rows may be on their way.
fn announce_size(old: &Standing, new: &mut Standing) -> Option<EventType> {
    // A model that was last evaluated before there were sizes has not changed by being given one.
    let first = if old.headline.is_some() { new.size() } else { 1.0 };
    let announced = old.announced_size.unwrap_or(first);
    new.announced_size = Some(announced);
    // A stop is sure whatever rows come, once no retirement is waiting for them.
    let is_loading = new.arrivals.load.is_some() && !new.stopped;
    if is_loading
        || new.settling
        || new.waiting.is_some()
        || (new.size() - announced).abs() < ANNOUNCED_RESIZING
    {
        return None;
    }
    new.announced_size = Some(new.size());
    Some(EventType::Resized)
}

/// `is_current` is unknown while a model has no rhythm to be judged by.
fn next_feed(feed: Feed, is_current: Option<bool>, is_watched: bool) -> (Feed, Option<EventType>) {
    match (feed, is_current) {
        (Feed::Silent, Some(true)) => (Feed::Current, Some(EventType::Resumed)),
        (_, Some(true)) => (Feed::Current, None),
        (Feed::Current, Some(false)) if is_watched => (Feed::Silent, Some(EventType::Stale)),
        _ => (feed, None),
    }
}

fn status_event(old: Status, new: Status, is_reinstated: bool, has_new_cause: bool) -> Option<EventType> {
    match (old, new) {
        _ if old == new && !has_new_cause => None,
        (_, Status::Retire) => Some(EventType::Retire),
        (Status::Retire | Status::Review, _) if is_reinstated => Some(EventType::Reinstated),
        (_, Status::Review) => Some(EventType::Review),
        (Status::Review, _) => Some(EventType::Recovered),
        _ => None,
    }
}

fn event(event_type: EventType, before: &Listed, new: &Standing) -> Event {
    let status = new.announced();
    let (previous, reasons) = match event_type {
        EventType::Stale => (status, vec![silence(new)]),
        EventType::Resumed | EventType::Resized => (status, Vec::new()),
        _ => (before.standing.announced(), new.reasons.clone()),
    };
    let data = EventData {
        model: before.model.id.clone(),
        status,
        previous,
        as_of: new.as_of,
        reasons,
        size: Some(new.size()),
        challenger: None,
        previous_size: (event_type == EventType::Resized)
            .then(|| before.standing.announced_size.unwrap_or(1.0)),
    };
    Event { event_type, timestamp: before.model.read_at.utc(), data }
}

fn silence(standing: &Standing) -> Reason {
    let last = standing.as_of.map_or_else(String::new, |as_of| format!(" The last one scored is {as_of}."));
    Reason {
        rule: "stale".to_owned(),
        action: Action::Review,
        since: standing.as_of,
        message: format!(
            "Periods that this model usually reports have passed in silence.{last} Check its feed."
        ),
    }
}
