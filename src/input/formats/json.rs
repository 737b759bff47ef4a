//! One JSON object, an array of them, or JSON Lines, as a table whose columns are their keys.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::json_text::syntax_refusal;
use super::table::{Cell, Grid, MAX_COLUMNS, Table, Visit, too_many_cells, too_many_columns};
use crate::domain::Refusal;
use crate::input::columns::{Field, Name};
use crate::input::{Format, Limits};

/// Keys under which an outer object may hold the rows.
const WRAPPERS: [&str; 5] = ["rows", "items", "data", "observations", "prices"];
/// Up to here a search of the names beats hashing them.
const FEW_NAMES: usize = 16;

pub struct Json<'a> {
    names: Vec<Cow<'a, str>>,
    grid: Grid<'a>,
}

impl Table for Json<'_> {
    fn format(&self) -> Format {
        Format::Json
    }

    fn names(&self) -> Option<&[Cow<'_, str>]> {
        Some(&self.names)
    }

    fn scan(&self, _: Option<usize>, visit: &mut Visit) -> Result<(), Refusal> {
        self.grid.scan(visit)
    }
}

pub fn open(text: &str, limits: Limits) -> Result<Json<'_>, Refusal> {
    let mut builder = Builder::new(text, limits);
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let first_line = builder.line_of(rest);
        let mut deserializer = serde_json::Deserializer::from_str(rest);
        if let Err(error) = deserializer.deserialize_any(Rows { builder: &mut builder, outermost: true }) {
            return Err(builder.explain(rest, first_line, &error));
        }
        rest = rest[deserializer.into_iter::<IgnoredAny>().byte_offset()..].trim_start();
        // Objects may have commas between them, as when they are cut from an array.
        rest = rest.strip_prefix(',').map_or(rest, str::trim_start);
    }
    Ok(builder.json)
}

struct Builder<'a> {
    json: Json<'a>,
    /// The columns past the first few.
    columns: HashMap<Cow<'a, str>, usize>,
    limits: Limits,
    text: &'a str,
    /// How far lines have been counted, and the line there.
    counted: (usize, u32),
    /// The column whose value is being read.
    reading: Option<usize>,
    /// serde carries only text, so a refusal waits here while the error unwinds.
    refusal: Option<Refusal>,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, limits: Limits) -> Self {
        let json = Json { names: Vec::with_capacity(8), grid: Grid::default() };
        Self {
            json,
            columns: HashMap::default(),
            limits,
            text,
            counted: (0, 1),
            reading: None,
            refusal: None,
        }
    }

    /// Past the end for a key that had escapes, and so is no slice of the text.
    fn offset_of(&self, slice: &str) -> usize {
        slice.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr())
    }

    /// Whether a list or an object follows the key. `data` is also Portuguese for a date.
    fn holds_rows(&self, key: &str) -> bool {
        let entry = self.text.get(self.offset_of(key)..).and_then(|rest| rest.split_once(':'));
        entry.is_some_and(|(_, value)| value.trim_start().starts_with(['[', '{']))
    }

    /// The line on which a later slice of the text starts.
    fn line_of(&mut self, slice: &str) -> u32 {
        let ((from, line), offset) = (self.counted, self.offset_of(slice));
        if let Some(passed) = self.text.as_bytes().get(from..offset) {
            self.counted = (offset, line.saturating_add(memchr::memchr_iter(b'\n', passed).count() as u32));
        }
        self.counted.1
    }

    fn refuse<E: de::Error>(&mut self, refusal: Refusal) -> E {
        self.refusal = Some(refusal);
        E::custom("refused")
    }

    fn start_row<E: de::Error>(&mut self, first_key: &str) -> Result<(), E> {
        let line = self.line_of(first_key);
        self.json.grid.start_record(line);
        // Rows that each bring new keys would otherwise fill memory with absent cells.
        if self.json.grid.cell_count() > (self.text.len() / 4).max(1 << 20) {
            return Err(self.refuse(too_many_cells()));
        }
        self.limits.check_rows(self.json.grid.len()).map_err(|refusal| self.refuse(refusal))
    }

    /// Makes `key` the column being read.
    fn open_cell<E: de::Error>(&mut self, key: Cow<'a, str>) -> Result<(), E> {
        let names = &mut self.json.names;
        let known = names.iter().take(FEW_NAMES).position(|name| *name == key);
        let column = known.or_else(|| self.columns.get(&key).copied()).unwrap_or(names.len());
        if column == MAX_COLUMNS {
            return Err(self.refuse(too_many_columns()));
        }
        if column == names.len() {
            if column >= FEW_NAMES {
                self.columns.insert(key.clone(), column);
            }
            names.push(key);
        }
        self.reading = Some(column);
        if *self.json.grid.cell_mut(column) != Cell::Absent {
            return Err(
                self.refuse(Refusal::invalid("duplicate_key", "given twice in one row").remedy("keep one"))
            );
        }
        Ok(())
    }

    fn close_cell(&mut self, cell: Cell<'a>) {
        if let Some(column) = self.reading.take() {
            *self.json.grid.cell_mut(column) = cell;
        }
    }

    fn explain(self, text: &str, first_line: u32, error: &serde_json::Error) -> Refusal {
        let line = u64::from(first_line) + error.line().saturating_sub(1) as u64;
        let refusal =
            self.refusal.map_or_else(|| syntax_refusal(text, first_line, error), |own| own.line(line));
        match self.reading {
            Some(column) => refusal.row(self.json.grid.len() as u64).field(&*self.json.names[column]),
            None => refusal,
        }
    }
}

