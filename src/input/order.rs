//! Puts a batch's rows in the order of their keys, with no key twice. It makes no copy of them, since on a large
//! file fresh memory costs more than the sorting.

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
    rearrange(sorted_places(rows), |one, other| {
        rows.swap(one, other);
        marks.swap(one, other);
        if dropped_clocks {
            instants.swap(one, other);
        }
    });
    let (mut repeats, mut kept, mut first, mut twins) = (0, 0, 0, Twins::default());
    while first < rows.len() {
        let same = first
            ..first + 1 + rows[first + 1..].iter().take_while(|row| row.key() == rows[first].key()).count();
        if same.len() > 1 {
            let instants = instants.get(same.clone()).unwrap_or_default();
            repeats += join(&mut rows[same.clone()], &mut marks[same.clone()], instants, period, &mut twins)?;
        }
        rows.swap(kept, first);
        marks.swap(kept, first);
        (kept, first) = (kept + 1, same.end);
    }
    rows.truncate(kept);
    marks.truncate(kept);
    Ok(repeats)
}

/// Merges rows that share a key into the first of them. Returns how many were mere repeats.
fn join(
    rows: &mut [Row],
    marks: &mut [Provenance],
    instants: &[Time],
    period: Period,
    twins: &mut Twins,
) -> Result<usize, Refusal> {
    let ([first, later @ ..], [first_mark, later_marks @ ..]) = (rows, marks) else { return Ok(0) };
    let clock = |index: usize, mark: Provenance| instants.get(index).copied().filter(|_| !mark.is_date());
    twins.clear();
    twins.add(first, *first_mark, clock(0, *first_mark), Merged::Filled, period)?;
    let mut repeats = 0;
    for (index, (row, &mark)) in (1..).zip(later.iter().zip(&*later_marks)) {
        let merged = merge(first, row, OnConflict::Refuse).and_then(|merged| {
            first_mark.join(mark)?;
            Ok(merged)
        });
        let other_hour = instants.first() != instants.get(index);
        let refusal = |conflict| mark.origin.blame(clash(conflict, first_mark.origin, period, other_hour));
        let merged = merged.map_err(refusal)?;
        twins
            .add(row, mark, clock(index, mark), merged, period)
            .map_err(|refusal| mark.origin.blame(refusal))?;
        repeats += usize::from(merged == Merged::Unchanged);
    }
    Ok(repeats)
}

/// Rows that share a key keep their order. Numbers stand for the symbols, since they compare far faster.
fn sorted_places(rows: &[Row]) -> Vec<usize> {
    let mut ranks: HashMap<&Symbol, u32> = HashMap::default();
    let runs = || rows.chunk_by(|a, b| a.symbol == b.symbol);
    ranks.extend(runs().map(|run| (&run[0].symbol, 0)));
    let mut by_name: Vec<_> = ranks.iter_mut().collect();
    by_name.sort_unstable();
    by_name.into_iter().zip(0..).for_each(|((_, rank), place)| *rank = place);

    let mut keys: Vec<(Time, u32, u32)> = Vec::with_capacity(rows.len());
    for run in runs() {
        let rank = ranks[&run[0].symbol];
        keys.extend(run.iter().zip(keys.len() as u32..).map(|(row, place)| (row.time, rank, place)));
    }
    keys.par_sort_by_key(|&(time, rank, _)| (time, rank));
    keys.into_iter().map(|(.., place)| place as usize).collect()
}

/// Makes the swaps that bring to each place the item that stood at `sources[place]`.
fn rearrange(mut sources: Vec<usize>, mut swap: impl FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        // Follows one cycle, and leaves each of its places as its own source.
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}
