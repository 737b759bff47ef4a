//! JSON bodies that are not rows.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::formats::{decode_text, parse_relaxed, syntax_refusal};
use crate::domain::{BacktestSummary, Refusal};

/// A summary is a few numbers, so a longer body need not be searched for one.
const MAX_SUMMARY_BYTES: usize = 4096;

/// Reads one JSON value, naming the line or the field that is at fault.
pub fn read_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    parse_relaxed(&decode_text(bytes)?, |text| {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let value = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
            let refusal = if error.inner().is_data() {
                Refusal::invalid("invalid_body", error.inner().to_string())
            } else {
                syntax_refusal(text, 1, error.inner())
            };
            if error.path().iter().next().is_some() {
                refusal.field(error.path().to_string())
            } else {
                refusal
            }
        })?;
        deserializer.end().map_err(|error| syntax_refusal(text, 1, &error))?;
        Ok(value)
    })
}

/// The summary, if the body is `{"summary": …}` rather than rows.
pub fn read_summary(bytes: &[u8]) -> Result<Option<BacktestSummary>, Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        summary: BacktestSummary,
    }

    let is_summary = |text: &str| {
        text.trim_start().starts_with('{') && text.contains(r#""summary""#) && !text.contains(r#""time""#)
    };
    if bytes.len() > MAX_SUMMARY_BYTES || !decode_text(bytes).is_ok_and(|text| is_summary(&text)) {
        return Ok(None);
    }
    let Body { summary } = read_json(bytes)?;
    summary.validate()?;
    Ok(Some(summary))
}
