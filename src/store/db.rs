//! The connection pool, and the deadline that all work on it runs under.

use std::io;
use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::migrate::MigrateError;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres};

/// Far more than a row takes, so that only a stalled database runs out of time.
const TIME_FOR_A_ROW: Duration = Duration::from_micros(200);
/// A connection idle for longer may have been cut, and is tested before use.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

/// Hot statements join an array to a table by its key, which one plan does well at any size; planning
/// them anew would cost more than running them. Citus can only plan once it sees the parameters.
/// A replica that is frozen inside a transaction loses its locks to the idle timeout.
const SESSION: &str = "
    SET search_path = edgewatch; SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('plan_cache_mode', 'force_generic_plan', false)
    WHERE NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')";

#[derive(Debug, Clone)]
pub struct Db {
    pool: PgPool,
    deadline: Duration,
}

impl Db {
    /// `timeout` bounds the wait for a connection, and then the work on it.
    pub async fn connect(options: PgConnectOptions, size: u32, timeout: Duration) -> sqlx::Result<Self> {
        let pool = PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(timeout)
            .idle_timeout(Duration::from_secs(60))
            .test_before_acquire(false)
            .before_acquire(|conn, seen| {
                Box::pin(async move {
                    if seen.idle_for > TRUSTED_IDLE {
                        conn.shrink_buffers();
                        conn.ping().await?;
                    }
                    Ok(true)
                })
            })
            .after_connect(|conn, _| {
                Box::pin(async move { sqlx::raw_sql(SESSION).execute(conn).await.map(drop) })
            })
            .connect_with(options.disable_statement_logging())
            .await?;
        super::citus::detect(&mut *pool.acquire().await?).await?;
        Ok(Self { pool, deadline: timeout })
    }

    /// Brings the schema up to date. Replicas that start together take turns.
    pub async fn migrate(&self) -> anyhow::Result<()> {
        let mut migrator = sqlx::migrate!();
        migrator.create_schema("edgewatch");
        migrator.dangerous_set_table_name("edgewatch.migrations");
        // Its own connection, since a failure leaves the migrator's lock held.
        let mut conn = self.pool.connect_options().connect().await?;
        sqlx::raw_sql("SET search_path = edgewatch; SET client_min_messages = warning")
            .execute(&mut conn)
            .await?;
        match migrator.run_direct(None, &mut conn, false).await {
            Err(MigrateError::VersionMissing(version)) => {
                bail!("a newer edgewatch has migrated this database (migration {version}); upgrade this one")
            }
            outcome => outcome.context("cannot migrate the database")?,
        }
        Ok(conn.close().await?)
    }

    pub async fn close(&self) {
        tokio::time::timeout(self.deadline, self.pool.close()).await.ok();
    }

    /// The same pool, with a deadline long enough for work on this many rows.
    pub fn sized(&self, rows: usize) -> Self {
        let extra = TIME_FOR_A_ROW.saturating_mul(u32::try_from(rows).unwrap_or(u32::MAX));
        Self { pool: self.pool.clone(), deadline: self.deadline + extra }
    }

    /// Runs `work` on a connection, which is dropped if the deadline passes or the caller goes away.
    pub async fn run<T, E: From<sqlx::Error>>(
        &self,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut lent = Lent(Some(self.pool.acquire().await?));
        let outcome = tokio::time::timeout(self.deadline, work(lent.conn())).await.map_err(late)?;
        lent.give_back();
        outcome
    }

    /// As [`Db::run`], committing if `work` succeeds and rolling back if not.
    pub async fn transaction<T, E: From<sqlx::Error>>(
        &self,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T, E>,
    ) -> Result<T, E> {
        let idle_limit = self.deadline.max(Duration::from_secs(5)).as_millis().min(i32::MAX as u128);
        let begin = format!("BEGIN; SET LOCAL idle_in_transaction_session_timeout = {idle_limit}");
        let mut lent = Lent(Some(self.pool.acquire().await?));
        let whole = async {
            let mut transaction = lent.conn().begin_with(sqlx::AssertSqlSafe(begin)).await?;
            let outcome = work(&mut transaction).await;
            match outcome {
                Ok(_) => transaction.commit().await?,
                Err(_) => transaction.rollback().await?,
            }
            Ok::<_, sqlx::Error>(outcome)
        };
        let outcome = tokio::time::timeout(self.deadline, whole).await.map_err(late)??;
        lent.give_back();
        outcome
    }
}

fn late(_: tokio::time::error::Elapsed) -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the database did not answer in time").into()
}

/// A connection whose state is unknown until it is given back, and which is closed otherwise.
struct Lent(Option<PoolConnection<Postgres>>);

impl Lent {
    fn conn(&mut self) -> &mut PgConnection {
        self.0.as_mut().expect("the connection is held until it is given back")
    }

    fn give_back(mut self) {
        self.0.take();
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        drop(self.0.take().map(PoolConnection::detach));
    }
}

/// Whether the same work may well succeed a moment later.
pub fn is_transient(error: &sqlx::Error) -> bool {
    match error {
        // Connection, transaction state and rollback, resources, object state, and operator intervention.
        sqlx::Error::Database(error) => error.code().is_some_and(|code| {
            ["08", "25", "40", "53", "55", "57"].iter().any(|class| code.starts_with(class))
        }),
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => true,
        sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
        _ => false,
    }
}
