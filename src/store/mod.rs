//! All SQL. Functions take a connection, and the service decides what shares a transaction.

pub mod audit;
mod columns;
mod db;
pub mod deliveries;
pub mod keys;
pub mod outbox;
pub mod private_postgres;
pub mod sessions;
pub mod webhooks;

pub use columns::ModelKey;
pub use db::{Db, is_transient};

/// The oldest Postgres that the schema is written for.
pub const OLDEST_POSTGRES: u32 = 15;
