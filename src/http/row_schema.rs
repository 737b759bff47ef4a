//! Rows as the OpenAPI document describes them. `input` does the reading and writing, and takes more.
#![expect(dead_code, reason = "these types are only ever described")]

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::{BacktestSummary, ModelId, Phase};

#[derive(Deserialize, ToSchema)]
pub struct Row {
    /// The period being forecast: a date, or an instant for an intraday model.
    #[schema(examples("2024-03-05"))]
    time: String,
    /// Needed where rows of several models are posted together.
    model: Option<ModelId>,
    phase: Option<Phase>,
    symbol: Option<String>,
    #[schema(examples(1))]
    forecast: Option<f64>,
    /// The return of that period, in the model's `units`.
    #[schema(examples(0.004))]
    realised: Option<f64>,
    /// The weight actually held.
    position: Option<f64>,
    /// The cost actually paid, as a fraction of capital.
    cost: Option<f64>,
    /// The market's return.
    benchmark: Option<f64>,
    /// For kind `beta`: the forecast intercept.
    alpha: Option<f64>,
    tags: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Rows {
    One(Box<Row>),
    Many(Vec<Row>),
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
pub enum BacktestBody {
    Summary { summary: BacktestSummary },
    Rows(Vec<Row>),
}
