//! Backups, made and read by Postgres's own programs.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, ensure};
use sqlx::PgConnection;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use url::Url;

use super::private_postgres::Tools;

/// A database, and the programs that suit its version.
pub struct Archivist {
    tools: Tools,
    url: Url,
    /// Kept out of the arguments, which other users of the machine can read.
    password: Option<String>,
}

/// What a restore would replace.
#[derive(sqlx::FromRow)]
pub struct Occupancy {
    pub models: i64,
    /// Connections that services hold.
    pub services: i64,
}

impl Archivist {
    pub fn new(conn: &PgConnection, url: &Url, bin_dir: Option<&Path>) -> anyhow::Result<Self> {
        let major = conn.server_version_num().context("Postgres did not give its version")? / 10_000;
        let mut url = url.clone();
        let password =
            url.password().map(|text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into());
        url.set_password(None).ok();
        Ok(Self { tools: Tools::for_server(major, "pg_dump", bin_dir)?, url, password })
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.tools.command(program);
        command.args(["--no-password", "--dbname", self.url.as_str()]).kill_on_drop(true);
        command.envs(self.password.iter().map(|password| ("PGPASSWORD", password)));
        command
    }

    /// One snapshot of everything, taken while the service goes on.
    pub async fn dump(&self, out: &Path) -> anyhow::Result<()> {
        let mut dump = self.command("pg_dump");
        dump.args(["--format=custom", "--schema=edgewatch", "--strict-names", "--file"]).arg(out);
        ensure!(dump.status().await.context("cannot run pg_dump")?.success(), "pg_dump failed");
        Ok(())
    }

    /// Replaces the schema in one transaction, which commits only once the whole backup has been read.
    pub async fn restore(&self, backup: File) -> anyhow::Result<()> {
        let mut read = self.tools.command("pg_restore");
        read.args(["--schema=edgewatch", "--no-owner", "--no-privileges", "--file=-"]);
        let read = read.stdin(backup).stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let mut read = read.context("cannot run pg_restore")?;
        let mut apply = self.command("psql");
        apply.args(["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]);
        let mut apply =
            apply.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().context("cannot run psql")?;

        let (mut script, mut input) = read.stdout.take().zip(apply.stdin.take()).context("no pipes")?;
        let feed = async move {
            input.write_all(OPENING.as_bytes()).await?;
            tokio::io::copy(&mut script, &mut input).await?;
            let whole = read.wait().await?.success();
            if whole {
                input.write_all(closing().as_bytes()).await?;
            }
            std::io::Result::Ok(whole)
        };
        let whole = feed.await;
        let applied = apply.wait().await?.success();
        ensure!(applied, "the backup could not be applied, and nothing was changed");
        ensure!(whole?, "the backup could not be read, and nothing was changed");
        Ok(())
    }
}

const OPENING: &str = "
    BEGIN; SET LOCAL client_min_messages = warning;
    DROP SCHEMA IF EXISTS edgewatch CASCADE; CREATE SCHEMA edgewatch;
";

fn closing() -> String {
    let known = sqlx::migrate!().iter().map(|migration| migration.version).max().unwrap_or_default();
    format!(
        "
        DO $$ BEGIN
            IF to_regclass('edgewatch.migrations') IS NULL THEN RAISE 'this is not a backup of edgewatch'; END IF;
            IF (SELECT max(version) FROM edgewatch.migrations) > {known} THEN
                RAISE 'a newer edgewatch made this backup; upgrade this one';
            END IF;
        END $$;
        COMMIT;
        ANALYZE edgewatch.models, edgewatch.progress, edgewatch.standings, edgewatch.observation_log;
        "
    )
}

pub async fn occupancy(conn: &mut PgConnection, service_name: &str) -> sqlx::Result<Occupancy> {
    let sql = "SELECT to_regclass('edgewatch.models') IS NOT NULL";
    if !sqlx::query_scalar(sql).fetch_one(&mut *conn).await? {
        return Ok(Occupancy { models: 0, services: 0 });
    }
    let sql = "SELECT (SELECT count(*) FROM edgewatch.models) AS models, count(*) AS services
               FROM pg_stat_activity
               WHERE datname = current_database() AND application_name = $1 AND pid <> pg_backend_pid()";
    sqlx::query_as(sql).bind(service_name).fetch_one(conn).await
}
