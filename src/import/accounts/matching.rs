//! Finds which incoming entries are stored already, and which contradict a stored one.
//!
//! An id names an entry, and a mark's time names the mark. A file may have no ids and still be imported again,
//! so its entries are also paired, one to one, with stored ones of the same time, symbol and sum.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use chrono_tz::Tz;
use foldhash::{HashMap, HashMapExt, HashSet};

use super::EntrySource;
use crate::domain::{AccountEntry, Choice, EntryKind, Refusal, Stamp, Time, remedy};

/// Sums of money are compared to eight decimals, which is a satoshi.
const STEPS_IN_ONE: f64 = 1e8;
const MINUTE: i64 = 60 * Time::SECOND;
/// Time zones differ by multiples of this.
const ZONE_STEP: i64 = 15 * MINUTE;
/// This many trades that equal stored ones but for their ids, or one shift in time, are no coincidence.
const TWINS_TO_DOUBT: usize = 3;

/// What to write for a batch.
#[derive(Debug, Default)]
pub struct EntryChanges {
    /// The new entries, and what the replaced ones become.
    pub added: Vec<AccountEntry>,
    pub replaced: Vec<Replacement>,
    /// Those that were stored already, whether or not they gain a label.
    pub unchanged: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Replacement {
    /// Places among the stored entries, and in [`EntryChanges::added`].
    pub old: usize,
    pub new: usize,
    /// False if the entry only gains an id, a symbol or an opening time.
    pub is_correction: bool,
}

/// Compares a batch with the stored entries that are near it in time or share its ids.
pub struct Matcher<'a> {
    pub stored: &'a [&'a AccountEntry],
    pub source: EntrySource,
    pub timezone: Option<Tz>,
    /// Whether a changed value replaces the stored one, rather than being refused.
    pub correct: bool,
}

/// A field in which two versions of an entry disagree.
struct Difference {
    field: &'static str,
    old: String,
    new: String,
}

impl Difference {
    fn of(field: &'static str, old: impl ToString, new: impl ToString) -> Option<Self> {
        Some(Self { field, old: old.to_string(), new: new.to_string() })
    }
}

type Filter = fn(&AccountEntry) -> bool;

