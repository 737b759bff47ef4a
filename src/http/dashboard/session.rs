//! Who is looking, and proof that a form came from one of our own pages.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::page::{self, Failure};
use crate::http::Problem;
use crate::http::extract::Document;
use crate::service::keys::hash_secret;
use crate::service::{Caller, Error, Service};

pub const COOKIE: &str = "edgewatch_session";

pub struct Viewer {
    pub caller: Caller,
    /// Where the viewer reaches the service, with no slash at the end.
    pub site: String,
    /// `None` for a script that sent a bearer key, which can read pages but not post forms.
    pub token: Option<String>,
}

impl FromRequestParts<Service> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Response> {
        let site = match &service.config().public_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => format!("http://{}", header_text(&parts.headers, "host").unwrap_or_default()),
        };
        let fail = |error: Error| Failure::from(error).into_response();
        if let Some(token) =
            CookieJar::from_headers(&parts.headers).get(COOKIE).map(|it| it.value().to_owned())
            && let Some(caller) = service.session_caller(&token).await.map_err(fail)?
        {
            return Ok(Self { caller, site, token: Some(token) });
        }
        match Caller::from_request_parts(parts, service).await {
            Ok(caller) => Ok(Self { caller, site, token: None }),
            Err(problem) if problem.status() == StatusCode::UNAUTHORIZED => {
                let here = parts.uri.path_and_query().map(|it| it.as_str());
                let next = here.filter(|&here| here != "/" && parts.method == Method::GET);
                Err(Redirect::to(&page::address("/sign-in", [("next", next.unwrap_or_default())]))
                    .into_response())
            }
            Err(problem) => Err(Failure::from(problem).into_response()),
        }
    }
}

impl Viewer {
    /// Derived from the session's token, which no other site can read.
    fn proof(&self) -> Option<String> {
        Some(BASE64_URL_SAFE_NO_PAD.encode(hash_secret(&format!("form:{}", self.token.as_ref()?))))
    }

    pub fn proof_field(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=[self.proof()]; }
    }

    pub fn check_proof(&self, given: &str) -> Result<(), Problem> {
        // Comparing hashes lets no timing tell how much of a guess was right.
        match self.proof() {
            Some(proof) if hash_secret(&proof) == hash_secret(given) => Ok(()),
            _ => Err(forged()),
        }
    }
}

fn forged() -> Problem {
    let why = "this form did not come from a current page of this dashboard; reload the page and try again";
    Problem::new(StatusCode::FORBIDDEN, "forged_form", why)
}

/// A form that a signed-in viewer really sent. Its fields are text, since they share it with the proof.
pub struct Posted<T>(pub Viewer, pub T);

#[derive(Deserialize)]
pub struct NoFields {}

impl<T: DeserializeOwned> FromRequest<Service> for Posted<T> {
    type Rejection = Response;

    async fn from_request(request: Request, service: &Service) -> Result<Self, Response> {
        #[derive(Deserialize)]
        struct Proven<T> {
            #[serde(default)]
            csrf: String,
            #[serde(flatten)]
            fields: T,
        }
        let (mut parts, body) = request.into_parts();
        let viewer = Viewer::from_request_parts(&mut parts, service).await?;
        let fail = |problem| Failure::from(problem).into_response();
        let form: Proven<T> = read_form(Request::from_parts(parts, body), service).await.map_err(fail)?;
        viewer.check_proof(&form.csrf).map_err(fail)?;
        Ok(Self(viewer, form.fields))
    }
}

pub async fn read_form<T: DeserializeOwned>(request: Request, service: &Service) -> Result<T, Problem> {
    if is_from_another_site(request.headers(), service) {
        return Err(forged());
    }
    let body = Document::from_request(request, service).await?.0;
    serde_urlencoded::from_bytes(&body)
        .map_err(|error| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_form", error.to_string()))
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// By the browser's own account. This is all that guards signing in, before there is a session.
fn is_from_another_site(headers: &HeaderMap, service: &Service) -> bool {
    match (header_text(headers, "sec-fetch-site"), header_text(headers, "origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        // Browsers leave that header out over plain HTTP, unless to this machine.
        (None, Some(origin)) => {
            let public = service.config().public_url.as_ref().map(|url| url.origin().ascii_serialization());
            let host = origin.split_once("://").map(|(_, host)| host);
            host != header_text(headers, "host") && public.as_deref() != Some(origin)
        }
        (None, None) => false,
    }
}
