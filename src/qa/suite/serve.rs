//! Starts the app under test, waits for it to answer, and stops it.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStdin, Command};
use url::Url;

use crate::qa::stop::Stop;
use crate::support::deadline::{Deadline, Stopped};
use crate::support::http;
use crate::support::process::ProcessTree;
use crate::support::redact::Redactor;

const POLL: Duration = Duration::from_millis(25);
const PROBE_LIMIT: Duration = Duration::from_secs(2);
const GRACE: Duration = Duration::from_secs(5);
const KEPT_OUTPUT: usize = 2000;

/// Runs `$1`, and ends the process group if our end of stdin closes, as it does on SIGKILL.
/// The trap keeps the shell, which we wait for, alive until the app has shut down.
#[cfg(unix)]
const SUPERVISOR: &str =
    r#"exec 3<&0 </dev/null; (read -r _ <&3; kill 0) >&- 2>&- & trap : TERM; sh -c "$1" 3<&-"#;

#[derive(Debug, Clone)]
pub(crate) struct Serve {
    pub command: String,
    pub timeout: Duration,
}

impl Serve {
    pub(crate) const USUAL_TIMEOUT_SECONDS: u64 = 60;
}

pub(crate) struct Server {
    process: ProcessTree,
    _lifeline: Option<ChildStdin>,
    output: Arc<Mutex<VecDeque<u8>>>,
}

impl Server {
    pub(crate) async fn start(serve: &Serve, app: &Url, deadline: &Deadline) -> Result<Self, Stop> {
        let client = http::client_for(app).map_err(Stop::error)?;
        let address = Redactor::default().url(app.as_str());
        let probe = || client.get(app.clone()).send();
        if deadline.within(PROBE_LIMIT).run(probe()).await.is_ok_and(|answer| answer.is_ok()) {
            return Err(Stop::error(format!(
                "{address} answers already, so --serve would test the wrong app; \
                 stop that one, or leave out --serve"
            )));
        }
        let mut server = Self::spawn(&serve.command)
            .map_err(|error| Stop::error(format!("cannot run the --serve command: {error}")))?;
        let limit = deadline.within(serve.timeout);
        let stopped = loop {
            // A proxy or a bundler answers 5xx while the app behind it is starting.
            match limit.run(probe()).await {
                Ok(Ok(response)) if !response.status().is_server_error() => return Ok(server),
                Err(stopped) => break stopped,
                Ok(_) => {}
            }
            let exited = server.ended().is_some();
            // The pause also lets the last of its output arrive.
            let _ = limit.sleep(POLL).await;
            if exited && let Some(obituary) = server.ended() {
                return Err(Stop::error(obituary));
            }
        };
        let output = server.last_output();
        server.stop().await;
        Err(match stopped {
            Stopped::Cancelled => Stop::interrupted(),
            Stopped::TimedOut => Stop::error(format!(
                "{address} did not answer within {} s of starting the app; \
                 check the address, or raise --serve-timeout{output}",
                serve.timeout.as_secs()
            )),
        })
    }

    fn spawn(line: &str) -> std::io::Result<Self> {
        let mut command = shell(line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = ProcessTree::spawn(&mut command)?;
        let output = Arc::default();
        tokio::spawn(keep_tail(process.child.stdout.take(), Arc::clone(&output)));
        tokio::spawn(keep_tail(process.child.stderr.take(), Arc::clone(&output)));
        Ok(Self { _lifeline: process.child.stdin.take(), process, output })
    }

    /// How the command failed, if it has. One that succeeds may have left the app running.
    pub(super) fn ended(&mut self) -> Option<String> {
        let status = self.process.child.try_wait().ok()?.filter(|status| !status.success())?;
        Some(format!("the --serve command ended ({status}){}", self.last_output()))
    }

    fn last_output(&self) -> String {
        let bytes: Vec<u8> =
            self.output.lock().map(|kept| kept.iter().copied().collect()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        // A secret cut in two would slip past redaction, so a cut line goes whole.
        let is_cut = bytes.len() == KEPT_OUTPUT;
        let lines: Vec<_> = text.trim_end().lines().skip(is_cut.into()).collect();
        if lines.is_empty() {
            String::new()
        } else {
            format!("; it printed:\n{}", lines.join("\n"))
        }
    }

    pub(crate) async fn stop(mut self) {
        self.process.stop(GRACE).await;
    }
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", SUPERVISOR, "sh", line]);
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
