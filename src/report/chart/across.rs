//! The horizontal axis: where each point lies, and what it is called.

use super::calendar;
use super::scale::{Scale, Tick};
use crate::domain::{PeriodTime, Status};
use crate::metrics::Unit;
use crate::report::status;

const MOST_NAMES: usize = 9;

pub enum Across<'a> {
    /// Evenly spaced periods, with the model's status at each, or none.
    Time { times: &'a [PeriodTime], status: &'a [Status] },
    /// Evenly spaced slots.
    Slots { name: String, labels: Vec<String> },
    /// Points on a scale of their own, each with a label to read.
    Numbers { name: String, unit: Unit, points: Vec<(f64, String)> },
}

impl<'a> Across<'a> {
    pub fn time(times: &'a [PeriodTime]) -> Self {
        Self::Time { times, status: &[] }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Time { times, .. } => times.len(),
            Self::Slots { labels, .. } => labels.len(),
            Self::Numbers { points, .. } => points.len(),
        }
    }

    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Time { .. } => None,
            Self::Slots { name, .. } | Self::Numbers { name, .. } => Some(name),
        }
    }

    pub(super) fn status(&self) -> &[Status] {
        match self {
            Self::Time { status, .. } => status,
            _ => &[],
        }
    }

    pub(super) fn label(&self, index: usize) -> String {
        match self {
            Self::Time { times, status } => match status.get(index) {
                Some(&now) => format!("{} · {}", times[index], status::name(now)),
                None => times[index].to_string(),
            },
            Self::Slots { labels, .. } => labels[index].clone(),
            Self::Numbers { points, .. } => points[index].1.clone(),
        }
    }

    fn scale(&self) -> Option<Scale> {
        match self {
            Self::Numbers { points, .. } => Scale::fitting(points.iter().map(|point| point.0)),
            _ => None,
        }
    }

    /// Each index's place, from 0 at the left to 1 at the right.
    pub(super) fn placer(&self) -> impl Fn(usize) -> f64 {
        let (scale, len) = (self.scale(), self.len() as f64);
        move |index| match (self, scale) {
            (Self::Numbers { points, .. }, Some(scale)) => scale.place(points[index].0),
            (Self::Time { .. }, _) if len > 1.0 => index as f64 / (len - 1.0),
            _ => (index as f64 + 0.5) / len,
        }
    }

    pub(super) fn ticks(&self) -> Vec<Tick> {
        let named: Vec<(usize, String)> = match self {
            Self::Time { times, .. } => calendar::landmarks(times),
            Self::Slots { labels, .. } => {
                labels.iter().cloned().enumerate().step_by(labels.len().div_ceil(MOST_NAMES).max(1)).collect()
            }
            Self::Numbers { unit, .. } => return self.scale().map_or(Vec::new(), |scale| scale.ticks(*unit)),
        };
        let place = self.placer();
        named.into_iter().map(|(index, label)| Tick { at: place(index), label }).collect()
    }
}
