//! The `jev` command line.

mod agent;
mod author;
mod completions;
mod output;
mod session;
mod utilities;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::output::{FAILED, note};

/// A coding agent that must earn "done", and typed decisions for scripts and other agents
#[derive(Parser)]
#[command(
    name = "jev",
    version,
    override_usage = "jev [OPTIONS] [TASK]   Open the interactive session\n       jev <COMMAND>"
)]
struct Cli {
    /// The absolute folder of the settings and the ledger, in place of JEV_HOME
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    runtime_home: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    open: agent::Open,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Agent(Box<agent::Command>),
    #[command(flatten)]
    Utility(Box<utilities::Command>),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Returns the commands and flags, for the flag reference.
#[cfg(test)]
pub(super) fn command() -> clap::Command {
    Cli::command()
}

/// Runs `jev` with the process's arguments.
pub fn main() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) => return utilities::usage_error(&error),
    };
    if let Some(folder) = cli.runtime_home {
        crate::jev::settings::choose_home(folder);
    }
    let outcome = match cli.command {
        Some(command) => run(command),
        None => agent::open(&cli.open, &Cli::command()),
    };
    outcome.unwrap_or_else(|error| {
        note(&format!("error: {error:#}"));
        ExitCode::from(FAILED)
    })
}

/// Refuses the session's flags before a command, which would otherwise ignore them.
fn parse() -> Result<Cli, clap::Error> {
    let mut parser = Cli::command();
    let matches = parser.try_get_matches_from_mut(std::env::args_os())?;
    let is_misplaced = |flag: &&clap::Arg| {
        let source = matches.ids().find(|id| *id == flag.get_id());
        !flag.is_global_set()
            && source.and_then(|id| matches.value_source(id.as_str()))
                == Some(ValueSource::CommandLine)
    };
    let misplaced = parser.get_arguments().find(is_misplaced).map(ToString::to_string);
    match matches.subcommand_name().zip(misplaced) {
        Some((command, flag)) => Err(parser
            .error(ErrorKind::ArgumentConflict, format!("{flag} cannot come before `{command}`"))),
        None => Cli::from_arg_matches(&matches),
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Agent(command) => agent::run(*command),
        Command::Utility(command) => utilities::run(*command),
        Command::Completions(args) => completions::run(&args, Cli::command()),
    }
}
