//! The names that columns go by.

use std::sync::LazyLock;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::domain::{RowField, words};
use crate::input::accounts::AccountField;

words! {
    Field, "column" {
        Time = "time",
        Forecast = "forecast",
        Realised = "realised",
        Model = "model",
        Symbol = "symbol",
        Phase = "phase",
        Position = "position",
        Cost = "cost",
        Benchmark = "benchmark",
        Alpha = "alpha",
        Simulated = "simulated",
        /// A label whose changes start the model's versions.
        Version = "version",
        /// A curve whose changes are the realised returns.
        Equity = "equity",
        /// A total return since the start, whose changes are the realised returns.
        Cumulative = "cumulative",
        /// Money put into a curve's account, or taken out if negative.
        CashFlow = "cash_flow",
        /// Money taken out, in either sign.
        Withdrawal = "withdrawal",
        Open = "open",
        High = "high",
        Low = "low",
        Close = "close",
        /// A close that counts dividends and splits.
        AdjustedClose = "adj_close",
        /// The time of day, where the date has a column of its own.
        Clock = "clock",
        Ignore = "ignore",
    }
}

impl Field {
    /// The column that holds one of a row's numbers.
    pub fn of(field: RowField) -> Self {
        match field {
            RowField::Forecast => Self::Forecast,
            RowField::Realised => Self::Realised,
            RowField::Position => Self::Position,
            RowField::Cost => Self::Cost,
            RowField::Benchmark => Self::Benchmark,
            RowField::Alpha => Self::Alpha,
            RowField::Simulated => Self::Simulated,
        }
    }
}

/// Other names, as [`key`] gives them. After each comma come names that yield to those before it.
const ALIASES: [(Field, &str); 18] = [
    (
        Field::Time,
        "date, datetime, opentime, timeopen, timestamp, tradedate, tradingdate, observationdate, starttime, \
         gmttime, localtime, utctime, timeutc, dateutc, ts, dt, ds, unix, unixtime, unixtimestamp, epoch, dates, \
         datum fecha data 日期 日付 날짜 일자 дата tarih tanggal ngày, \
         zeit uhrzeit hora heure ora tijd czas 时间 時間 время, closetime, day, week, month, period",
    ),
    (Field::Forecast, "prediction signal, forecasts predictions signals predicted pred yhat ypred"),
    (
        Field::Realised,
        "realized actual return, realisedreturn realizedreturn actualreturn returns actuals, \
         ret dailyreturn dailyreturns monthlyreturn strategyreturn strategyreturns netreturn ytrue rendite, pnl, \
         logreturn logreturns logret",
    ),
    (Field::Model, "modelid modelname"),
    (Field::Symbol, "ticker, symbols tickers instrument sym, pair, asset"),
    (Field::Position, "positions"),
    (Field::Cost, "costs"),
    (
        Field::CashFlow,
        "cashflow cashflows netflow netcashflow depositwithdrawal depositswithdrawals depositsandwithdrawals, \
         deposit deposits netdeposit netdeposits depositamount",
    ),
    (Field::Withdrawal, "withdrawals withdrawalamount"),
    (Field::AdjustedClose, "adjclose adjustedclose closeadj adjusted"),
    (Field::Benchmark, "benchmarkreturn benchmarkreturns"),
    (Field::Simulated, "simulatedreturn simulatedreturns, expected, paper, theoretical"),
    (
        Field::Equity,
        "equitycurve, nav netassetvalue, portfoliovalue accountvalue netliquidation totalequity, balance",
    ),
    (
        Field::Open,
        "openprice priceopen erster eröffnung eröffn eröffnungskurs ouverture ouv apertura abertura otwarcie 开盘 开盘价 始値 시가 откр",
    ),
    (
        Field::High,
        "highprice pricehigh hoch tageshoch haut plushaut máximo máxima massimo najwyzszy 高 最高 最高价 高値 고가 макс",
    ),
    (
        Field::Low,
        "lowprice pricelow tief tagestief bas plusbas mínimo mínima minimo najnizszy 低 最低 最低价 安値 저가 мин",
    ),
    (
        Field::Close,
        "closeprice priceclose closingprice closing closelast schlusskurs schluss schlusspreis clôture cloture cierre chiusura \
         fechamento slot slotkoers zamkniecie 收盘 收盘价 收市 終値 종가 закрытие kapanış, \
         settle settlement, \
         last lastprice pxlast ltp zuletzt letzter dernier último ultimo laatste ostatnio şimdi, \
         price prices kurs cours precio prezzo preço koers цена",
    ),
    (
        Field::Ignore,
        "volume vol volumen tickvol tickvolume openinterest openint index unnamed0 level0 indexlevel0 id row no nr \
         dividends stocksplits",
    ),
];

