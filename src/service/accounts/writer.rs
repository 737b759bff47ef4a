//! Commits the small posts of entries that have queued, together, in one statement.
//!
//! It takes no locks while it judges. It remembers each account's [`Tail`], and the statement skips any model whose
//! version has moved since. A post that does more than add to a tail is left to an import.

use std::sync::Arc;

use chrono::Utc;
use foldhash::{HashMap, HashSet};
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use sqlx::PgConnection;

use super::load;
use super::tail::{Additions, Tail};
use crate::domain::{Phase, Time};
use crate::import::{AccountPlan, Contents, EntrySource, ImportOptions, ModelPlan};
use crate::service::Service;
use crate::service::import::stored_model;
use crate::service::lanes::{Answer, Committer};
use crate::store::accounts::{self, AccountKey, Dates};
use crate::store::models::{self, Model};
use crate::store::observations::Append;
use crate::store::{ModelKey, is_taken_key, progress};

/// How many entries a lane remembers. An entry takes about 150 bytes.
const MOST_REMEMBERED: u64 = 200_000;
/// The rest of a tail takes as much memory as this many entries.
const OWN_WEIGHT: u64 = 16;
/// The rows of the histories that one group reads to learn their tails, well within the database timeout.
const ROWS_A_GROUP: usize = 100_000;
/// The most entries that a tail's dates are reckoned to have.
const ENTRIES_A_TAIL: usize = 5000;

/// Entries for one model's live account.
pub struct EntryPost {
    model: Arc<Model>,
    plan: AccountPlan,
}

impl EntryPost {
    /// None for a statement, or a body that does more than add entries. Also gives the columns that were not used.
    pub fn read(body: &[u8], options: &ImportOptions, model: Arc<Model>) -> Option<(Self, Vec<String>)> {
        let Contents { layout, mut models, policies } = Contents::read(body, options, None).ok()?;
        let plan = ModelPlan::new(models.pop()?, Some(stored_model(&model)), options).ok()?;
        let brings_more = plan.rows.is_some() || !plan.account_companions.is_empty() || !policies.is_empty();
        let only_adds = plan.settings == model.settings
            && !(brings_more || plan.needs_admin() || plan.changes_versions());
        let [plan] = <[_; 1]>::try_from(plan.accounts).ok()?;
        let keeps_currency = plan.currency.is_none() || plan.currency == model.accounts?.currency;
        (only_adds && keeps_currency && plan.source == EntrySource::Post)
            .then_some((Self { model, plan }, layout?.ignored()))
    }
}

pub struct TailWriter {
    tails: Cache<ModelKey, Box<Tail>, ByEntries>,
}

impl Default for TailWriter {
    fn default() -> Self {
        Self { tails: Cache::with_weighter(MOST_REMEMBERED, ByEntries) }
    }
}

#[derive(Clone)]
struct ByEntries;

impl Weighter<ModelKey, Box<Tail>> for ByEntries {
    fn weight(&self, _: &ModelKey, tail: &Box<Tail>) -> u64 {
        OWN_WEIGHT + tail.latest_entries.len() as u64
    }
}

/// One model's part of a group.
struct Share {
    /// Taken out of the lane's memory, and as it will be once the additions are written.
    tail: Box<Tail>,
    additions: Additions,
    /// Where the posts that it took are in the group.
    places: Vec<usize>,
}

impl Committer for TailWriter {
    type Post = EntryPost;

    async fn commit(
        &mut self,
        conn: &mut PgConnection,
        service: &Service,
        posts: &[&EntryPost],
    ) -> sqlx::Result<Vec<Answer>> {
        let put_off = self.learn_tails(conn, posts).await?;
        let if_not_taken = |post: &&EntryPost| {
            if put_off.contains(&post.model.key) { Answer::Busy } else { Answer::Doubtful }
        };
        let mut answers: Vec<_> = posts.iter().map(if_not_taken).collect();
        let shares = self.judge(posts, &mut answers);
        let is_written = match write(conn, service, &shares).await? {
            Some(is_written) => is_written.into_iter().map(Some).collect(),
            // One model's taken id must not send the others' posts to imports.
            None => write_apart(conn, service, &shares).await?,
        };
        for (Share { mut tail, additions, places }, is_written) in shares.into_iter().zip(is_written) {
            if is_written == Some(true) {
                tail.keep();
            } else {
                tail.take_back(additions);
                let answer = is_written.map_or(Answer::Doubtful, |_| Answer::Busy);
                places.into_iter().for_each(|place| answers[place] = answer.clone());
            }
            self.tails.insert(tail.model, tail);
        }
        // Nothing has yet shown that the tails of the other posts are current.
        let adds_nothing = |answer: &Answer| !matches!(answer, Answer::Stored(receipt) if receipt.stored > 0);
        let unsure: Vec<_> =
            posts.iter().zip(&mut answers).filter(|(_, answer)| adds_nothing(answer)).collect();
        self.forget_if_moved(conn, unsure.iter().map(|(post, _)| post.model.key).collect()).await?;
        for (post, answer) in unsure {
            if matches!(answer, Answer::Stored(_)) && !self.tails.contains_key(&post.model.key) {
                *answer = Answer::Busy;
            }
        }
        Ok(answers)
    }
}

