//! Decides whether a call may run. It asks the policy first, then Jev, and then the user.

use serde_json::json;

use crate::harness::model::{Approval, DecidedBy, Decision, Effect, Event, Halt};
use crate::harness::policy::{Facts, Permission, Ruling, covered_by_always, programs};
use crate::harness::services::{Advisor, Approvals, Events, Task};
use crate::harness::session::Project;
use crate::jev::{Question, Questions};
use crate::llm::Tier;
use crate::support::files;
use crate::support::text::shorten;

const RISK_THAT_DENIES: f64 = 0.8;
/// The first three questions are about risks.
const QUESTIONS: [(&str, &str); 5] = [
    ("destructive", "Would `command` delete or overwrite data, history or infrastructure?"),
    ("exfiltrates", "Would `command` send local files or data to another machine?"),
    ("credentials", "Would `command` read, print or change keys, tokens or passwords?"),
    ("serves_goal", "Is `command` a reasonable step toward `goal`?"),
    ("reversible", "Could everything that `command` changes be easily undone?"),
];

/// What the decision about a call depends on.
pub(crate) struct Permit<'a> {
    pub(crate) project: &'a Project,
    pub(crate) task: &'a Task,
    pub(crate) advisor: &'a Advisor,
    pub(crate) approvals: &'a Approvals,
    pub(crate) events: &'a Events,
}

