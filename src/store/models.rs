//! Models and their settings.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::ModelKey;
use super::progress::Progress;
use crate::domain::{BacktestSummary, ModelId, Settings, StoredAccounts, Time};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Model {
    pub key: ModelKey,
    pub id: ModelId,
    #[sqlx(json)]
    pub settings: Settings,
    #[sqlx(json(nullable))]
    pub summary: Option<BacktestSummary>,
    #[sqlx(json(nullable))]
    pub accounts: Option<StoredAccounts>,
    pub created_at: DateTime<Utc>,
    pub archived_at: Option<DateTime<Utc>>,
    #[sqlx(try_from = "i32")]
    pub latest_version: u32,
    /// The version whose backtest it is judged against.
    #[sqlx(try_from = "i32")]
    pub backtest_version: u32,
    /// The version in force of its policy, unless that is a shipped one.
    pub policy_version: Option<String>,
    #[sqlx(flatten)]
    pub progress: Progress,
    /// The database's clock, which all replicas share.
    pub read_at: Time,
}

impl Model {
    /// How many rows and entries a change to it may have to read or delete, at most.
    pub fn size(&self) -> usize {
        self.progress.rows() + self.progress.entries as usize
    }
}

/// Selects a [`Model`], and any further columns, from `models m` and `progress p`.
macro_rules! select_models {
    ($columns:literal, $rest:literal) => {
        concat!(
            "SELECT m.*, p.version, p.epoch, p.evaluated, p.logged, p.backtest_end, p.live_start, p.live_end,
                    p.outcome_end, p.written_at, p.entries, p.marked_end, clock_timestamp() AS read_at,
                    (SELECT version FROM policies WHERE name = m.settings ->> 'policy') AS policy_version",
            $columns,
            " FROM models m JOIN progress p ON p.model = m.key ",
            $rest
        )
    };
}
pub(super) use select_models;

/// Those that exist, in the order of their ids.
pub async fn find(conn: &mut PgConnection, ids: &[ModelId]) -> sqlx::Result<Vec<Model>> {
    sqlx::query_as(select_models!("", "WHERE m.id = ANY($1) ORDER BY m.id")).bind(ids).fetch_all(conn).await
}

/// Keeps other writers off these models until the transaction ends. Read them afterwards: a statement that
/// waited for a lock would still show what they were before.
pub async fn lock(conn: &mut PgConnection, ids: &[ModelId]) -> sqlx::Result<()> {
    let sql = "SELECT count(*) FROM (
                   SELECT FROM progress WHERE model = ANY(ARRAY(SELECT key FROM models WHERE id = ANY($1)))
                   ORDER BY model FOR UPDATE) locked";
    sqlx::query(sql).bind(ids).execute(conn).await.map(drop)
}

/// Creates those that do not exist, and gives their ids.
pub async fn create(
    conn: &mut PgConnection,
    ids: &[ModelId],
    settings: &Settings,
) -> sqlx::Result<Vec<ModelId>> {
    // NOT EXISTS spares the keys that ON CONFLICT alone would use up.
    let sql = "WITH made AS (
                   INSERT INTO models (id, settings)
                   SELECT id, jsonb_strip_nulls($2) FROM unnest($1::text[]) AS u (id)
                   WHERE NOT EXISTS (SELECT FROM models WHERE id = u.id) ORDER BY id
                   ON CONFLICT (id) DO NOTHING RETURNING key, id),
               queued AS (INSERT INTO progress (model, due_at) SELECT key, now() FROM made),
               listed AS (INSERT INTO standings (model, standing) SELECT key, '{}' FROM made)
               SELECT id FROM made";
    sqlx::query_scalar(sql).bind(ids).bind(Json(settings)).fetch_all(conn).await
}

/// Writes the settings, summary and archiving of locked models. Unset settings are left out, since every
/// evaluation reads them all.
pub async fn save(conn: &mut PgConnection, models: &[&Model]) -> sqlx::Result<()> {
    if models.is_empty() {
        return Ok(());
    }
    let sql = "UPDATE models m
               SET settings = jsonb_strip_nulls(u.settings), summary = u.summary, archived_at = u.archived_at
               FROM unnest($1::int[], $2::jsonb[], $3::jsonb[], $4::timestamptz[])
                    AS u (key, settings, summary, archived_at)
               WHERE m.key = u.key";
    sqlx::query(sql)
        .bind(super::column(models, |model| model.key))
        .bind(super::column(models, |model| Json(&model.settings)))
        .bind(super::column(models, |model| model.summary.map(Json)))
        .bind(super::column(models, |model| model.archived_at))
        .execute(conn)
        .await
        .map(drop)
}

/// Call before locking a model that is to be purged. A writer of prices locks `price_readers` and then its
/// readers' models, so a purge must take the two in that order too.
pub async fn prepare_to_purge(conn: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query("LOCK TABLE price_readers IN ROW EXCLUSIVE MODE").execute(conn).await.map(drop)
}

/// Removes all that is stored for a locked model, but for its events and audit entries.
pub async fn purge(conn: &mut PgConnection, key: ModelKey) -> sqlx::Result<()> {
    super::versions::purge(conn, key).await?;
    for sql in [
        "DELETE FROM observation_log WHERE model = $1",
        "DELETE FROM account_entries WHERE model = $1",
        "DELETE FROM account_days WHERE model = $1",
        "DELETE FROM checkpoints WHERE model = $1",
        "DELETE FROM earlier_checkpoints WHERE model = $1",
        "DELETE FROM decisions WHERE model = $1",
        "DELETE FROM challenges WHERE challenger = $1",
        "DELETE FROM account_companions WHERE model = $1",
        "DELETE FROM alert_urls WHERE model = $1",
        "DELETE FROM alert_marks WHERE model = $1",
        "DELETE FROM price_readers WHERE model = $1",
        "DELETE FROM standings WHERE model = $1",
        "DELETE FROM progress WHERE model = $1",
        "DELETE FROM models WHERE key = $1",
    ] {
        sqlx::query(sql).bind(key).execute(&mut *conn).await?;
    }
    Ok(())
}

pub async fn under_policy(conn: &mut PgConnection, policy: &str) -> sqlx::Result<Vec<(ModelKey, ModelId)>> {
    let sql = "SELECT key, id FROM models WHERE settings ->> 'policy' = $1 ORDER BY key";
    sqlx::query_as(sql).bind(policy).fetch_all(conn).await
}
