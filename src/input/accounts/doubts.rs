//! Refuses a plain table whose profits or balance would come out wrong without anyone noticing.

use super::{AccountColumns, AccountField, Heading, Line};
use crate::domain::{Choice, Refusal, Remedy, remedy};
use crate::input::cells::any_number;
use crate::input::columns::{Field, choice, listed, says};
use crate::input::summary::money;

/// With this many negative fees, the sign is more likely a habit than a rebate.
const FEES_TO_DOUBT: usize = 3;
/// Names of costs, as [`Heading::keys`] has them, and words that make a longer name one.
const COSTS: &str = "cost costs loss losses tax taxes brokerage charges funding financing rollover";
const COST_WORDS: [&str; 4] = ["fee", "fees", "commission", "commissions"];
const NOT_AMOUNTS: [&str; 5] = ["rate", "ratio", "tier", "cum", "cumulative"];
/// Rounding and small unlisted charges stay within this share of the balance.
const MOST_UNEXPLAINED: f64 = 0.1;

/// The unused columns that are named as costs.
pub fn unread_costs(heading: &Heading, unused: &[usize]) -> Vec<usize> {
    let is_cost = |&column: &usize| {
        let (name, key) = (&heading.names[column], &heading.keys[column]);
        let says_any = |words: &[&str]| words.iter().any(|word| says(name, word));
        let is_named = COSTS.split(' ').any(|cost| cost == key)
            || says_any(&COST_WORDS)
            || strsim::damerau_levenshtein(key, "commission") <= 2;
        is_named && !key.ends_with('%') && !says_any(&NOT_AMOUNTS)
    };
    unused.iter().copied().filter(is_cost).collect()
}

/// Refuses a line that has an amount in any of those.
pub fn check_no_cost_is_lost(line: &Line, heading: &Heading, unread: &[usize]) -> Result<(), Refusal> {
    if !unread.iter().any(|&column| any_number(line.cell(column)).is_some_and(|cost| cost != 0.0)) {
        return Ok(());
    }
    let names = || unread.iter().map(|&column| &heading.names[column]);
    let mut remedy = Remedy::default();
    for (opening, field) in [
        ("for a cost that is still to come off the profit, give", "commission"),
        ("; if the profit is already net of it, or it is no cost,", "ignore"),
    ] {
        remedy.0.push(opening.into());
        remedy.0.extend(names().flat_map(|name| [" ".into(), choice(field, name)]));
    }
    let cause = format!("these may be costs, but are not used: {}", listed(names()));
    Err(Refusal::invalid("ambiguous_column", cause).field("fees").remedy(remedy))
}

/// The fees of a table, as they were written.
#[derive(Default)]
pub struct FeeSigns {
    total: f64,
    negative: usize,
}

impl FeeSigns {
    pub fn add(&mut self, fee: f64) {
        self.total += fee;
        self.negative += usize::from(fee < 0.0);
    }

    pub fn append(&mut self, later: Self) {
        self.total += later.total;
        self.negative += later.negative;
    }

    pub fn check(&self, heading: &Heading, columns: &AccountColumns) -> Result<(), Refusal> {
        let is_in_doubt = !columns.are_fees_chosen && self.total < 0.0 && self.negative >= FEES_TO_DOUBT;
        let Some(column) = columns.fees.filter(|_| is_in_doubt) else { return Ok(()) };
        let name = &heading.names[column];
        let [cost, rebate] = [AccountField::Commission, AccountField::Fees].map(|field| choice(field, name));
        Err(Refusal::invalid("ambiguous_column", "the fees are negative, which would make them rebates")
            .field(name)
            .remedy(remedy!["give ", cost, " if they are costs, or ", rebate, " if they are rebates"]))
    }
}

/// Refuses a column of balances that goes from `start` to `end`, where the lines add up to `change`.
pub fn check_balance(name: &str, [start, end]: [f64; 2], change: f64) -> Result<(), Refusal> {
    if (end - start - change).abs() <= MOST_UNEXPLAINED * start.abs().max(end.abs()).max(change.abs()) {
        return Ok(());
    }
    let [start, end, change] = [start, end, change].map(money);
    let cause = format!("it goes from {start} to {end}, but the trades and cash flows add up to {change}");
    Err(Refusal::invalid("balance_mismatch", cause).field(name).remedy(remedy![
        "add a line for each deposit and withdrawal, and put any value with open trades on a line of its own; \
         only to judge these lines alone, give ",
        choice(Field::Ignore, name),
        " with ",
        Choice::Balance
    ]))
}
