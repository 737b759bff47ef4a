//! How often the price reached the predicted move.

use super::{Family, Metric, SPANS, Sample, Unit, Value};
use crate::domain::Kind;
use crate::metrics::book::scored_rows;
use crate::metrics::kinds::target::{Touch, aims};
use crate::stats::Undefined;

pub const FAMILY: Family = Family {
    name: "Targets",
    scopes: SPANS,
    metrics: &[
        Metric::costly("touch_rate", "Touch rate", Unit::Fraction, |sample| share(sample, Touch::credit))
            .means("Share of targets that the price reached at some time in their window.")
            .higher()
            .only(&[Kind::Target]),
        Metric::costly("no_skill_touch_rate", "Touch rate with no skill", Unit::Fraction, |sample| {
            share(sample, Touch::chance)
        })
        .means("The touch rate of the same targets on the same prices, with a coin choosing up or down.")
        .only(&[Kind::Target]),
    ],
};

fn share(sample: &Sample, worth: fn(&Touch) -> f64) -> Value {
    Undefined::unless(sample.tracks.is_some(), "needs prices")?;
    let touches =
        aims(sample.settings, scored_rows(sample.periods), sample.tracks).filter_map(|aim| aim.closed);
    let (count, total) =
        touches.fold((0.0, 0.0), |(count, total), (_, touch)| (count + 1.0, total + worth(&touch)));
    Undefined::unless(count > 0.0, "no target's window has all its prices yet").map(|()| total / count)
}
