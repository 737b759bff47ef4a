//! How price targets fared, step by step through their window and for each value of each tag.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{OrderTest, TargetGroup, TargetStep, TargetStudy, TargetTable, bands};
use crate::domain::{Phase, Settings, Tags};
use crate::scoring::book::{Scored, scored_rows};
use crate::scoring::kinds::errors::Errors;
use crate::scoring::kinds::target::{Aim, aims};
use crate::scoring::point::Calls;
use crate::scoring::prices::Tracks;
use crate::stats::trend::falling_trend;

/// A longer window is listed at every few steps.
const MOST_STEPS: usize = 48;
/// A tag with more values labels rows rather than grouping them. The breakdown still covers it.
const MOST_GROUPS: usize = 16;
const MOST_TAGS: usize = 6;

/// The values that a row has for each of the grouping tags.
type Cell<'a> = [Option<&'a str>; MOST_TAGS];

/// What the order test needs of an aim. It is small, since a study may have millions.
struct Trial {
    cell: u32,
    period: u32,
    touched: Option<bool>,
    hit: Option<bool>,
}

pub fn study(settings: &Settings, phase: Phase, periods: &[Scored], tracks: Option<&Tracks>) -> TargetStudy {
    let window = settings.touch_window() as usize;
    let stride = window.div_ceil(MOST_STEPS);
    let listed: Vec<usize> =
        (1..=window.div_ceil(stride)).map(|index| (index * stride).min(window)).collect();
    let mut tag_sets = IndexSet::<_, RandomState>::default();
    let set_of_aim =
        aims(settings, scored_rows(periods), None).map(|aim| tag_sets.insert_full(&aim.row.tags).0 as u32);
    let set_of_aim: Vec<_> = set_of_aim.collect();
    let tags = grouping_tags(tag_sets.iter().copied());

    // Each aim is added once, to the cell for its combination of values; groups are sums of cells.
    let mut cells = IndexSet::<Cell, RandomState>::default();
    let cell_of_set = tag_sets.iter().map(|set| {
        cells.insert_full(std::array::from_fn(|index| tags.get(index).and_then(|(tag, _)| set.get(tag)))).0
    });
    let cell_of_set: Vec<_> = cell_of_set.collect();
    let mut outcomes: Vec<_> = cells.iter().map(|_| Outcomes::new(&listed)).collect();
    let (mut trials, mut period, mut last_time) = (Vec::with_capacity(set_of_aim.len()), 0, None);
    for (aim, set) in aims(settings, scored_rows(periods), tracks).zip(set_of_aim) {
        let (cell, agreement) = (cell_of_set[set as usize], aim.expected * aim.realised);
        outcomes[cell].add(&aim, &listed, stride);
        period += u32::from(last_time.replace(aim.row.time).is_some_and(|last| last != aim.row.time));
        let touched = aim.closed.map(|(_, touch)| touch.target.is_some());
        trials.push(Trial {
            cell: cell as u32,
            period,
            touched,
            hit: (agreement != 0.0).then_some(agreement > 0.0),
        });
    }
    let group = |name: &str, index: Option<usize>| {
        let mut total = Outcomes::new(&listed);
        let within = cells
            .iter()
            .zip(&outcomes)
            .filter(|(cell, _)| index.is_none_or(|index| cell[index] == Some(name)));
        within.for_each(|(_, outcomes)| total.merge(outcomes));
        total.group(name, &listed)
    };
    let table = |(index, (tag, values)): (usize, &(&str, Vec<&str>))| {
        let mut values = values.clone();
        let levels = bands::levels(&values);
        if let Some(levels) = &levels {
            let mut graded: Vec<_> = levels.iter().zip(values).collect();
            graded.sort_by(|a, b| a.0.total_cmp(b.0));
            values = graded.into_iter().map(|(_, value)| value).collect();
        }
        let groups: Vec<_> = values.iter().map(|value| group(value, Some(index))).collect();
        let band = |cell: &Cell| values.iter().position(|value| Some(*value) == cell[index]);
        let (band_of_cell, overlap) =
            (Vec::from_iter(cells.iter().map(band)), window.max(settings.horizon as usize));
        let order = levels.and_then(|_| order_test(&groups, &band_of_cell, &trials, overlap));
        TargetTable { tag: tag.to_string(), groups, order }
    };
    TargetStudy { phase, all: group("all", None), by_tag: tags.iter().enumerate().map(table).collect() }
}

/// Tags with few enough values for a table, and those values in alphabetical order.
fn grouping_tags<'a>(tag_sets: impl Iterator<Item = &'a Tags>) -> Vec<(&'a str, Vec<&'a str>)> {
    let mut tags: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (tag, value) in tag_sets.flat_map(Tags::iter) {
        let values = tags.entry(tag).or_default();
        if let (Err(place), true) = (values.binary_search(&value), values.len() <= MOST_GROUPS) {
            values.insert(place, value);
        }
    }
    tags.into_iter().filter(|(_, values)| values.len() <= MOST_GROUPS).take(MOST_TAGS).collect()
}

