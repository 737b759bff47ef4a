//! What a user can say about a file that the file cannot say itself.

use super::ColumnChoice;
use super::columns::Field;
use crate::domain::{Kind, Refusal, words};

words! {
    /// The order of the parts of a date such as 01/02/2024.
    DateOrder, "date_order" {
        Dmy = "dmy",
        Mdy = "mdy",
        Ymd = "ymd",
    }
}

words! {
    /// The mark before a number's decimals.
    DecimalMark, "decimal" {
        Point = "point",
        Comma = "comma",
    }
}

words! {
    /// What the columns of a wide table are.
    Wide, "wide" {
        Models = "models",
        Symbols = "symbols",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Counted after decompression.
    pub bytes: usize,
    pub rows: usize,
}

impl Limits {
    /// For a user's own files, on their own machine. Lines are counted in 32 bits.
    pub const LOCAL: Self = Self { bytes: u32::MAX as usize, rows: 100_000_000 };

    pub(super) fn check_bytes(self, bytes: usize) -> Result<(), Refusal> {
        if bytes <= self.bytes {
            return Ok(());
        }
        Err(Refusal::too_large("body_too_large", format!("more than {} bytes, once unpacked", self.bytes))
            .remedy("split it into several files"))
    }

    #[inline]
    pub(super) fn check_rows(self, rows: usize) -> Result<(), Refusal> {
        if rows <= self.rows {
            return Ok(());
        }
        Err(Refusal::too_large("too_many_rows", format!("more than {} rows", self.rows))
            .remedy("split it into several files"))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 256 << 20, rows: 10_000_000 }
    }
}

#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub columns: Vec<ColumnChoice>,
    pub date_order: Option<DateOrder>,
    pub decimal: Option<DecimalMark>,
    /// A workbook's sheet, by name or by number from 1.
    pub sheet: Option<String>,
    pub wide: Option<Wide>,
    /// The kind of the model that the rows are for, if known. Any but `pnl` reads a curve only if it is chosen.
    pub kind: Option<Kind>,
    /// Whether a starting balance was given, which shows that a `pnl` column is in money.
    pub has_balance: bool,
    /// Whether units were given, which shows that a lone `profit` column holds returns.
    pub has_units: bool,
    /// Whether a horizon was given, which settles how many periods each return spans.
    pub has_horizon: bool,
    pub limits: Limits,
}

impl ReadOptions {
    /// Whether the user has named a column for the field.
    pub(super) fn chooses(&self, field: Field) -> bool {
        self.columns.iter().any(|choice| choice.role.is(field))
    }

    /// Takes one query parameter, and says whether it is one of the reader's.
    pub fn set(&mut self, name: &str, value: &str) -> Result<bool, Refusal> {
        match name {
            "column" => self.columns.push(value.parse()?),
            "date_order" | "date-order" => self.date_order = Some(value.parse()?),
            "decimal" => self.decimal = Some(value.parse()?),
            "sheet" => self.sheet = Some(value.to_owned()),
            "wide" => self.wide = Some(value.parse()?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
