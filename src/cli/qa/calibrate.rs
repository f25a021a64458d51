//! `jev-qa calibrate`.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Args;

use super::exit::exit;
use super::flags::DeciderName;
use super::output;
use crate::qa::contract::Permissions;
use crate::qa::decide::{self, DeciderFactory, DeciderOptions, Preference};
use crate::support::deadline::Deadline;

#[derive(Debug, Args)]
pub(super) struct CalibrateArgs {
    /// The decider to measure
    #[arg(long, value_enum, default_value_t = DeciderName::Jev)]
    decider: DeciderName,
    /// Jev's model [default: TYPESAFE_MODEL, or jev-1.13.0]
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// Use only the first N goals of the sample
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
}

pub(super) async fn run(args: CalibrateArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let preference = Preference::from(args.decider);
    let options = DeciderOptions {
        preference,
        model: args.model,
        confidence_threshold: 0.0,
        ..DeciderOptions::default()
    };
    let limit = args.limit.map_or(usize::MAX, NonZeroUsize::get);
    // The sample's pages ship with jev-qa, so no project's policy applies to them.
    let measured = match DeciderFactory::choose(&options, &Permissions::unrestricted().policy) {
        Ok(deciders) => decide::calibrate(&deciders, limit, deadline).await,
        Err(stop) => Err(stop),
    };
    let calibration = match measured {
        Ok(calibration) => calibration,
        Err(stop) => {
            output::note(&format!("{}: {stop}", stop.verdict().as_str()));
            return Ok(exit(stop.verdict()));
        }
    };
    output::note(&calibration.summary());
    if !std::io::stdout().is_terminal() {
        output::print(&serde_json::to_string_pretty(&calibration)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
