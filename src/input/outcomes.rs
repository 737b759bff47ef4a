//! Refuses outcomes that are not each period's own return: labels, running totals and overlapping returns.
//!
//! All three would be scored without complaint, and would give a Sharpe ratio several times too high.

use super::columns::{Field, choice};
use super::upload::RowSource;
use crate::domain::{Choice, Refusal, Remedy, Row, Settings, Units, remedy};

/// Fewer outcomes than this may be only zeros and ones by chance.
const FEWEST_LABELS: usize = 8;
/// Fewer outcomes than this cannot show how each depends on those before it.
const FEWEST_IN_SERIES: usize = 30;
/// More outcomes than this make the answer no surer.
const MOST_IN_SERIES: usize = 3000;
/// The longest overlap that is looked for: a year of weekdays.
const LONGEST_HORIZON: usize = 260;
/// What cash has earned in a month, from the negative rates of the 2010s to the peak of 1981.
const CASH_RETURNS: std::ops::Range<f64> = -0.001..0.015;
/// Independent returns pass for dependent ones in at most about one file in this many.
const FILES_A_MISTAKE: f64 = 10_000.0;
/// Values less correlated with the next than this do not carry on from each other. Returns over two periods, the
/// least that can overlap, have a correlation of 0.5.
const LEAST_DEPENDENCE: f64 = 0.38;
const IF_OWN: &str = "; only if each is one period's own return, give ";

pub fn refuse_labels(outcomes: impl Iterator<Item = f64>, units: Units) -> Result<(), Refusal> {
    let (mut ones, mut others) = (0, 0);
    for value in outcomes {
        match value {
            1.0 => ones += 1,
            0.0 => others += 1,
            // In percent, -1 is a plausible return.
            -1.0 if units == Units::Fraction => others += 1,
            _ => return Ok(()),
        }
    }
    if ones < 2 || others == 0 || ones + others < FEWEST_LABELS {
        return Ok(());
    }
    Err(Refusal::invalid(
        "labels_not_returns",
        "the outcomes are only 0, 1 or -1, so they are labels and not returns",
    )
    .field("realised")
    .remedy("give the return that followed each forecast; its sign is the label"))
}

/// `rows` are in order. Nothing is doubted once the user has given a horizon, even of 1.
pub fn check_independent(rows: &[Row], source: &RowSource, settings: &Settings) -> Result<(), Refusal> {
    let is_open = rows.len() >= FEWEST_IN_SERIES && settings.horizon == 1 && !source.has_horizon;
    let Some(first) = rows.first().filter(|_| is_open) else { return Ok(()) };
    let own = rows.iter().filter(|row| row.symbol == first.symbol).filter_map(|row| row.realised.get());
    let values: Vec<f64> = own.take(MOST_IN_SERIES).collect();
    let levels = Centred::new(&values);
    if !follows_the_last(&levels, source) {
        return Ok(());
    }
    let (column, steps) = (source.name(), steps_of(&values));
    if let Some(horizon) = overlap(&levels, &Centred::new(&steps)) {
        let cause = format!("each return overlaps the next, as returns over {horizon} periods do");
        let remedy = remedy!["give ", Choice::Horizon.of(horizon), IF_OWN, Choice::Horizon.of(1)];
        return Err(Refusal::invalid("overlapping_returns", cause).field("horizon").remedy(remedy));
    }
    // The return on cash wanders too, but stays small. A strategy that posts `realised` has said what it is.
    let is_cash = values.iter().all(|&value| CASH_RETURNS.contains(&settings.units().to_fraction(value)));
    let is_own = !rows.iter().any(Row::is_call) && (is_cash || column == Field::Realised.as_str());
    if is_own || !is_random_walk(&levels, &steps) {
        return Ok(());
    }
    let cause = "each value carries on from the last, as a running total or an overlapping return does";
    let mut remedy = total_choices(column);
    remedy.0.extend(
        remedy![", or ", Choice::Horizon, " for returns over several periods", IF_OWN, Choice::Horizon.of(1)]
            .0,
    );
    Err(Refusal::invalid("ambiguous_column", cause)
        .field(source.column.as_deref().unwrap_or("realised"))
        .remedy(remedy))
}

/// `column` is what a choice calls the returns, of which `name` is one.
pub fn named_as_total(name: &str, column: &str) -> Refusal {
    let mut remedy = total_choices(column);
    remedy.0.extend([IF_OWN.into(), choice(Field::Realised, column)]);
    Refusal::invalid("ambiguous_column", "the name says that this is a running total")
        .field(name)
        .remedy(remedy)
}

