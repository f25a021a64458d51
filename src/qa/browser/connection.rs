//! Matches replies to calls, and hands each event, in order, to whoever owns its session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use chromiumoxide::Command;
use chromiumoxide::types::{CallId, MethodId};
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::context::ContextInner;
use super::transport::{Incoming, Transport};
use super::{BrowserError, targets};
use crate::support::sync::lock;

/// Chrome's words for a call whose document, tab or session ended under it.
const GONE: [&str; 11] = [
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
/// The reply to a call that is already on its way, so that calls can be pipelined.
pub(super) type Pending = BoxFuture<'static, Reply>;

struct Call {
    method: MethodId,
    session: Option<String>,
    params: Value,
    reply: oneshot::Sender<Reply>,
}

#[derive(Clone)]
pub(super) struct Connection {
    calls: mpsc::UnboundedSender<Call>,
    contexts: Arc<Mutex<Vec<Weak<ContextInner>>>>,
    pub closed: CancellationToken,
}

/// Where calls go: the browser itself, or one of its tabs, frames or workers.
#[derive(Clone)]
pub(super) struct Session {
    calls: mpsc::UnboundedSender<Call>,
    pub id: Option<String>,
}

impl Connection {
    pub(super) fn open(transport: Transport) -> Self {
        let (calls, queue) = mpsc::unbounded_channel();
        let connection = Self { calls, contexts: Arc::default(), closed: CancellationToken::new() };
        let pump = connection.clone();
        tokio::spawn(async move {
            pump.closed.run_until_cancelled(pump.pump(transport, queue)).await;
            pump.close();
        });
        connection
    }

    pub(super) fn browser(&self) -> Session {
        Session { calls: self.calls.clone(), id: None }
    }

    pub(super) fn session(&self, id: &str) -> Session {
        Session { calls: self.calls.clone(), id: Some(id.to_owned()) }
    }

    pub(super) fn subscribe(&self, context: &Arc<ContextInner>) {
        let mut contexts = lock(&self.contexts);
        contexts.retain(|context| context.strong_count() > 0);
        contexts.push(Arc::downgrade(context));
    }

    pub(super) fn is_open(&self) -> bool {
        !self.closed.is_cancelled()
    }

    pub(super) fn close(&self) {
        self.closed.cancel();
    }

    async fn pump(
        &self,
        mut transport: Transport,
        mut queue: mpsc::UnboundedReceiver<Call>,
    ) -> Option<()> {
        let mut waiting: HashMap<CallId, Call> = HashMap::new();
        loop {
            tokio::select! {
                biased;
                call = queue.recv() => {
                    let mut call = call?;
                    tracing::trace!(method = %call.method, "call");
                    let (method, params) = (call.method.clone(), call.params.take());
                    let id = transport.send(method, call.session.clone(), params).await?;
                    waiting.insert(id, call);
                }
                message = transport.receive() => {
                    let message = message?;
                    match message.id {
                        Some(id) => answer(waiting.remove(&id), message),
                        None => {
                            self.dispatch(&message);
                            fail_orphans(&mut waiting, &message);
                        }
                    }
                }
            }
        }
    }

    fn dispatch(&self, event: &Incoming) {
        tracing::trace!(method = %event.method, "event");
        let contexts: Vec<_> = lock(&self.contexts).iter().filter_map(Weak::upgrade).collect();
        if !contexts.iter().any(|context| context.claims(event)) {
            targets::release(self, event);
        }
    }
}

fn answer(call: Option<Call>, message: Incoming) {
    let Some(Call { method, reply, .. }) = call else { return };
    tracing::trace!(%method, "reply");
    let _ = reply.send(match message.error.map(|refusal| refusal.message) {
        None => Ok(message.result),
        Some(message) if GONE.iter().any(|words| message.to_lowercase().contains(words)) => {
            Err(BrowserError::Gone)
        }
        Some(message) => Err(BrowserError::Refused { method: method.into_owned(), message }),
    });
}

/// Chrome never answers the calls of a session that has ended.
fn fail_orphans(waiting: &mut HashMap<CallId, Call>, event: &Incoming) {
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
    pub(super) fn call(&self, command: impl Command) -> Pending {
        self.submit(command.identifier(), serde_json::to_value(command).unwrap_or_default())
    }

    /// For a command whose failure changes nothing, or shows itself in another way.
    pub(super) fn send(&self, command: impl Command) {
        drop(self.call(command));
    }

    /// For parameters that the command's type cannot express.
    pub(super) fn submit(&self, method: MethodId, params: Value) -> Pending {
        let (reply, answer) = oneshot::channel();
        // A call that cannot be queued drops its sender, which the receiver reports.
        let _ = self.calls.send(Call { method, session: self.id.clone(), params, reply });
        Box::pin(async { answer.await.unwrap_or(Err(BrowserError::Closed)) })
    }
}

/// A field of a reply or event, or nothing if Chrome left it out.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
