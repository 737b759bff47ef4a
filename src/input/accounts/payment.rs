//! The words that mark a line as money paid in or out, and not a trade.

use crate::input::columns::key;

/// As [`key`] gives them.
const SIGNED: &str = "deposit deposits depositwithdrawal balance transfer transfers transferin internaltransfer cashflow bonus \
    topup wire wirein wiretransfer fundsin cashin moneyin";
const WITHDRAWALS: &str = "withdrawal withdrawals withdraw transferout wireout fundsout cashout moneyout";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Payment {
    /// Its amount has its own sign.
    Signed,
    Withdrawal,
}

impl Payment {
    /// From a line's `type`, `side` and the like. The first that names a trade or a payment decides.
    pub fn among<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Self> {
        texts.take_while(|text| !is_trade(text)).find_map(Self::named)
    }

    /// From a text such as `ACH Deposit` or `Transfer Out`.
    pub fn named(text: &str) -> Option<Self> {
        if is_trade(text) {
            return None;
        }
        // Of a longer text only the last word counts, since `Withdrawal fee` is a cost.
        let (whole, last_word) = (key(text), key(text.rsplit([' ', '_']).next().unwrap_or(text)));
        let is_among = |words: &str| words.split(' ').any(|known| known == whole);
        if is_among(SIGNED) || last_word == "deposit" {
            return Some(Self::Signed);
        }
        (is_among(WITHDRAWALS) || last_word == "withdrawal").then_some(Self::Withdrawal)
    }
}

/// Nearly every line has one of these words.
fn is_trade(text: &str) -> bool {
    ["buy", "sell", "long", "short", "trade"].iter().any(|word| word.eq_ignore_ascii_case(text))
}
