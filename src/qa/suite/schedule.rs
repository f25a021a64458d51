//! Workers that take scenarios from one queue.

use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use futures::FutureExt;
use futures::future::join_all;

use super::browsers::Browsers;
use super::preflight::Prepared;
use super::{Event, Job, Listener, Options, Server};
use crate::qa::browser::{Browser, BrowserSource};
use crate::qa::contract::Contract;
use crate::qa::model::stop::Stop;
use crate::qa::report::Report;
use crate::qa::run;
use crate::support::deadline::Deadline;

/// Beyond this, one Chrome and one development server are the limit, not the cores.
const MOST_DEFAULT_WORKERS: usize = 4;

pub(super) struct Plan<'a> {
    pub jobs: &'a [Job],
    pub repeat: usize,
    pub options: &'a Options,
    pub prepared: &'a Prepared,
    pub server: Option<&'a Server>,
}

impl Plan<'_> {
    fn runs(&self) -> usize {
        self.jobs.len() * self.repeat
    }

    fn workers(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let usual = match (&self.prepared.source, &self.options.browser.grid) {
            (BrowserSource::Launch { headless: true, .. }, _) | (_, Some(_)) => cores,
            // Windows that someone watches, or tabs that share one profile, go one at a time.
            _ => 1,
        };
        self.options.workers.map_or(usual.min(MOST_DEFAULT_WORKERS), usize::from).min(self.runs())
    }

    /// The contract, if its file is sound and the policy lets it start.
    fn admit<'j>(&self, job: &'j Job) -> Result<&'j Contract, Stop> {
        let contract = job.contract.as_ref().map_err(Stop::error)?;
        contract.check_against(&self.prepared.settings.permissions).map_err(Stop::policy)?;
        Ok(contract)
    }
}

struct Queue<'a> {
    plan: Plan<'a>,
    listener: Listener<'a>,
    deadline: &'a Deadline,
    next: AtomicUsize,
    failed: AtomicBool,
    /// How the app that `--serve` started died. No scenario starts after that.
    death: OnceLock<String>,
}

/// A report for each run that began, in the plan's order, and why the others did not.
pub(super) async fn run(
    plan: Plan<'_>,
    listener: Listener<'_>,
    deadline: &Deadline,
) -> (Vec<Option<Report>>, Option<Stop>) {
    let (runs, workers) = (plan.runs(), plan.workers());
    listener(Event::Planned { runs, workers });
    let browser = &plan.options.browser;
    let local = Browsers::local(plan.prepared.source.clone());
    let queue = Queue {
        plan,
        listener,
        deadline,
        next: 0.into(),
        failed: false.into(),
        death: OnceLock::new(),
    };
    let shifts = (0..workers).map(|_| async {
        let Some(grid) = &browser.grid else { return queue.work(&local).await };
        // A slot of its own, freed as soon as this worker ends: another may be waiting for it.
        let slot = Browsers::on_grid(grid.clone(), browser.headless.unwrap_or(true));
        let outcome = queue.work(&slot).await;
        slot.close().await;
        outcome
    });
    let shifts = join_all(shifts).await;
    local.close().await;

    let mut reports = vec![None; runs];
    let mut refusal = None;
    for (finished, ending) in shifts {
        finished.into_iter().for_each(|(place, report)| reports[place] = Some(report));
        refusal = refusal.or(ending);
    }
    let unfinished = reports.iter().any(Option::is_none);
    (reports, refusal.filter(|_| unfinished))
}

impl Queue<'_> {
    /// Runs scenarios until none is left, or until this worker cannot go on.
    async fn work(&self, browsers: &Browsers) -> (Vec<(usize, Report)>, Option<Stop>) {
        let mut finished = Vec::new();
        loop {
            match self.take(browsers).await {
                Ok(Some(run)) => finished.push(run),
                ending => return (finished, ending.err()),
            }
        }
    }

    async fn take(&self, browsers: &Browsers) -> Result<Option<(usize, Report)>, Stop> {
        let plan = &self.plan;
        loop {
            let place = self.next.load(Relaxed);
            if place >= plan.runs() || (plan.options.fail_fast && self.failed.load(Relaxed)) {
                return Ok(None);
            }
            self.deadline.check()?;
            if let Some(death) = self.death.get() {
                return Err(Stop::error(death));
            }
            let job = &plan.jobs[place / plan.repeat];
            // The browser comes before the claim, so a worker without one holds up no scenario.
            let ready = match plan.admit(job) {
                Ok(contract) => Ok((contract, browsers.lease(self.deadline).await?)),
                Err(refusal) => Err(refusal),
            };
            if self.next.compare_exchange(place, place + 1, Relaxed, Relaxed).is_err() {
                continue;
            }
            (self.listener)(Event::Started(job.name()));
            let outcome = match ready {
                Ok((contract, lease)) => self.perform(lease.browser(), contract).await,
                Err(refusal) => Err(refusal),
            };
            let mut report = outcome.unwrap_or_else(|refusal| job.refused(&refusal, plan.options));
            if plan.repeat > 1 {
                report.metadata.insert("repeat".into(), (place % plan.repeat + 1).to_string());
            }
            self.failed.fetch_or(!report.verdict.is_success(), Relaxed);
            (self.listener)(Event::Finished(&report));
            return Ok(Some((place, report)));
        }
    }

    async fn perform(&self, browser: &Browser, contract: &Contract) -> Result<Report, Stop> {
        let run = run::scenario(browser, contract, &self.plan.prepared.settings, self.deadline);
        let mut report = AssertUnwindSafe(Box::pin(run)).catch_unwind().await.map_err(|_| {
            Stop::error("jev-qa itself failed on this scenario; please report it as a bug")
        })?;
        if let Some(server) = self.plan.server
            && let Some(death) = server.death().await
        {
            report.overrule(self.death.get_or_init(|| death).clone());
        }
        if !contract.scenario.tags.is_empty() {
            report.metadata.insert("tags".into(), contract.scenario.tags.join(", "));
        }
        Ok(report)
    }
}
