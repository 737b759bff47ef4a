//! Totals across the fleet and the queues, for monitoring.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::domain::Status;

#[derive(Debug, sqlx::FromRow)]
pub struct StatusTotals {
    pub status: Status,
    pub models: i64,
    pub stale: i64,
    pub failing: i64,
}

#[derive(Debug, sqlx::FromRow)]
pub struct Queues {
    pub models_due: i64,
    pub longest_due_seconds: f64,
    pub deliveries_pending: i64,
    pub longest_pending_seconds: f64,
    pub deliveries_failed: i64,
    pub webhooks_enabled: i64,
    pub webhooks_disabled: i64,
}

pub async fn started_at(conn: &mut PgConnection) -> sqlx::Result<DateTime<Utc>> {
    sqlx::query_scalar("SELECT pg_postmaster_start_time()").fetch_one(conn).await
}

/// Archived models are left out.
pub async fn by_status(conn: &mut PgConnection) -> sqlx::Result<Vec<StatusTotals>> {
    let sql =
        "SELECT status, count(*) AS models, count(*) FILTER (WHERE stale) AS stale, count(failure) AS failing
               FROM standings s JOIN models m ON m.key = s.model WHERE m.archived_at IS NULL GROUP BY status";
    sqlx::query_as(sql).fetch_all(conn).await
}

pub async fn queues(conn: &mut PgConnection) -> sqlx::Result<Queues> {
    // A model that asks to be replayed at once is due from the earliest time there is, which is no lag.
    let sql = "
        SELECT * FROM
        (SELECT count(*) AS models_due,
                coalesce(extract(epoch FROM now() - min(due_at) FILTER (WHERE due_at > 'epoch')), 0)::float8
                    AS longest_due_seconds
         FROM progress WHERE due_at <= now()) AS scheduler,
        (SELECT count(*) AS deliveries_pending,
                coalesce(extract(epoch FROM now() - min(queued_at)), 0)::float8 AS longest_pending_seconds
         FROM deliveries WHERE state = 'pending') AS pending,
        (SELECT count(*) AS deliveries_failed FROM deliveries WHERE state = 'failed') AS failed,
        (SELECT count(*) - count(disabled_reason) AS webhooks_enabled, count(disabled_reason) AS webhooks_disabled
         FROM webhooks) AS webhooks";
    sqlx::query_as(sql).fetch_one(conn).await
}
