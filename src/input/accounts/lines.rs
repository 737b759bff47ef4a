//! The lines under a header, with their cells read as times, money and labels.

use std::cell::RefCell;
use std::ops::ControlFlow;

use foldhash::HashMap;
use rayon::prelude::*;

use super::Heading;
use crate::domain::{Account, Refusal, Stamp, Symbol};
use crate::input::cells::{Amount, Dialect, Surveyed, is_missing, label_in, looks_like_time, symbol_named};
use crate::input::columns::Slot;
use crate::input::formats::{Cell, Record, Table};
use crate::input::remarks::check_width;
use crate::input::{Format, Origin, ReadOptions};

pub struct Lines<'a> {
    table: &'a dyn Table,
    heading: &'a Heading,
    dialect: Dialect<'a>,
    options: &'a ReadOptions,
    time: usize,
}

impl<'a> Lines<'a> {
    /// The `time` column shows the order of dates, and the `money` columns their decimal marks.
    pub fn new(
        table: &'a dyn Table,
        heading: &'a Heading,
        options: &'a ReadOptions,
        time: usize,
        money: impl IntoIterator<Item = usize>,
    ) -> Self {
        let surveyed = Surveyed {
            header_line: heading.line,
            width: heading.names.len(),
            time: Slot::new(time),
            values: money.into_iter().collect(),
        };
        let dialect = Dialect::new(table, surveyed, options);
        Self { table, heading, dialect, options, time }
    }

    /// Visits every line below the header that is neither blank nor a repeat of the header.
    pub fn each(&self, visit: impl FnMut(&Line) -> Result<(), Refusal>) -> Result<(), Refusal> {
        self.scan(None, |_| false, visit).map(drop)
    }

    /// As [`Self::each`], on a page with several tables: it skips from any other header to the next
    /// repeat of this one.
    pub fn each_in_section(&self, visit: impl FnMut(&Line) -> Result<(), Refusal>) -> Result<(), Refusal> {
        self.scan(None, |record| record.is_all_names(), visit).map(drop)
    }

    /// As [`Self::each`], over the parts of a large table in parallel. `append` joins what they collected.
    pub fn collect<T: Default + Send>(
        &self,
        add: impl Fn(&mut T, &Line) -> Result<(), Refusal> + Sync,
        append: impl Fn(T, T) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let collect_part = |part| {
            let mut collected = T::default();
            let rows = self.scan(part, |_| false, |line| add(&mut collected, line))?;
            Ok((collected, rows as usize))
        };
        let in_parallel = || {
            let parts: Result<Vec<_>, Refusal> =
                (0..self.table.parts()).into_par_iter().map(Some).map(collect_part).collect();
            let (parts, rows): (Vec<T>, Vec<usize>) = parts.ok()?.into_iter().unzip();
            self.options.limits.check_rows(rows.iter().sum()).ok()?;
            let mut parts = parts.into_iter();
            let first = parts.next()?;
            parts.try_fold(first, &append).ok()
        };
        // After a fault the table is read again from the top, which finds the first one and its row number.
        let collected = (self.table.parts() > 1).then(in_parallel).flatten();
        collected.map_or_else(|| collect_part(None).map(|(collected, _)| collected), Ok)
    }

    /// Gives the number of lines visited.
    fn scan(
        &self,
        part: Option<usize>,
        ends: impl Fn(Record) -> bool,
        mut visit: impl FnMut(&Line) -> Result<(), Refusal>,
    ) -> Result<u32, Refusal> {
        let (mut row, mut is_inside, symbols) = (0, true, RefCell::default());
        self.table.scan(part, &mut |record| {
            let is_units = record.line.checked_sub(1) == Some(self.heading.line) && record.has_no_figures();
            let is_above = self.heading.line > 0 && (record.line <= self.heading.line || is_units);
            if is_above || record.filled().next().is_none() {
                return Ok(ControlFlow::Continue(()));
            }
            let is_header = self.repeats_header(record);
            is_inside = is_header || is_inside && !ends(record);
            if is_inside && !is_header {
                row += 1;
                self.options.limits.check_rows(row as usize)?;
                let origin = Origin { row, line: record.line };
                visit(&Line { record, lines: self, symbols: &symbols })
                    .map_err(|refusal| origin.blame(refusal))?;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(row)
    }

    fn repeats_header(&self, record: Record) -> bool {
        let repeats =
            |column: usize| record.cell(column).label().eq_ignore_ascii_case(&self.heading.names[column]);
        record.cell(self.time).as_text().is_some() && self.heading.named_columns().all(repeats)
    }
}

pub struct Line<'a> {
    pub record: Record<'a>,
    lines: &'a Lines<'a>,
    /// By their names as written, so that all the trades in one symbol share its text.
    symbols: &'a RefCell<HashMap<String, Symbol>>,
}

impl Line<'_> {
    pub fn cell(&self, column: impl Into<Option<usize>>) -> &Cell<'_> {
        column.into().map_or(&Cell::Absent, |column| self.record.cell(column))
    }

