//! Every metric of the health document, family by family, with its meaning.

use indexmap::IndexMap;
use maud::{Markup, html};

use super::ModelReport;
use crate::metrics::{self, Metric, Scope};
use crate::report::{parts, text};

const SIDE_BY_SIDE: [Scope; 3] = [Scope::Backtest, Scope::Live, Scope::Rolling];

pub fn view(report: &ModelReport) -> Markup {
    // A scope with nothing in it would be a column of one repeated reason.
    let (filled, empty): (Vec<Scope>, Vec<Scope>) = SIDE_BY_SIDE.into_iter().partition(|scope| {
        let mut figures = report.health.metrics.get(scope).into_iter().flat_map(IndexMap::values).flatten();
        figures.any(|figure| figure.number() != Some(0.0))
    });
    let mut families: IndexMap<(&str, Vec<Scope>), Vec<&Metric>> = IndexMap::new();
    for (family, metric) in metrics::catalog().filter(|(_, metric)| metric.applies_to(report.health.kind)) {
        let scopes = match family.scopes {
            [only @ (Scope::Decay | Scope::Feed)] => vec![*only],
            _ => filled.clone(),
        };
        let has =
            |&scope: &Scope| family.scopes.contains(&scope) && report.figure(scope, metric.key).is_some();
        if scopes.iter().any(has) {
            families.entry((family.name, scopes)).or_default().push(metric);
        }
    }
    html! {
        p.muted.prose {
            "Rolling is the last " (text::count(report.health.window.into())) " " (report.health.period.noun()) "."
            @if empty.contains(&Scope::Backtest) { " This model has no backtest." }
            @if empty.contains(&Scope::Live) { " It has no live period yet." }
        }
        .masonry {
            @for ((family, scopes), metrics) in &families {
                .card.flush { (table(report, family, scopes, metrics)) }
            }
        }
    }
}

fn table(report: &ModelReport, family: &str, scopes: &[Scope], metrics: &[&Metric]) -> Markup {
    let names: Vec<String> = (scopes.iter())
        .map(|scope| text::heading(if SIDE_BY_SIDE.contains(scope) { scope.as_str() } else { "now" }))
        .collect();
    html! {
        table.metrics.single[scopes.len() == 1] {
            (parts::head(&[family], &names.iter().map(String::as_str).collect::<Vec<_>>()))
            tbody {
                @for metric in metrics {
                    @let cells: Vec<Markup> = scopes.iter().map(|&scope| report.shown(scope, metric.key)).collect();
                    @let one_reason = scopes.len() > 1
                        && report.why_undefined(scopes[0], metric.key).is_some()
                        && cells.iter().all(|cell| cell.0 == cells[0].0);
                    tr {
                        th scope="row" { (metric.label) span.meaning { (metric.meaning) } }
                        @if one_reason {
                            td colspan=(scopes.len()) { (cells[0]) }
                        } @else {
                            @for cell in cells { td.number { (cell) } }
                        }
                    }
                }
            }
        }
    }
}
