//! Users' own text: symbols and tags.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::domain::{Refusal, Symbol};
use crate::input::Format;
use crate::input::formats::{Cell, not_unicode};

const MAX_CHARS: usize = 200;

/// Whether a spreadsheet would run the text, once past the apostrophes that tell it not to.
fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Text that a spreadsheet shows as text. [`label_in`] undoes it.
pub fn formula_safe(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// A cell's text, empty if it has none.
#[inline(always)]
pub fn label_in<'a>(cell: &'a Cell, format: Format) -> Result<Cow<'a, str>, Refusal> {
    match cell {
        Cell::Text(text) => match text.as_bytes() {
            [b'\'', ..] if format == Format::Csv && is_formula(text) => Ok(text[1..].into()),
            _ => Ok(Cow::Borrowed(text)),
        },
        // Past this, a float no longer tells one whole number from the next.
        Cell::Number(value) if value.abs() >= 2_f64.powi(53) => {
            Err(Refusal::invalid("invalid_text", "a number this long has lost its last digits")
                .remedy("give it as text"))
        }
        Cell::Unusable(_) | Cell::Uncalculated => {
            Err(Refusal::invalid("invalid_text", "not text").remedy("give a word or a number"))
        }
        _ => Ok(cell.label()),
    }
}

/// A label fit to store. Accents are composed, so that one word typed on two systems is one label.
pub fn stored_label(text: &str) -> Result<String, Refusal> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(not_unicode());
    }
    if text.contains('\0') || text.chars().nth(MAX_CHARS).is_some() {
        return Err(Refusal::invalid("invalid_text", "too long, or holds a NUL character")
            .remedy(format!("give at most {MAX_CHARS} characters of text")));
    }
    Ok(if text.is_ascii() { text.to_owned() } else { text.nfc().collect() })
}

pub fn symbol_named(name: &str) -> Result<Symbol, Refusal> {
    stored_label(name).map(|name| Symbol::new(&name))
}
