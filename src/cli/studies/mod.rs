//! The studies at a terminal: `compare`, `cohort`, and the tables that `check` adds.

pub mod cohort;
pub mod compare;
mod tables;

use std::io::{self, Write};

use serde::Serialize;

use super::health::UNDEFINED;
use super::terminal::{self, plain};
use crate::metrics::{Scope, Unit, find};
pub use tables::{write_breakdown, write_studies};

fn print(
    document: &impl Serialize,
    json: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    terminal::print(|out| {
        if !json {
            return write(out);
        }
        serde_json::to_writer(&mut *out, document)?;
        writeln!(out)
    })
}

/// The first `names` columns hold text, and the rest numbers. A table with no rows is left out.
fn write_table(
    out: &mut dyn Write,
    header: &[&str],
    names: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> io::Result<()> {
    let header: Vec<_> = header.iter().map(|title| plain(title)).collect();
    let mut table = terminal::table(&Vec::from_iter(header.iter().map(AsRef::as_ref)), names..header.len());
    for row in rows {
        table.add_row(row.iter().map(|cell| plain(cell)));
    }
    if table.is_empty() { Ok(()) } else { writeln!(out, "\n{}", table.trim_fmt()) }
}

fn shown(unit: Unit, value: impl Into<Option<f64>>) -> String {
    value.into().map_or_else(|| UNDEFINED.to_owned(), |value| unit.format(value))
}

fn shown_metric(key: &str, value: Option<f64>) -> String {
    shown(find(Scope::Live, key).map_or(Unit::Ratio, |metric| metric.unit), value)
}

fn label(key: &str) -> &str {
    find(Scope::Live, key).map_or(key, |metric| metric.label)
}
