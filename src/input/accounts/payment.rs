//! The words that mark a line as money paid in or out, and not a trade.

use crate::input::columns::{key, says};

/// As [`key`] gives them.
const SIGNED: &str = "deposits depositwithdrawal balance transfer transfers transferin internaltransfer cashflow bonus \
    topup wire wirein wiretransfer fundsin cashin moneyin";
const WITHDRAWALS: &str = "withdrawals transferout wireout fundsout cashout moneyout";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Payment {
    /// Its amount has its own sign.
    Signed,
    Withdrawal,
}

impl Payment {
    /// From a line's `type` or `action`, such as `ACH Deposit` or `Transfer Out`.
    pub fn named(text: &str) -> Option<Self> {
        // Nearly every line has one of these.
        if ["", "buy", "sell", "long", "short", "trade"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return None;
        }
        let word = key(text);
        let is_among = |words: &str| words.split(' ').any(|known| known == word);
        // Only these words count within a longer text, since a company may be called `Energy Transfer`.
        if is_among(SIGNED) || says(text, "deposit") {
            return Some(Self::Signed);
        }
        (is_among(WITHDRAWALS) || says(text, "withdrawal") || says(text, "withdraw"))
            .then_some(Self::Withdrawal)
    }
}