fn total_choices(column: &str) -> Remedy {
    let [total, curve] = [Field::Cumulative, Field::Equity].map(|field| choice(field, column));
    remedy![
        "give ",
        total,
        " for a total return that starts near 0, ",
        curve,
        " for the value of the capital"
    ]
}

/// From one return over h periods to the next, a period enters and another leaves. The one that enters
/// leaves h steps later, so the steps have a correlation of -0.5 at that lag, and of none at any other.
fn overlap(levels: &Centred, steps: &Centred) -> Option<usize> {
    let count = steps.values.len();
    let correlations: Vec<f64> =
        (0..=LONGEST_HORIZON.min(count / 3)).map(|lag| steps.correlation(lag)).collect();
    let (horizon, &dip) = correlations.iter().enumerate().skip(2).min_by(|a, b| a.1.total_cmp(b.1))?;
    let standard_error = 1.0 / (count as f64).sqrt();
    let mut others = correlations.iter().enumerate().skip(1).filter(|(lag, _)| *lag != horizon);
    let stands_alone = others.all(|(_, other)| other.abs() < 0.75 * -dip);
    let fits_levels = (levels.correlation(1) - (1.0 - 1.0 / horizon as f64)).abs() < 0.15;
    // Stale prices make real returns look a little like those over two periods, so that takes more evidence.
    let errors = if horizon == 2 { 5.0 } else { 3.5 };
    (dip < -(errors * standard_error).max(0.3) && stands_alone && fits_levels).then_some(horizon)
}

/// Whether any series is a running total, by the same test as for outcomes.
pub fn wanders(values: &[f64], source: &RowSource) -> bool {
    let levels = Centred::new(values);
    follows_the_last(&levels, source) && is_random_walk(&levels, &steps_of(values))
}

/// Whether values lie about 1 but do not carry on from the last, as a curve's levels would.
pub fn are_gross_returns(values: &[f64]) -> bool {
    let is_near_one = (values.iter().sum::<f64>() / values.len() as f64 - 1.0).abs() < 0.05;
    let steps_undo_the_last = || Centred::new(&steps_of(values)).correlation(1) < -0.25;
    values.len() >= FEWEST_IN_SERIES
        && is_near_one
        && Centred::new(values).correlation(1) < LEAST_DEPENDENCE
        && steps_undo_the_last()
}

pub fn steps_of(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// Whether each value is more like the last than independent ones are by chance, by Fisher's transformation.
/// One model refuses its whole file, so the line rises with the number of models.
fn follows_the_last(levels: &Centred, source: &RowSource) -> bool {
    let count = levels.values.len();
    let tries = FILES_A_MISTAKE * source.models.max(1) as f64;
    let by_chance = (2.0 * tries.ln() / count as f64).sqrt().tanh();
    count >= FEWEST_IN_SERIES && levels.correlation(1) >= by_chance.max(LEAST_DEPENDENCE)
}

/// A running total wanders, by steps that go both ways and say nothing of the next. Returns whose mean has
/// shifted wander too, but each of their steps tends to undo the one before.
fn is_random_walk(levels: &Centred, steps: &[f64]) -> bool {
    let often = |test: fn(&&f64) -> bool| steps.iter().filter(test).count() * 10 >= steps.len();
    levels.correlation(1) > 0.7
        && Centred::new(steps).correlation(1).abs() < 0.3
        && often(|step| **step > 0.0)
        && often(|step| **step < 0.0)
}

/// A series less its mean.
struct Centred {
    values: Vec<f64>,
    sum_of_squares: f64,
}

impl Centred {
    fn new(series: &[f64]) -> Self {
        let mean = series.iter().sum::<f64>() / series.len() as f64;
        let values: Vec<f64> = series.iter().map(|value| value - mean).collect();
        Self { sum_of_squares: values.iter().map(|value| value * value).sum(), values }
    }

    /// The correlation of each value with the one `lag` places later. 0 for a constant series.
    fn correlation(&self, lag: usize) -> f64 {
        let products: f64 = self.values.iter().zip(self.values.iter().skip(lag)).map(|(a, b)| a * b).sum();
        if self.sum_of_squares > 0.0 { products / self.sum_of_squares } else { 0.0 }
    }
}
