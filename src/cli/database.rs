//! Finds the database for the commands that open it themselves.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use crate::config::{Config, DataDir};
use crate::domain::Refusal;
use crate::store::private_postgres::{self, PrivatePostgres, Socket};
use crate::store::{Db, OLDEST_POSTGRES, is_transient};

/// How our connections show in `pg_stat_activity`.
pub const APPLICATION_NAME: &str = "edgewatch";
/// How long a database that starts beside the service may take to open its port.
const START_PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct ConfigFlags {
    /// A TOML file of settings; `edgewatch serve --print-config` lists them
    #[arg(long, value_name = "FILE", env = "EDGEWATCH_CONFIG")]
    config: Option<PathBuf>,
    /// Holds the private Postgres and the first admin key [default: edgewatch in your data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl ConfigFlags {
    pub fn load(self) -> Result<Config, Refusal> {
        let config = Config::load(self.config.as_deref());
        let config = config.map_err(|error| Refusal::invalid("invalid_config", format!("{error:#}")))?;
        Ok(Config { data_dir: self.data_dir.or(config.data_dir), ..config })
    }
}

/// The one that `DATABASE_URL` names, or else the private one.
pub struct Database {
    pub url: Url,
    private: Option<Private>,
}

enum Private {
    Started(PrivatePostgres),
    /// A running service's. The URL leads there for as long as this is kept.
    Joined {
        _socket: Socket,
    },
}

impl Database {
    pub async fn start(config: &Config) -> anyhow::Result<Self> {
        if let Some(url) = &config.database.url {
            let url =
                Url::parse(url.expose()).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
            let refusal = Refusal::invalid("invalid_config", "DATABASE_URL is not a Postgres URL")
                .remedy("write postgres://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded");
            return Self { url: url.ok_or(refusal)?, private: None }.reached(config).await;
        }
        let folder = DataDir::new(config.data_dir.as_deref(), false)?;
        folder.create()?;
        let postgres = PrivatePostgres::start(folder.path(), config.database.bin_dir.as_deref()).await?;
        Ok(Self { url: postgres.socket().url(), private: Some(Private::Started(postgres)) })
    }

    /// As [`Database::start`], sharing the private one with a service that is running it.
    pub async fn join(config: &Config, may_create: bool) -> anyhow::Result<Self> {
        if config.database.url.is_some() {
            return Self::start(config).await;
        }
        let folder = DataDir::new(config.data_dir.as_deref(), false)?;
        let refuse = |cause: &str, remedy: &str| {
            Err(Refusal::invalid("no_database", format!("{cause} {}", folder.path().display()))
                .remedy(remedy)
                .into())
        };
        match Socket::find(folder.path()).await {
            Some(socket) => {
                Ok(Self { url: socket.url(), private: Some(Private::Joined { _socket: socket }) })
            }
            None if folder.url().is_some() => {
                refuse("the service keeps no private Postgres in", "set DATABASE_URL to its database")
            }
            None if may_create || private_postgres::exists(folder.path()) => Self::start(config).await,
            None => refuse(
                "there is no database in",
                "set EDGEWATCH_URL, --data-dir or DATABASE_URL to say where it is",
            ),
        }
    }

    pub fn is_private(&self) -> bool {
        self.private.is_some()
    }

    fn options(&self) -> anyhow::Result<PgConnectOptions> {
        let options = PgConnectOptions::from_url(&self.url).context("DATABASE_URL has a bad parameter")?;
        Ok(options.application_name(APPLICATION_NAME).disable_statement_logging())
    }

    /// Tries one connection, since the pool would report any cause of failure as a timeout.
    async fn reached(mut self, config: &Config) -> anyhow::Result<Self> {
        let options = self.options()?;
        let mut outcome = reach(&options, config.database.timeout).await;
        // As psql does when TLS is optional. Citus makes itself a certificate too old for rustls to read.
        if matches!(options.get_ssl_mode(), PgSslMode::Prefer)
            && outcome.as_ref().is_err_and(|error| error.to_string().contains("UnsupportedCertVersion"))
        {
            tracing::warn!(
                "not using TLS to Postgres, whose certificate is X.509 version 1; give it a newer one"
            );
            self.url.query_pairs_mut().append_pair("sslmode", "disable");
            outcome = reach(&self.options()?, config.database.timeout).await;
        }
        outcome.with_context(|| {
            format!("cannot use Postgres at {}:{}", options.get_host(), options.get_port())
        })?;
        Ok(self)
    }

    /// One connection with no deadline, for work that takes as long as it takes.
    pub async fn session(&self) -> anyhow::Result<PgConnection> {
        Ok(self.options()?.connect().await?)
    }

    pub async fn connect(&self, config: &Config) -> anyhow::Result<Db> {
        Ok(Db::connect(self.options()?, config.database.pool_size.get(), config.database.timeout).await?)
    }

    pub async fn stop(self) {
        if let Some(Private::Started(postgres)) = self.private {
            postgres.stop().await;
        }
    }
}

async fn reach(options: &PgConnectOptions, patience: Duration) -> anyhow::Result<()> {
    let deadline = Instant::now() + START_PATIENCE;
    let connection = loop {
        match timeout(patience.max(START_PATIENCE), options.connect()).await.context("it does not answer")? {
            Ok(connection) => break connection,
            Err(error) if is_starting(&error) && Instant::now() < deadline => {
                sleep(START_PATIENCE / 25).await
            }
            // sqlx repeats each cause in its message.
            Err(error) => return Err(anyhow!("{error}")),
        }
    };
    let major = connection.server_version_num().map_or(u32::MAX, |version| version / 10_000);
    ensure!(
        major >= OLDEST_POSTGRES,
        "it is version {major}, and edgewatch needs {OLDEST_POSTGRES} or newer"
    );
    Ok(connection.close().await?)
}

/// A failure of TLS is one of input and output too, but waiting does not mend it.
fn is_starting(error: &sqlx::Error) -> bool {
    is_transient(error) && !matches!(error, sqlx::Error::Io(error) if error.kind() == ErrorKind::InvalidData)
}
