//! `jev-qa merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::publish::{ReportFlags, Shape};
use crate::qa::suite::{self, Inputs};
use crate::support::{env, files};

#[derive(Debug, Args)]
pub(super) struct MergeArgs {
    /// The JSON report of every shard, or one report to convert to HTML or JUnit
    #[arg(value_name = "REPORT", required = true)]
    parts: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportFlags,
}

pub(super) fn run(args: &MergeArgs) -> ExitCode {
    // A single report may also be the output. It is then converted, and its file is left as it is.
    let only_converts =
        matches!(&args.parts[..], [only] if files::is_same(only, args.reports.json()));
    let parts = if only_converts { &[] } else { &args.parts[..] };
    let inputs = Inputs::default().with("report", parts).with("environment file", [env::FILE]);
    let (mut publisher, claimed) = args.reports.claim(&inputs, Shape::Suite);
    if only_converts {
        publisher = publisher.without_json_file();
    }
    match claimed {
        Ok(()) => publisher.publish(suite::merge(&args.parts)),
        Err(error) => publisher.refuse(&error),
    }
}
