//! `jev replay`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cli::jev::output::{INTERRUPTED, note, print_lines};
use crate::cli::jev::session::{WorkspaceFlags, has_terminal, interruptible};
use crate::harness::model::Event;
use crate::harness::store::journal;
use crate::harness::tui;
use crate::harness::view::{self, PlainPrinter};
use crate::harness::workspace::Workspace;

#[derive(clap::Args)]
#[group(skip)]
pub(in crate::cli::jev) struct Args {
    /// The start of a run's id, a journal's path, or `last`
    #[arg(default_value = "last")]
    run: String,
    /// Keep the run's own pace, this many times faster [default: no pauses]
    #[arg(long, value_name = "X")]
    speed: Option<f64>,
    /// Print plain text, even on a terminal
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    place: WorkspaceFlags,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    ensure!(
        args.speed.is_none_or(|speed| speed > 0.0 && speed.is_finite()),
        "--speed must be above 0"
    );
    let folder = Workspace::new(args.place.enter()?, false).state_folder();
    let journal::Recorded { records, warnings } =
        journal::read(&journal::find(&folder, &args.run)?)?;
    for warning in warnings {
        note(&format!("warning: {warning}"));
    }
    interruptible(async |deadline| {
        if !args.plain && has_terminal() && io::stdout().is_terminal() && !view::is_dumb_terminal()
        {
            return tui::replay(records, args.speed, deadline).await.map(|()| ExitCode::SUCCESS);
        }
        let plain = PlainPrinter::stdout();
        for (before, record) in records.iter().take(1).chain(&records).zip(&records) {
            let pause = journal::pause(before, record, args.speed);
            if !pause.is_zero() && deadline.sleep(pause).await.is_err() {
                return Ok(ExitCode::from(INTERRUPTED));
            }
            match plain.show(record) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                outcome => outcome?,
            }
        }
        print_lines(&match records.last().map(|record| &record.event) {
            Some(Event::End(result)) => view::last_line(result),
            _ => "[unfinished] the journal ends before the run did".into(),
        })?;
        Ok(ExitCode::SUCCESS)
    })
}
