//! One model's metrics by year, symbol or tag.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{ModelId, Phase};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Breakdown {
    pub model: ModelId,
    /// `year`, `symbol`, `tag` or `tag.NAME`.
    pub by: String,
    /// The backtest's groups, then live's.
    pub items: Vec<Group>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub group: String,
    pub phase: Phase,
    /// By catalog key. Every group has the same keys, in the same order.
    pub metrics: IndexMap<String, Option<f64>>,
    /// Why each missing metric is missing.
    pub undefined: IndexMap<String, String>,
}
