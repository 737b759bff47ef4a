//! The whole fleet, counted.

use sqlx::PgConnection;

use crate::domain::Status;

/// The models of one status.
#[derive(Debug, sqlx::FromRow)]
pub struct StatusCount {
    pub status: Status,
    pub models: i64,
    pub stale: i64,
    pub failing: i64,
    /// Those with a known rate of false alarms, and the sums of those rates.
    pub rated: i64,
    pub false_reviews: f64,
    pub false_retirements: f64,
}

/// Archived models are left out.
pub async fn by_status(conn: &mut PgConnection) -> sqlx::Result<Vec<StatusCount>> {
    // Materialised, or Postgres may carry every whole standing through a sort on disk.
    let sql = "WITH fleet AS MATERIALIZED (
                   SELECT s.status, s.stale, s.failure IS NOT NULL AS failing,
                          (s.standing #>> '{headline,false_review_rate}')::float8 AS reviews,
                          (s.standing #>> '{headline,false_retire_rate}')::float8 AS retirements
                   FROM models m JOIN standings s ON s.model = m.key WHERE m.archived_at IS NULL
               )
               SELECT status, count(*) AS models, count(*) FILTER (WHERE stale) AS stale,
                      count(*) FILTER (WHERE failing) AS failing, count(retirements) AS rated,
                      coalesce(sum(reviews), 0) AS false_reviews, coalesce(sum(retirements), 0) AS false_retirements
               FROM fleet GROUP BY status";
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
