//! Runs a Bash command: bounded output, no keys in its environment, and nothing left behind.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;

use super::{Output, files};
use crate::harness::config::read_optional;
use crate::harness::event::{Event, Stream};
use crate::harness::lock;
use crate::harness::run::{Halt, Run};
use crate::harness::sensitivity::Tier;
use crate::harness::session::Core;
use crate::harness::workspace::Workspace;
use crate::support::process::{ProcessTree, shell_status};

const GRACE: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 64 << 10;
const MOST_STREAMED_BYTES: usize = 256 << 10;
const SECRET_WORDS: [&str; 9] =
    ["APIKEY", "CREDENTIALS", "KEY", "PASS", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];

/// Runs `$1` beside a watcher of our end of a pipe, which ends the group even if we are killed.
const WATCHED: &str = r#"exec 3<&0 </dev/null
( { trap '' TERM; read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & )
exec 3<&- bash -c "$1""#;

/// The variables, in the environment or in `.env`, whose names say that they are secret.
pub(in crate::harness) fn secret_names(workspace: &Workspace, passed: &[String]) -> Vec<String> {
    let file = read_optional(&workspace.root().join(".env")).ok().flatten().unwrap_or_default();
    let in_file = file.lines().filter_map(|line| line.split_once('=')?.0.split_whitespace().last());
    let real = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let is_secret = |name: &String| {
        let name = name.to_uppercase();
        name.ends_with("PASSWORD") || name.split('_').any(|word| SECRET_WORDS.contains(&word))
    };
    let names = real.chain(in_file.map(str::to_owned));
    // Git refuses to start if some of its numbered settings are missing.
    names
        .filter(|name| {
            is_secret(name) && !passed.contains(name) && !name.starts_with("GIT_CONFIG_KEY_")
        })
        .collect()
}

/// A command in the workspace, without the variables that hold keys.
pub(super) fn keyless(core: &Core, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(core.workspace.root());
    for name in &core.hidden_variables {
        command.env_remove(name);
    }
    command
}

/// Both ends of a command's output.
#[derive(Default)]
struct Capture {
    limit: usize,
    head: String,
    tail: VecDeque<String>,
    tail_bytes: usize,
    lost_lines: usize,
    seen_bytes: usize,
}

impl Capture {
    fn push(&mut self, line: &str) {
        self.seen_bytes += line.len();
        let line = super::clip(line, self.limit / 4);
        if self.tail.is_empty() && self.head.len() + line.len() <= self.limit / 2 {
            return self.head.push_str(&line);
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > self.limit / 2 && self.tail.len() > 1 {
            self.tail_bytes -= self.tail.pop_front().map_or(0, |line| line.len());
            self.lost_lines += 1;
        }
    }

    fn text(&self) -> String {
        let gap =
            (self.lost_lines > 0).then(|| format!("[… {} lines left out …]\n", self.lost_lines));
        [&self.head].into_iter().chain(&gap).chain(&self.tail).map(String::as_str).collect()
    }
}

pub(in crate::harness) struct Ended {
    /// Absent if the command had to be stopped.
    pub(in crate::harness) code: Option<i32>,
    output: String,
    limit: Duration,
}

impl Ended {
    pub(in crate::harness) fn report(&self) -> String {
        let ending = match self.code {
            Some(code) => format!("[exit {code}]"),
            None => format!("[stopped after {} s]", self.limit.as_secs()),
        };
        format!("{}\n{ending}", self.output.trim_end()).trim_start_matches('\n').to_owned()
    }
}

pub(super) async fn call(
    run: &Run,
    command: &str,
    folder: &Path,
    limit: Duration,
) -> Result<Output> {
    let mut paths: Vec<_> =
        run.core.policy.command_facts(command, folder).touches.into_iter().collect();
    let folder_name = format!("{}/_", run.core.workspace.name(folder));
    // A folder's tier is that of a file in it.
    let places =
        paths.iter().flat_map(|path| [path.clone(), format!("{path}/_")]).chain([folder_name]);
    let tier =
        places.map(|place| run.core.classifier.of_path(&place)).fold(Tier::Standard, Tier::max);
    paths.truncate(50);
    let ended = execute(run, command, folder, limit).await?;
    let output = Output { paths, exit_code: ended.code, ..Output::new(ended.report(), tier) };
    let halt = run.deadline.check().err().map(Halt::from);
    let text = if halt.is_some() { format!("{}[interrupted]", ended.output) } else { output.text };
    Ok(Output { halt, text, ..output }.failed_if(ended.code != Some(0)))
}

pub(in crate::harness) async fn execute(
    run: &Run,
    command: &str,
    folder: &Path,
    limit: Duration,
) -> Result<Ended> {
    run.deadline.check()?;
    ensure!(folder.is_dir(), "{} is not a folder", run.core.workspace.name(folder));
    let mut bash = keyless(&run.core, "bash");
    bash.args(["-c", WATCHED, "bash", command]).current_dir(folder).env("NO_COLOR", "1");
    bash.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = ProcessTree::spawn(&mut bash).context("cannot start bash")?;
    let _watched_pipe = tree.child.stdin.take();
    let capture = Mutex::new(Capture { limit: files::output_limit(run), ..Capture::default() });
    let (stdout, stderr) = (tree.child.stdout.take(), tree.child.stderr.take());
    let reading = async {
        tokio::join!(
            read(run, stdout, Stream::Stdout, &capture),
            read(run, stderr, Stream::Stderr, &capture)
        );
    };
    let has_ended = tokio::sync::Notify::new();
    let waiting = async {
        let status = run.deadline.within(limit).run(tree.child.wait()).await;
        tree.stop(GRACE).await;
        has_ended.notify_one();
        status
    };
    // A process that left the group may hold the pipes open for ever.
    let bounded_reading = async {
        tokio::select! {
            biased;
            () = reading => {}
            () = async { has_ended.notified().await; tokio::time::sleep(GRACE).await } => {}
        }
    };
    let (status, ()) = tokio::join!(waiting, bounded_reading);
    let code = status.ok().transpose()?.map(shell_status);
    let output = lock(&capture).text();
    Ok(Ended { code, output, limit })
}

/// Whole lines, so that a secret is never split before it can be recognised.
async fn read(
    run: &Run,
    pipe: Option<impl AsyncRead + Unpin>,
    stream: Stream,
    capture: &Mutex<Capture>,
) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    let mut bytes = Vec::new();
    while (&mut pipe)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut bytes)
        .await
        .is_ok_and(|count| count > 0)
    {
        let text = run.core.clean(&String::from_utf8_lossy(&bytes));
        bytes.clear();
        let is_streamed = {
            let mut capture = lock(capture);
            capture.push(&text);
            capture.seen_bytes <= MOST_STREAMED_BYTES
        };
        if is_streamed {
            run.emit(Event::ToolOutput { stream, text });
        }
        // A flood of buffered lines must not keep cancellation waiting.
        tokio::task::consume_budget().await;
    }
}
