//! `jev-qa inspect`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::exit::exit;
use super::flags::{BrowserFlags, DeciderFlags, TargetFlags};
use super::output;
use super::project::Project;
use crate::qa::commands::inspect::{self, InspectRequest};
use crate::qa::contract::Selector;
use crate::qa::run::{ScreenshotChoice, Settings, with_app};
use crate::support::deadline::Deadline;
use crate::support::text::printable;

#[derive(Debug, Args)]
pub(super) struct InspectArgs {
    /// The page: a URL, or a path on the base URL
    url: String,
    /// The policy, which says what the page may request [default: jevqa/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A scenario that signs in first
    #[arg(long, value_name = "SCENARIO")]
    login: Option<PathBuf>,
    /// List only the controls in the one element that this CSS selector matches
    #[arg(long, value_name = "CSS")]
    scope: Option<String>,
    /// Carry out this goal before looking; give it again for each further one
    #[arg(long = "goal", value_name = "TEXT")]
    goals: Vec<String>,
    /// Print lines of text, not JSON [default in a terminal]
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
}

pub(super) async fn run(args: InspectArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let settings = Settings {
        decider: args.decider.options(),
        screenshots: ScreenshotChoice::Never,
        ..Project::load(&args.target)?.settings(args.policy.as_deref(), &args.browser)
    };
    let scope = args.scope.map(|css| Selector { css: Some(css), ..Selector::default() });
    let request = InspectRequest { url: args.url, login: args.login, scope, goals: args.goals };
    let inspecting = Box::pin(inspect::inspect(&request, &settings, deadline));
    match with_app(&settings, deadline, inspecting).await {
        Ok(listing) if args.text || io::stdout().is_terminal() => {
            output::print(&printable(&listing.to_string()))?;
        }
        Ok(listing) => output::print_json(&serde_json::to_string_pretty(&listing)?)?,
        Err(stop) => {
            output::message(stop.verdict().as_str(), &stop);
            return Ok(exit(stop.verdict()));
        }
    }
    Ok(ExitCode::SUCCESS)
}
