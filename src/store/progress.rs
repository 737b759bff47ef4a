//! Each model's versions, and the scheduler's queue.

use std::time::Duration;

use chrono::TimeDelta;
use sqlx::PgConnection;

use super::{ModelKey, column};
use crate::domain::{ModelId, Phase, Row, Time};

/// As the earliest time changed, this asks for the whole history to be replayed.
pub const FROM_THE_START: Time = Time::MIN;

/// The migrations explain each column.
#[derive(Debug, Clone, Copy, Default, PartialEq, sqlx::FromRow)]
pub struct Progress {
    pub version: i64,
    pub epoch: i64,
    pub evaluated: i64,
    pub logged: i64,
    pub backtest_end: Option<Time>,
    pub live_start: Option<Time>,
    pub live_end: Option<Time>,
    pub outcome_end: Option<Time>,
    pub written_at: Option<Time>,
    pub entries: i64,
    pub marked_end: Option<Time>,
}

impl Progress {
    /// Whether something was acknowledged that the standing does not yet cover.
    pub fn is_lagging(&self) -> bool {
        self.evaluated < self.version
    }

    pub fn rows(&self) -> usize {
        usize::try_from(self.logged).unwrap_or_default()
    }

    /// No stored row is later.
    pub fn last_time(&self) -> Option<Time> {
        self.live_end.max(self.backtest_end)
    }

    /// Counts in one more row of the log.
    pub fn include(&mut self, phase: Phase, row: &Row) {
        let time = row.time;
        self.logged += 1;
        match phase {
            Phase::Backtest => self.backtest_end = self.backtest_end.max(Some(time)),
            Phase::Live => {
                self.live_start = Some(self.live_start.map_or(time, |start| start.min(time)));
                self.live_end = self.live_end.max(Some(time));
                self.outcome_end = self.outcome_end.max(row.realised.get().map(|_| time));
            }
        }
    }
}

pub async fn read(conn: &mut PgConnection, keys: &[ModelKey]) -> sqlx::Result<Vec<(ModelKey, Progress)>> {
    #[derive(sqlx::FromRow)]
    struct Keyed {
        model: ModelKey,
        #[sqlx(flatten)]
        progress: Progress,
    }
    let sql = "SELECT * FROM progress WHERE model = ANY($1)";
    let found: Vec<Keyed> = sqlx::query_as(sql).bind(keys).fetch_all(conn).await?;
    Ok(found.into_iter().map(|found| (found.model, found.progress)).collect())
}

/// Those of the models whose standings do not cover their versions, with those versions.
pub async fn lagging(conn: &mut PgConnection, ids: &[ModelId]) -> sqlx::Result<Vec<(ModelKey, i64)>> {
    let sql = "SELECT model, version FROM models JOIN progress ON model = key
               WHERE id = ANY($1) AND evaluated < version ORDER BY model";
    sqlx::query_as(sql).bind(ids).fetch_all(conn).await
}

/// Those of the versions that their models' standings do not cover yet.
pub async fn uncovered(
    conn: &mut PgConnection,
    versions: &[(ModelKey, i64)],
) -> sqlx::Result<Vec<(ModelKey, i64)>> {
    let sql = "SELECT u.* FROM unnest($1::int[], $2::bigint[]) AS u (model, version)
               WHERE (SELECT evaluated FROM progress WHERE model = u.model) < u.version";
    let query = sqlx::query_as(sql).bind(column(versions, |it| it.0)).bind(column(versions, |it| it.1));
    query.fetch_all(conn).await
}

/// Queues models to be evaluated from their first row, and voids any evaluation that is under way.
pub async fn mark_for_replay(conn: &mut PgConnection, keys: &[ModelKey]) -> sqlx::Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let sql = "UPDATE progress
               SET version = version + 1, epoch = epoch + 1, changed_from = $2, claim = NULL, attempts = 0,
                   awaits_outcomes = false, due_at = least(due_at, now())
               WHERE model = ANY(ARRAY(SELECT model FROM progress WHERE model = ANY($1) ORDER BY model FOR UPDATE))";
    sqlx::query(sql).bind(keys).bind(FROM_THE_START).execute(conn).await.map(drop)
}

