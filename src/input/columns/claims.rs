//! Which column holds which field, when several or none have its name.

use std::cell::OnceCell;

use super::choice::{ANY_COLUMN, choice, listed};
use super::name::{Field, Name, key, says, says_own};
use super::{Header, Slot};
use crate::domain::{Kind, Refusal, Remedy, remedy};
use crate::input::cells::{
    any_number, flag_in, is_missing, looks_like_clock, looks_like_number, looks_like_time,
};
use crate::input::formats::{Cell, Grid, ROW_BY_ROW, Table};
use crate::input::{Format, ReadOptions, Wide};

const SAMPLED_RECORDS: usize = 50;
/// Keys for one field within one body of JSON.
const MAX_SPELLINGS: usize = 8;
/// Words for which way a model is leaning.
const SIDES: [&str; 12] =
    ["long", "short", "buy", "sell", "flat", "hold", "up", "down", "l", "s", "b", "neutral"];
/// Figures that backtests list beside their returns. Each keeps one sign, as no model's returns do.
const SIDE_FIGURES: [&str; 5] = ["turnover", "drawdown", "dd", "volume", "underwater"];
/// Returns have fewer gains than this for each loss, and fewer losses for each gain.
const GAINS_A_LOSS: usize = 4;

#[derive(Debug, Clone, Copy)]
struct Claim {
    field: Field,
    /// 0 for a user's choice.
    rank: u8,
    column: usize,
}

pub struct Claims<'a> {
    table: &'a dyn Table,
    header: &'a Header,
    /// Best first.
    claims: Vec<Claim>,
    pub tags: Vec<(String, usize)>,
    /// Columns with no known name.
    pub unknown: Vec<usize>,
    sample: OnceCell<Grid<'static>>,
}

impl<'a> Claims<'a> {
    pub fn new(table: &'a dyn Table, header: &'a Header, options: &ReadOptions) -> Result<Self, Refusal> {
        let (claims, tags, unknown, sample) = Default::default();
        let mut this = Self { table, header, claims, tags, unknown, sample };
        let mut chosen = Vec::new();
        for choice in options.columns.iter().filter(|choice| choice.wildcard().is_none()) {
            for column in choice.find(&header.names)? {
                // Someone who points `realised` at a price means the returns of that price, unless the column
                // holds them already: pandas' `pct_change` keeps the name.
                let named = Name::of(&header.names[column]);
                let is_curve = choice.role.is(Field::Realised)
                    && [Field::Close, Field::AdjustedClose, Field::Equity]
                        .into_iter()
                        .any(|field| named.is(field))
                    && this.stays_positive(column);
                this.add(if is_curve { Name::Field(Field::Equity, 0) } else { choice.role.clone() }, column);
                chosen.push(column);
            }
        }
        for (column, name) in header.names.iter().enumerate().filter(|(column, _)| !chosen.contains(column)) {
            match Name::of(name) {
                // The bare word could as well be a curve that starts at 1.
                Name::Field(Field::Cumulative, _) => this.add(Name::Unknown, column),
                Name::Unknown if this.is_side_figure(column) => {
                    this.add(Name::Field(Field::Ignore, 1), column)
                }
                Name::Field(Field::Simulated, 2..) if this.is_flag_or_text(column) => {
                    this.add(Name::Unknown, column)
                }
                name => this.add(name, column),
            }
        }
        this.drop_needless_text(options.kind);
        this.drop_count_of_positions();
        this.free_names_of_models(options.wide == Some(Wide::Models));
        this.claims.sort_by_key(|claim| claim.rank);
        this.keep_to_one_table();
        Ok(this)
    }

    /// As a column named `paper` may be, to say which trades were not real.
    fn is_flag_or_text(&self, column: usize) -> bool {
        let is = |cell: &Cell, value: f64| cell.label().trim().parse() == Ok(value);
        let (ones, zeros) =
            (self.tally(column, |cell| is(cell, 1.0)), self.tally(column, |cell| is(cell, 0.0)));
        self.mostly(column, |cell| !looks_like_number(cell)) || ones.0 > 0 && ones.1 == zeros.0
    }

