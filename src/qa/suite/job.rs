//! Holds one scenario of a suite, whether or not it could be loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::qa::contract::Contract;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::report::NotRun;
use crate::qa::run::{RunResult, Settings, UnstartedRun};

pub(super) struct Job {
    pub file: PathBuf,
    /// The contract, or every problem of its file.
    pub contract: Result<Arc<Contract>, Stop>,
}

impl Job {
    /// Returns a job for each of the file's cases. There is at least one.
    pub(super) fn load_all(file: &Path, settings: &Settings) -> Vec<Self> {
        let job = |contract| Self { file: file.to_owned(), contract };
        match Contract::load_all(file, settings.base_url.as_ref()) {
            Ok(contracts) => contracts.into_iter().map(|it| job(Ok(Arc::new(it)))).collect(),
            Err(problems) => vec![job(Err(Stop::error(problems)))],
        }
    }

    /// Returns the contract, unless it did not load or is skipped.
    pub(super) fn runnable(&self) -> Result<Arc<Contract>, Stop> {
        let contract = self.contract.clone()?;
        match &contract.scenario.skip {
            Some(reason) => Err(Stop::new(Cause::Skipped, reason)),
            None => Ok(contract),
        }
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
