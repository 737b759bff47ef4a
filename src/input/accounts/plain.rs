//! A plain table of trades, cash flows and marks.

use super::doubts::{FeeSigns, check_balance, check_no_cost_is_lost, unread_costs};
use super::{
    AccountColumns, AccountFile, Heading, Line, Lines, Payment, RunningBalance, open_with_first_deposit,
};
use crate::domain::{Account, CashFlow, Currency, Mark, Phase, Refusal, Stamp, Time, Trade};
use crate::input::cells::{Dialect, any_number, is_missing};
use crate::input::columns::{Field, listed};
use crate::input::formats::Table;
use crate::input::model_names::ModelNames;
use crate::input::remarks::{Skipped, Totals, is_remark};
use crate::input::{ColumnReading, Format, ReadOptions};

const NEVER_FILLED: [&str; 5] = ["cancelled", "canceled", "rejected", "expired", "pending"];

/// One model's account as it is being read.
#[derive(Default)]
struct Draft {
    account: Account,
    /// For each trade, as written. Empty if there is no such column.
    commissions: Vec<f64>,
    fee_signs: FeeSigns,
    balance: RunningBalance,
    last_backtest: Option<Time>,
}

/// All that has been read from some of a table.
#[derive(Default)]
struct Drafts {
    names: ModelNames,
    /// In the order of `names`.
    accounts: Vec<Draft>,
    still_open: Skipped,
    not_data: Skipped,
    empty: Skipped,
}

pub fn read_plain(
    table: &dyn Table,
    heading: &Heading,
    columns: &AccountColumns,
    options: &ReadOptions,
) -> Result<AccountFile, Refusal> {
    let money: Vec<usize> = columns.money().map(|(_, column)| column).collect();
    let needed = money.iter().chain([&columns.time]).max().map_or(0, |last| last + 1);
    let lines = Lines::new(table, heading, options, columns.time, money.clone());
    let totals = Totals::new(table, columns.time, money.clone());
    let mut readings: Vec<_> =
        heading.names.iter().map(|name| ColumnReading { name: name.clone(), read_as: None }).collect();
    for (field, column) in columns.money().chain(columns.labels()) {
        readings[column].read_as = Some(field.into());
    }
    let ignored = options.columns.iter().filter(|choice| choice.role.is(Field::Ignore));
    let ignored: Vec<usize> =
        ignored.flat_map(|choice| choice.find(&heading.names).unwrap_or_default()).collect();
    let is_unused = |column: &usize| readings[*column].read_as.is_none() && !ignored.contains(column);
    let unused: Vec<usize> = heading.named_columns().filter(is_unused).collect();
    let unread_costs = if columns.is_net { Vec::new() } else { unread_costs(heading, &unused) };
    // A program wrote each line of these formats as a record, so none may be skipped as a remark.
    let is_keyed = table.names().is_some();
    // An order may be cancelled after a part of it has filled.
    let has_money = |line: &Line| {
        money.iter().any(|&column| {
            Some(column) != columns.amount
                && Some(column) != columns.equity
                && any_number(line.cell(column)).is_some_and(|sum| sum != 0.0)
        })
    };
    let add = |drafts: &mut Drafts, line: &Line| {
        let status = line.cell(columns.status).as_text().unwrap_or_default();
        let has_status = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(status));
        let time = match closing_time(line, columns) {
            Ok(_) if has_status(&["open"]) => {
                drafts.still_open.add(line.record.line);
                return Ok(());
            }
            Ok(_) if has_status(&NEVER_FILLED) && !has_money(line) || totals.are_in_dated(line.record) => {
                drafts.not_data.add(line.record.line);
                return Ok(());
            }
            Ok(time) => time,
            Err(_) if !line.has(columns.time) && line.time_if_any(columns.opened).is_some() => {
                drafts.still_open.add(line.record.line);
                return Ok(());
            }
            Err(_)
                if !is_keyed && is_remark(line.record, columns.time, &money)
                    || totals.are_in(line.record) =>
            {
                drafts.not_data.add(line.record.line);
                return Ok(());
            }
            Err(refusal) => return line.check_width(needed).and(Err(refusal)),
        };
        line.check_width(needed)?;
        check_no_cost_is_lost(line, heading, &unread_costs)?;
        let place = line.with_model(columns.model, |name| drafts.place(name))?;
        if !drafts.accounts[place].add(line, time, columns)? {
            // A program that posts a trade with no profit must be told.
            if let Some(profit) = columns.profit.filter(|_| table.format() == Format::Json) {
                line.money(profit)?;
            }
            drafts.empty.add(line.record.line);
        }
        Ok(())
    };
    let Drafts { names, accounts: drafts, still_open, not_data, empty } =
        lines.collect(add, Drafts::followed_by)?;
    if table.format() != Format::Json {
        drafts.iter().try_for_each(|draft| draft.fee_signs.check(heading, columns))?;
    }
    let balance_name = columns.equity.map_or("", |column| &heading.names[column]);
    let accounts =
        names.into_ids().zip(drafts).map(|(model, draft)| Ok((model, draft.finish(balance_name)?)));
    let notes = [
        (!unused.is_empty())
            .then(|| format!("Not used: {}.", listed(unused.iter().map(|&column| &heading.names[column])))),
        still_open.note("is a trade that is still open"),
        empty.note("holds no value"),
        not_data.note("is not data"),
    ];
    Ok(AccountFile {
        accounts: accounts.collect::<Result<_, Refusal>>()?,
        columns: readings,
        notes: notes.into_iter().flatten().collect(),
    })
}

fn closing_time(line: &Line, columns: &AccountColumns) -> Result<Stamp, Refusal> {
    let time = line.time(columns.time)?;
    let Some(clock) = columns.clock else { return Ok(time) };
    Dialect::with_clock(time, line.cell(clock)).map_err(|refusal| line.blame(clock, refusal))
}

