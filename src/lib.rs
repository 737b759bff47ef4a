//! A live model-decay monitor. `docs/architecture.md` maps the modules.

pub mod cli;
pub mod config;
pub mod demo;
pub mod domain;
mod http;
pub mod input;
pub mod metrics;
pub mod notify;
mod report;
pub mod rules;
mod service;
pub mod stats;
pub mod store;
