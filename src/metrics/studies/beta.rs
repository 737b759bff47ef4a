//! A model's betas beside three plain estimates that see only earlier periods.

use std::collections::BTreeMap;

use super::thinning::thinned;
use super::{BetaMethod, BetaStudy, Histogram, TestResult};
use crate::domain::{Phase, Row, Settings, Symbol, Time, Units};
use crate::metrics::kinds::beta::{Exposure, StaticBeta};
use crate::metrics::kinds::errors::Errors;
use crate::stats::autocorrelation::ljung_box;
use crate::stats::diebold_mariano::diebold_mariano;
use crate::stats::moments::Moments;
use crate::stats::regression::Slope;
use crate::stats::sliding::Sliding;
use crate::stats::unit_root::dickey_fuller;
use crate::stats::{Test, Undefined, mean};

const OLS_WINDOW: usize = 252;
const HALF_LIFE: usize = 63;
const BAND_WINDOW: usize = 63;
const LJUNG_BOX_LAGS: usize = 10;
/// The ADF test's cost grows faster than its input, so it takes the latest values.
const MOST_TESTED: usize = 20_000;
const BINS: usize = 30;
const METHODS: [&str; 4] = ["model", "rolling_ols", "ewma", "static"];

#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub time: Time,
    pub exposure: Exposure,
    pub alpha: Option<f64>,
}

/// Each symbol's complete rows, in time order.
pub struct Paths<'a>(BTreeMap<&'a Symbol, Vec<Entry>>);

impl<'a> Paths<'a> {
    pub fn new(rows: impl Iterator<Item = &'a Row>, units: Units) -> Self {
        let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (row, exposure) in rows.filter_map(|row| Some((row, Exposure::of(row, units)?))) {
            let alpha = row.alpha.get().map(|alpha| units.to_fraction(alpha));
            paths.entry(&row.symbol).or_default().push(Entry { time: row.time, exposure, alpha });
        }
        Self(paths)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.0.values().flatten()
    }

    pub fn betas(&self) -> Vec<f64> {
        self.entries().map(|entry| entry.exposure.beta).collect()
    }

    /// From each row to the next of the same symbol.
    pub fn changes(&self) -> Vec<f64> {
        let pairs = self.0.values().flat_map(|path| path.windows(2));
        pairs.map(|pair| pair[1].exposure.beta - pair[0].exposure.beta).collect()
    }

    /// Each symbol's least-squares beta over all its rows.
    pub fn fitted_betas(&self) -> Vec<f64> {
        let fitted = |path: &Vec<Entry>| {
            let mut fit = Slope::default();
            path.iter().for_each(|entry| fit.add(entry.exposure.market, entry.exposure.stock));
            fit.value()
        };
        self.0.values().filter_map(fitted).collect()
    }

    pub fn dickey_fuller(&self) -> Result<Test, Undefined> {
        let path = self.longest().map_or(&[][..], |(_, path)| path);
        let latest = &path[path.len().saturating_sub(MOST_TESTED)..];
        dickey_fuller(&latest.iter().map(|entry| entry.exposure.beta).collect::<Vec<_>>())
    }

    pub fn ljung_box(&self) -> Result<Test, Undefined> {
        let path = self.longest().map_or(&[][..], |(_, path)| path);
        let residual =
            |entry: &Entry| entry.exposure.residual(entry.exposure.beta) - entry.alpha.unwrap_or(0.0);
        ljung_box(&path.iter().map(residual).collect::<Vec<_>>(), LJUNG_BOX_LAGS)
    }

    /// The first by name, among equals.
    fn longest(&self) -> Option<(&Symbol, &[Entry])> {
        self.0.iter().rev().max_by_key(|(_, path)| path.len()).map(|(symbol, path)| (*symbol, &path[..]))
    }
}

/// Divides by n.
pub fn spread(values: &[f64]) -> Result<f64, Undefined> {
    let moments = Moments::of(values.iter().copied());
    moments.average().map(|_| (moments.squares / moments.count).sqrt())
}

/// An entry, and its beta by each of [`METHODS`].
type Estimated = (Entry, [Option<f64>; 4]);

