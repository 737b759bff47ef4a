//! What a file would do to the models: one pure plan for `check`, `import`, `apply`, REST and the dashboard.
//!
//! [`Contents::read`] says which models a file is about. [`ModelPlan::new`] then lays each one's part over
//! what is stored, and either refuses it or says what would change. Nothing here stores anything.

mod accounts;
mod alignment;
mod companion;
mod contents;
mod description;
mod guards;
mod options;
mod plan;
mod settings;
mod setup;
mod split;
mod stored;
mod versions;

pub use accounts::{
    AccountPlan, Balances, EntrySource, EntryWriter, Matcher, check_balance_is_kept, settings_for_freqtrade,
};
pub use contents::{Contents, ModelContents, has_phases};
pub use guards::{archived, check_meaning_is_kept};
pub use options::{ImportOptions, Source, parse_summary, parse_version, setting_from_text};
pub use plan::{BacktestChange, ModelPlan, plan_all};
pub use setup::{SETUP_COLUMN, is_setup_column};
pub use stored::StoredModel;
pub use versions::{VersionPlan, is_named, period_start};
