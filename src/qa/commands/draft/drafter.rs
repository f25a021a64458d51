//! Collects a run's steps and their checks, and saves them as a contract to review.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::infer::CheckInferrer;
use super::narrowest;
use super::quotes::{QUOTES, replace_quoted};
use super::template::without_blanks;
use super::yaml::to_yaml;
use crate::qa::contract::{Contract, Step, TextMap};
use crate::qa::run::{Engine, ScenarioRun, StepOutcome};
use crate::support::files;
use crate::support::redact::Redactor;

const CONTRACT_HEADING: &str = "\
# DRAFT: review this before you rely on it. It records what the app did once, not what it should do.
# Check each expected value, then run it and `jev-qa mutate` it.
";
const POLICY_HEADING: &str = "\
# PROPOSED: the requests that the draft beside this file made. Review it before you use it.
";

/// The files that were written.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Drafted {
    pub contract: PathBuf,
    pub policy: PathBuf,
    /// What the reviewer should know. The contract begins with the same notes.
    pub notes: Vec<String>,
    pub left_behind: Vec<String>,
}

pub(crate) struct Drafter {
    name: String,
    start_url: String,
    app_origins: Vec<String>,
    ignore_errors: Vec<String>,
    background: Vec<String>,
    login: Option<PathBuf>,
    inferrer: CheckInferrer,
    steps: Vec<Value>,
    notes: Vec<String>,
    has_created: bool,
    redactor: Redactor,
}

impl Drafter {
    /// Starts a draft that takes its name, start URL and login from this contract.
    pub(crate) fn new(contract: &Contract) -> Self {
        Self {
            name: contract.scenario.name.clone(),
            start_url: contract.scenario.start_url.clone(),
            app_origins: contract.scenario.app_origins.clone(),
            ignore_errors: contract.scenario.ignore_errors.clone(),
            background: contract.scenario.background.clone(),
            login: contract.login.as_ref().and_then(|login| login.path.clone()),
            inferrer: CheckInferrer::capturing(),
            steps: Vec::new(),
            notes: Vec::new(),
            has_created: false,
            redactor: Redactor::default(),
        }
    }

    /// Adds the step that has just succeeded. The run must keep evidence.
    pub(crate) async fn add(&mut self, run: &mut ScenarioRun, step: &Step, outcome: &StepOutcome) {
        let inferred = Box::pin(self.inferrer.infer_step(run, step, outcome)).await;
        self.redactor = run.redactor().clone();
        let is_taken = |id: &String| self.steps.iter().any(|earlier| earlier["id"] == *id);
        let numbered = (2..).map(|number| format!("{}-{number}", step.id));
        let id = [step.id.clone()]
            .into_iter()
            .chain(numbered)
            .find(|id| !is_taken(id))
            .unwrap_or_default();
        let step = &self.with_passwords_as_fixtures(step);
        let (fixtures, secrets) = self.split_secrets(step);
        match &inferred.write {
            Some(write) if write.exchange.status >= Some(400) => {
                self.notes.push(format!("{id}: the server refused its write, and the draft expects that"));
            }
            Some(_) if inferred.fresh.is_none() => self.notes.push(format!(
                "{id}: no fresh read showed that its write was kept; add a `persistence` or `fresh_page` check"
            )),
            Some(write) => self.has_created |= write.exchange.method == "POST",
            None => self.notes.push(format!("{id}: it made no write, so only the page is checked")),
        }
        let writes =
            inferred.other_writes.into_iter().chain(inferred.write.map(|write| write.check));
        let assertions: Value = writes.chain(inferred.visible).chain(inferred.fresh).collect();
        self.steps.push(without_blanks(json!({
            "id": id,
            "url": step.url,
            "goal": if outcome.actions.is_empty() { None } else { step.goal.as_ref() },
            "fixtures": fixtures,
            "secrets": secrets,
            "dialog": step.dialog,
            "capture": inferred.captures,
            "assertions": assertions,
        })));
    }

