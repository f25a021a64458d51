//! Servers on loopback that stand in front of others: one that ends TLS, and an HTTP proxy.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use url::{Position, Url};

/// Dropping it ends it.
pub struct Relay {
    pub port: u16,
    /// The first line of each request that a proxy let through.
    lines: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

/// Makes an authority in `folder`, and a certificate for 127.0.0.1 that it signs. Returns the
/// authority's file.
pub fn make_certificates(folder: &Path) -> PathBuf {
    let new_key = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
    let server = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    std::fs::create_dir_all(folder).unwrap();
    for (name, more) in [("ca", ""), ("server", server)] {
        let arguments =
            format!("{new_key} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        let made =
            Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder).output();
        let made = made.expect("the tests need openssl");
        assert!(made.status.success(), "{made:?}");
    }
    folder.join("ca.pem")
}

fn authority_of(url: &str) -> String {
    Url::parse(url).unwrap()[Position::BeforeHost..Position::AfterPort].to_owned()
}

impl Relay {
    fn start<F: Future<Output = std::io::Result<()>> + Send + 'static>(
        lines: Arc<Mutex<Vec<String>>>,
        answer: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                tokio::spawn(answer(stream));
            }
        });
        Self { port, lines, _runtime: runtime }
    }

    /// Serves the server at `url` over TLS, with the certificate in `folder` and not its authority's.
    pub fn tls(folder: &Path, url: &str) -> Self {
        #[allow(deprecated, reason = "the product uses ring too")]
        let crypto = rustls::crypto::ring::default_provider();
        let certificate = CertificateDer::from_pem_file(folder.join("server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(folder.join("server.key")).unwrap();
        let settings = rustls::ServerConfig::builder_with_provider(crypto.into());
        let settings =
            settings.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let settings = Arc::new(settings.with_single_cert(vec![certificate], key).unwrap());
        let target = authority_of(url);
        Self::start(Arc::default(), move |stream| {
            let (acceptor, target) =
                (tokio_rustls::TlsAcceptor::from(settings.clone()), target.clone());
            async move {
                let mut client = acceptor.accept(stream).await?;
                copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?)
                    .await
                    .map(drop)
            }
        })
    }

    /// A proxy for loopback alone, which wants the account `ann` with the password `proxy-pass`.
    pub fn proxy() -> Self {
        let lines = Arc::<Mutex<Vec<String>>>::default();
        Self::start(lines.clone(), move |stream| pass_on(BufReader::new(stream), lines.clone()))
    }

    pub fn lines(&self) -> String {
        self.lines.lock().unwrap().join("\n")
    }
}

async fn pass_on(
    mut client: BufReader<TcpStream>,
    lines: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    const ACCOUNT: &str = "Proxy-Authorization: Basic YW5uOnByb3h5LXBhc3M=\r\n";
    let mut head = String::new();
    while client.read_line(&mut head).await? > 0 && !head.ends_with("\r\n\r\n") {}
    if !head.contains(ACCOUNT) {
        return client.write_all(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n").await;
    }
    lines.lock().unwrap().extend(head.lines().next().map(str::to_owned));
    let target = head.split(' ').nth(1).unwrap();
    let is_tunnel = head.starts_with("CONNECT");
    let authority = if is_tunnel { target.to_owned() } else { authority_of(target) };
    let port: u16 = authority.rsplit(':').next().unwrap().parse().unwrap();
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    } else {
        server.write_all(head.replace(ACCOUNT, "Connection: close\r\n").as_bytes()).await?;
    }
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