impl Drafts {
    /// The place of the model with this name, which is added if it is new.
    fn place(&mut self, name: &str) -> Result<usize, Refusal> {
        let place = self.names.place(name)?;
        if place == self.accounts.len() {
            self.accounts.push(Draft::default());
        }
        Ok(place)
    }

    fn followed_by(mut self, later: Self) -> Result<Self, Refusal> {
        for (name, draft) in later.names.as_written().zip(later.accounts) {
            let place = self.place(name)?;
            self.accounts[place].append(draft)?;
        }
        self.still_open.append(later.still_open);
        self.not_data.append(later.not_data);
        self.empty.append(later.empty);
        Ok(self)
    }
}

impl Draft {
    fn append(&mut self, later: Self) -> Result<(), Refusal> {
        let Account { trades, cash_flows, marks, live_from, currency, .. } = later.account;
        self.account.trades.extend(trades);
        self.account.cash_flows.extend(cash_flows);
        self.account.marks.extend(marks);
        self.commissions.extend(later.commissions);
        self.fee_signs.append(later.fee_signs);
        self.balance.append(later.balance);
        self.last_backtest = self.last_backtest.max(later.last_backtest);
        live_from.into_iter().for_each(|time| self.note_phase(time, Some(Phase::Live)));
        self.account.currency = Currency::of_both(self.account.currency, currency)?;
        Ok(())
    }

    /// Whether the line held anything.
    fn add(&mut self, line: &Line, time: Stamp, columns: &AccountColumns) -> Result<bool, Refusal> {
        let (mut profit, equity) = (line.money_if_any(columns.profit)?, line.money_if_any(columns.equity)?);
        let payment =
            Payment::among(columns.actions.iter().filter_map(|&column| line.cell(column).as_text()));
        let currency = line.cell(columns.currency).as_text().filter(|name| !is_missing(name));
        self.account.currency = Currency::of_both(self.account.currency, currency.and_then(Currency::named))?;
        let mut flow = line.money_if_any(columns.cash_flow)?.unwrap_or(0.0);
        if columns.profit.is_none() || payment.is_some() {
            let stated = profit.take().filter(|profit| *profit != 0.0);
            let amount = stated.or(line.money_if_any(columns.amount)?).unwrap_or(flow);
            flow = if payment == Some(Payment::Withdrawal) { -amount.abs() } else { amount };
        }
        flow -= line.money_if_any(columns.withdrawal)?.map_or(0.0, f64::abs);
        // A deposit's line often shows a profit of 0.
        let profit = profit.filter(|profit| *profit != 0.0 || flow == 0.0);
        let id = line.id(columns.id)?;
        if flow != 0.0 {
            self.account.cash_flows.push(CashFlow { time, amount: flow, id: id.clone() });
        }
        let mut change = flow;
        if let Some(profit) = profit {
            let fee = line.sum(columns.fees.as_slice())?;
            self.fee_signs.add(fee);
            let (fees, commission) =
                (fee - line.sum(columns.swap.as_slice())?, line.sum(&columns.commissions)?);
            let (symbol, opened) = (line.symbol(columns.symbol)?, line.time_if_any(columns.opened));
            // Zones, and a date with no time of day, can put an opening up to two days later.
            if opened.is_some_and(|opened| opened.instant(None).0 - time.instant(None).0 > 2 * Time::DAY) {
                let refusal = Refusal::invalid("invalid_time", "the trade closed before it opened");
                return Err(line.blame(
                    columns.time,
                    refusal.remedy("correct it, or leave it empty if it is still open"),
                ));
            }
            self.account.trades.push(Trade { time, profit, fees, id, symbol, opened });
            self.commissions.extend(columns.commissions.first().map(|_| commission));
            change += profit - fees - commission.abs();
        }
        match equity {
            Some(equity) if profit.is_none() && flow == 0.0 || columns.profit.is_none() => {
                self.account.marks.push(Mark { time, equity });
            }
            Some(balance) => self.balance.observe(time, change, balance),
            None => {}
        }
        if line.has(columns.phase) {
            self.note_phase(time, line.with_label(columns.phase, |word| word.parse().map(Some))?);
        }
        Ok(profit.or(equity).is_some() || flow != 0.0)
    }

    fn note_phase(&mut self, time: Stamp, phase: Option<Phase>) {
        let instant = time.instant(None);
        if phase == Some(Phase::Backtest) {
            self.last_backtest = self.last_backtest.max(Some(instant));
        } else if self.account.live_from.is_none_or(|first| instant < first.instant(None)) {
            self.account.live_from = Some(time);
        }
    }

    fn finish(self, balance_name: &str) -> Result<Account, Refusal> {
        let Self { mut account, commissions, balance, last_backtest, .. } = self;
        let sign = commissions.iter().sum::<f64>().signum();
        account.trades.iter_mut().zip(commissions).for_each(|(trade, paid)| trade.fees += sign * paid);
        if let Some((ends, change)) = balance.ends_and_change(&account) {
            check_balance(balance_name, ends, change)?;
        }
        if balance.start().is_some() {
            open_with_first_deposit(&mut account, balance.start())?;
        }
        account.live_from = match (last_backtest, account.live_from) {
            (None, _) => None,
            (Some(last), None) => Some(Stamp::Date(Time(last.midnight().0 + Time::DAY))),
            (Some(last), Some(live)) if last.day() < live.instant(None).day() => Some(live),
            _ => {
                let cause = "a backtest must end on a day before live begins";
                return Err(Refusal::invalid("backtest_overlaps_live", cause)
                    .field("phase")
                    .remedy("mark every line from the first live day on as live"));
            }
        };
        Ok(account)
    }
}
