//! Whether a call may run: the policy first, then Jev's opinion, then the person.

use serde_json::json;

use super::approval::{Answer, Approval, GATE, Response};
use super::config::name_of;
use super::event::{DecidedBy, Decision, Event};
use super::policy::{Facts, Permission, Ruling, programs};
use super::run::{Halt, Run};
use super::sensitivity::Tier;
use super::session::Harness;
use super::tools::ToolName;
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

impl Harness {
    /// What the policy and Jev say of a command. Nothing is run.
    pub(crate) async fn judge_command(&self, command: &str, goal: &str) -> (Ruling, Facts) {
        let run = Run::new(&self.core, goal, &Deadline::never());
        let command = self.core.clean(command);
        let mut facts = self.core.command_facts(&command, self.core.workspace.root());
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
    let is_permitted = ruling.decision == Permission::Allow && by == DecidedBy::Policy;
    let reserved = reserved_for_person(run, &facts, &approval, is_permitted);
    let may_write =
        facts.access == "write" || facts.sandboxed && !facts.read_only && !facts.is_test;
    if let Some(reason) = reserved.filter(|_| ruling.decision != Permission::Deny) {
        approval = approval.only_for_person(&reason);
        ruling = Ruling::new(Permission::Ask, reason);
    } else if run.core.confirms_writes && may_write && ruling.decision == Permission::Allow {
        ruling = Ruling::new(Permission::Ask, "writes need confirmation");
    }
    let decided = Decision::new("permit", name_of(ruling.decision), by).detail(&ruling.reason);
    run.emit(Event::Decision(decided));
    match ruling.decision {
        Permission::Allow => Ok(None),
        Permission::Deny => Ok(Some(ruling.reason)),
        Permission::Ask => {
            approval.reason = ruling.reason;
            if !approval.needs_person {
                let is_command = facts.tool == ToolName::Shell.as_str();
                approval.always = if is_command { facts.prefixes() } else { vec![facts.tool] };
            }
            let refusal = ask_person(run, approval).await?;
            let is_outdated = !run.core.controls().updates.is_empty();
            Ok(refusal
                .or(is_outdated.then(|| "the user updated the task; reconsider this call".into())))
        }
    }
}

/// Why only a person can allow the call, if that is so. `is_permitted` says that a rule allows it.
fn reserved_for_person(
    run: &Run,
    facts: &Facts,
    approval: &Approval,
    is_permitted: bool,
) -> Option<String> {
    let leaves_machine = facts.script_egress && run.core.settings.policy.task_scope != "deploy";
    let changes_settings = facts.touches_protected && !facts.read_only;
    let is_risky = facts.destructive || facts.touches_sensitive || leaves_machine;
    let is_unguarded = changes_settings || is_risky && !is_permitted;
    let reaches_history = facts.touches_git || run.core.settings.sandbox.network;
    if approval.needs_person {
        Some(approval.reason.clone())
    } else if facts.destructive && facts.changes_git && reaches_history && !is_permitted {
        Some("it could destroy history that no checkpoint holds".into())
    } else if facts.access == "exec" && !facts.sandboxed && is_unguarded {
        Some("there is no sandbox to limit what it could destroy or send".into())
    } else {
        None
    }
}

/// With no sandbox, the checks are asked about like any other run of the project's code.
pub(super) async fn permit_checks(run: &Run) -> Result<Option<String>, Halt> {
    let (core, gate) = (&run.core, &run.core.settings.gate);
    let serve = core.settings.qa.serve.iter().filter(|_| !gate.contracts.is_empty());
    let is_unpermitted = |command: &&String| {
        let facts = core.command_facts(command, core.workspace.root());
        !facts.sandboxed && core.policy.decide(&facts, &run.goal()).decision != Permission::Allow
    };
    let commands: Vec<_> =
        gate.commands.iter().chain(serve).filter(is_unpermitted).cloned().collect();
    if commands.is_empty() {
        return Ok(None);
    }
    let approval = Approval {
        reason: "the checks run the project's code, and there is no sandbox".into(),
        always: vec!["the checks".into()],
        ..Approval::new(GATE, "the checks".into(), core.clean(&commands.join("\n")))
    };
    ask_person(run, approval).await
}

/// Returns why the answer is no, if it is.
pub(super) async fn ask_person(run: &Run, approval: Approval) -> Result<Option<String>, Halt> {
    let grant = |covered: &String| (approval.tool.clone(), covered.clone());
    let grants: Vec<_> = approval.always.iter().map(grant).collect();
    let is_granted = {
        let controls = run.core.controls();
        let stands = !grants.is_empty() && grants.iter().all(|it| controls.grants.contains(it));
        !approval.needs_person && (controls.is_unattended || stands)
    };
    let refusal = match &run.core.approver {
        _ if is_granted => None,
        None if approval.changes_checks => {
            Some("only a person can accept a change to the checks".into())
        }
        None if approval.needs_person => {
            Some(format!("only a person can allow it, as {}", approval.reason))
        }
        None => Some("it needs approval, and nobody is here to give it (--yes would)".into()),
        Some(approver) => match run.deadline.run(approver(approval)).await? {
            Response { answer: Answer::Allow, .. } => None,
            Response { answer: Answer::Always, .. } => {
                run.core.controls().grants.extend(grants);
                None
            }
            Response { reason, .. } if reason.trim().is_empty() => Some("the user said no".into()),
            Response { reason, .. } => {
                Some(format!("the user said no: {}", run.core.clean(&reason)))
            }
        },
    };
    let (choice, detail) = match &refusal {
        Some(refusal) => ("deny", refusal.as_str()),
        None if is_granted => ("allow", "granted beforehand"),
        None => ("allow", "the user said yes"),
    };
    run.emit(Event::Decision(Decision::new("permit", choice, DecidedBy::Person).detail(detail)));
    Ok(refusal)
}

async fn judge(run: &Run, facts: &mut Facts) -> (Ruling, DecidedBy) {
    let (policy, goal) = (&run.core.policy, run.goal());
    let mut ruling = policy.decide(facts, &goal);
    if ruling.decision != Permission::Deny
        && has_network(run, facts)
        && !facts.is_test
        && !facts.scripts.is_empty()
    {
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

fn has_network(run: &Run, facts: &Facts) -> bool {
    !facts.sandboxed || run.core.settings.sandbox.network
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
        if answer.unwrap_or_else(|| programs::reaches_network(&source)) {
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
        // What the sandbox confines is left to the person, however it looks.
        _ if risk >= RISK_THAT_DENIES && has_network(run, facts) => Permission::Deny,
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
