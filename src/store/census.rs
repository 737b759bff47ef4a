//! The whole fleet, counted.

use sqlx::PgConnection;

use crate::domain::Status;

/// The models of one status.
#[derive(Debug, sqlx::FromRow)]
pub struct StatusCount {
    pub status: Status,
    pub models: i64,
    pub stale: i64,
    /// Those with a known rate of false alarms, and the sums of those rates.
    pub rated: i64,
    pub false_reviews: f64,
    pub false_retirements: f64,
}

pub async fn by_status(conn: &mut PgConnection) -> sqlx::Result<Vec<StatusCount>> {
    let sql = "SELECT s.status, count(*) AS models, count(*) FILTER (WHERE s.stale) AS stale,
                      count(s.standing #>> '{headline,false_retire_rate}') AS rated,
                      coalesce(sum((s.standing #>> '{headline,false_review_rate}')::float8), 0) AS false_reviews,
                      coalesce(sum((s.standing #>> '{headline,false_retire_rate}')::float8), 0) AS false_retirements
               FROM models m JOIN standings s ON s.model = m.key
               WHERE m.archived_at IS NULL GROUP BY s.status";
    sqlx::query_as(sql).fetch_all(conn).await
}

/// The most used tags, in the order of their names.
pub async fn tags(conn: &mut PgConnection, limit: i64) -> sqlx::Result<Vec<String>> {
    let sql = "SELECT tag FROM (
                   SELECT tag FROM models, jsonb_array_elements_text(settings -> 'tags') AS tag
                   WHERE archived_at IS NULL GROUP BY tag ORDER BY count(*) DESC, tag LIMIT $1
               ) AS common ORDER BY tag";
    sqlx::query_scalar(sql).bind(limit).fetch_all(conn).await
}
