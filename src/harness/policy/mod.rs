//! The execution policy: Cedar rules over facts that the harness works out first.

mod command;
mod facts;
mod grants;
pub(crate) mod programs;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, anyhow, ensure};
use cedar_policy::{
    Authorizer, Context, Entities, Entity, EntityUid, PolicySet, Request, RestrictedExpression,
};
use serde::Serialize;
use serde_json::Value;

use self::command::CommandInspector;
pub(crate) use self::facts::Facts;
pub(crate) use self::grants::covered_by_always;
pub(crate) use self::programs::{base_name, inner_command, invocations, script_operand};
use crate::harness::config::{DEFAULT_POLICY, PolicySettings, PolicyText, Settings};
use crate::harness::model::{Effect, ToolName};
use crate::harness::text::digest_parts;
use crate::harness::workspace::SpecialPaths;

const PROTECTED: &str = "protect_harness_files";

/// The variants are ordered from the most lenient to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Permission {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Ruling {
    pub(crate) decision: Permission,
    /// The ids of the rules that decided.
    pub(crate) rules: Vec<String>,
    pub(crate) reason: String,
}

impl Ruling {
    pub(crate) fn new(decision: Permission, reason: impl Into<String>) -> Self {
        Self { decision, rules: Vec::new(), reason: reason.into() }
    }
}

pub(crate) struct Policy {
    settings: PolicySettings,
    gate_commands: Vec<String>,
    special_paths: Arc<SpecialPaths>,
    own: Option<PolicyText>,
    /// The rules are parsed at first use, to keep the start quick.
    rules: OnceLock<Result<PolicySet, String>>,
}

impl Policy {
    pub(crate) fn new(
        settings: &Settings,
        special_paths: Arc<SpecialPaths>,
        own: Option<PolicyText>,
    ) -> Self {
        Self {
            settings: settings.policy.clone(),
            gate_commands: settings.gate.commands.clone(),
            own,
            rules: OnceLock::new(),
            special_paths,
        }
    }

    /// Returns the facts of a call that is not a shell command.
    pub(crate) fn facts<'a>(
        &self,
        tool: ToolName,
        effect: Effect,
        located: impl IntoIterator<Item = &'a Path>,
    ) -> Facts {
        let mut facts = Facts::new(tool, effect);
        located.into_iter().for_each(|path| facts.touch(&self.special_paths, path));
        facts.exposes_secrets = facts.touches_sensitive;
        facts
    }

    /// Returns the facts of a shell command that would run in `folder`.
    pub(crate) fn command_facts(&self, command: &str, folder: &Path, sandboxed: bool) -> Facts {
        let inspector = CommandInspector {
            workspace: &self.special_paths.workspace,
            special_paths: &self.special_paths,
            settings: &self.settings,
            gate_commands: &self.gate_commands,
        };
        inspector.facts(command, folder, sandboxed)
    }

    /// Returns true if no rule forbids reading a file that a call finds without having named it.
    pub(crate) fn lets_read(&self, tool: ToolName, located: &Path, goal: &str) -> bool {
        // The default rules forbid only sensitive files. This shortcut matters because a search
        // reads thousands.
        if self.own.as_ref().is_none_or(|own| own.text == DEFAULT_POLICY) {
            return !self.special_paths.is_sensitive(located);
        }
        let facts = self.facts(tool, Effect::Read, [located]);
        self.decide(&facts, goal).decision != Permission::Deny
    }

    pub(crate) fn decide(&self, facts: &Facts, goal: &str) -> Ruling {
        // No rule can override this, because the agent could write that rule. For commands, the
        // sandbox makes these files read-only.
        if facts.touches_protected && facts.access == Effect::Write {
            let reason = format!("{PROTECTED}: only a person may change the settings and policies");
            return Ruling {
                rules: vec![PROTECTED.into()],
                ..Ruling::new(Permission::Deny, reason)
            };
        }
        self.evaluate(facts, goal).unwrap_or_else(|error| {
            Ruling::new(
                Permission::Deny,
                format!("the policy is broken, so every call is denied: {error:#}"),
            )
        })
    }

    fn evaluate(&self, facts: &Facts, goal: &str) -> Result<Ruling> {
        let rules = self.rules.get_or_init(|| self.parse().map_err(|error| format!("{error:#}")));
        let rules = rules.as_ref().map_err(|error| anyhow!("{error}"))?;
        let uid =
            |kind: &str, id: &str| anyhow::Ok(format!("{kind}::\"{id}\"").parse::<EntityUid>()?);
        let resource = uid("Cmd", &digest_parts([facts.tool.as_str(), &facts.command])[..16])?;
        let attributes: HashMap<String, Value> =
            serde_json::from_value(serde_json::to_value(facts)?)?;
        let attributes = attributes.iter().map(|(name, value)| (name.clone(), expression(value)));
        let entity = Entity::new(resource.clone(), attributes.collect(), HashSet::new())?;
        let context = [("task_scope", self.settings.task_scope.as_str()), ("goal", goal)];
        let context = Context::from_pairs(
            context.map(|(name, text)| (name.into(), expression(&text.into()))),
        )?;
        let request = Request::new(
            uid("Agent", "main")?,
            uid("Action", &facts.access.to_string())?,
            resource,
            context,
            None,
        )?;
        let response = Authorizer::new().is_authorized(
            &request,
            rules,
            &Entities::from_entities([entity], None)?,
        );
        // Cedar skips a rule that fails, so a broken forbid would otherwise let a permit through.
        if let Some(error) = response.diagnostics().errors().next() {
            return Err(anyhow!("{error}"));
        }
        let name = |id| rules.annotation(id, "id").map_or(id.to_string(), str::to_owned);
        let names: BTreeSet<_> = response.diagnostics().reason().map(name).collect();
        let rules: Vec<_> = names.into_iter().collect();
        let (decision, reason) = match response.decision() {
            cedar_policy::Decision::Allow => (Permission::Allow, rules.join(", ")),
            cedar_policy::Decision::Deny if rules.is_empty() => {
                (Permission::Ask, facts.concern().into())
            }
            cedar_policy::Decision::Deny => (Permission::Deny, rules.join(", ")),
        };
        Ok(Ruling { decision, rules, reason })
    }

    /// An untrusted file adds its forbids to the default rules, and nothing else.
    fn parse(&self) -> Result<PolicySet> {
        let Some(own) = &self.own else { return Ok(DEFAULT_POLICY.parse()?) };
        let parsed: PolicySet = own.text.parse().with_context(|| own.path.display().to_string())?;
        ensure!(parsed.templates().next().is_none(), "{} holds a template", own.path.display());
        if own.trusted {
            return Ok(parsed);
        }
        let mut rules: PolicySet = DEFAULT_POLICY.parse()?;
        for forbid in parsed.policies().filter(|rule| rule.effect() == cedar_policy::Effect::Forbid)
        {
            rules.add(
                forbid.new_id(cedar_policy::PolicyId::new(format!("project_{}", forbid.id()))),
            )?;
        }
        Ok(rules)
    }
}

fn expression(value: &Value) -> RestrictedExpression {
    match value {
        Value::Bool(truth) => RestrictedExpression::new_bool(*truth),
        Value::Array(items) => RestrictedExpression::new_set(items.iter().map(expression)),
        text => RestrictedExpression::new_string(text.as_str().unwrap_or_default().to_owned()),
    }
}
