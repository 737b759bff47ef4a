//! Policies stored through the API, with every version that each has had.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct PolicyVersion {
    pub version: String,
    /// The name of the key that first stored it.
    pub actor: String,
    pub created_at: DateTime<Utc>,
}

/// The version in force, which cannot change until the transaction ends.
pub async fn hold_version(conn: &mut PgConnection, name: &str) -> sqlx::Result<Option<String>> {
    let sql = "SELECT version FROM policies WHERE name = $1 FOR SHARE";
    sqlx::query_scalar(sql).bind(name).fetch_optional(conn).await
}

/// Names and versions in force, in the order of their names.
pub async fn list(conn: &mut PgConnection) -> sqlx::Result<Vec<(String, String)>> {
    sqlx::query_as("SELECT name, version FROM policies ORDER BY name").fetch_all(conn).await
}

pub async fn source(conn: &mut PgConnection, name: &str, version: &str) -> sqlx::Result<Option<String>> {
    let sql = "SELECT source FROM policy_versions WHERE name = $1 AND version = $2";
    sqlx::query_scalar(sql).bind(name).bind(version).fetch_optional(conn).await
}

/// Newest first.
pub async fn versions(conn: &mut PgConnection, name: &str) -> sqlx::Result<Vec<PolicyVersion>> {
    let sql = "SELECT * FROM policy_versions WHERE name = $1 ORDER BY created_at DESC";
    sqlx::query_as(sql).bind(name).fetch_all(conn).await
}

/// Puts a version in force, and gives the one that it replaces.
pub async fn save(
    conn: &mut PgConnection,
    name: &str,
    version: &str,
    source: &str,
    actor: &str,
) -> sqlx::Result<Option<String>> {
    let sql = "INSERT INTO policy_versions (name, version, source, actor) VALUES ($1, $2, $3, $4)
               ON CONFLICT DO NOTHING";
    sqlx::query(sql).bind(name).bind(version).bind(source).bind(actor).execute(&mut *conn).await?;
    let sql = "SELECT version FROM policies WHERE name = $1 FOR UPDATE";
    let replaced = sqlx::query_scalar(sql).bind(name).fetch_optional(&mut *conn).await?;
    let sql = "INSERT INTO policies VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET version = $2";
    sqlx::query(sql).bind(name).bind(version).execute(conn).await?;
    Ok(replaced)
}

/// Its versions stay, since old verdicts name them. Gives the one that was in force.
pub async fn delete(conn: &mut PgConnection, name: &str) -> sqlx::Result<Option<String>> {
    let sql = "DELETE FROM policies WHERE name = $1 RETURNING version";
    sqlx::query_scalar(sql).bind(name).fetch_optional(conn).await
}

pub async fn version_in_force(conn: &mut PgConnection, name: &str) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT version FROM policies WHERE name = $1").bind(name).fetch_optional(conn).await
}
