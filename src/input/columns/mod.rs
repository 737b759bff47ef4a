//! Finds the header and decides what each column means.

mod choice;
mod claims;
mod doubts;
mod header;
mod name;
mod plan;
mod series;

pub use choice::{ANY_COLUMN, ColumnChoice, choice, listed, only_candidate};
pub use claims::no_rows;
pub use header::Header;
pub use name::{Field, Name, key, says, says_own};
pub use plan::{Curve, Doubts, Plan, Series, Slot, Target};
