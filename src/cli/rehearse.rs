//! `edgewatch rehearse` on a file, and `edgewatch policy rehearse` on a model of a running service.

use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use super::files::load_policy;
use super::output::{Output, listing};
use super::progress;
use super::remote::Remote;
use super::source::SourceArgs;
use crate::domain::ModelId;
use crate::metrics::Unit;
use crate::rules::{Alarms, Rehearsal, RehearsalPlan, rehearse};

const EXAMPLES: &str = "\
Examples:
  edgewatch rehearse model.csv --live-from 2024-01-01
  edgewatch rehearse backtest.csv --policy strict.toml --runs 1000    With no split, all rows are the backtest";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RehearseArgs {
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(clap::Args)]
pub struct PlanFlags {
    /// Resamples for each fate, healthy and dead
    #[arg(long, default_value_t = RehearsalPlan::default().runs)]
    runs: u32,
    /// The length of each
    #[arg(long, default_value_t = RehearsalPlan::default().years)]
    years: f64,
    /// The same seed gives the same result
    #[arg(long, default_value_t = RehearsalPlan::default().seed)]
    seed: u64,
}

impl PlanFlags {
    fn plan(&self) -> RehearsalPlan {
        RehearsalPlan { runs: self.runs, years: self.years, seed: self.seed }
    }
}

pub fn run(args: RehearseArgs) -> anyhow::Result<ExitCode> {
    let mut fleet = args.source.load()?;
    if args.source.live_from.is_none() {
        for history in
            fleet.models.iter_mut().map(|model| &mut model.history).filter(|it| it.backtest.is_empty())
        {
            history.backtest = std::mem::take(&mut history.live);
        }
    }
    let bar = progress::bar("Rehearsing", fleet.models.len());
    let rehearsals = bar.wrap_iter(fleet.models.iter()).map(|model| {
        rehearse(&fleet.subject(model), &args.plan.plan()).with_context(|| format!("model {}", model.id))
    });
    let rehearsals: Vec<Rehearsal> = rehearsals.collect::<Result<_, _>>()?;
    bar.finish_and_clear();
    args.output.print(&rehearsals, || rehearsals.iter().map(describe).collect::<Vec<_>>().join("\n\n"))
}

/// `policy` is a file, or else a name that the service knows.
pub fn run_remote(
    remote: &Remote,
    model: &ModelId,
    policy: Option<&str>,
    plan: &PlanFlags,
    output: Output,
) -> anyhow::Result<ExitCode> {
    let mut body = json!(plan.plan());
    match policy {
        Some(file) if std::path::Path::new(file).is_file() => {
            body["source"] = json!(load_policy(file)?.source)
        }
        name => body["policy"] = json!(name),
    }
    let rehearsal: Rehearsal = remote.post(&format!("/v1/models/{model}/rehearsal"), &body)?;
    output.print(&[&rehearsal], || describe(&rehearsal))
}

fn describe(rehearsal: &Rehearsal) -> String {
    let Rehearsal { model, policy, runs, years, periods, healthy, dead, .. } = rehearsal;
    let row = |name: &str, action: &str, healthy: &Alarms, dead: &Alarms| {
        let wait = dead.median_periods.map_or(format!("over {periods}"), |periods| periods.to_string());
        [
            name.to_owned(),
            action.to_owned(),
            Unit::Fraction.format(healthy.rate),
            Unit::Fraction.format(dead.rate),
            wait,
        ]
    };
    let totals = [
        row("Flagged at all", "", &healthy.review, &dead.review),
        row("Retired", "", &healthy.retire, &dead.retire),
    ];
    let rules = healthy.rules.iter().zip(&dead.rules).map(|(healthy, dead)| {
        row(&format!("  {}", healthy.rule), healthy.action.as_str(), &healthy.alarms, &dead.alarms)
    });
    let table = listing(
        &["", "action", "while healthy", "once dead", "median periods to catch"],
        2..5,
        totals.into_iter().chain(rules),
    );
    format!(
        "{model} under {policy}: {runs} resamples of its backtest for each fate, {years} years each\n\n{table}"
    )
}
