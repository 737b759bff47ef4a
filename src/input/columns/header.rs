//! Finds the header among titles, remarks and rows of units.

use super::ColumnChoice;
use super::name::{Field, Name, stated_scale};
use crate::domain::Refusal;
use crate::input::DecimalMark;
use crate::input::cells::{looks_like_clock, looks_like_number, looks_like_time, number_in};
use crate::input::formats::{Cell, Grid, Record, Table};

const SEARCHED_RECORDS: usize = 100;

#[derive(Default)]
pub struct Header {
    pub names: Vec<String>,
    /// Under yfinance's two rows of names: each column's ticker.
    pub tickers: Vec<String>,
    /// For each column, the power of ten that its name or unit says makes it a fraction.
    pub scales: Vec<Option<i32>>,
    /// The last line before the data, or 0.
    pub line: u32,
    /// A number that the text above the table says means "missing".
    pub missing_code: Option<f64>,
    /// Whether the names were made up, for want of a header.
    pub is_absent: bool,
    pub notes: Vec<String>,
}

impl Header {
    pub fn find(table: &dyn Table, choices: &[ColumnChoice]) -> Result<Self, Refusal> {
        if let Some(names) = table.names() {
            return Ok(Self::new(names.iter().map(|name| name.to_string()).collect(), 0));
        }
        let head = Grid::head(table, 0, SEARCHED_RECORDS)?;
        let records: Vec<Record> = head.records().collect();
        let is_run = |&at: &usize| records[at..].iter().take(2).all(|record| is_data(*record));
        let body = (0..records.len()).find(is_run).unwrap_or(records.len());
        let above = &records[..body];
        let (mut header, first) = match two_rows(above).or_else(|| one_row(above, records.get(body), choices))
        {
            Some(found) => found,
            None => {
                let first = records.iter().position(|record| is_data(*record)).unwrap_or(0);
                (Self::unnamed(&records[first..]), first)
            }
        };
        let remarks = &records[..first];
        if let Some(last) = remarks.last() {
            header.line = header.line.max(last.line);
            header
                .notes
                .push(format!("The table starts below line {}; the text above it was skipped.", last.line));
            // Kenneth French's library announces its code this way.
            let mut words = remarks.iter().flat_map(|record| record.filled()).filter_map(Cell::as_text);
            header.missing_code = words.any(|text| text.contains("by -99.99")).then_some(-99.99);
        }
        header.take_units(&records);
        Ok(header)
    }

    fn new(names: Vec<String>, line: u32) -> Self {
        Self { scales: names.iter().map(|name| stated_scale(name)).collect(), names, line, ..Self::default() }
    }

    /// With no header, columns go by number, unless they are plainly an exchange's bars.
    fn unnamed(data: &[Record]) -> Self {
        let Some(first) = data.first() else { return Self::default() };
        let width = data.iter().map(|record| record.cells.len()).max().unwrap_or(0);
        let mut names: Vec<String> = (1..=width).map(|number| number.to_string()).collect();
        let open = 1 + usize::from(looks_like_clock(first.cell(1)) && !looks_like_number(first.cell(1)));
        let is_bar = |record: &Record, mark| {
            let [open, high, low, close] = [0, 1, 2, 3].map(|at| number_in(record.cell(open + at), mark));
            Some(0.0) < low && [open, close].iter().all(|price| low <= *price && *price <= high)
        };
        let mut rows = data.iter().filter(|record| is_data(**record)).peekable();
        let are_bars =
            rows.peek().is_some() && DecimalMark::ALL.iter().any(|&m| rows.clone().all(|r| is_bar(r, m)));
        if are_bars {
            names.splice(open..open + 4, ["open", "high", "low", "close"].map(String::from));
        }
        let how = if are_bars { "were taken for open, high, low and close" } else { "go by their numbers" };
        Self {
            is_absent: true,
            notes: vec![format!("There is no header, so the columns {how}.")],
            ..Self::new(names, 0)
        }
    }

    /// A row with no digits just under the names holds units, or only rules the header off.
    fn take_units(&mut self, records: &[Record]) {
        let Some(units) = records.iter().find(|record| record.line > self.line) else { return };
        if self.line == 0 || units.filled().any(|cell| cell.label().contains(|c: char| c.is_ascii_digit())) {
            return;
        }
        for (scale, unit) in self.scales.iter_mut().zip(units.cells) {
            *scale = scale.or(stated_scale(&format!("({unit})")));
        }
        self.line = units.line;
        self.notes.push(format!("Line {} was read as a row of units.", units.line));
    }

