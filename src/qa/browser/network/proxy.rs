//! A proxy that backs up the policy. Whatever Chrome sends without pausing it first comes here and
//! is refused.
//!
//! Allowed origins bypass the proxy, except for plain WebSockets. Chrome cannot pause those, so
//! their paths are checked here.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

use crate::qa::contract::{Access, Permissions};

const LONGEST_HEAD: u64 = 256 << 10;
const REFUSAL: &[u8] = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

pub(crate) struct Proxy {
    pub address: String,
    pub bypass_list: String,
    /// Dropping it ends the server and its tunnels.
    _server: JoinSet<()>,
}

impl Proxy {
    pub(crate) async fn start(permissions: &Arc<Permissions>) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = format!("http://{}", listener.local_addr()?);
        let mut server = JoinSet::new();
        server.spawn(serve(listener, permissions.clone()));
        Ok(Self { address, bypass_list: bypass_list(permissions), _server: server })
    }
}

fn bypass_list(permissions: &Permissions) -> String {
    let Some(origins) = permissions.origins() else { return "*".to_owned() };
    let sockets = origins.iter().filter_map(|origin| origin.strip_prefix("https://"));
    let sockets: Vec<_> = sockets.map(|host| format!("wss://{host}")).collect();
    // Without the first rule, every loopback address would bypass the proxy.
    [vec!["<-loopback>".to_owned()], origins, sockets].concat().join(";")
}

async fn serve(listener: TcpListener, permissions: Arc<Permissions>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        connections.spawn(tunnel(BufReader::new(stream), permissions.clone()));
    }
}

async fn tunnel(mut chrome: BufReader<TcpStream>, permissions: Arc<Permissions>) -> io::Result<()> {
    let opening = read_head(&mut chrome).await?;
    let Some(host) = target_of(&opening, "CONNECT") else { return chrome.write_all(REFUSAL).await };
    chrome.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    // Anything but a WebSocket's handshake, such as TLS, cannot be checked.
    if !chrome.fill_buf().await?.starts_with(b"G") {
        return Ok(());
    }
    let handshake = read_head(&mut chrome).await?;
    let path = target_of(&handshake, "GET").filter(|path| path.starts_with('/'));
    let url = path.and_then(|path| Url::parse(&format!("ws://{host}{path}")).ok());
    if !url.is_some_and(|url| permissions.access("GET", &url) == Access::Allow) {
        return chrome.write_all(REFUSAL).await;
    }
    let mut server = TcpStream::connect(host).await?;
    server.set_nodelay(true)?;
    chrome.get_ref().set_nodelay(true)?;
    server.write_all(handshake.as_bytes()).await?;
    tokio::io::copy_bidirectional(&mut chrome, &mut server).await.map(drop)
}

async fn read_head(stream: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut head = String::new();
    let mut limited = stream.take(LONGEST_HEAD);
    while !head.ends_with("\r\n\r\n") {
        if limited.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

fn target_of<'a>(head: &'a str, method: &str) -> Option<&'a str> {
    head.strip_prefix(method)?.split_whitespace().next()
}
