//! One run of the `postgres` program.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::cluster::{Cluster, PORT, as_owner};

/// Waits for its input to close, which happens however this process ends, then has its process group
/// shut down. The continue signal lets a stopped server act on that.
const WATCHDOG: &str = "trap '' INT; read _; kill -INT 0; kill -CONT 0";
const LINES_KEPT: usize = 8;
/// Past this, the server is left to finish shutting down by itself.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

pub struct Server {
    postgres: Child,
    watchdog: Child,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    log_reader: JoinHandle<()>,
}

impl Server {
    /// Waits as long as recovery from a crash takes.
    pub async fn start(cluster: &Cluster) -> anyhow::Result<Self> {
        let mut server = Self::spawn(cluster).context("cannot run postgres")?;
        let options = PgConnectOptions::from_url(&cluster.socket.url())?;
        tokio::select! {
            why = server.ended() => bail!("the private Postgres did not start: {why}"),
            ready = accepting(&options) => ready.context("cannot reach the private Postgres")?,
        }
        // Another server on the same files may have answered just before it left.
        let pid_file = std::fs::read_to_string(cluster.path().join("postmaster.pid")).unwrap_or_default();
        if pid_file.lines().next().and_then(|pid| pid.parse().ok()) != server.postgres.id() {
            bail!("the private Postgres did not start: another is running on its files");
        }
        Ok(server)
    }

    fn spawn(cluster: &Cluster) -> anyhow::Result<Self> {
        // A group of their own also keeps a terminal's Ctrl-C from Postgres until requests have drained.
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = watchdog.id().context("the watchdog ended at once")?;

        let mut postgres = cluster.tools.command("postgres");
        postgres.arg("-D").arg(cluster.path()).args(["-p", PORT]);
        postgres.arg("-k").arg(format!("\"{}\"", cluster.path().display()));
        as_owner(&mut postgres, cluster.path())?;
        postgres.process_group(group.cast_signed()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut postgres = postgres.spawn()?;

        let last_lines = Arc::default();
        let log = postgres.stderr.take().context("postgres has no log")?;
        let log_reader = tokio::spawn(read_log(log, Arc::clone(&last_lines)));
        Ok(Self { postgres, watchdog, last_lines, log_reader })
    }

    /// Waits for the server to end, and says how it did.
    pub async fn ended(&mut self) -> String {
        let status =
            self.postgres.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        // Its children may hold the log open for longer.
        timeout(Duration::from_millis(200), &mut self.log_reader).await.ok();
        let lines = self.last_lines.lock().map(|lines| Vec::from(lines.clone())).unwrap_or_default();
        format!("it ended with {status}\n{}", lines.join("\n"))
    }

    pub async fn stop(mut self) {
        drop(self.watchdog.stdin.take());
        timeout(STOP_PATIENCE, self.postgres.wait()).await.ok();
    }
}

async fn accepting(options: &PgConnectOptions) -> sqlx::Result<()> {
    const CANNOT_CONNECT_NOW: &str = "57P03";
    let mut pause = Duration::from_millis(2);
    loop {
        match options.connect().await {
            Ok(connection) => return connection.close().await,
            Err(sqlx::Error::Io(_)) => {}
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(CANNOT_CONNECT_NOW) => {}
            Err(error) => return Err(error),
        }
        sleep(pause).await;
        pause = pause.mul_f64(1.2).min(Duration::from_millis(200));
    }
}

async fn read_log(log: ChildStderr, last_lines: Arc<Mutex<VecDeque<String>>>) {
    let mut lines = BufReader::new(log).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line).into_owned();
        tracing::debug!("{line}");
        if let Ok(mut last) = last_lines.lock() {
            if last.len() == LINES_KEPT {
                last.pop_front();
            }
            last.push_back(line);
        }
    }
}