/// `whole` covers backtest and live, and `current` only the phase that is described.
pub fn study(
    settings: &Settings,
    window: usize,
    whole: &Paths,
    current: &Paths,
    live_from: Option<Time>,
) -> Option<BetaStudy> {
    let (symbol, path) = whole.longest()?;
    let is_live = |entry: &Entry| live_from.is_some_and(|from| entry.time >= from);
    let estimate = |path: &[Entry]| estimates(path, settings.horizon as usize, is_live);
    let compared = whole.0.values().flat_map(|path| estimate(path));
    let compared = compared.filter(|(entry, _)| is_live(entry) == live_from.is_some()).collect();

    let shown = estimate(path);
    let method = |method: usize| thinned(&shown, |(_, betas)| betas[method]);
    let indices: Vec<usize> = (0..path.len()).collect();
    let trailing = |index: usize, length: usize| Some(&path[(index + 1).checked_sub(length)?..=index]);
    let band = |side: f64| {
        thinned(&indices, |&index| {
            let recent: Vec<_> =
                trailing(index, BAND_WINDOW)?.iter().map(|entry| entry.exposure.beta).collect();
            Some(path[index].exposure.beta + side * 2.0 * spread(&recent).ok()?)
        })
    };
    let rolling_r2 = |&index: &usize| {
        let rows = trailing(index, window)?.iter().map(|entry| entry.exposure);
        rows.map(|row| (row.beta * row.market, row.stock)).collect::<Errors>().r2().ok()
    };
    let result = |test: Test| TestResult { statistic: test.statistic, p: test.p, lags: test.lags as u32 };
    Some(BetaStudy {
        symbol: (whole.0.len() > 1).then(|| symbol.as_str().to_owned()),
        times: thinned(path, |entry| settings.period().label(entry.time)),
        live_from: live_from.map(|time| settings.period().label(time)),
        beta: thinned(path, |entry| entry.exposure.beta),
        band_low: band(-1.0),
        band_high: band(1.0),
        rolling_ols: method(1),
        ewma: method(2),
        static_beta: method(3),
        rolling_r2: thinned(&indices, rolling_r2),
        phase: if live_from.is_some() { Phase::Live } else { Phase::Backtest },
        methods: methods(compared, settings.horizon as usize),
        beta_histogram: histogram(&current.betas()),
        change_histogram: histogram(&current.changes()),
        adf: current.dickey_fuller().ok().map(result),
        ljung_box: current.ljung_box().ok().map(result),
    })
}

/// The moving estimates learn from a row only once its outcome has ended, `horizon` rows later.
fn estimates(path: &[Entry], horizon: usize, is_live: impl Fn(&Entry) -> bool) -> Vec<Estimated> {
    let fade = 0.5f64.powf(1.0 / HALF_LIFE as f64);
    let (mut window, mut ewma, mut fixed) =
        (Sliding::<Slope>::new(OLS_WINDOW), Slope::default(), StaticBeta::default());
    let estimate = |(index, entry): (usize, &Entry)| {
        let mut betas =
            [Some(entry.exposure.beta), None, None, fixed.before(&entry.exposure, is_live(entry))];
        if let Some(known) = index.checked_sub(horizon) {
            let Exposure { market, stock, .. } = path[known].exposure;
            betas[1] = window.push((market, stock)).value().filter(|_| known + 1 >= OLS_WINDOW);
            ewma.fade(fade);
            ewma.add(market, stock);
            betas[2] = ewma.value().filter(|_| known + 1 >= HALF_LIFE);
        }
        (*entry, betas)
    };
    path.iter().enumerate().map(estimate).collect()
}

/// `rows` are grouped by symbol. A benchmark that has no value yet is left out rather than emptying the table.
fn methods(mut rows: Vec<Estimated>, horizon: usize) -> Vec<BetaMethod> {
    let used: Vec<usize> =
        (0..METHODS.len()).filter(|&method| rows.iter().any(|(_, betas)| betas[method].is_some())).collect();
    rows.retain(|(_, betas)| used.iter().all(|&method| betas[method].is_some()));
    let mut by_time: Vec<&Estimated> = rows.iter().collect();
    by_time.sort_by_key(|(entry, _)| entry.time);
    let describe = |&method: &usize| {
        let beta = |(_, betas): &Estimated| betas[method].unwrap_or_default();
        let residual = |row: &Estimated| row.0.exposure.residual(beta(row));
        let errors: Errors =
            rows.iter().map(|row| (beta(row) * row.0.exposure.market, row.0.exposure.stock)).collect();
        let same_symbol = rows.windows(2).filter(|pair| pair[0].0.time < pair[1].0.time);
        let changes: Vec<_> = same_symbol.map(|pair| beta(&pair[1]) - beta(&pair[0])).collect();
        let excess_loss =
            |row: &&Estimated| row.0.exposure.residual(row.0.exposure.beta).powi(2) - residual(row).powi(2);
        let periods = by_time.chunk_by(|a, b| a.0.time == b.0.time);
        let losses: Vec<_> =
            periods.map(|rows| rows.iter().map(excess_loss).sum::<f64>() / rows.len() as f64).collect();
        let test = diebold_mariano(&losses, horizon).ok();
        Some(BetaMethod {
            name: METHODS[method].to_owned(),
            rows: rows.len() as u64,
            rmse: errors.rmse().ok()?,
            systematic_r2: errors.r2().ok(),
            mae: rows.iter().map(|row| residual(row).abs()).sum::<f64>() / errors.count,
            beta_mean: mean(&rows.iter().map(beta).collect::<Vec<_>>()),
            beta_stability: spread(&changes).ok(),
            dm_stat: test.map(|test| test.statistic),
            dm_p: test.map(|test| test.p),
        })
    };
    used.iter().filter_map(describe).collect()
}

fn histogram(values: &[f64]) -> Histogram {
    let bounds = values.iter().map(|&value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let Some((from, to)) = bounds else { return Histogram::default() };
    let bins = if to > from { BINS } else { 1 };
    let mut counts = vec![0; bins];
    for value in values {
        counts[(((value - from) / (to - from) * bins as f64) as usize).min(bins - 1)] += 1;
    }
    Histogram { from, to, counts }
}
