//! Why input was turned away, in a form that serves both a problem document and a terminal.

use std::fmt;
use std::ops::Deref;

/// Longest stretch of a user's value that a refusal repeats.
const SHOWN_CHARS: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalKind {
    Invalid,
    /// Sound in itself, but at odds with what is stored or with another row.
    Conflict,
    /// Past a stated limit.
    TooLarge,
}

/// Boxed, so that a `Result` on a hot path stays small.
#[derive(Debug, Clone, PartialEq)]
pub struct Refusal(Box<Details>);

#[derive(Debug, Clone, PartialEq)]
pub struct Details {
    pub kind: RefusalKind,
    /// Stable, for programs.
    pub code: &'static str,
    pub cause: String,
    pub remedy: Option<String>,
    /// The data row or array item, counted from 1.
    pub row: Option<u64>,
    /// The line of the file, counted from 1.
    pub line: Option<u64>,
    pub field: Option<String>,
    pub value: Option<String>,
}

impl Refusal {
    fn new(kind: RefusalKind, code: &'static str, cause: String) -> Self {
        let (remedy, row, line, field, value) = Default::default();
        Self(Box::new(Details { kind, code, cause, remedy, row, line, field, value }))
    }

    #[cold]
    pub fn invalid(code: &'static str, cause: impl Into<String>) -> Self {
        Self::new(RefusalKind::Invalid, code, cause.into())
    }

    #[cold]
    pub fn conflict(code: &'static str, cause: impl Into<String>) -> Self {
        Self::new(RefusalKind::Conflict, code, cause.into())
    }

    #[cold]
    pub fn too_large(code: &'static str, cause: impl Into<String>) -> Self {
        Self::new(RefusalKind::TooLarge, code, cause.into())
    }

    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    pub fn row(mut self, row: u64) -> Self {
        self.0.row = Some(row);
        self
    }

    pub fn line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    pub fn field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(field.into());
        self
    }

    pub fn value(mut self, value: impl fmt::Display) -> Self {
        let mut text = value.to_string();
        if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARS) {
            text.replace_range(end.., "…");
        }
        self.0.value = Some(text);
        self
    }
}

impl Deref for Refusal {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, remedy, row, line, field, value, .. } = &*self.0;
        let place = [
            line.map(|line| format!("line {line}")),
            row.map(|row| format!("row {row}")),
            field.as_ref().map(|field| format!("field `{}`", field.escape_debug())),
            value.as_ref().map(|value| format!("value {value:?}")),
        ];
        let place: Vec<String> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(cause)?;
        remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Refusal {}