/// Queues every model for a replay if the standings were computed by other code or shipped policies.
pub async fn adopt_engine(conn: &mut PgConnection, version: &str) -> sqlx::Result<()> {
    let sql = "INSERT INTO engine (version) VALUES ($1)
               ON CONFLICT (only_row) DO UPDATE SET version = $1 WHERE engine.version <> $1";
    if sqlx::query(sql).bind(version).execute(&mut *conn).await?.rows_affected() == 0 {
        return Ok(());
    }
    let keys: Vec<ModelKey> = sqlx::query_scalar("SELECT model FROM progress").fetch_all(&mut *conn).await?;
    mark_for_replay(conn, &keys).await
}

/// A scheduler's hold on a model.
#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct Claim {
    pub model: ModelKey,
    pub version: i64,
    /// The earliest time written since the last finished evaluation.
    pub claimed_from: Option<Time>,
    /// Claims since the last one that was finished, this one included.
    pub attempts: i32,
}

/// Which models a claim takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Those that are not marked for a replay.
    NewRows,
    Replays,
    /// Both of those.
    Any,
    /// As `NewRows`, among the models that were [set aside](set_aside) as large. Only these two take them.
    LargeNewRows,
    LargeReplays,
}

impl Work {
    pub fn is_large(self) -> bool {
        matches!(self, Self::LargeNewRows | Self::LargeReplays)
    }
}

/// Takes the models that have been due the longest.
pub async fn claim(
    conn: &mut PgConnection,
    work: Work,
    token: i64,
    lease: Duration,
    limit: usize,
) -> sqlx::Result<Vec<Claim>> {
    // The commit does not wait for the disk: if a crash loses a claim, its evaluation is only done again.
    let sql = "UPDATE progress
               SET claim = $2, attempts = attempts + 1, due_at = now() + make_interval(secs => $3),
                   waiting_since = coalesce(waiting_since, CASE WHEN due_at > 'epoch' THEN due_at ELSE now() END),
                   claimed_from = least(claimed_from, changed_from), changed_from = NULL
               WHERE model = ANY(ARRAY(
                   SELECT model FROM progress
                   WHERE due_at <= now() AND is_large = $7
                     AND CASE WHEN least(claimed_from, changed_from) = $1 THEN $5 ELSE $6 END
                   ORDER BY due_at LIMIT $4 FOR UPDATE SKIP LOCKED))
               RETURNING model, version, claimed_from, attempts, set_config('synchronous_commit', 'off', true)";
    sqlx::query_as(sql)
        .bind(FROM_THE_START)
        .bind(token)
        .bind(lease.as_secs_f64())
        .bind(limit as i64)
        .bind(!matches!(work, Work::NewRows | Work::LargeNewRows))
        .bind(!matches!(work, Work::Replays | Work::LargeReplays))
        .bind(work.is_large())
        .fetch_all(conn)
        .await
}

/// Extends the lease on those of the models that `token` still holds. A locked one cannot be taken meanwhile.
pub async fn renew(
    conn: &mut PgConnection,
    token: i64,
    keys: &[ModelKey],
    lease: Duration,
) -> sqlx::Result<()> {
    let sql = "UPDATE progress SET due_at = now() + make_interval(secs => $3)
               WHERE model = ANY(ARRAY(
                   SELECT model FROM progress WHERE model = ANY($2) AND claim = $1 FOR UPDATE SKIP LOCKED))";
    sqlx::query(sql).bind(token).bind(keys).bind(lease.as_secs_f64()).execute(conn).await.map(drop)
}

/// Gives up the claim on models that are large, leaving them due. Each comes with whether it needs a replay.
pub async fn set_aside(conn: &mut PgConnection, token: i64, models: &[(ModelKey, bool)]) -> sqlx::Result<()> {
    let sql = "UPDATE progress p
               SET is_large = true, claim = NULL, attempts = attempts - 1, due_at = now(),
                   claimed_from = CASE WHEN u.replay THEN $4 ELSE claimed_from END
               FROM unnest($2::int[], $3::bool[]) AS u (model, replay)
               WHERE p.model = u.model AND u.model = ANY(ARRAY(
                   SELECT model FROM progress WHERE model = ANY($2) AND claim = $1 ORDER BY model FOR UPDATE))";
    let query = sqlx::query(sql).bind(token).bind(column(models, |(model, _)| *model));
    query.bind(column(models, |(_, replay)| *replay)).bind(FROM_THE_START).execute(conn).await.map(drop)
}

