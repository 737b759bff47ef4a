//! What an export carries besides rows. It travels as JSON in a last column, so that the file stays a CSV.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::{BacktestSummary, ModelId, Refusal, Settings};
use crate::input::{self, Limits, ReadOptions, Upload};
use crate::rules::Policy;
use crate::store::decisions::RecordedDecision;

pub const COLUMN: &str = "edgewatch_setup";
const GZIP: [u8; 2] = [0x1f, 0x8b];
/// Enough of a file to hold the header of an export with every tag that it may have.
const HEADER_BYTES: usize = 1 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    pub models: BTreeMap<ModelId, ModelSetup>,
    /// The TOML of the stored policies that the models are under, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub policies: BTreeMap<String, String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSetup {
    /// Those that differ from the defaults.
    pub settings: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<BacktestSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<RecordedDecision>,
}

/// The keys to send so that `old` becomes `new`.
pub fn changes(old: &Settings, new: &Settings) -> Map<String, Value> {
    let (old, mut new) = (old.to_map(), new.to_map());
    new.retain(|key, value| old[key] != *value);
    new
}

/// The setup in a file, and whether the file has rows as well.
struct Found {
    setup: Setup,
    has_rows: bool,
}

/// Reads any file of rows. Only an export has a setup, and only one of models with no rows has nothing else.
pub fn read_rows(bytes: &[u8], mut options: ReadOptions) -> Result<(Option<Upload>, Setup), Refusal> {
    let Some(Found { setup, has_rows }) = Setup::find(bytes)? else {
        let upload = input::read(bytes, &options)?;
        if upload.layout.columns.iter().any(|column| column.name == COLUMN) {
            return Err(damaged("the file has been saved in another form"));
        }
        return Ok((Some(upload), Setup::default()));
    };
    if !has_rows {
        return Ok((None, setup));
    }
    options.columns.push(format!("ignore={COLUMN}").parse()?);
    let mut upload = input::read(bytes, &options)?;
    let own_column = upload.layout.columns.iter_mut().filter(|column| column.name == COLUMN);
    own_column.for_each(|column| column.read_as = Some("settings".into()));
    upload.layout.notes.retain(|note| !note.ends_with(&format!(": `{COLUMN}`.")));
    Ok((Some(upload), setup))
}

impl Setup {
    pub fn absorb(&mut self, other: Self) {
        self.models.extend(other.models);
        self.policies.extend(other.policies);
    }

    /// A shipped policy, or one that came with the export.
    pub fn policy(&self, name: &str) -> Result<Arc<Policy>, Refusal> {
        match self.policies.get(name) {
            Some(source) => Policy::parse(name, source).map(Arc::new),
            None => Policy::shipped(name).ok_or_else(|| damaged(format!("the policy `{name}` is missing"))),
        }
    }

    /// Nothing unless the file is an export that is still text.
    fn find(file: &[u8]) -> Result<Option<Found>, Refusal> {
        let unpacked;
        let mut bytes = file;
        if file.starts_with(&GZIP) {
            if !names_the_column(&unpack(file, HEADER_BYTES)) {
                return Ok(None);
            }
            unpacked = unpack(file, Limits::LOCAL.bytes);
            bytes = &unpacked;
        }
        if !names_the_column(bytes) {
            return Ok(None);
        }
        Self::read(&input::decode_text(bytes)?).map(Some)
    }

    fn read(text: &str) -> Result<Found, Refusal> {
        // A spreadsheet may have saved the file with another separator.
        let before = text.split(COLUMN).next().unwrap_or_default().trim_end_matches('"');
        let mut reader = csv::ReaderBuilder::new();
        let mut reader = reader
            .delimiter(before.bytes().last().unwrap_or(b','))
            .flexible(true)
            .from_reader(text.as_bytes());
        let header = reader.headers().map_err(damaged)?;
        let place = |name| {
            header.iter().position(|cell| cell == name).ok_or_else(|| damaged("the header has changed"))
        };
        let (setup_at, time_at) = (place(COLUMN)?, place("time")?);
        let mut found = Found { setup: Self::default(), has_rows: false };
        let mut record = csv::ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(damaged)? {
            found.has_rows |= record.get(time_at).is_some_and(|time| !time.is_empty());
            if let Some(cell) = record.get(setup_at).filter(|cell| !cell.is_empty()) {
                let line = record.position().map_or(0, csv::Position::line);
                found.setup.absorb(serde_json::from_slice(cell).map_err(|error| damaged(error).line(line))?);
            }
        }
        Ok(found)
    }
}

fn names_the_column(bytes: &[u8]) -> bool {
    let header =
        bytes[..bytes.len().min(HEADER_BYTES)].split(|&byte| byte == b'\n').next().unwrap_or_default();
    memchr::memmem::find(header, COLUMN.as_bytes()).is_some()
}

/// As much as unpacks. The reader of rows says what is wrong with a broken file.
fn unpack(file: &[u8], most: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::MultiGzDecoder::new(file).take(most as u64).read_to_end(&mut bytes).ok();
    bytes
}

fn damaged(cause: impl std::fmt::Display) -> Refusal {
    Refusal::invalid("invalid_setup", format!("the export's settings cannot be read: {cause}"))
        .field(COLUMN)
        .remedy("import the CSV as it was exported, or delete that column and give the settings as flags")
}
