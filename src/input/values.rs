//! Whether a row's numbers make sense: in size, in units and for the model's kind.

use super::accounts::AccountField;
use super::cells::shift_point;
use super::columns::{ANY_COLUMN, Field, choice};
use super::outcomes::wanders;
use super::packed::Provenance;
use super::period::median_gap;
use super::upload::RowSource;
use crate::domain::{
    Choice, Kind, Period, Refusal, RemedyPart, Row, RowField, Settings, Time, Units, remedy,
};

/// A millionfold return or position is no market's doing.
const MAX_SIZE: f64 = 1e6;
/// A score may be on any scale, so long as its powers stay finite.
const MAX_SCORE: f64 = 1e30;

/// One period's costs are seldom this share of the capital.
const LARGEST_USUAL_COST: f64 = 0.1;
const COSTS_TO_DOUBT: usize = 2;

/// The fields that are written in the model's `units`.
fn returns(kind: Kind) -> impl Iterator<Item = RowField> {
    RowField::ALL.into_iter().filter(move |field| field.is_return(kind))
}

/// Puts values that were written with a `%` sign into the model's units.
pub fn settle_units(row: &mut Row, mark: Provenance, settings: &Settings) {
    for field in returns(settings.kind).filter(|&field| mark.is_fraction(Field::of(field))) {
        let in_units = |fraction| match settings.units() {
            Units::Percent => shift_point(fraction, 2),
            Units::Bps => shift_point(fraction, 4),
            // A loss of everything has no logarithm, and must be refused rather than vanish as NaN.
            units => units.express(fraction).max(f64::NEG_INFINITY),
        };
        row[field] = row[field].get().map(in_units).into();
    }
}

/// The checks on one row, with the limits worked out once.
pub struct RowCheck {
    kind: Kind,
    /// The least and the most that each of [`RowField::ALL`] may be.
    ranges: [(f64, f64); RowField::ALL.len()],
}

impl RowCheck {
    pub fn new(settings: &Settings) -> Self {
        let (kind, most_return) = (settings.kind, settings.units().express(MAX_SIZE));
        let range = |field: RowField| match field {
            _ if field.is_return(kind) => (-most_return.max(MAX_SIZE), most_return),
            RowField::Forecast if kind != Kind::Beta => (-MAX_SCORE, MAX_SCORE),
            _ => (-MAX_SIZE, MAX_SIZE),
        };
        Self { kind, ranges: RowField::ALL.map(range) }
    }

    #[inline]
    pub fn check(&self, row: &Row) -> Result<(), Refusal> {
        for (field, &(least, most)) in RowField::ALL.into_iter().zip(&self.ranges) {
            if let Some(value) = row[field].get().filter(|&value| value < least || value > most) {
                let refusal = refuse("absurd_value", Field::of(field), value, "too large to be real");
                return Err(refusal.remedy("correct it, or leave it empty"));
            }
        }
        let lacks = |field: Field, cause: &str| {
            Err(Refusal::invalid("wrong_for_kind", cause)
                .field(field.as_str())
                .remedy(format!("give the row's `{field}`")))
        };
        match (self.kind, row.forecast.get()) {
            (Kind::Probability, Some(chance)) if !(0.0..=1.0).contains(&chance) => {
                Err(refuse("wrong_for_kind", Field::Forecast, chance, "not a probability")
                    .remedy("give a number from 0 to 1, or write it with a % sign"))
            }
            (Kind::Pnl, Some(forecast)) => Err(refuse(
                "wrong_for_kind",
                Field::Forecast,
                forecast,
                "a model of kind pnl has no forecasts",
            )
            .remedy(remedy![
                "change ",
                Choice::Kind,
                ", or leave the column out with ",
                choice(Field::Ignore, ANY_COLUMN)
            ])),
            (Kind::Rank, Some(_)) if row.symbol.is_none() => {
                lacks(Field::Symbol, "a rank is a score across symbols")
            }
            (Kind::Beta, _) if row.realised.is_some() && row.benchmark.is_none() => {
                lacks(Field::Benchmark, "a beta is judged against the market's return")
            }
            _ => Ok(()),
        }
    }
}

/// A profit in money says nothing of the capital that made it.
pub fn refuse_money(rows: &[Row], marks: &[Provenance], source: &RowSource) -> Result<(), Refusal> {
    let Some(mark) = marks.iter().find(|mark| mark.has_money) else { return Ok(()) };
    let refusal = Refusal::invalid("invalid_number", "an amount of money is not a return");
    let mut remedy = remedy!["give each as a share of the capital"];
    remedy.0.extend(money_choices(rows, source));
    Err(mark.origin.blame(refusal).field("realised").remedy(remedy))
}

