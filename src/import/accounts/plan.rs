//! One account's share of an import, and the settings that it gives its model.

use super::matching::drop_repeats;
use crate::domain::{
    Account, AccountEntry, Choice, Currency, EntryKind, Kind, Period, Phase, Refusal, Settings, Stamp, Time,
    remedy,
};
use crate::import::{ImportOptions, Source, StoredModel};
use crate::scoring::account::{SummedAccount, check_settings, days, starting_balance};

const HALF_A_CENT: f64 = 0.005;

/// Where entries come from, which decides when one with no id is a repeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntrySource {
    /// A bot's. Only an id makes a repeat.
    Post,
    /// A person's table, which may have been imported before.
    File,
    /// A platform's own list, which has every trade of its span.
    Statement,
}

/// What the live account held before a file's entries by that file's word, and before the stored ones.
#[derive(Debug, Clone, Copy)]
pub struct Balances {
    pub stated: f64,
    pub stored: f64,
}

#[derive(Debug, Clone)]
pub struct AccountPlan {
    /// Whether this is the live account, or the simulated one of the backtest.
    pub account: Phase,
    /// No id, and no mark's time, comes twice.
    pub entries: Vec<AccountEntry>,
    /// Entries that only repeated an earlier one.
    pub repeats: usize,
    pub source: EntrySource,
    pub currency: Option<Currency>,
    /// For the backtest's account, its starting balance. The live account's is a setting.
    pub balance: Option<f64>,
    /// Set if both the file and the stored live account have a starting balance.
    pub balances: Option<Balances>,
    /// For the live account, the date before which its days serve as the backtest.
    pub live_from: Option<Time>,
    /// Whether the entries take the place of all that the account holds.
    pub replaces: bool,
}

impl AccountPlan {
    pub fn summed(&self, settings: &Settings) -> SummedAccount {
        let Self { account, balance, live_from, .. } = *self;
        SummedAccount { account, balance, live_from, days: days(&self.entries, settings.timezone) }
    }

    /// Each entry's date, and whether the entry belongs to the backtest.
    pub fn dates<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = (Time, Phase)> + 'a {
        self.entries.iter().map(|entry| {
            let date = entry.date(settings.timezone);
            (date, if Some(date) < self.live_from { Phase::Backtest } else { self.account })
        })
    }
}

/// Plans a model's accounts, and gives `settings` the kind, period and starting balance that they imply.
pub(in crate::import) fn plan_accounts(
    accounts: Vec<(Phase, Account)>,
    settings: &mut Settings,
    stored: Option<&StoredModel>,
    options: &ImportOptions,
) -> Result<Vec<AccountPlan>, Refusal> {
    if accounts.is_empty() {
        return Ok(Vec::new());
    }
    let is_blank = stored.is_none_or(|model| !model.has_rows());
    if is_blank && settings.kind == Kind::default() && options.kind().is_none() {
        settings.kind = Kind::Pnl;
    }
    settings.period.get_or_insert(Period::Day);
    check_settings(settings)?;
    let given_balance = settings.balance.filter(|_| options.gives("balance"));
    let plan = |(phase, mut account): (Phase, Account)| {
        let source = match options.source {
            _ if account.is_statement => EntrySource::Statement,
            Source::Post => EntrySource::Post,
            _ => EntrySource::File,
        };
        let (mut balance, mut balances, mut live_from) = (None, None, None);
        if phase == Phase::Backtest {
            balance = Some(starting_balance(given_balance.or(account.balance).or(settings.balance))?);
        } else {
            stored.map_or(Ok(()), check_takes_entries)?;
            let first_stored = stored.and_then(|model| model.accounts?.first_day);
            let mut stated = stated_balance(&mut account, first_stored, settings);
            if source == EntrySource::Post && !options.correct {
                stated.take_if(|stated| !may_change_balance(&account, *stated, first_stored, settings));
            }
            let both = account.balance.zip(settings.balance.filter(|_| first_stored.is_some()));
            balances = both
                .filter(|_| given_balance.is_none() && source != EntrySource::Post)
                .map(|(stated, stored)| Balances { stated, stored });
            settings.balance = Some(starting_balance(given_balance.or(stated).or(settings.balance))?);
            live_from = options.live_from.or(account.live_from).map(|stamp| settings.place(stamp));
        }
        let (currency, mut entries) = (account.currency, account.into_entries());
        let repeats = drop_repeats(&mut entries, settings.timezone)?;
        let replaces = phase == Phase::Backtest && options.is_backtest;
        Ok(AccountPlan {
            account: phase,
            entries,
            repeats,
            source,
            currency,
            balance,
            balances,
            live_from,
            replaces,
        })
    };
    accounts.into_iter().map(plan).collect()
}

