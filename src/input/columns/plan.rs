//! Which column holds each field of a table's rows or prices, and which columns are not used.

use std::borrow::Cow;

use super::Header;
use super::choice::listed;
use super::claims::Claims;
use super::name::{Field, says};
use super::series::{CURVE_WORDS, Planner, RETURN_WORDS};
use crate::domain::{ModelId, Refusal, Symbol};
use crate::input::cells::{is_written_time, looks_like_number};
use crate::input::formats::{Cell, Record, Table};
use crate::input::{ColumnReading, Format, Layout, ReadOptions, Wide};

/// Words in the name of a column of flags that suggest it says when the strategy is in the market.
const HOLDING_WORDS: [&str; 8] = ["long", "short", "buy", "hold", "market", "invested", "position", "signal"];
/// Only so many unused columns are looked at in every row.
const MAX_SPARE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Rows,
    Prices,
}

/// Where a field is found.
#[derive(Debug, Clone)]
pub struct Slot {
    pub column: usize,
    /// Other names for the field, which JSON rows that lack the first may use.
    pub others: Vec<usize>,
}

impl Slot {
    pub fn new(column: usize) -> Self {
        Self { column, others: Vec::new() }
    }

    pub fn column_in(&self, record: Record) -> usize {
        let given = |column: &usize| !matches!(record.cell(*column), Cell::Absent);
        if self.others.is_empty() || given(&self.column) {
            return self.column;
        }
        self.others.iter().copied().find(given).unwrap_or(self.column)
    }

    pub fn cell<'a>(&self, record: Record<'a>) -> &'a Cell<'a> {
        record.cell(self.column_in(record))
    }
}

/// The columns that make one row of each record. A long table has one series, a wide one many.
#[derive(Debug, Default)]
pub struct Series {
    pub model: Option<ModelId>,
    pub symbol: Option<Symbol>,
    pub values: Vec<(Field, Slot)>,
    /// Whether there is no row without the first value.
    pub needs_first: bool,
}

/// Whether `realised` holds the level of a curve instead of its returns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Curve {
    #[default]
    No,
    Yes,
    /// The total return since the start.
    Cumulative,
    /// The columns' names do not say, so it stands only if their values look like levels.
    Perhaps,
}

pub struct Plan {
    pub header: Header,
    pub time: Slot,
    pub clock: Option<Slot>,
    pub model: Option<Slot>,
    pub symbol: Option<Slot>,
    pub phase: Option<Slot>,
    pub version: Option<Slot>,
    pub tags: Vec<(String, usize)>,
    pub series: Vec<Series>,
    pub curve: Curve,
    /// The named columns that nothing reads.
    unused: Vec<usize>,
    /// Those of them that the user has not asked to leave out.
    unexpected: Vec<usize>,
    /// Unused columns that could tell two rows apart, as an instrument's id would.
    pub spare: Vec<usize>,
    pub doubts: Doubts,
}

/// What the unused columns may hold.
#[derive(Debug, Clone, Copy, Default)]
pub struct Doubts {
    pub forecasts: bool,
    pub returns: bool,
}

impl Plan {
    pub fn new(
        table: &dyn Table,
        header: Header,
        options: &ReadOptions,
        target: Target,
    ) -> Result<Self, Refusal> {
        let mut claims = Claims::new(table, &header, options)?;
        let (time, clock) = claims.time()?;
        let planner =
            Planner { claims: &claims, header: &header, options, format: table.format(), time: time.column };
        let (series, curve) = match target {
            Target::Rows => planner.rows()?,
            Target::Prices => (planner.prices()?, Curve::No),
        };
        let has_spare_numbers = claims.has(Field::Realised)
            && !claims.has(Field::Forecast)
            && !options.chooses(Field::Realised)
            && !options.chooses(Field::Equity)
            && (planner.unknown_numbers().any(|column| !planner.says(column, &CURVE_WORDS))
                || claims
                    .unknown
                    .iter()
                    .any(|&column| planner.says(column, &HOLDING_WORDS) && claims.holds_flags(column)));
        let for_rows = |field| if target == Target::Rows { claims.slot(field) } else { Ok(None) };
        let (model, phase, symbol) =
            (for_rows(Field::Model)?, for_rows(Field::Phase)?, claims.slot(Field::Symbol)?);
        let version = for_rows(Field::Version)?;
        let tags = if target == Target::Rows { std::mem::take(&mut claims.tags) } else { Vec::new() };
        let labels = [&clock, &model, &symbol, &phase, &version].into_iter().flatten().chain([&time]);
        let values = series.iter().flat_map(|series| &series.values).map(|(_, slot)| slot);
        let unused = unused_columns(&claims, &header, labels.chain(values), &tags);
        let is_open = |column: &usize| claims.columns_of(Field::Ignore).all(|ignored| ignored != *column);
        let open = || unused.iter().copied().filter(is_open);
        let unexpected = unused.iter().copied().filter(|&column| !claims.is_dismissed(column)).collect();
        let doubts = Doubts {
            forecasts: has_spare_numbers || open().any(|column| claims.holds_sides(column)),
            returns: open().any(|column| claims.mostly(column, looks_like_number)),
        };
        // Two rows that differ only in when they were sent are one row. So are two with one level of a curve.
        let may_name = |&column: &usize| {
            series.len() == 1 && curve == Curve::No && !claims.mostly(column, is_written_time)
        };
        let spare = open().filter(may_name).take(MAX_SPARE).collect();
        Ok(Self {
            header,
            time,
            clock,
            model,
            symbol,
            phase,
            version,
            tags,
            series,
            curve,
            unused,
            unexpected,
            spare,
            doubts,
        })
    }

