//! backtesting.py's `_trades`. Its `PnL` is after the `Commission` that stands beside it.

use super::{Attempt, Section, Statement, StatementContent};
use crate::domain::{Account, Refusal, Trade};
use crate::input::accounts::AccountFile;
use crate::input::model_names::ModelNames;

pub fn attempt(section: &Section) -> Attempt {
    let [bar, opened, closed, profit] =
        ["exitbar", "entrytime", "exittime", "pnl"].map(|key| section.heading.find(key));
    Some(read(section, bar.and(opened)?, closed?, profit?))
}

/// Several runs' trades may stand in one table, told apart by a `model` column.
fn read(section: &Section, opened: usize, closed: usize, profit: usize) -> Result<Statement, Refusal> {
    let (model, mut names, mut accounts) = (section.model_column(), ModelNames::default(), Vec::new());
    section.lines(closed, [profit]).each(|line| {
        if line.has(opened) || line.has(closed) {
            line.check_width(closed.max(profit) + 1)?;
            let trade = Trade::new(line.time(closed)?, line.money(profit)?);
            let place = line.with_model(model, |name| names.place(name))?;
            accounts.resize_with(accounts.len().max(place + 1), Account::default);
            accounts[place].trades.push(Trade { opened: line.time_if_any(opened), ..trade });
        }
        Ok(())
    })?;
    let uses = [("time", closed), ("profit", profit)].into_iter().chain(model.map(|it| ("model", it)));
    let (accounts, columns) = (names.into_ids().zip(accounts).collect(), section.heading.readings(uses));
    let content = StatementContent::Accounts(AccountFile { accounts, columns, notes: Vec::new() });
    Ok(Statement { name: "backtesting.py's trades", content })
}
