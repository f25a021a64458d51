//! A read-only sub-agent, unless an earlier one has answered the same question.

use anyhow::Result;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::json;

use super::{Outcome, Output, ToolRecord};
use crate::harness::event::{DecidedBy, Decision, Event, Status};
use crate::harness::run::Run;
use crate::harness::sensitivity::Tier;
use crate::harness::state::{overlap, terms};
use crate::harness::turns::drive_delegate;
use crate::jev::{Question, Questions};

/// Boxed, as the sub-agent's loop calls tools in its turn.
pub(super) fn call<'a>(run: &'a Run, goal: &'a str) -> BoxFuture<'a, Result<Output>> {
    async move {
        if let Some(earlier) = duplicate(run, goal).await {
            let text = format!("Already asked as \"{}\":\n{}", earlier.subject, earlier.output);
            return Ok(Output::new(text, earlier.tier));
        }
        let child = run.delegate(&run.core.clean(goal));
        let halt = drive_delegate(&child).await;
        run.deadline.check()?;
        let answer = child.state().answer.clone().unwrap_or_default();
        let tier = child.taint();
        Ok(match halt.status {
            Status::Completed => Output::new(answer, tier),
            status => {
                let text = format!("the sub-agent ended {status}: {}\n{answer}", halt.reason);
                Output::new(text, tier).failed_if(true)
            }
        })
    }
    .boxed()
}

async fn duplicate(run: &Run, goal: &str) -> Option<ToolRecord> {
    let (likeness, earlier) = {
        let (state, wanted) = (run.state(), terms(goal));
        // An answer is only as good as the files that it was read from.
        let since_write = state.records.iter().rev().take_while(|record| record.changes.is_empty());
        let answered =
            since_write.filter(|call| call.tool == "delegate" && call.outcome == Outcome::Ok);
        let alike = answered.map(|call| (overlap(&wanted, &terms(&call.subject)), call.clone()));
        alike
            .max_by(|left, right| left.0.total_cmp(&right.0))
            .filter(|(likeness, _)| *likeness >= 0.3)?
    };
    if likeness >= 0.85 {
        run.emit(Event::Decision(Decision::new("delegate", "duplicate", DecidedBy::Heuristic)));
        return Some(earlier);
    }
    let state = json!({"earlier": earlier.subject, "new": goal});
    let question = Question::noul("Would a full answer to `earlier` also answer `new`?");
    let tier = earlier.tier.max(run.taint()).max(Tier::Standard);
    let advice =
        run.advise("delegation", tier, state, Questions::new().with("duplicate", question)).await?;
    let is_same = advice.noul("duplicate").ok()? >= 0.7;
    let decision =
        Decision::new("delegate", if is_same { "duplicate" } else { "new" }, DecidedBy::Jev);
    (advice.record(run, decision) && is_same).then_some(earlier)
}
