//! Files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use rayon::prelude::*;

use crate::domain::{ModelId, Refusal};
use crate::input::{self, Limits};
use crate::rules::Policy;

/// A larger file is read in parts, side by side.
const PART_BYTES: usize = 8 << 20;

/// `-` is standard input.
pub fn read_file(path: &Path) -> Result<Vec<u8>, Refusal> {
    let bytes =
        if path == "-" { read_stream(io::stdin().lock()) } else { File::open(path).and_then(read_opened) };
    bytes.map_err(|error| Refusal::invalid("unreadable_file", format!("cannot be read: {error}")))
}

fn read_opened(file: File) -> io::Result<Vec<u8>> {
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    if size > Limits::LOCAL.bytes {
        return Err(io::Error::other("it is larger than 4 GiB"));
    }
    if size <= PART_BYTES {
        return read_stream(file);
    }
    let mut bytes = vec![0; size];
    let parts = bytes.par_chunks_mut(PART_BYTES).enumerate();
    parts.try_for_each(|(index, part)| file.read_exact_at(part, (index * PART_BYTES) as u64))?;
    Ok(bytes)
}

fn read_stream(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // One byte over the limit is enough for the reader to refuse.
    stream.take(Limits::LOCAL.bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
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
