//! Rows as they wait to be admitted. Only the fields in use take room, since a whole fleet waits at once.

use super::Conflict;
use super::columns::Field;
use super::walk::{Entry, Origin};
use crate::domain::{Number, Phase, Row, Stamp, Symbol, Tags, Time};

/// What is known of a row besides its values.
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    pub origin: Origin,
    form: Form,
    pub phase: Option<Phase>,
    /// As in [`Entry::fractions`].
    fractions: u16,
    /// As in [`Entry::has_money`].
    pub has_money: bool,
    /// A hash of the row's [`Plan::spare`](super::columns::Plan::spare) cells; 0 if they are blank.
    pub spare: u32,
}

/// A stamp without its number, which is kept in the row.
#[derive(Debug, Clone, Copy)]
enum Form {
    Date,
    Local,
    Instant { offset_minutes: i16 },
}

impl Mark {
    #[inline]
    pub fn stamp(self, time: Time) -> Stamp {
        match self.form {
            Form::Date => Stamp::Date(time),
            Form::Local => Stamp::Local(time),
            Form::Instant { offset_minutes } => {
                Stamp::Instant { utc: time, offset_seconds: i32::from(offset_minutes) * 60 }
            }
        }
    }

    /// Takes in the mark of a row that was merged into this one.
    pub fn join(&mut self, other: Self) -> Result<(), Conflict> {
        if let Some((stored, incoming)) = self.phase.zip(other.phase).filter(|(a, b)| a != b) {
            return Err(Conflict {
                field: "phase".into(),
                stored: stored.to_string(),
                incoming: incoming.to_string(),
            });
        }
        self.phase = self.phase.or(other.phase);
        self.fractions |= other.fractions;
        Ok(())
    }

    /// Makes the row's time an instant that was written in this offset.
    pub fn set_offset(&mut self, seconds: i32) {
        self.form = Form::Instant { offset_minutes: (seconds / 60) as i16 };
    }

    pub fn is_date(self) -> bool {
        matches!(self.form, Form::Date)
    }

    pub fn is_fraction(self, field: Field) -> bool {
        self.fractions & 1 << field as u16 != 0
    }
}

/// A field's values up to the last row that has one.
#[derive(Debug, Clone, Default)]
struct Column<T>(Vec<T>);

impl<T: Clone + Default> Column<T> {
    /// `room` is how many rows are expected.
    #[inline]
    fn set(&mut self, row: usize, room: usize, value: T) {
        if self.0.len() != row || row == 0 {
            self.0.reserve(room.saturating_sub(self.0.len()));
            self.0.resize(row, T::default());
        }
        self.0.push(value);
    }

    fn append(&mut self, rows_before: usize, mut later: Self) {
        if !later.0.is_empty() {
            self.0.resize(rows_before, T::default());
            self.0.append(&mut later.0);
        }
    }

    fn move_to(self, rows: &mut [Row], field: impl Fn(&mut Row) -> &mut T) {
        rows.iter_mut().zip(self.0).for_each(|(row, value)| *field(row) = value);
    }
}

const NUMBERS: [Field; 6] =
    [Field::Forecast, Field::Position, Field::Realised, Field::Cost, Field::Benchmark, Field::Alpha];

#[derive(Debug, Clone, Default)]
pub struct Packed {
    pub marks: Vec<Mark>,
    times: Column<Time>,
    numbers: [Column<Number>; NUMBERS.len()],
    symbols: Column<Symbol>,
    tags: Column<Tags>,
}

impl Packed {
    pub fn with_room(rows: usize) -> Self {
        Self { marks: Vec::with_capacity(rows), ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry, phase: Option<Phase>, tags: Tags) {
        let (time, form) = match entry.stamp {
            Stamp::Date(time) => (time, Form::Date),
            Stamp::Local(time) => (time, Form::Local),
            Stamp::Instant { utc, offset_seconds } => {
                (utc, Form::Instant { offset_minutes: (offset_seconds / 60) as i16 })
            }
        };
        let (row, room) = (self.marks.len(), self.marks.capacity());
        self.marks.push(Mark {
            origin: entry.origin,
            form,
            phase,
            fractions: entry.fractions,
            has_money: entry.has_money,
            spare: entry.spare_hash(),
        });
        self.times.set(row, room, time);
        for (column, field) in self.numbers.iter_mut().zip(NUMBERS) {
            if entry.value(field).is_some() {
                column.set(row, room, entry.value(field));
            }
        }
        if !entry.symbol.is_none() {
            self.symbols.set(row, room, entry.symbol);
        }
        if !tags.is_empty() {
            self.tags.set(row, room, tags);
        }
    }

    pub fn append(&mut self, mut later: Self) {
        let before = self.marks.len();
        self.marks.append(&mut later.marks);
        self.times.append(before, later.times);
        self.numbers.iter_mut().zip(later.numbers).for_each(|(column, more)| column.append(before, more));
        self.symbols.append(before, later.symbols);
        self.tags.append(before, later.tags);
    }

    pub fn has_calls(&self) -> bool {
        let [forecasts, positions, ..] = &self.numbers;
        !forecasts.0.is_empty() || !positions.0.is_empty()
    }

    pub fn has_returns(&self) -> bool {
        let [_, _, realised, ..] = &self.numbers;
        !realised.0.is_empty()
    }

    /// The rows in file order. Each `time` is its stamp's bare number: see [`Mark::stamp`].
    pub fn unpack(self) -> (Vec<Row>, Vec<Mark>) {
        let blank = |time| Row { time, ..Row::default() };
        let mut rows: Vec<Row> = self.times.0.into_iter().map(blank).collect();
        let [forecast, position, realised, cost, benchmark, alpha] = self.numbers;
        forecast.move_to(&mut rows, |row| &mut row.forecast);
        position.move_to(&mut rows, |row| &mut row.position);
        realised.move_to(&mut rows, |row| &mut row.realised);
        cost.move_to(&mut rows, |row| &mut row.cost);
        benchmark.move_to(&mut rows, |row| &mut row.benchmark);
        alpha.move_to(&mut rows, |row| &mut row.alpha);
        self.symbols.move_to(&mut rows, |row| &mut row.symbol);
        self.tags.move_to(&mut rows, |row| &mut row.tags);
        (rows, self.marks)
    }
}
