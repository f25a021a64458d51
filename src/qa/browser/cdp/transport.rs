//! Carries CDP messages over a pipe or a WebSocket.

use async_tungstenite::WebSocketStream;
use async_tungstenite::tokio::{TokioAdapter, client_async_with_config};
use async_tungstenite::tungstenite::Message;
use async_tungstenite::tungstenite::client::IntoClientRequest;
use async_tungstenite::tungstenite::protocol::WebSocketConfig;
use chromiumoxide::types::{CallId, MethodCall, MethodId};
use futures::StreamExt;
use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use rustls_platform_verifier::BuilderVerifierExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::either::Either;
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

type Reader = FramedRead<Box<dyn AsyncRead + Send + Unpin>, AnyDelimiterCodec>;
type Socket = WebSocketStream<TokioAdapter<Either<TcpStream, TlsStream<TcpStream>>>>;

pub(crate) struct Transport {
    channel: Channel,
    sent: usize,
}

enum Channel {
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix passes pipes to Chrome"))]
    Pipe {
        input: Reader,
        output: Box<dyn AsyncWrite + Send + Unpin>,
    },
    Socket(Box<Socket>),
}

impl Transport {
    #[cfg(unix)]
    pub(crate) fn over_pipes(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let codec = AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], LARGEST_MESSAGE);
        let input: Reader = FramedRead::new(Box::new(input), codec);
        Self { channel: Channel::Pipe { input, output: Box::new(output) }, sent: 0 }
    }

    /// `address` is Chrome's WebSocket, or the HTTP server that gives the WebSocket's address.
    pub(crate) async fn connect(address: &Url) -> Result<Self, BrowserError> {
        let connect = async { open_socket(&socket_address(address).await?).await };
        let socket = connect.await.map_err(|error| BrowserError::Connect {
            address: address.origin().ascii_serialization(),
            cause: error.root_cause().to_string(),
        })?;
        Ok(Self { channel: Channel::Socket(Box::new(socket)), sent: 0 })
    }

    /// Returns the call's id, or `None` if Chrome has gone.
    pub(crate) async fn send(
        &mut self,
        method: MethodId,
        session_id: Option<String>,
        params: Value,
    ) -> Option<CallId> {
        self.sent += 1;
        let id = CallId::new(self.sent);
        let message = serde_json::to_string(&MethodCall { id, method, session_id, params }).ok()?;
        match &mut self.channel {
            Channel::Socket(socket) => socket.send(Message::text(message)).await.ok()?,
            Channel::Pipe { output, .. } => {
                output.write_all((message + "\0").as_bytes()).await.ok()?
            }
        }
        Some(id)
    }

    /// Returns `None` when the connection has ended. An unreadable message ends it too, because
    /// skipping one would leave a gap in the evidence.
    pub(crate) async fn receive(&mut self) -> Option<Incoming> {
        match &mut self.channel {
            Channel::Pipe { input, .. } => {
                parse(&String::from_utf8_lossy(&input.next().await?.ok()?)).ok()
            }
            Channel::Socket(socket) => loop {
                match socket.next().await?.ok()? {
                    Message::Ping(_) | Message::Pong(_) => {}
                    Message::Text(text) => return parse(&text).ok(),
                    _ => return None,
                }
            },
        }
    }
}

async fn socket_address(address: &Url) -> anyhow::Result<Url> {
    if !address.scheme().starts_with("http") {
        return Ok(address.clone());
    }
    let answer = http::client_for(address)?.get(address.join("/json/version")?).send().await?;
    // A Chrome whose user turned debugging on at chrome://inspect serves only its WebSocket.
    if answer.status() == StatusCode::NOT_FOUND {
        return Ok(address
            .join("/devtools/browser")?
            .as_str()
            .replacen("http", "ws", 1)
            .parse()?);
    }
    let version: Value = answer.error_for_status()?.json().await?;
    let named = version["webSocketDebuggerUrl"].as_str();
    Ok(named.ok_or_else(|| anyhow::anyhow!("it is not Chrome"))?.parse()?)
}

async fn open_socket(address: &Url) -> anyhow::Result<Socket> {
    let mut request = address.as_str().into_client_request()?;
    // A Grid that asks for an account puts it into the address that it gives.
    if let Some(password) = address.password() {
        let [username, password] =
            [address.username(), password].map(|text| percent_decode_str(text).decode_utf8_lossy());
        let value = http::basic_authorization(&username, &password);
        request.headers_mut().insert("authorization", value.parse()?);
    }
    let stream = TcpStream::connect(http::host_and_port(address)).await?;
    stream.set_nodelay(true)?;
    let stream = if address.scheme() == "wss" {
        let settings = http::tls_settings()?.with_platform_verifier()?.with_no_client_auth();
        Either::Right(http::begin_tls(stream, address, settings).await?)
    } else {
        Either::Left(stream)
    };
    let limit = Some(LARGEST_MESSAGE);
    let settings = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    Ok(client_async_with_config(request, stream, Some(settings)).await?.0)
}
