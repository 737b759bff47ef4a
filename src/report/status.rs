//! How a status looks: always a word and a shape as well as a colour.

use maud::{Markup, html};

use super::chart::Ink;
use super::icon::icon;
use crate::domain::Status;

pub fn name(status: Status) -> &'static str {
    match status {
        Status::WarmingUp => "Warming up",
        Status::Healthy => "Healthy",
        Status::Review => "Review",
        Status::Retire => "Retire",
    }
}

pub fn ink(status: Status) -> Ink {
    match status {
        Status::WarmingUp => Ink::Backtest,
        Status::Healthy => Ink::Healthy,
        Status::Review => Ink::Review,
        Status::Retire => Ink::Retire,
    }
}

/// What to say when no rule gives a reason.
pub fn gloss(status: Status) -> &'static str {
    match status {
        Status::WarmingUp => "Too few live periods to judge yet.",
        Status::Healthy => "No rule is firing.",
        Status::Review => "Something has changed that a person should look at.",
        Status::Retire => "Retired until a person reinstates it.",
    }
}

pub fn badge(status: Status) -> Markup {
    html! { span.badge.(ink(status).class()) { (icon(status.as_str())) (name(status)) } }
}

pub fn stale_badge() -> Markup {
    html! { span.badge.ink-second { (icon("stale")) "Stale" } }
}
