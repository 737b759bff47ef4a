//! `edgewatch citus`.

use std::process::ExitCode;

use anyhow::ensure;

use super::database::{ConfigFlags, Database};
use super::terminal;
use crate::domain::Refusal;
use crate::store::citus::{self, Node};

#[derive(clap::Args)]
#[command(after_help = "\
DATABASE_URL names the coordinator. Each worker needs a database of the same name, with the extension.
Stop the service first. Running this again does only what is left to do.

Example:
  edgewatch citus --coordinator db0 --worker db1 --worker db2:5433")]
pub struct CitusArgs {
    /// Where the workers reach the coordinator, unless the cluster knows already
    #[arg(long, value_name = "HOST[:PORT]", value_parser = node)]
    coordinator: Option<Node>,
    /// A worker to add to the cluster; repeat it for each
    #[arg(long, value_name = "HOST[:PORT]", value_parser = node)]
    worker: Vec<Node>,
    #[command(flatten)]
    config: ConfigFlags,
}

fn node(text: &str) -> Result<Node, String> {
    let (host, port) = text.rsplit_once(':').filter(|_| !text.ends_with(']')).unwrap_or((text, "5432"));
    let port: u16 = port.parse().map_err(|_| format!("`{port}` is not a port"))?;
    Ok(Node { host: host.trim_matches(['[', ']']).to_owned(), port: port.into() })
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: CitusArgs) -> anyhow::Result<ExitCode> {
    let config = args.config.load()?;
    if config.database.url.is_none() {
        return Err(Refusal::invalid("invalid_config", "set DATABASE_URL to the Citus coordinator").into());
    }
    let database = Database::start(&config).await?;
    let mut conn = database.session().await?;
    ensure!(citus::is_available(&mut conn).await?, "this Postgres does not have Citus installed");
    database.connect(&config).await?.migrate().await?;
    let nodes = citus::distribute(&mut conn, args.coordinator.as_ref(), &args.worker).await?;
    let nodes: Vec<String> = nodes.iter().map(|node| format!("{}:{}", node.host, node.port)).collect();
    terminal::print(|out| {
        writeln!(out, "Rows, checkpoints and decisions are spread by model over {}.", nodes.join(", "))
    })?;
    Ok(ExitCode::SUCCESS)
}
