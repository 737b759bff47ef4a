//! A trading account as its owner has it: closed trades, deposits and withdrawals, and marks, all in money.

use serde::{Deserialize, Serialize};

use super::{Currency, Phase, Refusal, Stamp, Symbol, Time};

/// A closed trade.
#[derive(Debug, Clone, PartialEq)]
pub struct Trade {
    /// When it closed.
    pub time: Stamp,
    /// Before `fees`.
    pub profit: f64,
    /// A cost is positive. Zero where the profit is already net.
    pub fees: f64,
    /// Names this trade in every statement of the account. A number that only counts a file's lines is no id.
    pub id: Option<Box<str>>,
    pub symbol: Symbol,
    pub opened: Option<Stamp>,
}

impl Trade {
    pub fn new(time: Stamp, profit: f64) -> Self {
        Self { time, profit, fees: 0.0, id: None, symbol: Symbol::default(), opened: None }
    }

    /// The profit after fees.
    pub fn net(&self) -> f64 {
        self.profit - self.fees
    }
}

/// A deposit, or a withdrawal if the amount is negative.
#[derive(Debug, Clone, PartialEq)]
pub struct CashFlow {
    pub time: Stamp,
    pub amount: f64,
    pub id: Option<Box<str>>,
}

/// The account's value with its open trades. A mark with a date and no time of day is that day's close.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mark {
    pub time: Stamp,
    pub equity: f64,
}

/// The lists may be in any order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Account {
    /// What the account held before all that is listed here, if its statement says so. The deposit that
    /// opened an empty account is this balance, and is not among the cash flows.
    pub balance: Option<f64>,
    /// That deposit.
    pub opening_deposit: Option<CashFlow>,
    /// Whether a platform wrote the list, which then has every trade of its span.
    pub is_statement: bool,
    /// The days before this serve as the model's backtest.
    pub live_from: Option<Stamp>,
    /// Set if a plain table names it.
    pub currency: Option<Currency>,
    pub trades: Vec<Trade>,
    pub cash_flows: Vec<CashFlow>,
    pub marks: Vec<Mark>,
}

impl Account {
    /// The largest sum of money accepted, either side of zero.
    pub const MAX_MONEY: f64 = 1e15;
    pub const MAX_ID_CHARS: usize = 200;

    /// The number of trades, cash flows and marks.
    pub fn len(&self) -> usize {
        self.trades.len() + self.cash_flows.len() + self.marks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// When each trade and cash flow changed the balance, and by how much.
    pub fn changes(&self) -> impl Iterator<Item = (Stamp, f64)> {
        let trades = self.trades.iter().map(|trade| (trade.time, trade.net()));
        trades.chain(self.cash_flows.iter().map(|flow| (flow.time, flow.amount)))
    }

    /// Refuses a sum of money that is not finite or is past [`Self::MAX_MONEY`].
    pub fn check_money(field: &str, money: f64) -> Result<f64, Refusal> {
        if money.abs() <= Self::MAX_MONEY {
            return Ok(money);
        }
        let cause = format!("a sum of money must be within {:e} of zero", Self::MAX_MONEY);
        Err(Refusal::invalid("out_of_range", cause).field(field).value(format_args!("{money:e}")))
    }

    /// An id as it is stored. Blank text is no id. pandas writes `7` as `7.0` once any id is missing.
    pub fn id_from(text: &str) -> Result<Option<Box<str>>, Refusal> {
        let is_whole = |digits: &&str| digits.bytes().all(|byte| byte.is_ascii_digit()) && !digits.is_empty();
        let text = text.trim();
        let text = text.strip_suffix(".0").filter(is_whole).unwrap_or(text);
        if text.contains('\0') || text.chars().count() > Self::MAX_ID_CHARS {
            let cause = format!("an id has at most {} characters, and no NUL", Self::MAX_ID_CHARS);
            return Err(Refusal::invalid("invalid_id", cause).field("id").value(text));
        }
        Ok((!text.is_empty()).then(|| text.into()))
    }
}

/// What a service keeps about a model's accounts beside their entries. A model may have a live account, the
/// simulated account of its backtest, or both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredAccounts {
    /// The live account's first date. None if there is no live account.
    pub first_day: Option<Time>,
    /// The live account's days before this date serve as the backtest, unless the model has another.
    pub live_from: Option<Time>,
    /// The starting balance of the backtest's account. None if there is no such account.
    pub backtest_balance: Option<f64>,
    /// Whether the backtest's rows are derived, from its own account or from the live one's early days.
    pub derives_backtest: bool,
    /// The live account's, once an entry has named it.
    pub currency: Option<Currency>,
}

impl StoredAccounts {
    /// Whether the rows of this phase come from an account.
    pub fn derives(&self, phase: Phase) -> bool {
        match phase {
            Phase::Backtest => self.derives_backtest,
            Phase::Live => self.first_day.is_some(),
        }
    }
}

/// Counts and sums over some closed trades, after fees. One that broke even is neither a win nor a loss.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TradeTotals {
    pub count: u32,
    pub wins: u32,
    pub losses: u32,
    pub won: f64,
    /// Positive.
    pub lost: f64,
}

impl TradeTotals {
    pub fn net(&self) -> f64 {
        self.won - self.lost
    }
}

/// All that a day's return needs to know of that day's trades, cash flows and marks.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AccountDay {
    /// The date's midnight.
    pub date: Time,
    pub trades: TradeTotals,
    pub deposits: f64,
    /// Positive.
    pub withdrawals: f64,
    /// The day's last mark, less the profits and cash flows of that day that came before it.
    pub marked: Option<f64>,
    /// The profit of the trades that closed after that mark, or of all of them if there is none.
    pub unmarked_profit: f64,
}

impl AccountDay {
    pub fn activity(&self) -> AccountActivity {
        AccountActivity { trades: self.trades, is_marked: self.marked.is_some() }
    }
}

/// What lies behind a row that was derived from an account.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AccountActivity {
    pub trades: TradeTotals,
    /// Whether a mark showed the open trades on that day.
    pub is_marked: bool,
}

impl AccountActivity {
    pub fn is_idle(&self) -> bool {
        self.trades.count == 0 && !self.is_marked
    }
}
