//! Keeps a step's traffic checks open until the next input, so that a late write fails its own step.

use std::sync::Arc;

use super::verify::{Check, Subject};
use super::{Journey, record};
use crate::qa::browser::{Context, Mark, Timers};
use crate::qa::contract::{Basis, Step, Variables};
use crate::qa::judge::{self, Outcome};
use crate::qa::report::Verdict;
use crate::qa::stop::Stop;

pub(super) struct Window {
    step: Step,
    /// The step's place among the report's steps.
    result: usize,
    context: Arc<Context>,
    variables: Variables,
    from: Mark,
}

impl Journey<'_> {
    /// For the step that is about to join the report.
    pub(super) fn watch(
        &mut self,
        step: &Step,
        context: &Arc<Context>,
        variables: Variables,
        from: Mark,
    ) {
        let (step, context, result) = (step.clone(), context.clone(), self.report.steps.len());
        self.windows.push(Window { step, result, context, variables, from });
    }

    /// Judges the open windows for the last time. Says whether they all still hold.
    pub(super) fn close_windows(&mut self) -> bool {
        let mut all_hold = true;
        for window in std::mem::take(&mut self.windows) {
            all_hold &= self.recheck(&window);
        }
        all_hold
    }

    /// As `close_windows`, when no input follows. Anything denied since the last step blocks it.
    pub(super) async fn conclude_windows(&mut self) {
        let contexts: Vec<_> = self.seats.values().map(|seat| seat.context.clone()).collect();
        for context in contexts {
            let Some(last) = self.report.steps.last().filter(|last| last.status.is_success())
            else {
                break;
            };
            let (id, is_watched) = (
                last.id.clone(),
                self.windows.iter().any(|window| Arc::ptr_eq(&window.context, &context)),
            );
            let ended = match is_watched {
                true => self.settle(&context, Timers::Ignore).await.map(drop),
                false => context
                    .take_objection()
                    .map_or(Ok(()), |objection| Err(Stop::blocked(objection))),
            };
            if let (Err(stop), Some(last)) = (ended, self.report.steps.last_mut()) {
                last.status = stop.verdict();
                last.note = Some(self.redactor.text(&format!("after {id}, {}", stop.reason)));
            }
        }
        self.close_windows();
    }

    fn recheck(&mut self, window: &Window) -> bool {
        let Window { step, context, variables, from, .. } = window;
        let traffic = context.traffic(*from, context.mark());
        let counted = step.assertions.iter().enumerate();
        let counted = counted
            .filter(|(_, assertion)| matches!(assertion.basis(), Basis::Traffic | Basis::Absence));
        let mut judged = counted.map(|(index, assertion)| Check {
            subject: Subject::Assertion(index),
            judgement: judge::traffic(assertion, variables, &traffic),
        });
        let Some(broken) = judged.find(|check| check.judgement.outcome == Outcome::Broken) else {
            return true;
        };
        let Some(result) = self.report.steps.get_mut(window.result) else { return false };
        if let Some(listed) =
            result.assertions.iter_mut().find(|listed| listed.name == broken.name(step))
        {
            *listed = record::redacted_assertion(broken.result(step, listed.line), &self.redactor);
        }
        result.status = Verdict::Fail;
        result.note = Some(self.redactor.text(&broken.explain(step)));
        record::add_evidence(result, &context.all_traffic(*from, context.mark()), &self.redactor);
        false
    }
}
