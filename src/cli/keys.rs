//! `edgewatch keys`.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::output::{Output, listing, moment, text};
use super::remote::RemoteFlags;
use crate::domain::{ModelId, Role};

const EXAMPLES: &str = "\
Examples:
  edgewatch keys create momentum-bot --role write --model momentum    Prints the key, this once
  edgewatch keys list
  edgewatch keys revoke 4";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct KeysArgs {
    #[command(subcommand)]
    command: Option<KeysCommand>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    service: RemoteFlags,
}

#[derive(clap::Subcommand)]
enum KeysCommand {
    /// List the keys in force
    List,
    /// Make a key, and print it
    #[command(visible_alias = "add")]
    Create {
        /// What the audit log calls it
        name: String,
        /// read, write (posts live rows, reads health and verdicts) or admin
        #[arg(long)]
        role: Role,
        /// Limit it to these models
        #[arg(long = "model", alias = "models", value_name = "MODEL", value_delimiter = ',')]
        models: Option<Vec<ModelId>>,
    },
    /// Revoke a key, by the id that `list` shows
    #[command(alias = "delete")]
    Revoke { id: u32 },
}

pub fn run(KeysArgs { command, output, service }: KeysArgs) -> anyhow::Result<ExitCode> {
    let remote = service.connect()?;
    match command.unwrap_or(KeysCommand::List) {
        KeysCommand::List => {
            let keys: Vec<Value> = remote.items("/v1/keys")?;
            let row = |key: &Value| {
                let models = if key["models"].is_null() { "all".to_owned() } else { text(&key["models"]) };
                [text(&key["id"]), text(&key["name"]), text(&key["role"]), models, moment(&key["created_at"])]
            };
            output.print(&keys, || {
                listing(&["id", "name", "role", "models", "made"], 0..1, keys.iter().map(row))
            })
        }
        KeysCommand::Create { name, role, models } => {
            let key: Value =
                remote.post("/v1/keys", &json!({"name": name, "role": role, "models": models}))?;
            output.remark(&format!("Made key {} with the role {role}. It is shown this once:", key["id"]));
            output.print(&[&key], || text(&key["key"]))
        }
        KeysCommand::Revoke { id } => {
            remote.delete(&format!("/v1/keys/{id}"))?;
            output.print(&[json!({"revoked": id})], || format!("Revoked key {id}."))
        }
    }
}
