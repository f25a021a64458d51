//! Exploration: a host agent plans subgoals, a decider carries them out, and code allows or
//! refuses each one. It can end as `complete`, and never as a pass.

mod exploration;
mod hosts;
mod plan;
mod planner;
mod supervisor;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use self::exploration::{Exploration, Record};
pub(crate) use self::hosts::Host;
use self::planner::Planner;
use self::supervisor::{Memory, Supervisor};
use crate::qa::browser::{Browser, BrowserSource};
use crate::qa::commands::draft::Drafter;
use crate::qa::contract::{Contract, IdentityMode, Limits, Mode, Permissions, Scenario, TextMap};
use crate::qa::decide::{DeciderFactory, DeciderOptions};
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::qa::run::{self, Journey, Settings};
use crate::qa::suite::{Options, ScreenshotChoice};
use crate::support::deadline::Deadline;
use crate::support::text::shorten;

const NAME: &str = "website-exploration";

#[derive(Debug, Clone)]
pub(crate) struct Brief {
    /// A URL, or a path on the base URL.
    pub url: String,
    pub goal: String,
    /// No policy: any address, and texts that the planner takes from the goal.
    pub goal_only: bool,
    pub host: Host,
    pub model: Option<String>,
    pub fixtures: TextMap,
    pub login: Option<PathBuf>,
    pub max_turns: usize,
    pub limits: Limits,
    /// The folder for a draft contract of what was done.
    pub draft: Option<PathBuf>,
}

/// Whatever goes wrong is in the report.
pub(crate) async fn explore(brief: &Brief, options: &Options, deadline: &Deadline) -> Report {
    let mut report = match Box::pin(begin(brief, options, deadline)).await {
        Ok(report) => report,
        Err(refusal) => run::stopped_early(None, refusal.verdict(), &refusal.reason),
    };
    report.scenario_name = NAME.to_owned();
    let mode = if brief.goal_only { "goal_only" } else { "policy" };
    report.metadata.insert("policy_mode".to_owned(), mode.to_owned());
    report
}

async fn begin(brief: &Brief, options: &Options, deadline: &Deadline) -> Result<Report, Stop> {
    let scenario = Scenario {
        name: NAME.to_owned(),
        mode: Mode::Exploratory,
        start_url: brief.url.clone(),
        login: brief.login.clone(),
        limits: brief.limits,
        ..Scenario::default()
    };
    let contract =
        Contract::without_steps(scenario, options.base_url.as_ref()).map_err(Stop::error)?;
    contract.check_fixtures(&brief.fixtures).map_err(|problems| {
        if problems.is_malformed() { Stop::error(problems) } else { Stop::policy(problems) }
    })?;
    let (settings, source) = prepare(brief, &contract, options)?;
    let login_steps = contract.login.iter().flat_map(|login| login.scenario.all_steps());
    let secrets = login_steps.flat_map(|(_, step)| step.secrets.values().cloned()).collect();
    let mut planner = Planner::find(brief.host, brief.model.clone(), brief.goal_only, secrets)?;
    let browser = Browser::start(&source, deadline).await.map_err(Stop::error)?;

    let (memory, goal_only) = (Memory::default(), brief.goal_only);
    let shared = memory.clone();
    let deadline = deadline.within(brief.limits.max_seconds.duration());
    let mut journey =
        Journey::new(&browser, &contract, &settings, &deadline).traced().with_decider(Arc::new(
            move |decider| Box::new(Supervisor::new(decider, shared.clone(), goal_only)),
        ));
    let mut record = Record::default();
    record.drafter = brief.draft.as_ref().map(|_| Drafter::new(&contract));
    let permissions = &settings.permissions;
    let mut tour = Exploration {
        brief,
        journey: &mut journey,
        planner: &mut planner,
        permissions,
        deadline: &deadline,
        memory,
        record,
    };
    let ending: Result<(), Stop> = Box::pin(tour.go(&contract.start_url)).await;
    let record = tour.record;
    if let Err(stop) = ending {
        journey.stop("explore.planner", &stop);
    }
    let redactor = journey.redactor().clone();
    let mut report = Box::pin(journey.finish()).await;
    browser.close().await;

    report.session_stats.planner = planner.account();
    // A turn may have shown a password before a later one typed it.
    report.exploration = record.events.iter().map(|event| redactor.json(event)).collect();
    add_findings(&mut report, record.conclusion);
    if let Some((drafter, folder)) = record.drafter.zip(brief.draft.as_deref()) {
        let base_url = options.base_url.as_ref().filter(|_| brief.url.starts_with('/'));
        save_draft(&mut report, drafter, folder, &settings, base_url);
        let cut = "the draft ends before a subgoal that stalled half done";
        report.warnings.extend(record.is_draft_cut.then(|| cut.to_owned()));
    }
    Ok(report)
}

