//! `jev-qa mcp`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::flags::{BrowserFlags, DeciderFlags, ServeFlags, TargetFlags};
use super::project::{Project, ProjectFile};
use crate::qa::commands::mcp;
use crate::qa::decide::Preference;
use crate::qa::run::{Serve, Settings};
use crate::support::deadline::Deadline;

#[derive(Args)]
#[command(
    after_help = "Here `--decider auto` means the built-in one, and Chrome is headless unless --headed is given."
)]
pub(super) struct McpArgs {
    /// The policy, which says what may be requested and what a model may see [default: jevqa/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// End a live session after this long with no call
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    idle_timeout: u64,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    serve: ServeFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
}

pub(super) async fn serve(args: McpArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let idle_limit = Duration::from_secs(args.idle_timeout);
    let has_file = ProjectFile::read().path.is_file();
    let first = read_project(&args)?;
    let project = move || {
        if has_file {
            return Ok(first.clone());
        }
        // The agent may run `init` after the server has started. It may also write the file itself,
        // so the file cannot name a program to run outside the agent's sandbox.
        let mut project = read_project(&args)?;
        project.settings.serve.clone_from(&first.settings.serve);
        project.settings.browser.executable.clone_from(&first.settings.browser.executable);
        Ok(project)
    };
    mcp::serve(Box::new(project), idle_limit, deadline).await?;
    Ok(ExitCode::SUCCESS)
}

fn read_project(args: &McpArgs) -> anyhow::Result<mcp::Project> {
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
    // The user's own server, or an open session's, may be up already.
    let serve = args.serve.choice(of_project.serve.take());
    let serve = serve.map(|serve| Serve { accepts_running_app: true, ..serve });
    let settings = Settings { decider, artifacts: "artifacts/jevqa".into(), serve, ..of_project };
    Ok(mcp::Project { settings, scenarios: project.scenarios(Vec::new()) })
}