    /// Tables that stand side by side repeat the name of their times, and need not share their dates.
    /// Once one is chosen, the others' columns are read only if they are chosen too.
    fn keep_to_one_table(&mut self) {
        let Some(time) = self.columns_of(Field::Time).next().filter(|_| self.is_chosen(Field::Time)) else {
            return;
        };
        let names = &self.header.names;
        let starts =
            || (0..names.len()).filter(|&column| names[column] == names[time] && !names[time].is_empty());
        let start = if starts().next() == Some(time) { 0 } else { time };
        let table = start..starts().find(|&column| column > time).unwrap_or(names.len());
        self.unknown.retain(|column| table.contains(column));
        self.claims.retain(|claim| claim.rank == 0 || table.contains(&claim.column));
    }

    fn is_side_figure(&self, column: usize) -> bool {
        let has = |test: fn(f64) -> bool| self.tally(column, |cell| any_number(cell).is_some_and(test)).0 > 0;
        SIDE_FIGURES.iter().any(|word| says(&self.header.names[column], word))
            && !(has(|value| value > 0.0) && has(|value| value < 0.0))
    }

    /// Frees a column such as `Signal` or `positions` that holds text, where the table can be judged without it.
    fn drop_needless_text(&mut self, kind: Option<Kind>) {
        let is_call = |claim: &Claim| matches!(claim.field, Field::Forecast | Field::Position);
        if !self.claims.iter().any(|claim| is_call(claim) && claim.rank > 1) {
            return;
        }
        let is_text = |claim: &Claim| {
            let (numbers, others) = self.tally(claim.column, looks_like_number);
            claim.rank > 1 && numbers == 0 && others > 0
        };
        let has_other_calls = self.claims.iter().any(|claim| is_call(claim) && !is_text(claim));
        // A bot that posts its signal as a word must be told.
        let has_result =
            self.table.format() != Format::Json && (self.has(Field::Realised) || self.has(Field::Equity));
        let is_needless = has_other_calls || kind.map_or(has_result, |kind| kind == Kind::Pnl);
        // Other returns may be the market's. Beside them a column of flags is read, and one of `long` and `short` stays
        // in doubt.
        let is_own = |name: &str| says_own(name) || says(name, "pnl");
        let are_own = has_other_calls
            || self
                .columns_of(Field::Realised)
                .next()
                .is_none_or(|column| is_own(&self.header.names[column]));
        let is_read = |claim: &Claim| !are_own && kind.is_none() && self.holds_flags(claim.column);
        let (needless, kept): (Vec<Claim>, _) = self
            .claims
            .iter()
            .partition(|claim| is_call(claim) && is_text(claim) && is_needless && !is_read(claim));
        self.claims = kept;
        for claim in needless {
            let is_settled = are_own || !self.holds_sides(claim.column);
            self.add(
                if is_settled { Name::Field(Field::Ignore, claim.rank) } else { Name::Unknown },
                claim.column,
            );
        }
    }

    /// Beside an account's value, `positions` is how many are open, and no weight.
    fn drop_count_of_positions(&mut self) {
        if self.has(Field::Equity) && !self.has(Field::Realised) {
            let counts =
                self.claims.iter_mut().filter(|claim| claim.field == Field::Position && claim.rank > 1);
            counts.for_each(|claim| claim.field = Field::Ignore);
        }
    }

    /// Whether a column holds text, and not the same in all the first records.
    pub fn has_several_labels(&self, column: usize) -> bool {
        let mut labels = self.sample().records().filter_map(|record| record.cell(column).as_text());
        !self.holds_numbers(column) && labels.next().is_some_and(|first| labels.any(|label| label != first))
    }

    /// In a wide table, a strategy may be called `equity` or `cost`. It is one if it gains and loses as the others
    /// do, or if the user has said that the columns are models.
    fn free_names_of_models(&mut self, are_models: bool) {
        let may_be_model = |claim: &Claim| {
            claim.rank > 0
                && matches!(claim.field, Field::Equity | Field::Cost | Field::Alpha | Field::Version)
        };
        let is_long = [Field::Forecast, Field::Position, Field::Realised, Field::Model, Field::Symbol]
            .into_iter()
            .any(|field| self.has(field));
        let others = || self.unknown.iter().filter(|&&column| self.holds_numbers(column)).take(2).count();
        if is_long || !self.claims.iter().any(may_be_model) || others() < if are_models { 1 } else { 2 } {
            return;
        }
        let is_model = |claim: &Claim| {
            let count =
                |test: fn(f64) -> bool| self.tally(claim.column, |cell| any_number(cell).is_some_and(test)).0;
            let (gains, losses) = (count(|value| value > 0.0), count(|value| value < 0.0));
            let has_both = gains.min(losses) * GAINS_A_LOSS > gains.max(losses);
            may_be_model(claim) && (has_both || are_models && claim.field != Field::Cost)
        };
        let (models, kept): (Vec<Claim>, _) = self.claims.iter().partition(|claim| is_model(claim));
        self.claims = kept;
        self.unknown.extend(models.iter().map(|claim| claim.column));
    }

