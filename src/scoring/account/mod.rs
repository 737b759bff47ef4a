//! An account's daily returns.
//!
//! [`days`] sums the trades, cash flows and marks of each date, and a [`Course`] follows the balance through
//! those dates. A server stores the sums, and adds a new trade to those of its own date: see [`RunningDay`].

mod days;
mod history;
mod returns;
mod week;

pub use days::{RunningDay, days, running_days};
pub use history::{SummedAccount, add_accounts, add_companions};
pub use returns::{Course, DailyReturn, starting_balance};

use crate::domain::{Account, Kind, Outcomes, Period, Refusal, Settings};

/// The daily returns of an account on its own, with no backtest beside it.
pub fn daily_returns(account: &Account, settings: &Settings) -> Result<Vec<DailyReturn>, Refusal> {
    let balance = starting_balance(account.balance.or(settings.balance))?;
    let days = days(&account.clone().into_entries(), settings.timezone);
    Course::start(&days, balance, settings, None).through(days)
}

/// Refuses the settings that an account's daily returns cannot be judged under.
pub fn check_settings(settings: &Settings) -> Result<(), Refusal> {
    let needs = [
        ("kind", settings.kind == Kind::Pnl, "pnl"),
        ("period", settings.period() == Period::Day, "1d"),
        ("horizon", settings.horizon == 1, "1"),
        ("outcomes", settings.outcomes == Outcomes::Posted, "posted"),
    ];
    let Some((field, _, needed)) = needs.into_iter().find(|(_, is_met, _)| !is_met) else { return Ok(()) };
    let cause =
        format!("trades give an account's own daily returns, so the model's {field} must be {needed}");
    Err(Refusal::conflict("unsuited_model", cause).field(field).remedy("give the account a model of its own"))
}
