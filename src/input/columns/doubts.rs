//! Refuses a table whose columns could be read in another way, with another verdict.

use super::choice::{choice, listed};
use super::name::{Field, key, says_own};
use super::series::Planner;
use crate::domain::{Choice, Refusal, remedy};
use crate::input::accounts::AccountField;

/// Parts of names that suggest money paid in or out, in English, German, French and Spanish.
const FLOW_STEMS: &str =
    "deposit withdraw transfer cashflow inflow outflow topup zahlung dépôt retrait depósito";
/// These suggest it only as the start of a name, unlike in `order_flow` or `long_contribution`.
const FLOW_STARTS: [&str; 4] = ["flow", "contribution", "subscription", "redemption"];
/// Names for whose curve a line belongs to.
const OWNERS: [&str; 4] = ["strategy", "account", "bot", "portfolio"];

impl Planner<'_> {
    /// Beside buys and sells, prices are those of trades, and make no curve.
    pub(super) fn check_are_no_trades(&self) -> Result<(), Refusal> {
        let Some(&sides) = self.claims.unknown.iter().find(|&&column| self.claims.holds_sides(column)) else {
            return Ok(());
        };
        let name = &self.header.names[sides];
        let cause = format!("`{name}` shows that these are trades, but no column is named as their profit");
        Err(Refusal::invalid("missing_column", cause).field("profit").remedy(remedy![
            "give ",
            choice(AccountField::Profit, self.likely_profit()),
            " for profits in money, with ",
            Choice::Balance
        ]))
    }

    /// The steps between two strategies' levels would count as returns.
    pub(super) fn check_is_one_curve(&self) -> Result<(), Refusal> {
        let names_models = |&&column: &&usize| {
            OWNERS.contains(&&*key(&self.header.names[column])) && self.claims.has_several_labels(column)
        };
        let found = self.claims.unknown.iter().find(names_models).filter(|_| !self.claims.has(Field::Model));
        let Some(name) = found.map(|&column| &self.header.names[column]) else { return Ok(()) };
        let refusal =
            Refusal::invalid("ambiguous_column", "it may tell several curves apart, but is not used");
        Err(refusal.field(name).remedy(remedy![
            "give ",
            choice(Field::Model, name),
            ", or for one curve ",
            choice(Field::Ignore, name)
        ]))
    }

    /// A deposit that is left out would count as a profit.
    pub(super) fn check_no_flow_is_lost(&self) -> Result<(), Refusal> {
        let is_flow = |name: &&String| {
            let key = key(name);
            FLOW_STEMS.split(' ').any(|stem| key.contains(stem))
                || FLOW_STARTS.iter().any(|start| key.starts_with(start))
                || strsim::damerau_levenshtein(&key, "deposit") <= 1
        };
        let Some(name) = self.unknown_numbers().map(|column| &self.header.names[column]).find(is_flow) else {
            return Ok(());
        };
        let refusal =
            Refusal::invalid("ambiguous_column", "it may hold deposits or withdrawals, but is not used");
        Err(refusal.field(name).remedy(remedy![
            "give ",
            choice(Field::CashFlow, name),
            " for money paid in, or out if negative; ",
            choice(Field::Withdrawal, name),
            " for money taken out; or ",
            choice(Field::Ignore, name)
        ]))
    }

    /// Beside a strategy's returns, plain ones are more likely the market's, or before costs.
    pub(super) fn check_no_own_returns_are_lost(&self) -> Result<(), Refusal> {
        let (claims, names) = (self.claims, &self.header.names);
        let mut returns = claims.columns_of(Field::Realised);
        let is_open = |best: &usize| {
            !claims.is_chosen(Field::Realised)
                && !says_own(&names[*best])
                && names[*best] != Field::Realised.as_str()
        };
        let Some(best) = returns.next().filter(is_open) else { return Ok(()) };
        let Some(own) = returns.find(|&it| says_own(&names[it]) && claims.side_by_side(best, it)) else {
            return Ok(());
        };
        let (best, own) = (&names[best], &names[own]);
        let cause = format!("two columns could be it: {}", listed([own, best]));
        let remedy = remedy!["give ", choice(Field::Realised, own), " or ", choice(Field::Realised, best)];
        Err(Refusal::invalid("ambiguous_column", cause).field("realised").remedy(remedy))
    }

    /// Beside a strategy's returns or curve, a price is more likely the market's than the thing to judge.
    pub(super) fn check_price_is_meant(&self, price: Field) -> Result<(), Refusal> {
        let names = &self.header.names;
        let is_result = |&column: &usize| {
            self.is_named_as_returns(column)
                || self.says(column, &["strategy", "strat", "portfolio"])
                // Among an exchange's bars, a total is the turnover.
                || key(&names[column]) == "total" && !self.claims.has(Field::High)
        };
        let Some(result) = self.unknown_numbers().find(is_result) else { return Ok(()) };
        let is_curve = self.claims.stays_positive(result) && !self.is_named_as_returns(result);
        let field = if is_curve { Field::Equity } else { Field::Realised };
        let (result, price) =
            (&names[result], &names[self.claims.columns_of(price).next().unwrap_or_default()]);
        let cause = format!("either the strategy or the price could be meant: {}", listed([result, price]));
        let remedy = remedy![
            "give ",
            choice(field, result),
            " to judge the strategy, or ",
            choice(Field::Equity, price),
            " to judge the price"
        ];
        Err(Refusal::invalid("ambiguous_column", cause).field("realised").remedy(remedy))
    }

    /// An account's value has had its costs taken off, and so have returns that are named as net.
    pub(super) fn check_no_cost_counts_twice(&self, outcome: Field) -> Result<(), Refusal> {
        let (claims, names) = (self.claims, &self.header.names);
        let cost = claims.columns_of(Field::Cost).next().filter(|_| !claims.is_chosen(Field::Cost));
        let is_net = |column: &usize| outcome == Field::Equity || self.says(*column, &["net"]);
        let Some((cost, net)) = cost.zip(claims.columns_of(outcome).next().filter(is_net)) else {
            return Ok(());
        };
        let (cost, net) = (&names[cost], &names[net]);
        let cause = format!("`{net}` seems to be after costs, so these would come off twice");
        Err(Refusal::invalid("ambiguous_column", cause).field(cost).remedy(remedy![
            "give ",
            choice(Field::Ignore, cost),
            ", or ",
            choice(Field::Cost, cost),
            " if they are fractions of the capital that are still to come off"
        ]))
    }
}
