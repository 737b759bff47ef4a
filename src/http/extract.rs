//! Extractors whose rejections are problem documents.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Problem;
pub use super::body::{Document, Upload};
use crate::input;
use crate::service::{Caller, Error, Service};

impl FromRequestParts<Service> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|value| value.split_once(' ')) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(service.authenticate(key.trim()).await?)
            }
            _ => Err(Error::Unauthenticated.into()),
        }
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) => Err(Problem::new(rejection.status(), "invalid_path", rejection.body_text())),
        }
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let refuse = |why: String| Problem::new(StatusCode::BAD_REQUEST, "invalid_query", why);
        if parts.uri.query().is_some_and(|query| query.contains("%00")) {
            return Err(refuse("the query holds a NUL character".to_owned()));
        }
        let query = axum::extract::Query::try_from_uri(&parts.uri).or_else(|rejection| {
            let respelt =
                with_plain_flags(&parts.uri).and_then(|uri| axum::extract::Query::try_from_uri(&uri).ok());
            respelt.ok_or(rejection)
        });
        Ok(Self(query.map_err(|rejection| refuse(rejection.body_text()))?.0))
    }
}

/// A flag as people and libraries write it: Python sends `True`.
pub fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn with_plain_flags(uri: &Uri) -> Option<Uri> {
    let respell = |pair: &str| {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        flag(value).map_or_else(|| pair.to_owned(), |flag| format!("{name}={flag}"))
    };
    format!("/?{}", uri.query()?.split('&').map(respell).collect::<Vec<_>>().join("&")).parse().ok()
}

/// A JSON body, whatever its declared type: curl calls everything a form unless told.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Service> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, service: &Service) -> Result<Self, Problem> {
        let Document(bytes) = Document::from_request(request, service).await?;
        Ok(Self(input::read_json(&bytes)?))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}
