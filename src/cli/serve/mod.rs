//! `edgewatch serve`: starts the parts in order, and stops them in reverse.

mod admin_key;
mod banner;
mod demo;
mod logs;
mod memory;

use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::database::{ConfigFlags, Database};
use super::terminal;
use crate::config::{self, Config, DataDir};
use crate::http::{self, listener::Listener};
use crate::notify::Site;
use crate::service::Service;

#[derive(clap::Args)]
#[command(after_help = "Uses the Postgres in DATABASE_URL, or else runs a private one in the data folder.")]
pub struct ServeArgs {
    /// The address to serve on; port 0 takes any free port [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    config: ConfigFlags,
    /// Serve a generated fleet, from a folder and a private Postgres of its own
    #[arg(long)]
    demo: bool,
    /// Print every setting with its default, and exit
    #[arg(long)]
    print_config: bool,
}

pub fn run(args: ServeArgs) -> anyhow::Result<ExitCode> {
    if args.print_config {
        terminal::print(|out| out.write_all(config::DEFAULTS.as_bytes()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut config = args.config.load()?;
    config.listen = args.listen.unwrap_or(config.listen);
    let folder = DataDir::new(config.data_dir.as_deref(), args.demo)?;
    config.data_dir = Some(folder.path().to_owned());
    if args.demo {
        config.database.url = None;
    }
    logs::install(&config.log)?;
    let runtime = memory::runtime()?;
    let outcome = runtime.block_on(serve(config, &folder, args.demo));
    // A computation whose request has gone must not hold up the exit.
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn serve(config: Config, folder: &DataDir, demo: bool) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    http::prometheus::install()?;
    let listener = Listener::bind(&config.listen).await?;
    let url = local_url(listener.address()?);
    let site = Site(config.public_url.clone().unwrap_or(Url::parse(&url)?));

    let Some(database) = stop.run_until_cancelled(Database::start(&config)).await.transpose()? else {
        return Ok(());
    };
    let outcome = async {
        let started = async { Service::start(database.connect(&config).await?, Arc::new(config)).await };
        let Some(service) = stop.run_until_cancelled(started).await.transpose()? else { return Ok(()) };
        let key = admin_key::establish(&service, folder).await?;
        if demo {
            stop.run_until_cancelled(demo::load(&service)).await.transpose()?;
        }
        service.start_delivery(site);
        let published = folder.publish_url(&url);
        if let Err(error) = &published {
            tracing::warn!("local commands will need EDGEWATCH_URL: {error:#}");
        }
        tracing::info!(
            url,
            version = env!("CARGO_PKG_VERSION"),
            private_postgres = database.is_private(),
            "listening"
        );
        banner::print(&url, folder, &key, demo)?;
        listener.serve(http::router(service.clone()), &service.config().http, &stop).await;
        service.shutdown().await;
        anyhow::Ok(())
    };
    let outcome = outcome.await;
    database.stop().await;
    outcome.inspect(|()| tracing::info!("stopped"))
}

fn stop_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            tracing::info!("shutting down");
            stop.cancel();
        });
    }
    Ok(stop)
}

/// How this machine reaches a service that listens on `address`.
fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
