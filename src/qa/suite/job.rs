//! Holds one scenario file of a suite, whether or not it could be loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::qa::contract::Contract;
use crate::qa::model::stop::Stop;
use crate::qa::report::NotRun;
use crate::qa::run::{RunResult, Settings, UnstartedRun};

pub(super) struct Job {
    pub file: PathBuf,
    /// The contract, or every problem of its file.
    pub contract: Result<Arc<Contract>, Stop>,
}

impl Job {
    pub(super) fn load(file: &Path, settings: &Settings) -> Self {
        let contract = Contract::load(file, settings.base_url.as_ref());
        Self { file: file.to_owned(), contract: contract.map(Arc::new).map_err(Stop::error) }
    }

    pub(super) fn not_run(&self) -> NotRun {
        let name = self.contract.as_ref().map_or("unloaded", |contract| &contract.scenario.name);
        NotRun { scenario_name: name.into(), scenario_file: self.file.clone() }
    }

    /// Returns the result of a run that could not begin.
    pub(super) fn refused(
        &self,
        stop: &Stop,
        settings: &Settings,
        metadata: BTreeMap<String, String>,
    ) -> RunResult {
        let refusal = UnstartedRun {
            contract: self.contract.as_deref().ok(),
            file: Some(self.file.clone()),
            is_attached: settings.browser.attach.is_some(),
            metadata,
        };
        refusal.result(stop)
    }
}
