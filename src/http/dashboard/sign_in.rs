//! Signing in and out.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use maud::html;
use serde::Deserialize;

use super::page::{self, Failure, Query};
use super::session::{COOKIE, NoFields, Posted, header_text, read_form};
use crate::report::chart::Ink;
use crate::report::parts;
use crate::service::sessions::SESSION_LENGTH;
use crate::service::{Error, Service};

pub fn routes() -> Router<Service> {
    Router::new().route("/sign-in", get(show).post(sign_in)).route("/sign-out", post(sign_out))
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
