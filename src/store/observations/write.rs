//! Appends rows to the log, and moves their models' versions in the same transaction.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use sqlx::types::Json;

use super::{COLUMNS, LABEL_COLUMNS, StoredRow};
use crate::domain::{Arrival, Phase, Row, RowField, Tags, Time};
use crate::store::ModelKey;
use crate::store::accounts::Dates;
use crate::store::batch::{Advance, Batch, Written};
use crate::store::columns::POSTGRES_EPOCH;
use crate::store::progress::Progress;

/// Fewer rows go faster inside the statement that moves the versions than by a COPY of their own.
const COPY_FROM_ROWS: usize = 500;
const COPY_CHUNK_BYTES: usize = 64 << 10;

/// New entries for one model.
#[derive(Debug)]
pub struct Append {
    pub model: ModelKey,
    /// Its progress with the entries counted in, but still at the version that they were judged against.
    pub progress: Progress,
    pub changed_from: Time,
    pub entries: Vec<StoredRow>,
}

/// One [guarded](Batch::guarded) statement.
pub async fn append(conn: &mut PgConnection, appends: &[Append]) -> sqlx::Result<Vec<Written>> {
    with_rows(appends, "").run(conn).await
}

/// A guarded statement for the derived rows of accounts.
pub(in crate::store) fn derived(appends: &[Append], dates: Dates) -> Batch {
    let replacing = "ON CONFLICT (model, time, symbol, revision) DO UPDATE SET realised = excluded.realised";
    with_rows(appends, dates.on_conflict(replacing))
}

/// For models that this transaction has locked.
pub async fn append_in_bulk(conn: &mut PgConnection, appends: &[Append]) -> sqlx::Result<()> {
    if appends.is_empty() {
        return Ok(());
    }
    let written = if appends.iter().map(|append| append.entries.len()).sum::<usize>() < COPY_FROM_ROWS {
        append(conn, appends).await?
    } else {
        copy(conn, appends).await?;
        advancing(appends).run(conn).await?
    };
    if written.len() < appends.len() { Err(sqlx::Error::RowNotFound) } else { Ok(()) }
}

/// For a key that is no model's, and so has no progress to move.
pub async fn copy_backtest(conn: &mut PgConnection, key: ModelKey, rows: Vec<Row>) -> sqlx::Result<()> {
    let entries =
        rows.into_iter().map(|row| StoredRow { row, phase: Phase::Backtest, revision: 0 }).collect();
    copy(conn, &[Append { model: key, progress: Progress::default(), changed_from: Time::MIN, entries }])
        .await
}

fn advancing(appends: &[Append]) -> Batch {
    let advance = |&Append { model, progress, changed_from, ref entries }| {
        let has_live_rows = entries.last().is_some_and(|last: &StoredRow| last.phase == Phase::Live);
        Advance { model, progress, changed_from, has_live_rows }
    };
    Batch::guarded(&appends.iter().map(advance).collect::<Vec<_>>())
}

fn with_rows(appends: &[Append], on_conflict: &str) -> Batch {
    let entries: Vec<_> =
        appends.iter().flat_map(|append| append.entries.iter().map(|entry| (append.model, entry))).collect();
    let mut batch = advancing(appends);
    batch.insert("observation_log", &entries, on_conflict, |columns| {
        columns
            .add("model", |(model, _)| *model)
            .add("revision", |(_, entry)| entry.revision)
            .add("time", |(_, entry)| entry.row.time)
            .add("live", |(_, entry)| entry.phase == Phase::Live)
            .add_optional("late", |(_, entry)| is_late(entry.row.arrival))
            .add("symbol", |(_, entry)| entry.row.symbol.as_str())
            .add_optional("tags", |(_, entry)| tag_map(&entry.row.tags).map(Json));
        for field in RowField::ALL {
            columns.add_optional(field.name(), |(_, entry)| entry.row[field].get());
        }
    });
    batch
}

async fn copy(conn: &mut PgConnection, appends: &[Append]) -> sqlx::Result<()> {
    let sql = format!("COPY observation_log ({}) FROM STDIN (FORMAT binary)", *COLUMNS);
    let mut copy = conn.copy_in_raw(&sql).await?;
    // The signature, no flags, and no header extension.
    let mut chunk = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0".to_vec();
    for append in appends {
        for entry in &append.entries {
            encode(&mut chunk, append.model, entry);
            if chunk.len() >= COPY_CHUNK_BYTES {
                copy.send(chunk.as_slice()).await?;
                chunk.clear();
            }
        }
    }
    chunk.extend((-1i16).to_be_bytes());
    copy.send(chunk).await?;
    copy.finish().await.map(drop)
}

/// One tuple of binary COPY, in the order of [`COLUMNS`].
fn encode(out: &mut Vec<u8>, model: ModelKey, StoredRow { row, phase, revision }: &StoredRow) {
    fn field(out: &mut Vec<u8>, value: Option<impl AsRef<[u8]>>) {
        let value = value.as_ref().map(AsRef::as_ref);
        out.extend(value.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        out.extend_from_slice(value.unwrap_or_default());
    }
    out.extend(((LABEL_COLUMNS.len() + RowField::ALL.len()) as i16).to_be_bytes());
    field(out, Some(model.0.to_be_bytes()));
    field(out, Some(revision.to_be_bytes()));
    field(out, Some((row.time.0 - POSTGRES_EPOCH).to_be_bytes()));
    field(out, Some([u8::from(*phase == Phase::Live)]));
    field(out, is_late(row.arrival).map(|late| [u8::from(late)]));
    field(out, Some(row.symbol.as_str()));
    // Binary jsonb is its text after a version byte.
    field(out, tag_map(&row.tags).map(|tags| format!("\u{1}{}", serde_json::json!(tags))));
    for number in RowField::ALL {
        field(out, row[number].get().map(f64::to_be_bytes));
    }
}

fn is_late(arrival: Arrival) -> Option<bool> {
    (arrival != Arrival::Unknown).then_some(arrival == Arrival::Late)
}

fn tag_map(tags: &Tags) -> Option<BTreeMap<&str, &str>> {
    (!tags.is_empty()).then(|| tags.iter().collect())
}
