//! What is announced to webhooks.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ModelId, PeriodTime, Reason, Status};

words! {
    EventType, "type" {
        Review = "model.review",
        Retire = "model.retire",
        Recovered = "model.recovered",
        Reinstated = "model.reinstated",
        Stale = "model.stale",
        Resumed = "model.resumed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub timestamp: DateTime<Utc>,
    pub data: EventData,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EventData {
    pub model: ModelId,
    pub status: Status,
    pub previous: Status,
    pub as_of: Option<PeriodTime>,
    pub reasons: Vec<Reason>,
}