/// In capitals, these aliases head a stock's column in a wide table more often than not.
const TICKERS: [&str; 10] = ["BAS", "DATA", "DAY", "DS", "DT", "NR", "ORA", "ROW", "SYM", "TS"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Name {
    /// Among columns that claim one field, the lowest rank wins. A field's own name is 1.
    Field(Field, u8),
    /// Only a choice gives this. A table of rows has no use for it.
    Account(AccountField),
    Tag(String),
    Unknown,
}

impl Name {
    pub fn of(name: &str) -> Self {
        static KNOWN: LazyLock<HashMap<&str, (Field, u8)>> = LazyLock::new(|| {
            let tiers =
                ALIASES.iter().flat_map(|&(field, names)| names.split(',').zip(2..).map(move |t| (field, t)));
            let aliases = tiers.flat_map(|(field, (names, rank))| {
                names.split_whitespace().map(move |name| (name, (field, rank)))
            });
            Field::ALL.iter().map(|&field| (field.as_str(), (field, 1))).chain(aliases).collect()
        });
        if let Some(&(field, rank)) = KNOWN.get(name) {
            return Self::Field(field, rank);
        }
        let name = name.trim();
        if TICKERS.contains(&name) {
            return Self::Unknown;
        }
        if let Some((prefix, tag)) = name.split_once('.') {
            match prefix {
                "tag" | "tags" => return Self::Tag(tag.trim().nfc().collect()),
                // The whole header has been through a change of case.
                "Tag" | "TAG" | "Tags" | "TAGS" => {
                    return Self::Tag(tag.trim().to_lowercase().nfc().collect());
                }
                _ => {}
            }
        }
        // As in quantmod's `AAPL.Close`. It yields to any plain name, and `Prev. Close` is none.
        let price_suffix = || {
            let (prefix, suffix) = name.rsplit_once('.')?;
            let &(field, rank) = KNOWN.get(key(suffix).as_str())?;
            let is_price =
                (Field::Open..=Field::AdjustedClose).contains(&field) && !key(prefix).starts_with("prev");
            is_price.then_some((field, rank + 100))
        };
        let found = KNOWN.get(key(name).as_str()).copied().or_else(price_suffix);
        found.map_or(Self::Unknown, |(field, rank)| Self::Field(field, rank))
    }

    pub fn is(&self, wanted: Field) -> bool {
        matches!(self, Self::Field(field, _) if *field == wanted)
    }

    pub fn is_known(&self) -> bool {
        *self != Self::Unknown
    }
}

/// A name without its case, spacing, punctuation or any remark in brackets.
pub fn key(name: &str) -> String {
    let letters = |name: &str| match name.is_ascii() {
        true => name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect(),
        false => name.nfkc().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).collect(),
    };
    let bare: String = letters(name.split(['(', '[', '（']).next().unwrap_or(name));
    if bare.is_empty() { letters(name) } else { bare }
}

/// The power of ten that makes fractions of a column headed `Return (%)`, `Return [bps]` or `return_bps`.
/// In `Top 10%` and `net_5_bps`, the unit is the number's and not the column's.
pub fn stated_scale(name: &str) -> Option<i32> {
    let is_no_number = |before: &str| !before.ends_with(|c: char| c.is_ascii_digit());
    if name.match_indices(['%', '％']).any(|(at, _)| is_no_number(&name[..at])) {
        return Some(-2);
    }
    // `_pct` is no such sign: pandas' `pct_change` gives fractions.
    if name
        .rsplit_once(['_', ' ', '-'])
        .is_some_and(|(before, last)| last.eq_ignore_ascii_case("bps") && is_no_number(before))
    {
        return Some(-4);
    }
    match key(&name[name.find(['(', '[', '（'])?..]).as_str() {
        "percent" | "inpercent" => Some(-2),
        "bp" | "bps" => Some(-4),
        _ => None,
    }
}

/// Whether a name has this word in it, as `Return (log)`, `log_return` and `LogRet` have `log`.
pub fn says(name: &str, word: &str) -> bool {
    let is_word = |part: &str| {
        let rest = part.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        rest.is_some_and(|(_, rest)| ["", "ret", "return", "returns", "pnl"].contains(&&*rest.to_lowercase()))
    };
    name.split(|c: char| !c.is_alphabetic()).any(is_word)
}

/// Whether a column's name shows that it holds a strategy's own results, rather than a market's.
pub fn says_own(name: &str) -> bool {
    ["strategy", "strat", "net"].iter().any(|word| says(name, word))
}
