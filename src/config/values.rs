//! The kinds of value that settings take.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

/// Above zero, which would spin a loop, and below what would overflow a deadline.
const SECONDS: RangeInclusive<f64> = 0.001..=366.0 * 86_400.0;

/// Text that is kept out of logs.
#[derive(Clone, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.trim()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

fn duration<E: Error>(seconds: f64) -> Result<Duration, E> {
    if SECONDS.contains(&seconds) {
        return Ok(Duration::from_secs_f64(seconds));
    }
    Err(E::custom(format!("expected seconds from {} to {}, not {seconds}", SECONDS.start(), SECONDS.end())))
}

pub fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    duration(f64::deserialize(input)?)
}

pub fn seconds_list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Duration>, D::Error> {
    Vec::deserialize(input)?.into_iter().map(duration).collect()
}

pub fn optional_web_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Url>, D::Error> {
    let url = Url::parse(&String::deserialize(input)?).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Some).ok_or_else(|| Error::custom("expected a URL that starts with http:// or https://"))
}
