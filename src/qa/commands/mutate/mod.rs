//! Shows whether a contract would catch a broken app, by breaking the app at the browser.

mod faults;
mod plan;
mod results;

use std::path::PathBuf;
use std::sync::Arc;

use self::plan::{FaultInjector, Plan};
pub(crate) use self::results::Mutation;
use self::results::{Mutant, Outcome};
use crate::qa::browser::Browser;
use crate::qa::commands::draft::Observer;
use crate::qa::contract::{Contract, Mode, Part, Place};
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::qa::run::{Journey, Settings};
use crate::qa::suite::{Options, Prepared, Server};
use crate::support::deadline::Deadline;

/// Is told of each run as it begins.
pub(crate) type Listener<'a> = &'a (dyn Fn(&str) + Sync);

/// Runs each contract as it is, then once for every fault that applies to a step that wrote.
pub(crate) async fn mutate(
    files: &[PathBuf],
    options: &Options,
    listener: Listener<'_>,
    deadline: &Deadline,
) -> Result<Mutation, Stop> {
    let Prepared { settings, source } = Prepared::new(options)?;
    let mut contracts = Vec::new();
    for file in files {
        let mut contract = Contract::load(file, options.base_url.as_ref()).map_err(Stop::error)?;
        contract.check_against(&settings.permissions).map_err(Stop::policy)?;
        // Under a fixed run id, the baseline's record would stand in for a mutant's.
        contract.scenario.run_id = None;
        contracts.push(contract);
    }
    let app = options.base_url.as_ref().or(contracts.first().map(|first| &first.start_url));
    let server = match options.serve.as_ref().zip(app) {
        Some((serve, app)) => {
            let contracts: Vec<_> = contracts.iter().collect();
            Some(Server::start(serve, app, &contracts, &settings.secrets, deadline).await?)
        }
        None => None,
    };
    let outcome = async {
        let browser = Browser::start(&source, deadline).await.map_err(Stop::error)?;
        let bench = MutationRun { browser: &browser, settings: &settings, listener, deadline };
        let mut mutation = Mutation::default();
        for contract in &contracts {
            Box::pin(bench.try_contract(contract, &mut mutation)).await;
        }
        browser.close().await;
        if let Some(server) = &server
            && let Some(death) = server.death().await
        {
            mutation.add_error(death);
        }
        Ok(mutation)
    };
    let outcome = outcome.await;
    if let Some(server) = server {
        server.stop().await;
    }
    outcome
}

struct MutationRun<'a> {
    browser: &'a Browser,
    settings: &'a Settings,
    listener: Listener<'a>,
    deadline: &'a Deadline,
}

impl MutationRun<'_> {
    async fn try_contract(&self, contract: &Contract, mutation: &mut Mutation) {
        let file = contract.path.clone().unwrap_or_default();
        if contract.scenario.mode == Mode::Exploratory {
            return mutation
                .notes
                .push(format!("{}: passed over, as it is no contract", file.display()));
        }
        (self.listener)(&format!("{}: baseline", file.display()));
        let (plans, baseline) = self.baseline(contract, &mut mutation.notes).await;
        mutation.add_baseline(&file, &baseline);
        if baseline.verdict != Verdict::Pass {
            return;
        }
        if plans.is_empty() {
            mutation.notes.push(format!("{}: no step wrote, so no fault applies", file.display()));
        }
        for plan in plans {
            let step = &contract.scenario.steps[plan.step];
            (self.listener)(&format!("{}: {} in {}", file.display(), plan.fault.name(), step.id));
            let sabotage = Arc::new(FaultInjector::new(plan.clone()));
            let journey = Journey::new(self.browser, contract, self.settings, self.deadline);
            let mut journey = journey.with_faults(sabotage.clone());
            journey.take_steps().await;
            let lacks_proof = journey.lacks_proof();
            let report = journey.finish().await;
            let (outcome, detail) =
                outcome_of(&report, plan.step, sabotage.has_struck(), lacks_proof);
            let is_open = outcome != Outcome::Caught && sabotage.has_struck();
            let under = |made| format!("{made}, under {}", plan.fault.name());
            mutation.left_behind.extend(report.left_behind.iter().map(under));
            mutation.mutants.push(Mutant {
                scenario: file.clone(),
                step: step.id.clone(),
                line: contract.line_of(Place::Step(plan.step), Part::Step),
                fault: plan.fault,
                outcome,
                detail,
                suggestion: plan.suggestion.filter(|_| is_open),
                advice: plan.advice.filter(|_| is_open),
            });
        }
    }

    async fn baseline(&self, contract: &Contract, notes: &mut Vec<String>) -> (Vec<Plan>, Report) {
        let mut journey =
            Journey::new(self.browser, contract, self.settings, self.deadline).traced();
        let (mut observer, mut plans) = (Observer::default(), Vec::new());
        for (index, step) in contract.scenario.steps.iter().enumerate() {
            if !journey.has_gone_well() {
                break;
            }
            let result = journey.take(step, Place::Step(index)).await.cloned();
            let Some(result) = result.filter(|result| result.status.is_success()) else { break };
            let inferred = Box::pin(observer.after(&mut journey, step, &result)).await;
            let Some(trace) = journey.traces().last().filter(|_| step.goal.is_some()) else {
                continue;
            };
            match Plan::all_for(index, step, trace, &inferred, journey.redactor()) {
                Some(more) => plans.extend(more),
                None => notes.push(format!("{}: passed over, as it signs in or out", step.id)),
            }
        }
        (plans, journey.finish().await)
    }
}

/// A catch is a failure in the faulted step or after it, or a block on an input that showed no effect.
fn outcome_of(
    report: &Report,
    step: usize,
    has_struck: bool,
    lacks_proof: bool,
) -> (Outcome, String) {
    let failed_steps =
        report.steps.iter().skip(step).filter(|step| !step.cleanup && step.status == Verdict::Fail);
    let has_failed = failed_steps.clone().next().is_some();
    let failed = failed_steps
        .flat_map(|step| &step.assertions)
        .find(|check| !check.passed && !check.inconclusive);
    let note = report.note.clone().unwrap_or_default();
    // A fault may well leave nothing to clean up, so cleanup has no say here.
    let own = report.steps.iter().filter(|step| !step.cleanup);
    let verdict = own.map(|step| step.status).find(|status| !status.is_success());
    match (failed, verdict.unwrap_or(Verdict::Pass)) {
        (_, Verdict::Pass) if !has_struck => {
            (Outcome::Inconclusive, "the write was not made as in the baseline".into())
        }
        _ if !has_struck => {
            (Outcome::Inconclusive, format!("the run ended before the fault: {note}"))
        }
        (Some(check), _) => (Outcome::Caught, check.name.clone()),
        (None, _) if has_failed || lacks_proof => (Outcome::Caught, note),
        (None, Verdict::Pass) => (Outcome::Survived, "every assertion held".into()),
        (None, verdict) => (Outcome::Inconclusive, format!("{}: {note}", verdict.as_str())),
    }
}
