//! The `jev` command line.

mod completions;
mod utilities;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::support::text::printable;

/// The exit code of a command that could not do its job.
const FAILED: u8 = 2;

/// A coding agent that must earn "done", and typed decisions for scripts and other agents
#[derive(Parser)]
#[command(name = "jev", version)]
struct Cli {
    /// The absolute folder of the settings and the ledger, in place of JEV_HOME
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    runtime_home: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Utility(Box<utilities::Command>),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Runs `jev` with the process's arguments.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return utilities::usage_error(&error),
    };
    if let Some(folder) = cli.runtime_home {
        crate::jev::settings::choose_home(folder);
    }
    run(cli.command).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {}", printable(&format!("{error:#}")));
        ExitCode::from(FAILED)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Utility(command) => utilities::run(*command),
        Command::Completions(args) => completions::run(&args),
    }
}

/// Runs an async command. Only those that wait on something pay for a runtime.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    // A read of stdin or a name lookup that is still blocked must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
