//! Sums an account's trades, cash flows and marks by date.

use chrono_tz::Tz;
use foldhash::HashMap;

use crate::domain::{AccountDay, AccountEntry, EntryKind, Time, TradeTotals};

/// A sum of money in whole trillionths. Integers add up to the same total in any order, which floats do not.
#[derive(Debug, Clone, Copy, Default)]
struct ExactSum(i128);

impl ExactSum {
    const SCALE: f64 = 1e12;

    fn add(&mut self, money: f64) {
        self.0 += (money * Self::SCALE).round() as i128;
    }

    fn get(self) -> f64 {
        self.0 as f64 / Self::SCALE
    }
}

/// The dates on which anything happened, in order.
pub fn days<'a>(
    entries: impl IntoIterator<Item = &'a AccountEntry, IntoIter: Clone>,
    timezone: Option<Tz>,
) -> Vec<AccountDay> {
    running_days(entries, timezone).iter().map(RunningDay::summed).collect()
}

/// As [`days`], ready to take more entries.
pub fn running_days<'a>(
    entries: impl IntoIterator<Item = &'a AccountEntry, IntoIter: Clone>,
    timezone: Option<Tz>,
) -> Vec<RunningDay> {
    let (entries, mut days) = (entries.into_iter(), HashMap::default());
    let is_mark = |entry: &&AccountEntry| entry.kind == EntryKind::Mark;
    for entry in entries.clone().filter(is_mark).chain(entries.filter(|entry| !is_mark(entry))) {
        let day = days.entry(entry.date(timezone)).or_insert_with_key(|date| RunningDay::empty(*date));
        day.add(entry, timezone).expect("the marks come first");
    }
    let mut days: Vec<_> = days.into_values().collect();
    days.sort_unstable_by_key(|day| day.date);
    days
}

/// The sums of one date, kept so that a further entry costs the same however many the date has.
#[derive(Debug, Clone, Copy, Default)]
pub struct RunningDay {
    pub date: Time,
    counts: TradeTotals,
    won: ExactSum,
    lost: ExactSum,
    deposits: ExactSum,
    withdrawals: ExactSum,
    /// The instant and the equity of the last mark.
    mark: Option<(Time, f64)>,
    /// The profits and cash flows up to that mark.
    before_mark: ExactSum,
    unmarked_profit: ExactSum,
    /// The instant of its latest trade or cash flow.
    latest: Option<Time>,
}

impl RunningDay {
    pub fn empty(date: Time) -> Self {
        Self { date, ..Self::default() }
    }

    /// Takes in an entry of its date. Gives nothing, and changes nothing, for a last mark that is earlier than a
    /// trade or a cash flow already taken in, since the sums do not say which of those came before it.
    pub fn add(&mut self, entry: &AccountEntry, timezone: Option<Tz>) -> Option<()> {
        let instant = entry.time.instant(timezone);
        match entry.kind {
            // A mark with no time of day is for the day's end.
            EntryKind::Mark if entry.time.is_date() => self.add_mark(Time::MAX, entry.money)?,
            EntryKind::Mark => self.add_mark(instant, entry.money)?,
            _ => self.add_money(instant, entry),
        }
        Some(())
    }

    fn add_mark(&mut self, instant: Time, equity: f64) -> Option<()> {
        if Some((instant, equity)) > self.mark {
            if Some(instant) < self.latest {
                return None;
            }
            self.mark = Some((instant, equity));
            self.before_mark = ExactSum(self.won.0 - self.lost.0 + self.deposits.0 - self.withdrawals.0);
            self.unmarked_profit = ExactSum::default();
        }
        Some(())
    }

    /// For a trade or a cash flow.
    fn add_money(&mut self, instant: Time, entry: &AccountEntry) {
        self.latest = self.latest.max(Some(instant));
        let net = entry.net();
        let is_marked = self.mark.is_some_and(|(marked_at, _)| instant <= marked_at);
        if is_marked {
            self.before_mark.add(net);
        }
        if entry.kind == EntryKind::CashFlow {
            return if net > 0.0 { self.deposits.add(net) } else { self.withdrawals.add(-net) };
        }
        if !is_marked {
            self.unmarked_profit.add(net);
        }
        self.counts.count += 1;
        if net > 0.0 {
            self.counts.wins += 1;
            self.won.add(net);
        } else if net < 0.0 {
            self.counts.losses += 1;
            self.lost.add(-net);
        }
    }

    pub fn summed(&self) -> AccountDay {
        AccountDay {
            date: self.date,
            trades: TradeTotals { won: self.won.get(), lost: self.lost.get(), ..self.counts },
            deposits: self.deposits.get(),
            withdrawals: self.withdrawals.get(),
            marked: self.mark.map(|(_, equity)| equity - self.before_mark.get()),
            unmarked_profit: self.unmarked_profit.get(),
        }
    }
}
