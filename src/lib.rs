//! A live model-decay monitor. `docs/architecture.md` maps the modules.

pub mod domain;

pub mod metrics;

pub mod rules;

pub mod stats;