    /// Moves each password that the goal quotes into a fixture, and makes the goal name that
    /// fixture.
    fn with_passwords_as_fixtures(&self, step: &Step) -> Step {
        let mut step = step.clone();
        let Some(goal) = &mut step.goal else { return step };
        let written = goal.clone();
        let quotations =
            QUOTES.iter().flat_map(|(open, close)| written.split([*open, *close]).skip(1));
        let numbered = (2..).map(|number| format!("password{number}"));
        let mut keys = ["password".to_owned()].into_iter().chain(numbered);
        for text in quotations.filter(|text| self.redactor.is_secret(text)) {
            let is_quoted = replace_quoted(goal, text, "") != *goal;
            if is_quoted && let Some(key) = keys.find(|key| !step.fixtures.contains_key(key)) {
                *goal = replace_quoted(goal, text, &format!("the {key}"));
                step.fixtures.insert(key, text.to_owned());
            }
        }
        step
    }

    /// Returns the step's fixtures and secrets. A secret fixture is replaced by an environment
    /// variable, so that its value is never saved.
    fn split_secrets(&mut self, step: &Step) -> (TextMap, crate::qa::contract::SecretMap) {
        let mut fixtures = step.fixtures.clone();
        let mut secrets = step.secrets.clone();
        for (key, text) in &step.fixtures {
            if !self.redactor.is_secret_name(key) && !self.redactor.is_secret(text) {
                continue;
            }
            let name = key.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let name = format!("QA_{}", name.trim_matches('_'));
            self.notes.push(format!("set {name} in the environment before a run"));
            fixtures.shift_remove(key);
            secrets.insert(key.clone(), name.into());
        }
        (fixtures, secrets)
    }

    /// Writes the contract at `path`, and beside it a policy for the requests that `engine` saw.
    /// `base_url` is given if the start URL is a path. No file is overwritten.
    pub(crate) fn save(
        mut self,
        path: &Path,
        engine: &Engine,
        base_url: Option<&Url>,
    ) -> anyhow::Result<Drafted> {
        ensure!(!self.steps.is_empty(), "the run has no step to draft");
        require_free(path)?;
        if self.has_created {
            self.notes.push("add `cleanup`, or each run leaves its record behind".into());
        }
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let login = self
            .login
            .map(|login| anyhow::Ok(relative(&folder.canonicalize()?, &login)))
            .transpose()?;
        let non_empty = |texts: Vec<String>| (!texts.is_empty()).then_some(texts);
        let contract = json!({
            "name": self.name,
            "start_url": self.start_url,
            "app_origins": non_empty(self.app_origins),
            "ignore_errors": non_empty(self.ignore_errors),
            "background": non_empty(self.background),
            "login": login,
            "steps": self.steps,
        });
        let notes: Vec<_> = self
            .notes
            .iter()
            .map(|note| self.redactor.text(&note.replace(char::is_control, " ")))
            .collect();
        let comments: String = notes.iter().map(|note| format!("# - {note}\n")).collect();
        let contract = self.redactor.known_secrets(&to_yaml(&without_blanks(contract)));
        let permissions = engine.permissions();
        let uses_jev = engine.uses_model();
        let policy =
            narrowest::policy(&permissions.requests(), &permissions.policy, base_url, uses_jev);
        files::create_private(path, format!("{CONTRACT_HEADING}{comments}{contract}"))?;
        let policy = self.redactor.known_secrets(&to_yaml(&policy));
        files::create_private(&policy_beside(path), format!("{POLICY_HEADING}{policy}"))?;
        Ok(Drafted {
            contract: path.to_owned(),
            policy: policy_beside(path),
            notes,
            left_behind: Vec::new(),
        })
    }
}

fn policy_beside(contract: &Path) -> PathBuf {
    contract.with_extension("policy.yaml")
}

/// Fails if a draft cannot be saved at `path`. It is called before the run too, so that the app is
/// not changed in vain.
pub(super) fn require_free(path: &Path) -> anyhow::Result<()> {
    let is_yaml = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
    ensure!(is_yaml, "a draft is YAML, so {} must end in .yaml", path.display());
    for file in [path, &policy_beside(path)] {
        ensure!(
            file.symlink_metadata().is_err(),
            "{} exists, and is not overwritten; choose another name",
            file.display()
        );
    }
    Ok(())
}

fn relative(folder: &Path, file: &Path) -> PathBuf {
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(file.components().skip(shared)).collect()
}
