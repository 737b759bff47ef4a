//! Who is looking, and proof that a form came from one of our own pages.

use axum::Router;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum_extra::extract::CookieJar;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::page::{self, Failure, Query};
use crate::http::Problem;
use crate::report::chart::Ink;
use crate::report::parts;
use crate::service::keys::hash_secret;
use crate::service::sessions::SESSION_LENGTH;
use crate::service::{Caller, Error, Service};

const COOKIE: &str = "edgewatch_session";

pub fn routes() -> Router<Service> {
    Router::new().route("/sign-in", get(show).post(sign_in)).route("/sign-out", post(sign_out))
}

pub struct Viewer {
    pub caller: Caller,
    /// Where the viewer reaches the service, with no slash at the end.
    pub site: String,
    /// `None` for a script that sent a bearer key, which can read pages but not post forms.
    token: Option<String>,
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

async fn read_form<T: DeserializeOwned>(request: Request, service: &Service) -> Result<T, Problem> {
    if is_from_another_site(request.headers(), service) {
        return Err(forged());
    }
    let body = crate::http::extract::Document::from_request(request, service).await?.0;
    serde_urlencoded::from_bytes(&body)
        .map_err(|error| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_form", error.to_string()))
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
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

#[derive(Deserialize, Default)]
#[serde(default)]
struct SignIn {
    key: String,
    next: String,
}

async fn show(Query(SignIn { next, .. }): Query<SignIn>) -> Html<String> {
    form(&next, None)
}

async fn sign_in(State(service): State<Service>, request: Request) -> Result<Response, Failure> {
    let secure = header_text(request.headers(), "origin").is_some_and(|origin| origin.starts_with("https:"));
    let SignIn { key, next } = read_form(request, &service).await?;
    let refuse = |status, why| Ok((status, form(&next, Some(why))).into_response());
    match service.sign_in(key.trim()).await {
        Ok(token) => Ok(set_cookie(&token, SESSION_LENGTH.num_seconds(), secure, own_path(&next))),
        Err(Error::Unauthenticated) => refuse(StatusCode::UNAUTHORIZED, "That key is unknown or revoked."),
        Err(Error::Forbidden(_)) => {
            refuse(StatusCode::FORBIDDEN, "That is a bot’s write key. Sign in with a read or admin key.")
        }
        Err(error) => Err(error.into()),
    }
}

#[derive(Deserialize)]
pub struct NoFields {}

async fn sign_out(
    State(service): State<Service>,
    Posted(viewer, _): Posted<NoFields>,
) -> Result<Response, Failure> {
    service.sign_out(&viewer.token.unwrap_or_default()).await?;
    Ok(set_cookie("", 0, false, "/sign-in"))
}

/// `Lax`, so that the link in an alert opens signed in.
fn set_cookie(token: &str, seconds: i64, secure: bool, then: &str) -> Response {
    let secure = if secure { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(then)).into_response()
}

/// Browsers take `//host` and `/\host` for other sites.
fn own_path(next: &str) -> &str {
    let plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

fn form(next: &str, refusal: Option<&str>) -> Html<String> {
    let content = html! {
        form.card.narrow.stack method="post" action="/sign-in" {
            (parts::heading("Sign in", "A read key can look. An admin key can also act."))
            @if let Some(refusal) = refusal { (parts::notice(Ink::Retire, refusal)) }
            input type="hidden" name="next" value=(next);
            label.field {
                span { "Key" }
                input #key type="password" name="key" required autofocus autocomplete="current-password";
            }
            button.primary { "Sign in" }
            p.muted.small {
                "The first admin key is in " code { "admin.key" } ", in the service’s data folder."
            }
        }
    };
    page::anonymous("Sign in", content)
}
