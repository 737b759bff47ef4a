//! Tests through the public interfaces, in one binary so that they link once.

mod alerts;
mod api;
mod budget;
mod check;
mod dashboard;
mod faults;
mod input;
mod monitoring;
mod remote;
mod serve;
mod simulated;
mod storage;
mod support;
mod tradingview;
