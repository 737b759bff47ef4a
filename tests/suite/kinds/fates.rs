//! Each kind is retired when its skill ends, and keeps the false-alarm budget while it lasts.

use edgewatch::demo::Simulation;
use edgewatch::domain::Kind;

use super::run;
use crate::engine::simulated::Fates;

const MODELS: u64 = 100;

fn fates(model: &Simulation, kept: f64) -> Fates {
    Fates::of(MODELS, 252.0, |seed| run(&Simulation { seed, kept, ..model.clone() }))
}

/// With `spent` of its skill, the model's score has a mean of zero.
fn judge(model: Simulation, spent: f64) {
    let (whole, dead) = (fates(&model, 1.0), fates(&model, 0.0));
    // A run length of twenty years takes a long watch to measure.
    let reduced = fates(&Simulation { live: 25 * 252, ..model.clone() }, spent + 0.6 * (1.0 - spent));
    let (years, delay) = (reduced.years_per_retirement(), dead.median_years_to_retire());
    println!(
        "{}: healthy {:.2} retired, {:.2} flagged; at 60%, {years:.0} years a retirement; dead {:.2} retired, median {delay:.2} years",
        model.kind,
        whole.retired(),
        whole.flagged(),
        dead.retired(),
    );
    // Three live years at 1% and 8% a year, and the sampling error of this many models.
    assert!(whole.retired() <= 0.06, "{}", whole.retired());
    assert!(whole.flagged() <= 0.32, "{}", whole.flagged());
    assert!(years >= 15.0, "{years}");
    assert!(dead.retired() >= 0.85 && delay <= 1.5, "{} after {delay}", dead.retired());
}

#[test]
fn a_return_model_lasts_as_long_as_its_skill() {
    judge(Simulation::new(Kind::Return, 0.2, 0), 0.0);
}

#[test]
fn a_probability_model_lasts_as_long_as_its_skill() {
    judge(Simulation::new(Kind::Probability, 0.2, 0), 0.0);
}

#[test]
fn a_rank_model_lasts_as_long_as_its_skill() {
    judge(Simulation { symbols: 10, ..Simulation::new(Kind::Rank, 0.06, 0) }, 0.0);
}

#[test]
fn a_target_model_lasts_as_long_as_its_skill() {
    judge(Simulation { symbols: 3, ..Simulation::new(Kind::Target, 0.2, 0) }, 0.0);
}

#[test]
fn a_beta_model_lasts_as_long_as_its_skill() {
    // A beta that correlates ½ with the true one ties with the static beta.
    judge(Simulation::new(Kind::Beta, 0.95, 0), 0.5 / 0.95);
}
