//! Lays a file and the environment over the compiled-in defaults.

use std::path::Path;

use anyhow::Context;
use config::{File, FileFormat, Value};

use super::Config;
use crate::input::decode_text;

pub const DEFAULTS: &str = include_str!("../../config/default.toml");

/// Other `EDGEWATCH_` variables with no section belong to the command line, such as `EDGEWATCH_KEY`.
const TOP_LEVEL_KEYS: [&str; 4] = ["listen", "public_url", "data_dir", "admin_key"];

impl Config {
    /// Reads `file`, if given, and this process's environment.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let read = |path: &Path| {
            let text = || anyhow::Ok(decode_text(&std::fs::read(path)?)?.into_owned());
            text().with_context(|| format!("cannot read {}", path.display()))
        };
        let text = file.map(read).transpose()?.unwrap_or_default();
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self::layered(&text, variables).context("bad configuration")
    }

    fn layered(file: &str, variables: impl Iterator<Item = (String, String)>) -> anyhow::Result<Self> {
        let mut builder = config::Config::builder()
            .add_source(File::from_str(DEFAULTS, FileFormat::Toml))
            .add_source(File::from_str(file, FileFormat::Toml));
        let mut variables: Vec<_> = variables.filter(|(_, value)| !value.trim().is_empty()).collect();
        // Sorted, so that EDGEWATCH_DATABASE__URL always wins over DATABASE_URL.
        variables.sort();
        for (name, text) in variables {
            if let Some(key) = key_of(&name) {
                let value = value_of(&key, &text);
                builder = builder.set_override(key, value)?;
            }
        }
        Ok(builder.build()?.try_deserialize()?)
    }
}

fn key_of(variable: &str) -> Option<String> {
    if variable == "DATABASE_URL" {
        return Some("database.url".to_owned());
    }
    let key = variable.strip_prefix("EDGEWATCH_")?.to_lowercase().replace("__", ".");
    (key.contains('.') || TOP_LEVEL_KEYS.contains(&key.as_str())).then_some(key)
}

fn value_of(key: &str, text: &str) -> Value {
    if key != "webhooks.retry_seconds" {
        return text.into();
    }
    let items = text.split(['[', ']', ',', ' ']).filter(|item| !item.is_empty());
    items.collect::<Vec<_>>().into()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Config::layered(file, variables).map_err(|error| error.to_string())
    }

    #[test]
    fn the_environment_overrides_the_file_and_the_file_the_defaults() {
        let file = "listen = '0.0.0.0:1'\n[log]\nlevel = 'debug'";
        let variables = [
            ("EDGEWATCH_LISTEN", "[::1]:2"),
            ("EDGEWATCH_WEBHOOKS__RETRY_SECONDS", "[0.5, 2]"),
            ("EDGEWATCH_DATABASE__POOL_SIZE", "3"),
            ("EDGEWATCH_KEY", "for the command line"),
            ("DATABASE_URL", ""),
        ];
        let config = load(file, &variables).unwrap();
        assert_eq!(config.listen, "[::1]:2");
        assert_eq!(config.log.level, "debug");
        assert_eq!(config.webhooks.retries, [Duration::from_millis(500), Duration::from_secs(2)]);
        assert_eq!(config.database.pool_size.get(), 3);
        assert!(config.database.url.is_none());
    }

    #[test]
    fn a_misspelt_key_or_a_bad_value_is_named() {
        assert!(load("[log]\nlevle = 'debug'", &[]).unwrap_err().contains("levle"));
        assert!(load("", &[("EDGEWATCH_LOG__LEVLE", "debug")]).unwrap_err().contains("levle"));
        assert!(load("[scheduler]\ninterval_seconds = 0", &[]).unwrap_err().contains("interval_seconds"));
        assert!(load("public_url = 'example.com:80'", &[]).unwrap_err().contains("public_url"));
    }

    #[test]
    fn the_default_retries_start_within_seconds_and_last_three_days() {
        let webhooks = load("", &[]).unwrap().webhooks;
        assert!(webhooks.retries[0] <= Duration::from_secs(5));
        assert_eq!(webhooks.give_up, Duration::from_hours(72));
    }
}
