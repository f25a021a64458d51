//! `jev-qa mcp`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::flags::{BrowserFlags, DeciderFlags, TargetFlags};
use super::project::Project;
use crate::qa::commands::mcp;
use crate::qa::decide::Preference;
use crate::qa::run::Settings;
use crate::support::deadline::Deadline;

#[derive(Args)]
#[command(
    after_help = "Here `--decider auto` means the built-in one, and Chrome is headless unless --headed is given."
)]
pub(super) struct McpArgs {
    /// The policy, which says what may be requested and what a model may see [default: jevqa/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
}

pub(super) async fn serve(args: McpArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let project = Project::load(&args.target)?;
    let mut of_project = project.settings(args.policy.as_deref(), &args.browser);
    let browser = &mut of_project.browser;
    if browser.headless.is_none() && browser.attach.is_none() {
        browser.headless = Some(true);
    }
    let mut decider = args.decider.options();
    // A host may pass on an API key by accident, so a key alone is not consent to pay for Jev.
    if decider.preference == Preference::Auto {
        decider.preference = Preference::Builtin;
    }
    let settings = Settings {
        decider,
        artifacts: "artifacts/jevqa".into(),
        // The command runs code that the agent may have written, outside of any sandbox that it has.
        serve: None,
        ..of_project
    };
    mcp::serve(settings, project.scenarios(Vec::new()), deadline).await?;
    Ok(ExitCode::SUCCESS)
}
