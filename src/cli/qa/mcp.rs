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
    /// The policy, which says what may be requested and what a model may see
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
    let mut browser = args.browser.choice();
    if browser.headless.is_none() && browser.attach.is_none() {
        browser.headless = Some(true);
    }
    let mut decider = args.decider.options();
    // A host may pass on an API key by accident, so a key alone is not consent to pay for Jev.
    if decider.preference == Preference::Auto {
        decider.preference = Preference::Builtin;
    }
    let settings = Settings {
        policy: args.policy,
        base_url: args.target.base_url,
        browser,
        decider,
        artifacts: "artifacts/jevqa".into(),
        ..Settings::default()
    };
    mcp::serve(settings, deadline).await?;
    Ok(ExitCode::SUCCESS)
}
