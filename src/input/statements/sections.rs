//! Finds the headers on a page, which may hold several tables among titles and summaries.

use std::ops::ControlFlow;

use crate::domain::{Refusal, remedy};
use crate::input::accounts::{Heading, Lines};
use crate::input::cells::{any_number, looks_like_time};
use crate::input::columns::{Field, Name, choice, key};
use crate::input::formats::{Cell, Grid, Record, Table};
use crate::input::{Format, ReadOptions};

/// A tester's report lists every input of its robot above the first table.
const SEARCHED_RECORDS: usize = 2000;
const MAX_SECTIONS: usize = 32;
/// MetaTrader writes `S / L` in every language but Chinese.
pub const STOP_LOSS: &str = "sl 止损 止損";
/// How many lines are kept to show a section's shape.
const FIRST_LINES: usize = 8;

/// A header, and the first lines under it.
pub struct Section<'a> {
    pub table: &'a dyn Table,
    pub options: &'a ReadOptions,
    pub heading: Heading,
    first: Grid<'static>,
}

pub fn find<'a>(table: &'a dyn Table, options: &'a ReadOptions) -> Result<Vec<Section<'a>>, Refusal> {
    let section =
        |names, line| Section { table, options, heading: Heading::new(names, line), first: Grid::default() };
    if let Some(names) = table.names() {
        let whole = section(names.iter().map(|name| name.to_string()).collect(), 0);
        return Ok(vec![Section { first: Grid::head(table, 0, FIRST_LINES)?, ..whole }]);
    }
    let (mut sections, mut records) = (Vec::<Section>::new(), 0);
    // MetaTrader puts its deals after any number of orders. Pages and sheets are in memory, so cheap to search.
    let mut searches_all = table.format() != Format::Csv;
    // A fault in the file is left for the full read to report.
    let _ = table.scan(None, &mut |record| {
        records += 1;
        if record.is_all_names() {
            let found = section(record.cells.iter().map(Cell::to_string).collect(), record.line);
            searches_all |= found.heading.find(STOP_LOSS).is_some();
            sections.push(found);
        } else if record.filled().count() > 2 && !record.has_no_figures() {
            // Of two headers in a row, either may be the real one, with a title above it or units below.
            let last_line = sections.last().map_or(0, |last| last.heading.line);
            let latest =
                sections.iter_mut().rev().take_while(|section| section.heading.line + 1 >= last_line);
            latest.filter(|it| it.first.len() < FIRST_LINES).for_each(|it| it.first.push_copy(record));
        }
        let goes_on = sections.len() < MAX_SECTIONS && (searches_all || records < SEARCHED_RECORDS);
        Ok(if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    Ok(sections)
}

impl Section<'_> {
    pub fn first_lines(&self) -> impl Iterator<Item = Record<'_>> {
        self.first.records()
    }

    /// The cell of the first line.
    pub fn first(&self, column: usize) -> &Cell<'_> {
        self.first_lines().next().map_or(&Cell::Absent, |line| line.cell(column))
    }

    pub fn starts_with_time(&self, column: usize) -> bool {
        looks_like_time(self.first(column))
    }

    /// Finds a layout's columns under the header's own names, or else under each English header in turn.
    pub fn columns<T>(&self, english: &[&str], find: impl Fn(&Heading) -> Option<T>) -> Option<T> {
        // A header that is already in English, with its profit in another place, is not a translation.
        let own_profit = self.heading.find("profit pnl netprofit");
        let agrees = |english: &Heading| {
            own_profit.zip(english.find("profit")).is_none_or(|(own, other)| own == other)
        };
        find(&self.heading)
            .or_else(|| english.iter().find_map(|keys| find(&self.heading.translated(keys).filter(agrees)?)))
    }

    pub fn lines(&self, time: usize, money: impl IntoIterator<Item = usize>) -> Lines<'_> {
        Lines::new(self.table, &self.heading, self.options, time, money)
    }

    /// No platform writes one, but a user who joins several exports may add it.
    pub fn model_column(&self) -> Option<usize> {
        let names = &self.heading.names;
        let mut choices = self.options.columns.iter().filter(|choice| choice.role.is(Field::Model));
        let chosen = choices.find_map(|choice| choice.find(names).ok()?.first().copied());
        chosen.or_else(|| {
            (0..names.len()).find(|&it| Name::of(&names[it]).is(Field::Model) && !self.ignores(it))
        })
    }

    /// Refuses the lines of several models, which a layout that reads one account would mix.
    pub fn check_is_one_model(&self, layout: &str) -> Result<(), Refusal> {
        let Some(column) = self.model_column() else { return Ok(()) };
        let mut first = None;
        self.lines(column, []).each_in_section(|line| {
            let name = line.cell(column).label();
            if name.is_empty() || *first.get_or_insert_with(|| name.to_string()) == name {
                return Ok(());
            }
            let cause = format!("this is a second model, but the layout is that of {layout}, which has one");
            let ignore = choice(Field::Ignore, &self.heading.names[column]);
            let remedy = remedy!["give each model on its own, or ", ignore, " if they share an account"];
            Err(line.blame(column, Refusal::invalid("ambiguous_column", cause).remedy(remedy)))
        })
    }

    /// Whether the user has asked to leave a column out.
    pub fn ignores(&self, column: usize) -> bool {
        let mut choices = self.options.columns.iter().filter(|choice| choice.role.is(Field::Ignore));
        choices.any(|choice| choice.find(&self.heading.names).is_ok_and(|columns| columns.contains(&column)))
    }
}

/// The number that follows a label with one of these keys.
pub fn labelled_number(record: Record, keys: &str) -> Option<f64> {
    let is_label = |cell: &&Cell| {
        let word = cell.as_text().filter(|text| text.starts_with(char::is_alphabetic)).map(key);
        word.is_some_and(|word| keys.split(' ').any(|key| key == word))
    };
    any_number(record.filled().skip_while(|cell| !is_label(cell)).nth(1)?)
}
