//! Reports the local configuration. It sends nothing, unlocks no keyring and shows no key.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::Advisor;
use super::advisor::TIME_LIMIT;
use super::evidence::rubric_sha256;
use crate::Deadline;
use crate::jev::Client;
use crate::jev::credentials::Credential;
use crate::jev::ledger::Ledger;
use crate::jev::ledger::accounts::Budget;
use crate::jev::settings::SelectionMode;
use crate::support::env::Origin;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Status {
    version: &'static str,
    pub(crate) home: PathBuf,
    /// Whether hooks and MCP may call Jev.
    pub(crate) enabled: bool,
    pub(crate) transport: &'static str,
    pub(crate) url: String,
    /// The variable that chose the service in place of the saved settings.
    pub(crate) overridden_by: Option<&'static str>,
    pub(crate) model: String,
    pub(crate) credential: KeyStatus,
    /// Only `jev doctor --live` can make this true.
    pub(crate) authenticated: bool,
    pub(crate) budget: Option<Budget>,
    /// Why the budget is unknown.
    pub(crate) budget_error: Option<String>,
    pub(crate) workspace_roots: Vec<PathBuf>,
    pub(crate) selection_mode: SelectionMode,
    /// What a qualification report must name as its rubric.
    prompt_rubric_sha256: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct KeyStatus {
    pub(crate) present: bool,
    /// `environment`, `dotenv`, `keyring` or `none`.
    source: &'static str,
    /// The variable that holds the key, or that would.
    variable: String,
}

impl KeyStatus {
    pub(crate) fn of(client: &Client) -> Self {
        let endpoint = client.endpoint();
        let source = match &endpoint.credential {
            Credential::Variable { origin: Origin::Process, .. } => "environment",
            Credential::Variable { origin: Origin::DotEnv, .. } => "dotenv",
            Credential::Keyring(..) => "keyring",
            Credential::Absent | Credential::Given(_) => "none",
        };
        let variable = endpoint.key_variable_in_use().to_owned();
        Self { present: endpoint.credential.is_present(), source, variable }
    }

    pub(crate) fn describe(&self) -> String {
        let variable = &self.variable;
        match self.source {
            "environment" => format!("{variable} in the environment"),
            "dotenv" => format!("{variable} in .env"),
            "keyring" => "saved in the OS keyring".to_owned(),
            _ => format!("none; set {variable}, or run `jev login`"),
        }
    }
}

impl Status {
    pub(crate) async fn read(advisor: &Advisor, deadline: &Deadline) -> Self {
        let Advisor { home, settings, client, .. } = advisor;
        let budget = Ledger::new(home).budget(&deadline.within(TIME_LIMIT)).await;
        Self {
            version: env!("CARGO_PKG_VERSION"),
            home: home.clone(),
            enabled: settings.enabled,
            transport: client.endpoint().transport.name(),
            url: client.endpoint().url.to_string(),
            overridden_by: client.endpoint().overridden_by,
            model: client.model().to_owned(),
            credential: KeyStatus::of(client),
            authenticated: false,
            budget_error: budget.as_ref().err().map(ToString::to_string),
            budget: budget.ok(),
            workspace_roots: settings.workspace_roots.clone(),
            selection_mode: settings.selection_mode,
            prompt_rubric_sha256: rubric_sha256(),
        }
    }
}
