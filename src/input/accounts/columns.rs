//! Whether a plain table holds an account rather than returns, and which column holds what.

use super::Heading;
use crate::domain::{Refusal, remedy, words};
use crate::input::ReadOptions;
use crate::input::cells::{any_number, is_written_time, looks_like_clock, looks_like_number, parse_time};
use crate::input::columns::{ANY_COLUMN, Field, Name, choice, listed, says};
use crate::input::formats::{Cell, Grid, Record};

words! {
    /// A field that only an account's table has.
    AccountField, "column" {
        Profit = "profit",
        /// A cost is positive, and a rebate negative.
        Fees = "fees",
        /// A cost, in whichever sign the column's total has.
        Commission = "commission",
        /// Interest, which is added to the profit.
        Swap = "swap",
        Id = "id",
        Opened = "opened",
        /// A cash flow.
        Amount = "amount",
    }
}

const CLOSED: &str = "closetime closingtime exittime closedate exitdate closed closedat timeclosed dateclosed \
    closedtime exitdatetime closedatetime closetimestamp exittimestamp exitedat selldate datesold \
    tsclosed dtclose";
const OPENED: &str = "opened opentime openingtime entrytime opendate entrydate openedat timeopened dateopened \
    entrydatetime opendatetime opentimestamp entrytimestamp enteredat";
/// Names for a profit that no fees have yet come off.
const GROSS_PROFIT: &str = "profit grossprofit realizedprofit realisedprofit realizedpnl realisedpnl closingpnl \
    gewinn beneficio lucro profitto прибыль 利润 盈利";
/// Names for a profit after fees, beside which a column of fees is only information.
const NET_PROFIT: &str = "netprofit profitabs closeprofitabs closedpnl netpnl netpl pnlcomm";
/// Beside a gross profit, or in vectorbt's trades, a plain `pnl` is after fees.
const SHOWS_PNL_IS_NET: &str = "grosspnl grosspl grossprofit exittradeid";
/// Names that returns go by too. They mean money only in a table of trades.
const EITHER: &str = "pnl pl profitloss grosspnl grosspl netpnl netpl";
const ACTIONS: &str = "type transactiontype action side description";
const CURRENCY_ENDINGS: [&str; 5] = ["usdt", "usd", "dollars", "eur", "gbp"];
/// Shares of the balance: one that rounding explains, and one that fees do not.
const ROUNDING: f64 = 1e-4;
const LEAST_PAYMENT: f64 = 0.02;
/// What else a table of only cash flows may hold.
const BESIDE_FLOWS: &str = "id model type action note notes comment description currency";

#[derive(Default)]
pub struct AccountColumns {
    pub time: usize,
    /// The time of day, where the date has a column of its own.
    pub clock: Option<usize>,
    pub profit: Option<usize>,
    pub fees: Option<usize>,
    /// The user may choose several.
    pub commissions: Vec<usize>,
    pub swap: Option<usize>,
    pub id: Option<usize>,
    pub symbol: Option<usize>,
    pub opened: Option<usize>,
    pub model: Option<usize>,
    pub phase: Option<usize>,
    /// Any may say `deposit` or `withdrawal` on a line that is no trade.
    pub actions: Vec<usize>,
    /// Says `open` on the line of a trade that has not closed, whatever its time. In a journal of days, it
    /// is the state of the position instead, and is not read.
    pub status: Option<usize>,
    pub currency: Option<usize>,
    /// Beside profits this is often a trade's size, so it is then read only on a line that is no trade.
    pub amount: Option<usize>,
    pub cash_flow: Option<usize>,
    pub withdrawal: Option<usize>,
    /// The balance on a trade's line, and a mark on any other.
    pub equity: Option<usize>,
    /// Whether the user has said what the column of fees is.
    pub are_fees_chosen: bool,
    /// Whether the profit's name says that all costs have come off it.
    pub is_net: bool,
}

/// A header with the user's choices applied to it, and the first records under it.
struct Lookup<'a> {
    heading: Heading,
    chosen: Vec<(Name, usize)>,
    sample: &'a Grid<'a>,
}

