//! `jev-qa mcp`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::flags::{BrowserFlags, DeciderFlags, TargetFlags};
use crate::qa::commands::mcp;
use crate::qa::decide::Preference;
use crate::qa::run::{DEFAULT_POLICY, Settings};
use crate::support::deadline::Deadline;

#[derive(Args)]
#[command(
    after_help = "Here `--decider auto` means the built-in one, and Chrome is headless unless --headed is given."
)]
pub(super) struct McpArgs {
    /// What every call may reach and disclose
    #[arg(long, value_name = "FILE", default_value = DEFAULT_POLICY)]
    policy: PathBuf,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
}

pub(super) async fn serve(args: McpArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let (mut browser, mut decider) = (args.browser.choice(), args.decider.options());
    browser.headless = browser.headless.or(browser.attach.is_none().then_some(true));
    // A key that a host passes on by chance is no consent to spend it.
    if decider.preference == Preference::Auto {
        decider.preference = Preference::Builtin;
    }
    let (policy, base_url, artifacts) =
        (args.policy, args.target.base_url, "artifacts/jevqa".into());
    mcp::serve(
        Settings { policy, base_url, browser, decider, artifacts, ..Settings::default() },
        deadline,
    )
    .await?;
    Ok(ExitCode::SUCCESS)
}
