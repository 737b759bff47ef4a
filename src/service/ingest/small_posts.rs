//! Hands a small post for one model to a writer, so that it shares a commit with other requests.

use std::sync::Arc;

use super::writer::RowPost;
use super::{IngestOptions, import_options};
use crate::api::Receipt;
use crate::domain::{ModelId, Phase, Version};
use crate::import::{self, ImportOptions};
use crate::input::{self, Admitted, Limits, ModelUpload, ReadOptions, Split, Upload};
use crate::service::accounts::writer::EntryPost;
use crate::service::lanes::{Committer, Lanes};
use crate::service::{Caller, Result, Service};
use crate::store::models::Model;
use crate::store::versions;

/// The largest such post. It is parsed on an async thread.
const FEW: Limits = Limits { bytes: 128 << 10, rows: 1024 };
/// A larger body than this is a batch, and waits for a turn.
const BATCH_BYTES: usize = 4 << 10;

impl Service {
    /// `None` means that nothing was stored, and an import must decide.
    pub(super) async fn share_a_commit(
        &self,
        caller: &Caller,
        target: Option<&ModelId>,
        body: &[u8],
        options: &IngestOptions,
    ) -> Result<Option<Receipt>> {
        if body.len() > FEW.bytes || options.correct || options.wait {
            return Ok(None);
        }
        let _turn = match body.len() > BATCH_BYTES {
            true => Some(Box::pin(self.wait_for_turn(&self.intake.batch_turns)).await?),
            false => None,
        };
        if options.entry_kind.is_none() {
            return self.ingest_few(caller, target, body, &options.read).await;
        }
        let read = ReadOptions { limits: self.within_limits(FEW), ..options.read.clone() };
        self.ingest_few_entries(body, &ImportOptions { read, ..import_options(target, options) }).await
    }

    async fn ingest_few(
        &self,
        caller: &Caller,
        target: Option<&ModelId>,
        body: &[u8],
        read: &ReadOptions,
    ) -> Result<Option<Receipt>> {
        let Some((model, upload, ignored)) = self.read_few(caller, target, body, read).await? else {
            return Ok(None);
        };
        let admitted = input::admit(upload, &model.settings, Split::Only(Phase::Live)).ok();
        let takes_rows = !model.accounts.is_some_and(|accounts| accounts.derives(Phase::Live));
        let is_ready = takes_rows && model.settings.period.is_some() && model.archived_at.is_none();
        let post = match admitted.filter(|_| is_ready) {
            Some(admitted) if self.keeps_its_version(&model, &admitted).await? => {
                Some(RowPost { model: model.clone(), admitted })
            }
            _ => None,
        };
        self.store_through(&self.intake.rows, &model, post.map(|post| (post, ignored))).await
    }

    /// Whether each label on the rows names the model's last version. Any other may start one.
    async fn keeps_its_version(&self, model: &Model, rows: &Admitted) -> Result<bool> {
        if rows.version_runs.is_empty() {
            return Ok(true);
        }
        let read = async {
            let mut all = self.db.run(async |conn| versions::read_one(conn, model.key).await).await?;
            Ok::<_, sqlx::Error>(Arc::new(all.pop().map_or_else(Version::first, |last| last.version)))
        };
        let key = (model.key, model.progress.epoch);
        let last = Box::pin(self.intake.last_versions.get_or_insert_async(&key, read)).await?;
        Ok(rows.version_runs.iter().all(|(_, label)| import::is_named(&last, label)))
    }

    /// As [`Self::ingest_few`], for trades, cash flows and marks.
    async fn ingest_few_entries(&self, body: &[u8], options: &ImportOptions) -> Result<Option<Receipt>> {
        let Some(id) = &options.model else { return Ok(None) };
        let Some(model) = self.cached_model(id).await? else { return Ok(None) };
        self.store_through(&self.intake.entries, &model, EntryPost::read(body, options, model.clone())).await
    }

    /// A post comes with the columns that it left unused. If it is not stored, its model may have been out of date.
    async fn store_through<C: Committer>(
        &self,
        lanes: &Lanes<C>,
        model: &Model,
        post: Option<(C::Post, Vec<String>)>,
    ) -> Result<Option<Receipt>> {
        if let Some((post, ignored)) = post
            && let Some(receipt) = lanes.store(model.key, post).await?
        {
            return Ok(Some(Receipt { ignored, ..receipt }));
        }
        self.forget_cached_model(&model.id);
        Ok(None)
    }

    async fn read_few(
        &self,
        caller: &Caller,
        target: Option<&ModelId>,
        body: &[u8],
        read: &ReadOptions,
    ) -> Result<Option<(Arc<Model>, ModelUpload, Vec<String>)>> {
        let limits = self.within_limits(FEW);
        // An export brings settings too, which only an import can take.
        let is_plain =
            |upload: &Upload| !upload.layout.columns.iter().any(|it| import::is_setup_column(&it.name));
        let parse =
            |kind| input::read(body, &ReadOptions { kind, limits, ..read.clone() }).ok().filter(is_plain);
        if let Some(id) = target {
            let Some(model) = self.cached_model(id).await? else { return Ok(None) };
            let Some(upload) = parse(Some(model.settings.kind)) else { return Ok(None) };
            let ignored = upload.layout.ignored();
            return Ok(upload.single(id).ok().map(|upload| (model, upload, ignored)));
        }
        let Some((ignored, Ok([upload]))) =
            parse(None).map(|upload| (upload.layout.ignored(), <[_; 1]>::try_from(upload.models)))
        else {
            return Ok(None);
        };
        let Some(id) = &upload.model else { return Ok(None) };
        caller.may_write(id)?;
        Ok(self.cached_model(id).await?.map(|model| (model, upload, ignored)))
    }

    async fn cached_model(&self, id: &ModelId) -> Result<Option<Arc<Model>>> {
        if let Some(model) = self.intake.models.get(id) {
            return Ok(Some(model));
        }
        // Rare paths are boxed, since every request would otherwise carry and copy their state.
        let model = Box::pin(self.find_model(id)).await?.map(Arc::new);
        Ok(model.inspect(|model| self.intake.models.insert(id.clone(), model.clone())))
    }
}
