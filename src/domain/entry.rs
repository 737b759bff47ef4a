//! Trades, cash flows and marks in one shape, for the code that treats them alike.

use chrono_tz::Tz;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Account, CashFlow, Mark, Period, Stamp, Symbol, Time, Trade};

words! {
    EntryKind, "entry" {
        Trade = "trade",
        CashFlow = "cash_flow",
        Mark = "mark",
    }
}

impl EntryKind {
    /// What users call [`AccountEntry::money`].
    pub fn money_field(self) -> &'static str {
        match self {
            Self::Trade => "profit",
            Self::CashFlow => "amount",
            Self::Mark => "equity",
        }
    }

    /// The last part of its path in the REST API.
    pub fn path(self) -> &'static str {
        match self {
            Self::Trade => "trades",
            Self::CashFlow => "cash-flows",
            Self::Mark => "marks",
        }
    }

    /// Its name in a sentence.
    pub fn noun(self) -> &'static str {
        if self == Self::CashFlow { "cash flow" } else { self.as_str() }
    }
}

/// A [`Trade`], [`CashFlow`] or [`Mark`]. The fields that its kind lacks are empty.
#[derive(Debug, Clone, PartialEq)]
pub struct AccountEntry {
    pub kind: EntryKind,
    pub time: Stamp,
    /// A trade's profit before fees, a cash flow's amount, or a mark's equity.
    pub money: f64,
    pub fees: f64,
    pub id: Option<Box<str>>,
    pub symbol: Symbol,
    pub opened: Option<Stamp>,
}

impl AccountEntry {
    pub fn new(kind: EntryKind, time: Stamp, money: f64) -> Self {
        Self { kind, time, money, fees: 0.0, id: None, symbol: Symbol::default(), opened: None }
    }

    pub fn net(&self) -> f64 {
        self.money - self.fees
    }

    /// The midnight of the date that it counts on.
    pub fn date(&self, timezone: Option<Tz>) -> Time {
        self.time.place(Period::Day, timezone)
    }

    /// A trade or a cash flow has none without an id.
    pub fn identity(&self, timezone: Option<Tz>) -> Option<EntryIdentity<'_>> {
        match self.kind {
            EntryKind::Mark => Some(EntryIdentity::Mark {
                instant: self.time.instant(timezone),
                is_date: self.time.is_date(),
            }),
            kind => self.id.as_deref().map(|id| EntryIdentity::Id(kind, id)),
        }
    }
}

/// Two entries of an account that share this are versions of one entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EntryIdentity<'a> {
    Id(EntryKind, &'a str),
    Mark { instant: Time, is_date: bool },
}

/// As it is posted, without the fields that are empty.
impl Serialize for AccountEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.id.iter().try_for_each(|id| map.serialize_entry("id", id))?;
        map.serialize_entry("time", &self.time.to_string())?;
        map.serialize_entry(self.kind.money_field(), &self.money)?;
        if self.fees != 0.0 {
            map.serialize_entry("fees", &self.fees)?;
        }
        if !self.symbol.is_none() {
            map.serialize_entry("symbol", self.symbol.as_str())?;
        }
        self.opened.iter().try_for_each(|opened| map.serialize_entry("opened", &opened.to_string()))?;
        map.end()
    }
}

impl Account {
    /// The trades, then the cash flows, then the marks.
    pub fn into_entries(self) -> Vec<AccountEntry> {
        let trade = |Trade { time, profit, fees, id, symbol, opened }| AccountEntry {
            fees,
            id,
            symbol,
            opened,
            ..AccountEntry::new(EntryKind::Trade, time, profit)
        };
        let cash_flow = |CashFlow { time, amount, id }| AccountEntry {
            id,
            ..AccountEntry::new(EntryKind::CashFlow, time, amount)
        };
        let mark = |Mark { time, equity }| AccountEntry::new(EntryKind::Mark, time, equity);
        let mut entries: Vec<_> = self.trades.into_iter().map(trade).collect();
        entries.extend(self.cash_flows.into_iter().map(cash_flow).chain(self.marks.into_iter().map(mark)));
        entries
    }
}
