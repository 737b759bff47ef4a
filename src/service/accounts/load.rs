//! Reads what a change to accounts could touch.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use sqlx::PgConnection;

use super::derivation::Derivation;
use super::ledger::{AccountChange, AccountLedger};
use super::tail::{Tail, open_dates};
use crate::domain::{History, Phase, Time};
use crate::store::accounts::entries::{self, ALL_TIMES, EntriesByAccount, StoredEntry};
use crate::store::accounts::{AccountKey, days};
use crate::store::models::Model;
use crate::store::observations::{self, Span};

/// For locked models.
pub async fn ledgers(
    conn: &mut PgConnection,
    changes: Vec<AccountChange>,
) -> sqlx::Result<Vec<AccountLedger>> {
    let models: Vec<_> = changes.iter().map(|change| &change.model).collect();
    let derivations = derivations(conn, &models, |model| model.progress.last_time()).await?;
    let mut found = related_entries(conn, &changes).await?;
    let ledger = |(change, derivation): (AccountChange, Derivation)| {
        let entries = keys_of(&change.model).map(|key| {
            let mut entries = found.remove(&key).unwrap_or_default();
            entries.sort_unstable_by_key(StoredEntry::key);
            entries.dedup_by_key(|it| it.serial);
            entries
        });
        AccountLedger::new(change, derivation, entries)
    };
    Ok(changes.into_iter().zip(derivations).map(ledger).collect())
}

/// The ends of these models' live accounts. The models must have been read first, so that a change which comes
/// between the reads leaves them at an old version.
pub async fn tails(conn: &mut PgConnection, models: &[&Model]) -> sqlx::Result<Vec<Tail>> {
    let posted_end = |model: &Model| {
        model.progress.backtest_end.filter(|_| !model.accounts.is_some_and(|it| it.derives(Phase::Backtest)))
    };
    let derivations = derivations(conn, models, posted_end).await?;
    let live_key = |model: &Model| keys_of(model)[Phase::Live as usize];
    let last_dates = models.iter().zip(&derivations).flat_map(|(model, derivation)| {
        spans_around(live_key(model), open_dates(&derivation.days[Phase::Live as usize]))
    });
    let mut found = entries::within(conn, &last_dates.collect::<Vec<_>>()).await?;
    let tail = |(model, derivation): (&&Model, Derivation)| {
        Tail::new(model, derivation, found.remove(&live_key(model)).unwrap_or_default())
    };
    Ok(models.iter().zip(derivations).filter_map(tail).collect())
}

/// In the order of [`Phase::ALL`].
pub fn keys_of(model: &Model) -> [AccountKey; 2] {
    [Phase::Backtest, Phase::Live].map(|account| AccountKey { model: model.key, account })
}

/// The accounts that a model has.
pub fn stored_keys(model: &Model) -> impl Iterator<Item = AccountKey> {
    let accounts = model.accounts.unwrap_or_default();
    let exist = [accounts.backtest_balance.is_some(), accounts.derives(Phase::Live)];
    keys_of(model).into_iter().zip(exist).filter_map(|(key, exists)| exists.then_some(key))
}

/// With each model's rows up to the time that `last_row` gives.
async fn derivations(
    conn: &mut PgConnection,
    models: &[&Model],
    last_row: fn(&Model) -> Option<Time>,
) -> sqlx::Result<Vec<Derivation>> {
    let spans: Vec<_> = models
        .iter()
        .filter_map(|model| Some(Span::between(model.key, Time::MIN, last_row(model)?)))
        .collect();
    let mut rows = observations::read(conn, &spans).await?;
    let accounts = models.iter().flat_map(|model| stored_keys(model)).map(|key| (key, ALL_TIMES.start));
    let mut days = days::read(conn, &accounts.collect::<Vec<_>>()).await?;
    let derivation = |model: &&Model| {
        let mut history = History::default();
        for stored in rows.remove(&model.key).unwrap_or_default() {
            if stored.phase == Phase::Live { &mut history.live } else { &mut history.backtest }
                .push(stored.row);
        }
        Derivation { days: keys_of(model).map(|key| days.remove(&key).unwrap_or_default()), history }
    };
    Ok(models.iter().map(derivation).collect())
}

/// The stored entries on or beside the dates of the changes, or with their ids. An entry that is found by its id
/// may leave its date, so the others of that date are read too.
async fn related_entries(
    conn: &mut PgConnection,
    changes: &[AccountChange],
) -> sqlx::Result<EntriesByAccount> {
    let (mut spans, mut ids, mut zones) = (Vec::new(), Vec::new(), HashMap::default());
    for change @ AccountChange { model, retracts, .. } in changes {
        for key in stored_keys(model) {
            let plans = || change.plans.iter().filter(|plan| plan.account == key.account);
            if change.is_rezoned || plans().any(|plan| plan.replaces) {
                spans.push((key, ALL_TIMES));
                continue;
            }
            let entries = || plans().flat_map(|plan| &plan.entries);
            let retracts = retracts.as_ref().filter(|_| key.account == Phase::Live);
            let times = entries().map(|entry| entry.time).chain(retracts.and_then(|it| it.time));
            spans.extend(spans_around(key, times.map(|time| model.settings.place(time))));
            let own_ids = entries().map(|it| (it.kind, &it.id)).chain(retracts.map(|it| (it.kind, &it.id)));
            ids.extend(own_ids.filter_map(|(kind, id)| Some((key, kind, id.as_deref()?))));
            zones.insert(key, model.settings.timezone);
        }
    }
    let mut found = entries::within(conn, &spans).await?;
    let all_found = found.iter().flat_map(|(key, entries)| entries.iter().map(|it| (*key, &it.entry)));
    let found_ids: HashSet<_> =
        all_found.filter_map(|(key, it)| Some((key, it.kind, it.id.as_deref()?))).collect();
    let sought = ids.into_iter().filter(|id| !found_ids.contains(id)).map(|(key, _, id)| (key, id));
    let elsewhere = entries::with_ids(conn, &sought.collect::<Vec<_>>()).await?;
    let their_dates = elsewhere
        .iter()
        .flat_map(|(key, entries)| spans_around(*key, entries.iter().map(|it| it.entry.date(zones[key]))));
    for (key, entries) in entries::within(conn, &their_dates.collect::<Vec<_>>()).await? {
        found.entry(key).or_default().extend(entries);
    }
    Ok(found)
}

/// Spans of stored time that hold every entry of these dates, in whatever zone it was written.
fn spans_around(key: AccountKey, dates: impl Iterator<Item = Time>) -> Vec<(AccountKey, Range<Time>)> {
    let mut spans: Vec<(AccountKey, Range<Time>)> = Vec::new();
    for date in BTreeSet::from_iter(dates.collect::<HashSet<_>>()) {
        let (start, end) = (Time(date.0 - Time::DAY), Time(date.0 + 2 * Time::DAY));
        match spans.last_mut() {
            Some((_, last)) if last.end >= start => last.end = end,
            _ => spans.push((key, start..end)),
        }
    }
    spans
}