    /// Whether the cell has a value, rather than nothing or a word for nothing.
    pub fn has(&self, column: impl Into<Option<usize>>) -> bool {
        let cell = self.cell(column);
        !cell.is_blank() && !cell.as_text().is_some_and(is_missing)
    }

    pub fn has_time(&self, column: usize) -> bool {
        looks_like_time(self.cell(column))
    }

    /// The cell's text in lower case.
    pub fn word(&self, column: impl Into<Option<usize>>) -> String {
        self.cell(column).label().to_lowercase()
    }

    /// Refuses a line of CSV with more cells than its header has, or with fewer than `needed`.
    pub fn check_width(&self, needed: usize) -> Result<(), Refusal> {
        match self.lines.table.format() {
            Format::Csv => check_width(self.record, self.lines.heading.names.len(), needed),
            _ => Ok(()),
        }
    }

    pub fn time(&self, column: usize) -> Result<Stamp, Refusal> {
        self.lines.dialect.stamp(self.cell(column)).map_err(|refusal| self.blame(column, refusal))
    }

    /// For a time that no figure depends on, and that is therefore no reason to refuse a file.
    pub fn time_if_any(&self, column: impl Into<Option<usize>>) -> Option<Stamp> {
        column
            .into()
            .filter(|&column| !self.cell(column).is_blank())
            .and_then(|column| self.time(column).ok())
    }

    pub fn money_if_any(&self, column: impl Into<Option<usize>>) -> Result<Option<f64>, Refusal> {
        column.into().map_or(Ok(None), |column| self.money_in(column))
    }

    fn money_in(&self, column: usize) -> Result<Option<f64>, Refusal> {
        let money = self.lines.dialect.amount(self.cell(column), column).and_then(|amount| match amount {
            Amount::Missing => Ok(None),
            Amount::Plain(money) | Amount::Money(money) => Account::check_money("", money).map(Some),
            Amount::Fraction(_) => {
                Err(Refusal::invalid("invalid_number", "a percentage is not a sum of money")
                    .remedy("export the trades with their profits in the account's currency"))
            }
        });
        money.map_err(|refusal| self.blame(column, refusal))
    }

    pub fn money(&self, column: usize) -> Result<f64, Refusal> {
        let missing = || {
            let refusal = Refusal::invalid("missing_value", "the line has no amount");
            self.blame(column, refusal.remedy("fill it in, or export the file again"))
        };
        self.money_if_any(column)?.ok_or_else(missing)
    }

    /// The total of these columns. An empty cell counts as zero.
    pub fn sum(&self, columns: &[usize]) -> Result<f64, Refusal> {
        columns.iter().try_fold(0.0, |sum, &column| Ok(sum + self.money_if_any(column)?.unwrap_or(0.0)))
    }

    pub fn id(&self, column: Option<usize>) -> Result<Option<Box<str>>, Refusal> {
        self.with_label(column, Account::id_from)
    }

    pub fn symbol(&self, column: Option<usize>) -> Result<Symbol, Refusal> {
        self.with_label(column, |name| {
            let mut symbols = self.symbols.borrow_mut();
            if let Some(symbol) = symbols.get(name) {
                return Ok(symbol.clone());
            }
            Ok(symbols.entry(name.to_owned()).or_insert(symbol_named(name)?).clone())
        })
    }

    /// Reads a column's text, and names the column and the value if that fails. No column gives the default.
    pub fn with_label<T: Default>(
        &self,
        column: Option<usize>,
        read: impl FnOnce(&str) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let Some(column) = column else { return Ok(T::default()) };
        let label = label_in(self.cell(column), self.lines.table.format());
        label.and_then(|label| read(&label)).map_err(|refusal| self.blame(column, refusal))
    }

    /// As [`Self::with_label`], for the name of the line's model. With no such column the name is empty.
    pub fn with_model<T: Default>(
        &self,
        column: Option<usize>,
        read: impl FnOnce(&str) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if column.is_some() { self.with_label(column, read) } else { read("") }
    }

    pub fn blame(&self, column: usize, refusal: Refusal) -> Refusal {
        let (refusal, cell) = (refusal.field(&self.lines.heading.names[column]), self.cell(column));
        if cell.is_blank() { refusal } else { refusal.value(cell) }
    }
}
