//! `jev capture`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::advice::capture;
use crate::cli::jev::output::{note, print_json};

#[derive(clap::Args)]
#[command(after_help = "Exit codes: the program's own; 128+N after signal N; 127 if it cannot \
    start; 125 if the capture itself fails.")]
pub(in crate::cli::jev) struct Args {
    /// A new folder for stdout.log, stderr.log and capture.json
    #[arg(long, value_name = "DIR")]
    directory: PathBuf,
    /// The program and its arguments; no shell is involved
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("no program was given")?;
    crate::cli::jev::session::interruptible(async |deadline| {
        let reference = capture::run(&args.directory, program, arguments, deadline).await?;
        if let Some(error) = &reference.start_error {
            note(&format!("error: cannot start {}: {error}", program.display()));
        }
        print_json(&reference)?;
        Ok(ExitCode::from(u8::try_from(reference.producer_exit_status).unwrap_or(1)))
    })
}