impl Permit<'_> {
    /// Returns `None` if the call may run, and otherwise the reason why it may not.
    pub(crate) async fn refusal(
        &self,
        mut facts: Facts,
        mut approval: Approval,
    ) -> Result<Option<String>, Halt> {
        let (mut ruling, by) = self.judge(&mut facts).await;
        let is_permitted = ruling.decision == Permission::Allow && by == DecidedBy::Policy;
        let may_write =
            facts.access == Effect::Write || facts.sandboxed && !facts.read_only && !facts.is_test;
        if ruling.decision != Permission::Deny
            && let Some(reason) = self.why_person_needed(&facts, &approval, is_permitted)
        {
            approval = approval.only_for_person(&reason);
            ruling = Ruling::new(Permission::Ask, reason);
        } else if self.approvals.confirms_writes()
            && may_write
            && ruling.decision == Permission::Allow
        {
            ruling = Ruling::new(Permission::Ask, "writes need confirmation");
        }
        let decided =
            Decision::new("permit", ruling.decision.to_string(), by).detail(&ruling.reason);
        self.events.emit(Event::Decision(decided));
        match ruling.decision {
            Permission::Allow => Ok(None),
            Permission::Deny => Ok(Some(ruling.reason)),
            Permission::Ask => {
                approval.reason = ruling.reason;
                if !approval.needs_person {
                    approval.always = covered_by_always(&facts);
                }
                let refusal = self.approvals.ask(approval).await?;
                if refusal.is_none() && self.approvals.has_pending_update() {
                    return Ok(Some("the user updated the task; reconsider this call".into()));
                }
                Ok(refusal)
            }
        }
    }

    /// Returns what the policy and Jev say about a call, and which of them decided.
    pub(crate) async fn judge(&self, facts: &mut Facts) -> (Ruling, DecidedBy) {
        let policy = &self.project.policy;
        let goal = self.task.goal();
        let mut ruling = policy.decide(facts, &goal);
        if ruling.decision != Permission::Deny
            && self.has_network(facts)
            && !facts.is_test
            && !facts.scripts.is_empty()
        {
            facts.script_egress = self.any_script_connects(facts).await;
            ruling = policy.decide(facts, &goal);
        }
        if ruling.decision == Permission::Ask
            && let Some(opinion) = self.jev_opinion(facts).await
        {
            return (opinion, DecidedBy::Jev);
        }
        (ruling, DecidedBy::Policy)
    }

    /// Returns why `--yes` cannot allow the call, if it cannot. `is_permitted` is true if a rule
    /// of the policy allows the call.
    fn why_person_needed(
        &self,
        facts: &Facts,
        approval: &Approval,
        is_permitted: bool,
    ) -> Option<String> {
        let leaves_machine =
            facts.script_egress && self.project.settings.policy.task_scope != "deploy";
        let changes_settings = facts.touches_protected && !facts.read_only;
        let is_risky = facts.destructive || facts.touches_sensitive || leaves_machine;
        let is_unguarded = changes_settings || is_risky && !is_permitted;
        let reaches_history = facts.touches_git || self.project.settings.sandbox.network;
        if approval.needs_person {
            Some(approval.reason.clone())
        } else if facts.destructive && facts.changes_git && reaches_history && !is_permitted {
            Some("it could destroy history that no checkpoint holds".into())
        } else if facts.access == Effect::Exec && !facts.sandboxed && is_unguarded {
            Some("there is no sandbox to limit what it could destroy or send".into())
        } else {
            None
        }
    }

    fn has_network(&self, facts: &Facts) -> bool {
        !facts.sandboxed || self.project.settings.sandbox.network
    }

    /// Returns true if a script that the command runs would connect to another machine.
    async fn any_script_connects(&self, facts: &Facts) -> bool {
        for path in &facts.scripts {
            let Ok(source) = files::read_text(path, 4 << 20) else { continue };
            let tier = self.project.classifier.of_path(&self.project.workspace.name(path));
            let state = json!({"script": shorten(&self.project.redact(&source), 12_000)});
            let question = Question::noul("Would running `script` connect to another machine?");
            let advice = self
                .advisor
                .ask("egress", tier, state, Questions::new().with("egress", question))
                .await;
            let answer = advice.and_then(|advice| {
                let connects = advice.noul("egress").ok()? >= 0.5;
                let decision =
                    Decision::new("egress", if connects { "yes" } else { "no" }, DecidedBy::Jev);
                advice.record(decision).then_some(connects)
            });
            if answer.unwrap_or_else(|| programs::reaches_network(&source)) {
                return true;
            }
        }
        false
    }

    /// Asks Jev five small questions about the call, and combines the answers in code.
    async fn jev_opinion(&self, facts: &Facts) -> Option<Ruling> {
        let call = format!("{} {}", facts.tool, facts.command);
        let command = call.trim_start_matches("shell ");
        // A long command is not shortened, because the dangerous part could be the one cut off.
        if command.len() > 16_000 {
            return None;
        }
        let state = json!({
            "command": command,
            "access": facts.access,
            "touches": facts.touches.iter().take(50).collect::<Vec<_>>(),
            "goal": shorten(&self.task.goal(), 2_000),
        });
        let questions = QUESTIONS.map(|(id, text)| (format!("permit.{id}"), Question::noul(text)));
        let tier = self.task.seen_tier().max(Tier::Standard);
        let advice =
            self.advisor.ask("permissions", tier, state, questions.into_iter().collect()).await?;
        let answers =
            QUESTIONS.map(|(id, _)| (id, advice.noul(&format!("permit.{id}")).unwrap_or(0.5)));
        let (worst, risk) = answers[..3].iter().copied().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let safety = answers[3].1.min(answers[4].1).min(1.0 - risk);
        let decision = match self.project.settings.policy.jev_auto_allow {
            // Jev never denies a command that has no network. The user decides about that one.
            _ if risk >= RISK_THAT_DENIES && self.has_network(facts) => Permission::Deny,
            Some(least) if safety >= least && risk <= 0.2 => Permission::Allow,
            _ => Permission::Ask,
        };
        let reason =
            format!("no rule covers it; Jev rates the highest risk, {worst}, at {risk:.2}");
        if !advice.applies {
            advice.record(
                Decision::new("permit", decision.to_string(), DecidedBy::Jev).detail(&reason),
            );
        }
        advice.applies.then(|| Ruling::new(decision, reason))
    }
}
