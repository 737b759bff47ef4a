//! Decides whether a change of status must wait for more rows. An announced retirement holds, so it is
//! announced only once no row that is still to come could undo it. Every wait that lets the model
//! trade ends by itself.

use std::time::Duration;

use super::load::{follow_load, periods_of};
use crate::domain::{Action, Stamp, Status, Time};
use crate::rules::Evaluation;
use crate::scoring::attendance::GRACE_PERIODS;
use crate::service::Service;
use crate::store::models::Model;
use crate::store::standings::{Arrivals, Feed, Listed, Standing};

/// How long to wait for rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Patience {
    /// For more symbols of the period that changed the status.
    pub quiet: Duration,
    /// For the next part of a history that is coming in pieces.
    pub loading: Duration,
}

impl Service {
    pub(in crate::service) fn patience(&self) -> Patience {
        Patience { quiet: self.config.scheduler.quiet, loading: self.config.scheduler.loading }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Delay {
    /// More symbols or trades of the deciding period may be on their way. The status stays as it is.
    Quiet,
    /// These results are missing. The status stays as it is, or once they are overdue it is `review`.
    Missing { results: String, is_overdue: bool },
    /// The same, for results that keep a period from being scored although it passes the hard limit. Trading stops.
    Breach { results: String, is_overdue: bool },
    /// The account's day that would retire it is not over, and its later trades may undo that. The status is `review`.
    DayNotOver,
    /// A history is coming in pieces, and symbols are still to come. The status stays as it is.
    Loading,
    /// A history may be coming in pieces, or may be whole. The status is `retire`, but is not announced or held.
    Provisional,
}

/// Gives what to remember of the rows' arrival, and the delay, if any, with the time to look again.
/// `is_decided` says that a person has just made a decision, which only a retirement by rule may lag behind.
pub fn delay(
    Listed { model, standing: old, .. }: &Listed,
    new: &Evaluation,
    is_decided: bool,
    patience: Patience,
) -> (Arrivals, Option<(Delay, Time)>) {
    let now = model.read_at;
    let hidden_breach = new.completeness.hiding_a_breach.clone().filter(|_| new.status != Status::Retire);
    let is_change =
        (new.status != old.announced() || hidden_breach.is_some()) && old.announced() != Status::Retire;
    let deciding = new.completeness.deciding.map(|deciding| match old.arrivals.deciding {
        Some((same, first_seen)) if same == deciding => (deciding, first_seen),
        _ => (deciding, now),
    });
    let arrivals = Arrivals {
        last_period: new.last_period,
        advanced_at: if new.last_period > old.arrivals.last_period {
            Some(now)
        } else {
            old.arrivals.advanced_at
        },
        settled: new.completeness.settled,
        width: new.completeness.width,
        deciding,
        change_seen_at: is_change.then(|| old.arrivals.change_seen_at.unwrap_or(now)),
        load: follow_load(old, new, now, after(now, patience.loading)),
    };
    let wait = Wait { model, old, new, arrivals: &arrivals, now, patience };
    let quiet = wait.for_other_symbols().filter(|_| !is_decided);
    let delay = match new.status {
        _ if !is_change || new.is_retired_by_hand => None,
        _ if let Some(results) = hidden_breach => wait.for_hidden_breach(results),
        Status::Retire => wait.for_the_day().or_else(|| wait.to_retire(quiet)),
        _ if is_decided => None,
        _ => wait.to_flag_or_clear().or(quiet.filter(|_| wait.is_decided_by_newest_period())),
    };
    // A change that is announced now must not shorten the wait of the next.
    (Arrivals { change_seen_at: arrivals.change_seen_at.filter(|_| delay.is_some()), ..arrivals }, delay)
}

/// A change of status that is not announced yet. Each method gives a reason to wait, and when to look again.
struct Wait<'a> {
    model: &'a Model,
    old: &'a Standing,
    new: &'a Evaluation,
    arrivals: &'a Arrivals,
    now: Time,
    patience: Patience,
}

impl Wait<'_> {
    /// Lasts until the deciding period has had no new result for the quiet spell.
    fn for_other_symbols(&self) -> Option<(Delay, Time)> {
        let Self { old, new, .. } = self;
        let until = after(self.arrivals.deciding?.1, self.patience.quiet);
        // A model's first period cannot show whether its symbol is the only one, and nor can old history.
        let is_unproven = new.headline.periods <= 1 || old.feed == Feed::NeverCurrent;
        let may_have_more =
            new.completeness.width > 1 || (new.completeness.has_unconfirmed_symbols && is_unproven);
        (may_have_more && self.now < until && old.status != new.status).then_some((Delay::Quiet, until))
    }

