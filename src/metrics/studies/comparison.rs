//! Models side by side on the periods that they share.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Kind, ModelId, PeriodTime};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    /// `live`, `backtest` or `all`.
    pub scope: String,
    pub periods: u64,
    pub from: PeriodTime,
    pub to: PeriodTime,
    /// The times of every model's `equity`: the common periods, thinned to a few hundred.
    pub times: Vec<PeriodTime>,
    pub models: Vec<Contender>,
    pub pairs: Vec<Pair>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Contender {
    pub model: ModelId,
    pub kind: Kind,
    /// By catalog key, on the common periods. Every model has the same keys, in the same order.
    pub metrics: IndexMap<String, Option<f64>>,
    /// Why each missing metric is missing.
    pub undefined: IndexMap<String, String>,
    /// Compounded from 1. Empty for a kind with no P&L.
    pub equity: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pair {
    pub a: ModelId,
    pub b: ModelId,
    /// Of the two models' P&L.
    pub correlation: Option<f64>,
    /// The Sharpe ratio of `a` less that of `b`, and its two-sided p-value.
    pub sharpe_difference: Option<f64>,
    pub sharpe_p: Option<f64>,
    /// What Diebold–Mariano compares: `squared_error`, `brier`, `ic` or `pnl`.
    pub loss: String,
    /// Negative when `a` does better.
    pub dm_stat: Option<f64>,
    pub dm_p: Option<f64>,
    /// `dm_p` after Holm's allowance for the number of pairs.
    pub adjusted_p: Option<f64>,
    /// The better model, when the difference is more than noise: `adjusted_p` is under 0.05.
    pub better: Option<ModelId>,
    pub message: String,
}