    /// The first column of values, if the names of all say that they are returns.
    pub fn named_as_returns(&self) -> Option<&str> {
        let values = self.fields().filter(|(field, _)| *field == Field::Realised);
        let names: Vec<&str> = values.map(|(_, slot)| self.header.names[slot.column].as_str()).collect();
        let is_return = |name: &&str| RETURN_WORDS.iter().any(|word| says(name, word));
        names.first().copied().filter(|_| names.iter().all(is_return))
    }

    /// The first column of returns whose name has one of these words.
    pub fn returns_named(&self, words: &[&str]) -> Option<&str> {
        let returns = self.fields().filter(|(field, _)| *field == Field::Realised && self.curve == Curve::No);
        let mut names = returns.map(|(_, slot)| self.header.names[slot.column].as_str());
        names.find(|name| words.iter().any(|word| says(name, word)))
    }

    /// The name of the column of returns or levels, unless there are several with different names.
    pub fn outcome_column(&self) -> Option<&str> {
        let returns = self.fields().filter(|(field, _)| *field == Field::Realised);
        let mut names = returns.map(|(_, slot)| self.header.names[slot.column].as_str());
        names.next().filter(|first| names.all(|other| other == *first))
    }

    pub fn value_columns(&self) -> impl Iterator<Item = usize> {
        self.series.iter().flat_map(|series| &series.values).map(|(_, slot)| slot.column)
    }

    /// Each column in use, with its field.
    pub fn fields(&self) -> impl Iterator<Item = (Field, &Slot)> {
        let labels = [
            (Field::Clock, &self.clock),
            (Field::Model, &self.model),
            (Field::Symbol, &self.symbol),
            (Field::Phase, &self.phase),
            (Field::Version, &self.version),
        ];
        let labels = labels.into_iter().filter_map(|(field, slot)| Some((field, slot.as_ref()?)));
        let values = self.series.iter().flat_map(|series| &series.values).map(|(field, slot)| (*field, slot));
        [(Field::Time, &self.time)].into_iter().chain(labels).chain(values)
    }

    pub fn into_layout(mut self, format: Format, more_notes: Vec<String>) -> Layout {
        let names = std::mem::take(&mut self.header.names);
        let mut columns: Vec<_> =
            names.into_iter().map(|name| ColumnReading { name, read_as: None }).collect();
        for (field, slot) in self.fields() {
            let field =
                if field == Field::Realised && self.curve != Curve::No { Field::Equity } else { field };
            let others = slot.others.iter().filter(|other| !self.unused.contains(other));
            for &column in others.chain([&slot.column]) {
                columns[column].read_as = Some(Cow::Borrowed(field.as_str()));
            }
        }
        for (name, column) in &self.tags {
            columns[*column].read_as = Some(format!("tag.{name}").into());
        }
        let mut notes = self.header.notes;
        if let [first, _, ..] = &self.series[..] {
            let what = if first.model.is_some() { Wide::Models } else { Wide::Symbols };
            notes.push(format!("The table is wide: it has columns for {} {what}.", self.series.len()));
        }
        if self.curve != Curve::No {
            let curves =
                columns.iter().filter(|column| column.read_as.as_deref() == Some(Field::Equity.as_str()));
            let names = listed(curves.map(|column| &column.name));
            notes.push(format!("Returns are the changes in {names}; the first value is only the start."));
        }
        if !self.unexpected.is_empty() {
            notes.push(format!(
                "Not used: {}.",
                listed(self.unexpected.iter().map(|&column| &columns[column].name))
            ));
        }
        notes.extend(more_notes);
        Layout { format, summary: String::new(), columns, notes }
    }
}

fn unused_columns<'a>(
    claims: &Claims,
    header: &Header,
    slots: impl Iterator<Item = &'a Slot>,
    tags: &[(String, usize)],
) -> Vec<usize> {
    let mut is_used = vec![false; header.names.len()];
    for slot in slots {
        let stand_ins = slot.others.iter().filter(|&&other| !claims.side_by_side(slot.column, other));
        stand_ins.chain([&slot.column]).for_each(|&column| is_used[column] = true);
    }
    tags.iter().for_each(|&(_, column)| is_used[column] = true);
    (0..is_used.len()).filter(|&column| !is_used[column] && !header.names[column].is_empty()).collect()
}
