//! The sums of each date of an account.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row as _};

use super::{AccountKey, Dates};
use crate::domain::{AccountDay, Time, TradeTotals};
use crate::store::batch::Batch;
use crate::store::column;

/// Each account's days from the date given on, in order.
pub async fn read(
    conn: &mut PgConnection,
    wanted: &[(AccountKey, Time)],
) -> sqlx::Result<HashMap<AccountKey, Vec<AccountDay>>> {
    let mut found = HashMap::<_, Vec<_>>::default();
    if wanted.is_empty() {
        return Ok(found);
    }
    // The inner ORDER BY also keeps this a loop of index scans, whatever the planner believes of sizes.
    let sql = "SELECT u.model, u.live, d.*
               FROM unnest($1::int[], $2::bool[], $3::timestamptz[]) AS u (model, live, since)
               CROSS JOIN LATERAL (
                   SELECT date, trades, wins, losses, won, lost, deposits, withdrawals, marked, unmarked_profit
                   FROM account_days WHERE model = u.model AND live = u.live AND date >= u.since ORDER BY date) d";
    let query =
        sqlx::query(sql).bind(column(wanted, |it| it.0.model)).bind(column(wanted, |it| it.0.is_live()));
    let mut rows = query.bind(column(wanted, |it| it.1)).fetch(conn);
    while let Some(row) = rows.try_next().await? {
        found.entry(AccountKey::from_columns(row.try_get(0)?, row.try_get(1)?)).or_default().push(day(&row)?);
    }
    Ok(found)
}

/// Takes the columns by their places: finding them by name would double the time.
fn day(row: &PgRow) -> sqlx::Result<AccountDay> {
    let count = |place: usize| row.try_get(place).map(i32::cast_unsigned);
    Ok(AccountDay {
        date: row.try_get(2)?,
        trades: TradeTotals {
            count: count(3)?,
            wins: count(4)?,
            losses: count(5)?,
            won: row.try_get(6)?,
            lost: row.try_get(7)?,
        },
        deposits: row.try_get(8)?,
        withdrawals: row.try_get(9)?,
        marked: row.try_get(10)?,
        unmarked_profit: row.try_get(11)?,
    })
}

/// Stores these days, in place of any sums of their dates.
pub async fn save(conn: &mut PgConnection, days: &[(AccountKey, AccountDay)]) -> sqlx::Result<()> {
    if days.is_empty() {
        return Ok(());
    }
    let mut batch = Batch::for_locked();
    add_to(&mut batch, days, Dates::SomeStored);
    batch.run(conn).await.map(drop)
}

pub(super) fn add_to(batch: &mut Batch, days: &[(AccountKey, AccountDay)], dates: Dates) {
    let replacing = "ON CONFLICT (model, live, date) DO UPDATE
        SET trades = excluded.trades, wins = excluded.wins, losses = excluded.losses, won = excluded.won,
            lost = excluded.lost, deposits = excluded.deposits, withdrawals = excluded.withdrawals,
            marked = excluded.marked, unmarked_profit = excluded.unmarked_profit";
    batch.insert("account_days", days, dates.on_conflict(replacing), |columns| {
        columns
            .add("model", |(key, _)| key.model)
            .add("live", |(key, _)| key.is_live())
            .add("date", |(_, day)| day.date)
            .add("trades", |(_, day)| day.trades.count.cast_signed())
            .add("wins", |(_, day)| day.trades.wins.cast_signed())
            .add("losses", |(_, day)| day.trades.losses.cast_signed())
            .add("won", |(_, day)| day.trades.won)
            .add("lost", |(_, day)| day.trades.lost)
            .add("deposits", |(_, day)| day.deposits)
            .add("withdrawals", |(_, day)| day.withdrawals)
            .add_optional("marked", |(_, day)| day.marked)
            .add("unmarked_profit", |(_, day)| day.unmarked_profit);
    });
}

pub async fn delete(conn: &mut PgConnection, key: AccountKey, dates: &[Time]) -> sqlx::Result<()> {
    if dates.is_empty() {
        return Ok(());
    }
    let sql = "DELETE FROM account_days WHERE model = $1 AND live = $2 AND date = ANY($3)";
    sqlx::query(sql).bind(key.model).bind(key.is_live()).bind(dates).execute(conn).await.map(drop)
}