impl AccountColumns {
    /// None if the table holds rows. With `insists` it is an account or it is refused.
    pub fn find(
        heading: &Heading,
        sample: &Grid,
        options: &ReadOptions,
        insists: bool,
    ) -> Result<Option<Self>, Refusal> {
        let names = Lookup::new(heading, sample, options)?;
        let own =
            |field: AccountField, keys| names.chosen(&Name::Account(field)).or(names.heading.find(keys));
        let closed: Vec<usize> = names.heading.all(CLOSED).chain(names.dated("exit")).collect();
        let chosen_profit = names.chosen(&Name::Account(AccountField::Profit));
        let insists =
            insists || chosen_profit.or(names.chosen(&Name::Account(AccountField::Amount))).is_some();
        let is_trade_list = insists || !closed.is_empty() || options.has_balance;
        let is_meant =
            |column: &usize| is_trade_list || names.heading.all(EITHER).all(|other| other != *column);
        let net_pnl = names.heading.find(SHOWS_PNL_IS_NET).and(names.heading.find("pnl"));
        let net = names.heading.all(NET_PROFIT).chain(net_pnl).find(is_meant);
        let profit = chosen_profit.or(net).or(names.heading.find(GROSS_PROFIT));
        let profit = profit.or(names.heading.all(EITHER).find(is_meant));
        let (amount, cash_flow) = (own(AccountField::Amount, "amount"), names.shared(Field::CashFlow));
        let withdrawal = names.shared(Field::Withdrawal);
        let equity = names.shared(Field::Equity);
        let id = own(AccountField::Id, "id tradeid ticket dealid positionid");
        let cost = |field, keys| match profit {
            Some(_) if profit == net => names.chosen(&Name::Account(field)),
            _ => own(field, keys),
        };
        let (fees, symbol) = (cost(AccountField::Fees, "fees fee"), names.shared(Field::Symbol));
        let flows: Vec<usize> = [amount, cash_flow, withdrawal].into_iter().flatten().collect();
        let is_account = match profit {
            _ if insists => true,
            Some(_) if options.has_balance && !closed.is_empty() => true,
            Some(_) if names.holds_rows(!is_trade_list) => false,
            Some(profit) if !is_trade_list && names.are_lone_returns(profit, options.has_units) => false,
            Some(profit) => {
                let is_daily_curve = equity.is_some_and(|equity| names.is_daily_curve(profit, equity));
                !is_daily_curve || !closed.is_empty() || id.or(fees).or(symbol).is_some()
            }
            None => names.holds_only(&flows),
        };
        if !is_account {
            let curve = profit.zip(equity).filter(|_| flows.is_empty() && !names.holds_rows(true));
            curve.map_or(Ok(()), |(profit, equity)| names.check_no_payment_is_hidden(profit, equity))?;
            return Ok(None);
        }
        if profit.or(equity).is_none() && flows.is_empty() {
            let cause = format!("there is no profit, cash flow or equity among {}", listed(&heading.names));
            let remedy = remedy![
                "add `profit`, `amount` or `equity`, or give ",
                choice(AccountField::Profit, ANY_COLUMN)
            ];
            return Err(Refusal::invalid("missing_column", cause).field("profit").remedy(remedy));
        }
        let opened = own(AccountField::Opened, OPENED).or(names.dated("entry"));
        let has_closing_name = !closed.is_empty();
        let (time, clock) = names.closing_time(closed)?;
        Ok(Some(Self {
            time,
            clock,
            profit,
            fees,
            commissions: names.commissions(cost(AccountField::Commission, "commission commissions")),
            swap: cost(AccountField::Swap, "swap swaps"),
            id,
            symbol,
            opened,
            model: names.shared(Field::Model),
            phase: names.shared(Field::Phase),
            actions: names.heading.all(ACTIONS).collect(),
            status: names.heading.find("status").filter(|_| has_closing_name || opened.or(id).is_some()),
            currency: names.heading.find("currency ccy"),
            amount,
            cash_flow,
            withdrawal,
            equity,
            are_fees_chosen: names.chosen(&Name::Account(AccountField::Fees)).is_some(),
            is_net: profit.is_none() || profit == net,
        }))
    }

    /// For a table that has the fields of a posted trade, cash flow or mark and no others, as most that bots post do.
    pub fn of_own_names(names: &[impl AsRef<str>]) -> Option<Self> {
        let column = |field: &str| names.iter().position(|name| name.as_ref() == field);
        let money = ["profit", "amount", "equity"].map(column);
        let [fees, id, symbol, opened] = ["fees", "id", "symbol", "opened"].map(column);
        let found = |columns: &[Option<usize>]| columns.iter().flatten().count();
        let [profit, amount, equity] = money;
        let columns = Self {
            time: column("time")?,
            profit,
            fees,
            id,
            symbol,
            opened,
            amount,
            equity,
            ..Self::default()
        };
        (found(&money) == 1 && 2 + found(&[fees, id, symbol, opened]) == names.len()).then_some(columns)
    }

    /// The columns that hold money, with their fields.
    pub fn money(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let amount = self.amount.filter(|_| self.profit.is_none() || !self.actions.is_empty());
        let commissions = self.commissions.iter().map(|&column| ("commission", column));
        in_use([
            ("profit", self.profit),
            ("fees", self.fees),
            ("swap", self.swap),
            ("amount", amount),
            ("cash_flow", self.cash_flow),
            ("withdrawal", self.withdrawal),
            ("equity", self.equity),
        ])
        .chain(commissions)
    }

