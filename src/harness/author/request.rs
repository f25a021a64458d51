//! One request to a generative model: its retries, its fallbacks and its bill.

use std::time::Duration;

use crate::harness::config::Model;
use crate::harness::event::{Event, Spend, Status};
use crate::harness::run::{Halt, Run};
use crate::harness::{lock, router};
use crate::llm::{Block, Reply, Request, uncounted};

const RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Adds to the run's spend when dropped, so that a cancelled request counts too.
struct Bill<'a> {
    run: &'a Run,
    spend: Spend,
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        lock(&self.run.shared.llm).add(&self.spend);
    }
}

/// Tries `models` in order. Only a failure that might pass moves on to the next.
pub(super) async fn send(
    run: &Run,
    models: &[Model],
    request: &Request,
    is_shown: bool,
) -> Result<Reply, Halt> {
    // Earlier sessions and instructions may hold what has only since been learnt to be a secret.
    let redact = |block: &Block| Block { text: run.core.clean(&block.text), ..*block };
    let request = &Request {
        system: run.core.clean(&request.system),
        blocks: request.blocks.iter().map(redact).collect(),
        tools: request.tools.clone(),
        tier: request.tier,
    };
    let on_text = |text: &str| {
        if is_shown && !text.is_empty() {
            run.emit(Event::TextDelta { text: run.core.clean(text) });
        }
    };
    let mut halt = Halt::new(Status::Blocked, "no configured model may see content this sensitive");
    let most = if run.core.settings.llm.fallbacks { models.len() } else { 1 };
    for (index, model) in models.iter().take(most).enumerate() {
        if index > 0 {
            run.notice(format!("{}; falling back to {}", halt.reason, model.id));
        }
        for attempt in 0..=RETRIES {
            run.check_budget()?;
            lock(&run.shared.llm).requests += 1;
            if is_shown {
                run.emit(Event::Model {
                    model: model.id.clone(),
                    provider: model.provider.clone(),
                });
            }
            let mut bill = Bill { run, spend: uncounted(model) };
            let failure =
                match run.deadline.run(run.core.providers.send(model, request, &on_text)).await? {
                    Ok(reply) => {
                        bill.spend = reply.spend(model);
                        return Ok(reply);
                    }
                    Err(failure) => failure,
                };
            if !failure.was_accepted {
                bill.spend = Spend::default();
            }
            halt = Halt::new(Status::Error, format!("{} failed: {failure}", model.id));
            if !failure.is_transient {
                return Err(halt);
            }
            let wait = failure.retry_after.unwrap_or(FIRST_WAIT * 2_u32.pow(attempt));
            if attempt == RETRIES || wait > LONGEST_WAIT {
                break;
            }
            run.notice(format!("{}; trying again in {:.1} s", halt.reason, wait.as_secs_f64()));
            run.deadline.sleep(wait).await?;
        }
    }
    Err(halt)
}

/// Sends small work to the cheapest kind of model that may see it.
pub(in crate::harness) async fn ask_helper(run: &Run, request: &Request) -> Result<Reply, Halt> {
    let models = run.core.models();
    let helper = router::eligible(&models, request.tier).pop().cloned();
    send(run, helper.as_slice(), request, false).await
}
