//! Recognises what trading platforms export. Each layout has a file of its own.
//!
//! A layout is known by its header. Where the platform translates that, it is known by the number and
//! order of its columns and by the shape of its first lines.

mod backtesting_py;
mod binance_fills;
mod binance_income;
mod freqtrade;
mod lots;
mod metatrader_deals;
mod metatrader_orders;
mod metatrader_summary;
mod metatrader_tester;
mod month_grid;
mod ninjatrader;
mod quantconnect;
mod sections;
mod tradingview;
mod wrong_exports;
mod zipline;

use sections::Section;

use super::accounts::AccountFile;
use super::formats::{Cell, NamedGrid, Table, too_many_cells};
use super::{ColumnReading, Limits, ReadOptions};
use crate::domain::{Account, Refusal};

pub struct Statement {
    /// Completes "Recognised as …".
    pub name: &'static str,
    pub content: StatementContent,
}

pub enum StatementContent {
    Accounts(AccountFile),
    /// A plain table of returns, or a curve.
    Rows(NamedGrid),
}

impl Statement {
    fn of_account(
        name: &'static str,
        account: Account,
        columns: Vec<ColumnReading>,
        notes: impl IntoIterator<Item = String>,
    ) -> Self {
        let file =
            AccountFile { accounts: vec![(None, account)], columns, notes: notes.into_iter().collect() };
        Self { name, content: StatementContent::Accounts(file) }
    }
}

/// None if the layout is another, and otherwise the outcome of reading it.
type Attempt = Option<Result<Statement, Refusal>>;

/// The first that fits is used. MetaTrader 5 lists both positions and deals, and only deals have deposits.
const LAYOUTS: [fn(&Section) -> Attempt; 13] = [
    metatrader_deals::attempt,
    metatrader_tester::attempt,
    metatrader_orders::attempt,
    tradingview::attempt,
    ninjatrader::attempt,
    backtesting_py::attempt,
    binance_fills::attempt,
    binance_income::attempt,
    zipline::attempt,
    month_grid::attempt,
    wrong_exports::open_positions,
    wrong_exports::summary,
    wrong_exports::fills,
];

pub fn in_table(table: &dyn Table, options: &ReadOptions) -> Result<Option<Statement>, Refusal> {
    let sections = sections::find(table, options)?;
    let found = LAYOUTS.iter().find_map(|attempt| sections.iter().find_map(|it| Some((it, attempt(it)?))));
    let Some((section, statement)) = found else { return Ok(None) };
    let statement = statement?;
    if !matches!(&statement.content, StatementContent::Accounts(file) if file.accounts.len() > 1) {
        section.check_is_one_model(statement.name)?;
    }
    Ok(Some(statement))
}

pub fn in_json(text: &str, options: &ReadOptions) -> Result<Option<Statement>, Refusal> {
    freqtrade::attempt(text, options).or_else(|| quantconnect::attempt(text, options)).transpose()
}

/// Refuses a JSON document whose values would take more memory than a file may.
fn check_size(text: &str, limits: Limits) -> Result<(), Refusal> {
    let values = memchr::memchr_iter(b',', text.as_bytes()).count();
    if values.saturating_mul(size_of::<Cell>()) > limits.bytes { Err(too_many_cells()) } else { Ok(()) }
}

/// A note on something that was left out, if there was any.
fn left_out(count: usize, what: &str) -> Option<String> {
    (count > 0).then(|| format!("Left out {what}: {count} in all."))
}
