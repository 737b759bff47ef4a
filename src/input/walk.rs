//! Walks a table's records by a plan, handing each entry to a sink and accounting for all the rest.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::ControlFlow;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::cells::{Amount, Dialect, Surveyed, flag_in, label_in, shift_point, symbol_named, year_in};
use super::columns::{Field, Plan, Series, Slot, listed, no_rows};
use super::formats::{Cell, Record, Table, too_many_cells};
use super::remarks::{Skipped, Totals, check_width, is_remark, is_repeated_header, near_twins};
use super::{Format, ReadOptions};
use crate::domain::{Number, Refusal, Stamp, Symbol};

static SPARE_HASHING: FixedState = FixedState::with_seed(0);

/// Where a row stood in its file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    pub(super) row: u32,
    /// 0 in a format that has no lines.
    pub(super) line: u32,
}

impl Origin {
    /// How many rows and lines this is past an earlier one.
    pub(super) fn since(self, earlier: Self) -> Self {
        Self { row: self.row.wrapping_sub(earlier.row), line: self.line.wrapping_sub(earlier.line) }
    }

    pub(super) fn back(self, step: Self, steps: u32) -> Self {
        self.since(Self { row: step.row.wrapping_mul(steps), line: step.line.wrapping_mul(steps) })
    }

    pub fn blame(self, refusal: Refusal) -> Refusal {
        let refusal = refusal.row(self.row.into());
        if self.line > 0 { refusal.line(self.line.into()) } else { refusal }
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "row {}", self.row)
    }
}

/// One series' share of one record.
pub struct SeriesCells<'a> {
    pub plan: &'a Plan,
    pub series: &'a Series,
    pub record: Record<'a>,
    pub origin: Origin,
    pub stamp: &'a Stamp,
    pub symbol: Symbol,
    format: Format,
    values: [Number; Field::ALL.len()],
    /// A bit for each field that was written as a percentage and is held as a fraction.
    pub fractions: u32,
    /// Whether a return was written with a currency sign.
    pub has_money: bool,
}

impl<'a> SeriesCells<'a> {
    pub fn value(&self, field: Field) -> Number {
        self.values[field as usize]
    }

    /// A hash of the cells in [`Plan::spare`], or 0 if they are all blank.
    #[inline]
    pub fn spare_hash(&self) -> u32 {
        let mut hasher = None;
        for &column in &self.plan.spare {
            let cell = self.record.cell(column);
            if !cell.is_blank() {
                let hasher = hasher.get_or_insert_with(|| SPARE_HASHING.build_hasher());
                match cell {
                    Cell::Integer(value) => (*value as f64).to_bits().hash(hasher),
                    Cell::Number(value) | Cell::Percent(value) => value.to_bits().hash(hasher),
                    _ => cell.as_text().hash(hasher),
                }
            }
        }
        hasher.map_or(0, |hasher| hasher.finish() as u32 | 1)
    }

    /// Reads a column's text, and names the column and the value if that fails.
    #[inline]
    pub fn with_label<T>(
        &self,
        column: usize,
        read: impl FnOnce(&str) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let cell = self.record.cell(column);
        let blame = |refusal| blame_cell(refusal, self.plan, column, cell);
        read(&label_in(cell, self.format).map_err(blame)?).map_err(blame)
    }
}

pub trait Sink: Default + Send {
    fn take(&mut self, entry: &mut SeriesCells) -> Result<(), Refusal>;

    /// Adds what a later part of the table gave, whose row numbers started again from 1.
    fn append(&mut self, later: Self, rows_before: u32) -> Result<(), Refusal>;
}

