//! Collects a run's steps and their checks, and saves them as a contract to review.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::infer::CheckInferrer;
use super::inferred::Inferred;
use super::narrowest;
use super::quotes::{QUOTES, replace_quoted};
use super::removal::try_removal;
use super::template::{placeholder, without_blanks};
use super::yaml::to_yaml;
use crate::qa::contract::{Contract, Place, SecretMap, Step, TextMap, Variables, Viewport};
use crate::qa::run::{Engine, ScenarioRun, StepOutcome};
use crate::support::files;
use crate::support::redact::{REDACTED, Redactor};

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

#[derive(Clone)]
struct DraftStep {
    fields: Value,
    /// It has `saved` or `deleted`, which needs no other check beside it.
    is_proven: bool,
    /// It made no write.
    only_leads_on: bool,
    /// The author's own checks, which are always kept.
    given_checks: Vec<Value>,
}

#[derive(Clone)]
pub(crate) struct Drafter {
    name: String,
    start_url: String,
    app_origins: Vec<String>,
    ignore_errors: Vec<String>,
    background: Vec<String>,
    login: Option<PathBuf>,
    viewport: Option<Viewport>,
    limits: Value,
    inferrer: CheckInferrer,
    steps: Vec<DraftStep>,
    cleanup: Vec<Value>,
    /// The variables of the latest step.
    variables: Variables,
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
            viewport: None,
            limits: Value::Null,
            inferrer: CheckInferrer::capturing(),
            steps: Vec::new(),
            cleanup: Vec::new(),
            variables: Variables::default(),
            notes: Vec::new(),
            has_created: false,
            redactor: Redactor::default(),
        }
    }

    /// Adds the step that has just succeeded. The run must keep evidence.
    pub(crate) async fn add(&mut self, run: &mut ScenarioRun, step: &Step, outcome: &StepOutcome) {
        let edited = self.inferrer.edited.len();
        let inferred = Box::pin(self.inferrer.infer_step(run, step, outcome)).await;
        self.redactor = run.redactor().clone();
        self.variables = outcome.evidence.variables.clone();
        let only_leads_on =
            outcome.evidence.writing_actions.is_empty() && outcome.evidence.last_message.is_none();
        self.push(step, inferred, !outcome.actions.is_empty(), only_leads_on);
        if self.inferrer.edited.len() > edited {
            self.note_on_step("it seems to change a record rather than make one, so no cleanup is tried for its text");
        }
    }

    /// Adds a step whose page is no longer there to infer checks from.
    pub(crate) fn add_unchecked(&mut self, step: &Step, redactor: &Redactor) {
        self.redactor = redactor.clone();
        self.push(step, Inferred::default(), true, true);
    }

    fn push(&mut self, step: &Step, inferred: Inferred, has_acted: bool, only_leads_on: bool) {
        let step = &self.with_passwords_as_fixtures(step);
        let (fixtures, secrets) = self.split_secrets(step);
        let name = format!("step {}", self.steps.len() + 1);
        let is_proven = inferred.is_proven();
        let note = match (&inferred.write, &inferred.fresh) {
            (Some(write), _) if write.exchange.status >= Some(400) => {
                Some("the server refused its write, and the draft expects that")
            }
            // Nothing reads a sign-in back.
            (Some(_), None) if !secrets.is_empty() => None,
            (Some(_), None) if self.inferrer.repeats_values => Some(
                "its record has no {{run_id}}, so only its request is checked; add `saved` if each run has new data",
            ),
            (Some(_), None) => Some(
                "no fresh read showed that its write was kept; add `saved`, with the page that shows the record as `on`",
            ),
            (_, Some(check)) if check.get("except").is_some() => {
                Some("nothing shows the fields in `except` again, so only their way out is checked")
            }
            _ => None,
        };
        self.notes.extend(note.map(|note| format!("{name}: {note}")));
        self.has_created |= inferred.fresh.is_some()
            && inferred.write.as_ref().is_some_and(|it| it.exchange.method == "POST");
        let writes =
            inferred.other_writes.into_iter().chain(inferred.write.map(|write| write.check));
        // Beside a short check, a `network` check is only there for the id that it captures.
        let writes = writes.filter(|check| !is_proven || check.get("capture").is_some());
        let assertions: Value = writes.chain(inferred.visible).chain(inferred.fresh).collect();
        self.steps.push(DraftStep {
            is_proven,
            given_checks: Vec::new(),
            only_leads_on,
            fields: without_blanks(json!({
                "url": step.url,
                "goal": step.goal.as_ref().filter(|_| has_acted),
                "actions": (has_acted && !step.actions.is_empty()).then(|| written_actions(step)),
                "scope": step.scope,
                "fixtures": fixtures,
                "secrets": secrets,
                "files": step.files,
                "dialog": step.dialog,
                "capture": inferred.captures,
                "assertions": assertions,
            })),
        });
    }

    /// Adds the author's own checks to the latest step, or as a first step that only checks.
    pub(crate) fn add_checks(&mut self, checks: Vec<Value>) {
        match self.steps.last_mut() {
            Some(step) => step.given_checks.extend(checks),
            None => self.steps.push(DraftStep {
                fields: json!({ "assertions": [] }),
                is_proven: false,
                only_leads_on: true,
                given_checks: checks,
            }),
        }
    }

    /// Returns the checks of the latest step.
    pub(crate) fn latest_checks(&self) -> Vec<Value> {
        let Some(step) = self.steps.last() else { return Vec::new() };
        let inferred = step.fields["assertions"].as_array().into_iter().flatten();
        let inferred = inferred.filter(|check| !step.is_proven || check["kind"] != "network");
        let inferred = inferred.filter(|check| !step.given_checks.contains(check));
        inferred.chain(&step.given_checks).cloned().collect()
    }

    /// Drops how many requests the checks of the latest step expect.
    pub(crate) fn forget_counts(&mut self) {
        let checks =
            self.steps.last_mut().and_then(|step| step.fields["assertions"].as_array_mut());
        for check in checks.into_iter().flatten().filter_map(Value::as_object_mut) {
            check.shift_remove("count");
        }
    }

    /// Notes that the field which held a record's text, with the run id's placeholder, was typed in.
    pub(crate) fn note_renamed(&mut self, text: String) {
        self.inferrer.renamed = Some(text);
    }

    /// Notes that the next step changes a record, which the cleanup must not take for a new one.
    pub(crate) fn note_edit(&mut self) {
        self.inferrer.edits = true;
    }

    /// Says whether the next run will find the values of the next step in the app already.
    pub(crate) fn set_repeats_values(&mut self, repeats_values: bool) {
        self.inferrer.repeats_values = repeats_values;
    }

    pub(crate) fn set_name(&mut self, name: &str) {
        name.clone_into(&mut self.name);
    }

    pub(crate) fn set_viewport(&mut self, viewport: Viewport) {
        self.viewport = Some(viewport);
    }

    pub(crate) fn set_limits(&mut self, limits: Value) {
        self.limits = limits;
    }

    /// Adds a note for the reviewer, unless it is there already.
    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn note_on_step(&mut self, note: &str) {
        self.note(format!("step {}: {note}", self.steps.len()));
    }

    /// Tries to remove the run's records through the page, and keeps the steps that did.
    pub(crate) async fn add_cleanup(&mut self, run: &mut ScenarioRun) {
        for text in self.inferrer.records().iter().rev() {
            let place = Place::Step(self.steps.len());
            let removal = Box::pin(try_removal(run, text, &self.variables, place)).await;
            self.cleanup.extend(removal.map(without_blanks));
        }
    }

    /// Returns true if the goals or the cleanup removed every record that was made.
    pub(crate) fn has_cleaned_up(&self) -> bool {
        self.has_created
            && self.cleanup.len() == self.inferrer.records().len()
            && self.inferrer.has_had_records
    }

    /// Returns the steps in their shortest form: without captures that nothing uses, and without
    /// checks on the way to a later step's.
    fn written_steps(&self, notes: &mut Vec<String>) -> Vec<Value> {
        let is_checked = |step: &DraftStep| {
            step.fields["assertions"] != json!([]) || !step.given_checks.is_empty()
        };
        let kept = &self.steps[..self.steps.iter().rposition(is_checked).map_or(0, |it| it + 1)];
        for number in kept.len() + 1..=self.steps.len() {
            notes.push(format!(
                "step {number} is left out, because it changed nothing that a check could see"
            ));
        }
        let steps: Vec<_> = kept.iter().map(|it| (&it.fields, &it.given_checks)).collect();
        let all = json!([steps, self.cleanup]).to_string();
        let is_used = |name: &String| all.contains(&placeholder(name));
        let is_needed = |check: &Value| {
            check["kind"] != "network"
                || check["capture"].as_object().is_some_and(|it| it.keys().any(is_used))
        };
        let mut written = Vec::new();
        for (index, step) in kept.iter().enumerate() {
            let mut fields = step.fields.clone();
            if let Some(captures) = fields.get_mut("capture").and_then(Value::as_object_mut) {
                captures.retain(|name, _| is_used(name));
            }
            let leads_to_write =
                step.only_leads_on && kept[index..].iter().any(|it| !it.only_leads_on);
            let checks = fields["assertions"].as_array().into_iter().flatten();
            let checks =
                checks.filter(|check| !leads_to_write && (!step.is_proven || is_needed(check)));
            let checks = checks.filter(|check| !step.given_checks.contains(check));
            let checks: Vec<_> = step.given_checks.iter().chain(checks).cloned().collect();
            fields["assertions"] = json!((!checks.is_empty()).then_some(checks));
            let fields = without_blanks(fields);
            let is_sentence =
                fields.as_object().is_some_and(|it| it.len() == 1 && it.contains_key("goal"));
            written.push(if is_sentence { fields["goal"].clone() } else { fields });
        }
        written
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
    fn split_secrets(&mut self, step: &Step) -> (TextMap, SecretMap) {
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

    /// Returns the contract as a file in `folder` has it, and the notes for its reviewer. Neither
    /// is redacted yet.
    pub(crate) fn document(&self, folder: &Path) -> anyhow::Result<(Value, Vec<String>)> {
        let mut notes = self.notes.clone();
        let steps = self.written_steps(&mut notes);
        ensure!(!steps.is_empty(), "the run has no step that changed anything to check");
        let non_empty = |texts: &[String]| json!((!texts.is_empty()).then_some(texts));
        let contract = json!({
            "name": self.name,
            "start_url": self.start_url,
            "app_origins": non_empty(&self.app_origins),
            "ignore_errors": non_empty(&self.ignore_errors),
            "background": non_empty(&self.background),
            "login": self.login.as_ref().map(|login| relative(&files::resolve(folder), login)),
            "browser": self.viewport.map(|viewport| json!({ "viewport": viewport })),
            "steps": steps,
            "cleanup": (!self.cleanup.is_empty()).then_some(&self.cleanup),
            "limits": self.limits,
        });
        Ok((without_blanks(contract), notes))
    }

    /// Writes the contract at `path`, and beside it a policy for the requests that `engine` saw.
    /// `base_url` is given if the start URL is a path. No file is overwritten.
    pub(crate) fn save(
        self,
        path: &Path,
        engine: &Engine,
        base_url: Option<&Url>,
    ) -> anyhow::Result<Drafted> {
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        let (contract, mut notes) = self.document(&folder)?;
        require_free(path)?;
        if self.has_created && !self.has_cleaned_up() {
            notes.push("add `cleanup`, or each run leaves its record behind".into());
        }
        let contract = to_yaml(&contract);
        if self.redactor.known_secrets(&contract) != contract {
            notes.push(format!(
                "a text that is also a secret became {REDACTED}; mend that before a run"
            ));
        }
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let notes: Vec<_> = notes
            .iter()
            .map(|note| self.redactor.text(&note.replace(char::is_control, " ")))
            .collect();
        let comments: String = notes.iter().map(|note| format!("# - {note}\n")).collect();
        let contract = self.redactor.known_secrets(&contract);
        let permissions = engine.permissions();
        let uses_jev = engine.uses_model();
        let mut policy =
            narrowest::policy(&permissions.requests(), &permissions.policy, base_url, uses_jev);
        let certificates = &permissions.connections.certificate_files;
        if !certificates.is_empty() {
            let folder = files::resolve(&folder);
            let paths = certificates.iter().map(|it| relative(&folder, it).display().to_string());
            policy["network"]["trusted_certificates"] = paths.collect();
        }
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

fn written_actions(step: &Step) -> Value {
    step.actions.iter().map(|action| without_blanks(json!(action))).collect()
}

fn policy_beside(contract: &Path) -> PathBuf {
    contract.with_extension("policy.yaml")
}

/// Fails if a draft cannot be saved at `path`. It is called before the run too, so that the app is
/// not changed in vain.
pub(crate) fn require_free(path: &Path) -> anyhow::Result<()> {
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

/// Returns the way from `folder` to `file`. Both are real paths.
pub(crate) fn relative(folder: &Path, file: &Path) -> PathBuf {
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(file.components().skip(shared)).collect()
}
