//! Carries CDP messages over a pipe or a WebSocket.

use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, EventMessage, Message, Method, MethodCall, MethodId};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use url::Url;

use super::json::parse;
use crate::qa::browser::error::BrowserError;
use crate::support::http;

/// Chrome's own limit on a message that it receives is 100 MB.
const LARGEST_MESSAGE: usize = 256 << 20;

/// A reply or an event. It stays untyped, because Chrome changes its protocol between versions.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Incoming {
    pub id: Option<CallId>,
    pub result: Value,
    pub error: Option<CallError>,
    pub method: String,
    pub session_id: Option<String>,
    pub params: Value,
}

#[derive(Debug, Deserialize)]
pub(crate) struct CallError {
    pub message: String,
}

impl Method for Incoming {
    fn identifier(&self) -> MethodId {
        self.method.clone().into()
    }
}

impl EventMessage for Incoming {
    fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }
}

type Reader = FramedRead<Box<dyn AsyncRead + Send + Unpin>, AnyDelimiterCodec>;

pub(crate) enum Transport {
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix passes pipes to Chrome"))]
    Pipe {
        input: Reader,
        output: Box<dyn AsyncWrite + Send + Unpin>,
        sent: usize,
    },
    Socket(Box<chromiumoxide::Connection<Incoming>>),
}

impl Transport {
    #[cfg(unix)]
    pub(crate) fn over_pipes(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let codec = AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], LARGEST_MESSAGE);
        Self::Pipe {
            input: FramedRead::new(Box::new(input), codec),
            output: Box::new(output),
            sent: 0,
        }
    }

    /// `address` is Chrome's WebSocket, or the HTTP server that gives the WebSocket's address.
    pub(crate) async fn connect(address: &Url) -> Result<Self, BrowserError> {
        let connect = async {
            let mut socket = address.to_string();
            if address.scheme().starts_with("http") {
                let request = http::client_for(address)?.get(address.join("/json/version")?);
                let version: Value = request.send().await?.error_for_status()?.json().await?;
                let named = version["webSocketDebuggerUrl"].as_str();
                socket = named.ok_or_else(|| anyhow::anyhow!("it is not Chrome"))?.to_owned();
            }
            anyhow::Ok(Self::Socket(Box::new(chromiumoxide::Connection::connect(socket).await?)))
        };
        connect.await.map_err(|error| BrowserError::Connect {
            address: address.origin().ascii_serialization(),
            cause: error.root_cause().to_string(),
        })
    }

    /// Returns the call's id, or `None` if Chrome has gone.
    pub(crate) async fn send(
        &mut self,
        method: MethodId,
        session_id: Option<String>,
        params: Value,
    ) -> Option<CallId> {
        match self {
            Self::Socket(socket) => {
                socket.submit_command(method, session_id.map(Into::into), params).ok()
            }
            Self::Pipe { output, sent, .. } => {
                *sent += 1;
                let id = CallId::new(*sent);
                let call = MethodCall { id, method, session_id, params };
                let mut message = serde_json::to_vec(&call).ok()?;
                message.push(0);
                output.write_all(&message).await.ok().map(|()| id)
            }
        }
    }

    /// Returns `None` when the connection has ended. An unreadable message ends it too, because
    /// skipping one would leave a gap in the evidence.
    pub(crate) async fn receive(&mut self) -> Option<Incoming> {
        match self {
            Self::Pipe { input, .. } => {
                parse(&String::from_utf8_lossy(&input.next().await?.ok()?)).ok()
            }
            Self::Socket(socket) => match socket.next().await? {
                Ok(Message::Event(event)) => Some(event),
                Ok(Message::Response(reply)) => Some(Incoming {
                    id: Some(reply.id),
                    result: reply.result.unwrap_or_default(),
                    error: reply.error.map(|error| CallError { message: error.message }),
                    ..Incoming::default()
                }),
                Err(CdpError::InvalidMessage(text, _)) => parse(&text).ok(),
                Err(_) => None,
            },
        }
    }
}
