//! Remembers the toasts and live regions that met a check while the page was still at work.
//!
//! What a check sees must still be there when the work is finished. Only a message may go, since
//! it often has a timer of its own.

use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::checks::{CheckResults, Subject};
use super::context::StepContext;
use super::page_checks::PageChecker;
use super::role_page::{CHECKING, RolePage};
use super::window::Window;
use crate::qa::browser::Wait;
use crate::qa::contract::Variables;
use crate::qa::judge::{self, Judgement, MessageAge, Outcome};
use crate::qa::model::evidence::Unfinished;
use crate::qa::model::stop::Stop;

/// How often a page that is still at work is searched for a message.
const MESSAGE_POLL: Duration = Duration::from_millis(60);

#[derive(Default)]
pub(super) struct SeenMessages(Vec<SeenMessage>);

/// An assertion that held on a new message.
struct SeenMessage {
    index: usize,
    judgement: Judgement,
    /// The lines of all the page's messages at that time.
    lines: Vec<String>,
}

impl SeenMessages {
    /// Notes the checks that hold on a new message now.
    pub(super) async fn look(
        &mut self,
        context: &StepContext<'_>,
        variables: &Variables,
    ) -> Result<(), Stop> {
        let checks: Vec<_> =
            context.checks.page().filter(|(_, check)| check.looks_for_words()).collect();
        if checks.is_empty() {
            return Ok(());
        }
        // These come first, so that a message which replaces the wanted one is never among them.
        let lines = message_lines(&context.page).await?;
        for (index, check) in checks {
            let judgement = PageChecker::in_front(&context.page).judge(check, variables).await?;
            if judgement.outcome == Outcome::Passed && judgement.message == Some(MessageAge::New) {
                self.0.retain(|earlier| earlier.index != index);
                self.0.push(SeenMessage { index, judgement, lines: lines.clone() });
            }
        }
        Ok(())
    }

    /// Waits for the work of the latest load or input, and looks for messages meanwhile. Returns
    /// what was still going on when the wait ended.
    pub(super) async fn look_until_settled(
        &mut self,
        context: &StepContext<'_>,
        variables: &Variables,
    ) -> Result<Option<Unfinished>, Stop> {
        let has_settled = CancellationToken::new();
        let settling = async {
            let settled = Box::pin(context.page.settle(Wait::Round)).await;
            has_settled.cancel();
            settled
        };
        let looking = async {
            while has_settled.run_until_cancelled(sleep(MESSAGE_POLL)).await.is_some() {
                // If the page cannot be read now, it will say why when it is judged.
                let _ = Box::pin(self.look(context, variables)).await;
            }
        };
        // Both must be polled throughout, since a look may wait for a script that the wait installs.
        tokio::join!(settling, looking).0
    }

    /// Lets each check stand whose message has gone, unless the app took the message back.
    pub(super) async fn accept_vanished_messages(
        &self,
        page: &RolePage,
        window: &Window,
        results: &mut CheckResults,
    ) -> Result<(), Stop> {
        let has_gone = |seen: &&SeenMessage| {
            results.of_assertion(seen.index).is_some_and(|now| now.outcome != Outcome::Passed)
        };
        let gone: Vec<_> = self.0.iter().filter(has_gone).collect();
        if gone.is_empty() {
            return Ok(());
        }
        let lines = message_lines(page).await?;
        let sent = window.caused(&page.browser).exchanges;
        for seen in gone {
            if judge::may_have_gone(&sent, &seen.lines, &lines) {
                results.set(Subject::Assertion(seen.index), seen.judgement.clone());
            }
        }
        Ok(())
    }
}

async fn message_lines(page: &RolePage) -> Result<Vec<String>, Stop> {
    page.read(CHECKING, |tab| async move { tab.message_lines().await }).await
}
