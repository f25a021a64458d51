//! `jev diff` and `jev undo`.

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::jev::output::{note, print_lines};
use crate::cli::jev::session::WorkspaceFlags;
use crate::harness::Harness;
use crate::harness::checkpoint::Checkpoints;

#[derive(clap::Args)]
#[group(skip)]
pub(in crate::cli::jev) struct Undo {
    /// Take back only the last write or command
    #[arg(long)]
    step: bool,
    #[command(flatten)]
    place: WorkspaceFlags,
}

/// Opens the workspace's checkpoints, after recording the changes of any run that was killed.
fn checkpoints(place: &WorkspaceFlags) -> Result<Checkpoints> {
    let checkpoints = Harness::builder(place.enter()?).checkpoints()?;
    for notice in checkpoints.recover()? {
        note(&notice);
    }
    Ok(checkpoints)
}

pub(super) fn diff(place: &WorkspaceFlags) -> Result<String> {
    checkpoints(place)?.diff()
}

pub(super) fn undo(args: &Undo) -> Result<ExitCode> {
    let undone = checkpoints(&args.place)?.undo(args.step)?;
    print_lines(&undone.report)?;
    Ok(if undone.is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
