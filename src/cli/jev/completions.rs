//! `jev completions`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;

#[derive(clap::Args)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    let mut command =
        super::Cli::command().mut_subcommand("qa", |_| crate::cli::qa::command().name("qa"));
    clap_complete::generate(args.shell, &mut command, "jev", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
