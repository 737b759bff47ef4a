//! `edgewatch backup` and `edgewatch restore`.
//!
//! Both go to the database itself. Over HTTP, a backup would hand out every webhook's secret, and a
//! restore would let an API key run any SQL.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use sqlx::{Connection, PgConnection};

use super::database::{APPLICATION_NAME, ConfigFlags, Database};
use super::terminal;
use crate::config::{Config, DataDir};
use crate::domain::{Refusal, Role};
use crate::notify::client_builder;
use crate::service::keys::{hash_secret, new_secret};
use crate::service::vitals::About;
use crate::store::backup::{self, Archivist};
use crate::store::private_postgres::Socket;
use crate::store::{keys, vitals};

const WHICH_DATABASE: &str = "\
Uses the Postgres in DATABASE_URL, or else the private one: in --data-dir, of the local service at
EDGEWATCH_URL, or in the usual folder.";

#[derive(clap::Args)]
#[command(after_help = WHICH_DATABASE)]
pub struct BackupArgs {
    /// The file to write, in pg_dump's custom format. It holds the webhooks' secrets
    file: PathBuf,
    #[command(flatten)]
    config: ConfigFlags,
}

#[derive(clap::Args)]
#[command(after_help = WHICH_DATABASE)]
pub struct RestoreArgs {
    /// A file that `edgewatch backup` wrote
    file: PathBuf,
    /// Discard the models that the database holds. The service must be stopped
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    config: ConfigFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn backup(args: BackupArgs) -> anyhow::Result<ExitCode> {
    let config = locate(args.config).await?;
    let folder = args.file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let unwritable = || format!("cannot write {}", args.file.display());
    // Owner-only, and in place of an earlier backup only once it is whole.
    let draft = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
    if args.file.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(Refusal::invalid("not_a_file", unwritable()).remedy("name an ordinary file").into());
    }
    let database = Database::join(&config, false).await?;
    let dumped = async {
        let conn = database.session().await?;
        Archivist::new(&conn, &database.url, config.database.bin_dir.as_deref())?.dump(draft.reopen()?).await
    };
    let dumped = dumped.await;
    database.stop().await;
    dumped?;
    draft.as_file().sync_all().with_context(unwritable)?;
    let bytes = draft.persist(&args.file).with_context(unwritable)?.metadata()?.len();
    terminal::print(|out| {
        writeln!(out, "Wrote {} ({}).", args.file.display(), indicatif::HumanBytes(bytes))
    })?;
    Ok(ExitCode::SUCCESS)
}

#[tokio::main(flavor = "current_thread")]
pub async fn restore(args: RestoreArgs) -> anyhow::Result<ExitCode> {
    let unreadable =
        |error| Refusal::invalid("unreadable", format!("cannot read {}: {error}", args.file.display()));
    let file = File::open(&args.file).map_err(unreadable)?;
    let config = locate(args.config).await?;
    let database = Database::join(&config, true).await?;
    let restored = restore_into(&database, &config, file, args.replace).await;
    database.stop().await;
    let models = restored?;
    terminal::print(|out| writeln!(out, "Restored {models} models from {}.", args.file.display()))?;
    Ok(ExitCode::SUCCESS)
}

async fn restore_into(
    database: &Database,
    config: &Config,
    file: File,
    replace: bool,
) -> anyhow::Result<i64> {
    let mut conn = database.session().await?;
    let before = backup::occupancy(&mut conn, APPLICATION_NAME).await?;
    // A running service remembers models by their numbers, which the backup gives to others.
    if before.models > 0 && (!replace || before.services > 0) {
        let refusal = Refusal::conflict("not_empty", format!("the database holds {} models", before.models));
        return Err(refusal.remedy("stop the service, and pass --replace to discard them").into());
    }
    Archivist::new(&conn, &database.url, config.database.bin_dir.as_deref())?.restore(file).await?;
    let db = database.connect(config).await?;
    db.migrate().await?;
    if let Some(key) = local_admin_key(config, database)? {
        db.run(async |conn| keys::insert(conn, &hash_secret(&key), "admin", Role::Admin, None).await).await?;
    }
    db.close().await;
    Ok(backup::occupancy(&mut conn, APPLICATION_NAME).await?.models)
}

/// The key that local commands use, which must work beside the backup's. A wiped folder gets a new one.
fn local_admin_key(config: &Config, database: &Database) -> anyhow::Result<Option<String>> {
    if let Some(key) = &config.admin_key {
        return Ok(Some(key.expose().to_owned()));
    }
    let folder = DataDir::new(config.data_dir.as_deref(), false)?;
    if folder.admin_key().is_none() && database.is_private() {
        folder.save_admin_key(&new_secret())?;
    }
    Ok(folder.admin_key())
}

/// The settings, with the data folder of the service at `EDGEWATCH_URL` if nothing else names a database.
async fn locate(flags: ConfigFlags) -> anyhow::Result<Config> {
    let mut config = flags.load()?;
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (Some(url), None, None) = (variable("EDGEWATCH_URL"), &config.database.url, &config.data_dir) else {
        return Ok(config);
    };
    let key =
        variable("EDGEWATCH_KEY").or(variable("EDGEWATCH_ADMIN_KEY")).context("set EDGEWATCH_KEY too")?;
    let about = async {
        let request = client_builder().timeout(config.http.header_timeout).build()?;
        let request = request.get(format!("{}/v1/service", url.trim_end_matches('/'))).bearer_auth(key);
        request.send().await?.error_for_status()?.json::<About>().await
    };
    let about = about.await.context("cannot ask the service at EDGEWATCH_URL where its data is")?;
    // The same path may exist on this machine too, and hold another service's data.
    let is_here = async {
        let socket = Socket::find(Path::new(about.data_dir.as_ref()?)).await?;
        let mut conn = PgConnection::connect(socket.url().as_str()).await.ok()?;
        (vitals::started_at(&mut conn).await.ok()? == about.database_started_at).then_some(())
    };
    let refusal =
        Refusal::invalid("no_database", "the service at EDGEWATCH_URL keeps no private Postgres here")
            .remedy("set DATABASE_URL to its database, or run this on its machine");
    is_here.await.ok_or(refusal)?;
    config.data_dir = about.data_dir.map(PathBuf::from);
    Ok(config)
}
