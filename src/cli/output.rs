//! Tables for people, and JSON in their place for scripts.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::process::ExitCode;

use comfy_table::Cell;
use serde::Serialize;
use serde_json::Value;

use super::health::status_cell;
use super::terminal;

#[derive(clap::Args, Clone, Copy)]
pub struct Output {
    /// Print JSON, one document a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints the documents, or else what `describe` makes of them.
    pub fn print<T: Serialize, D: fmt::Display>(
        self,
        documents: &[T],
        describe: impl FnOnce() -> D,
    ) -> anyhow::Result<ExitCode> {
        terminal::print(|out| {
            if !self.json {
                return writeln!(out, "{}", describe());
            }
            documents.iter().try_for_each(|document| {
                serde_json::to_writer(&mut *out, document)?;
                writeln!(out)
            })
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// Says something to a person on standard error, so that a script can still capture a bare result.
    pub fn remark(self, text: &str) {
        if !self.json {
            writeln!(io::stderr(), "{}", terminal::plain_lines(text)).ok();
        }
    }
}

/// A table of users' text, whose `numeric` columns are set to the right.
pub fn listing<R: IntoIterator<Item = String>>(
    header: &[&str],
    numeric: Range<usize>,
    rows: impl IntoIterator<Item = R>,
) -> String {
    let cell = |text: String| match crate::domain::Status::ALL.iter().find(|status| status.as_str() == text) {
        Some(status) => status_cell(*status),
        None => Cell::new(terminal::plain(&text)),
    };
    let mut table = terminal::table(header, numeric);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(cell)));
    if table.is_empty() { "There are none.".to_owned() } else { table.trim_fmt() }
}

/// "1 model", "2 models".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A reply's value as a table shows it.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// A reply's timestamp, to the minute.
pub fn moment(value: &Value) -> String {
    let time = value.as_str().and_then(|text| text.parse::<chrono::DateTime<chrono::Utc>>().ok());
    time.map_or_else(String::new, |time| time.format("%Y-%m-%d %H:%M UTC").to_string())
}
