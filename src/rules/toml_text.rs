//! TOML as people paste it, for policies, their examples and fleet files.

use crate::domain::Refusal;

pub fn line_at(source: &str, offset: usize) -> u64 {
    1 + source.bytes().take(offset).filter(|byte| *byte == b'\n').count() as u64
}

/// Reads TOML, and says on which line it went wrong.
pub fn read_toml<T: serde::de::DeserializeOwned>(code: &'static str, source: &str) -> Result<T, Refusal> {
    if let Ok(value) = toml::from_str(source) {
        return Ok(value);
    }
    // Pasting adds code fences, no-break spaces and bare carriage returns. Each byte keeps its place.
    let tidy =
        source.replace("\r\n", " \n").replace('\r', "\n").replace('\u{a0}', "  ").replace("```", "###");
    let source = tidy.as_str();
    toml::from_str(source).map_err(|error| {
        let line = line_at(source, error.span().map_or(0, |span| span.start));
        Refusal::invalid(code, error.message())
            .line(line)
            .value(source.lines().nth(line as usize - 1).unwrap_or_default().trim())
    })
}
