//! Carries out an import's plan, in one transaction that locks its models.
//!
//! Files, backtests, `apply` and every post of rows that does not share a commit come through here.

mod apply;
mod backtest;
mod file;
mod settings;

use bytes::Bytes;
use sqlx::{Connection, PgConnection};
use tokio::sync::OwnedSemaphorePermit;

use super::accounts::{self, AccountChange};
use super::challenges::check_champion;
use super::error::no_such_model;
use super::ingest::locked::{self, Part};
use super::{Caller, Error, Result, Service, decisions, off_thread, versions};
use crate::api::Receipt;
use crate::domain::{Choice, Kind, ModelId, Outcomes, Phase, Refusal, Settings, remedy};
use crate::import::{self, BacktestChange, Contents, ImportOptions, ModelContents, ModelPlan, StoredModel};
use crate::input::{OnConflict, ReadOptions};
use crate::store::models::{self, Model};
use crate::store::{self, progress};

/// What a model costs beside its rows, in rows, when a deadline is set.
const ROWS_A_MODEL: usize = 10;

/// An import as one caller asks for it.
#[derive(Clone)]
pub(super) struct ImportCall {
    pub caller: Caller,
    pub options: ImportOptions,
    /// Whether models that do not exist are made, rather than refused.
    pub create: bool,
}

/// A body that has been parsed.
pub(super) struct Parsed {
    contents: Contents,
    /// The stored model whose kind decided how the body was read.
    read_for: Option<(ModelId, Kind)>,
    /// About how many rows storing it will read or write.
    size: usize,
    /// Its share of the memory for rows.
    _turn: Option<OwnedSemaphorePermit>,
}

/// A locked model, and what is to be done to it.
struct Planned {
    model: Model,
    plan: ModelPlan,
}

impl Service {
    /// Stores a bot's rows or a backtest. Also gives the models that the body named.
    pub(super) async fn store_post(&self, call: ImportCall, body: Bytes) -> Result<(Receipt, Vec<ModelId>)> {
        self.retry_past_locks(|| self.try_post(&call, body.clone())).await
    }

    async fn try_post(&self, call: &ImportCall, body: Bytes) -> Result<(Receipt, Vec<ModelId>)> {
        let parsed = self.parse(call, body).await?;
        let db = self.pool_to_store(parsed.contents.models.iter().map(ModelContents::row_count).sum());
        let ids = parsed.contents.ids();
        let ignored = parsed.contents.layout.as_ref().map(|layout| layout.ignored()).unwrap_or_default();
        let Parsed { contents, read_for, size, _turn } = parsed;
        let store = async |conn: &mut PgConnection| {
            let planned = lock_and_plan(conn, call, contents.models, read_for).await?;
            settings::add_policies(conn, &call.caller, &planned, &contents.policies).await?;
            let changes_models = planned.iter().any(|it| it.plan.needs_admin() || it.plan.changes_versions());
            Ok::<_, Error>((carry_out(conn, call, planned).await?, changes_models))
        };
        let (receipt, changes_models) = db.sized(size).transaction(store).await?;
        self.note_imported(&receipt, if changes_models { &ids } else { &[] });
        Ok((Receipt { ignored, ..receipt }, ids))
    }

    async fn parse(&self, call: &ImportCall, body: Bytes) -> Result<Parsed> {
        let ImportCall { caller, options, create } = call;
        let likely = options.likely_model();
        let stored = if let Some(id) = &likely { self.find_model(id).await? } else { None };
        if let Some(id) = likely.as_ref().filter(|_| stored.is_none() && !create) {
            return Err(Error::unknown_model(id));
        }
        let likely_model = stored.as_ref().map(stored_model);
        let (contents, turn) = match options.summary.and(likely).filter(|_| body.is_empty()) {
            Some(id) => (Contents::of_one(id), None),
            None => {
                let given = options.clone();
                let read = move |body: &[u8], read: &ReadOptions| {
                    Contents::read(
                        body,
                        &ImportOptions { read: read.clone(), ..given.clone() },
                        likely_model.as_ref(),
                    )
                };
                self.parse_in_turn(&body, &options.read, read).await.map(|(it, turn)| (it, Some(turn)))?
            }
        };
        contents.models.iter().try_for_each(|model| caller.may_write(&model.id))?;
        let size = contents.models.iter().map(|model| model.row_count() + ROWS_A_MODEL).sum::<usize>()
            + stored.as_ref().map_or(0, Model::size);
        Ok(Parsed {
            contents,
            read_for: stored.map(|model| (model.id, model.settings.kind)),
            size,
            _turn: turn,
        })
    }

