//! Decides which of an evaluation's checkpoints are worth writing, and writes them.

use sqlx::PgConnection;

use crate::domain::Time;
use crate::rules::{Checkpoint, Checkpoints, Renewal};
use crate::service::LoadedModel;
use crate::store::ModelKey;
use crate::store::checkpoints::{self, Earlier, Outline};

/// Reading this many rows again costs less than rewriting a checkpoint.
const CHECKPOINT_EVERY_ROWS: usize = 16;

/// What to write for one model. Its latest checkpoint is never left older than an earlier one.
pub struct CheckpointChange {
    model: ModelKey,
    /// Where the evaluation started, unless that was the first row.
    start: Option<Outline>,
    /// With the number of rows in the log that it spares.
    latest: Option<(Checkpoint, i64)>,
    earlier: Vec<Earlier>,
    live_periods: u64,
}

/// Whether enough rows have come since `start` for a new checkpoint to be worth making.
pub fn renewal(loaded: &LoadedModel, start: Outline) -> Renewal {
    // Models differ in how far behind they may fall, so that a fleet does not rewrite all on one day.
    let allowed = CHECKPOINT_EVERY_ROWS + start.model.0 as usize % CHECKPOINT_EVERY_ROWS;
    if start.is_latest && loaded.history.live.len() < allowed {
        Renewal::OnlyWithEarlier
    } else {
        Renewal::Always
    }
}

impl CheckpointChange {
    /// Gives nothing if the stored checkpoints will do.
    pub fn of(
        loaded: &LoadedModel,
        start: Option<Outline>,
        made: Checkpoints,
        live_periods: u64,
    ) -> Option<Self> {
        let (model, rows) = (&loaded.listed.model, &loaded.history.live);
        if start.is_some_and(|old| {
            old.is_latest && made.latest.as_ref().is_none_or(|new| new.resume_from == old.resume_from)
        }) && made.earlier.is_empty()
        {
            return None;
        }
        let spared_by = |time: Time| {
            let ahead = rows.len() - rows.partition_point(|row| row.time < time);
            model.progress.logged - ahead as i64
        };
        let earlier = made.earlier.into_iter().map(|(checkpoint, kept_until)| Earlier {
            rows_spared: spared_by(checkpoint.resume_from),
            checkpoint,
            kept_until,
        });
        let latest = made.latest.map(|latest| {
            let spared = spared_by(latest.resume_from);
            (latest, spared)
        });
        Some(Self { model: model.key, start, latest, earlier: earlier.collect(), live_periods })
    }
}

pub async fn save(conn: &mut PgConnection, changes: &[&CheckpointChange]) -> sqlx::Result<()> {
    let (mut to_save, mut to_delete, mut replayed) = (Vec::new(), Vec::new(), Vec::new());
    for &&CheckpointChange { model, start, ref latest, ref earlier, live_periods } in changes {
        match latest {
            Some((checkpoint, spared)) => to_save.push((model, checkpoint, *spared)),
            None => to_delete.push(model),
        }
        match start {
            None => replayed.push(model),
            Some(start) if start.is_latest && earlier.is_empty() => {}
            Some(start) => checkpoints::prune_earlier(conn, model, start.resume_from, live_periods).await?,
        }
    }
    checkpoints::save(conn, &to_save).await?;
    checkpoints::delete(conn, &to_delete).await?;
    checkpoints::delete_earlier(conn, &replayed).await?;
    for change in changes {
        checkpoints::add_earlier(conn, change.model, &change.earlier).await?;
    }
    Ok(())
}
