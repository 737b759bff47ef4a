//! Decides which series of values a table holds: long, wide, or a curve.

use super::Header;
use super::choice::{choice, only_candidate};
use super::claims::Claims;
use super::name::{Field, key, says};
use super::plan::{Curve, Series, Slot};
use crate::domain::{Kind, Refusal, RowField, remedy};
use crate::input::accounts::AccountField;
use crate::input::cells::symbol_named;
use crate::input::naming::model_id_from;
use crate::input::{ColumnChoice, Format, ReadOptions, Wide};

const PRICE_VALUES: [Field; 4] = [Field::Close, Field::Open, Field::High, Field::Low];
const FLOWS: [Field; 2] = [Field::CashFlow, Field::Withdrawal];
pub const RETURN_WORDS: [&str; 4] = ["ret", "return", "returns", "pct"];
pub const CURVE_WORDS: [&str; 7] = ["equity", "nav", "balance", "curve", "cum", "cumul", "cumulative"];

pub struct Planner<'a> {
    pub claims: &'a Claims<'a>,
    pub header: &'a Header,
    pub options: &'a ReadOptions,
    pub format: Format,
    pub time: usize,
}

impl Planner<'_> {
    pub fn rows(&self) -> Result<(Vec<Series>, Curve), Refusal> {
        let (claims, row_values) = (self.claims, RowField::ALL.map(Field::of));
        let is_pnl = self.options.kind.is_none_or(|kind| kind == Kind::Pnl);
        let wide = self.options.wide.unwrap_or(if is_pnl { Wide::Models } else { Wide::Symbols });
        match self.options.columns.iter().find_map(ColumnChoice::wildcard) {
            Some(Field::Equity | Field::Close) => return Ok((self.wide(Field::Realised, wide)?, Curve::Yes)),
            Some(Field::Cumulative) => return Ok((self.wide(Field::Realised, wide)?, Curve::Cumulative)),
            Some(field) if row_values.contains(&field) => return Ok((self.wide(field, wide)?, Curve::No)),
            Some(field) => return Err(claims.missing(field, "`*` stands only for columns of numbers, not")),
            None => claims.check_spelling()?,
        }
        let has_calls = claims.has(Field::Forecast) || claims.has(Field::Position);
        let has_rows = has_calls || claims.has(Field::Realised);
        let curves = [Field::Cumulative, Field::Equity, Field::AdjustedClose, Field::Close];
        let chosen =
            curves.into_iter().find(|&field| claims.is_chosen(field) && !claims.is_chosen(Field::Realised));
        let unasked = || curves.into_iter().find(|&field| is_pnl && !has_rows && claims.has(field));
        if let Some(curve) = chosen.or_else(unasked) {
            let source = |field| if field == Field::Realised { curve } else { field };
            if chosen.is_none() && curve != Field::Equity {
                self.check_price_is_meant(curve)?;
                self.check_are_no_trades()?;
            }
            if curve == Field::Equity {
                self.check_no_flow_is_lost()?;
                self.check_is_one_curve()?;
                self.check_no_cost_counts_twice(curve)?;
            }
            let fields: Vec<Field> = row_values.into_iter().chain(FLOWS).collect();
            let form = if curve == Field::Cumulative { Curve::Cumulative } else { Curve::Yes };
            return Ok((self.long(&fields, source, wide)?, form));
        }
        if !has_rows && is_pnl && self.could_be_wide() {
            return Ok((self.wide(Field::Realised, wide)?, Curve::Perhaps));
        }
        if has_rows || self.unknown_numbers().next().is_none() && row_values.iter().any(|&f| claims.has(f)) {
            let series = self.long(&row_values, |field| field, wide)?;
            if !has_calls {
                self.check_no_own_returns_are_lost()?;
            }
            self.check_no_cost_counts_twice(Field::Realised)?;
            return Ok((series, Curve::No));
        }
        Err(self.no_values())
    }

    /// Says what each way of reading a column of numbers would mean.
    fn no_values(&self) -> Refusal {
        let numbers = || self.unknown_numbers().map(|column| &self.header.names[column]);
        let any = only_candidate(numbers());
        let remedy = remedy![
            "add `forecast` or `realised`, or give ",
            choice(Field::Realised, any),
            " for returns, ",
            choice(Field::Equity, any),
            " for a price or a curve, ",
            choice(AccountField::Profit, self.likely_profit()),
            " for trades in money, or ",
            choice(Field::Forecast, "*"),
            " for a column of forecasts for each symbol",
        ];
        self.claims.missing_with(Field::Realised, "there is no forecast or return", remedy)
    }

    /// The column to suggest for trades' profits in money.
    pub(super) fn likely_profit(&self) -> &str {
        let numbers = || self.unknown_numbers().map(|column| &self.header.names[column]);
        let has = |name: &str, words: &[&str]| words.iter().any(|word| key(name).contains(word));
        let may_be_money = |name: &&String| !has(name, &["takeprofit", "factor", "pct", "pips"]);
        let profits: Vec<_> =
            numbers().filter(may_be_money).filter(|name| has(name, &["pnl", "profit"])).collect();
        if profits.is_empty() {
            only_candidate(numbers().filter(may_be_money))
        } else {
            only_candidate(profits)
        }
    }

    pub fn says(&self, column: usize, words: &[&str]) -> bool {
        words.iter().any(|word| says(&self.header.names[column], word))
    }

    pub(super) fn is_named_as_returns(&self, column: usize) -> bool {
        self.says(column, &RETURN_WORDS[..3]) && !self.says(column, &CURVE_WORDS)
    }

    pub fn prices(&self) -> Result<Vec<Series>, Refusal> {
        let is_wildcard = self.options.columns.iter().any(|choice| choice.wildcard().is_some());
        let close = [Field::Close, Field::AdjustedClose, Field::Equity]
            .into_iter()
            .find(|&field| self.claims.has(field));
        match close {
            Some(close) if !is_wildcard => {
                // An adjusted close is on another scale than the day's high and low, unless the plain close is there too.
                let column = self.claims.columns_of(close).next().unwrap_or_default();
                let mut fields = PRICE_VALUES.to_vec();
                if self.header.names[column].to_lowercase().contains("adj") {
                    fields.truncate(1);
                } else if !self.claims.is_chosen(close) {
                    fields.push(Field::AdjustedClose);
                }
                let source = |field| if field == Field::Close { close } else { field };
                let series = self.long(&fields, source, Wide::Symbols)?;
                Ok(series.into_iter().map(|series| Series { needs_first: true, ..series }).collect())
            }
            _ if is_wildcard || self.could_be_wide() => self.wide(Field::Close, Wide::Symbols),
            _ => Err(self.claims.missing(Field::Close, "there is no closing price")),
        }
    }

    /// One series, or one for each ticker. `source` gives the field whose column supplies another.
    fn long(
        &self,
        fields: &[Field],
        source: impl Fn(Field) -> Field,
        wide: Wide,
    ) -> Result<Vec<Series>, Refusal> {
        let values = |admits: &dyn Fn(usize) -> bool| {
            let slot =
                |&field: &Field| self.claims.slot_among(source(field), admits).map(|s| Some((field, s?)));
            fields.iter().filter_map(|field| slot(field).transpose()).collect::<Result<Vec<_>, _>>()
        };
        let tickers = &self.header.tickers;
        let distinct: indexmap::IndexSet<&String> = tickers.iter().filter(|name| !name.is_empty()).collect();
        if distinct.is_empty() {
            return Ok(vec![Series { values: values(&|_| true)?, ..Series::default() }]);
        }
        let wide = if distinct.len() == 1 { Wide::Symbols } else { wide };
        let series =
            |ticker: &String| named_series(ticker, wide, values(&|column| tickers[column] == *ticker)?);
        distinct.into_iter().map(series).collect()
    }

    pub fn unknown_numbers(&self) -> impl Iterator<Item = usize> {
        self.claims.unknown.iter().copied().filter(|&column| self.claims.holds_numbers(column))
    }

    /// One known name among tickers is a ticker, as LOW is. Two are a table of bars.
    fn could_be_wide(&self) -> bool {
        let bar_names = PRICE_VALUES.iter().filter(|&&field| self.claims.has(field)).count();
        let is_long = self.claims.has(Field::Model) || self.claims.has(Field::Symbol);
        let columns = self.unknown_numbers().take(2).count();
        // One unknown key in a bot's JSON is more likely a slip than the name of a strategy.
        let is_plausible =
            if columns == 1 { self.format != Format::Json } else { columns > 1 && !self.header.is_absent };
        // Beside buys and sells, several numbers are the sizes and prices of trades.
        let is_trade_list =
            columns > 1 && self.claims.unknown.iter().any(|&column| self.claims.holds_sides(column));
        bar_names < 2 && !is_long && !is_trade_list && is_plausible
    }

    /// A series for each column of numbers.
    fn wide(&self, field: Field, wide: Wide) -> Result<Vec<Series>, Refusal> {
        let names = &self.header.names;
        let is_ticker = |&column: &usize| !names[column].contains(char::is_lowercase);
        let tickers = [Field::Cost, Field::Alpha, Field::Open, Field::High, Field::Low];
        let tickers = tickers.into_iter().flat_map(|field| self.claims.columns_of(field)).filter(is_ticker);
        let mut columns: Vec<usize> =
            self.unknown_numbers().chain(tickers).filter(|&c| c != self.time).collect();
        // Among several models or symbols, `Paper` is one more. Beside a single one, it is its simulation.
        if columns.len() > 1 {
            columns.extend(
                self.claims.columns_of(Field::Simulated).filter(|_| !self.claims.is_chosen(Field::Simulated)),
            );
        }
        columns.sort_unstable();
        // A backtest often lists its curve beside its returns.
        let is_wildcard = self.options.columns.iter().any(|choice| choice.wildcard().is_some());
        if !is_wildcard && columns.iter().any(|&column| self.is_named_as_returns(column)) {
            columns.retain(|&column| !self.says(column, &CURVE_WORDS));
        }
        let flows = FLOWS.into_iter().chain([Field::Simulated]).filter(|_| columns.len() == 1);
        let mut shared = Vec::new();
        for other in [Field::Benchmark, Field::Cost].into_iter().chain(flows) {
            let slot = self.claims.slot_among(other, |column| columns.binary_search(&column).is_err())?;
            shared.extend(slot.filter(|_| other != field && field != Field::Close).map(|slot| (other, slot)));
        }
        let values =
            |column| [(field, Slot::new(column))].into_iter().chain(shared.iter().cloned()).collect();
        let series: Vec<Series> = match columns[..] {
            [] => return Err(self.claims.missing(field, "there is no other column of numbers")),
            [only] if self.options.wide.is_none() => {
                vec![Series { values: values(only), needs_first: true, ..Series::default() }]
            }
            _ => {
                columns.iter().map(|&c| named_series(&names[c], wide, values(c))).collect::<Result<_, _>>()?
            }
        };
        let mut seen = foldhash::HashSet::default();
        match series.iter().find(|series| !seen.insert((&series.model, &series.symbol))) {
            Some(twin) => Err(Refusal::invalid("ambiguous_column", "two columns go by one name")
                .field(&names[twin.values[0].1.column])
                .remedy(remedy![
                    "rename one, or choose one by its number, as with ",
                    choice(field, twin.values[0].1.column + 1),
                    " for returns or ",
                    choice(Field::Equity, twin.values[0].1.column + 1),
                    " for a curve"
                ])),
            None => Ok(series),
        }
    }
}

fn named_series(name: &str, wide: Wide, values: Vec<(Field, Slot)>) -> Result<Series, Refusal> {
    let (model, symbol) = match wide {
        Wide::Models => (Some(model_id_from(name).map_or_else(|| name.parse(), Ok)?), None),
        Wide::Symbols => (None, Some(symbol_named(name).map_err(|r| r.value(name))?)),
    };
    Ok(Series { model, symbol, values, needs_first: true })
}
