//! Matches replies to calls, and passes each event to a handler in the order of arrival.

use std::collections::HashMap;

use chromiumoxide::Command;
use chromiumoxide::types::{CallId, MethodId};
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::transport::{Incoming, Transport};
use crate::qa::browser::error::BrowserError;

/// Chrome's error messages for a call whose document, tab or session has ended.
const GONE_MESSAGES: [&str; 11] = [
    "context with specified id",
    "uniquecontextid not found",
    "context was destroyed",
    "navigated or closed",
    "session with given id not found",
    "no frame for given id",
    "frame with the given id was not found",
    "could not find object with given id",
    "not attached to an active page",
    "promise was collected",
    "target closed",
];

type Reply = Result<Value, BrowserError>;
/// The reply to a call that has already been sent, so that several calls can be in flight.
pub(crate) type PendingReply = BoxFuture<'static, Reply>;

struct Call {
    method: MethodId,
    session: Option<String>,
    params: Value,
    reply: oneshot::Sender<Reply>,
}

#[derive(Clone)]
pub(crate) struct Connection {
    calls: mpsc::UnboundedSender<Call>,
    pub closed: CancellationToken,
}

/// Where calls go: the browser itself, or one of its tabs, frames or workers.
#[derive(Clone)]
pub(crate) struct Session {
    calls: mpsc::UnboundedSender<Call>,
    pub id: Option<String>,
}

impl Connection {
    /// No reply is delivered while `on_event` runs, so it must not block.
    pub(crate) fn open(
        transport: Transport,
        on_event: impl Fn(&Self, &Incoming) + Send + 'static,
    ) -> Self {
        let (calls, queue) = mpsc::unbounded_channel();
        let connection = Self { calls, closed: CancellationToken::new() };
        let background = connection.clone();
        tokio::spawn(async move {
            let exchanging = background.exchange_messages(transport, queue, on_event);
            background.closed.run_until_cancelled(exchanging).await;
            background.close();
        });
        connection
    }

    pub(crate) fn browser(&self) -> Session {
        Session { calls: self.calls.clone(), id: None }
    }

    pub(crate) fn session(&self, id: &str) -> Session {
        Session { calls: self.calls.clone(), id: Some(id.to_owned()) }
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.closed.is_cancelled()
    }

    pub(crate) fn close(&self) {
        self.closed.cancel();
    }

    /// Runs until the transport ends.
    async fn exchange_messages(
        &self,
        mut transport: Transport,
        mut queue: mpsc::UnboundedReceiver<Call>,
        on_event: impl Fn(&Self, &Incoming),
    ) -> Option<()> {
        let mut waiting: HashMap<CallId, Call> = HashMap::new();
        loop {
            tokio::select! {
                biased;
                call = queue.recv() => {
                    let mut call = call?;
                    tracing::trace!(method = %call.method, "call");
                    let params = call.params.take();
                    let id = transport.send(call.method.clone(), call.session.clone(), params).await?;
                    waiting.insert(id, call);
                }
                message = transport.receive() => {
                    let message = message?;
                    match message.id {
                        Some(id) => deliver_reply(waiting.remove(&id), message),
                        None => {
                            on_event(self, &message);
                            fail_calls_of_ended_session(&mut waiting, &message);
                        }
                    }
                }
            }
        }
    }
}

fn deliver_reply(call: Option<Call>, message: Incoming) {
    let Some(Call { method, reply, .. }) = call else { return };
    tracing::trace!(%method, "reply");
    let _ = reply.send(match message.error.map(|error| error.message) {
        None => Ok(message.result),
        Some(message) if GONE_MESSAGES.iter().any(|part| message.to_lowercase().contains(part)) => {
            Err(BrowserError::Gone)
        }
        Some(message) => Err(BrowserError::Refused { method: method.into_owned(), message }),
    });
}

/// Chrome never answers the calls of a session that has ended.
fn fail_calls_of_ended_session(waiting: &mut HashMap<CallId, Call>, event: &Incoming) {
    let (session, error) = match event.method.as_str() {
        "Target.detachedFromTarget" => (event.params["sessionId"].as_str(), BrowserError::Gone),
        "Inspector.targetCrashed" => (event.session_id.as_deref(), BrowserError::Crashed),
        _ => return,
    };
    for (_, call) in waiting.extract_if(|_, call| call.session.as_deref() == session) {
        let _ = call.reply.send(Err(error.clone()));
    }
}

impl Session {
    /// Sends the command now, whether or not its reply is awaited.
    pub(crate) fn call(&self, command: impl Command) -> PendingReply {
        self.submit(command.identifier(), serde_json::to_value(command).unwrap_or_default())
    }

    /// Sends a command and ignores the reply. Use it if a failure is harmless or shows elsewhere.
    pub(crate) fn send(&self, command: impl Command) {
        drop(self.call(command));
    }

    /// Sends raw parameters, which the command's type may be unable to express.
    pub(crate) fn submit(&self, method: MethodId, params: Value) -> PendingReply {
        let (reply, answer) = oneshot::channel();
        // A call that cannot be queued drops its sender, which the receiver reports.
        let _ = self.calls.send(Call { method, session: self.id.clone(), params, reply });
        Box::pin(async { answer.await.unwrap_or(Err(BrowserError::Closed)) })
    }
}
