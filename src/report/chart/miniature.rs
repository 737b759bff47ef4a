//! Pictures small enough for a table's cell.

use maud::{Markup, html};

use super::path::{self, SPAN, coordinate};
use super::scale::Scale;

/// Equity against the 1 that it started from.
pub fn sparkline(equity: &[f32]) -> Markup {
    let values = equity.iter().map(|&value| f64::from(value)).filter(|value| value.is_finite());
    let (Some(scale), Some(last), 2..) =
        (Scale::fitting(values.clone().chain([1.0])), values.clone().next_back(), equity.len())
    else {
        return html! {};
    };
    let y = |value| SPAN - coordinate(scale.place(value));
    let x = |index| coordinate(index as f64 / (equity.len() - 1) as f64);
    let points: Vec<_> = values.enumerate().map(|(index, value)| Some((x(index), y(value)))).collect();
    html! {
        svg.spark viewBox={ "0 0 " (SPAN) " " (SPAN) } preserveAspectRatio="none" role="img" {
            title { "Live equity, from 1 to " (format_args!("{last:.2}")) }
            line x2=(SPAN) y1=(y(1.0)) y2=(y(1.0)) {}
            path d=(path::line(&points)) {}
        }
    }
}

/// A bar filled to a share. The figure belongs beside it.
pub fn meter(share: f64, long: bool) -> Markup {
    html! {
        svg.meter.long[long] aria-hidden="true" {
            rect height="100%" width=(format_args!("{:.0}%", 100.0 * share.clamp(0.0, 1.0))) {}
        }
    }
}
