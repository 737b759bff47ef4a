//! Judges a batch against what is stored: what is new, what completes a row, and what contradicts one.

use super::lateness;
use crate::api::Receipt;
use crate::domain::{
    AfterScoring, Arrival, Choice, Number, Period, Phase, Refusal, Row, RowField, Settings, Symbol, Time,
    remedy,
};
use crate::input::{self, Admitted, Merged, OnConflict, Origin};
use crate::scoring::kinds::is_scored;
use crate::scoring::premature::happens_at;
use crate::store::ModelKey;
use crate::store::observations::{Span, StoredRow};
use crate::store::progress::Progress;

/// Up to this many rows are looked up one by one, since they may lie years apart.
const SEPARATE_LOOKUPS: usize = 64;
/// The furthest that a future outcome may lie past the last row. No market shuts this long, so more is a mistyped year.
const LONGEST_LEAP_DAYS: i64 = 200;
/// A posted return that differs from the derived one by less than this share of it is the same return.
const ROUNDING: f64 = 1e-9;

/// What is stored for one model, as far as a batch could touch it.
pub struct Ledger<'a> {
    pub settings: &'a Settings,
    pub progress: Progress,
    /// Sorted by time and symbol. It holds at least the rows in the batch's [`spans`].
    pub stored: &'a [StoredRow],
    /// For each stored row, the outcome that it is scored by. Empty unless outcomes come from prices.
    pub derived: &'a [Number],
}

/// What to write for a batch.
#[derive(Debug, Default)]
pub struct Changes {
    /// The new revisions of rows, sorted by time and symbol.
    pub entries: Vec<StoredRow>,
    /// The rows that were corrected, as they were, and the places in `entries` of what they become.
    pub corrected: Vec<(Row, usize)>,
    /// The same, for scored rows that were given a value which they lacked, such as their cost.
    pub amended: Vec<(Row, usize)>,
    pub receipt: Receipt,
    /// The model's progress once the entries are written.
    pub progress: Progress,
}

/// Where the stored rows that bear on a batch lie. There are none for rows past the model's last time.
pub fn spans(model: ModelKey, progress: &Progress, admitted: &Admitted) -> Vec<Span> {
    let Some(last_stored) = progress.last_time() else { return Vec::new() };
    let span = |first: &Row, last: &Row| {
        let (first, last) = if has_many_names(admitted.period) {
            let around = |row: &Row| input::period_span(admitted.period, row.time);
            ((around(first).start, Symbol::default()), (around(last).end, Symbol::default()))
        } else {
            ((first.time, first.symbol.clone()), (last.time, last.symbol.clone()))
        };
        (first.0 <= last_stored).then_some(Span::new(model, first, last))
    };
    let mut spans = Vec::new();
    for rows in [&admitted.backtest.rows, &admitted.live.rows] {
        match rows.as_slice() {
            [first, .., last] if rows.len() > SEPARATE_LOOKUPS => spans.extend(span(first, last)),
            _ => spans.extend(rows.iter().filter_map(|row| span(row, row))),
        }
    }
    spans.dedup_by(|a, b| a.first == b.first && a.last == b.last);
    spans
}

/// Whether a live batch's [`spans`] may hold far more rows than it has.
pub fn may_span_much(Admitted { live, .. }: &Admitted) -> bool {
    matches!(&live.rows[..], [first, .., last] if live.rows.len() > SEPARATE_LOOKUPS && first.time != last.time)
}

/// Whether two different times can fall in one period, as two dates of a month do.
fn has_many_names(period: Period) -> bool {
    !matches!(period, Period::Day | Period::Event)
}

/// Rewords a conflict in a daily model whose batch gave times of day. The two rows may be separate intraday
/// periods, and the usual advice, to correct the row, would lose the first.
fn doubt_period(refusal: Refusal, admitted: &Admitted) -> Refusal {
    if refusal.code != "conflict" || !admitted.dropped_clocks {
        return refusal;
    }
    let advice = format!(
        "the model's `period` is {}, so a date holds one row; if this is another time of that day, use a model \
         with a shorter `period`; only to replace the stored value, send it again with ",
        admitted.period
    );
    refusal.remedy(remedy![advice, Choice::Correct])
}