/// Those of the models that no transaction has locked at this moment.
pub async fn unlocked(conn: &mut PgConnection, keys: &[ModelKey]) -> sqlx::Result<Vec<ModelKey>> {
    let sql = "SELECT model FROM progress WHERE model = ANY($1) FOR UPDATE SKIP LOCKED";
    sqlx::query_scalar(sql).bind(keys).fetch_all(conn).await
}

/// The end of a claim.
#[derive(Debug, Clone, Copy)]
pub struct Release {
    pub model: ModelKey,
    pub version: i64,
    /// Whether the standing now covers `version`.
    pub covered: bool,
    /// The next evaluation must start no later than this, as if a row had been written then.
    pub redo_from: Option<Time>,
    /// Whether only an outcome, or time, can change the standing.
    pub awaits_outcomes: bool,
    /// When to look again, even if nothing changes.
    pub due_at: Option<Time>,
}

/// Locks and releases the models that `token` still holds, and gives their keys. Results for any other
/// model are out of date. One that was written to meanwhile is due again after `pause`, at the latest.
pub async fn release(
    conn: &mut PgConnection,
    token: i64,
    releases: &[Release],
    pause: Duration,
) -> sqlx::Result<Vec<ModelKey>> {
    let sql = "UPDATE progress p
               SET claim = NULL, attempts = 0, claimed_from = u.redo_from,
                   evaluated = CASE WHEN u.covered THEN u.version ELSE p.evaluated END,
                   due_at = least(u.due_at, CASE WHEN p.version > u.version THEN now() + make_interval(secs => $8) END),
                   awaits_outcomes = u.awaits_outcomes, is_large = false, waiting_since = NULL
               FROM unnest($2::int[], $3::bigint[], $4::bool[], $5::timestamptz[], $6::timestamptz[], $7::bool[])
                    AS u (model, version, covered, redo_from, due_at, awaits_outcomes)
               WHERE p.model = u.model AND u.model = ANY(ARRAY(
                   SELECT model FROM progress WHERE model = ANY($2) AND claim = $1 ORDER BY model FOR UPDATE))
               RETURNING p.model";
    sqlx::query_scalar(sql)
        .bind(token)
        .bind(column(releases, |release| release.model))
        .bind(column(releases, |release| release.version))
        .bind(column(releases, |release| release.covered))
        .bind(column(releases, |release| release.redo_from))
        .bind(column(releases, |release| release.due_at))
        .bind(column(releases, |release| release.awaits_outcomes))
        .bind(pause.as_secs_f64())
        .fetch_all(conn)
        .await
}

/// How long until a model is next due, for [`Work::NewRows`] and for [`Work::Any`]. It is
/// negative while one is waiting.
pub async fn time_until_due(conn: &mut PgConnection) -> sqlx::Result<[Option<TimeDelta>; 2]> {
    let sql = "SELECT now(),
                      (SELECT min(due_at) FROM progress
                       WHERE NOT is_large AND coalesce(least(claimed_from, changed_from) > $1, true)),
                      (SELECT min(due_at) FROM progress WHERE NOT is_large)";
    let (now, new_rows, any): (Time, Option<Time>, Option<Time>) =
        sqlx::query_as(sql).bind(FROM_THE_START).fetch_one(conn).await?;
    let wait = |due: Time| TimeDelta::microseconds(due.0 - now.0);
    Ok([new_rows.map(wait), any.map(wait)])
}

/// For a locked model whose standing is saved in the same transaction.
pub async fn mark_covered(conn: &mut PgConnection, key: ModelKey) -> sqlx::Result<()> {
    sqlx::query("UPDATE progress SET evaluated = version WHERE model = $1")
        .bind(key)
        .execute(conn)
        .await
        .map(drop)
}

/// For an evaluation that announces nothing: a crash would only have it done again, while waiting for the
/// disk would keep its models locked against ingest.
pub async fn commit_without_waiting(conn: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::raw_sql("SET LOCAL synchronous_commit = off").execute(conn).await.map(drop)
}