/// A key, borrowed from the text unless it has escapes.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// A row, an array of rows, or an object that wraps such an array.
struct Rows<'b, 'a> {
    builder: &'b mut Builder<'a>,
    outermost: bool,
}

impl<'a> DeserializeSeed<'a> for Rows<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Rows<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"a row such as {"time": "2024-03-05", "forecast": 1}"#)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Rows { builder: self.builder, outermost: false })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let builder = self.builder;
        let mut next = map.next_key::<Key>()?;
        let first = next.as_ref().map_or("", |key| &key.0);
        if self.outermost && WRAPPERS.contains(&first) && builder.holds_rows(first) {
            map.next_value_seed(Wrapped(builder))?;
            while let Some((Key(key), IgnoredAny)) = map.next_entry()? {
                check_beside_rows(&key).map_err(|refusal| builder.refuse(refusal))?;
            }
            return Ok(());
        }
        builder.start_row(first)?;
        while let Some(Key(key)) = next {
            let is_tags = key.eq_ignore_ascii_case("tags");
            if !is_tags {
                builder.open_cell(key)?;
            }
            let cell = map.next_value_seed(Value { tags: is_tags.then_some(builder) })?;
            if is_tags && !cell.is_blank() {
                builder.open_cell("tags".into())?;
                let refusal = Refusal::invalid("invalid_tags", "tags need names")
                    .remedy(r#"give an object such as {"band": "low"}, or a list such as ["band=low"]"#);
                return Err(builder.refuse(refusal));
            }
            builder.close_cell(cell);
            next = map.next_key()?;
        }
        Ok(())
    }
}

/// A count or a cursor may stand beside the rows, but dropping a label would change what they mean.
fn check_beside_rows(key: &str) -> Result<(), Refusal> {
    let is_label =
        [Field::Model, Field::Symbol, Field::Phase].into_iter().any(|field| Name::of(key).is(field));
    if is_label || key.eq_ignore_ascii_case("tags") {
        let refusal = Refusal::invalid("misplaced_key", "it stands beside the rows, where it is not read");
        return Err(refusal.field(key).remedy("give it in each row"));
    }
    Ok(())
}

struct Wrapped<'b, 'a>(&'b mut Builder<'a>);

impl<'a> DeserializeSeed<'a> for Wrapped<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(Rows { builder: self.0, outermost: false })
    }
}

/// One value. Under `tags`, an object's entries or a list's words become `tag.NAME` cells of the row.
struct Value<'b, 'a> {
    tags: Option<&'b mut Builder<'a>>,
}

impl<'a> DeserializeSeed<'a> for Value<'_, 'a> {
    type Value = Cell<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Cell<'a>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Value<'_, 'a> {
    type Value = Cell<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Cell<'a>, E> {
        Ok(Cell::Empty)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Cell<'a>, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Cell<'a>, E> {
        Ok(Cell::Integer(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Cell<'a>, E> {
        Ok(value.try_into().map_or_else(|_| Cell::Text(value.to_string().into()), Cell::Integer))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Cell<'a>, E> {
        Ok(Cell::Number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Cell<'a>, E> {
        Ok(Cell::text(text))
    }

    /// A NUL is padding in a fixed-width export, but in JSON someone spelt it out, so it is not trimmed.
    fn visit_str<E>(self, text: &str) -> Result<Cell<'a>, E> {
        Ok(if text.contains('\0') {
            Cell::Text(text.to_owned().into())
        } else {
            Cell::text(text).to_static()
        })
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Cell<'a>, A::Error> {
        let Some(builder) = self.tags else {
            while items.next_element::<IgnoredAny>()?.is_some() {}
            return Ok(Cell::Unusable("a list"));
        };
        let mut outcome = Cell::Empty;
        while let Some(item) = items.next_element_seed(Value { tags: None })? {
            match item.as_text() {
                Some(text) => {
                    let (name, value) = text.split_once('=').unwrap_or((text, "true"));
                    builder.open_cell(format!("tag.{}", name.trim()).into())?;
                    builder.close_cell(Cell::text(value).to_static());
                }
                None if item.is_blank() => {}
                None => outcome = Cell::Unusable("a list"),
            }
        }
        Ok(outcome)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Cell<'a>, A::Error> {
        let Some(builder) = self.tags else {
            while map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
            return Ok(Cell::Unusable("an object"));
        };
        while let Some(Key(name)) = map.next_key()? {
            builder.open_cell(format!("tag.{name}").into())?;
            let cell = map.next_value_seed(Value { tags: None })?;
            builder.close_cell(cell);
        }
        Ok(Cell::Empty)
    }
}