/// Settles everything that can be refused before Chrome starts or a planner is asked.
fn prepare(
    brief: &Brief,
    contract: &Contract,
    options: &Options,
) -> Result<(Settings, BrowserSource), Stop> {
    let permissions = if brief.goal_only {
        // The flags alone give the consent that a policy otherwise would.
        let mut permissions = Permissions::unrestricted();
        let policy = &mut permissions.policy;
        policy.model_disclosure.allow_screenshots =
            matches!(options.screenshots, ScreenshotChoice::Wanted { .. });
        if let Some((_, profile)) = &options.browser.attach {
            policy.identity.mode = IdentityMode::Attach;
            policy.identity.attach_profile_name = Some(profile.clone());
        }
        permissions
    } else {
        let permissions =
            Permissions::load(&options.policy, options.base_url.as_ref()).map_err(Stop::error)?;
        contract.check_against(&permissions).map_err(Stop::policy)?;
        permissions
    };
    let policy = &permissions.policy;
    let disclosure = &policy.model_disclosure;
    if !(disclosure.allow_page_text && disclosure.allow_planner) {
        return Err(Stop::policy(
            "exploring sends page text to the planner's provider; if that is acceptable, set both \
             model_disclosure.allow_page_text and model_disclosure.allow_planner in the policy",
        ));
    }
    let source = options.browser.source(policy)?;
    let screenshots = options.screenshots.resolve(policy, &options.artifacts)?;
    let confidence_threshold =
        if brief.goal_only { 0.0 } else { options.decider.confidence_threshold };
    let deciders = DeciderFactory::choose(
        &DeciderOptions { confidence_threshold, ..options.decider.clone() },
        policy,
    )?;
    let permissions = Arc::new(permissions.watched());
    Ok((
        Settings {
            permissions,
            deciders,
            screenshots,
            logins: Default::default(),
            secrets: Default::default(),
        },
        source,
    ))
}

/// The errors that the exploration met are facts. What the planner made of it is a judgment.
fn add_findings(report: &mut Report, conclusion: Option<String>) {
    let mut met = IndexSet::new();
    for step in &report.steps {
        let errors =
            step.console.iter().filter(|line| matches!(line.level.as_str(), "error" | "exception"));
        met.extend(errors.map(|line| {
            format!(
                "console {}: {}",
                line.level,
                shorten(line.text.lines().next().unwrap_or_default(), 300)
            )
        }));
        for exchange in
            step.evidence.iter().filter(|exchange| !exchange.url.ends_with("/favicon.ico"))
        {
            let failure = match (exchange.status, &exchange.error) {
                (Some(status), _) if status >= 400 => format!("status {status}"),
                (None, Some(error))
                    if error.starts_with("net::") && error != "net::ERR_ABORTED" =>
                {
                    error.clone()
                }
                _ => continue,
            };
            met.insert(format!("failed request: {} {} ({failure})", exchange.method, exchange.url));
        }
    }
    report.warnings.extend(met.iter().cloned());
    report.findings.entry("suspected_defects".to_owned()).or_default().extend(met);
    let judgment = conclusion.as_ref().map(|said| format!("planner: {said}"));
    report.findings.entry("model_judgments".to_owned()).or_default().extend(judgment);
    if report.verdict == Verdict::Complete {
        report.note = conclusion
            .filter(|said| !said.is_empty())
            .map(|said| format!("the planner says: {said}"));
    }
}

fn save_draft(
    report: &mut Report,
    drafter: Drafter,
    folder: &Path,
    settings: &Settings,
    base_url: Option<&url::Url>,
) {
    let has_acted =
        report.steps.iter().any(|step| step.status.is_success() && !step.actions.is_empty());
    if !has_acted {
        report.warnings.push("no draft was written, because no subgoal was carried out".to_owned());
        return;
    }
    let short_id = report.run_id.split('-').next().unwrap_or_default();
    match drafter.save(&folder.join(format!("exploration-{short_id}.yaml")), settings, base_url) {
        Ok(drafted) => {
            report.metadata.insert("draft".to_owned(), drafted.contract.display().to_string());
            report.metadata.insert("draft_policy".to_owned(), drafted.policy.display().to_string());
        }
        Err(error) => report.overrule(format!("the draft was not saved: {error:#}")),
    }
}