impl Ledger<'_> {
    pub fn judge(&self, admitted: &Admitted, on_conflict: OnConflict, now: Time) -> Result<Changes, Refusal> {
        let mut changes = Changes { progress: self.progress, ..Changes::default() };
        changes.entries.reserve(admitted.backtest.rows.len() + admitted.live.rows.len());
        changes.receipt.unchanged = admitted.repeats;
        let mut place = 0;
        for (phase, batch) in [(Phase::Backtest, &admitted.backtest), (Phase::Live, &admitted.live)] {
            for (row, origin) in batch.rows.iter().zip(&batch.origins) {
                place +=
                    self.stored[place..].iter().take_while(|stored| stored.row.key() < row.key()).count();
                let judged = self
                    .check_phase(phase, row.time)
                    .and_then(|()| self.check_spacing(place, row.time))
                    .and_then(|()| match (phase, on_conflict) {
                        (Phase::Live, OnConflict::Refuse) => self.check_leap(&changes.progress, row, now),
                        _ => Ok(()),
                    })
                    .and_then(|()| self.take(&mut changes, place, phase, row, on_conflict, now));
                judged.map_err(|refusal| Origin::blame(*origin, doubt_period(refusal, admitted)))?;
            }
        }
        changes.receipt.stored = changes.entries.len();
        Ok(changes)
    }

    fn check_phase(&self, phase: Phase, time: Time) -> Result<(), Refusal> {
        let period = self.settings.period();
        let (cause, remedy) = match (phase, self.progress.backtest_end, self.progress.live_start) {
            (Phase::Live, Some(end), _) if time <= end => (
                format!("a live row must come after the backtest, which ends on {}", period.label(end)),
                "leave it out, or replace the backtest with one that ends sooner",
            ),
            (Phase::Backtest, _, Some(start)) if time >= start => (
                format!("a backtest must end before the live rows, which begin on {}", period.label(start)),
                "cut the backtest short of that",
            ),
            _ => return Ok(()),
        };
        Err(Refusal::conflict("backtest_overlap", cause)
            .field("time")
            .value(period.label(time))
            .remedy(remedy))
    }

    /// A period must not be counted twice, as a month would be under two of its dates.
    fn check_spacing(&self, place: usize, time: Time) -> Result<(), Refusal> {
        let period = self.settings.period();
        if !has_many_names(period) {
            return Ok(());
        }
        let span = input::period_span(period, time);
        let mut neighbours =
            self.stored[place.saturating_sub(1)..].iter().take(2).map(|stored| stored.row.time);
        match neighbours.find(|other| *other != time && span.contains(other)) {
            Some(other) => Err(input::second_date(period, other, time)),
            None => Ok(()),
        }
    }

    /// Refuses an outcome with a mistyped year. One that is less far ahead is stored, but waits to be scored.
    fn check_leap(&self, so_far: &Progress, row: &Row, now: Time) -> Result<(), Refusal> {
        let is_foretold = row.realised.is_some() && happens_at(row.time) > now;
        let is_far_back = |last: &Time| row.time.0 - last.0 > LONGEST_LEAP_DAYS * Time::DAY;
        let Some(last) = so_far.last_time().filter(|last| is_foretold && is_far_back(last)) else {
            return Ok(());
        };
        let period = self.settings.period();
        let cause = format!(
            "an outcome dated in the future, more than {LONGEST_LEAP_DAYS} days after the row of {}",
            period.label(last)
        );
        Err(Refusal::invalid("future_outcome", cause)
            .field("time")
            .value(period.label(row.time))
            .remedy(remedy!["check the date; if it is meant, an admin can post it with ", Choice::Correct]))
    }

    /// Adds one row to `changes`, merged with the stored row at `place` if that has the same time and symbol.
    fn take(
        &self,
        changes: &mut Changes,
        place: usize,
        phase: Phase,
        row: &Row,
        on_conflict: OnConflict,
        now: Time,
    ) -> Result<(), Refusal> {
        let stored = self.stored.get(place).filter(|stored| stored.row.key() == row.key());
        let mut entry =
            StoredRow { row: stored.map_or(row, |stored| &stored.row).clone(), phase, revision: 0 };
        if let Some(stored) = stored {
            entry.revision = stored.revision + 1;
            match input::merge(&mut entry.row, row, on_conflict).map_err(|conflict| conflict.refusal())? {
                Merged::Unchanged => {
                    changes.receipt.unchanged += 1;
                    return Ok(());
                }
                Merged::Corrected => changes.corrected.push((stored.row.clone(), changes.entries.len())),
                Merged::Filled if phase == Phase::Live => {
                    let log = match self.judge_addition(place, row, on_conflict)? {
                        Some(AfterScoring::Correction) => Some(&mut changes.corrected),
                        Some(AfterScoring::Audited) => Some(&mut changes.amended),
                        None => None,
                    };
                    log.into_iter().for_each(|log| log.push((stored.row.clone(), changes.entries.len())));
                }
                Merged::Filled => {}
            }
        }
        let call = |row: &Row| (row.forecast, row.position);
        let has_new_call = call(&entry.row) != stored.map(|stored| call(&stored.row)).unwrap_or_default();
        if phase == Phase::Live && has_new_call && row.arrival == Arrival::Unknown {
            // A position that comes in time does not make up for a forecast that came late.
            let was_late = stored.is_some_and(|stored| stored.row.arrival == Arrival::Late);
            entry.row.arrival =
                if was_late { Arrival::Late } else { lateness::arrival(self.settings, &entry.row, now) };
        }
        changes.progress.include(phase, &entry.row);
        changes.entries.push(entry);
        Ok(())
    }

    /// Says whether the values that `incoming` adds to the stored row at `place` are audited or are a correction,
    /// and refuses a correction that was not asked for. Gives `None` if that row has not been scored.
    fn judge_addition(
        &self,
        place: usize,
        incoming: &Row,
        on_conflict: OnConflict,
    ) -> Result<Option<AfterScoring>, Refusal> {
        let stored = &self.stored[place].row;
        let realised = self.derived.get(place).copied().unwrap_or(stored.realised);
        if !is_scored(self.settings.kind, &Row { realised, ..stored.clone() }) {
            return Ok(None);
        }
        let mut outcome = None;
        for field in RowField::ALL {
            let Some(value) = incoming[field].get().filter(|_| stored[field].is_none()) else { continue };
            let kind = match field {
                // A negative cost could erase any loss, and one of all the capital is a sum of money.
                RowField::Cost if !(0.0..1.0).contains(&value) => AfterScoring::Correction,
                RowField::Realised
                    if realised.get().is_some_and(|it| (it - value).abs() <= ROUNDING * it.abs()) =>
                {
                    continue;
                }
                _ => field.after_scoring(),
            };
            if kind == AfterScoring::Correction && on_conflict == OnConflict::Refuse {
                let cause =
                    format!("the row has been scored, and this `{}` would change its result", field.name());
                let advice = match field {
                    RowField::Realised => "leave it to the prices",
                    RowField::Cost if value > 0.0 => "give it as a fraction of capital",
                    _ => "send it before or with the row's return",
                };
                return Err(Refusal::conflict("already_scored", cause)
                    .field(field.name())
                    .value(value)
                    .remedy(remedy![
                        advice,
                        "; to change the result, an admin sends it again with ",
                        Choice::Correct
                    ]));
            }
            outcome = outcome.max(Some(kind));
        }
        Ok(outcome)
    }
}