/// Which stored entry each incoming one stands for.
struct Pairs<'a> {
    incoming: &'a [AccountEntry],
    stored: &'a [&'a AccountEntry],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Pairs the entries that are still single and have the same key. One with no key stays single.
    fn join<K: Hash + Eq>(
        &mut self,
        incoming_key: impl Fn(&'a AccountEntry) -> Option<K>,
        stored_key: impl Fn(&'a AccountEntry) -> Option<K>,
    ) {
        let mut waiting: HashMap<K, Vec<usize>> = HashMap::default();
        for (place, entry) in self.stored.iter().enumerate().rev().filter(|(at, _)| !self.is_taken[*at]) {
            stored_key(entry).into_iter().for_each(|key| waiting.entry(key).or_default().push(place));
        }
        if waiting.is_empty() {
            return;
        }
        let singles = self.incoming.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none());
        for (entry, partner) in singles {
            *partner = incoming_key(entry).and_then(|key| waiting.get_mut(&key)?.pop());
            partner.iter().for_each(|&place| self.is_taken[place] = true);
        }
    }

    /// As [`Self::join`], for trades and cash flows whose symbols and ids do not tell them apart. Different ids
    /// do, unless the batch is a statement: it would list the stored one too, if that were another.
    fn join_alike<K: Hash + Eq>(&mut self, source: EntrySource, key: impl Fn(&'a AccountEntry) -> K) {
        let (any, unnamed, no_symbol): (Filter, Filter, Filter) =
            (|_| true, |it| it.id.is_none(), |it| it.symbol.is_none());
        let by_id: &[_] =
            if source == EntrySource::Statement { &[[any, any]] } else { &[[any, unnamed], [unnamed, any]] };
        for (has_same_symbol, symbols) in
            [(true, [any, any]), (false, [any, no_symbol]), (false, [no_symbol, any])]
        {
            for ids in by_id {
                let key_on = |side: usize, entry: &'a AccountEntry| {
                    let may_pair = entry.kind != EntryKind::Mark && ids[side](entry) && symbols[side](entry);
                    may_pair.then(|| (key(entry), has_same_symbol.then_some(&entry.symbol)))
                };
                self.join(|entry| key_on(0, entry), |entry| key_on(1, entry));
            }
        }
    }

    /// How many different keys both a single incoming entry and a single stored one have.
    fn shared_keys<K: Hash + Eq>(&self, key: impl Fn(&'a AccountEntry) -> K) -> usize {
        let stored = self.stored.iter().zip(&self.is_taken).filter(|(_, is_taken)| !**is_taken);
        let mut keys: HashSet<K> = stored.map(|(entry, _)| key(entry)).collect();
        let incoming = self.incoming.iter().zip(&self.partners).filter(|(_, partner)| partner.is_none());
        incoming.filter(|(entry, _)| keys.remove(&key(entry))).count()
    }

    /// The time by which single trades all differ from single stored ones with the same profits, as they do
    /// when a list is exported again in another time zone.
    fn shift(&self, timezone: Option<Tz>) -> Option<i64> {
        let by_unique_profit = |entries: &mut dyn Iterator<Item = &AccountEntry>| {
            let mut times = HashMap::<i128, Option<Time>>::default();
            for trade in entries.filter(|entry| entry.kind == EntryKind::Trade) {
                let time = Some(trade.time.instant(timezone));
                times.entry(in_steps(trade.net())).and_modify(|seen| *seen = None).or_insert(time);
            }
            times
        };
        let single = self.stored.iter().zip(&self.is_taken).filter(|(_, is_taken)| !**is_taken);
        let stored = by_unique_profit(&mut single.map(|(entry, _)| *entry));
        let single =
            self.incoming.iter().zip(&self.partners).filter(|(it, to)| to.is_none() && it.id.is_none());
        let mut counts = HashMap::<i64, usize>::default();
        for (profit, time) in by_unique_profit(&mut single.map(|(entry, _)| entry)) {
            let shift = time.zip(stored.get(&profit).copied().flatten()).map(|(new, old)| new.0 - old.0);
            shift.into_iter().for_each(|shift| *counts.entry(shift).or_default() += 1);
        }
        let twins: usize = counts.values().sum();
        counts.retain(|shift, _| *shift != 0 && shift % ZONE_STEP == 0 && shift.abs() < Time::DAY);
        let (shift, count) = counts.into_iter().max_by_key(|&(shift, count)| (count, shift))?;
        (count >= TWINS_TO_DOUBT && 3 * count > twins).then_some(shift)
    }
}

impl Matcher<'_> {
    pub fn sort_out(&self, incoming: Vec<AccountEntry>) -> Result<EntryChanges, Refusal> {
        if self.stored.is_empty() {
            return Ok(EntryChanges { added: incoming, ..EntryChanges::default() });
        }
        // A spreadsheet drops seconds, and a platform's list may drop what its webhook sent.
        let precision = match self.source {
            EntrySource::Post => Time::SECOND,
            _ => precision(incoming.iter()).max(precision(self.stored.iter().copied())),
        };
        let partners = self.pair(&incoming, precision)?;
        let mut changes = EntryChanges::default();
        for (mut entry, partner) in incoming.into_iter().zip(partners) {
            if let Some(old) = partner {
                let stored = self.stored[old];
                let difference = self.difference(stored, &entry, precision);
                entry = match &difference {
                    Some(difference) if !self.correct => return Err(conflict(stored, difference)),
                    Some(_) => with_labels_of(entry, stored),
                    None => with_labels_of(stored.clone(), &entry),
                };
                changes.unchanged += usize::from(difference.is_none());
                if entry == *stored {
                    continue;
                }
                changes.replaced.push(Replacement {
                    old,
                    new: changes.added.len(),
                    is_correction: difference.is_some(),
                });
            }
            changes.added.push(entry);
        }
        Ok(changes)
    }

    fn pair(&self, incoming: &[AccountEntry], precision: i64) -> Result<Vec<Option<usize>>, Refusal> {
        let Self { stored, source, timezone, .. } = *self;
        let mut pairs = Pairs {
            incoming,
            stored,
            partners: vec![None; incoming.len()],
            is_taken: vec![false; stored.len()],
        };
        pairs.join(|entry| entry.identity(timezone), |entry| entry.identity(timezone));
        if source == EntrySource::Post || pairs.is_taken.iter().all(|is_taken| *is_taken) {
            return Ok(pairs.partners);
        }
        let place = |entry: &AccountEntry| {
            let time =
                if precision == Time::DAY { entry.date(timezone) } else { entry.time.instant(timezone) };
            (entry.kind, time.0.div_euclid(precision))
        };
        pairs.join_alike(source, |entry| (place(entry), in_steps(entry.net())));
        // A person may have recorded a deposit by its date alone, before a statement gave its time.
        let on_date = |entry: &AccountEntry| (entry.kind, entry.date(timezone), in_steps(entry.net()));
        let is_vague = |it: &AccountEntry| it.kind != EntryKind::Mark && it.time.is_date() && it.id.is_none();
        pairs.join(
            |entry| (!entry.time.is_date()).then(|| on_date(entry)),
            |entry| is_vague(entry).then(|| on_date(entry)),
        );
        let twins = pairs.shared_keys(|entry| (place(entry), in_steps(entry.net()), &entry.symbol));
        if precision < Time::DAY && twins >= TWINS_TO_DOUBT {
            return Err(renamed(twins));
        }
        if let Some(shift) = pairs.shift(timezone) {
            return Err(shifted(shift));
        }
        // What is left at one time has changed its value. A date holds many trades, so there that follows
        // only if the file repeats others.
        if precision < Time::DAY || pairs.is_taken.contains(&true) {
            pairs.join_alike(source, place);
        }
        Ok(pairs.partners)
    }

    fn difference(&self, old: &AccountEntry, new: &AccountEntry, precision: i64) -> Option<Difference> {
        let is_same_time = |old: Stamp, new: Stamp| match old.is_date() || new.is_date() {
            true => old.clock(self.timezone).day() == new.clock(self.timezone).day(),
            false => (old.instant(self.timezone).0 - new.instant(self.timezone).0).abs() < precision,
        };
        let is_post = self.source == EntrySource::Post;
        let is_same_money = is_same_sum(old.money, new.money);
        // A list of fills that begins after a position was opened lacks the fee for opening it.
        let lacks_fees =
            self.source == EntrySource::Statement && new.opened.is_none() && new.fees.abs() < old.fees.abs();
        if !is_same_time(old.time, new.time) {
            return Difference::of("time", old.time, new.time);
        }
        if is_post || !is_same_sum(old.net(), new.net()) {
            if !is_same_money {
                return Difference::of(old.kind.money_field(), old.money, new.money);
            }
            if !is_same_sum(old.fees, new.fees) && !lacks_fees {
                return Difference::of("fees", old.fees, new.fees);
            }
        }
        if !old.symbol.is_none() && !new.symbol.is_none() && old.symbol != new.symbol {
            return Difference::of("symbol", old.symbol.as_str(), new.symbol.as_str());
        }
        let (old, new) = old.opened.zip(new.opened).filter(|&(old, new)| !is_same_time(old, new))?;
        Difference::of("opened", old, new).filter(|_| is_post)
    }
}

