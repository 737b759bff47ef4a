//! Tells a history that is being loaded in pieces from one that grows a period at a time.
//!
//! It compares two evaluations' counts of the settled periods, which are too old for any result to be awaited.
//! A hole is a result that such a period lacks, or a period that has none.

use crate::domain::Time;
use crate::rules::Evaluation;
use crate::scoring::attendance::{GRACE_PERIODS, ResultCounts};
use crate::store::standings::{Feed, Load, Standing};

/// A batch of many periods is ragged once it has a hole for this many results. Holidays stay within that.
const RESULTS_A_HOLE: u64 = 5;
/// A piece lacks most symbols when it has this many absent results for each that came.
const ABSENT_A_RESULT: u64 = 2;
/// Symbols that come and go more often than once in this many results trade now and then, and are not lacking.
const RESULTS_A_RETURN: u64 = 5;

/// The load that is under way after the rows that `new` is the first to see. A further piece extends it `until`.
pub fn follow_load(old: &Standing, new: &Evaluation, now: Time, until: Time) -> Option<Load> {
    let (before, completeness) = (&old.arrivals, &new.completeness);
    let under_way = before.load.filter(|load| now < load.until);
    let added = completeness.settled.beyond(before.settled);
    let is_first_symbol =
        completeness.has_unconfirmed_symbols && completeness.width == 1 && old.feed == Feed::NeverCurrent;
    // An old history whose rows come in no order skips more periods than it has, at first.
    let is_scattered = completeness.skipped > new.headline.periods && old.feed == Feed::NeverCurrent;
    let adds_scattered_period = is_scattered && new.headline.periods > periods_of(old);
    let adds_first_rows = adds_scattered_period || (is_first_symbol && new.last_period > before.last_period);
    if added.results == 0 && !adds_first_rows {
        return under_way.map(|load| match load.lacks_symbols && completeness.is_short_of_symbols {
            true => load,
            false => Load { until: load.until.min(until), lacks_symbols: false, ..load },
        });
    }
    let holes = |counts: ResultCounts| counts.absent + counts.skipped;
    let has_holes = holes(completeness.settled) > 0;
    let is_backfill =
        new.last_period == before.last_period || holes(completeness.settled) < holes(before.settled);
    let is_catch_up = comes_faster_than_the_clock(old, new, now);

    let is_ragged = (added.absent > 0 && completeness.is_short_of_symbols)
        || holes(added) * RESULTS_A_HOLE > added.results;
    // The periods that were the newest before these rows came are settled by them, but are no part of them.
    let earlier_results = periods_of(old).min(GRACE_PERIODS.into()) * u64::from(before.width);
    let lacks_most = is_catch_up
        && added.absent >= ABSENT_A_RESULT * added.results.saturating_sub(earlier_results).max(1)
        && added.irregular * RESULTS_A_RETURN <= added.results;
    let may_add_a_symbol =
        is_backfill && (completeness.width > before.width || completeness.has_unconfirmed_symbols);
    let is_piece = is_first_symbol
        || adds_scattered_period
        || may_add_a_symbol
        || (has_holes && (is_backfill || lacks_most || (is_catch_up && is_ragged)));

    // Other rows keep a load going, as long as more of it may be to come.
    let may_go_on = has_holes
        || (is_backfill && completeness.skipped > 0)
        || (is_catch_up && completeness.has_unconfirmed_symbols);
    let through = match is_piece {
        // One period that comes by itself is a bot's latest result, though the periods before it were history.
        true if is_first_symbol && !adds_scattered_period && new.headline.periods == periods_of(old) + 1 => {
            before.last_period
        }
        true => new.last_period,
        false => under_way.filter(|_| may_go_on)?.through,
    };
    let lacked = under_way.is_some_and(|load| load.lacks_symbols);
    let lacks_symbols = completeness.is_short_of_symbols && (lacks_most || lacked);
    // Symbols that the model is known to have are awaited as long as missing results are.
    let symbols_due = match lacks_most {
        true => Some(Time(now.0 + i64::from(GRACE_PERIODS) * completeness.step)),
        false => under_way.map(|load| load.until),
    };
    let until = symbols_due.filter(|_| lacks_symbols).map_or(until, |due| due.max(until));
    Some(Load { until, through, lacks_symbols })
}

/// Whether many periods came at once, or one came within half a period of the one before.
fn comes_faster_than_the_clock(old: &Standing, new: &Evaluation, now: Time) -> bool {
    new.headline.periods > periods_of(old) + u64::from(GRACE_PERIODS)
        || old.arrivals.advanced_at.is_some_and(|then| now.0 - then.0 < new.completeness.step / 2)
}

pub fn periods_of(standing: &Standing) -> u64 {
    standing.headline.as_ref().map_or(0, |headline| headline.periods)
}
