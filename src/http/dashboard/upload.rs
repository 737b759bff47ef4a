//! Getting started: how to post a first forecast, and uploading a file.

use axum::Router;
use axum::extract::{FromRequest, Request, State};
use axum::routing::get;
use bytes::Bytes;
use maud::{Markup, html};
use serde_json::Map;

use super::page::{self, Page, Query};
use super::session::{Viewer, header_text};
use crate::domain::{Kind, ModelId, Refusal, Settings, Units};
use crate::http::extract::Upload;
use crate::input;
use crate::report::chart::Ink;
use crate::report::{parts, text};
use crate::service::Service;
use crate::service::ingest::{File, Filed, IngestOptions};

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
                (choose("Kind, if new", "kind", kinds))
                (choose("Units, if new", "units", units))
            }
            details {
                summary { "If the file is unusual" }
                .fields {
                    (choose("Date order", "date_order", [("dmy", "Day first"), ("mdy", "Month first")]))
                    (choose("Decimal mark", "decimal", [("point", "Point"), ("comma", "Comma")]))
                    (choose("Wide columns", "wide", [("models", "Models"), ("symbols", "Symbols")]))
                    label.field { span { "Sheet" } input name="sheet"; }
                    label.field { span { "Time zone, if new" } input name="timezone" placeholder="Asia/Kolkata"; }
                    label.field.full {
                        span { "Column names" } input name="column" placeholder="realised=Ret; time=Day";
                    }
                }
            }
            .row { button.primary { "Upload" } noscript { "Uploading needs JavaScript." } }
            output {}
        }
    }
}

fn choose<'a>(label: &str, name: &str, options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Markup {
    page::select(label, name, "", [("", "From the file")].into_iter().chain(options))
}

/// The form's fields come in the query, since the body is the file. Those left empty are not sent.
fn read_choices(fields: &[(String, String)], body: Bytes) -> Result<(File, IngestOptions), Refusal> {
    let mut file = File { body, fallback: None, model: None, kind: None };
    let mut options = IngestOptions { wait: true, ..IngestOptions::default() };
    let mut settings = Map::new();
    for (name, value) in fields.iter().map(|(name, value)| (name.as_str(), value.trim())) {
        match name {
            "file" => file.fallback = input::model_id_of_file(value.as_ref()),
            "model" => file.model = Some(value.parse()?),
            "kind" => file.kind = Some(value.parse()?),
            "live_from" => options.live_from = Some(input::parse_time(value)?),
            "column" => {
                let choices = value.split_terminator(';').map(|choice| choice.trim().parse());
                options.read.columns = choices.collect::<Result<_, _>>()?;
            }
            _ if options.read.set(name, value)? => {}
            _ => drop(settings.insert(name.to_owned(), value.into())),
        }
    }
    options.new_models = Settings::default().patched(&settings)?;
    Ok((file, options))
}

async fn receive(
    State(service): State<Service>,
    viewer: Viewer,
    Query(fields): Query<Vec<(String, String)>>,
    request: Request,
) -> Page {
    let caller = &viewer.caller;
    viewer.check_proof(header_text(request.headers(), "x-csrf").unwrap_or_default())?;
    caller.may_administer()?;
    let Upload(body) = Upload::from_request(request, &service).await?;
    let (file, options) = read_choices(&fields, body)?;
    let Filed { receipt, model, notes } = service.ingest_file(caller, file, options).await?;
    let message = html! {
        "Stored " (text::counted(receipt.stored as u64, "row"))
        @if receipt.unchanged > 0 { "; " (text::count(receipt.unchanged as u64)) " were already there" }
        ". See " @match &model { Some(id) => (page::model_link(id)), None => a href="/" { "the fleet" } } "."
        @for note in &notes { p.muted { (parts::with_code(&text::sentence(note))) } }
    };
    page::signed_in(&viewer, "/upload", "Upload", parts::notice(Ink::Healthy, message))
}