    /// The other columns in use, with their fields.
    pub fn labels(&self) -> impl Iterator<Item = (&'static str, usize)> {
        in_use([
            ("time", Some(self.time)),
            ("clock", self.clock),
            ("id", self.id),
            ("symbol", self.symbol),
            ("opened", self.opened),
            ("model", self.model),
            ("phase", self.phase),
            ("status", self.status),
            ("currency", self.currency),
        ])
        .chain(self.actions.iter().map(|&column| ("type", column)))
    }
}

fn in_use<const N: usize>(
    fields: [(&'static str, Option<usize>); N],
) -> impl Iterator<Item = (&'static str, usize)> {
    fields.into_iter().filter_map(|(field, column)| Some((field, column?)))
}

impl<'a> Lookup<'a> {
    fn new(heading: &Heading, sample: &'a Grid, options: &ReadOptions) -> Result<Self, Refusal> {
        let (mut heading, mut chosen) = (heading.clone(), Vec::new());
        for (key, name) in heading.keys.iter_mut().zip(&heading.names) {
            let bare = CURRENCY_ENDINGS.iter().find_map(|currency| key.strip_suffix(currency));
            key.truncate(bare.map_or(key.len(), str::len));
            // A key leaves out what is in brackets, as in `Profit (net)` and `PnL (after fees)`.
            let is_among = |keys: &str| keys.split(' ').any(|known| known == key);
            let is_after_fees =
                says(name, "after") && ["fees", "costs", "commission"].iter().any(|it| says(name, it));
            if (says(name, "net") || is_after_fees) && !says(name, "before") {
                if is_among(GROSS_PROFIT) {
                    *key = "netprofit".into();
                } else if is_among(EITHER) {
                    *key = "netpnl".into();
                }
            }
        }
        for choice in options.columns.iter().filter(|choice| choice.wildcard().is_none()) {
            chosen
                .extend(choice.find(&heading.names)?.into_iter().map(|column| (choice.role.clone(), column)));
        }
        // A column that the user has chosen no longer answers to its own name.
        for &(_, column) in &chosen {
            heading.keys[column].clear();
            heading.names[column].clear();
        }
        Ok(Self { heading, chosen, sample })
    }

    fn chosen(&self, role: &Name) -> Option<usize> {
        self.chosen.iter().find(|(chosen, _)| chosen == role).map(|&(_, column)| column)
    }

    /// The `best` column of commissions, and any others that were chosen.
    fn commissions(&self, best: Option<usize>) -> Vec<usize> {
        let role = Name::Account(AccountField::Commission);
        let chosen = self.chosen.iter().filter(|(it, _)| *it == role).map(|&(_, column)| column);
        best.into_iter().chain(chosen.filter(|&column| Some(column) != best)).collect()
    }

    /// The columns whose names stand for a field that rows have too, with their ranks.
    fn named(&self, wanted: Field) -> impl Iterator<Item = (u8, usize)> {
        self.heading.named_columns().filter_map(move |column| match Name::of(&self.heading.names[column]) {
            Name::Field(field, rank) if field == wanted => Some((rank, column)),
            _ => None,
        })
    }

    fn shared(&self, field: Field) -> Option<usize> {
        self.chosen(&Name::Field(field, 0)).or(self.named(field).min().map(|(_, column)| column))
    }

    fn first_value(&self, column: usize) -> &Cell<'_> {
        let mut cells = self.sample.records().map(|record| record.cell(column));
        cells.find(|cell| !cell.is_blank()).unwrap_or(&Cell::Absent)
    }

    /// The column with this name if it holds times, as `Exit` may hold either those or prices.
    fn dated(&self, key: &str) -> Option<usize> {
        self.heading.find(key).filter(|&column| is_written_time(self.first_value(column)))
    }

    /// Whether `profit` is the table's only column of values, and has units or is too small for money.
    fn are_lone_returns(&self, profit: usize, has_units: bool) -> bool {
        let is_small = |line: Record| any_number(line.cell(profit)).is_none_or(|number| number.abs() < 1.0);
        self.sample.records().all(|line| line.filled().count() <= 2)
            && (has_units || self.sample.records().all(is_small))
    }

    /// Whether the table has forecasts, or returns if those count.
    fn holds_rows(&self, returns_count: bool) -> bool {
        let is_numbers = |(_, column): (u8, usize)| looks_like_number(self.first_value(column));
        let is_return = |&(_, column): &(u8, usize)| self.heading.all(EITHER).all(|other| other != column);
        self.named(Field::Forecast).any(is_numbers)
            || returns_count && self.named(Field::Realised).filter(is_return).any(is_numbers)
    }

    /// Whether the table has one line a date, each with the account's value and that day's profit.
    fn is_daily_curve(&self, profit: usize, equity: usize) -> bool {
        let Some(time) = self.shared(Field::Time) else { return false };
        let lines = || self.sample.records().filter(|line| !line.cell(profit).is_blank());
        let date = |cell: &Cell| cell.label().chars().take("2024-03-05".len()).collect::<String>();
        let dates: foldhash::HashSet<String> = lines().map(|line| date(line.cell(time))).collect();
        dates.len() == lines().count() && lines().all(|line| !line.cell(equity).is_blank())
    }

    /// Refuses a curve that moves by just its line's profit on nearly every line, and by far more or less on the
    /// others. Those are likely the days of deposits, which would count as profit.
    fn check_no_payment_is_hidden(&self, profit: usize, equity: usize) -> Result<(), Refusal> {
        let values = |line: Record| any_number(line.cell(profit)).zip(any_number(line.cell(equity)));
        let lines: Vec<(f64, f64)> = self.sample.records().filter_map(values).collect();
        let unexplained =
            |(_, before): (f64, f64), (profit, after): (f64, f64)| ((after - before - profit) / before).abs();
        // The newest line may come first.
        let misses: Vec<f64> =
            lines.windows(2).map(|it| unexplained(it[0], it[1]).min(unexplained(it[1], it[0]))).collect();
        let inexact = misses.iter().filter(|&&miss| miss > ROUNDING).count();
        if 2 * inexact > misses.len() || !misses.iter().any(|&miss| miss > LEAST_PAYMENT) {
            return Ok(());
        }
        let name = &self.heading.names[equity];
        let cause = "on some lines it moves by far more or less than the profit, as it would with a deposit";
        Err(Refusal::invalid("balance_mismatch", cause).field(name).remedy(remedy![
            "add a `deposit` column, or if those moves are open trades, give ",
            choice(Field::Equity, name)
        ]))
    }

    /// Whether the table has nothing but times, these columns and remarks on them.
    fn holds_only(&self, flows: &[usize]) -> bool {
        let times = self.named(Field::Time).map(|(_, column)| column);
        let known: Vec<usize> =
            times.chain(self.heading.all(BESIDE_FLOWS)).chain(flows.iter().copied()).collect();
        !flows.is_empty() && self.heading.named_columns().all(|column| known.contains(&column))
    }

    /// The column of closing times, and the time of day if that stands apart.
    fn closing_time(&self, closed: Vec<usize>) -> Result<(usize, Option<usize>), Refusal> {
        let opened: Vec<usize> = self.heading.all(OPENED).collect();
        let mut named: Vec<(u8, usize)> =
            self.named(Field::Time).filter(|(_, at)| !opened.contains(at)).collect();
        named.sort_unstable();
        let ends_as_closed = |at: &usize| {
            ["closedate", "exitdate", "exittime"].iter().any(|end| self.heading.keys[*at].ends_with(end))
                && is_written_time(self.first_value(*at))
        };
        let in_turn = [
            closed,
            self.heading.named_columns().filter(ends_as_closed).collect(),
            named.iter().map(|&(_, at)| at).collect(),
        ];
        let candidates = in_turn.into_iter().find(|columns| !columns.is_empty()).unwrap_or_default();
        let is_clock = |&column: &usize| {
            let cell = self.first_value(column);
            looks_like_clock(cell) && !looks_like_number(cell)
        };
        let (clocks, dates): (Vec<usize>, Vec<usize>) = candidates.into_iter().partition(is_clock);
        let clock = self.chosen(&Name::Field(Field::Clock, 0)).or(clocks.first().copied());
        let unnamed = || {
            (0..self.heading.names.len())
                .filter(move |at| !opened.contains(at) && is_written_time(self.first_value(*at)))
        };
        let refusal = |code, cause: String, example: String| {
            let remedy = remedy!["say when each trade closed, as with ", choice(Field::Time, example)];
            Refusal::invalid(code, cause).field("time").remedy(remedy)
        };
        let chosen = self.chosen(&Name::Field(Field::Time, 0));
        let is_named = !dates.is_empty();
        match (chosen, &if is_named { dates } else { unnamed().collect() }[..]) {
            (Some(time), _) | (None, &[time]) => Ok((time, clock)),
            (None, &[first, second, ..])
                if is_named && self.heading.keys[first] != self.heading.keys[second] =>
            {
                Ok((first, clock))
            }
            (None, &[first, second, ..]) => {
                let cause = format!("columns {} and {} both hold times", first + 1, second + 1);
                let instant =
                    |column| parse_time(&self.first_value(column).label()).ok().map(|it| it.instant(None));
                let later = if instant(first) > instant(second) { first } else { second };
                Err(refusal("ambiguous_column", cause, (later + 1).to_string()))
            }
            (None, []) => {
                Err(refusal("missing_column", "no column holds closing times".into(), ANY_COLUMN.into()))
            }
        }
    }
}
