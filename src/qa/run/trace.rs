//! What a step leaves for the reader of its report: pictures, the requests that followed each
//! action, and the page on which it did not pass. None of it changes a verdict.

use std::time::Duration;

use super::context::StepContext;
use super::last_page;
use super::role_page::RolePage;
use super::screenshots::{Moment, Shot};
use crate::qa::browser::LogPosition;
use crate::qa::judge;
use crate::qa::model::action::Action;
use crate::qa::model::event::RunEvent;
use crate::qa::model::evidence::{Exchange, Progress, Resource};
use crate::qa::model::stop::{Cause, Stop};

/// How long a look at the page may take once its step has stopped. The page may hang, and the
/// run's own time may be over.
const LAST_LOOK: Duration = Duration::from_secs(5);
const MOST_REQUESTS: usize = 5;

/// Takes a picture of the action's target. Give it to `keep_shot` if the action is sent.
pub(super) async fn shot_before(context: &StepContext<'_>, action: &Action) -> Option<Shot> {
    let moment = Moment::BeforeAction(context.run.budget.spent() + 1);
    context.take_shot(&context.page, moment, action.target.as_ref().map(|it| it.node)).await
}

/// Tells which pages and data the page has asked for since an action was sent.
pub(super) fn note_requests(page: &RolePage, since: LogPosition, is_settled: bool) {
    let mut sent = page.browser.traffic(since, page.browser.position()).exchanges;
    sent.retain(|it| {
        matches!(it.resource, Resource::Document | Resource::Data)
            && it.lineage.is_input
            && !it.lineage.repeats
    });
    // A read that the wait did not hold for is not the action's, though Chrome may not have said so yet.
    sent.retain(|it| !is_settled || it.progress != Progress::Pending || judge::is_write(it));
    let describe = |sent: &Exchange| match sent.status {
        Some(status) => format!("{} → {status}", judge::describe(sent)),
        None => format!("{} → no answer", judge::describe(sent)),
    };
    let mut requests: Vec<_> = sent.iter().take(MOST_REQUESTS).map(describe).collect();
    if sent.len() > MOST_REQUESTS {
        requests.push(format!("and {} more", sent.len() - MOST_REQUESTS));
    }
    if !requests.is_empty() {
        page.events.send(RunEvent::Requested { requests });
    }
}

/// Saves the picture of the step's end, if one is wanted.
pub(super) async fn screenshot_end(context: &StepContext<'_>, stop: Option<&Stop>) {
    let Some(stop) = stop else {
        return context.screenshot(Moment::End(context.run.success())).await;
    };
    let page = page_after(&context.page, stop);
    context.keep_shot(context.take_shot(&page, Moment::End(stop.verdict()), None).await);
}

/// Describes the page of a step that has stopped. Call it after the step's traffic is sent, which
/// may reveal tokens that the page shows.
pub(super) async fn note_last_page(context: &StepContext<'_>, stop: Option<&Stop>) {
    let is_readable = |stop: &&Stop| !matches!(stop.cause, Cause::PageLoad | Cause::Browser);
    let Some(stop) = stop.filter(is_readable) else { return };
    let page = page_after(&context.page, stop);
    if let Some(record) = Box::pin(last_page::describe(&page, &context.run.permissions)).await {
        page.events.send(RunEvent::Page(record));
    }
}

/// A user who interrupts the run is not kept waiting.
fn page_after(page: &RolePage, stop: &Stop) -> RolePage {
    let mut page = page.clone();
    if stop.cause != Cause::Interrupted {
        page.time = page.time.renewed(LAST_LOOK);
    }
    page
}
