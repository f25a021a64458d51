//! A proxy that backs up the policy. Whatever Chrome sends without pausing it first comes here and
//! is refused.
//!
//! Allowed origins bypass this proxy, with two exceptions. Chrome cannot pause plain WebSockets, so
//! their paths are checked here. And if the policy names a proxy, what is allowed is passed on to it.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Url;

use super::upstream::{self, Stream, Unreachable, bytes_of, read_head};
use crate::qa::contract::{Access, Permissions};
use crate::support::sync::lock;

const REFUSAL: &[u8] = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

pub(crate) struct Proxy {
    pub address: String,
    pub bypass_list: String,
    relay: Arc<Relay>,
    /// Dropping it ends the server and its tunnels.
    _server: JoinSet<()>,
}

struct Relay {
    permissions: Arc<Permissions>,
    /// What went wrong with the policy's proxy. To the page, that looks like a fault of the app.
    trouble: Mutex<Option<String>>,
}

impl Proxy {
    pub(crate) async fn start(permissions: &Arc<Permissions>) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = format!("http://{}", listener.local_addr()?);
        let relay = Arc::new(Relay { permissions: permissions.clone(), trouble: Mutex::default() });
        let mut server = JoinSet::new();
        server.spawn(serve(listener, relay.clone()));
        Ok(Self { address, bypass_list: bypass_list(permissions), relay, _server: server })
    }

    pub(crate) fn take_trouble(&self) -> Option<String> {
        lock(&self.relay.trouble).take()
    }
}

fn bypass_list(permissions: &Permissions) -> String {
    if permissions.origins().is_none() {
        return "*".to_owned();
    }
    let origins = permissions.connections.direct_origins();
    let sockets = origins.iter().filter_map(|origin| origin.strip_prefix("https://"));
    let sockets: Vec<_> = sockets.map(|host| format!("wss://{host}")).collect();
    // Without the first rule, every loopback address would bypass the proxy.
    [vec!["<-loopback>".to_owned()], origins, sockets].concat().join(";")
}

async fn serve(listener: TcpListener, relay: Arc<Relay>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let relay = relay.clone();
        connections.spawn(async move { relay.answer(BufReader::new(stream)).await });
    }
}

impl Relay {
    async fn answer(&self, mut chrome: Stream) -> io::Result<()> {
        chrome.get_ref().set_nodelay(true)?;
        let opening = read_head(&mut chrome).await?;
        match target_of(&opening, "CONNECT") {
            Some(host) => self.tunnel(chrome, host).await,
            None => self.pass_on(chrome, opening).await,
        }
    }

    async fn tunnel(&self, mut chrome: Stream, host: &str) -> io::Result<()> {
        chrome.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        let mut handshake = String::new();
        let url = if chrome.fill_buf().await?.starts_with(b"G") {
            handshake = read_head(&mut chrome).await?;
            let path = target_of(&handshake, "GET").filter(|path| path.starts_with('/'));
            let url = path.and_then(|path| Url::parse(&format!("ws://{host}{path}")).ok());
            url.filter(|url| self.permissions.access("GET", url) == Access::Allow)
        } else {
            // Only the origin of TLS can be checked, as for an origin that bypasses this proxy.
            let url = Url::parse(&format!("https://{host}")).ok();
            url.filter(|url| self.permissions.connections.allows_origin(url))
        };
        let Some(url) = url else { return chrome.write_all(REFUSAL).await };
        let mut server = match upstream::dial(&self.permissions.connections, &url).await {
            Ok(server) => server,
            Err(Unreachable::Server) => return Ok(()),
            Err(Unreachable::Proxy(trouble)) => return self.note(trouble),
        };
        server.write_all(&bytes_of(&handshake)).await?;
        tokio::io::copy_bidirectional(&mut chrome, &mut server).await.map(drop)
    }

    /// Passes plain HTTP on to the policy's proxy. Chrome uses one connection for any number of
    /// origins, so each request is checked.
    async fn pass_on(&self, mut chrome: Stream, mut head: String) -> io::Result<()> {
        let connections = &self.permissions.connections;
        let allowed_url = |head: &str| {
            let url = Url::parse(head.split_whitespace().nth(1)?).ok();
            url.filter(|url| connections.allows_origin(url))
        };
        let (Some(url), Some(proxy)) = (allowed_url(&head), &connections.proxy) else {
            return chrome.write_all(REFUSAL).await;
        };
        let server = match upstream::connect(&proxy.url).await {
            Ok(server) => server,
            Err(cause) => return self.note(upstream::trouble(proxy, &url, cause)),
        };
        let (from_chrome, mut to_chrome) = tokio::io::split(&mut chrome);
        let (from_server, mut to_server) = server.into_inner().into_split();
        let requests = async {
            let mut from_chrome = BufReader::new(from_chrome);
            while allowed_url(&head).is_some() {
                to_server.write_all(&bytes_of(&upstream::signed(&head, proxy))).await?;
                let mut body = (&mut from_chrome).take(body_length(&head));
                tokio::io::copy(&mut body, &mut to_server).await?;
                head = read_head(&mut from_chrome).await?;
            }
            io::Result::Ok(())
        };
        let responses = async {
            let mut from_server = BufReader::new(from_server);
            let first = read_head(&mut from_server).await?;
            if upstream::status_of(&first) == "407" {
                return self.note(upstream::trouble(proxy, &url, "it answered 407"));
            }
            to_chrome.write_all(&bytes_of(&first)).await?;
            tokio::io::copy(&mut from_server, &mut to_chrome).await.map(drop)
        };
        tokio::select! { ended = requests => ended, ended = responses => ended }
    }

    fn note(&self, trouble: String) -> io::Result<()> {
        lock(&self.trouble).get_or_insert(trouble);
        Ok(())
    }
}

fn target_of<'a>(head: &'a str, method: &str) -> Option<&'a str> {
    head.strip_prefix(method)?.split_whitespace().next()
}

/// Chrome sends no body of unknown length over HTTP/1.1.
fn body_length(head: &str) -> u64 {
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    let length = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    length.and_then(|(_, value)| value.trim().parse().ok()).unwrap_or_default()
}
