//! Tables and tests that are too costly to run at every period, made once for a report.

mod breakdown;
mod cohort;
mod comparison;
mod tables;

pub use breakdown::{Breakdown, Group};
pub use cohort::{Cohort, CohortModel, Importance, Learner, Relation, Selection, TopTen};
pub use comparison::{Comparison, Contender, Pair};
pub use tables::*;
