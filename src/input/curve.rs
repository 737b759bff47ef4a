//! Equity curves and prices, turned into the returns between their levels.

use foldhash::HashMap;

use super::columns::Field;
use super::packed::Packed;
use super::walk::Origin;
use crate::domain::{Number, Refusal, Row, Settings, Symbol, Units};

const SMALL_STEP: std::ops::Range<f64> = 0.75..1.33;

/// Whether columns with unknown names hold levels. Returns change sign and jump about; levels stay
/// above zero, mostly well above, and move by little.
pub fn are_plainly_curves<'a>(columns: impl Iterator<Item = &'a Packed>) -> bool {
    let (mut steps, mut small, mut highest) = (0, 0, 0.0_f64);
    for (rows, marks) in columns.map(|column| column.clone().unpack()) {
        let mut last = HashMap::default();
        for (row, mark) in rows.iter().zip(marks) {
            let Some(level) = row.realised.get() else { continue };
            if level <= 0.0 || mark.is_fraction(Field::Realised) {
                return false;
            }
            highest = highest.max(level);
            if let Some(before) = last.insert(&row.symbol, level) {
                steps += 1;
                small += usize::from(SMALL_STEP.contains(&(level / before)));
            }
        }
    }
    // A few gains in a row prove little, but thirty do.
    steps > 0 && small * 4 >= steps * 3 && highest > if steps >= 30 { 0.1 } else { 0.5 }
}

/// A curve that starts at 1 looks just like the return on cash, in percent.
pub fn check_guess(rows: &[Row], origin: Origin, settings: &Settings) -> Result<(), Refusal> {
    let most = match settings.units() {
        Units::Percent => 10.0,
        Units::Bps => 1000.0,
        Units::Fraction | Units::Log => return Ok(()),
    };
    if rows.iter().any(|row| row.realised.get() > Some(most)) {
        return Ok(());
    }
    let cause = format!("the values could be a curve's levels, or returns in {}", settings.units());
    Err(origin
        .blame(Refusal::invalid("ambiguous_column", cause))
        .field("realised")
        .remedy("say which with --column equity=NAME or realised=NAME; a NAME of * stands for every column"))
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