    /// Call after the commit. `changed` are the models that may have more than new rows.
    fn note_imported(&self, receipt: &Receipt, changed: &[ModelId]) {
        self.note_stored(receipt.stored);
        changed.iter().for_each(|id| self.forget_cached_model(id));
        if !changed.is_empty() {
            self.wake_scheduler();
        }
    }
}

/// A dry run does the same work and undoes it, so it meets every refusal that the real one would.
async fn unless_dry<T>(
    conn: &mut PgConnection,
    dry_run: bool,
    work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
) -> Result<T> {
    if !dry_run {
        return work(conn).await;
    }
    let mut savepoint = conn.begin().await?;
    let outcome = work(&mut savepoint).await;
    savepoint.rollback().await?;
    outcome
}

/// `contents` is in order of id, and so is the result.
async fn lock_and_plan(
    conn: &mut PgConnection,
    call: &ImportCall,
    contents: Vec<ModelContents>,
    read_for: Option<(ModelId, Kind)>,
) -> Result<Vec<Planned>> {
    let ids: Vec<_> = contents.iter().map(|model| model.id.clone()).collect();
    // Making a model first is what keeps a second import off it. It gets its settings from the plan.
    let mut made =
        if call.create { models::create(conn, &ids, &Settings::default()).await? } else { Vec::new() };
    made.sort();
    models::lock(conn, &ids).await?;
    let locked = models::find(conn, &ids).await?;
    let mut versions =
        store::versions::read(conn, &locked.iter().map(|model| model.key).collect::<Vec<_>>()).await?;
    let mut inputs = Vec::with_capacity(ids.len());
    for (place, contents) in contents.into_iter().enumerate() {
        let Some(model) = locked.get(place).filter(|model| model.id == contents.id) else {
            let refusal = no_such_model(&contents.id);
            let origin = contents.rows.map(|rows| rows.origin());
            return Err(Error::NotFound(origin.into_iter().fold(refusal, |it, origin| origin.blame(it))));
        };
        // A model's first trades set its kind, which has no say in how trades are read.
        if contents.rows.is_some()
            && read_for.as_ref().is_some_and(|(id, kind)| *id == model.id && *kind != model.settings.kind)
        {
            return Err(Error::Overloaded("the model's kind changed while the body was read"));
        }
        let versions =
            versions.remove(&model.key).into_iter().flatten().map(|stored| stored.version).collect();
        let is_stored = made.binary_search(&model.id).is_err();
        inputs.push((contents, is_stored.then(|| StoredModel { versions, ..stored_model(model) })));
    }
    let options = call.options.clone();
    let plans = off_thread(move || import::plan_all(inputs, &options)).await??;
    if !call.caller.is_admin() && plans.iter().any(ModelPlan::needs_admin) {
        return Err(Error::Forbidden(
            "only an admin key may store backtest rows, an export's settings or an account's starting balance".into(),
        ));
    }
    Ok(locked.into_iter().zip(plans).map(|(model, plan)| Planned { model, plan }).collect())
}

pub(super) fn stored_model(
    Model { settings, summary, accounts, archived_at, progress, .. }: &Model,
) -> StoredModel {
    StoredModel {
        settings: settings.clone(),
        summary: *summary,
        backtest_end: progress.backtest_end,
        live_start: progress.live_start,
        outcome_end: progress.outcome_end,
        accounts: *accounts,
        versions: Vec::new(),
        is_scored: match settings.outcomes {
            Outcomes::Posted => progress.outcome_end.is_some(),
            Outcomes::Prices => progress.live_start.is_some(),
        },
        is_archived: archived_at.is_some(),
    }
}

