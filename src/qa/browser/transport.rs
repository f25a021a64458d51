//! Carries CDP messages over a pipe or a WebSocket.

use std::borrow::Cow;
use std::sync::LazyLock;

use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, EventMessage, Message, Method, MethodCall, MethodId};
use futures::StreamExt;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use url::Url;

use super::BrowserError;
use crate::support::http;

/// Chrome's own limit on a message that it receives is 100 MB.
const LARGEST_MESSAGE: usize = 256 << 20;

/// A reply or an event. It is read leniently, because Chrome's protocol drifts from any typing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Incoming {
    pub id: Option<CallId>,
    pub result: Value,
    pub error: Option<Refusal>,
    pub method: String,
    pub session_id: Option<String>,
    pub params: Value,
}

#[derive(Debug, Deserialize)]
pub(super) struct Refusal {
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

pub(super) enum Transport {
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
    pub(super) fn over_pipes(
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

    /// `address` is the browser's WebSocket, or the HTTP server that names it.
    pub(super) async fn connect(address: &Url) -> Result<Self, BrowserError> {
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

    /// `None` if Chrome has gone.
    pub(super) async fn send(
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

    /// `None` ends the connection. A message that cannot be read does too: to drop it silently
    /// would leave a hole in the evidence.
    pub(super) async fn receive(&mut self) -> Option<Incoming> {
        match self {
            Self::Pipe { input, .. } => {
                parse(&String::from_utf8_lossy(&input.next().await?.ok()?)).ok()
            }
            Self::Socket(socket) => match socket.next().await? {
                Ok(Message::Event(event)) => Some(event),
                Ok(Message::Response(reply)) => Some(Incoming {
                    id: Some(reply.id),
                    result: reply.result.unwrap_or_default(),
                    error: reply.error.map(|error| Refusal { message: error.message }),
                    ..Incoming::default()
                }),
                Err(CdpError::InvalidMessage(text, _)) => parse(&text).ok(),
                Err(_) => None,
            },
        }
    }
}

/// Reads JSON from a page, where half an emoji is a valid string.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        Regex::new(&format!(r"(?i-u)\\\\|{pair}|(\\ud[89a-f][0-9a-f]{{2}})"))
            .expect("the pattern is valid")
    });
    ESCAPES.replace_all(json, |escape: &Captures| match escape.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => escape[0].to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_utf16_reads_as_its_lossy_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = [0xd83d, 0xde00, u16::from(b'\\'), u16::from(b'u'), u16::from(b'd')];
        for _ in 0..500 {
            let units: Vec<u16> = (0..8).map(|_| random.choice(alphabet).unwrap()).collect();
            let spell = |unit: &u16| match u8::try_from(*unit) {
                Ok(b'\\') => r"\\".to_owned(),
                Ok(letter) => char::from(letter).to_string(),
                Err(_) => format!("\\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(spell).collect::<String>());
            assert_eq!(parse::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
