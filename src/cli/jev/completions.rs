//! `jev completions`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args, parser: clap::Command) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    let mut command = parser.mut_subcommand("qa", |_| crate::cli::qa::command().name("qa"));
    clap_complete::generate(args.shell, &mut command, "jev", &mut script);
    crate::cli::qa::output::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(ExitCode::SUCCESS)
}
