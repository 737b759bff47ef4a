//! Accounts: their entries as they came, the sums of each date, and the rows derived from those.

pub mod companions;
pub mod days;
pub mod entries;

use sqlx::PgConnection;
use sqlx::types::Json;

use self::entries::StoredEntry;
use super::batch::Written;
use super::observations::{self, Append};
use super::{ModelKey, column};
use crate::domain::{AccountDay, Phase, StoredAccounts, Time};

/// A model's live account, or the account of its backtest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AccountKey {
    pub model: ModelKey,
    pub account: Phase,
}

impl AccountKey {
    fn from_columns(model: ModelKey, live: bool) -> Self {
        Self { model, account: if live { Phase::Live } else { Phase::Backtest } }
    }

    fn is_live(self) -> bool {
        self.account == Phase::Live
    }
}

/// Whether the sums and rows to be written may take the place of stored ones. Looking for those costs a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dates {
    AllNew,
    SomeStored,
}

impl Dates {
    pub(super) fn on_conflict(self, replacing: &str) -> &str {
        if self == Self::SomeStored { replacing } else { "" }
    }
}

/// New entries at the end of live accounts, with the sums and the rows of their dates, in one
/// [guarded](super::batch::Batch::guarded) statement. It fails as a whole if an entry's id is taken.
pub async fn append(
    conn: &mut PgConnection,
    rows: &[Append],
    entries: &[(AccountKey, &StoredEntry)],
    days: &[(AccountKey, AccountDay)],
    dates: Dates,
) -> sqlx::Result<Vec<Written>> {
    let mut batch = observations::derived(rows, dates);
    entries::add_to(&mut batch, entries);
    days::add_to(&mut batch, days, dates);
    batch.run(conn).await
}

/// For locked models.
pub async fn save(
    conn: &mut PgConnection,
    models: &[(ModelKey, Option<StoredAccounts>)],
) -> sqlx::Result<()> {
    if models.is_empty() {
        return Ok(());
    }
    let sql =
        "UPDATE models m SET accounts = u.accounts FROM unnest($1::int[], $2::jsonb[]) AS u (key, accounts)
               WHERE m.key = u.key AND m.key = ANY($1)";
    let query = sqlx::query(sql).bind(column(models, |it| it.0)).bind(column(models, |it| it.1.map(Json)));
    query.execute(conn).await.map(drop)
}

/// Removes one account's entries and sums.
pub async fn delete(conn: &mut PgConnection, key: AccountKey) -> sqlx::Result<()> {
    for sql in [
        "DELETE FROM account_entries WHERE model = $1 AND live = $2",
        "DELETE FROM account_days WHERE model = $1 AND live = $2",
    ] {
        sqlx::query(sql).bind(key.model).bind(key.is_live()).execute(&mut *conn).await?;
    }
    Ok(())
}

/// Removes the rows of each model and phase from a date on.
pub async fn delete_rows(conn: &mut PgConnection, cuts: &[(ModelKey, Phase, Time)]) -> sqlx::Result<()> {
    let Some(earliest) = cuts.iter().map(|cut| cut.2).min() else { return Ok(()) };
    // The last line bounds the scan, whichever join the planner picks. Its subquery keeps Citus from routing
    // the statement to one worker, and committing there before the coordinator.
    let sql = "DELETE FROM observation_log o
               USING unnest($1::int[], $2::bool[], $3::timestamptz[]) AS u (model, live, since)
               WHERE o.model = u.model AND o.live = u.live AND o.time >= u.since
                 AND o.model = ANY(ARRAY(SELECT unnest($1::int[]))) AND o.time >= $4";
    let query =
        sqlx::query(sql).bind(column(cuts, |cut| cut.0)).bind(column(cuts, |cut| cut.1 == Phase::Live));
    query.bind(column(cuts, |cut| cut.2)).bind(earliest).execute(conn).await.map(drop)
}
