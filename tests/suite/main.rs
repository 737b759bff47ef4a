//! Tests through the public interfaces, in one binary so that they link once.

mod alerts;
mod api;
mod faults;
mod monitoring;
mod dashboard;
mod serve;
mod storage;
mod support;
