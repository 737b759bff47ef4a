//! The REST API: parse, call the service, print.

mod accounts;
mod body;
mod dashboard;
mod entry_schema;
mod export;
pub mod extract;
mod health;
mod import;
mod keys;
pub mod listener;
mod logs;
mod models;
mod openapi;
pub mod paging;
mod policies;
mod prices;
mod probes;
mod problem;
pub mod prometheus;
mod rehearsal;
mod row_schema;
mod rows;
mod studies;
mod table_query;
mod tradingview;
mod versions;
mod webhooks;

use std::panic::AssertUnwindSafe;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use utoipa_axum::router::OpenApiRouter;

pub use problem::Problem;

use crate::service::Service;

pub fn router(service: Service) -> Router {
    let mut api = OpenApiRouter::with_openapi(openapi::base());
    api = api.merge(probes::routes());
    api = api.merge(prometheus::routes());
    api = api.merge(models::routes());
    api = api.merge(versions::routes());
    api = api.merge(rows::routes());
    api = api.merge(accounts::routes());
    api = api.merge(import::routes());
    api = api.merge(export::routes());
    api = api.merge(health::routes());
    api = api.merge(prices::routes());
    api = api.merge(studies::routes());
    api = api.merge(policies::routes());
    api = api.merge(rehearsal::routes());
    api = api.merge(logs::routes());
    api = api.merge(keys::routes());
    api = api.merge(webhooks::routes());
    api = api.merge(tradingview::routes());
    let (router, document) = api.split_for_parts();
    router
        .merge(openapi::routes(document))
        .merge(dashboard::routes(&service))
        .fallback(async |State(service): State<Service>, parts: Parts| {
            let problem = Problem::new(StatusCode::NOT_FOUND, "unknown_path", "no such path; see /docs");
            dashboard::stray(&service, parts, problem).await
        })
        .method_not_allowed_fallback(async |State(service): State<Service>, parts: Parts| {
            let problem = Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "wrong_method",
                "this path takes another method",
            );
            dashboard::stray(&service, parts, problem).await
        })
        .layer(axum::middleware::from_fn(answer))
        .with_state(service)
}

/// Counts the request, and answers it even if its handler panics. Each further layer would cost every request.
async fn answer(request: Request, next: Next) -> Response {
    let observation = prometheus::Observation::start(&request);
    let outcome = AssertUnwindSafe(next.run(request)).catch_unwind().await;
    let response = outcome.unwrap_or_else(|_| Problem::internal().into_response());
    observation.finish(response.status());
    response
}