/// Refuses costs that are mostly negative, which would count as income, or mostly too large to be fractions.
pub fn guard_costs(rows: &[Row]) -> Result<(), Refusal> {
    let costs = || rows.iter().filter_map(|row| row.cost.get()).filter(|cost| *cost != 0.0);
    let are_mostly = |test: fn(&f64) -> bool| {
        let count = costs().filter(test).count();
        count >= COSTS_TO_DOUBT && 2 * count > costs().count()
    };
    let (cause, advice) = if are_mostly(|cost| cost.abs() > LARGEST_USUAL_COST) {
        (
            "most costs are too large to be fractions of the capital",
            "write them as fractions, or name the column `cost (%)` or `cost (bps)`",
        )
    } else if are_mostly(|cost| *cost < 0.0) {
        ("most costs are negative, which would make them income", "write them as positive numbers")
    } else {
        return Ok(());
    };
    let remedy = remedy![advice, "; only if they are meant, give ", choice(Field::Cost, ANY_COLUMN)];
    Err(Refusal::invalid("ambiguous_column", cause).field("cost").remedy(remedy))
}

/// The ways to read the outcomes as money, or as a total. Only those that could work are offered.
fn money_choices(rows: &[Row], source: &RowSource) -> Vec<RemedyPart> {
    let mut parts = Vec::new();
    if source.is_made {
        return parts;
    }
    if let Some(column) = source.column.as_deref().filter(|_| !rows.iter().any(Row::is_call)) {
        let profit = choice(AccountField::Profit, column);
        parts.extend(remedy!["; for profits in money, give ", profit, " with ", Choice::Balance].0);
    }
    let values: Vec<f64> = rows.iter().filter_map(|row| row.realised.get()).collect();
    if wanders(&values, source) {
        parts.extend(
            remedy!["; for a total return since the start, give ", choice(Field::Cumulative, source.name())]
                .0,
        );
    }
    if values.iter().all(|&level| level > 0.0) {
        parts.extend(
            remedy!["; for a price or an account's value, give ", choice(Field::Equity, source.name())].0,
        );
    }
    parts
}

/// Where `units` was not given: the first row, if any, that shows the returns cannot be fractions.
/// Only the fields in `given` have values.
pub fn guard_units(
    given: &[RowField],
    rows: &[Row],
    marks: &[Provenance],
    source: &RowSource,
    settings: &Settings,
    period: Period,
) -> Result<(), Refusal> {
    if settings.units.is_some() {
        return Ok(());
    }
    let limit = Units::implausible_fraction(days_in(period, rows) * f64::from(settings.horizon));
    for row_field in returns(settings.kind).filter(|field| given.contains(field)) {
        let field = Field::of(row_field);
        let bare = || {
            let values = rows.iter().zip(marks).filter(move |(_, mark)| !mark.is_fraction(field));
            values.filter_map(move |(row, mark)| Some((row[row_field].get()?, mark)))
        };
        let (mut all, mut moving, mut large, mut impossible) = (0, 0, 0, false);
        for (value, _) in bare() {
            all += 1;
            moving += u32::from(value != 0.0);
            large += u32::from(value.abs() > limit);
            impossible |= value < -1.0;
        }
        // Days out of the market would hide the size of the rest.
        let sample = if moving >= Units::RETURNS_TO_JUDGE { moving } else { all };
        let culprit = if moving > 0 && marks.iter().any(|mark| mark.is_fraction(field)) {
            bare().find(|&(value, _)| value != 0.0).zip(Some("other values have a % sign, and this has none"))
        } else if impossible {
            bare().find(|&(value, _)| value < -1.0).zip(Some("as a fraction, it loses more than everything"))
        } else if sample >= Units::RETURNS_TO_JUDGE && large * 2 > sample {
            bare()
                .find(|&(value, _)| value.abs() > limit)
                .zip(Some("most values are too large to be fractions"))
        } else {
            None
        };
        if let Some(((value, mark), why)) = culprit {
            let refusal =
                Refusal::invalid("units_needed", format!("the units of `{field}` are in doubt: {why}"));
            let [percent, bps, log, fraction] = [Units::Percent, Units::Bps, Units::Log, Units::Fraction]
                .map(|units| Choice::Units.of(units));
            let mut remedy = remedy!["give ", percent, ", ", bps, ", ", log, " or ", fraction];
            if field == Field::Realised {
                remedy.0.extend(money_choices(rows, source));
            }
            return Err(mark.origin.blame(refusal).field("units").value(value).remedy(remedy));
        }
    }
    Ok(())
}

/// Trading days in a period.
pub(super) fn days_in(period: Period, rows: &[Row]) -> f64 {
    match period {
        Period::Intraday { seconds } => f64::from(seconds) / 86_400.0,
        Period::Day => 1.0,
        Period::Week => 5.0,
        Period::Month => 21.0,
        Period::Event => {
            median_gap(&rows.iter().map(|row| row.time).collect::<Vec<_>>()) as f64 / Time::DAY as f64
        }
    }
}

fn refuse(code: &'static str, field: Field, value: f64, cause: &str) -> Refusal {
    Refusal::invalid(code, cause).field(field.as_str()).value(format_args!("{value:?}"))
}
