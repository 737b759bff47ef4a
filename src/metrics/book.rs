//! Turns rows into scored periods: positions, trading, costs and P&L.

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use super::kinds::{Bet, Leg, Scorer, is_forecast, is_scored};
use super::tally::Point;
use crate::domain::{Kind, Row, Settings, Symbol, Time, Units};
use crate::stats::lagged::Lagged;
use crate::stats::tracking::Average;

/// Periods over which the market's volatility is averaged, for impact.
const VOLATILITY_MEMORY: f64 = 60.0;
const TRADING_DAYS: f64 = 252.0;

#[derive(Debug, Clone, Copy)]
pub struct Scored<'a> {
    pub time: Time,
    /// All the period's rows, scored or not.
    pub rows: &'a [Row],
    pub point: Point,
    pub bet: Bet,
}

/// The rows of each period that can be scored, in time order. A period is scored once all its
/// forecasts have outcomes, or a later period has one.
pub fn scorable(kind: Kind, rows: &[Row]) -> impl DoubleEndedIterator<Item = &[Row]> + Clone {
    let last_outcome = rows.iter().rfind(|row| row.realised.is_some()).map(|row| row.time);
    rows.chunk_by(|a, b| a.time == b.time).filter(move |period| {
        period.iter().any(|row| is_scored(kind, row))
            && (Some(period[0].time) < last_outcome || !period.iter().any(|row| is_pending(kind, row)))
    })
}

/// The rows of these periods that have their outcome.
pub fn scored_rows<'a>(periods: &[Scored<'a>]) -> impl Iterator<Item = &'a Row> + Clone {
    periods.iter().flat_map(|period| period.rows).filter(|row| row.realised.is_some())
}

/// The periods of each calendar year.
pub fn by_year<'s, 'a>(mut periods: &'s [Scored<'a>]) -> impl Iterator<Item = (i32, &'s [Scored<'a>])> {
    std::iter::from_fn(move || {
        let year = periods.first()?.time.date().year();
        let length = periods.partition_point(|period| period.time.date().year() == year);
        Some((year, periods.split_off(..length)?))
    })
}

pub fn is_pending(kind: Kind, row: &Row) -> bool {
    row.realised.is_none() && is_forecast(kind, row)
}

type Holdings = Vec<(Symbol, f64)>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Book {
    kind: Kind,
    units: Units,
    horizon: u32,
    scorer: Scorer,
    fee: f64,
    /// Impact on a trade of size 1, in units of one outcome's volatility.
    impact: Option<f64>,
    market_variance: Average,
    /// What was opened in each of the last `horizon` periods. Each new tranche replaces the oldest.
    tranches: Vec<Holdings>,
    oldest: usize,
    overlapping: [Lagged; 3],
    #[serde(skip)]
    legs: Vec<Leg>,
}

impl Book {
    pub fn new(settings: &Settings, periods_per_year: f64, backtest: &[Row]) -> Self {
        let to_daily = (periods_per_year / TRADING_DAYS / f64::from(settings.horizon)).sqrt();
        let participation =
            settings.capital.zip(settings.daily_volume).map(|(capital, volume)| capital / volume);
        Self {
            kind: settings.kind,
            units: settings.units(),
            horizon: settings.horizon,
            scorer: Scorer::new(settings, backtest),
            fee: settings.cost_bps / 10_000.0,
            impact: participation.map(|share| settings.impact.unwrap_or(1.0) * to_daily * share.sqrt()),
            market_variance: Average::new(VOLATILITY_MEMORY),
            tranches: vec![Holdings::new(); settings.horizon as usize],
            oldest: 0,
            overlapping: std::array::from_fn(|_| Lagged::new(settings.horizon as usize - 1)),
            legs: Vec::new(),
        }
    }

    /// The legs of the period scored last.
    pub fn legs(&self) -> &[Leg] {
        &self.legs
    }

    /// Changes a row so that it scores the opposite.
    pub fn mirror(&self, row: &mut Row) {
        let neutral = self.scorer.neutral_return(row);
        // No return can be worse than losing everything.
        let opposite =
            |realised| self.units.express((2.0 * neutral - self.units.to_fraction(realised)).max(-0.99));
        row.realised = row.realised.get().map(opposite).into();
    }

    /// Scores the next period from [`scorable`].
    #[inline]
    pub fn score<'a>(&mut self, rows: &'a [Row]) -> Scored<'a> {
        self.legs.clear();
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| is_scored(self.kind, row)) {
            self.legs.push(Leg {
                index,
                symbol: row.symbol.clone(),
                forecast: row.forecast.get().or(row.position.get()).unwrap_or(0.0),
                realised: self.units.to_fraction(row.realised.get().unwrap_or(0.0)),
                posted_position: row.position.get(),
                conviction: 0.0,
                position: 0.0,
            });
        }
        let marks = self.scorer.mark(&mut self.legs, rows, f64::from(self.horizon));
        let mut point = Point { calls: marks.calls, sums: marks.sums, ..Point::default() };
        self.trade(rows, &mut point);
        point.pnl = self.legs.iter().map(|leg| leg.position * leg.realised).sum::<f64>() - point.cost;

        let [pnl, hits, calls] = &mut self.overlapping;
        point.overlapping_pnl = pnl.sum_before(point.pnl);
        point.overlapping_hits = hits.sum_before(point.calls.hits()) as u32;
        point.overlapping_calls = calls.sum_before(point.calls.total()) as u32;
        Scored { time: rows[0].time, rows, point, bet: marks.bet }
    }

    /// Moves from the expiring tranche to the new one, and charges for it.
    #[inline]
    fn trade(&mut self, rows: &[Row], point: &mut Point) {
        let place = self.oldest;
        self.oldest = if place + 1 == self.tranches.len() { 0 } else { place + 1 };
        let holdings = &mut self.tranches[place];
        let impact = self.impact.map_or(0.0, |impact| {
            let volatility = self.market_variance.mean.sqrt();
            let squares: f64 = self.legs.iter().map(|leg| leg.realised.powi(2)).sum();
            self.market_variance.add(squares / self.legs.len() as f64);
            impact * volatility
        });
        let mut charge = |traded: f64, paid: Option<f64>| {
            point.turnover += traded;
            let moved = if impact > 0.0 && paid.is_none() { impact * traded * traded.sqrt() } else { 0.0 };
            point.impact += moved;
            point.cost += paid.unwrap_or(self.fee * traded + moved);
        };
        // A strategy's own return says nothing of its trading, unless it posts positions.
        let held = |leg: &Leg| {
            if self.kind == Kind::Pnl { leg.posted_position.unwrap_or(0.0) } else { leg.position }
        };

        let mut before = holdings.iter().peekable();
        for leg in &self.legs {
            while let Some((_, closed)) = before.next_if(|(symbol, _)| *symbol < leg.symbol) {
                charge(closed.abs(), None);
            }
            let was = before.next_if(|(symbol, _)| *symbol == leg.symbol).map_or(0.0, |(_, was)| *was);
            charge((held(leg) - was).abs(), rows[leg.index].cost.get());
        }
        before.for_each(|(_, closed)| charge(closed.abs(), None));

        holdings.clear();
        holdings.extend(self.legs.iter().map(|leg| (leg.symbol.clone(), held(leg))));
    }
}