    /// Lasts until the results come, or a later period's do, since the period is then scored.
    fn for_hidden_breach(&self, results: String) -> Option<(Delay, Time)> {
        let overdue_at = after(self.arrivals.change_seen_at?, self.patience.loading);
        let is_overdue = self.now >= overdue_at;
        Some((Delay::Breach { results, is_overdue }, if is_overdue { Time::MAX } else { overdue_at }))
    }

    /// For a retirement that rests on a day of an account that may get more trades. It lasts until that day is over,
    /// and then until the day has had no new trade for a while, as a bot that catches up posts them one by one.
    fn for_the_day(&self) -> Option<(Delay, Time)> {
        let (day_ends, (deciding, seen_at)) = (self.new.completeness.day_ends?, self.arrivals.deciding?);
        let mut causes = self.new.reasons.iter().filter(|reason| reason.action == Action::Retire);
        let has_earlier_cause =
            causes.any(|cause| cause.since.is_some_and(|since| since.time < deciding.time));
        // A later day's trade ends the day, unless the model's own clock shows that trade to be misdated.
        let is_today = self.model.settings.timezone.is_some()
            && self.model.settings.place(Stamp::Instant { utc: self.now, offset_seconds: 0 })
                == deciding.time;
        let is_open = is_today || self.is_decided_by_newest_period();
        let is_waiting = self.old.arrivals.change_seen_at.is_some();
        if has_earlier_cause || !(is_open || is_waiting || self.may_be_out_of_order(deciding.time)) {
            return None;
        }
        let waits = [
            (Delay::DayNotOver, if is_open { day_ends } else { self.now }),
            (Delay::Quiet, after(seen_at, self.patience.quiet)),
            (Delay::Provisional, after(seen_at, self.patience.loading)),
        ];
        waits.into_iter().find(|(_, until)| self.now < *until)
    }

    /// Whether entries have just been added to an account out of order, or may have been: the day had been scored
    /// before, or is one of the last few. An account's first entries are taken to be whole.
    fn may_be_out_of_order(&self, day: Time) -> bool {
        let has_new_entries =
            self.model.progress.written_at.is_some_and(|then| self.now < after(then, self.patience.loading));
        let is_recent = Some(Time(day.0 + Time::WEEK)) >= self.new.last_period;
        has_new_entries
            && periods_of(self.old) > 0
            && (is_recent || Some(day) <= self.old.arrivals.last_period)
    }

    /// A review can end by itself, so its start or end waits only for rows that are just about to come.
    fn to_flag_or_clear(&self) -> Option<(Delay, Time)> {
        let until = after(self.arrivals.change_seen_at?, self.patience.loading);
        if self.now >= until || self.new.status.max(self.old.announced()) != Status::Review {
            return None;
        }
        if let Some(results) = self.new.completeness.undecided_by() {
            return Some((Delay::Missing { results, is_overdue: false }, until));
        }
        let load = self.arrivals.load.filter(|load| load.lacks_symbols)?;
        Some((Delay::Loading, until.min(load.until)))
    }

    fn to_retire(&self, quiet: Option<(Delay, Time)>) -> Option<(Delay, Time)> {
        let (seen_at, completeness) = (self.arrivals.change_seen_at?, &self.new.completeness);
        let overdue_at = after(seen_at, self.patience.loading);
        let deadline = overdue_at.max(Time(seen_at.0 + i64::from(GRACE_PERIODS) * completeness.step));
        if self.now >= deadline {
            return None;
        }
        if let Some(results) = completeness.undecided_by() {
            let is_overdue = self.now >= overdue_at;
            return Some((
                Delay::Missing { results, is_overdue },
                if is_overdue { deadline } else { overdue_at },
            ));
        }
        quiet.or_else(|| self.for_the_load(overdue_at).map(|(delay, until)| (delay, until.min(deadline))))
    }

    fn for_the_load(&self, overdue_at: Time) -> Option<(Delay, Time)> {
        let (load, completeness) = (self.arrivals.load?, &self.new.completeness);
        if load.lacks_symbols {
            let overdue = Delay::Missing { results: "those of most of its symbols".into(), is_overdue: true };
            return Some(match self.now < overdue_at {
                true => (Delay::Loading, overdue_at.min(load.until)),
                false => (overdue, load.until),
            });
        }
        // A crash through the hard limit is news, not history, if it came after the last piece. So is one that
        // ends the history of a model that is known to have one symbol.
        let has_one_symbol = completeness.width == 1 && !completeness.has_unconfirmed_symbols;
        let is_news = Some(completeness.deciding?.time) > load.through
            || (has_one_symbol && self.is_decided_by_newest_period());
        (!(is_news && completeness.is_limit_sure)).then_some((Delay::Provisional, load.until))
    }

    fn is_decided_by_newest_period(&self) -> bool {
        self.new.completeness.deciding.map(|deciding| deciding.time) == self.new.last_period
    }
}

fn after(time: Time, wait: Duration) -> Time {
    Time(time.0 + wait.as_micros() as i64)
}
