//! Commits whatever small posts of rows have queued, together, in one statement.
//!
//! It takes no locks while it judges. It remembers each model's version, and the statement skips any model
//! whose version has moved since, as when another replica wrote to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::Utc;
use foldhash::HashMap;
use sqlx::PgConnection;

use super::CACHED_MODELS;
use super::ledger::{self, Ledger};
use super::remembered::RememberedRows;
use crate::domain::Outcomes;
use crate::input::{Admitted, OnConflict};
use crate::service::Service;
use crate::service::lanes::{Answer, Committer};
use crate::store::ModelKey;
use crate::store::models::Model;
use crate::store::observations::{self, Append, Span};
use crate::store::progress::{self, Progress};

/// About how many stored rows a lane remembers, and the most for one model.
const REMEMBERED_ROWS: usize = 32_768;
const REMEMBERED_A_MODEL: usize = 32;

/// Live rows for one model.
pub struct RowPost {
    pub model: Arc<Model>,
    pub admitted: Admitted,
}

#[derive(Default)]
pub struct RowWriter {
    known: HashMap<ModelKey, Known>,
}

/// What a lane remembers of a model. It holds only while the model is still at `progress.version`.
struct Known {
    progress: Progress,
    remembered: RememberedRows,
}

impl Committer for RowWriter {
    type Post = RowPost;

    async fn commit(
        &mut self,
        conn: &mut PgConnection,
        service: &Service,
        posts: &[&RowPost],
    ) -> sqlx::Result<Vec<Answer>> {
        if self.known.len() > CACHED_MODELS {
            self.known.clear();
        }
        self.learn_progress(conn, posts).await?;
        let mut shares = BTreeMap::<_, Share>::new();
        for (place, RowPost { model, admitted }) in posts.iter().enumerate() {
            let progress = self.known.get(&model.key).map(|known| &known.progress);
            let Some(progress) = progress.filter(|known| known.epoch == model.progress.epoch) else {
                continue;
            };
            let spans = ledger::spans(model.key, progress, admitted);
            // A long read would hold up the rest of the group, so that is left to an import.
            if spans.is_empty() || !ledger::may_span_much(admitted) {
                let share = shares.entry(model.key).or_default();
                share.places.push(place);
                share.spans.extend(spans);
            }
        }
        let room = (REMEMBERED_ROWS / self.known.len().max(1)).clamp(1, REMEMBERED_A_MODEL);
        self.learn_rows(conn, &mut shares, room).await?;

        let mut answers = vec![Answer::Doubtful; posts.len()];
        let (mut appends, mut unsure) = (Vec::new(), Vec::new());
        for (key, share) in &shares {
            let Some(known) = self.known.get_mut(key) else { continue };
            match judge_in_turn(known, posts, &share.places, &mut answers) {
                Some(append) => appends.push(append),
                // "Unchanged" rests on remembered rows, and only a write would check that they are current. So
                // forget them, and have the request try again with a fresh read.
                None if !share.is_read && share.places.iter().any(|&place| found_rows(&answers[place])) => {
                    unsure.push(*key)
                }
                None => {}
            }
            known.remembered.trim(room);
        }
        let written =
            if appends.is_empty() { Vec::new() } else { observations::append(conn, &appends).await? };
        if written.iter().any(|it| it.is_due) {
            service.wake_scheduler();
        }
        let was_skipped = |model: &ModelKey| written.binary_search_by_key(model, |it| it.model).is_err();
        unsure.extend(appends.iter().map(|it| it.model).filter(was_skipped));
        for model in unsure {
            self.known.remove(&model);
            shares[&model].places.iter().for_each(|&place| answers[place] = Answer::Busy);
        }
        Ok(answers)
    }
}

impl RowWriter {
    async fn learn_progress(&mut self, conn: &mut PgConnection, posts: &[&RowPost]) -> sqlx::Result<()> {
        let is_unknown = |model: &&Model| {
            self.known.get(&model.key).is_none_or(|known| known.progress.epoch < model.progress.epoch)
        };
        let unknown: Vec<_> =
            posts.iter().map(|post| &*post.model).filter(is_unknown).map(|model| model.key).collect();
        if !unknown.is_empty() {
            let learnt =
                |(key, progress)| (key, Known { remembered: RememberedRows::after(&progress), progress });
            self.known.extend(progress::read(conn, &unknown).await?.into_iter().map(learnt));
        }
        Ok(())
    }

    /// Reads the rows that are needed and not remembered, and up to `room` that follow them.
    async fn learn_rows(
        &mut self,
        conn: &mut PgConnection,
        shares: &mut BTreeMap<ModelKey, Share>,
        room: usize,
    ) -> sqlx::Result<()> {
        let (mut spans, mut aheads) = (Vec::new(), Vec::new());
        for (key, share) in shares {
            share.is_read = !share.spans.iter().all(|span| self.known[key].remembered.covers(span));
            if let Some(furthest) =
                share.spans.iter().max_by_key(|span| &span.first).filter(|_| share.is_read)
            {
                spans.extend_from_slice(&share.spans);
                aheads.push(furthest.onward(room + 1));
            }
        }
        spans.extend_from_slice(&aheads);
        let mut stored = observations::read(conn, &spans).await?;
        for ahead in aheads {
            if let Some(known) = self.known.get_mut(&ahead.model) {
                let entries = stored.remove(&ahead.model).unwrap_or_default();
                known.remembered = RememberedRows::read(ahead, entries);
            }
        }
        Ok(())
    }
}

fn found_rows(answer: &Answer) -> bool {
    matches!(answer, Answer::Stored(receipt) if receipt.unchanged > 0)
}

/// One model's part of a group.
#[derive(Default)]
struct Share {
    /// Where its posts are in the group.
    places: Vec<usize>,
    spans: Vec<Span>,
    /// Whether its rows were read for this group, rather than remembered.
    is_read: bool,
}

/// Judges one model's posts in the order they came, each against what the earlier ones add. It leaves
/// `known` as the model will be once they are written.
fn judge_in_turn(
    known: &mut Known,
    posts: &[&RowPost],
    places: &[usize],
    answers: &mut [Answer],
) -> Option<Append> {
    let now = Utc::now().into();
    let (stored, mut entries) = (&mut known.remembered.entries, Vec::new());
    for &place in places {
        let RowPost { model, admitted } = posts[place];
        let ledger = Ledger { settings: &model.settings, progress: known.progress, stored, derived: &[] };
        let Ok(changes) = ledger.judge(admitted, OnConflict::Refuse, now) else { continue };
        // The locked path writes the audit log, and reads the prices that show whether a row has been scored.
        let may_be_priced =
            model.settings.outcomes == Outcomes::Prices && changes.entries.iter().any(|it| it.revision > 0);
        if may_be_priced || !changes.amended.is_empty() {
            continue;
        }
        for entry in &changes.entries {
            match stored.binary_search_by(|other| other.row.key().cmp(&entry.row.key())) {
                Ok(at) => stored[at] = entry.clone(),
                Err(at) => stored.insert(at, entry.clone()),
            }
        }
        known.progress = changes.progress;
        answers[place] = Answer::Stored(changes.receipt);
        entries.extend(changes.entries);
    }
    let changed_from = entries.iter().map(|entry| entry.row.time).min()?;
    let append =
        Append { model: posts[places[0]].model.key, progress: known.progress, changed_from, entries };
    known.progress.version += 1;
    Some(append)
}
