//! `jev-qa mcp`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::flags::{BrowserFlags, DeciderFlags, TargetFlags};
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
    /// Start the app with this shell command when it is not running, outside any sandbox that the agent has. The `serve` of jev.toml is never run
    #[arg(long, value_name = "COMMAND")]
    serve: Option<String>,
    /// How long the app may take to answer [default: 60]
    #[arg(long, value_name = "SECONDS", requires = "serve")]
    serve_timeout: Option<u64>,
    /// Let a call use this environment variable as a secret, though no contract of the project does; repeatable
    #[arg(long = "secret", value_name = "NAME")]
    secrets: Vec<String>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
}

pub(super) async fn serve(args: McpArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let idle_limit = Duration::from_secs(args.idle_timeout);
    let has_file = ProjectFile::read().path.is_file();
    let first = read_project(&args)?;
    // The agent may run `init` after the server has started.
    let project = move || if has_file { Ok(first.clone()) } else { read_project(&args) };
    mcp::serve(Box::new(project), idle_limit, deadline).await?;
    Ok(ExitCode::SUCCESS)
}

fn read_project(args: &McpArgs) -> anyhow::Result<mcp::Project> {
    let project = Project::load(&args.target)?;
    let mut of_project = project.settings(args.policy.as_deref(), &args.browser);
    let browser = &mut of_project.browser;
    // A sandboxed agent can edit jev.toml, so that file may name no program to run.
    browser.executable.clone_from(&args.browser.chrome_executable);
    if browser.headless.is_none() && browser.attach.is_none() {
        browser.headless = Some(true);
    }
    let mut decider = args.decider.options();
    // A host may pass on an API key by accident, so a key alone is not consent to pay for Jev.
    if decider.preference == Preference::Auto {
        decider.preference = Preference::Builtin;
    }
    // The app is code that a sandboxed agent can edit, so only the command line may have it run.
    let start_command = of_project.serve.take().map(|serve| serve.command);
    let timeout = args.serve_timeout.or(project.table.serve_timeout).map(Duration::from_secs);
    let serve = args.serve.clone().map(Serve::new).map(|serve| Serve {
        timeout: timeout.unwrap_or(serve.timeout),
        // The user's own server, or an open session's, may be up already.
        accepts_running_app: true,
        ..serve
    });
    let settings = Settings { decider, artifacts: "artifacts/jevqa".into(), serve, ..of_project };
    let scenarios = project.scenarios(Vec::new());
    Ok(mcp::Project { settings, scenarios, start_command, secrets: args.secrets.clone() })
}
