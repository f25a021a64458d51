//! `jev eval`.

use std::path::PathBuf;
use std::process::{self, ExitCode};

use anyhow::Result;
use clap::ValueEnum;

use crate::cli::jev::author::AuthorFlags;
use crate::cli::jev::output::{INTERRUPTED, print_lines};
use crate::cli::jev::session::{ModelFlags, WorkspaceFlags, interruptible};
use crate::harness::eval::{self, Conditions, Task};
use crate::harness::view::PlainPrinter;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub(in crate::cli::jev) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The tasks to run [default: all]
    #[arg(value_name = "TASK")]
    tasks: Vec<Task>,
    /// The folder for the record file and the journals
    #[arg(long, value_name = "DIR", default_value = ".jev/eval")]
    eval_out: PathBuf,
    /// Show each run as it goes, on stderr
    #[arg(short, long)]
    verbose: bool,
    /// The most requests in each run [default: the task's own, from 2000 to 4000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_requests: Option<u32>,
    #[command(flatten)]
    author: AuthorFlags,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show two record files side by side. Needs no key
    Compare {
        /// The earlier record file
        before: PathBuf,
        /// The later record file
        after: PathBuf,
    },
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    if let Some(Command::Compare { before, after }) = &args.command {
        print_lines(&eval::compare(&eval::load(before)?, &eval::load(after)?))?;
        return Ok(ExitCode::SUCCESS);
    }
    let tasks = if args.tasks.is_empty() { Task::value_variants() } else { &args.tasks };
    let conditions = Conditions { search_width: args.author.search_width(), commit: commit() };
    let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let file = args.eval_out.join(format!("{stamp}.json"));
    interruptible(async |deadline| {
        let mut records = Vec::new();
        for task in tasks {
            let mut builder = WorkspaceFlags::default().builder()?;
            builder.overrides = args.model.overrides();
            builder.overrides["session"]["max_requests"] = args.max_requests.into();
            args.author.apply(&mut builder)?;
            if args.verbose {
                builder = builder.on_event(PlainPrinter::stderr().listener());
            }
            let record =
                match eval::run(*task, builder, &args.eval_out, &conditions, deadline).await {
                    Err(error) if error.is::<crate::support::deadline::Stopped>() => {
                        return Ok(ExitCode::from(INTERRUPTED));
                    }
                    other => other?,
                };
            print_lines(&record.to_string())?;
            records.push(record);
            // The file is saved after each task, so that an interruption loses only the current
            // one.
            eval::save(&file, &records)?;
        }
        let passed = records.iter().filter(|record| record.check.ok).count();
        print_lines(&format!(
            "{passed} of {} passed; recorded in {}",
            records.len(),
            file.display()
        ))?;
        Ok(ExitCode::from(u8::from(passed < records.len())))
    })
}

/// The commit of the current folder, if it is in a repository.
fn commit() -> Option<String> {
    let output =
        process::Command::new("git").args(["rev-parse", "--short", "HEAD"]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
