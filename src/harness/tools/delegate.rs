//! A read-only sub-agent, unless an earlier one has answered the same question.

use anyhow::Result;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::{Outcome, Output, ToolName, ToolRecord};
use crate::harness::event::{DecidedBy, Decision, Event, Status};
use crate::harness::run::Run;
use crate::harness::turns::drive_delegate;
use crate::support::text::fold_spaces;

/// Boxed, as the sub-agent's loop calls tools in its turn.
pub(super) fn call<'a>(run: &'a Run, goal: &'a str) -> BoxFuture<'a, Result<Output>> {
    async move {
        if let Some(earlier) = duplicate(run, &run.core.clean(goal)) {
            run.emit(Event::Decision(Decision::new("delegate", "duplicate", DecidedBy::Heuristic)));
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

/// Two questions that differ in one word, or in the order of their words, can differ in meaning.
fn duplicate(run: &Run, goal: &str) -> Option<ToolRecord> {
    let plain = |question: &str| fold_spaces(question).trim_end_matches(['.', '?']).to_owned();
    let state = run.state();
    // An answer is only as good as the files that it was read from.
    let since_change = state.records.iter().rev().take_while(|call| !call.has_changed_files());
    since_change
        .filter(|call| call.tool == ToolName::Delegate && call.outcome == Outcome::Ok)
        .filter(|call| plain(&call.subject) == plain(goal))
        .last()
        .cloned()
}