/// A summary that is given counts as one row.
async fn carry_out(conn: &mut PgConnection, call: &ImportCall, mut planned: Vec<Planned>) -> Result<Receipt> {
    let ImportCall { caller, options, .. } = call;
    let mut changed = settings::change(conn, caller, &mut planned).await?;
    changed.extend(backtest::change(conn, caller, &mut planned).await?);
    changed.sort_unstable();
    changed.dedup();
    let is_changed = |model: &&Model| changed.binary_search(&model.key).is_ok();
    models::save(conn, &planned.iter().map(|it| &it.model).filter(is_changed).collect::<Vec<_>>()).await?;

    let (mut receipt, is_alone) = (Receipt::default(), planned.len() == 1);
    let (mut parts, mut decided, mut named_by_file) = (Vec::new(), Vec::new(), None);
    let (mut with_accounts, mut versioned, mut accompanied) = (Vec::new(), Vec::new(), Vec::new());
    for Planned { model, mut plan } in planned {
        let changes_versions = plan.changes_versions();
        let given_a_backtest =
            plan.versions.versions.iter().skip(1).find(|it| Some(it.version) == options.version);
        given_a_backtest.map_or(Ok(()), |version| versions::check_is_next(&model, version))?;
        // A fleet's champion gets the setting with the others, and an export's may not be stored yet.
        let champion = plan
            .settings
            .challenges
            .clone()
            .filter(|it| options.gives("challenges") && (is_alone || *it != model.id));
        check_champion(conn, &model.id, champion).await?;
        if model.accounts.is_some() || !plan.accounts.is_empty() {
            with_accounts.push(account_change(call, &model, &mut plan));
        }
        if changes_versions {
            versioned.push((model.clone(), plan.versions));
        }
        if !plan.account_companions.is_empty() {
            accompanied.push((model.clone(), plan.account_companions));
        }
        if plan.rows.is_none() && options.summary.is_some() && !changes_versions {
            receipt +=
                if plan.backtest == BacktestChange::Keep { Receipt::new(0, 1) } else { Receipt::new(1, 0) };
        }
        if plan.is_named_by_file {
            named_by_file = Some(plan.id);
        }
        if !plan.decisions.is_empty() {
            decided.push((model.clone(), plan.decisions));
        }
        let extends_backtest = plan.backtest != BacktestChange::ReplaceWithRows;
        parts.extend(plan.rows.map(|rows| Part { extends_backtest, ..Part::new(model, rows) }));
    }
    let on_conflict = if options.correct { OnConflict::Correct } else { OnConflict::Refuse };
    let store_rows = async {
        let mut receipt = locked::store(conn, caller, parts, on_conflict).await?;
        receipt += store_accounts(conn, caller, with_accounts).await?;
        Ok(receipt)
    };
    receipt += match (store_rows.await, named_by_file) {
        (Err(Error::Refused(refusal)), Some(id)) => return Err(doubt_name(refusal, &id).into()),
        (stored, _) => stored?,
    };
    // These move the models' versions, which the rows were judged against, so they come last.
    for (model, log) in decided {
        decisions::restore(conn, caller, model, &log).await?;
    }
    for (model, plan) in versioned {
        receipt += versions::store(conn, caller, &model, plan).await?;
        changed.push(model.key);
    }
    for (model, rows) in accompanied {
        let own = accounts::companions::store(conn, caller, &model, rows, on_conflict).await?;
        changed.extend((own.stored > 0).then_some(model.key));
        receipt += own;
    }
    changed.sort_unstable();
    changed.dedup();
    progress::mark_for_replay(conn, &changed).await?;
    Ok(receipt)
}

/// Takes the accounts out of a plan. With none, the change still keeps the derived rows in step with the rest.
fn account_change(call: &ImportCall, model: &Model, plan: &mut ModelPlan) -> AccountChange {
    let is_replaced =
        matches!(plan.backtest, BacktestChange::ReplaceWithRows | BacktestChange::ReplaceWithSummary(_));
    AccountChange {
        is_rezoned: plan
            .stored
            .as_ref()
            .is_some_and(|stored| stored.settings.timezone != plan.settings.timezone),
        drops_backtest: is_replaced && plan.accounts.iter().all(|it| it.account != Phase::Backtest),
        plans: std::mem::take(&mut plan.accounts),
        correct: call.options.correct,
        is_by_admin: call.caller.is_admin(),
        ..AccountChange::of(model.clone())
    }
}

/// `changes` is in order of id. Their models are read again, since the import may have written rows for them.
async fn store_accounts(
    conn: &mut PgConnection,
    caller: &Caller,
    mut changes: Vec<AccountChange>,
) -> Result<Receipt> {
    if changes.is_empty() {
        return Ok(Receipt::default());
    }
    let ids: Vec<_> = changes.iter().map(|change| change.model.id.clone()).collect();
    changes.iter_mut().zip(models::find(conn, &ids).await?).for_each(|(change, model)| change.model = model);
    accounts::store(conn, caller, changes).await
}

/// Two strategies' files may share a name, and correcting one with the other would lose the first.
fn doubt_name(refusal: Refusal, id: &ModelId) -> Refusal {
    if refusal.code != "conflict" {
        return refusal;
    }
    let mut remedy = remedy![
        "by its name the file adds to an existing model, so if it is another strategy's, name that with ",
        Choice::Model,
        "; otherwise, "
    ];
    remedy.0.extend(refusal.remedy.clone().unwrap_or_default().0);
    refusal.model(id).remedy(remedy)
}
