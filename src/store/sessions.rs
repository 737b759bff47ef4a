//! Dashboard sessions, of which only a hash is kept.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::keys::{Key, KeyHash};

pub async fn insert(
    conn: &mut PgConnection,
    hash: &KeyHash,
    key: i64,
    until: DateTime<Utc>,
) -> sqlx::Result<()> {
    let sql = "WITH swept AS (DELETE FROM sessions WHERE expires_at < now())
               INSERT INTO sessions (hash, key, expires_at) VALUES ($1, $2, $3)";
    sqlx::query(sql).bind(hash).bind(key).bind(until).execute(conn).await.map(drop)
}

/// The key that signed in, while both it and the session are in force.
pub async fn key(conn: &mut PgConnection, hash: &KeyHash) -> sqlx::Result<Option<Key>> {
    let sql = "SELECT k.* FROM sessions s JOIN keys k ON k.id = s.key
               WHERE s.hash = $1 AND s.expires_at > now() AND k.revoked_at IS NULL";
    sqlx::query_as(sql).bind(hash).fetch_optional(conn).await
}

pub async fn delete(conn: &mut PgConnection, hash: &KeyHash) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(conn).await.map(drop)
}
