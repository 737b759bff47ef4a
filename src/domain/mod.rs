//! Validated types that every other module speaks in.

/// Defines an enum whose variants are fixed words, spelt the same in JSON, TOML, SQL and flags.
// A word is matched as `tt` because utoipa cannot see a `literal`, and would list the variants' names.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident, $field:literal { $($(#[$doc:meta])* $variant:ident = $word:tt,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::domain::Refusal;

            #[inline]
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                // A file's words are mostly spelt just so, millions of times.
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Self::loosely(text),
                }
            }
        }

        impl $name {
            #[inline(never)]
            fn loosely(text: &str) -> Result<Self, $crate::domain::Refusal> {
                let found = Self::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| {
                    $crate::domain::Refusal::invalid("unknown_word", concat!("unknown ", $field))
                        .field($field)
                        .value(text)
                        .remedy(format!("use one of {}", [$($word),+].join(", ")))
                })
            }
        }
    };
}
pub(crate) use words;

/// Describes to OpenAPI a type that is written as a string.
macro_rules! text_schema {
    ($name:ident, $examples:expr) => {
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::String)
                    .examples($examples)
                    .into()
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}

mod account;
mod counting;
mod currency;
mod entry;
mod event;
mod model;
mod period;
mod price;
mod refusal;
mod remedy;
mod role;
mod row;
mod settings;
mod status;
mod time;
mod version;

pub use account::{Account, AccountActivity, AccountDay, CashFlow, Mark, StoredAccounts, Trade, TradeTotals};
pub use counting::{count, counted};
pub use currency::Currency;
pub use entry::{AccountEntry, EntryIdentity, EntryKind};
pub use event::{Event, EventData, EventType};
pub use model::{BacktestSummary, History, JudgedReturn, Kind, ModelId, Outcomes, Units, policy_name};
pub use period::Period;
pub use price::{Bar, Prices};
pub use refusal::{Refusal, RefusalKind};
pub(crate) use remedy::remedy;
pub use remedy::{Choice, Interface, Remedy, RemedyPart};
pub use role::Role;
pub use row::{AfterScoring, Arrival, Number, Phase, Row, RowField, Symbol, Tags};
pub use settings::{Settings, WEIGHTS, plain_text, within};
pub use status::{Action, Decision, DecisionAction, Reason, Status, Transition};
pub use time::{PeriodTime, Stamp, Time};
pub use version::{Era, OwnBacktest, OwnBacktestRows, Version};
