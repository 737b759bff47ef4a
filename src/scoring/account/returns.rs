//! Follows an account's balance from day to day, and gives each trading day's return.

use std::sync::Arc;

use super::week::WeekCount;
use crate::domain::{AccountActivity, AccountDay, Choice, Refusal, Row, Settings, Time, remedy};

/// A `periods_per_year` above this means seven days a week: it lies between 261 weekdays and 365 days.
const MOST_WEEKDAYS_A_YEAR: f64 = 300.0;
/// A longer wait between two trades is taken for a mistyped year, which would add years of zeros.
const MOST_IDLE_YEARS: i64 = 10;
/// An amount under this share of the account's highest value is rounding error, and counts as zero.
pub(super) const ROUNDING: f64 = 1e-12;
/// A day that multiplies the account by more than this shows a wrong balance or a wrong profit.
const LARGEST_RETURN: f64 = 1e6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DailyReturn {
    /// The date's midnight.
    pub date: Time,
    /// A simple return. A day that loses more than the account held is −1.
    pub fraction: f64,
    pub activity: AccountActivity,
}

impl DailyReturn {
    pub fn row(self, settings: &Settings) -> Row {
        let realised = settings.units().express(self.fraction).into();
        Row { time: self.date, realised, activity: Some(Arc::new(self.activity)), ..Row::default() }
    }
}

/// Refuses an account whose starting balance nobody has given.
pub fn starting_balance(known: Option<f64>) -> Result<f64, Refusal> {
    known.ok_or_else(|| {
        Refusal::invalid("missing_balance", "profits in money become returns only with a starting balance")
            .field("balance")
            .remedy(remedy![
                "say what the account held before its first trade or deposit, which may be 0; for example, give ",
                Choice::Balance.of(10_000)
            ])
    })
}

/// How far an account's returns are known. A further day needs no earlier one.
#[derive(Debug, Clone, Copy)]
pub struct Course {
    trades_weekends: bool,
    /// Whether a setting or the backtest says that, rather than the account's own days.
    is_week_given: bool,
    funds: Funds,
    week: WeekCount,
    last_return: Option<Time>,
}

impl Course {
    /// The course before the first of an account's days.
    ///
    /// `weekends` says whether the model's backtest has weekend days, if it has a backtest.
    pub fn start(days: &[AccountDay], balance: f64, settings: &Settings, weekends: Option<bool>) -> Self {
        let given = settings.periods_per_year.map(|year| year > MOST_WEEKDAYS_A_YEAR).or(weekends);
        let counted = || days.iter().fold(WeekCount::default(), WeekCount::with).trades_weekends();
        Self {
            trades_weekends: given.unwrap_or_else(counted),
            is_week_given: given.is_some(),
            funds: Funds { balance, open_profit: 0.0, highest: balance },
            week: WeekCount::default(),
            last_return: None,
        }
    }

    /// Takes in the next days. Gives one return for each trading day up to their last trade or mark. A day with no
    /// trade is a zero.
    pub fn through(
        &mut self,
        days: impl IntoIterator<Item = AccountDay>,
    ) -> Result<Vec<DailyReturn>, Refusal> {
        let mut days = days.into_iter();
        let mut returns = Vec::with_capacity(days.size_hint().0);
        days.try_for_each(|day| self.advance(&day, &mut returns)).map(|()| returns)
    }

    fn advance(&mut self, day: &AccountDay, returns: &mut Vec<DailyReturn>) -> Result<(), Refusal> {
        let Self { funds, week, last_return, trades_weekends: weekends, .. } = self;
        *week = week.with(day);
        let fraction = funds.advance(day)?;
        // A mark that is sent every day of the week does not make a shut market's weekend a trading day.
        let is_shut = day.date.is_weekend() && !*weekends && fraction == 0.0;
        if day.trades.count == 0 && (day.marked.is_none() || is_shut) {
            return Ok(());
        }
        if let Some(last) = last_return.replace(day.date) {
            check_gap(last, day.date)?;
            let idle = (last.day() + 1..day.date.day()).map(|day| Time(day * Time::DAY));
            let zero = |date| DailyReturn { date, fraction: 0.0, activity: AccountActivity::default() };
            returns.extend(idle.filter(|date| *weekends || !date.is_weekend()).map(zero));
        }
        returns.push(DailyReturn { date: day.date, fraction, activity: day.activity() });
        Ok(())
    }

    /// False once the days show another trading week than the earlier returns were given for.
    pub fn keeps_its_week(&self) -> bool {
        self.is_week_given || self.week.trades_weekends() == self.trades_weekends
    }
}

fn check_gap(before: Time, after: Time) -> Result<(), Refusal> {
    if after.day() - before.day() <= MOST_IDLE_YEARS * 365 {
        return Ok(());
    }
    let (before, after) = (before.date(), after.date());
    let cause =
        format!("the account would be idle for over {MOST_IDLE_YEARS} years, from {before} to {after}");
    Err(Refusal::invalid("invalid_time", cause).field("time").remedy("check those two dates"))
}

/// The account's money between two days.
#[derive(Debug, Clone, Copy)]
struct Funds {
    /// From closed trades and cash flows alone.
    balance: f64,
    /// Of the open trades, as last known.
    open_profit: f64,
    highest: f64,
}

impl Funds {
    /// Takes in a day, and gives its profit over the value at its start plus its deposits.
    fn advance(&mut self, day: &AccountDay) -> Result<f64, Refusal> {
        let at_stake = self.balance + self.open_profit + day.deposits;
        self.highest = self.highest.max(at_stake);
        let marked = day.marked.map_or(self.open_profit, |marked| marked - self.balance);
        let open_profit = still_open(marked, day.unmarked_profit);
        let profit = day.trades.net() + open_profit - std::mem::replace(&mut self.open_profit, open_profit);
        self.balance += day.trades.net() + day.deposits - day.withdrawals;
        let negligible = ROUNDING * self.highest;
        if profit.abs() <= negligible {
            return Ok(0.0);
        }
        if at_stake <= negligible || profit > LARGEST_RETURN * at_stake {
            let cause = format!(
                "the account's profit on {} is {profit:.2}, but its balance by then is {at_stake:.2}",
                day.date.date()
            );
            return Err(Refusal::invalid("no_funds", cause).field("balance").remedy(remedy![
                "add the deposits that are missing, or say what it truly started with, by ",
                Choice::Balance
            ]));
        }
        Ok((profit / at_stake).max(-1.0))
    }
}

/// The open profit that is left once trades have closed with no mark after them.
///
/// A loss that closes is taken to be the open loss that the last mark showed, as far as that goes, and
/// likewise a gain. Otherwise it would count twice until the next mark.
fn still_open(open_profit: f64, closed: f64) -> f64 {
    (open_profit - closed).clamp(open_profit.min(0.0), open_profit.max(0.0))
}
