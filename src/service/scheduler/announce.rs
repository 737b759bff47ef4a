//! Turns the fold's result into what is stored and announced. The hold on `retire`, the quiet spell and
//! staleness live here, because they need a memory or a clock. The clock is the model's `read_at`.

use std::time::Duration;

use crate::domain::{Action, DecisionAction, Event, EventData, EventType, Reason, Status, Time};
use crate::rules::{Policy, Standing};
use crate::store::standings::{Announced, Feed, Listed};

#[derive(Debug)]
pub struct Announcement {
    pub standing: Announced,
    pub events: Vec<Event>,
    /// When time alone could change it.
    pub due_at: Option<Time>,
}

/// Holds back a change that the newest period's remaining symbols could undo, until no row has come
/// for `quiet`.
pub fn when_quiet(before: &Listed, policy: &Policy, mut standing: Standing, quiet: Duration) -> Announcement {
    let old = &before.standing;
    let quiet_at = Time(before.model.progress.written_at.unwrap_or_default().0 + quiet.as_micros() as i64);
    let would_change = standing.status != old.status && old.status != Status::Retire;
    // It always looks twice, since the first look may see rows that are newer than `written_at`.
    let is_quiet = old.settling && before.model.read_at >= quiet_at;
    if !standing.provisional || !would_change || is_quiet {
        return at_once(before, policy, standing, None);
    }
    (standing.status, standing.reasons) = (old.status, old.reasons.clone());
    let mut announcement = at_once(before, policy, standing, None);
    announcement.standing.settling = true;
    announcement.due_at = Some(quiet_at);
    announcement
}

/// `decided` is the decision that `standing` is the first to reflect, if any.
pub fn at_once(
    before: &Listed,
    policy: &Policy,
    standing: Standing,
    decided: Option<DecisionAction>,
) -> Announcement {
    let (old, now) = (&before.standing, before.model.read_at);
    let reinstated = decided == Some(DecisionAction::Reinstate);
    let held = old.status == Status::Retire && standing.status != Status::Retire && !reinstated;
    let status = if held { Status::Retire } else { standing.status };
    let paused_at = match decided {
        Some(DecisionAction::Pause) => Some(now),
        _ => old.paused_at.filter(|&paused_at| before.model.progress.written_at <= Some(paused_at)),
    };
    // Nobody waits to hear from a retired model.
    let is_watched = paused_at.is_none() && status != Status::Retire;
    let (feed, feed_event) =
        next_feed(old.feed, standing.stale_at.map(|stale_at| now < stale_at), is_watched);
    let mut new = Announced {
        status,
        as_of: standing.as_of,
        reasons: if held { old.reasons.clone() } else { standing.reasons },
        held,
        settling: false,
        acknowledged: decided == Some(DecisionAction::Acknowledge)
            || (old.acknowledged && status == old.status),
        stopped: false,
        feed,
        paused_at,
        policy_version: policy.version.clone(),
        headline: Some(standing.headline),
    };
    new.stopped = !policy.allows_trading(status, new.is_stale());

    let event = |event_type| {
        let (previous, reasons) = match event_type {
            EventType::Stale => (status, vec![silence(&new)]),
            EventType::Resumed => (status, Vec::new()),
            _ => (old.status, new.reasons.clone()),
        };
        let data = EventData { model: before.model.id.clone(), status, previous, as_of: new.as_of, reasons };
        Event { event_type, timestamp: now.utc(), data }
    };
    let events =
        [feed_event, status_event(old.status, status, reinstated)].into_iter().flatten().map(event).collect();
    let due_at = standing.stale_at.filter(|_| feed == Feed::Current && is_watched);
    Announcement { standing: new, events, due_at }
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

fn status_event(old: Status, new: Status, reinstated: bool) -> Option<EventType> {
    match (old, new) {
        _ if old == new => None,
        (_, Status::Retire) => Some(EventType::Retire),
        (Status::Retire | Status::Review, _) if reinstated => Some(EventType::Reinstated),
        (_, Status::Review) => Some(EventType::Review),
        (Status::Review, _) => Some(EventType::Recovered),
        _ => None,
    }
}

fn silence(standing: &Announced) -> Reason {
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
