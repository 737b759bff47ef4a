//! The audit log: who changed what, and what it was before.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::Value;
use sqlx::PgConnection;
use utoipa::ToSchema;

use crate::domain::ModelId;

/// A change to many rows is split among entries of this many.
pub const ROWS_AN_ENTRY: usize = 100;

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct AuditEntry {
    pub id: i64,
    pub timestamp: DateTime<Utc>,
    /// The name of the key that acted.
    pub actor: String,
    #[schema(examples("rows.corrected"))]
    pub action: String,
    pub model: Option<ModelId>,
    #[schema(value_type = Object)]
    pub detail: Value,
}

pub async fn record(
    conn: &mut PgConnection,
    actor: &str,
    action: &str,
    model: Option<&ModelId>,
    detail: Value,
) -> sqlx::Result<()> {
    record_many(conn, actor, action, &[(model, detail)]).await
}

pub async fn record_many(
    conn: &mut PgConnection,
    actor: &str,
    action: &str,
    entries: &[(Option<&ModelId>, Value)],
) -> sqlx::Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let (models, details): (Vec<_>, Vec<_>) =
        entries.iter().map(|(model, detail)| (model.map(ModelId::as_str), detail.to_string())).unzip();
    let sql = "INSERT INTO audit (actor, action, model, detail)
               SELECT $1, $2, model, detail::json FROM unnest($3::text[], $4::text[]) AS u (model, detail)";
    sqlx::query(sql).bind(actor).bind(action).bind(models).bind(details).execute(conn).await.map(drop)
}

/// Newest first.
pub async fn list(
    conn: &mut PgConnection,
    model: Option<&ModelId>,
    action: Option<&str>,
    before: Option<i64>,
    limit: i64,
) -> sqlx::Result<Vec<AuditEntry>> {
    let mut query = sqlx::QueryBuilder::new(
        "SELECT id, created_at AS timestamp, actor, action, model, detail FROM audit WHERE id < ",
    );
    query.push_bind(before.unwrap_or(i64::MAX));
    if let Some(model) = model {
        query.push(" AND model = ").push_bind(model);
    }
    if let Some(action) = action {
        query.push(" AND action = ").push_bind(action);
    }
    query.push(" ORDER BY id DESC LIMIT ").push_bind(limit).build_query_as().fetch_all(conn).await
}
