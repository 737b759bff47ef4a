//! Structured logs, on standard error.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;

use crate::config::{Log, LogFormat};
use crate::domain::Refusal;

pub fn install(log: &Log) -> Result<(), Refusal> {
    // Libraries log URLs at `debug`, and a chat's URL is a credential: a bare level is for our own lines.
    let filter = match log.level.parse::<tracing::Level>() {
        Ok(level) => format!("{},edgewatch={level}", level.min(tracing::Level::WARN)),
        Err(_) if log.level.contains('=') => log.level.clone(),
        Err(_) => return Err(bad_level(log)),
    };
    let filter = EnvFilter::try_new(filter).map_err(|_| bad_level(log))?;
    let terminal = io::stderr().is_terminal();
    // A closed log must not stop the service, and reporting that would write to it again.
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).log_internal_errors(false).with_writer(io::stderr);
    if log.format == LogFormat::Json || (log.format == LogFormat::Auto && !terminal) {
        logs.json().flatten_event(true).init();
    } else {
        logs.with_ansi(terminal).with_target(false).init();
    }
    Ok(())
}

fn bad_level(log: &Log) -> Refusal {
    Refusal::invalid("invalid_config", "not a log level")
        .field("log.level")
        .value(&log.level)
        .remedy("use error, warn, info or debug, or a filter such as info,sqlx=debug")
}
