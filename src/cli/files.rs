//! Files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use memmap2::Mmap;

use crate::domain::{ModelId, Refusal};
use crate::input::{self, Limits};
use crate::rules::Policy;

/// A larger file is mapped, which spares copying it and as much fresh memory.
const MOST_COPIED_BYTES: u64 = 8 << 20;

/// `-` is standard input.
pub fn read_file(path: &Path) -> Result<Bytes, Refusal> {
    let bytes = if path == "-" { copy(io::stdin().lock()) } else { File::open(path).and_then(read_opened) };
    bytes.map_err(|error| Refusal::invalid("unreadable_file", format!("cannot be read: {error}")))
}

fn read_opened(file: File) -> io::Result<Bytes> {
    match file.metadata()?.len() {
        size if size > Limits::LOCAL.bytes as u64 => Err(io::Error::other("it is larger than 4 GiB")),
        ..=MOST_COPIED_BYTES => copy(file),
        // SAFETY: nothing here writes to the file. Like any reader, this one needs other programs to
        // leave it alone meanwhile; one that cuts it short ends the command with a bus error.
        _ => unsafe { Mmap::map(&file) }.map(Bytes::from_owner),
    }
}

fn copy(stream: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    // One byte over the limit is enough for the reader to refuse.
    stream.take(Limits::LOCAL.bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// A shipped policy by name, or a TOML file.
pub fn load_policy(name_or_path: &str) -> anyhow::Result<Arc<Policy>> {
    if let Some(policy) = Policy::shipped(name_or_path) {
        return Ok(policy);
    }
    let path = Path::new(name_or_path);
    let parse = || {
        let shipped = format!("give {} or the path of a TOML file", Policy::SHIPPED.join(", "));
        let bytes = read_file(path).map_err(|refusal| refusal.remedy(shipped))?;
        Policy::parse(id_from_path(path).as_str(), &input::decode_text(&bytes)?)
    };
    Ok(Arc::new(parse().with_context(|| format!("policy {name_or_path}"))?))
}

/// A file's name, without its extensions, as an id.
pub fn id_from_path(path: &Path) -> ModelId {
    input::model_id_of_file(path).unwrap_or_else(|| "model".parse().expect("this is an id"))
}

pub fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}
