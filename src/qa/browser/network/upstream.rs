//! Connects to a server, through the policy's proxy if it has one for that server.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use url::Url;

use crate::qa::contract::{Connections, Upstream};
use crate::support::http::{basic_authorization, host_and_port};

const LONGEST_HEAD: u64 = 256 << 10;

pub(super) type Stream = BufReader<TcpStream>;

/// Why there is no way to a server.
pub(super) enum Unreachable {
    /// The server itself takes no connection, which is for the app to answer for.
    Server,
    /// What went wrong with the proxy.
    Proxy(String),
}

/// Returns a stream whose other end is the host and port of `url`.
pub(super) async fn dial(connections: &Connections, url: &Url) -> Result<Stream, Unreachable> {
    let Some(proxy) = connections.proxy_for(url) else {
        return connect(url).await.map_err(|_| Unreachable::Server);
    };
    let target = host_and_port(url);
    let tunnel = async {
        let mut stream = connect(&proxy.url).await?;
        let opening = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n");
        stream.write_all(signed(&opening, proxy).as_bytes()).await?;
        match status_of(&read_head(&mut stream).await?) {
            status if status.starts_with('2') => Ok(stream),
            status => Err(io::Error::other(format!("it answered {status}"))),
        }
    };
    tunnel.await.map_err(|cause| Unreachable::Proxy(trouble(proxy, url, cause)))
}

pub(super) async fn connect(url: &Url) -> io::Result<Stream> {
    let stream = TcpStream::connect(host_and_port(url)).await?;
    stream.set_nodelay(true)?;
    Ok(BufReader::new(stream))
}

/// Says that a proxy did not lead to `url`, and what to try.
pub(super) fn trouble(proxy: &Upstream, url: &Url, cause: impl std::fmt::Display) -> String {
    format!(
        "the proxy {} did not lead to {}: {cause}; check network.proxy in the policy, with its \
         account and its `bypass`",
        host_and_port(&proxy.url),
        host_and_port(url)
    )
}

/// Returns the head of a request, with the proxy's account if it has one.
pub(super) fn signed(head: &str, proxy: &Upstream) -> String {
    let Some(account) = &proxy.account else { return head.to_owned() };
    let value = basic_authorization(&account.username, account.password.expose());
    head.replacen("\r\n", &format!("\r\nProxy-Authorization: {value}\r\n"), 1)
}

/// Reads the first line and the headers of a request or a response.
pub(super) async fn read_head(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<String> {
    let mut head = Vec::new();
    let mut limited = stream.take(LONGEST_HEAD);
    while !head.ends_with(b"\r\n\r\n") {
        if limited.read_until(b'\n', &mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head.into_iter().map(char::from).collect())
}

/// Returns the bytes of a head. A header need not be UTF-8, so each character stands for one byte.
pub(super) fn bytes_of(head: &str) -> Vec<u8> {
    head.chars().map(|character| character as u8).collect()
}

pub(super) fn status_of(head: &str) -> &str {
    head.split_whitespace().nth(1).unwrap_or_default()
}