/// Removes the entries that repeat an earlier one, and counts them. Refuses two that share an id but differ.
pub(super) fn drop_repeats(entries: &mut Vec<AccountEntry>, timezone: Option<Tz>) -> Result<usize, Refusal> {
    let strict = Matcher { stored: &[], source: EntrySource::Post, timezone, correct: false };
    let named = entries.iter().filter(|entry| entry.id.is_some()).count();
    let (mut seen, mut repeats) = (HashMap::<_, &AccountEntry>::with_capacity(named), Vec::new());
    for (place, entry) in entries.iter().enumerate() {
        match entry.identity(timezone).map(|identity| seen.entry(identity)) {
            None => {}
            Some(Entry::Vacant(slot)) => drop(slot.insert(entry)),
            Some(Entry::Occupied(first)) => match strict.difference(first.get(), entry, Time::SECOND) {
                Some(difference) => return Err(clash(entry, &difference)),
                None => repeats.push(place),
            },
        }
    }
    drop(seen);
    let mut places = 0..;
    entries.retain(|_| places.next().is_none_or(|place| repeats.binary_search(&place).is_err()));
    Ok(repeats.len())
}

/// A day, a minute or a second: the longest of which all these times are whole multiples.
fn precision<'a>(entries: impl Iterator<Item = &'a AccountEntry>) -> i64 {
    let of_stamp = |stamp: Stamp| match stamp {
        Stamp::Date(_) => Time::DAY,
        _ if stamp.instant(None).0 % MINUTE == 0 => MINUTE,
        _ => Time::SECOND,
    };
    let trades = entries.filter(|entry| entry.kind != EntryKind::Mark);
    trades.map(|entry| of_stamp(entry.time)).min().unwrap_or(Time::SECOND)
}

