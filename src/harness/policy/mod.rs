//! The execution policy: Cedar rules over facts that the harness works out first.

mod command;
mod programs;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context as _, Result, anyhow, ensure};
use cedar_policy::{
    Authorizer, Context, Entities, Entity, EntityUid, PolicySet, Request, RestrictedExpression,
};
use globset::GlobSet;
use serde::Serialize;
use serde_json::Value;

pub(super) use self::programs::{reaches_network, script_operand};
use super::config::trust::Project;
use super::config::{self, PolicySettings, Settings, name_of};
use super::state::digest;
use super::tools::Effect;
use super::workspace::{Workspace, globs};

pub(crate) const DEFAULT_POLICY: &str = include_str!("default.cedar");
const PROTECTED: &str = "protect_harness_files";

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
    touches_sensitive: bool,
    touches_protected: bool,
    touches_git: bool,
    outside_root: bool,
    read_only: bool,
    pub(super) is_test: bool,
    destructive: bool,
    pub(super) script_egress: bool,
    /// The project's own scripts that the command would run.
    #[serde(skip)]
    pub(super) scripts: Vec<PathBuf>,
}

impl Facts {
    pub(super) fn of_test(self) -> Self {
        Self { is_test: true, ..self }
    }

    pub(super) fn with_command(self, command: String) -> Self {
        Self { command, ..self }
    }
}

pub(crate) struct Policy {
    workspace: Workspace,
    settings: PolicySettings,
    gate_commands: Vec<String>,
    sensitive: GlobSet,
    /// Files and folders that no call may change.
    protected: Vec<PathBuf>,
    own: Option<PolicyText>,
    /// Parsed at first use, to keep the start quick.
    rules: OnceLock<Result<PolicySet, String>>,
}

impl Policy {
    pub(crate) fn new(
        settings: &Settings,
        workspace: &Workspace,
        project: &Project,
    ) -> Result<Self> {
        let user_home = std::env::home_dir().and_then(|home| workspace.locate(home).ok());
        let user_home = globset::escape(&user_home.unwrap_or_default().to_string_lossy());
        let sensitive = settings.security.sensitive_paths.iter().flat_map(|pattern| {
            let pattern = match pattern.strip_prefix("~/") {
                Some(rest) => format!("{user_home}/{rest}"),
                None if pattern.starts_with('/') => pattern.clone(),
                None => format!("**/{pattern}"),
            };
            [format!("{}/**", pattern.trim_end_matches('/')), pattern]
        });
        let mut protected = Self::locked_files(settings);
        protected.push(workspace.state_folder());
        protected
            .extend(["jev.toml", "config.json", "projects"].map(|name| project.home.join(name)));
        Ok(Self {
            sensitive: globs(&sensitive.collect::<Vec<_>>())
                .context("cannot use sensitive_paths")?,
            protected: protected
                .iter()
                .map(|path| workspace.locate(path))
                .collect::<Result<_>>()?,
            workspace: workspace.clone(),
            settings: settings.policy.clone(),
            gate_commands: settings.gate.commands.clone(),
            own: project.policy(),
            rules: OnceLock::new(),
        })
    }

    /// The files that say what the agent may do.
    pub(super) fn locked_files(settings: &Settings) -> Vec<PathBuf> {
        vec![config::FILE.into(), settings.policy.file.clone(), super::gate::qa_policy(settings)]
    }

    pub(super) fn is_sensitive(&self, located: &Path) -> bool {
        self.sensitive.is_match(located) && !self.is_sensitive_by_ancestry(located)
    }

    /// A workspace may itself lie under a folder whose name is on the list.
    fn is_sensitive_by_ancestry(&self, located: &Path) -> bool {
        let inside = located.strip_prefix(self.workspace.root());
        inside.is_ok_and(|inside| {
            self.sensitive.is_match(self.workspace.root()) && !self.sensitive.is_match(inside)
        })
    }

    /// The facts of a call that is no shell command.
    pub(super) fn facts(&self, tool: &str, effect: Effect, located: &[PathBuf]) -> Facts {
        let mut facts = Facts {
            tool: tool.to_owned(),
            access: name_of(effect),
            read_only: effect == Effect::Read,
            ..Facts::default()
        };
        located.iter().for_each(|path| self.touch(&mut facts, path));
        facts
    }

    fn touch(&self, facts: &mut Facts, located: &Path) {
        let name = self.workspace.name(located);
        // Some file systems ignore case.
        let folded = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        facts.touches_protected |=
            self.protected.iter().any(|p| folded(located).starts_with(folded(p)));
        facts.touches_git |= name.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
        facts.touches_sensitive |= self.is_sensitive(located);
        facts.outside_root |= !self.workspace.contains(located);
        facts.touches.insert(name);
    }

    /// Whether no rule forbids reading a file that a call comes upon without having named it.
    pub(super) fn lets_read(&self, tool: &str, located: &Path, goal: &str) -> bool {
        // The default rules forbid nothing else, and a search meets thousands of files.
        if self.own.as_ref().is_none_or(|own| own.text == DEFAULT_POLICY) {
            return !self.is_sensitive(located);
        }
        let facts = self.facts(tool, Effect::Read, &[located.to_owned()]);
        self.decide(&facts, goal).decision != Permission::Deny
    }

    pub(super) fn decide(&self, facts: &Facts, goal: &str) -> Ruling {
        // No rule can lift this, or the agent could write that rule.
        if facts.touches_protected && !facts.read_only {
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
                (Permission::Ask, "no rule covers it".into())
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
