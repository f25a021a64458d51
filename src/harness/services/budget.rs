//! Counts the requests and tokens of a run and its sub-agents.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::Deadline;
use crate::harness::model::{Halt, Status, Usage};
use crate::jev::Client;
use crate::llm::Spend;
use crate::support::sync::lock;

#[derive(Clone)]
pub(crate) struct Budget {
    pub(crate) deadline: Deadline,
    /// Requests through this client count against the budget.
    pub(crate) jev: Client,
    max_requests: u32,
    llm: Arc<Mutex<Spend>>,
    questions: Arc<AtomicU64>,
}

impl Budget {
    pub(crate) fn new(jev: &Client, max_requests: u32, deadline: &Deadline) -> Self {
        Self {
            deadline: deadline.clone(),
            jev: jev.with_fresh_usage(),
            max_requests,
            llm: Arc::default(),
            questions: Arc::default(),
        }
    }

    pub(super) fn count_llm_request(&self) {
        lock(&self.llm).requests += 1;
    }

    pub(super) fn add_llm_spend(&self, spend: &Spend) {
        lock(&self.llm).add(spend);
    }

    pub(super) fn count_questions(&self, questions: usize) {
        self.questions.fetch_add(questions as u64, Ordering::Relaxed);
    }

    pub(crate) fn usage(&self) -> Usage {
        let totals = self.jev.usage();
        let jev = Spend {
            requests: u32::try_from(totals.requests).unwrap_or(u32::MAX),
            questions: self.questions.load(Ordering::Relaxed),
            input_tokens: totals.input_tokens.unwrap_or_default(),
            cached_tokens: 0,
            output_tokens: totals.output_tokens.unwrap_or_default(),
            complete: totals.usage_complete,
            cost_usd: totals.cost_usd.or(totals.estimated_cost_usd),
        };
        Usage { llm: lock(&self.llm).clone(), jev }
    }

    pub(crate) fn requests_left(&self) -> u32 {
        self.max_requests.saturating_sub(self.usage().requests())
    }

    /// Fails if the run is cancelled, out of time or out of requests.
    pub(crate) fn check(&self) -> Result<(), Halt> {
        self.deadline.check()?;
        if self.requests_left() == 0 {
            let reason =
                format!("used all {} requests; --max-requests allows more", self.max_requests);
            return Err(Halt::new(Status::Limited, reason));
        }
        Ok(())
    }
}
