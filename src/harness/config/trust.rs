//! A project's own commands, servers, permits and addresses apply only once the user trusts them.
//! Each such setting is a *claim*: one line of text that the user accepts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::policy_file::{DEFAULT_POLICY, PolicyText, upgrade_default};
use super::settings::{SETTINGS_FILE, Settings, read_layer, read_optional};
use crate::harness::text::digest_parts;
use crate::support::files;

const VERSION: u32 = 1;

/// These keys run nothing, send nothing to a new place and loosen no rule. All others need trust.
const HARMLESS: [&str; 9] = [
    "version",
    "budget",
    "session",
    "llm.max_tokens",
    "llm.effort",
    "llm.routing",
    "llm.fallbacks",
    "llm.tool_calling",
    "jev.timeout_ms",
];

#[derive(Serialize, Deserialize)]
struct Accepted {
    version: u32,
    claims: BTreeSet<String>,
}

/// A workspace's configuration, including the parts that the user has not trusted.
pub(crate) struct ProjectConfig {
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    /// The address of Jev's server, if the project's `.env` sets one.
    pub(crate) jev_address: Option<String>,
    user: Value,
    own: Value,
    policy: Option<(PathBuf, String)>,
    accepted: BTreeSet<String>,
}

impl ProjectConfig {
    pub(crate) fn load(root: &Path, home: &Path) -> Result<Self> {
        let root = root.canonicalize();
        let root =
            root.ok().filter(|root| root.is_dir()).context("the workspace is not a folder")?;
        let user = read_layer(&home.join(SETTINGS_FILE))?;
        let own = read_layer(&root.join(SETTINGS_FILE))?;
        let file = Settings::from_layers([user.clone(), own.clone()])?.policy.file;
        let is_named = [&user, &own].iter().any(|layer| layer.pointer("/policy/file").is_some());
        let text = read_optional(&root.join(&file))?;
        ensure!(
            text.is_some() || !is_named,
            "policy.file names {}, which is missing",
            file.display()
        );
        let policy = text.map(|text| (file, upgrade_default(text)));
        let mut project = Self {
            root,
            home: home.to_owned(),
            jev_address: None,
            user,
            own,
            policy,
            accepted: BTreeSet::new(),
        };
        let path = project.private_folder().join("trust.json");
        if let Some(text) = read_optional(&path)? {
            let stored: Value = serde_json::from_str(&text).unwrap_or_default();
            let is_newer =
                stored["version"].as_u64().is_some_and(|version| version > VERSION.into());
            ensure!(!is_newer, "{} was written by a newer jev; upgrade it", path.display());
            let accepted = serde_json::from_value::<Accepted>(stored).ok();
            project.accepted = accepted.map(|accepted| accepted.claims).unwrap_or_default();
        }
        Ok(project)
    }

    pub(crate) fn private_folder(&self) -> PathBuf {
        private_folder(&self.home, &self.root)
    }

    /// Returns the claims that the user has not accepted yet.
    pub(crate) fn untrusted(&self) -> Vec<String> {
        self.claims().into_iter().filter(|claim| !self.accepts(claim)).collect()
    }

    pub(crate) fn trust_for_now(&mut self) {
        self.accepted.extend(self.claims().iter().map(|claim| digest_parts([claim])));
    }

    pub(crate) fn trust(&mut self, claims: &[String]) -> Result<()> {
        self.accepted.extend(claims.iter().map(|claim| digest_parts([claim])));
        let accepted = Accepted { version: VERSION, claims: self.accepted.clone() };
        let path = self.private_folder().join("trust.json");
        Ok(files::write_private(&path, serde_json::to_vec(&accepted)?)?)
    }

    /// Returns the settings that apply, without the keys that are not trusted.
    pub(crate) fn settings(&self, overrides: Value) -> Result<Settings> {
        let honoured = leaves(&self.own).into_iter().filter_map(|(keys, value)| {
            let is_honoured = claim(&keys, value).is_none_or(|claim| self.accepts(&claim));
            let nest = |inner, key: &&str| Value::Object(Map::from_iter([((*key).into(), inner)]));
            is_honoured.then(|| keys.iter().rev().fold(value.clone(), nest))
        });
        Settings::from_layers([self.user.clone()].into_iter().chain(honoured).chain([overrides]))
    }

    pub(crate) fn policy(&self) -> Option<PolicyText> {
        let (path, text) = self.policy.clone()?;
        let trusted = self.policy_claim().is_none_or(|claim| self.accepts(&claim));
        Some(PolicyText { path, text, trusted })
    }

    fn accepts(&self, claim: &str) -> bool {
        self.accepted.contains(&digest_parts([claim]))
    }

    fn claims(&self) -> Vec<String> {
        let keys = leaves(&self.own).into_iter().filter_map(|(keys, value)| claim(&keys, value));
        keys.chain(self.policy_claim()).chain(self.jev_claim()).collect()
    }

    pub(crate) fn trusts_jev_address(&self) -> bool {
        self.jev_claim().is_none_or(|claim| self.accepts(&claim))
    }

    fn jev_claim(&self) -> Option<String> {
        self.jev_address.as_ref().map(|address| format!("TYPESAFE_BASE_URL = {address} (in .env)"))
    }

    fn policy_claim(&self) -> Option<String> {
        let (path, text) = self.policy.as_ref().filter(|(_, text)| text != DEFAULT_POLICY)?;
        Some(format!("the permits in {} (sha256 {})", path.display(), &digest_parts([text])[..32]))
    }
}

/// Returns the folder in the user's home for the data that the project itself must not be able to
/// write.
pub(crate) fn private_folder(home: &Path, root: &Path) -> PathBuf {
    home.join("projects").join(&digest_parts([root.to_string_lossy()])[..32])
}

/// Returns each `table.key` with its value. A server or a provider is one value, and is trusted as
/// a whole.
fn leaves(layer: &Value) -> Vec<(Vec<&str>, &Value)> {
    let mut leaves = Vec::new();
    for (name, value) in layer.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(table) => leaves.extend(
                table.iter().map(|(key, value)| (vec![name.as_str(), key.as_str()], value)),
            ),
            None => leaves.push((vec![name.as_str()], value)),
        }
    }
    leaves
}

fn claim(keys: &[&str], value: &Value) -> Option<String> {
    let name = keys.join(".");
    let is_harmless = HARMLESS.contains(&keys[0]) || HARMLESS.contains(&name.as_str());
    let is_empty_gate = keys[0] == "gate" && value.as_array().is_some_and(Vec::is_empty);
    (!is_harmless && !is_empty_gate).then(|| format!("{name} = {value}"))
}
