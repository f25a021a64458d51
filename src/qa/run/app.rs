//! Starts the app under test, waits for it to answer, and stops it.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::TcpStream;
use tokio::process::{ChildStdin, Command};
use url::Url;

use super::secrets::declared_secrets;
use crate::qa::contract::Contract;
use crate::qa::model::stop::Stop;
use crate::support::deadline::{Deadline, Stopped};
use crate::support::http;
use crate::support::process::ProcessTree;
use crate::support::redact::Redactor;
use crate::support::sync::lock;

const POLL: Duration = Duration::from_millis(25);
const PROBE_LIMIT: Duration = Duration::from_secs(2);
/// How long the command gets to end, and its last output to arrive, once the app has gone.
const TIME_TO_EXIT: Duration = Duration::from_millis(200);
const GRACE: Duration = Duration::from_secs(5);
const KEPT_OUTPUT: usize = 2000;

#[derive(Debug, Clone)]
pub(crate) struct Serve {
    pub command: String,
    /// Where the command runs.
    pub folder: PathBuf,
    pub timeout: Duration,
    /// An app that answers already is used as it is. Otherwise that is an error.
    pub accepts_running_app: bool,
}

impl Serve {
    pub(crate) fn new(command: String) -> Self {
        Self {
            command,
            folder: ".".into(),
            timeout: Duration::from_secs(60),
            accepts_running_app: false,
        }
    }
}

pub(super) struct App {
    process: Mutex<ProcessTree>,
    /// Where the app took a connection once it was up. Through a proxy, that is unknown.
    address: Option<SocketAddr>,
    /// The app may print what a run typed into it.
    secrets: Redactor,
    /// The watchdog ends the app when this closes.
    _stdin: Option<ChildStdin>,
    death: OnceLock<Stop>,
    output: Arc<Mutex<VecDeque<u8>>>,
}

impl App {
    /// Returns `None` if the app was running, and `serve` accepts that.
    pub(super) async fn start(
        serve: &Serve,
        app: &Url,
        contracts: &[Arc<Contract>],
        secrets: &Redactor,
        deadline: &Deadline,
    ) -> Result<Option<Self>, Stop> {
        let declared = contracts.iter().flat_map(|contract| declared_secrets(contract));
        declared.for_each(|secret| secrets.add_typed_secret(&secret));
        let client = http::probe_for(app).map_err(Stop::error)?;
        let address = Redactor::default().url(app.as_str());
        let probe = || client.get(app.clone()).send();
        if deadline.within(PROBE_LIMIT).run(probe()).await.is_ok_and(|answer| answer.is_ok()) {
            if serve.accepts_running_app {
                return Ok(None);
            }
            return Err(Stop::error(format!(
                "{address} answers already, so --serve would test the wrong app; \
                 stop that one, or test it with --no-serve"
            )));
        }
        let started = Self::spawn(serve, secrets.clone())
            .map_err(|error| Stop::error(format!("cannot run the --serve command: {error}")))?;
        let limit = deadline.within(serve.timeout);
        let stopped = loop {
            // A proxy or a bundler answers 5xx while the app behind it is starting.
            match limit.run(probe()).await {
                Ok(Ok(response)) if !response.status().is_server_error() => {
                    return Ok(Some(Self { address: direct_address(app).await, ..started }));
                }
                Err(stopped) => break stopped,
                Ok(_) => {}
            }
            let exited = started.ended().is_some();
            // The pause also lets the last of its output arrive.
            let _ = limit.sleep(POLL).await;
            if exited && let Some(failure) = started.ended() {
                return Err(Stop::error(failure));
            }
        };
        let output = started.last_output();
        started.stop().await;
        Err(match stopped {
            Stopped::Cancelled => Stopped::Cancelled.into(),
            Stopped::TimedOut => Stop::error(format!(
                "{address} did not answer within {} s of starting the app; \
                 check the address, or raise --serve-timeout{output}",
                serve.timeout.as_secs()
            )),
        })
    }

    fn spawn(serve: &Serve, secrets: Redactor) -> std::io::Result<Self> {
        let mut command = shell(&serve.command);
        command
            .current_dir(&serve.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = ProcessTree::spawn(&mut command)?;
        let output = Arc::default();
        tokio::spawn(keep_tail(process.child.stdout.take(), Arc::clone(&output)));
        tokio::spawn(keep_tail(process.child.stderr.take(), Arc::clone(&output)));
        let _stdin = process.child.stdin.take();
        let process = Mutex::new(process);
        Ok(Self { process, address: None, secrets, _stdin, death: OnceLock::new(), output })
    }

    /// How the command failed, if it has. One that succeeds may have left the app running.
    fn ended(&self) -> Option<String> {
        let status = lock(&self.process).child.try_wait().ok()?;
        let status = status.filter(|status| !status.success())?;
        Some(format!("the --serve command ended ({status}){}", self.last_output()))
    }

    /// How the app died, if `death` has found that it has.
    pub(super) fn known_death(&self) -> Option<Stop> {
        self.death.get().cloned()
    }

    /// How the app died, if it has. Its command may live on, or may have ended with success.
    pub(super) async fn death(&self) -> Option<Stop> {
        if let Some(death) = self.known_death() {
            return Some(death);
        }
        let refuses = match self.address {
            Some(address) => matches!(
                tokio::time::timeout(PROBE_LIMIT, TcpStream::connect(address)).await,
                Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused
            ),
            None => false,
        };
        if !refuses && self.ended().is_none() {
            return None;
        }
        tokio::time::sleep(TIME_TO_EXIT).await;
        let gone = || format!("the app that --serve started has stopped{}", self.last_output());
        Some(self.death.get_or_init(|| Stop::error(self.ended().unwrap_or_else(gone))).clone())
    }

    fn last_output(&self) -> String {
        let bytes: Vec<u8> =
            self.output.lock().map(|kept| kept.iter().copied().collect()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        // A secret that was cut in two could not be redacted, so a cut line is left out.
        let is_cut = bytes.len() == KEPT_OUTPUT;
        let lines: Vec<_> = text.trim_end().lines().skip(is_cut.into()).collect();
        if lines.is_empty() {
            String::new()
        } else {
            format!("; it printed:\n{}", self.secrets.text(&lines.join("\n")))
        }
    }

    pub(super) async fn stop(self) {
        if let Ok(mut process) = self.process.into_inner() {
            process.stop(GRACE).await;
        }
    }
}

async fn direct_address(app: &Url) -> Option<SocketAddr> {
    let place = http::host_and_port(app);
    let stream = tokio::time::timeout(PROBE_LIMIT, TcpStream::connect(place)).await;
    stream.ok()?.ok()?.peer_addr().ok()
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    let watchdog = crate::support::process::Watchdog {
        seconds_before_kill: GRACE.as_secs(),
        seconds_after_sigterm: 0,
    };
    command.args(watchdog.shell_arguments()).args(["sh", "-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}

async fn keep_tail(stream: Option<impl AsyncRead + Unpin>, tail: Arc<Mutex<VecDeque<u8>>>) {
    let Some(mut stream) = stream else { return };
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = stream.read(&mut chunk).await {
        let Ok(mut tail) = tail.lock() else { return };
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(KEPT_OUTPUT);
        tail.drain(..excess);
    }
}
