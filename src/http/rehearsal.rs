//! What a policy would do to a model, before anyone commits to it.

use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Problem;
use super::extract::{Document, Json, Path};
use crate::domain::{ModelId, Refusal};
use crate::input;
use crate::rules::{Rehearsal, RehearsalPlan};
use crate::service::rehearsal::Candidate;
use crate::service::{Caller, Service};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(rehearse))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RehearsalRequest {
    /// A shipped or stored policy. The model's own unless given.
    policy: Option<String>,
    /// Instead, the TOML of a policy that is not stored.
    source: Option<String>,
    /// Resamples for each fate: 200 unless given.
    #[schema(minimum = 1, maximum = 10_000)]
    runs: Option<u32>,
    /// The length of each: 3 unless given.
    #[schema(minimum = 0.001, maximum = 100)]
    years: Option<f64>,
    seed: Option<u64>,
}

/// Rehearse a policy on resamples of the model's backtest
#[utoipa::path(post, path = "/v1/models/{id}/rehearsal", tag = "policies", params(("id" = ModelId, Path)),
    request_body = Option<RehearsalRequest>,
    responses((status = 200, description = "How often and how soon each rule fires, healthy and dead", body = Rehearsal)))]
async fn rehearse(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<ModelId>,
    Document(body): Document,
) -> Result<Json<Rehearsal>, Problem> {
    let request: RehearsalRequest =
        if body.is_empty() { RehearsalRequest::default() } else { input::read_json(&body)? };
    let candidate = match (&request.policy, &request.source) {
        (None, None) => Candidate::Own,
        (Some(name), None) => Candidate::Named(name),
        (None, Some(source)) => Candidate::Draft(source),
        (Some(_), Some(_)) => {
            return Err(Refusal::invalid("invalid_request", "two policies are given")
                .field("source")
                .remedy("leave out `policy` or `source`")
                .into());
        }
    };
    let usual = RehearsalPlan::default();
    let plan = RehearsalPlan {
        runs: request.runs.unwrap_or(usual.runs),
        years: request.years.unwrap_or(usual.years),
        seed: request.seed.unwrap_or(usual.seed),
    };
    Ok(Json(service.rehearse(&caller, &id, candidate, plan).await?))
}
