//! The parts of the OpenAPI document that all operations share, and the pages that serve it.

use axum::Router;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::problem::{self, ProblemDocument};
use crate::service::Service;

const PROBLEMS: [(&str, &str); 10] = [
    ("400", "The path, query or framing is malformed"),
    ("401", "The key is missing, unknown or revoked"),
    ("403", "The key's role or models do not allow this"),
    ("404", "No such thing"),
    ("408", "The body came too slowly"),
    ("409", "At odds with what is stored"),
    ("413", "Past a limit"),
    ("422", "Refused for the cause given; nothing was changed"),
    ("500", "The server failed"),
    ("503", "Overloaded, or the database is away; try again after `Retry-After`"),
];

#[derive(OpenApi)]
#[openapi(components(schemas(ProblemDocument)))]
struct Base;

pub fn base() -> openapi::OpenApi {
    Base::openapi()
}

/// `/openapi.json` and `/docs`.
pub fn routes(mut document: openapi::OpenApi) -> Router<Service> {
    add_keys_and_problems(&mut document);
    let pages = SwaggerUi::new("/docs").url("/openapi.json", document);
    pages.config(Config::default().validator_url("none")).into()
}

/// An operation under `/v1` needs a key unless it declares a security of its own.
fn add_keys_and_problems(document: &mut openapi::OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", bearer);
    for (_, item) in document.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/v1/")) {
        let operations = [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete];
        for operation in operations.into_iter().flatten() {
            operation.security.get_or_insert_with(|| vec![SecurityRequirement::new("key", [""; 0])]);
            for (status, description) in PROBLEMS {
                let content = Content::new(Some(Ref::from_schema_name("Problem")));
                let reply =
                    ResponseBuilder::new().description(description).content(problem::MEDIA_TYPE, content);
                operation.responses.responses.entry(status.to_owned()).or_insert(reply.into());
            }
        }
    }
}
