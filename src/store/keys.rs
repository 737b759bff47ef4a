//! API keys, of which only a hash is kept.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

use crate::domain::{ModelId, Role};

pub type KeyHash = [u8; 32];

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct Key {
    pub id: i64,
    pub name: String,
    pub role: Role,
    /// The only models that the key reaches; all when null.
    pub models: Option<Vec<ModelId>>,
    pub created_at: DateTime<Utc>,
}

/// Gives nothing if the hash is already known, even as a revoked key.
pub async fn insert(
    conn: &mut PgConnection,
    hash: &KeyHash,
    name: &str,
    role: Role,
    models: Option<&[ModelId]>,
) -> sqlx::Result<Option<Key>> {
    let sql = "INSERT INTO keys (hash, name, role, models) VALUES ($1, $2, $3, $4)
               ON CONFLICT (hash) DO NOTHING RETURNING *";
    sqlx::query_as(sql).bind(hash).bind(name).bind(role).bind(models).fetch_optional(conn).await
}

pub async fn by_hash(conn: &mut PgConnection, hash: &KeyHash) -> sqlx::Result<Option<Key>> {
    let sql = "SELECT * FROM keys WHERE hash = $1 AND revoked_at IS NULL";
    sqlx::query_as(sql).bind(hash).fetch_optional(conn).await
}

pub async fn list(conn: &mut PgConnection, after: Option<i64>, limit: i64) -> sqlx::Result<Vec<Key>> {
    let sql = "SELECT * FROM keys WHERE id > $1 AND revoked_at IS NULL ORDER BY id LIMIT $2";
    sqlx::query_as(sql).bind(after.unwrap_or(0)).bind(limit).fetch_all(conn).await
}

/// The admin keys in force, locked so that two of them cannot revoke each other.
pub async fn lock_admins(conn: &mut PgConnection) -> sqlx::Result<Vec<i64>> {
    let sql = "SELECT id FROM keys WHERE role = 'admin' AND revoked_at IS NULL ORDER BY id FOR UPDATE";
    sqlx::query_scalar(sql).fetch_all(conn).await
}

pub async fn revoke(conn: &mut PgConnection, id: i64) -> sqlx::Result<Option<Key>> {
    let sql = "UPDATE keys SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL RETURNING *";
    sqlx::query_as(sql).bind(id).fetch_optional(conn).await
}
