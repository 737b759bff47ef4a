//! Tests through the public interfaces, in one binary so that they link once.

mod alerts;
mod serve;
mod support;
mod api;
