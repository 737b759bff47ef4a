//! Saved states of the fold.

use foldhash::HashMap;
use sqlx::PgConnection;

use super::{ModelKey, column};
use crate::domain::Time;
use crate::rules::Checkpoint;

/// All of a checkpoint but its state, which for a long window runs to megabytes.
#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct Outline {
    pub model: ModelKey,
    pub resume_from: Time,
    pub rows_spared: i64,
    pub bytes: i32,
}

pub async fn outlines(
    conn: &mut PgConnection,
    keys: &[ModelKey],
) -> sqlx::Result<HashMap<ModelKey, Outline>> {
    if keys.is_empty() {
        return Ok(HashMap::default());
    }
    super::citus::await_workers(conn).await?;
    let sql = "SELECT model, resume_from, rows_spared, octet_length(state) AS bytes
               FROM checkpoints WHERE model = ANY($1)";
    let found: Vec<Outline> = sqlx::query_as(sql).bind(keys).fetch_all(conn).await?;
    Ok(found.into_iter().map(|outline| (outline.model, outline)).collect())
}

pub async fn read(conn: &mut PgConnection, keys: &[ModelKey]) -> sqlx::Result<HashMap<ModelKey, Checkpoint>> {
    if keys.is_empty() {
        return Ok(HashMap::default());
    }
    super::citus::await_workers(conn).await?;
    let sql = "SELECT model, resume_from, state FROM checkpoints WHERE model = ANY($1)";
    let found: Vec<(ModelKey, Time, Vec<u8>)> = sqlx::query_as(sql).bind(keys).fetch_all(conn).await?;
    Ok(found.into_iter().map(|(key, resume_from, state)| (key, Checkpoint { resume_from, state })).collect())
}

/// Each comes with the number of rows in the log that resuming from it need not read.
pub async fn save(conn: &mut PgConnection, checkpoints: &[(ModelKey, &Checkpoint, i64)]) -> sqlx::Result<()> {
    if checkpoints.is_empty() {
        return Ok(());
    }
    let sql = "INSERT INTO checkpoints SELECT * FROM unnest($1::int[], $2::timestamptz[], $3::bigint[], $4::bytea[])
               ON CONFLICT (model) DO UPDATE
               SET resume_from = excluded.resume_from, rows_spared = excluded.rows_spared, state = excluded.state";
    sqlx::query(sql)
        .bind(column(checkpoints, |(model, ..)| *model))
        .bind(column(checkpoints, |(_, checkpoint, _)| checkpoint.resume_from))
        .bind(column(checkpoints, |(.., rows_spared)| *rows_spared))
        .bind(column(checkpoints, |(_, checkpoint, _)| checkpoint.state.as_slice()))
        .execute(conn)
        .await
        .map(drop)
}

pub async fn delete(conn: &mut PgConnection, keys: &[ModelKey]) -> sqlx::Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    sqlx::query("DELETE FROM checkpoints WHERE model = ANY($1)").bind(keys).execute(conn).await.map(drop)
}
