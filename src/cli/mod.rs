//! The command line: parse, call, print.

mod backup;
mod check;
mod citus;
mod database;
pub mod flags;
pub mod health;
mod serve;
pub mod source;
mod studies;
pub mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::domain::Refusal;

/// Input was refused. clap uses the same code for a wrong flag.
const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  edgewatch serve --demo                              Try the service on a generated fleet
  edgewatch check model.csv --live-from 2024-01-01    Judge a file, with no server

Exit codes: 0 it ran, 1 it failed, 2 bad input, 3 --fail-on was met.";

/// Tells you when a live trading model has lost its edge.
#[derive(Parser)]
#[command(name = "edgewatch", version, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(serve::ServeArgs),
    /// Judge the models in a file, with no server
    Check(Box<check::CheckArgs>),
    /// Write everything that the service has stored to a file
    Backup(backup::BackupArgs),
    /// Load a backup into an empty database
    Restore(backup::RestoreArgs),
    /// Spread the database by model across a Citus cluster
    Citus(citus::CitusArgs),
    /// Compare models on their common periods
    Compare(Box<studies::compare::CompareArgs>),
    /// Study how much of a fleet's live results its backtests foretold
    Cohort(Box<studies::cohort::CohortArgs>),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  edgewatch completions bash > ~/.local/share/bash-completion/completions/edgewatch"
    )]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(args) => serve::run(args),
            Self::Check(args) => check::run(*args),
            Self::Backup(args) => backup::backup(args),
            Self::Restore(args) => backup::restore(args),
            Self::Citus(args) => citus::run(args),
            Self::Compare(args) => studies::compare::run(*args),
            Self::Cohort(args) => studies::cohort::run(*args),
            Self::Completions { shell } => completions(shell),
        }
    }
}

pub fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        writeln!(io::stderr(), "error: {}", terminal::plain_lines(&format!("{error:#}"))).ok();
        if error.chain().any(|cause| cause.is::<Refusal>()) { BAD_INPUT.into() } else { ExitCode::FAILURE }
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "edgewatch", &mut script);
    terminal::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