impl TailWriter {
    /// Gives the models that it left for a later group.
    async fn learn_tails(
        &mut self,
        conn: &mut PgConnection,
        posts: &[&EntryPost],
    ) -> sqlx::Result<HashSet<ModelKey>> {
        let is_unknown = |model: &&Model| {
            self.tails.get(&model.key).is_none_or(|tail| tail.progress.epoch < model.progress.epoch)
        };
        let unknown: Vec<_> =
            posts.iter().map(|post| &*post.model).filter(is_unknown).map(|it| it.id.clone()).collect();
        if unknown.is_empty() {
            return Ok(HashSet::default());
        }
        let (models, mut rows) = (models::find(conn, &unknown).await?, 0);
        let (now, later): (Vec<_>, Vec<_>) = models.iter().partition(|model| {
            let is_within = rows < ROWS_A_GROUP;
            rows += model.size().min(model.progress.rows() + ENTRIES_A_TAIL);
            is_within
        });
        load::tails(conn, &now)
            .await?
            .into_iter()
            .for_each(|tail| self.tails.insert(tail.model, Box::new(tail)));
        Ok(later.into_iter().map(|model| model.key).collect())
    }

    /// Judges each post against what the earlier ones add, and fills in the answers of those that it takes.
    fn judge(&mut self, posts: &[&EntryPost], answers: &mut [Answer]) -> Vec<Share> {
        let (now, mut shares) = (Utc::now().into(), Vec::with_capacity(posts.len()));
        let mut by_model = Vec::from_iter(0..posts.len());
        by_model.sort_by_key(|&place| posts[place].model.key);
        for own in by_model.chunk_by(|&one, &next| posts[one].model.key == posts[next].model.key) {
            let Some((key, mut tail)) = self.tails.remove(&posts[own[0]].model.key) else { continue };
            let (mut additions, mut places) = (tail.begin(), Vec::new());
            for &place in own {
                let EntryPost { model, plan } = posts[place];
                if tail.progress.epoch == model.progress.epoch
                    && let Some(receipt) = tail.add(plan, &model.settings, now, &mut additions)
                {
                    answers[place] = Answer::Stored(receipt);
                    places.push(place);
                }
            }
            if additions.entries.is_empty() {
                self.tails.insert(key, tail);
            } else {
                shares.push(Share { tail, additions, places });
            }
        }
        shares
    }

    /// A model that was only locked, as it is while its verdict is saved, keeps its tail.
    async fn forget_if_moved(
        &mut self,
        conn: &mut PgConnection,
        mut models: Vec<ModelKey>,
    ) -> sqlx::Result<()> {
        models.retain(|model| self.tails.contains_key(model));
        if models.is_empty() {
            return Ok(());
        }
        let now: HashMap<_, _> = progress::read(conn, &models).await?.into_iter().collect();
        for model in &models {
            self.tails
                .remove_if(model, |tail| now.get(model).is_none_or(|it| it.version != tail.progress.version));
        }
        Ok(())
    }
}

/// Whether each share was written. Gives nothing, and writes nothing, if any entry's id is taken.
async fn write(
    conn: &mut PgConnection,
    service: &Service,
    shares: &[Share],
) -> sqlx::Result<Option<Vec<bool>>> {
    if shares.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let (mut rows, mut entries, mut days) = (Vec::new(), Vec::new(), Vec::new());
    for Share { tail, additions, .. } in shares {
        let key = AccountKey { model: tail.model, account: Phase::Live };
        let changed_from = additions.rows.first().map_or(Time::MAX, |first| first.row.time);
        rows.push(Append {
            model: tail.model,
            progress: tail.progress,
            changed_from,
            entries: additions.rows.clone(),
        });
        entries.extend(additions.entries.iter().map(|entry| (key, entry)));
        days.extend(additions.days.iter().map(|day| (key, *day)));
    }
    let are_new = shares.iter().all(|share| share.additions.follow_every_date());
    let dates = if are_new { Dates::AllNew } else { Dates::SomeStored };
    let written = match accounts::append(conn, &rows, &entries, &days, dates).await {
        Err(error) if is_taken_key(&error) => return Ok(None),
        outcome => outcome?,
    };
    if written.iter().any(|it| it.is_due) {
        service.wake_scheduler();
    }
    let is_written = |share: &Share| written.binary_search_by_key(&share.tail.model, |it| it.model).is_ok();
    Ok(Some(shares.iter().map(is_written).collect()))
}

/// As [`write`], in a statement for each share.
async fn write_apart(
    conn: &mut PgConnection,
    service: &Service,
    shares: &[Share],
) -> sqlx::Result<Vec<Option<bool>>> {
    let mut outcomes = Vec::with_capacity(shares.len());
    for share in shares.chunks(1) {
        outcomes.push(write(conn, service, share).await?.map(|is_written| is_written[0]));
    }
    Ok(outcomes)
}
