//! Metrics through time, as they stood at each live period.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::fold::Fold;
use super::{Subject, parser};
use crate::domain::{PeriodTime, Refusal, Status};
use crate::metrics::book::scorable;

const MAX_KEYS: usize = 32;

pub const DEFAULT_SERIES: [&str; 9] = [
    "live.equity",
    "live.drawdown",
    "rolling.hit_rate",
    "rolling.hit_rate_error",
    "rolling.sharpe",
    "rolling.volatility",
    "decay.evidence",
    "decay.review_line",
    "decay.retire_line",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Series {
    pub times: Vec<PeriodTime>,
    pub status: Vec<Status>,
    /// A value for each time, or null where the metric was undefined.
    pub values: IndexMap<String, Vec<Option<f64>>>,
}

/// `keys` are metrics that rules may use, such as `rolling.hit_rate`. None gives [`DEFAULT_SERIES`].
pub fn series(subject: &Subject, keys: &[&str]) -> Result<Series, Refusal> {
    if keys.len() > MAX_KEYS {
        return Err(Refusal::invalid("too_many_metrics", format!("a series has at most {MAX_KEYS} metrics"))
            .field("metrics"));
    }
    let keys = if keys.is_empty() { &DEFAULT_SERIES } else { keys };
    let references =
        keys.iter().map(|key| parser::reference(key.trim()).map_err(|refusal| refusal.field("metrics")));
    let references = references.collect::<Result<Vec<_>, _>>()?;

    let (mut fold, _) = Fold::start(subject);
    let (mut series, mut columns) = (Series::default(), vec![Vec::new(); references.len()]);
    for rows in scorable(subject.settings.kind, &subject.history.live) {
        fold.step(rows);
        let monitor = &fold.state.monitor;
        series.times.extend(monitor.as_of());
        series.status.push(fold.state.status);
        for (column, reference) in columns.iter_mut().zip(&references) {
            column.push(reference.metric.read(&monitor.view(reference.scope)).ok());
        }
    }
    series.values = references.iter().map(|reference| reference.name()).zip(columns).collect();
    Ok(series)
}
