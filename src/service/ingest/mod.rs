//! Taking rows in.
//!
//! [Small posts](small_posts) go to the [`writer`], which commits many requests at once. Everything else, and
//! everything that the writer cannot settle, is planned as an import and stored by [`locked`], whose answer is
//! final. Both judge rows by [`ledger`].

mod derived;
mod lateness;
mod ledger;
pub(super) mod locked;
mod remembered;
mod small_posts;
pub mod tradingview;
mod writer;

use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::accounts::writer::TailWriter;
use super::import::ImportCall;
use super::lanes::{Crowding, Lane, Lanes};
use super::{Caller, Error, Result, Service, off_thread};
use crate::api::Receipt;
use crate::config::Config;
use crate::domain::{EntryKind, ModelId, Refusal, RefusalKind, Role, Version};
use crate::import::ImportOptions;
use crate::input::{self, Limits, ReadOptions};
use crate::store::ModelKey;
use crate::store::models::{self, Model};
use writer::RowWriter;

/// How many batches may share commits at once, which keeps each commit brief.
const BATCHES_AT_ONCE: usize = 16;
/// The largest body that does not queue behind large uploads.
const MODEST: Limits = Limits { bytes: 1 << 20, rows: 50_000 };
/// A large upload takes one turn for each this many bytes, since its rows need several times the memory of its text.
const BYTES_A_TURN: usize = 64 << 20;
const CACHED_MODELS: usize = 100_000;

#[derive(Debug, Clone, Default)]
pub struct IngestOptions {
    pub read: ReadOptions,
    /// The body holds trades, cash flows or marks, rather than rows.
    pub entry_kind: Option<EntryKind>,
    /// The version that a backtest is for.
    pub version: Option<u32>,
    /// Replace stored values that differ, keeping the old ones in the audit log.
    pub correct: bool,
    /// Create the models that do not exist.
    pub create: bool,
    /// Return only once the verdicts cover these rows.
    pub wait: bool,
}

pub(super) struct Intake {
    /// May be out of date: the writers check each model's epoch.
    models: Cache<ModelId, Arc<Model>>,
    /// Each model's last version, as of an epoch. It is read only for posts that give a label.
    last_versions: Cache<(ModelKey, i64), Arc<Version>>,
    rows: Lanes<RowWriter>,
    entries: Lanes<TailWriter>,
    pub crowding: Crowding,
    batch_turns: Arc<Semaphore>,
    modest_turns: Arc<Semaphore>,
    large_turns: Arc<Semaphore>,
}

impl Intake {
    /// Also gives the writers' loops, for the caller to run.
    pub(super) fn new(config: &Config) -> (Self, Vec<Lane<RowWriter>>, Vec<Lane<TailWriter>>) {
        let (rows, row_lanes) = Lanes::new(config.database.writers.get());
        let (entries, entry_lanes) = Lanes::new(config.database.writers.get());
        let intake = Self {
            models: Cache::new(CACHED_MODELS),
            last_versions: Cache::new(CACHED_MODELS),
            rows,
            entries,
            crowding: Crowding::default(),
            batch_turns: Arc::new(Semaphore::new(BATCHES_AT_ONCE)),
            // Writers that wait for a lock must leave connections for readers.
            modest_turns: Arc::new(Semaphore::new(config.database.pool_size.get().div_ceil(4) as usize)),
            large_turns: Arc::new(Semaphore::new(config.limits.parallel_uploads.get())),
        };
        (intake, row_lanes, entry_lanes)
    }
}

impl Service {
    /// Stores a body of live rows or of entries, whole or not at all. With no `target`, each row names its model.
    pub async fn ingest(
        &self,
        caller: &Caller,
        target: Option<&ModelId>,
        body: Bytes,
        options: IngestOptions,
    ) -> Result<Receipt> {
        target.map_or_else(|| caller.has_role(Role::Write), |id| caller.may_write(id))?;
        if options.correct || options.create {
            caller.may_administer()?;
        }
        if let Some(receipt) = self.share_a_commit(caller, target, &body, &options).await? {
            return Ok(receipt);
        }
        let import = import_options(target, &options);
        Box::pin(self.post_as_import(caller, body, import, options)).await
    }

