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

#[derive(Debug, Clone, Copy, Default)]
struct DaySums {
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
}

impl DaySums {
    /// Whether it is the day's last mark so far. One with no time of day is for the day's end.
    fn take_mark(&mut self, mark: &AccountEntry, timezone: Option<Tz>) -> bool {
        let instant = if mark.time.is_date() { Time::MAX } else { mark.time.instant(timezone) };
        let is_last = Some((instant, mark.money)) > self.mark;
        if is_last {
            self.mark = Some((instant, mark.money));
        }
        is_last
    }

    /// Takes in a trade or a cash flow, once the day's last mark is known.
    fn add(&mut self, entry: &AccountEntry, timezone: Option<Tz>) {
        let net = entry.net();
        let is_marked = self.mark.is_some_and(|(marked_at, _)| entry.time.instant(timezone) <= marked_at);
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

    fn on(&self, date: Time) -> AccountDay {
        AccountDay {
            date,
            trades: TradeTotals { won: self.won.get(), lost: self.lost.get(), ..self.counts },
            deposits: self.deposits.get(),
            withdrawals: self.withdrawals.get(),
            marked: self.mark.map(|(_, equity)| equity - self.before_mark.get()),
            unmarked_profit: self.unmarked_profit.get(),
        }
    }
}

/// The dates on which anything happened, in order.
pub fn days<'a>(
    entries: impl IntoIterator<Item = &'a AccountEntry, IntoIter: Clone>,
    timezone: Option<Tz>,
) -> Vec<AccountDay> {
    let mut sums: HashMap<Time, DaySums> = HashMap::default();
    let entries = entries.into_iter();
    for mark in entries.clone().filter(|entry| entry.kind == EntryKind::Mark) {
        sums.entry(mark.date(timezone)).or_default().take_mark(mark, timezone);
    }
    for entry in entries.filter(|entry| entry.kind != EntryKind::Mark) {
        sums.entry(entry.date(timezone)).or_default().add(entry, timezone);
    }
    let mut days: Vec<_> = sums.into_iter().map(|(date, sums)| sums.on(date)).collect();
    days.sort_unstable_by_key(|day| day.date);
    days
}

/// The sums of one date, kept so that a further entry costs the same however many the date has.
#[derive(Debug, Clone, Copy)]
pub struct RunningDay {
    pub date: Time,
    sums: DaySums,
    /// The instant of its latest trade or cash flow.
    latest: Option<Time>,
}

impl RunningDay {
    /// Sums those of the entries that fall on the date.
    pub fn of<'a>(
        date: Time,
        entries: impl IntoIterator<Item = &'a AccountEntry>,
        timezone: Option<Tz>,
    ) -> Self {
        let on_date = entries.into_iter().filter(|entry| entry.date(timezone) == date);
        let (marks, others): (Vec<_>, Vec<_>) = on_date.partition(|entry| entry.kind == EntryKind::Mark);
        let day =
            marks.into_iter().chain(others).try_fold(Self::empty(date), |day, it| day.with(it, timezone));
        day.expect("no mark comes after a trade")
    }

    pub fn empty(date: Time) -> Self {
        Self { date, sums: DaySums::default(), latest: None }
    }

    /// Takes in an entry of its date. Gives nothing for a last mark that is earlier than a trade or a cash flow
    /// already taken in, since the sums do not say which of those came before it.
    pub fn with(mut self, entry: &AccountEntry, timezone: Option<Tz>) -> Option<Self> {
        let sums = &mut self.sums;
        if entry.kind != EntryKind::Mark {
            sums.add(entry, timezone);
            self.latest = self.latest.max(Some(entry.time.instant(timezone)));
        } else if sums.take_mark(entry, timezone) {
            if sums.mark.map(|(instant, _)| instant) < self.latest {
                return None;
            }
            sums.before_mark = ExactSum(sums.won.0 - sums.lost.0 + sums.deposits.0 - sums.withdrawals.0);
            sums.unmarked_profit = ExactSum::default();
        }
        Some(self)
    }

    pub fn summed(&self) -> AccountDay {
        self.sums.on(self.date)
    }
}
