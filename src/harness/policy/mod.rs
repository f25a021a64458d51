//! The execution policy: Cedar rules over facts that the harness works out first.

mod command;
mod grants;
pub(super) mod programs;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, anyhow, ensure};
use cedar_policy::{
    Authorizer, Context, Entities, Entity, EntityUid, PolicySet, Request, RestrictedExpression,
};
use serde::Serialize;
use serde_json::Value;

use super::config::trust::Project;
use super::config::{PolicySettings, Settings, name_of};
use super::places::Places;
use super::state::digest;
use super::tools::{Effect, ToolName};
use super::workspace::Workspace;
use crate::support::hash::sha256;

pub(crate) const DEFAULT_POLICY: &str = include_str!("default.cedar");
const PROTECTED: &str = "protect_harness_files";

/// The digest of the default policy of version 0.1.0, which `jev init` copied into projects.
const FIRST_DEFAULT: &str = "f426486d9646e4986d6c3094444223f2ad3a368d113597725eeb54aa397f5283";

/// An unedited copy of a default policy stands for today's default.
pub(super) fn upgraded(text: String) -> String {
    let plain = text.replace("\r\n", "\n");
    let is_default = plain == DEFAULT_POLICY || sha256(&plain) == FIRST_DEFAULT;
    if is_default { DEFAULT_POLICY.into() } else { text }
}

pub(crate) struct PolicyText {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) trusted: bool,
}

/// Of several, the greatest is the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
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
    pub(super) fn new(decision: Permission, reason: impl Into<String>) -> Self {
        Self { decision, rules: Vec::new(), reason: reason.into() }
    }
}

/// The attributes of a call, under the names that rules use.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Facts {
    pub(super) tool: String,
    pub(super) access: String,
    pub(super) command: String,
    program: String,
    programs: BTreeSet<String>,
    pub(super) touches: BTreeSet<String>,
    pub(super) touches_sensitive: bool,
    exposes_secrets: bool,
    pub(super) touches_protected: bool,
    pub(super) touches_git: bool,
    pub(super) outside_root: bool,
    pub(super) read_only: bool,
    pub(super) is_test: bool,
    pub(super) destructive: bool,
    pub(super) changes_git: bool,
    pub(super) sandboxed: bool,
    pub(super) script_egress: bool,
    /// The project's own scripts that the command would run.
    #[serde(skip)]
    pub(super) scripts: Vec<PathBuf>,
    /// Where each path in it leads, programs included.
    #[serde(skip)]
    pub(super) named: Vec<PathBuf>,
}

impl Facts {
    /// What a person should know of a call that no rule covers.
    fn concern(&self) -> &'static str {
        let concerns = [
            (self.destructive, "it may destroy what no checkpoint holds"),
            (self.touches_sensitive, "it names a sensitive path"),
            (self.outside_root, "it names a path outside the workspace"),
            (self.changes_git, "it may change Git's own folder"),
        ];
        concerns.iter().find(|(holds, _)| *holds).map_or("no rule covers it", |(_, text)| text)
    }

    pub(super) fn of_test(self, sandboxed: bool) -> Self {
        Self { is_test: true, sandboxed, ..self }
    }

    pub(super) fn with_command(self, command: String) -> Self {
        Self { command, ..self }
    }
}

pub(crate) struct Policy {
    workspace: Workspace,
    settings: PolicySettings,
    gate_commands: Vec<String>,
    places: Arc<Places>,
    own: Option<PolicyText>,
    /// Parsed at first use, to keep the start quick.
    rules: OnceLock<Result<PolicySet, String>>,
}

impl Policy {
    pub(super) fn new(settings: &Settings, places: Arc<Places>, project: &Project) -> Self {
        Self {
            workspace: places.workspace.clone(),
            settings: settings.policy.clone(),
            gate_commands: settings.gate.commands.clone(),
            own: project.policy(),
            rules: OnceLock::new(),
            places,
        }
    }

    /// The facts of a call that is no shell command.
    pub(super) fn facts(&self, tool: &ToolName, effect: Effect, located: &[PathBuf]) -> Facts {
        let mut facts = Facts {
            tool: tool.to_string(),
            access: name_of(effect),
            read_only: effect == Effect::Read,
            ..Facts::default()
        };
        located.iter().for_each(|path| self.touch(&mut facts, path));
        facts.exposes_secrets = facts.touches_sensitive;
        facts
    }

    fn touch(&self, facts: &mut Facts, located: &Path) {
        let name = self.workspace.name(located);
        facts.touches_protected |= self.places.is_protected(located);
        facts.touches_git |= name.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
        facts.touches_sensitive |= self.places.is_sensitive(located);
        facts.outside_root |= !self.workspace.contains(located);
        facts.touches.insert(name);
        facts.named.push(located.to_owned());
    }

    /// Whether no rule forbids reading a file that a call comes upon without having named it.
    pub(super) fn lets_read(&self, tool: &ToolName, located: &Path, goal: &str) -> bool {
        // The default rules forbid nothing else, and a search meets thousands of files.
        if self.own.as_ref().is_none_or(|own| own.text == DEFAULT_POLICY) {
            return !self.places.is_sensitive(located);
        }
        let facts = self.facts(tool, Effect::Read, &[located.to_owned()]);
        self.decide(&facts, goal).decision != Permission::Deny
    }

    pub(super) fn decide(&self, facts: &Facts, goal: &str) -> Ruling {
        // No rule can lift this, or the agent could write that rule. To a command the sandbox
        // makes these files read-only.
        if facts.touches_protected && facts.access == "write" {
            let reason = format!("{PROTECTED}: only a person may change the settings and policies");
            return Ruling {
                rules: vec![PROTECTED.into()],
                ..Ruling::new(Permission::Deny, reason)
            };
        }
        self.evaluate(facts, goal).unwrap_or_else(|error| {
            Ruling::new(Permission::Deny, format!("the policy is broken, which denies: {error:#}"))
        })
    }

    fn evaluate(&self, facts: &Facts, goal: &str) -> Result<Ruling> {
        let rules = self.rules.get_or_init(|| self.parse().map_err(|error| format!("{error:#}")));
        let rules = rules.as_ref().map_err(|error| anyhow!("{error}"))?;
        let uid =
            |kind: &str, id: &str| anyhow::Ok(format!("{kind}::\"{id}\"").parse::<EntityUid>()?);
        let resource = uid("Cmd", &digest([&facts.tool, &facts.command])[..16])?;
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
            uid("Action", &facts.access)?,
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
