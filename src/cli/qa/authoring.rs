//! The commands that need no browser: `init`, `validate`, `schema` and `new-scenario`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use url::Url;

use super::exit::exit;
use super::flags::{TargetFlags, http_url};
use super::output;
use crate::qa::commands::project;
use crate::qa::contract::{Policy, Scenario, schema_of};
use crate::qa::model::verdict::Verdict;
use crate::qa::run::DEFAULT_POLICY;
use crate::qa::suite::{DEFAULT_SCENARIOS, discover};
use crate::support::text::{count, printable};

#[derive(Args)]
pub(super) struct InitArgs {
    /// The project's folder
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    project: PathBuf,
    /// Let the new policy allow every request to this origin; may be repeated
    #[arg(long, value_name = "URL", value_parser = http_url)]
    allow_origin: Vec<Url>,
}

pub(super) fn init(args: InitArgs) -> anyhow::Result<ExitCode> {
    output::print(&printable(&project::init(&args.project, &args.allow_origin)?.join("\n")))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Args)]
pub(super) struct ValidateArgs {
    /// Scenario files, or folders of them [default: jevqa/scenarios]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Another way to give a PATH; may be repeated
    #[arg(long, value_name = "PATH")]
    scenario: Vec<PathBuf>,
    /// The policy to check the scenarios against; it is checked too [default: jevqa/policy.json, if any]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
}

pub(super) fn validate(args: ValidateArgs) -> anyhow::Result<ExitCode> {
    let paths = [args.scenario, args.paths].concat();
    let scenarios = if !paths.is_empty() {
        discover(&paths)?
    } else if args.policy.is_some() {
        // A policy can be checked before there is any scenario.
        discover(&[DEFAULT_SCENARIOS.into()]).unwrap_or_default()
    } else {
        discover(&[DEFAULT_SCENARIOS.into()])?
    };
    let default_policy = Some(Path::new(DEFAULT_POLICY)).filter(|path| path.exists());
    let policy = args.policy.as_deref().or(default_policy);
    let problems = project::validate(&scenarios, policy, args.target.base_url.as_ref());
    let errors = problems.errors();
    problems.warnings().iter().for_each(|warning| output::message("warning", warning));
    errors.iter().for_each(|error| output::message("error", error));
    if !errors.is_empty() {
        return Ok(exit(Verdict::Error));
    }
    let policy = policy
        .map_or("with no policy to check against".into(), |path| format!("and {}", path.display()));
    let summary =
        format!("valid: {}, {policy}. Nothing was run.", count(scenarios.len(), "scenario"));
    output::print(&printable(&summary))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Scenario,
    Policy,
}

pub(super) fn schema(format: Format) -> anyhow::Result<ExitCode> {
    let schema = match format {
        Format::Scenario => schema_of::<Scenario>(),
        Format::Policy => schema_of::<Policy>(),
    };
    output::print(&serde_json::to_string_pretty(&schema)?)?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Args)]
pub(super) struct NewScenarioArgs {
    /// The project's folder
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    project: PathBuf,
    /// The name of the folder under jevqa/scenarios to put the copy in
    #[arg(long, value_name = "SLUG")]
    feature: String,
    /// The name of the copy, without its extension
    #[arg(long, value_name = "SLUG")]
    journey: String,
    /// The contract to copy, in JSON or YAML
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
}

pub(super) fn new_scenario(args: NewScenarioArgs) -> anyhow::Result<ExitCode> {
    let path = project::register(&args.project, &args.feature, &args.journey, &args.from)?;
    output::print(&printable(&path.display().to_string()))?;
    Ok(ExitCode::SUCCESS)
}
