//! Asks the user to approve something, unless an earlier answer covers it.

use std::sync::Arc;

use super::events::Events;
use crate::Deadline;
use crate::harness::model::{Answer, Approval, DecidedBy, Decision, Event, Halt, Response};
use crate::harness::session::Session;

#[derive(Clone)]
pub(crate) struct Approvals {
    session: Arc<Session>,
    events: Events,
    deadline: Deadline,
}

impl Approvals {
    pub(crate) fn new(session: &Arc<Session>, events: &Events, deadline: &Deadline) -> Self {
        Self { session: session.clone(), events: events.clone(), deadline: deadline.clone() }
    }

    /// Returns true if somebody is there to answer.
    pub(crate) fn has_user(&self) -> bool {
        self.session.approver.is_some()
    }

    /// Returns true if the user has added to the task, and the author has not seen that yet.
    pub(crate) fn has_pending_update(&self) -> bool {
        !self.session.controls().updates.is_empty()
    }

    /// Returns true if the user wants to be asked even about writes that the policy allows.
    pub(crate) fn confirms_writes(&self) -> bool {
        self.session.confirms_writes
    }

    /// Returns `None` if the answer is yes, and otherwise the reason for the refusal.
    pub(crate) async fn ask(&self, approval: Approval) -> Result<Option<String>, Halt> {
        let grant = |covered: &String| (approval.tool.clone(), covered.clone());
        let grants: Vec<_> = approval.always.iter().map(grant).collect();
        let is_granted = {
            let controls = self.session.controls();
            let has_grants =
                !grants.is_empty() && grants.iter().all(|it| controls.grants.contains(it));
            !approval.needs_person && (controls.is_unattended || has_grants)
        };
        let refusal = match &self.session.approver {
            _ if is_granted => None,
            None if approval.changes_checks => {
                Some("only a person can accept a change to the checks".into())
            }
            None if approval.needs_person => {
                Some(format!("only a person can allow it, as {}", approval.reason))
            }
            None => Some(
                "it needs approval, and nobody is here to give it; --yes would allow it".into(),
            ),
            Some(approver) => match self.deadline.run(approver(approval)).await? {
                Response { answer: Answer::Allow, .. } => None,
                Response { answer: Answer::Always, .. } => {
                    self.session.controls().grants.extend(grants);
                    None
                }
                Response { reason, .. } if reason.trim().is_empty() => {
                    Some("the user said no".into())
                }
                Response { reason, .. } => {
                    Some(format!("the user said no: {}", self.session.project.redact(&reason)))
                }
            },
        };
        let (choice, detail) = match &refusal {
            Some(refusal) => ("deny", refusal.as_str()),
            None if is_granted => ("allow", "granted beforehand"),
            None => ("allow", "the user said yes"),
        };
        self.events.emit(Event::Decision(
            Decision::new("permit", choice, DecidedBy::Person).detail(detail),
        ));
        Ok(refusal)
    }
}
