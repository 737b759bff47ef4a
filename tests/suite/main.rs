//! Tests through the public interfaces, in one binary so that they link once.

mod alerts;
mod api;
mod serve;
mod support;
mod faults;
mod monitoring;
mod storage;