/// The filled sink, and a note on anything left out.
pub fn walk<S: Sink>(
    table: &dyn Table,
    plan: &Plan,
    options: &ReadOptions,
) -> Result<(S, Vec<String>), Refusal> {
    let surveyed = Surveyed {
        header_line: plan.header.line,
        width: plan.header.names.len(),
        time: plan.time.clone(),
        values: plan.value_columns().collect(),
    };
    let dialect = Dialect::new(table, surveyed, options);
    let walk_part = |part| {
        let mut walker = Walker::new(table, plan, &dialect, options);
        table.scan(part, &mut |record| walker.visit(record).map(ControlFlow::Continue))?;
        Ok(walker.walked)
    };
    let side_by_side = || {
        let parts: Result<Vec<Walked<S>>, Refusal> =
            (0..table.parts()).into_par_iter().map(Some).map(walk_part).collect();
        let mut parts = parts.ok()?.into_iter();
        let first = parts.next()?;
        parts.try_fold(first, Walked::followed_by).ok()
    };
    // Each part may hold as many rows as the limit allows, so a wide Parquet file's many parts are read in turn.
    let in_parts = table.parts() > 1 && (plan.series.len() == 1 || table.format() == Format::Csv);
    // After a fault the table is read again from the top, which finds the first one and its row number.
    let walked = in_parts.then(side_by_side).flatten().map_or_else(|| walk_part(None), Ok)?;
    options.limits.check_rows(walked.entries)?;
    if walked.entries == 0 {
        let columns = listed(plan.value_columns().map(|column| &plan.header.names[column]));
        return Err(match walked.without_values.first_lines.first() {
            _ if walked.rows == 0 => no_rows(),
            line => Origin { row: 1, line: line.copied().unwrap_or(0) }.blame(
                Refusal::invalid("no_rows", format!("no row has a value in {columns}"))
                    .remedy("give at least one, or leave out rows that have none"),
            ),
        });
    }
    let skipped = [
        (walked.without_values, "holds no value"),
        (walked.not_data, "is not data"),
        (walked.years, "sums up a year"),
    ];
    let notes = skipped.into_iter().filter_map(|(skipped, why)| skipped.note(why));
    Ok((walked.sink, notes.chain(near_twins(&walked.symbols)).collect()))
}

/// What a walk over some of a table has found.
#[derive(Default)]
struct Walked<S> {
    sink: S,
    rows: u32,
    entries: usize,
    without_values: Skipped,
    not_data: Skipped,
    years: Skipped,
    /// By their names as written.
    symbols: HashMap<String, Symbol>,
}

impl<S: Sink> Walked<S> {
    fn followed_by(mut self, later: Self) -> Result<Self, Refusal> {
        self.sink.append(later.sink, self.rows)?;
        self.rows += later.rows;
        self.entries += later.entries;
        self.without_values.append(later.without_values);
        self.not_data.append(later.not_data);
        self.years.append(later.years);
        self.symbols.extend(later.symbols);
        Ok(self)
    }
}

struct Walker<'a, S> {
    plan: &'a Plan,
    dialect: &'a Dialect<'a>,
    options: &'a ReadOptions,
    format: Format,
    /// The fewest cells that reach every column in use.
    min_cells: usize,
    value_columns: Vec<usize>,
    totals: Totals<'a>,
    /// Cells looked at so far, roughly.
    work: usize,
    walked: Walked<S>,
}

impl<'a, S: Sink> Walker<'a, S> {
    fn new(table: &'a dyn Table, plan: &'a Plan, dialect: &'a Dialect<'a>, options: &'a ReadOptions) -> Self {
        let min_cells = plan.fields().map(|(_, slot)| slot.column + 1).max().unwrap_or(0);
        let value_columns: Vec<usize> = plan.value_columns().collect();
        let totals = Totals::new(table, plan.time.column, value_columns.clone());
        Self {
            plan,
            dialect,
            options,
            format: table.format(),
            min_cells,
            value_columns,
            totals,
            work: 0,
            walked: Walked::default(),
        }
    }

    fn visit(&mut self, record: Record) -> Result<(), Refusal> {
        let is_keyed = matches!(self.format, Format::Json | Format::Parquet);
        if self.plan.header.covers(record) || !is_keyed && record.filled().next().is_none() {
            return Ok(());
        }
        // Short records under a very wide header cost far more than their bytes.
        self.work += self.plan.series.len() + self.plan.tags.len();
        if self.work > self.options.limits.bytes {
            return Err(too_many_cells());
        }
        let origin = Origin { row: self.walked.rows + 1, line: record.line };
        match self.stamp(record) {
            Ok(ref stamp) => self.read_row(record, stamp, origin),
            Err(_) if self.format != Format::Json && self.totals.are_in(record) => {
                self.walked.not_data.add(record.line);
                Ok(())
            }
            Err(refusal) if is_keyed => Err(refusal),
            Err(_)
                if is_repeated_header(self.plan, record)
                    || is_remark(record, self.plan.time.column, &self.value_columns) =>
            {
                self.walked.not_data.add(record.line);
                Ok(())
            }
            // Kenneth French's files go on, under a second title, with a table by years.
            Err(_) if self.walked.not_data.count > 0 && year_in(self.plan.time.cell(record)).is_some() => {
                self.walked.years.add(record.line);
                Ok(())
            }
            Err(refusal) => self.check_width(record).and(Err(refusal)),
        }
        .map_err(|refusal| origin.blame(refusal))
    }