    /// Whether the record is the header or stands above it.
    #[inline]
    pub fn covers(&self, record: Record) -> bool {
        self.line > 0 && record.line <= self.line
    }
}

fn is_data(record: Record) -> bool {
    let time = record.cells.iter().position(looks_like_time);
    time.is_some_and(|time| {
        record.cells.iter().enumerate().any(|(at, cell)| at != time && looks_like_number(cell))
    })
}

fn labels(record: Record) -> Vec<String> {
    record.cells.iter().map(|cell| cell.label().into_owned()).collect()
}

fn is_named(cell: &Cell, field: Field) -> bool {
    cell.as_text().is_some_and(|text| Name::of(text).is(field))
}

/// The header, and the index of its record.
fn one_row(above: &[Record], data: Option<&Record>, choices: &[ColumnChoice]) -> Option<(Header, usize)> {
    let is_known = |text: &&str| Name::of(text).is_known() || choices.iter().any(|choice| choice.names(text));
    let names_all_numbers = |record: Record| {
        let Some(data) = data else { return false };
        let time = data.cells.iter().position(looks_like_time);
        let is_number = |&at: &usize| at > 0 && Some(at) != time && looks_like_number(data.cell(at));
        (0..data.cells.len()).filter(is_number).all(|at| !record.cell(at).is_blank())
    };
    let merit = |record: Record| {
        let has_time = record.filled().count() > 1 && record.filled().any(|cell| is_named(cell, Field::Time));
        // Tickers may be numbers, but only a named time column tells such a header from data.
        let is_value = |cell: &Cell| if looks_like_number(cell) { !has_time } else { looks_like_time(cell) };
        let known = record.filled().filter_map(Cell::as_text).filter(is_known).count();
        let covers = names_all_numbers(record)
            && record.filled().any(|cell| cell.label().contains(char::is_alphabetic));
        (!record.filled().any(is_value) && (covers || known > 0)).then_some((has_time, covers, known))
    };
    let best = above.iter().filter_map(|record| merit(*record)).max()?;
    let mut equals = (0..above.len()).filter(|&at| merit(above[at]) == Some(best)).peekable();
    // The last of equals, unless data comes between them.
    let mut at = equals.next()?;
    while let Some(next) = equals.next_if(|&next| !above[at..next].iter().any(|record| is_data(*record))) {
        at = next;
    }
    Some((Header::new(labels(above[at]), above[at].line), at))
}

/// pandas writes fields in one row and tickers in another, in either order, then the index's name.
fn two_rows(above: &[Record]) -> Option<(Header, usize)> {
    (1..above.len()).find_map(|second| {
        let (upper, lower) = (above[second - 1], above[second]);
        let position = |record: Record, field| record.cells.iter().position(|cell| is_named(cell, field));
        let index = above.get(second + 1).filter(|record| record.filled().count() == 1);
        let index = index.and_then(|record| Some((*record, position(*record, Field::Time)?)));
        let label = position(upper, Field::Symbol).or(position(lower, Field::Symbol));
        let time = index.map(|(_, column)| column).or(label).unwrap_or(0);
        let others = || (0..upper.cells.len()).filter(|&column| column != time);
        let closes = |record: Record| others().filter(|&at| is_named(record.cell(at), Field::Close)).count();
        let (fields, tickers) = if closes(upper) > 0 { (upper, lower) } else { (lower, upper) };
        let mut names = labels(fields);
        let repeats = names.iter().filter(|name| name.eq_ignore_ascii_case("close")).count() > 1;
        let fits = closes(fields) > 0
            && closes(tickers) == 0
            && upper.cells.len() == lower.cells.len()
            && !tickers.filled().any(|cell| looks_like_time(cell) && !looks_like_number(cell))
            && others().all(|at| tickers.cell(at).is_blank() == fields.cell(at).is_blank());
        let is_signed = position(tickers, Field::Symbol).is_some() || index.is_some() || repeats;
        if !(fits && is_signed) {
            return None;
        }
        let mut tickers = labels(tickers);
        tickers.get_mut(time)?.clear();
        names[time] = index.map_or("Date".to_owned(), |(record, _)| record.cell(time).to_string());
        let line = index.map_or(lower.line, |(record, _)| record.line);
        Some((Header { tickers, ..Header::new(names, line) }, second - 1))
    })
}
