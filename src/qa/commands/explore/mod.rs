//! Exploration: a host agent plans subgoals, a decider carries them out, and code allows or
//! refuses each one. It can end as `complete`, and never as a pass.

mod brief;
mod exploration;
mod hosts;
mod plan;
mod planner;
mod supervisor;
mod view;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

pub(crate) use self::brief::Brief;
use self::exploration::{Exploration, Record};
pub(crate) use self::hosts::Host;
use self::planner::Planner;
use self::supervisor::Supervision;
use crate::qa::commands::draft::Drafter;
use crate::qa::contract::{IdentityMode, Permissions, Scenario};
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::qa::run::{Engine, Refusal, ScreenshotChoice, Settings, Start};
use crate::support::deadline::Deadline;
use crate::support::text::shorten;

const NAME: &str = "website-exploration";

/// Whatever goes wrong is in the report.
pub(crate) async fn explore(brief: &Brief, settings: &Settings, deadline: &Deadline) -> Report {
    let mut report = match Box::pin(try_to_explore(brief, settings, deadline)).await {
        Ok(report) => report,
        Err(stop) => Refusal::default().result(&stop).report,
    };
    report.scenario_name = NAME.to_owned();
    let mode = if brief.goal_only { "goal_only" } else { "policy" };
    report.metadata.insert("policy_mode".to_owned(), mode.to_owned());
    report
}

async fn try_to_explore(
    brief: &Brief,
    settings: &Settings,
    deadline: &Deadline,
) -> Result<Report, Stop> {
    let scenario = Scenario {
        name: NAME.to_owned(),
        start_url: brief.url.clone(),
        login: brief.login.clone(),
        limits: brief.limits,
        ..Scenario::default()
    };
    let start = Start::exploring(scenario, settings.base_url.as_ref())?;
    let contract = start.contract.clone();
    contract.check_fixtures(&brief.fixtures).map_err(|problems| {
        if problems.is_malformed() { Stop::error(problems) } else { Stop::policy(problems) }
    })?;
    let engine = engine_for(brief, settings)?;
    engine.admit(&contract)?;
    let login_steps = contract.login.iter().flat_map(|login| login.scenario.all_steps());
    let secrets = login_steps.flat_map(|(_, step)| step.secrets.values().cloned()).collect();
    let mut planner = Planner::find(brief.host, brief.model.clone(), brief.goal_only, secrets)?;

    let supervision = Arc::new(Supervision::new(brief.goal_only));
    let start = Start { hooks: supervision.clone(), keeps_evidence: true, ..start };
    let mut run = engine.open(start, deadline).await?;
    let mut record = Record::default();
    record.drafter = brief.draft.as_ref().map(|_| Drafter::new(&contract));
    let mut exploration = Exploration {
        brief,
        run: &mut run,
        planner: &mut planner,
        permissions: engine.permissions(),
        deadline: &deadline.within(brief.limits.max_seconds.duration()),
        supervision: &supervision,
        record: &mut record,
    };
    if let Err(stop) = Box::pin(exploration.take_turns(&contract.start_url)).await {
        run.stop("explore.planner", stop);
    }
    let redactor = run.redactor().clone();
    let mut report = Box::pin(run.finish()).await.report;
    engine.close_chrome().await;

    report.session_stats.planner = planner.account();
    // A turn may have shown a password before a later one typed it.
    report.exploration = record.events.iter().map(|event| redactor.json(event)).collect();
    add_findings(&mut report, record.conclusion);
    if let Some((drafter, folder)) = record.drafter.zip(brief.draft.as_deref()) {
        let base_url = if brief.url.starts_with('/') { settings.base_url.as_ref() } else { None };
        save_draft(&mut report, drafter, folder, &engine, base_url);
        if record.is_draft_cut {
            report
                .warnings
                .push("the draft ends before a subgoal that stalled half done".to_owned());
        }
    }
    Ok(report)
}

/// Fails unless the user has agreed that a planner may see the pages.
fn engine_for(brief: &Brief, settings: &Settings) -> Result<Engine, Stop> {
    let mut settings = settings.clone();
    let permissions = if brief.goal_only {
        settings.decider.confidence_threshold = 0.0;
        permissions_from_flags(&settings)
    } else {
        settings.load_permissions()?
    };
    let disclosure = &permissions.policy.model_disclosure;
    if !(disclosure.allow_page_text && disclosure.allow_planner) {
        return Err(Stop::policy(
            "exploring sends page text to the planner's provider; if that is acceptable, set both \
             model_disclosure.allow_page_text and model_disclosure.allow_planner in the policy",
        ));
    }
    Engine::with_permissions(&settings, permissions.watched())
}

/// With `--goal-only`, the flags give the consent that a policy otherwise would.
fn permissions_from_flags(settings: &Settings) -> Permissions {
    let mut permissions = Permissions::unrestricted();
    let policy = &mut permissions.policy;
    policy.model_disclosure.allow_screenshots =
        matches!(settings.screenshots, ScreenshotChoice::Wanted { .. });
    if let Some((_, profile)) = &settings.browser.attach {
        policy.identity.mode = IdentityMode::Attach;
        policy.identity.attach_profile_name = Some(profile.clone());
    }
    permissions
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
    engine: &Engine,
    base_url: Option<&url::Url>,
) {
    let has_acted =
        report.steps.iter().any(|step| step.status.is_success() && !step.actions.is_empty());
    if !has_acted {
        report.warnings.push("no draft was written, because no subgoal was carried out".to_owned());
        return;
    }
    let short_id = report.run_id.split('-').next().unwrap_or_default();
    match drafter.save(&folder.join(format!("exploration-{short_id}.yaml")), engine, base_url) {
        Ok(drafted) => {
            report.metadata.insert("draft".to_owned(), drafted.contract.display().to_string());
            report.metadata.insert("draft_policy".to_owned(), drafted.policy.display().to_string());
        }
        Err(error) => report.overrule(format!("the draft was not saved: {error:#}")),
    }
}
