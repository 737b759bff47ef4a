//! `/metrics`: this replica's counters, and gauges read from the database at each scrape.

mod gauges;
mod requests;

use std::sync::OnceLock;
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use metrics::{describe_counter, describe_histogram};
use metrics_exporter_prometheus::{BuildError, PrometheusBuilder, PrometheusHandle};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::requests::Observation;
use super::problem::{MEDIA_TYPE, Problem};
use crate::api::ProblemDocument;
use crate::service::{Caller, Service};

const BUCKETS: [f64; 10] = [0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];
/// Timings pile up in memory until they are folded into their buckets.
const UPKEEP_EVERY: Duration = Duration::from_secs(10);

const COUNTERS: [(&str, &str); 7] = [
    ("edgewatch_http_requests_total", "Requests answered, by route and status."),
    ("edgewatch_http_connections_refused_total", "Connections refused for being past the limit."),
    ("edgewatch_rows_stored_total", "Rows stored."),
    ("edgewatch_prices_stored_total", "Bars of prices stored."),
    ("edgewatch_evaluations_total", "Evaluations of a model, by outcome."),
    ("edgewatch_events_total", "Events announced, by type."),
    ("edgewatch_delivery_attempts_total", "Attempts to deliver an event, by outcome."),
];

static RECORDER: OnceLock<PrometheusHandle> = OnceLock::new();

/// Starts keeping the process's counters. Call it once.
pub fn install() -> Result<(), BuildError> {
    let installed = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    let recorder = RECORDER.get_or_init(|| installed);
    for (name, meaning) in COUNTERS {
        describe_counter!(name, meaning);
    }
    describe_histogram!("edgewatch_http_request_duration_seconds", "Time until a reply starts, by route.");
    tokio::spawn(async {
        loop {
            tokio::time::sleep(UPKEEP_EVERY).await;
            recorder.run_upkeep();
        }
    });
    Ok(())
}

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(metrics))
}

/// Prometheus metrics of the service and each model
///
/// They name models, so they need a key that reads the whole fleet.
#[utoipa::path(get, path = "/metrics", tag = "operations", security(("key" = [])), responses(
    (status = 200, description = "The text format", body = String, content_type = "text/plain"),
    (status = "default", description = "Refused", body = ProblemDocument, content_type = MEDIA_TYPE)))]
async fn metrics(State(service): State<Service>, caller: Caller) -> Result<impl IntoResponse, Problem> {
    let vitals = service.vitals(&caller).await?;
    let counters = RECORDER.get().map(PrometheusHandle::render).unwrap_or_default();
    let text = service.compute(move || counters + &gauges::render(&vitals)).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
