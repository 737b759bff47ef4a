//! Getting started: how to post a first forecast, and uploading a file.

use axum::Router;
use axum::extract::{FromRequest, Request, State};
use axum::routing::get;
use maud::{Markup, html};
use serde::Deserialize;

use super::page::{self, Page, Query};
use super::session::Viewer;
use crate::domain::{Kind, ModelId, Refusal, Settings, Units};
use crate::http::extract::Upload;
use crate::input;
use crate::report::chart::Ink;
use crate::report::{parts, text};
use crate::service::Service;
use crate::service::ingest::{File, IngestOptions};

pub fn routes() -> Router<Service> {
    Router::new().route("/upload", get(show).post(receive))
}

/// What an empty fleet shows.
pub fn welcome(viewer: &Viewer) -> Markup {
    html! {
        (parts::heading(
            "No models yet",
            "Send a model’s forecasts and what followed, and this page will show whether its edge is holding.",
        ))
        (ways_in(viewer))
    }
}

async fn show(viewer: Viewer) -> Page {
    viewer.caller.may_administer()?;
    let content = html! {
        (parts::heading(
            "Upload",
            "Add a model, or more rows to one. Rows that are already stored are left as they are.",
        ))
        (ways_in(&viewer))
    };
    page::signed_in(&viewer, "/upload", "Upload", content)
}

fn ways_in(viewer: &Viewer) -> Markup {
    let site = &viewer.site;
    let commands = format!(
        r#"AUTH="Authorization: Bearer $EDGEWATCH_KEY"
MODEL={site}/v1/models/my-model

curl -H "$AUTH" -X PUT $MODEL -d '{{}}'
curl -H "$AUTH" $MODEL/forecasts \
  -d '{{"time": "2025-03-05", "forecast": 1}}'
curl -H "$AUTH" $MODEL/returns \
  -d '{{"time": "2025-03-05", "realised": 0.004}}'"#
    );
    html! {
        .columns {
            @if viewer.caller.is_admin() { (form(viewer)) }
            section.card.stack {
                h2 { "Post from a bot" }
                p.muted {
                    "Create the model with an admin key. Then post each forecast when it is made, and "
                    "its return once that is known."
                }
                pre { (commands) }
                p { a href="/docs" { "The API reference" } " has the rest." }
            }
        }
    }
}

fn form(viewer: &Viewer) -> Markup {
    let kinds = Kind::ALL.iter().map(|it| (it.as_str(), it.as_str()));
    let units = Units::ALL.iter().map(|it| (it.as_str(), it.as_str()));
    let orders = [("", "From the file"), ("dmy", "Day first"), ("mdy", "Month first")];
    html! {
        form.card.stack #upload method="post" {
            h2 { "Upload a file" }
            p.muted {
                "CSV, JSON, Excel or Parquet, with the columns " code { "time" } ", " code { "forecast" } " and "
                code { "realised" } ". A " code { "model" } " column makes it a fleet, and a " code { "phase" }
                " column marks the backtest."
            }
            (viewer.proof_field())
            label.field { span { "File" } input type="file" name="file" required; }
            .fields {
                label.field.wide {
                    span { "Model" } input name="model" placeholder="From the file" maxlength=(ModelId::MAX_LEN);
                }
                label.field { span { "Live from" } input type="date" name="live_from"; }
            }
            .fields {
                (page::select("Kind, if new", "kind", "", [("", "From the file")].into_iter().chain(kinds)))
                (page::select("Units, if new", "units", "", [("", "Not stated")].into_iter().chain(units)))
                (page::select("Dates", "date_order", "", orders))
                label.field.full {
                    span { "Other column names" } input name="columns" placeholder="realised=Ret; time=Day";
                }
            }
            .row { button.primary { "Upload" } noscript { "Uploading needs JavaScript." } }
            output {}
        }
    }
}

/// The form's fields, which come in the query since the body is the file.
#[derive(Deserialize)]
struct Choices {
    file: String,
    model: Option<ModelId>,
    live_from: Option<String>,
    kind: Option<Kind>,
    units: Option<Units>,
    date_order: Option<String>,
    columns: Option<String>,
}

impl Choices {
    fn options(&self) -> Result<IngestOptions, Refusal> {
        let mut options = IngestOptions {
            wait: true,
            new_models: Settings { units: self.units, ..Settings::default() },
            live_from: self.live_from.as_deref().map(input::parse_time).transpose()?,
            ..IngestOptions::default()
        };
        options.read.date_order = self.date_order.as_deref().map(str::parse).transpose()?;
        let columns = self.columns.iter().flat_map(|list| list.split(';')).map(str::trim);
        options.read.columns =
            columns.filter(|it| !it.is_empty()).map(str::parse).collect::<Result<_, _>>()?;
        Ok(options)
    }
}

async fn receive(
    State(service): State<Service>,
    viewer: Viewer,
    Query(choices): Query<Choices>,
    request: Request,
) -> Page {
    let caller = &viewer.caller;
    viewer
        .check_proof(request.headers().get("x-csrf").and_then(|it| it.to_str().ok()).unwrap_or_default())?;
    caller.may_administer()?;
    let Upload(body) = Upload::from_request(request, &service).await?;
    let options = choices.options()?;
    let fallback =
        input::model_id_from(choices.file.rsplit_once('.').map_or(&choices.file, |(stem, _)| stem));
    let file = File { body, fallback, model: choices.model, kind: choices.kind };
    let (receipt, model) = service.ingest_file(caller, file, options).await?;
    let message = html! {
        "Stored " (text::counted(receipt.stored as u64, "row"))
        @if receipt.unchanged > 0 { "; " (text::count(receipt.unchanged as u64)) " were already there" }
        ". See " @match &model { Some(id) => (page::model_link(id)), None => a href="/" { "the fleet" } } "."
    };
    page::signed_in(&viewer, "/upload", "Upload", parts::notice(Ink::Healthy, message))
}