/// The statement's balance, if the statement begins before the stored account. A later one starts from a
/// balance that the stored entries already lead to, and the deposit that opens it is an ordinary cash flow.
fn stated_balance(account: &mut Account, first_stored: Option<Time>, settings: &Settings) -> Option<f64> {
    let (Some(first_stored), Some(_)) = (first_stored, account.balance) else { return account.balance };
    let times = account.changes().map(|(time, _)| time).chain(account.marks.iter().map(|mark| mark.time));
    let is_earlier = times.map(|time: Stamp| settings.place(time)).any(|date| date < first_stored);
    if let Some(deposit) =
        account.opening_deposit.take_if(|deposit| settings.place(deposit.time) > first_stored)
    {
        account.balance = Some(0.0);
        account.cash_flows.push(deposit);
    }
    account.balance.filter(|_| is_earlier)
}

/// The equity on a bot's trade may count open trades, or be mistyped. So a post changes a balance that is set only
/// if it opens the account with a deposit, or if its earlier entries lead exactly to the stored ones.
fn may_change_balance(
    account: &Account,
    stated: f64,
    first_stored: Option<Time>,
    settings: &Settings,
) -> bool {
    let Some(set) = settings.balance.filter(|_| account.opening_deposit.is_none()) else { return true };
    let earlier = account.changes().filter(|(time, _)| Some(settings.place(*time)) < first_stored);
    (stated + earlier.map(|(_, change)| change).sum::<f64>() - set).abs() < HALF_A_CENT
}

fn check_takes_entries(stored: &StoredModel) -> Result<(), Refusal> {
    if stored.live_start.is_none() || stored.has_live_account() {
        return Ok(());
    }
    Err(takes_no_entries())
}

/// For a model that has live rows of its own.
pub(super) fn takes_no_entries() -> Refusal {
    let cause = "the model's live returns are posted as rows, so they cannot also come from trades";
    Refusal::conflict("unsuited_model", cause).remedy("give the account a model of its own")
}

/// For a model with a live account, whose every return depends on its starting balance.
pub fn check_balance_is_kept(old: &Settings, new: &Settings, correct: bool) -> Result<(), Refusal> {
    let balance = starting_balance(new.balance)?;
    let Some(stored) = old.balance.filter(|stored| *stored != balance && !correct) else { return Ok(()) };
    let cause =
        format!("the account's starting balance is {stored}, so this would change every stored return");
    Err(Refusal::conflict("setting_in_use", cause).field("balance").value(balance).remedy(remedy![
        "record money that came or left later as a cash flow; only if the account did start with this, add ",
        Choice::Correct
    ]))
}

/// Refuses a body that was posted as one kind of entry, but holds another. A trade that lacks its `profit`
/// must not pass for a deposit of its `amount`.
pub(in crate::import) fn check_holds(account: &Account, kind: EntryKind) -> Result<(), Refusal> {
    let is_right = match kind {
        EntryKind::Trade => !account.trades.is_empty(),
        EntryKind::CashFlow => account.cash_flows.len() == account.len(),
        EntryKind::Mark => !account.marks.is_empty() && account.trades.is_empty(),
    };
    if is_right || account.is_statement {
        return Ok(());
    }
    let (noun, field) = (kind.noun(), kind.money_field());
    Err(Refusal::invalid("missing_column", format!("these are not {noun}s"))
        .field(field)
        .remedy(format!("give each {noun} its `time` and `{field}`")))
}
