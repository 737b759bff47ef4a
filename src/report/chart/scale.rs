//! From values to positions, and round numbers to label them with.

use crate::metrics::Unit;

const WANTED_TICKS: f64 = 5.0;

/// A labelled place on an axis, from 0 at its start to 1 at its end.
#[derive(Debug, Clone, PartialEq)]
pub struct Tick {
    pub at: f64,
    pub label: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Scale {
    low: f64,
    high: f64,
    logarithmic: bool,
}

impl Scale {
    /// A linear scale that holds every value, with a little room to spare. `None` if there are none.
    pub fn fitting(values: impl Iterator<Item = f64>) -> Option<Self> {
        let (low, high) = extent(values)?;
        let size = low.abs().max(high.abs());
        if size == 0.0 {
            return Some(Self { low: 0.0, high: 1.0, logarithmic: false });
        }
        let room = if high - low > size * 1e-9 { (high - low) * 0.04 } else { size * 0.1 };
        // An axis that starts or ends at zero is drawn to exactly there.
        let padded = |end: f64, by: f64| if end == 0.0 { end } else { end + by };
        Some(Self { low: padded(low, -room), high: padded(high, room), logarithmic: false })
    }

    /// For compounding values: logarithmic once they span more than a factor of three.
    pub fn fitting_growth(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        match extent(values.clone().filter(|value| *value > 0.0)) {
            Some((low, high)) if high > 3.0 * low => {
                Some(Self { logarithmic: true, ..Self::fitting([low.log10(), high.log10()].into_iter())? })
            }
            _ => Self::fitting(values),
        }
    }

    pub fn is_logarithmic(self) -> bool {
        self.logarithmic
    }

    pub fn place(self, value: f64) -> f64 {
        let value = if self.logarithmic { value.max(0.0).log10() } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    pub fn ticks(self, unit: Unit) -> Vec<Tick> {
        let tick = |value: f64, step: f64| Tick { at: self.place(value), label: label(unit, value, step) };
        let span = self.high - self.low;
        if !self.logarithmic {
            let least = if matches!(unit, Unit::Count | Unit::Periods) { 1.0 } else { 0.0 };
            let step = round_step(span / WANTED_TICKS).max(least);
            return multiples(self.low, self.high, step).map(|value| tick(value, step)).collect();
        }
        let within_decade: &[f64] = match span {
            ..1.1 => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
            ..2.5 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        multiples(self.low.floor(), self.high, round_step(span / WANTED_TICKS).max(1.0))
            .flat_map(|power| within_decade.iter().map(move |times| times * 10f64.powf(power)))
            .filter(|value| (self.low..=self.high).contains(&value.log10()))
            // Under a factor of about ten, 1.5 is among the ticks and needs a second digit.
            .map(|value| tick(value, if span < 1.1 { value / 10.0 } else { value }))
            .collect()
    }
}

fn extent(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
}

/// The 1, 2 or 5 times a power of ten that is nearest.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    power
        * match rough / power {
            ..1.5 => 1.0,
            ..3.2 => 2.0,
            ..7.1 => 5.0,
            _ => 10.0,
        }
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    ((low / step).ceil() as i64..=(high / step).floor() as i64).map(move |count| count as f64 * step)
}

/// As few digits as tell neighbouring ticks apart.
fn label(unit: Unit, value: f64, step: f64) -> String {
    let (factor, sign) = if unit == Unit::Fraction { (100.0, "%") } else { (1.0, "") };
    let (value, step) = (value * factor, step * factor);
    let digits = |step: f64| (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let number = match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e12).contains(&size) => format!("{value:.*e}", digits(step / size).min(1)),
        size => {
            let names = [(1e9, "B"), (1e6, "M"), (1e3, "k")];
            let fits = |(per, _): &(f64, &str)| size >= *per && step >= per / 10.0;
            let (per, name) = names.into_iter().find(fits).unwrap_or((1.0, ""));
            format!("{:.*}{name}", digits(step / per), value / per)
        }
    };
    number.replace('-', "−") + sign
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Option<Scale>, unit: Unit) -> Vec<String> {
        scale.unwrap().ticks(unit).into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_and_carry_their_unit() {
        let fitting = |low, high| Scale::fitting([low, high].into_iter());
        assert_eq!(labels(fitting(0.42, 0.66), Unit::Fraction), ["45%", "50%", "55%", "60%", "65%"]);
        assert_eq!(labels(fitting(-0.011, 0.0), Unit::Fraction)[..2], ["−1.0%", "−0.8%"]);
        assert_eq!(labels(fitting(0.0, 2.0), Unit::Count), ["0", "1", "2"]);
        assert_eq!(labels(fitting(0.0, 41_000.0), Unit::Count), ["0", "10k", "20k", "30k", "40k"]);
    }

    #[test]
    fn a_flat_line_gets_an_axis() {
        for level in [0.0, 1.0, -3e-9, 1e300] {
            let scale = Scale::fitting([level; 3].into_iter()).unwrap();
            assert!(scale.place(level).is_finite() && scale.ticks(Unit::Ratio).len() > 1, "{level}");
        }
    }

    #[test]
    fn long_compounding_is_drawn_by_ratio_and_ruin_at_the_floor() {
        let scale = Scale::fitting_growth([0.0, 1.0, 20_000.0].into_iter());
        assert_eq!(labels(scale, Unit::Ratio), ["1", "10", "100", "1k", "10k"]);
        assert_eq!(scale.unwrap().place(0.0), 0.0);
        let scale = Scale::fitting_growth([0.6, 3.5].into_iter());
        assert_eq!(labels(scale, Unit::Ratio), ["0.70", "1.0", "1.5", "2.0", "3.0"]);
    }
}
