//! Lines of a table that are not rows, and the notes that account for them.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::cells::looks_like_number;
use super::columns::{Plan, listed};
use super::formats::{Cell, Record};
use crate::domain::Symbol;

/// How a row that sums up or signs off a table begins.
const FOOTER_WORDS: [&str; 22] = [
    "total",
    "totals",
    "subtotal",
    "grand",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "average",
    "avg",
    "mean",
    "count",
    "rows",
    "source",
    "copyright",
    "note",
    "notes",
    "generated",
    "exported",
    "downloaded",
    "highest",
    "合计",
];
const NOTED_LINES: usize = 8;

pub fn is_repeated_header(plan: &Plan, record: Record) -> bool {
    let header = &plan.header;
    plan.value_columns().all(|column| record.cell(column).label().eq_ignore_ascii_case(&header.names[column]))
}

/// Whether a record with no time is a total or a remark, rather than data gone wrong.
pub fn is_remark(plan: &Plan, record: Record) -> bool {
    let first = record.filled().next().map(|cell| cell.label().to_lowercase()).unwrap_or_default();
    let word = first.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    // Spreadsheets' errors, and dates too wide for their column, also start with `#`.
    let is_comment = first.starts_with("# ") || first.starts_with('©');
    let is_label = FOOTER_WORDS.contains(&word) || is_comment || first.ends_with(':');
    // A model called `mean-reversion` is no footer: its row has something in the time column.
    let time = plan.time.cell(record);
    if is_label && (time.is_blank() || plan.time.column == 0 || record.filled().count() == 2) {
        return true;
    }
    let text: String = record.filled().map(Cell::label).collect();
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let has_values = plan.value_columns().any(|column| looks_like_number(record.cell(column)));
    let is_full = plan.fields().all(|(_, slot)| !slot.cell(record).is_blank());
    !has_values && !is_full && digits * 3 <= text.len()
}

#[derive(Default)]
pub struct Skipped {
    count: usize,
    pub first_lines: Vec<u32>,
}

impl Skipped {
    pub fn add(&mut self, line: u32) {
        self.count += 1;
        if self.first_lines.len() < NOTED_LINES && line > 0 {
            self.first_lines.push(line);
        }
    }

    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.first_lines.extend(later.first_lines);
    }

    pub fn note(self, why: &str) -> Option<String> {
        let lines: Vec<String> = self.first_lines.iter().take(NOTED_LINES).map(u32::to_string).collect();
        match (self.count, lines.len()) {
            (0, _) => None,
            (count, 0) => Some(format!("Skipped each row that {why}: {count} in all.")),
            (1, _) => Some(format!("Skipped line {}, which {why}.", lines[0])),
            (count, shown) => {
                let more = if count > shown { format!(" and {} more", count - shown) } else { String::new() };
                Some(format!("Skipped each line that {why}: {}{more}.", lines.join(", ")))
            }
        }
    }
}

/// `aapl` beside `AAPL` is most often a slip, but exchanges do list both `BCpC` and `BCPC`.
pub fn near_twins(symbols: &HashMap<String, Symbol>) -> Option<String> {
    if symbols.len() < 2 {
        return None;
    }
    let folded = |name: &str| name.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
    let mut names: Vec<(String, &str)> = symbols.values().map(|s| (folded(s.as_str()), s.as_str())).collect();
    names.sort_unstable();
    let twins = names.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1)?;
    Some(format!(
        "These were kept as two symbols, though they are spelt almost alike: {}.",
        listed([twins[0].1, twins[1].1])
    ))
}
