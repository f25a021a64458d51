//! One scenario file of a suite, loaded or broken.

use std::path::{Path, PathBuf};

use super::Options;
use crate::qa::contract::Contract;
use crate::qa::model::stop::Stop;
use crate::qa::report::{NotRun, Report};
use crate::qa::run;

pub(super) struct Job {
    pub file: PathBuf,
    /// The contract, or every problem of its file.
    pub contract: Result<Contract, String>,
}

impl Job {
    pub(super) fn load(file: &Path, options: &Options) -> Self {
        let contract = Contract::load(file, options.base_url.as_ref());
        Self { file: file.to_owned(), contract: contract.map_err(|problems| problems.to_string()) }
    }

    pub(super) fn name(&self) -> &str {
        self.contract.as_ref().map_or("unloaded", |contract| &contract.scenario.name)
    }

    pub(super) fn not_run(&self) -> NotRun {
        NotRun { scenario_name: self.name().into(), scenario_file: self.file.clone() }
    }

    /// The report of a run that never began.
    pub(super) fn refused(&self, refusal: &Stop, options: &Options) -> Report {
        let contract = self.contract.as_ref().ok();
        let mut report = run::stopped_early(contract, refusal.verdict(), &refusal.reason);
        report.scenario_file = Some(self.file.clone());
        if options.browser.attach.is_some() {
            report.execution_mode = "attach".into();
        }
        report
    }
}
