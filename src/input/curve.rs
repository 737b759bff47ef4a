//! Equity curves and prices, turned into the returns between their levels.

use foldhash::HashMap;

use super::columns::Field;
use super::packed::Packed;
use super::walk::Origin;
use crate::domain::{Number, Refusal, Row, Settings, Symbol};

const SMALL_STEP: std::ops::Range<f64> = 0.75..1.33;

/// Whether a column with an unknown name holds levels. Returns change sign and jump about; levels
/// stay above zero, mostly well above, and move by little.
pub fn is_plainly_a_curve(column: Packed) -> bool {
    let (rows, marks) = column.unpack();
    let levels = || rows.iter().filter_map(|row| row.realised.get());
    if marks.iter().any(|mark| mark.is_fraction(Field::Realised)) || levels().any(|level| level <= 0.0) {
        return false;
    }
    let mut last = HashMap::default();
    let step =
        |row: &'_ Row| Some(row.realised.get()? / last.insert(row.symbol.clone(), row.realised)?.get()?);
    let steps: Vec<f64> = rows.iter().filter_map(step).collect();
    let small = steps.iter().filter(|&step| SMALL_STEP.contains(step)).count();
    // A few gains in a row prove little, but thirty do.
    let floor = if steps.len() >= 30 { 0.1 } else { 0.5 };
    small * 4 >= steps.len() * 3
        && levels().any(|level| level > floor)
        && (small > 0 || levels().all(|level| level > 1.0))
}

/// Replaces sorted rows' levels by returns in the model's units. Each symbol's first row loses its value.
pub fn take_returns(
    rows: &mut [Row],
    origin: impl Fn(usize) -> Origin,
    settings: &Settings,
) -> Result<(), Refusal> {
    if settings.horizon > 1 {
        return Err(Refusal::invalid("invalid_curve", "a curve gives the returns of single periods")
            .field("horizon")
            .remedy("leave the horizon at 1, or give the prices as prices (--prices)"));
    }
    // A benchmark beside a curve is usually a curve too, and then it is never near zero.
    let benchmark_is_curve = rows.iter().filter_map(|row| row.benchmark.get()).all(|value| value > 0.1);
    let mut last: HashMap<Symbol, [Option<f64>; 2]> = HashMap::default();
    for (index, row) in rows.iter_mut().enumerate() {
        let [equity, benchmark] = last.entry(row.symbol.clone()).or_default();
        let change = |value: &mut Number, last: &mut Option<f64>| {
            let Some(level) = value.get() else { return Ok(()) };
            let before = last.replace(level);
            if level < 0.0 || before.unwrap_or(level) == 0.0 {
                let refusal = Refusal::invalid("invalid_curve", "a curve must start and stay above zero");
                return Err(origin(index)
                    .blame(refusal)
                    .field("equity")
                    .value(level)
                    .remedy("give the account's whole value rather than its profit, or give returns"));
            }
            *value = before.map(|before| settings.units().express(level / before - 1.0)).into();
            Ok(())
        };
        change(&mut row.realised, equity)?;
        if benchmark_is_curve {
            change(&mut row.benchmark, benchmark)?;
        }
    }
    if rows.iter().all(|row| row.realised.is_none()) {
        return Err(origin(0)
            .blame(Refusal::invalid("invalid_curve", "one level of a curve gives no return"))
            .field("equity")
            .remedy("send the level before it as well, or send `realised`"));
    }
    Ok(())
}
