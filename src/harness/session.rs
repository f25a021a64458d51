//! A session: what lasts from one run to the next.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::approval::Approver;
use super::author::Author;
use super::checkpoint::Checkpoints;
use super::config::{Catalog, Mode, Model, Role, Settings, name_of};
use super::context::Placed;
use super::event::{Listener, RunResult};
use super::launch::Launcher;
use super::places::{Places, Survey};
use super::policy::{Facts, Policy};
use super::run::Run;
use super::secrets::Secrets;
use super::sensitivity::{Classifier, Tier};
use super::skills::Skill;
use super::state::{Kind, Store};
use super::tools::Registry;
use super::workspace::Workspace;
use super::{lock, turns};
use crate::Deadline;
use crate::jev::Client;
use crate::llm::Providers;

/// A coding session in one workspace. Clones share it.
#[derive(Clone)]
pub struct Harness {
    pub(crate) core: Arc<Core>,
}

pub(crate) struct Core {
    pub(crate) settings: Settings,
    pub(crate) workspace: Workspace,
    pub(crate) store: Store,
    pub(crate) jev: Client,
    pub(crate) tools: Registry,
    pub(crate) author: Arc<dyn Author>,
    pub(super) home: PathBuf,
    pub(super) policy: Policy,
    pub(super) providers: Providers,
    pub(super) classifier: Classifier,
    pub(super) secrets: Secrets,
    pub(super) places: Arc<Places>,
    pub(super) launcher: Launcher,
    pub(super) checkpoints: Checkpoints,
    pub(super) skills: Vec<Skill>,
    pub(super) journals: Option<PathBuf>,
    pub(super) confirms_writes: bool,
    pub(super) listener: Option<Listener>,
    pub(super) approver: Option<Approver>,
    pub(super) controls: Mutex<Controls>,
    /// Held by the one run or direct command that is under way.
    pub(super) busy: tokio::sync::Mutex<()>,
}

/// What the person can change while the session lasts.
pub(super) struct Controls {
    pub(super) mode: Mode,
    pub(super) catalog: Catalog,
    /// Whether every turn stays on the first model that may see it.
    pub(super) is_pinned: bool,
    pub(super) is_unattended: bool,
    /// What the person has allowed for the rest of the session: a tool, and what of it.
    pub(super) grants: BTreeSet<(String, String)>,
    /// What the person has yet to be told of killed runs.
    pub(super) notices: Vec<String>,
    /// Whether they know that there is no sandbox.
    pub(super) is_warned: bool,
    pub(super) updates: Vec<String>,
    pub(super) conversation: Arc<Conversation>,
}

/// One line of history in the store.
#[derive(Default)]
pub(super) struct Conversation {
    pub(super) id: String,
    pub(super) turn: AtomicU32,
    pub(super) plan: Mutex<(String, Tier)>,
    /// What the last request showed, in order, and so what a provider may have cached.
    pub(super) prefix: Mutex<Vec<Placed>>,
}

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

impl Conversation {
    pub(super) fn new() -> Self {
        Self { id: new_id(), ..Self::default() }
    }

    pub(super) fn resume(store: &Store, name: &str) -> Result<Self> {
        let id = store.session_named(name)?;
        let turn = store.latest(&id, 1)?.first().map_or(0, |entry| entry.turn);
        let plan = store.latest_of(&id, Kind::Plan, 1)?.pop();
        let plan = plan.map(|entry| (entry.chunk.body.clone(), entry.chunk.tier));
        Ok(Self { id, turn: turn.into(), plan: plan.unwrap_or_default().into(), ..Self::default() })
    }

    pub(super) fn turn(&self) -> u32 {
        self.turn.load(Ordering::Relaxed)
    }
}

impl Harness {
    /// Works on `goal` until it is done, blocked, out of budget or cancelled through `deadline`.
    ///
    /// A later run of the same harness sees this one's history. Runs take turns.
    pub async fn run(&self, goal: &str, deadline: &Deadline) -> RunResult {
        let _turn = self.core.busy.lock().await;
        turns::drive(&Run::new(&self.core, goal, deadline)).await
    }

    /// Adds to the task of the run that is under way, from its next turn.
    pub fn enqueue(&self, text: &str) {
        self.core.controls().updates.push(self.core.clean(text));
    }

    /// Runs the person's own command, with no policy, and keeps the result for the next task.
    pub(super) async fn run_direct(&self, command: &str, deadline: &Deadline) {
        let _turn = self.core.busy.lock().await;
        let run = Run::new(&self.core, "", deadline);
        if let Err(halt) = super::tools::run_direct(&run, command).await {
            run.notice(halt.reason);
        }
    }
}

impl Core {
    pub(super) fn controls(&self) -> MutexGuard<'_, Controls> {
        lock(&self.controls)
    }

    pub(super) fn clean(&self, text: &str) -> String {
        self.secrets.redact(text)
    }

    /// Walks the workspace, and learns the values of its env files on the way.
    pub(super) fn survey(&self) -> Survey {
        let survey = self.places.survey();
        survey.env_files.iter().for_each(|path| self.secrets.learn_file(path));
        survey
    }

    /// Learns what the env files and the restricted files say now.
    pub(super) fn learn_secrets(&self) {
        self.survey();
        self.classifier.learn(&self.workspace);
    }

    pub(super) fn learn_committed_secrets(&self) {
        self.secrets.learn_committed(&self.places);
    }

    /// The facts of a command that runs in the sandbox, if there is one.
    pub(super) fn command_facts(&self, command: &str, folder: &Path) -> Facts {
        self.policy.command_facts(command, folder, self.launcher.absence().is_none())
    }

    pub(crate) fn session(&self) -> String {
        self.controls().conversation.id.clone()
    }

    /// Who answers the per-turn questions.
    pub(crate) fn advisor(&self) -> String {
        match (self.controls().mode, self.jev.is_configured()) {
            (Mode::Off, _) => "heuristics (Jev off)".into(),
            (_, false) => "heuristics (no Jev key)".into(),
            (mode, true) => format!("{} ({})", self.jev.model(), name_of(mode)),
        }
    }

    /// The models that have what they need to be called, the frontier one first.
    pub(super) fn models(&self) -> Vec<Model> {
        let mut models = self.controls().catalog.0.clone();
        models.retain(|model| self.providers.check(model).is_ok());
        models
    }

    /// Keeps every turn on the model `id`, or with `auto` goes back to the settings.
    pub(super) fn choose_model(&self, id: &str) -> Result<()> {
        let mut catalog = Catalog::new(self.settings.model_settings())?;
        if id != "auto" {
            let model = Model::named(id, Role::Frontier, self.settings.model_settings())?;
            self.providers.check(&model)?;
            catalog.0.retain(|other| other.id != id || other.role == Role::Cheap);
            catalog.0.insert(0, model);
        }
        let mut controls = self.controls();
        (controls.catalog, controls.is_pinned) =
            (catalog, id != "auto" || !self.settings.llm.routing);
        Ok(())
    }

    /// Leaves this conversation for another, and takes back every standing grant.
    pub(super) fn switch_to(&self, conversation: Conversation) {
        let mut controls = self.controls();
        controls.conversation = Arc::new(conversation);
        controls.grants.clear();
        controls.updates.clear();
    }
}
