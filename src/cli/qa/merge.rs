//! `jev-qa merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::publish::ReportFlags;
use crate::qa::suite;

#[derive(Debug, Args)]
pub(super) struct MergeArgs {
    /// The JSON report of every shard. One report alone is converted to the other formats
    #[arg(value_name = "REPORT", required = true)]
    parts: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportFlags,
}

pub(super) fn run(args: &MergeArgs) -> anyhow::Result<ExitCode> {
    args.reports.publish_suite(&suite::merge(&args.parts))
}
