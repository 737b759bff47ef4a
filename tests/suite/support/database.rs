//! A fresh database for each test.
//!
//! They live on the server in `EDGEWATCH_TEST_CITUS_URL` or `EDGEWATCH_TEST_DATABASE_URL`, or else on one
//! Postgres that the first test starts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use edgewatch::store::private_postgres::PrivatePostgres;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Connection, FromRow, PgConnection};
use url::Url;

use super::{block_on, scratch};

/// Tests of durability run a private Postgres of their own, as it ships.
const FOR_SPEED: &str = "fsync = off\nfull_page_writes = off\nmax_connections = 500\n";

static HOST: LazyLock<Url> = LazyLock::new(|| {
    let given = citus_url().or_else(|| setting("EDGEWATCH_TEST_DATABASE_URL"));
    given.map_or_else(|| Postgres::start(FOR_SPEED).keep(), |url| url.parse().unwrap())
});

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn citus_url() -> Option<String> {
    setting("EDGEWATCH_TEST_CITUS_URL")
}

/// A server for tests that need one to themselves.
pub struct Postgres {
    /// Holds its files and its socket.
    pub folder: PathBuf,
    running: PrivatePostgres,
}

impl Postgres {
    /// `settings` are lines of postgresql.conf.
    pub fn start(settings: &str) -> Self {
        let data_dir = scratch();
        let folder = data_dir.join("postgres");
        let bin_dir = setting("EDGEWATCH_DATABASE__BIN_DIR").map(PathBuf::from);
        let start = || block_on(PrivatePostgres::start(&data_dir, bin_dir.as_deref())).unwrap();
        block_on(start().stop());
        std::fs::write(folder.join("postgresql.auto.conf"), settings).unwrap();
        Self { folder, running: start() }
    }

    pub fn url(&self) -> Url {
        socket_url(&self.folder)
    }

    pub fn stop(self) {
        block_on(self.running.stop());
    }

    fn keep(self) -> Url {
        Box::leak(Box::new(self)).url()
    }
}

/// The URL of the private Postgres whose files are in `folder`.
pub fn socket_url(folder: &Path) -> Url {
    format!("postgres://edgewatch@localhost/postgres?host={}", folder.display()).parse().unwrap()
}

pub struct Database {
    pub url: Url,
    /// The servers that it was made on, and is dropped from: a Citus coordinator has workers.
    servers: Vec<Url>,
}

impl Database {
    /// Empty, with no schema yet.
    pub fn new() -> Self {
        let name = format!("edgewatch_test_{:016x}", rand::random::<u64>());
        let mut database = Self { url: HOST.clone(), servers: vec![HOST.clone()] };
        database.url.set_path(&name);
        execute(&HOST, &format!("CREATE DATABASE {name}")).unwrap();
        database
    }

    /// One that is there already, and is left there.
    pub fn at(url: Url) -> Self {
        Self { url, servers: Vec::new() }
    }

    /// Runs statements with the service's tables on the search path.
    #[track_caller]
    pub fn execute(&self, sql: &str) {
        execute(&self.url, &format!("SET search_path = edgewatch; {sql}")).unwrap();
    }

    #[track_caller]
    pub fn rows<T: for<'r> FromRow<'r, PgRow> + Send + Unpin>(&self, sql: &str) -> Vec<T> {
        let rows = block_on(async {
            let mut conn = PgConnection::connect(self.url.as_str()).await?;
            sqlx::raw_sql("SET search_path = edgewatch").execute(&mut conn).await?;
            let rows = sqlx::query_as(AssertSqlSafe(sql)).fetch_all(&mut conn).await?;
            conn.close().await.map(|()| rows)
        });
        rows.unwrap()
    }

    /// The one `bigint` that a query gives.
    #[track_caller]
    pub fn count(&self, sql: &str) -> i64 {
        self.rows::<(i64,)>(sql)[0].0
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        for server in &self.servers {
            execute(server, &format!("DROP DATABASE IF EXISTS {} WITH (FORCE)", &self.url.path()[1..])).ok();
        }
    }
}

fn execute(url: &Url, sql: &str) -> sqlx::Result<()> {
    block_on(async {
        let mut conn = PgConnection::connect(url.as_str()).await?;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut conn).await?;
        conn.close().await
    })
}
