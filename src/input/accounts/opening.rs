//! Works out what an account held at the start.

use crate::domain::{Account, Refusal, Stamp, Time};

/// Finds the starting balance from a column that gives the balance after each line.
#[derive(Default)]
pub struct RunningBalance {
    /// The earliest time so far, and the balance before the first and the last line with that time.
    earliest: Option<(Time, f64, f64)>,
    is_newest_first: bool,
    /// The latest time so far, and the balance after the first and the last line with that time.
    latest: Option<(Time, f64, f64)>,
}

impl RunningBalance {
    pub fn observe(&mut self, time: Stamp, change: f64, balance_after: f64) {
        self.note(time.instant(None), balance_after - change);
        self.note_end(time.instant(None), balance_after);
    }

    fn note_end(&mut self, time: Time, after: f64) {
        match &mut self.latest {
            Some((latest, ..)) if time < *latest => {}
            Some((latest, _, last)) if time == *latest => *last = after,
            other => *other = Some((time, after, after)),
        }
    }

    fn note(&mut self, time: Time, before: f64) {
        match &mut self.earliest {
            Some((earliest, ..)) if time > *earliest => {}
            Some((earliest, _, last)) if time == *earliest => *last = before,
            other => self.is_newest_first = other.replace((time, before, before)).is_some(),
        }
    }

    /// Takes in what was observed in a later part of the same table.
    pub fn append(&mut self, later: Self) {
        let Some((time, first, last)) = later.earliest else { return };
        self.note(time, first);
        self.note(time, last);
        self.is_newest_first |= later.is_newest_first;
        if let Some((time, first, last)) = later.latest {
            self.note_end(time, first);
            self.note_end(time, last);
        }
    }

    /// The balance before the earliest line.
    pub fn start(&self) -> Option<f64> {
        self.earliest.map(|(_, first, last)| if self.is_newest_first { last } else { first })
    }

    /// The balances at both ends of the lines that had one, and what the account's entries between them add up to.
    pub fn ends_and_change(&self, account: &Account) -> Option<([f64; 2], f64)> {
        let ((from, ..), (to, first, last)) = self.earliest.zip(self.latest).filter(|(a, b)| a.0 < b.0)?;
        let between = account.changes().filter(|(time, _)| (from..=to).contains(&time.instant(None)));
        let end = if self.is_newest_first { first } else { last };
        Some(([self.start()?, end], between.map(|(_, change)| change).sum()))
    }
}

/// Sets the starting balance to `stated` if that is above zero. Otherwise a deposit that comes before
/// everything else opened the account, and becomes the starting balance.
pub fn open_with_first_deposit(account: &mut Account, stated: Option<f64>) -> Result<(), Refusal> {
    let stated = stated.map(|balance| Account::check_money("balance", balance)).transpose()?;
    // Sums of money are not exact in floating point, so an empty account may seem to hold a trace.
    account.balance = stated.map(|balance| (balance * 1e6).round() / 1e6).filter(|balance| *balance > 0.0);
    if account.balance.is_some() {
        return Ok(());
    }
    let flows = account.cash_flows.iter().enumerate();
    let Some((place, first)) = flows.min_by_key(|(_, flow)| flow.time.instant(None)) else { return Ok(()) };
    let first_trade = account.trades.iter().map(|trade| trade.time.instant(None)).min();
    if first.amount > 0.0 && first_trade.is_some_and(|trade| first.time.instant(None) <= trade) {
        account.balance = Some(first.amount);
        account.opening_deposit = Some(account.cash_flows.remove(place));
    }
    Ok(())
}
