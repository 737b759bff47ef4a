//! A live model-decay monitor. `docs/architecture.md` maps the modules.

pub mod cli;

pub mod config;

pub mod demo;
pub mod domain;

pub mod input;

pub mod http;

pub mod metrics;

pub mod notify;

pub mod report;

pub mod rules;

pub mod service;

pub mod stats;

pub mod store;
