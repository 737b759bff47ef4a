//! Puts a batch's rows in the order of their keys, with no key twice.

use foldhash::HashMap;
use rayon::prelude::*;

use super::merge::{Merged, OnConflict, merge};
use super::packed::Provenance;
use super::twins::{Twins, clash};
use super::values::settle_units;
use crate::domain::{Period, Refusal, Row, Settings, Symbol, Time};

/// Places each time, sorts, and joins rows that share a key. Returns how many were mere repeats.
pub fn put_in_order(
    rows: &mut Vec<Row>,
    marks: &mut Vec<Provenance>,
    settings: &Settings,
    period: Period,
    holds_levels: bool,
    dropped_clocks: bool,
) -> Result<usize, Refusal> {
    // Only times of day in a dated model are needed again, to tell a wrong period from a wrong value.
    let mut instants = Vec::new();
    for (row, mark) in rows.iter_mut().zip(&*marks) {
        let stamp = mark.stamp(row.time);
        if dropped_clocks {
            instants.push(stamp.instant(None));
        }
        row.time = stamp.place(period, settings.timezone);
        if !(Time::MIN..=Time::MAX).contains(&row.time) {
            return Err(mark.origin.blame(super::cells::year_out_of_range().field("time")));
        }
        if !holds_levels && mark.has_fractions() {
            settle_units(row, *mark, settings);
        }
    }
    if rows.is_sorted_by(|a, b| a.key() < b.key()) {
        return Ok(0);
    }
    let keys = sorted_keys(rows);
    let (mut joined, mut joined_marks) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
    let (mut repeats, mut twins) = (0, Twins::default());
    let clock = |place: usize| instants.get(place).copied().filter(|_| !marks[place].is_date());
    for same in keys.chunk_by(|a, b| (a.time, a.symbol) == (b.time, b.symbol)) {
        let first = same[0].place as usize;
        let (mut row, mut mark) = (std::mem::take(&mut rows[first]), marks[first]);
        if same.len() > 1 {
            twins.clear();
            twins.add(&row, mark, clock(first), Merged::Filled, period)?;
        }
        for place in same[1..].iter().map(|key| key.place as usize) {
            let (twin, origin) = (&rows[place], marks[place].origin);
            let merged = merge(&mut row, twin, OnConflict::Refuse).and_then(|merged| {
                mark.join(marks[place])?;
                Ok(merged)
            });
            let other_hour = instants.get(first) != instants.get(place);
            let merged =
                merged.map_err(|conflict| origin.blame(clash(conflict, mark.origin, period, other_hour)))?;
            twins
                .add(twin, marks[place], clock(place), merged, period)
                .map_err(|refusal| origin.blame(refusal))?;
            repeats += usize::from(merged == Merged::Unchanged);
        }
        joined.push(row);
        joined_marks.push(mark);
    }
    (*rows, *marks) = (joined, joined_marks);
    Ok(repeats)
}

/// A row's key and its place among the rows. A number stands for the symbol, since it compares far faster.
struct SortKey {
    time: Time,
    symbol: u32,
    place: u32,
}

/// Rows that share a key keep their order.
fn sorted_keys(rows: &[Row]) -> Vec<SortKey> {
    let mut ranks: HashMap<&Symbol, u32> = HashMap::default();
    let runs = || rows.chunk_by(|a, b| a.symbol == b.symbol);
    ranks.extend(runs().map(|run| (&run[0].symbol, 0)));
    let mut by_name: Vec<_> = ranks.iter_mut().collect();
    by_name.sort_unstable();
    by_name.into_iter().zip(0..).for_each(|((_, rank), place)| *rank = place);

    let mut keys = Vec::with_capacity(rows.len());
    for run in runs() {
        let symbol = ranks[&run[0].symbol];
        keys.extend(run.iter().zip(keys.len() as u32..).map(|(row, place)| SortKey {
            time: row.time,
            symbol,
            place,
        }));
    }
    keys.par_sort_by_key(|key| (key.time, key.symbol));
    keys
}