    /// Replaces the backtest with rows or a summary. The same backtest again changes nothing.
    pub async fn put_backtest(
        &self,
        caller: &Caller,
        id: &ModelId,
        body: Bytes,
        options: IngestOptions,
    ) -> Result<Receipt> {
        caller.may_administer()?;
        let summary = input::read_summary(&body)?;
        let is_backtest = summary.is_none();
        let import = ImportOptions {
            model: Some(id.clone()),
            summary,
            is_backtest,
            version: options.version,
            ..ImportOptions::default()
        };
        // It may end a retirement, which is then in force by the time of the reply.
        let options = IngestOptions { wait: options.wait || options.version > Some(1), ..options };
        self.post_as_import(caller, if is_backtest { body } else { Bytes::new() }, import, options).await
    }

    async fn post_as_import(
        &self,
        caller: &Caller,
        body: Bytes,
        import: ImportOptions,
        options: IngestOptions,
    ) -> Result<Receipt> {
        let IngestOptions { read, correct, create, wait, .. } = options;
        let call =
            ImportCall { caller: caller.clone(), options: ImportOptions { read, correct, ..import }, create };
        let service = self.clone();
        let (receipt, models) = run_to_the_end(async move { service.store_post(call, body).await }).await?;
        if wait {
            self.wait_for_verdicts(&models).await?;
        }
        Ok(receipt)
    }

    pub(super) fn forget_cached_model(&self, id: &ModelId) {
        self.intake.models.remove(id);
    }

    pub(super) async fn find_model(&self, id: &ModelId) -> Result<Option<Model>> {
        Ok(self.db.run(async |conn| models::find(conn, std::slice::from_ref(id)).await).await?.pop())
    }

    /// Call after committing rows in a transaction of their own.
    pub(super) fn note_stored(&self, rows: usize) {
        if rows > 0 {
            count_stored(rows);
            self.wake_scheduler();
        }
    }

    fn within_limits(&self, limits: Limits) -> Limits {
        let most = &self.config.limits;
        Limits { bytes: limits.bytes.min(most.body_bytes()), rows: limits.rows.min(most.batch_rows.get()) }
    }

    /// Parses a body once there is memory for its rows, which the permit stands for.
    pub(super) async fn parse_in_turn<T: Send + 'static>(
        &self,
        body: &Bytes,
        options: &ReadOptions,
        parse: impl Fn(&[u8], &ReadOptions) -> Result<T, Refusal> + Clone + Send + Sync + 'static,
    ) -> Result<(T, OwnedSemaphorePermit)> {
        let attempt = async |limits, turns, count| {
            let turn = self.wait_for_turns(turns, count).await?;
            let (body, options, parse) =
                (body.clone(), ReadOptions { limits, ..options.clone() }, parse.clone());
            off_thread(move || Ok((parse(&body, &options)?, turn))).await?
        };
        // A small body may still unpack to a large one.
        if body.len() <= MODEST.bytes {
            match attempt(self.within_limits(MODEST), &self.intake.modest_turns, 1).await {
                Err(Error::Refused(refusal)) if refusal.kind == RefusalKind::TooLarge => {}
                outcome => return outcome,
            }
        }
        let limits = self.within_limits(Limits { bytes: usize::MAX, rows: usize::MAX });
        let count = body.len().div_ceil(BYTES_A_TURN).clamp(1, self.config.limits.parallel_uploads.get());
        attempt(limits, &self.intake.large_turns, count as u32).await
    }
}

fn import_options(target: Option<&ModelId>, options: &IngestOptions) -> ImportOptions {
    ImportOptions { model: target.cloned(), entry_kind: options.entry_kind, ..ImportOptions::default() }
}

pub(super) fn count_stored(rows: usize) {
    metrics::counter!("edgewatch_rows_stored_total").increment(rows as u64);
}

/// Runs `work` to its end even if the client hangs up. Cancelling it would give back its share of memory while
/// a blocking thread still used that memory.
pub(super) async fn run_to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await.map_err(anyhow::Error::from)?
}