    #[inline]
    fn stamp(&self, record: Record) -> Result<Stamp, Refusal> {
        let column = self.plan.time.column_in(record);
        let cell = record.cell(column);
        let stamp =
            self.dialect.stamp(cell).map_err(|refusal| blame_cell(refusal, self.plan, column, cell))?;
        let Some(clock) = &self.plan.clock else { return Ok(stamp) };
        let cell = clock.cell(record);
        Dialect::with_clock(stamp, cell).map_err(|refusal| blame_cell(refusal, self.plan, clock.column, cell))
    }

    fn read_row(&mut self, record: Record, stamp: &Stamp, origin: Origin) -> Result<(), Refusal> {
        self.check_width(record)?;
        self.walked.rows += 1;
        let (plan, format, entries_before) = (self.plan, self.format, self.walked.entries);
        for series in &plan.series {
            let (symbol, values) = Default::default();
            let mut entry = SeriesCells {
                plan,
                series,
                record,
                origin,
                stamp,
                symbol,
                format,
                values,
                fractions: 0,
                has_money: false,
            };
            let mut any = false;
            for (field, slot) in &series.values {
                any |= self.read_value(&mut entry, *field, slot)?;
                if series.needs_first && !any {
                    break;
                }
            }
            if any {
                entry.symbol = self.symbol(&entry)?;
                self.walked.entries += 1;
                self.walked.sink.take(&mut entry)?;
            }
        }
        if self.walked.entries == entries_before {
            self.walked.without_values.add(record.line);
        }
        self.options.limits.check_rows(self.walked.entries)
    }

    /// Whether the field has a value.
    #[inline]
    fn read_value(&self, entry: &mut SeriesCells, field: Field, slot: &Slot) -> Result<bool, Refusal> {
        let column = slot.column_in(entry.record);
        let cell = entry.record.cell(column);
        let header = &self.plan.header;
        let amount = self.dialect.amount(cell, column).or_else(|refusal| {
            // A bot that posts `true` may mean short by `false`, so it must give a number.
            let takes_flags =
                matches!(field, Field::Forecast | Field::Position) && self.format != Format::Json;
            let flag = flag_in(cell).filter(|_| takes_flags);
            flag.map(Amount::Plain).ok_or_else(|| blame_cell(refusal, self.plan, column, cell))
        })?;
        let (value, is_fraction) = match (amount, header.scales[column]) {
            (Amount::Missing, _) => return Ok(false),
            (Amount::Plain(value), _) if header.missing_code == Some(value) => return Ok(false),
            (Amount::Plain(value), None) => (value, false),
            (Amount::Plain(value), Some(places)) => (shift_point(value, places), true),
            (Amount::Fraction(value), _) => (value, true),
            (Amount::Money(value), _) => {
                entry.has_money |= matches!(field, Field::Realised | Field::Benchmark | Field::Simulated);
                (value, false)
            }
        };
        entry.values[field as usize] = value.into();
        entry.fractions |= u32::from(is_fraction) << field as u32;
        Ok(true)
    }

    #[inline]
    fn symbol(&mut self, entry: &SeriesCells) -> Result<Symbol, Refusal> {
        let (None, Some(slot)) = (&entry.series.symbol, &self.plan.symbol) else {
            return Ok(entry.series.symbol.clone().unwrap_or_default());
        };
        entry.with_label(slot.column_in(entry.record), |name| {
            if name.is_empty() {
                return Ok(Symbol::default());
            }
            if let Some(symbol) = self.walked.symbols.get(name) {
                return Ok(symbol.clone());
            }
            let symbol = symbol_named(name)?;
            self.walked.symbols.insert(name.to_owned(), symbol.clone());
            Ok(symbol)
        })
    }

    #[inline]
    fn check_width(&self, record: Record) -> Result<(), Refusal> {
        let names = self.plan.header.names.len();
        if self.format != Format::Csv || record.cells.len() == names {
            return Ok(());
        }
        check_width(record, names, self.min_cells)
    }
}

fn blame_cell(refusal: Refusal, plan: &Plan, column: usize, cell: &Cell) -> Refusal {
    let field = plan.fields().find(|(_, slot)| slot.column == column).map(|(field, _)| field.as_str());
    let name = plan.header.names[column].as_str();
    let refusal = refusal.field(if name.is_empty() { field.unwrap_or_default() } else { name });
    if cell.is_blank() { refusal } else { refusal.value(cell) }
}
