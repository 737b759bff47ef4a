//! The currency that an account's entries name.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Choice, Refusal, remedy};

/// A code such as `USD` or `USDT`, in capitals and padded with spaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Currency([u8; 4]);

impl Currency {
    /// None for a longer name, which is that of the pair that was traded.
    pub fn named(name: &str) -> Option<Self> {
        let mut code = [b' '; 4];
        code.get_mut(..name.len())?.copy_from_slice(name.as_bytes());
        code.make_ascii_uppercase();
        Some(Self(code))
    }

    /// The one currency of some entries and of later ones, if either name any.
    pub fn of_both(earlier: Option<Self>, later: Option<Self>) -> Result<Option<Self>, Refusal> {
        let Some((first, other)) = earlier.zip(later).filter(|(first, other)| first != other) else {
            return Ok(earlier.or(later));
        };
        let cause = format!("an account has one currency, but these are given: `{first}`, `{other}`");
        Err(Refusal::invalid("mixed_currencies", cause).field("currency").remedy(remedy![
            "convert the amounts to one, or if they already are in one, give ",
            Choice::Column.of("ignore=NAME")
        ]))
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).trim_end().escape_debug().fmt(f)
    }
}
