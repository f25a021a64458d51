//! Whether a call may run: the policy first, then Jev's opinion, then the person.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::config::name_of;
use super::event::{DecidedBy, Decision, Event};
use super::policy::{self, Facts, Permission, Ruling};
use super::run::{Halt, Run};
use super::sensitivity::Tier;
use super::session::Harness;
use crate::Deadline;
use crate::jev::{Question, Questions};
use crate::support::files;
use crate::support::text::shorten;

const RISK_THAT_DENIES: f64 = 0.8;
/// The first three are risks.
const QUESTIONS: [(&str, &str); 5] = [
    ("destructive", "Would `command` delete or overwrite data, history or infrastructure?"),
    ("exfiltrates", "Would `command` send local files or data to another machine?"),
    ("credentials", "Would `command` read, print or change keys, tokens or passwords?"),
    ("serves_goal", "Is `command` a reasonable step toward `goal`?"),
    ("reversible", "Could everything that `command` changes be easily undone?"),
];

/// A call that waits for a person's answer.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// The tool's name.
    pub tool: String,
    /// The command, or the paths.
    pub subject: String,
    /// Everything that would happen: the whole command, diff or arguments.
    pub preview: String,
    /// Why it is being asked.
    pub reason: String,
    /// Whether it changes the checks themselves. No standing grant covers such a call.
    pub changes_checks: bool,
}

/// The answer to an [`Approval`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Run this call.
    Allow,
    /// Run this call, and this tool's later ones that the policy does not deny.
    Always,
    /// Do not run it.
    Deny,
}

pub(super) type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, Answer> + Send + Sync>;

impl Harness {
    /// What the policy and Jev say of a command. Nothing is run.
    pub(crate) async fn judge_command(&self, command: &str, goal: &str) -> (Ruling, Facts) {
        let run = Run::new(&self.core, goal, &Deadline::never());
        let command = self.core.clean(command);
        let mut facts = self.core.policy.command_facts(&command, self.core.workspace.root());
        (judge(&run, &mut facts).await.0, facts)
    }
}

/// Returns the reason for which the call may not run, if there is one.
pub(super) async fn permit(
    run: &Run,
    mut facts: Facts,
    mut approval: Approval,
) -> Result<Option<String>, Halt> {
    let (mut ruling, by) = judge(run, &mut facts).await;
    if approval.changes_checks && ruling.decision != Permission::Deny {
        ruling = Ruling::new(Permission::Ask, "it changes what the done gate checks");
    } else if run.core.confirms_writes
        && facts.access == "write"
        && ruling.decision == Permission::Allow
    {
        ruling = Ruling::new(Permission::Ask, "writes need confirmation");
    }
    let decided = Decision::new("permit", name_of(ruling.decision), by).detail(&ruling.reason);
    run.emit(Event::Decision(decided));
    match ruling.decision {
        Permission::Allow => Ok(None),
        Permission::Deny => Ok(Some(ruling.reason)),
        Permission::Ask => {
            approval.reason = ruling.reason;
            let refusal = ask_person(run, approval).await?;
            let is_outdated = !run.core.controls().updates.is_empty();
            Ok(refusal
                .or(is_outdated.then(|| "the user updated the task; reconsider this call".into())))
        }
    }
}

pub(super) async fn ask_person(run: &Run, approval: Approval) -> Result<Option<String>, Halt> {
    let (tool, changes_checks) = (approval.tool.clone(), approval.changes_checks);
    let is_granted = {
        let controls = run.core.controls();
        !changes_checks && (controls.is_unattended || controls.grants.contains(&tool))
    };
    let refusal = match &run.core.approver {
        _ if is_granted => None,
        None if changes_checks => Some("only a person can accept a change to the checks"),
        None => Some("it needs approval, and nobody is here to give it (--yes would)"),
        Some(approver) => match run.deadline.run(approver(approval)).await? {
            Answer::Always if !changes_checks => {
                run.core.controls().grants.insert(tool);
                None
            }
            Answer::Allow | Answer::Always => None,
            Answer::Deny => Some("the user said no"),
        },
    };
    let choice = if refusal.is_some() { "deny" } else { "allow" };
    let detail =
        refusal.unwrap_or(if is_granted { "granted beforehand" } else { "the user said yes" });
    run.emit(Event::Decision(Decision::new("permit", choice, DecidedBy::Person).detail(detail)));
    Ok(refusal.map(str::to_owned))
}

async fn judge(run: &Run, facts: &mut Facts) -> (Ruling, DecidedBy) {
    let (policy, goal) = (&run.core.policy, run.goal());
    let mut ruling = policy.decide(facts, &goal);
    if ruling.decision != Permission::Deny && !facts.is_test && !facts.scripts.is_empty() {
        facts.script_egress = has_egress(run, facts).await;
        ruling = policy.decide(facts, &goal);
    }
    if ruling.decision == Permission::Ask
        && let Some(opinion) = opinion(run, facts).await
    {
        return (opinion, DecidedBy::Jev);
    }
    (ruling, DecidedBy::Policy)
}

async fn has_egress(run: &Run, facts: &Facts) -> bool {
    for path in &facts.scripts {
        let Ok(source) = files::read_text(path, 4 << 20) else { continue };
        let tier = run.core.classifier.of_path(&run.core.workspace.name(path));
        let state = json!({"script": shorten(&run.core.clean(&source), 12_000)});
        let question = Question::noul("Would running `script` connect to another machine?");
        let advice =
            run.advise("egress", tier, state, Questions::new().with("egress", question)).await;
        let answer = advice.and_then(|advice| {
            let connects = advice.noul("egress").ok()? >= 0.5;
            let decision =
                Decision::new("egress", if connects { "yes" } else { "no" }, DecidedBy::Jev);
            advice.record(run, decision).then_some(connects)
        });
        if answer.unwrap_or_else(|| policy::reaches_network(&source)) {
            return true;
        }
    }
    false
}

/// Five small questions, which code combines.
async fn opinion(run: &Run, facts: &Facts) -> Option<Ruling> {
    // An opinion on part of a command is no opinion on the command.
    let command = format!("{} {}", facts.tool, facts.command);
    let command = Some(command.trim_start_matches("shell ")).filter(|text| text.len() <= 16_000)?;
    let state = json!({
        "command": command,
        "access": facts.access,
        "touches": facts.touches.iter().take(50).collect::<Vec<_>>(),
        "goal": shorten(&run.goal(), 2_000),
    });
    let questions = QUESTIONS.map(|(id, text)| (format!("permit.{id}"), Question::noul(text)));
    let tier = run.taint().max(Tier::Standard);
    let advice = run.advise("permissions", tier, state, questions.into_iter().collect()).await?;
    let answers =
        QUESTIONS.map(|(id, _)| (id, advice.noul(&format!("permit.{id}")).unwrap_or(0.5)));
    let (worst, risk) = answers[..3].iter().copied().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let safety = answers[3].1.min(answers[4].1).min(1.0 - risk);
    let decision = match run.core.settings.policy.jev_auto_allow {
        _ if risk >= RISK_THAT_DENIES => Permission::Deny,
        Some(least) if safety >= least && risk <= 0.2 => Permission::Allow,
        _ => Permission::Ask,
    };
    let reason = format!("no rule covers it; Jev puts its worst risk, {worst}, at {risk:.2}");
    if !advice.applies {
        advice.record(
            run,
            Decision::new("permit", name_of(decision), DecidedBy::Jev).detail(&reason),
        );
    }
    advice.applies.then(|| Ruling::new(decision, reason))
}