/// Windows that open within `overlap` periods of each other share their prices.
fn order_test(
    groups: &[TargetGroup],
    band_of_cell: &[Option<usize>],
    trials: &[Trial],
    overlap: usize,
) -> Option<OrderTest> {
    let by_touch = groups.iter().any(|group| group.touch_rate.is_some());
    let [mut bands, mut outcomes] = [(); 2].map(|()| Vec::with_capacity(trials.len()));
    let mut periods = Vec::with_capacity(trials.len());
    for trial in trials {
        let outcome = if by_touch { trial.touched } else { trial.hit };
        if let Some((band, outcome)) = band_of_cell[trial.cell as usize].zip(outcome) {
            bands.push(band as f64);
            outcomes.push(f64::from(outcome));
            periods.push(trial.period as usize);
        }
    }
    let test = falling_trend(&bands, &outcomes, &periods, 2 * (overlap - 1)).ok()?;
    let rates = groups.iter().filter_map(|group| if by_touch { group.touch_rate } else { group.hit_rate });
    let in_order = rates.is_sorted_by(|lower, higher| lower >= higher);
    let (metric, label) = if by_touch { ("touch_rate", "touch rate") } else { ("hit_rate", "hit rate") };
    let finding = match (test.p < 0.05, in_order) {
        (true, true) => "falls with each band",
        (true, false) => "falls overall, though not with each band",
        (false, _) if test.p > 0.95 => "rises with the band, the reverse of what the bands promise",
        (false, _) => "does not fall with the band by more than noise",
    };
    let message = format!("The {label} {finding}.");
    Some(OrderTest { metric: metric.to_owned(), in_order, z: test.statistic, p: test.p, message })
}

#[derive(Clone, Copy, Default)]
struct Accuracy {
    calls: Calls,
    errors: Errors,
}

impl Accuracy {
    fn add(&mut self, expected: f64, realised: f64) {
        self.calls.record(expected, realised);
        self.errors.record(expected, realised);
    }

    fn merge(&mut self, other: &Self) {
        self.calls = self.calls.plus(&other.calls);
        self.errors.merge(&other.errors);
    }
}

#[derive(Clone, Copy, Default)]
struct StepOutcomes {
    accuracy: Accuracy,
    touches: u64,
    mirror_touches: u64,
}

struct Outcomes {
    at_horizon: Accuracy,
    steps: Vec<StepOutcomes>,
}

impl Outcomes {
    fn new(listed: &[usize]) -> Self {
        Self { at_horizon: Accuracy::default(), steps: vec![StepOutcomes::default(); listed.len()] }
    }

    fn add(&mut self, aim: &Aim, listed: &[usize], stride: usize) {
        self.at_horizon.add(aim.expected, aim.realised);
        let Some((window, touch)) = aim.closed else { return };
        for (outcomes, step) in self.steps.iter_mut().zip(listed) {
            outcomes.accuracy.add(aim.expected, window.steps[step - 1].close / window.from - 1.0);
        }
        touch.target.inspect(|step| self.steps[step / stride].touches += 1);
        touch.mirror.inspect(|step| self.steps[step / stride].mirror_touches += 1);
    }

    fn merge(&mut self, other: &Self) {
        self.at_horizon.merge(&other.at_horizon);
        for (step, other) in self.steps.iter_mut().zip(&other.steps) {
            step.accuracy.merge(&other.accuracy);
            step.touches += other.touches;
            step.mirror_touches += other.mirror_touches;
        }
    }

    fn group(&self, name: &str, listed: &[usize]) -> TargetGroup {
        let (mut touches, mut mirror_touches) = (0.0, 0.0);
        let steps = self.steps.iter().zip(listed).filter_map(|(outcomes, &step)| {
            let Accuracy { calls, errors } = outcomes.accuracy;
            touches += outcomes.touches as f64;
            mirror_touches += outcomes.mirror_touches as f64;
            Some(TargetStep {
                rmse: errors.rmse().ok()?,
                step: step as u32,
                touches: outcomes.touches,
                touch_rate: touches / errors.count,
                no_skill_touch_rate: (touches + mirror_touches) / 2.0 / errors.count,
                hit_rate: calls.hit_rate().ok(),
                r2: errors.r2().ok(),
            })
        });
        let steps: Vec<_> = steps.collect();
        let Accuracy { calls, errors } = self.at_horizon;
        TargetGroup {
            name: name.to_owned(),
            forecasts: errors.count as u64,
            touch_rate: steps.last().map(|step| step.touch_rate),
            no_skill_touch_rate: steps.last().map(|step| step.no_skill_touch_rate),
            hit_rate: calls.hit_rate().ok(),
            rmse: errors.rmse().ok(),
            r2: errors.r2().ok(),
            steps,
        }
    }
}