    pub fn stays_positive(&self, column: usize) -> bool {
        self.tally(column, |cell| any_number(cell).is_some_and(|value| value <= 0.0)).0 == 0
    }

    pub fn holds_flags(&self, column: usize) -> bool {
        self.mostly(column, |cell| flag_in(cell).is_some())
    }

    pub fn holds_sides(&self, column: usize) -> bool {
        self.mostly(column, |cell| SIDES.iter().any(|side| side.eq_ignore_ascii_case(&cell.label())))
    }

    fn add(&mut self, name: Name, column: usize) {
        match name {
            Name::Field(field, rank) => self.claims.push(Claim { field, rank, column }),
            Name::Tag(name) => self.tags.push((name, column)),
            Name::Account(_) => self.add(Name::Field(Field::Ignore, 0), column),
            Name::Unknown => self.unknown.push(column),
        }
    }

    /// A fault in the first rows is left for the full read to report.
    fn sample(&self) -> &Grid<'static> {
        self.sample
            .get_or_init(|| Grid::head(self.table, self.header.line, SAMPLED_RECORDS).unwrap_or_default())
    }

    /// How many of a column's first values pass and fail `test`.
    fn tally(&self, column: usize, test: impl Fn(&Cell) -> bool) -> (usize, usize) {
        let cells = self.sample().records().map(|record| record.cell(column));
        let values = cells.filter(|cell| !cell.is_blank() && !cell.as_text().is_some_and(is_missing));
        values.fold((0, 0), |(pass, fail), cell| if test(cell) { (pass + 1, fail) } else { (pass, fail + 1) })
    }

    pub fn mostly(&self, column: usize, test: impl Fn(&Cell) -> bool) -> bool {
        let (pass, fail) = self.tally(column, test);
        pass > fail
    }

    /// A named column counts even if it starts empty, as a late listing does.
    pub fn holds_numbers(&self, column: usize) -> bool {
        let (pass, fail) = self.tally(column, looks_like_number);
        pass >= fail && (column > 0 || pass > 0) && !self.header.names[column].is_empty()
    }

    pub fn columns_of(&self, field: Field) -> impl Iterator<Item = usize> {
        self.claims.iter().filter(move |claim| claim.field == field).map(|claim| claim.column)
    }

    pub fn has(&self, field: Field) -> bool {
        self.columns_of(field).next().is_some()
    }

    pub fn is_chosen(&self, field: Field) -> bool {
        self.claims.iter().any(|claim| claim.field == field && claim.rank == 0)
    }

    /// Whether the user has asked to leave the column out.
    pub fn is_dismissed(&self, column: usize) -> bool {
        self.claims
            .iter()
            .any(|claim| claim.column == column && claim.field == Field::Ignore && claim.rank == 0)
    }

    /// Whether one of the first records has both columns.
    pub fn side_by_side(&self, one: usize, other: usize) -> bool {
        self.sample()
            .records()
            .any(|row| [one, other].iter().all(|&column| *row.cell(column) != Cell::Absent))
    }

    /// The best column for a field among those that `admits`.
    pub fn slot_among(&self, field: Field, admits: impl Fn(usize) -> bool) -> Result<Option<Slot>, Refusal> {
        let mut rivals = self.claims.iter().filter(|claim| claim.field == field && admits(claim.column));
        let Some(best) = rivals.next() else { return Ok(None) };
        let mut slot = Slot::new(best.column);
        for rival in rivals {
            let is_tied = rival.rank == best.rank
                && rival.column != best.column
                && self.side_by_side(best.column, rival.column);
            if is_tied || slot.others.len() == MAX_SPELLINGS {
                let both = listed([best, rival].map(|claim| &self.header.names[claim.column]));
                return Err(Refusal::invalid("ambiguous_column", format!("two columns could be it: {both}"))
                    .field(field.as_str())
                    .remedy(remedy![
                        "give ",
                        choice(field, best.column + 1),
                        " for the first, or ",
                        choice(field, rival.column + 1),
                        " for the second"
                    ]));
            }
            if self.table.format() == Format::Json {
                slot.others.push(rival.column);
            }
        }
        Ok(Some(slot))
    }

    pub fn slot(&self, field: Field) -> Result<Option<Slot>, Refusal> {
        self.slot_among(field, |_| true)
    }

    /// The time, and the time of day if it has a column of its own.
    pub fn time(&mut self) -> Result<(Slot, Option<Slot>), Refusal> {
        if self.columns_of(Field::Time).nth(1).is_some() && !self.has(Field::Clock) {
            let is_clock = |claim: &Claim| {
                // Six digits could also be a month, so they count only under the name `time`.
                let fits =
                    |cell: &Cell| looks_like_clock(cell) && (claim.rank == 1 || !looks_like_number(cell));
                claim.field == Field::Time && self.mostly(claim.column, fits)
            };
            let clock = self.claims.iter().position(is_clock);
            clock.into_iter().for_each(|at| self.claims[at].field = Field::Clock);
        }
        let time = match self.slot(Field::Time)? {
            Some(time) => time,
            None => self.unnamed_time()?,
        };
        let next = time.column + 1;
        let is_clock = |cell: &Cell| looks_like_clock(cell) && cell.label().contains(':');
        let unnamed_clock =
            self.table.names().is_none() && self.unknown.contains(&next) && self.mostly(next, is_clock);
        let clock = self.slot(Field::Clock)?.or(unnamed_clock.then(|| Slot::new(next)));
        self.unknown.retain(|&column| column != time.column && !(unnamed_clock && column == next));
        Ok((time, clock))
    }

    /// A price can pass for a spreadsheet's day number, so bare numbers count only in an index column.
    fn unnamed_time(&self) -> Result<Slot, Refusal> {
        let holds_times = |&column: &usize| {
            let is_index = column == 0 || self.header.names[column].is_empty();
            let (times, others) =
                self.tally(column, |cell| looks_like_time(cell) && (is_index || !looks_like_number(cell)));
            times > 0 && (is_index || times > others)
        };
        let candidates = self.unknown.iter().copied().chain(self.columns_of(Field::Ignore));
        match candidates.filter(holds_times).min() {
            Some(column) => Ok(Slot::new(column)),
            None if self.sample().len() == 0 => Err(no_rows()),
            None => Err(self.missing(Field::Time, "no column holds dates or times")),
        }
    }

    pub fn missing(&self, field: Field, cause: &str) -> Refusal {
        self.missing_with(
            field,
            cause,
            remedy![format!("add `{field}`, or give "), choice(field, ANY_COLUMN)],
        )
    }

    /// Where JSON keeps its values in lists or objects, that is the real cause.
    pub fn missing_with(&self, field: Field, cause: &str, remedy: Remedy) -> Refusal {
        let names = &self.header.names;
        let is_nested = |&column: &usize| self.mostly(column, |cell| matches!(cell, Cell::Unusable(_)));
        let nested: Vec<&String> = (0..names.len()).filter(is_nested).map(|column| &names[column]).collect();
        let refusal = if nested.is_empty() || self.table.format() != Format::Json {
            Refusal::invalid("missing_column", format!("{cause} among {}", listed(names))).remedy(remedy)
        } else {
            let cause =
                format!("{cause} at the top level, and the values nested in {} are not read", listed(nested));
            Refusal::invalid("nested_json", cause).remedy(ROW_BY_ROW)
        };
        let refusal = refusal.field(field.as_str());
        if self.header.line > 0 { refusal.line(self.header.line.into()) } else { refusal.row(1) }
    }

    /// A misspelt name would lose a whole column of data.
    pub fn check_spelling(&self) -> Result<(), Refusal> {
        for &column in &self.unknown {
            let name = &self.header.names[column];
            let letters = key(name);
            for field in [Field::Forecast, Field::Realised, Field::Position, Field::Benchmark, Field::Symbol]
            {
                let slips = field.as_str().len() / 4;
                let is_near = letters.len() < 12
                    && !letters.ends_with("id")
                    && strsim::damerau_levenshtein(&letters, field.as_str()) <= slips;
                if is_near && !self.has(field) && !Name::of(name).is_known() {
                    let remedy = remedy![
                        "rename it, or give ",
                        choice(field, name),
                        " or ",
                        choice(Field::Ignore, name)
                    ];
                    return Err(Refusal::invalid(
                        "unknown_column",
                        format!("looks like a misspelling of `{field}`"),
                    )
                    .field(name)
                    .remedy(remedy));
                }
            }
        }
        Ok(())
    }
}

pub fn no_rows() -> Refusal {
    Refusal::invalid("no_rows", "there are no rows with values").remedy("give a header and at least one row")
}