fn in_steps(money: f64) -> i128 {
    (money * STEPS_IN_ONE).round() as i128
}

/// True also where only the order of some additions, or a spreadsheet's 15 digits, sets the two apart.
fn is_same_sum(one: f64, other: f64) -> bool {
    (one - other).abs() <= (0.99 / STEPS_IN_ONE).max(1e-14 * one.abs())
}

/// An absent value never erases one.
fn with_labels_of(entry: AccountEntry, other: &AccountEntry) -> AccountEntry {
    AccountEntry {
        id: entry.id.or_else(|| other.id.clone()),
        symbol: if entry.symbol.is_none() { other.symbol.clone() } else { entry.symbol },
        opened: entry.opened.or(other.opened),
        ..entry
    }
}

fn named(entry: &AccountEntry) -> String {
    match &entry.id {
        Some(id) => format!("the {} with id {id:?}", entry.kind.noun()),
        None => format!("the {} of {}", entry.kind.noun(), entry.time),
    }
}

fn conflict(stored: &AccountEntry, Difference { field, old, new }: &Difference) -> Refusal {
    let if_another = match stored.kind {
        EntryKind::Mark => String::new(),
        kind => format!("if this is another {}, give the two different ids; ", kind.noun()),
    };
    Refusal::conflict("conflict", format!("{old} is already stored for {}", named(stored)))
        .field(*field)
        .value(new)
        .remedy(remedy![if_another, "to replace it, send it again with ", Choice::Correct])
}

fn clash(entry: &AccountEntry, Difference { field, old, new }: &Difference) -> Refusal {
    let refusal = Refusal::conflict("conflict", format!("{} comes twice, first with {old}", named(entry)));
    refusal.field(*field).value(new).remedy(match entry.kind {
        EntryKind::Mark => remedy!["leave out one of the two"],
        _ => remedy!["give each its own id, or leave the ids unread with ", Choice::Column.of("ignore=NAME")],
    })
}

fn shifted(shift: i64) -> Refusal {
    let (hours, way) = (shift.abs() as f64 / Time::HOUR as f64, if shift > 0 { "later" } else { "earlier" });
    let cause = format!(
        "these trades are stored already, but here they close {hours} h {way}, so they would count twice"
    );
    Refusal::conflict("shifted_times", cause)
        .field("time")
        .remedy("export them in the same time zone as before")
}

fn renamed(count: usize) -> Refusal {
    let cause =
        format!("{count} of these trades equal stored ones in all but their ids, so they would count twice");
    Refusal::conflict("other_ids", cause).field("id").remedy(remedy![
        "if they are the same trades, leave the ids unread with ",
        Choice::Column.of("ignore=id"),
        "; if they are others, post them to /v1/models/{id}/trades"
    ])
}
