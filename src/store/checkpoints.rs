//! Saved states of the fold.

use foldhash::HashMap;
use sqlx::PgConnection;

use super::{ModelKey, column};
use crate::domain::Time;
use crate::rules::Checkpoint;

pub async fn read(conn: &mut PgConnection, keys: &[ModelKey]) -> sqlx::Result<HashMap<ModelKey, Checkpoint>> {
    if keys.is_empty() {
        return Ok(HashMap::default());
    }
    super::citus::await_workers(conn).await?;
    let sql = "SELECT model, resume_from, state FROM checkpoints WHERE model = ANY($1)";
    let found: Vec<(ModelKey, Time, Vec<u8>)> = sqlx::query_as(sql).bind(keys).fetch_all(conn).await?;
    Ok(found.into_iter().map(|(key, resume_from, state)| (key, Checkpoint { resume_from, state })).collect())
}

pub async fn save(conn: &mut PgConnection, checkpoints: &[(ModelKey, &Checkpoint)]) -> sqlx::Result<()> {
    if checkpoints.is_empty() {
        return Ok(());
    }
    let sql = "INSERT INTO checkpoints SELECT * FROM unnest($1::int[], $2::timestamptz[], $3::bytea[])
               ON CONFLICT (model) DO UPDATE SET resume_from = excluded.resume_from, state = excluded.state";
    sqlx::query(sql)
        .bind(column(checkpoints, |(model, _)| *model))
        .bind(column(checkpoints, |(_, checkpoint)| checkpoint.resume_from))
        .bind(column(checkpoints, |(_, checkpoint)| checkpoint.state.as_slice()))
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
