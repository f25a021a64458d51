//! Runs a Bash command with bounded output and no keys in its environment, and ends every process
//! that the command started.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::approvals::Approvals;
use super::capture::Capture;
use super::change_watch::ChangeWatch;
use super::events::Events;
use crate::Deadline;
use crate::harness::launch::{SHELL, looks_refused};
use crate::harness::model::{Approval, Event, Stream, ToolName};
use crate::harness::session::Project;
use crate::support::process::{ProcessTree, Watchdog, shell_status};
use crate::support::sync::lock;

const GRACE: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 64 << 10;
const MOST_STREAMED_BYTES: usize = 256 << 10;

/// Bubblewrap exits at once on SIGTERM, so the command inside it needs a second to clean up.
const WATCHDOG: Watchdog = Watchdog { seconds_before_kill: 0, seconds_after_sigterm: 1 };

/// Where a command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Isolation {
    /// It runs in the sandbox, if there is one.
    Sandboxed,
    /// The user has allowed it to run outside the sandbox.
    Unsandboxed,
    /// The user typed it. It has no sandbox, and its changes are not counted as the agent's.
    UserCommand,
}

pub(crate) struct ShellCommand {
    pub(crate) text: String,
    pub(crate) folder: PathBuf,
    pub(crate) limit: Duration,
    pub(crate) isolation: Isolation,
}

pub(crate) struct CommandResult {
    /// This is absent if the command had to be stopped.
    pub(crate) code: Option<i32>,
    pub(crate) output: String,
    pub(crate) changed: Vec<String>,
    limit: Duration,
    /// What the harness adds after the output.
    notes: Vec<String>,
}

impl CommandResult {
    pub(crate) fn report(&self) -> String {
        let ending = match self.code {
            Some(code) => format!("[exit {code}]"),
            None => format!("[stopped after {} s]", self.limit.as_secs()),
        };
        let lines = [self.output.trim_end(), &ending].into_iter();
        let lines: Vec<_> = lines.chain(self.notes.iter().map(String::as_str)).collect();
        lines.join("\n").trim_start_matches('\n').to_owned()
    }
}

#[derive(Clone)]
pub(crate) struct Commands {
    pub(crate) project: Arc<Project>,
    pub(crate) events: Events,
    pub(crate) approvals: Approvals,
    pub(crate) deadline: Deadline,
}

impl Commands {
    /// Runs the command. If the sandbox seems to have stopped it, the user may let it run outside.
    pub(crate) async fn run(&self, command: ShellCommand) -> Result<CommandResult> {
        let mut result = self.run_once(&command).await?;
        let was_sandboxed = command.isolation == Isolation::Sandboxed && self.project.has_sandbox();
        let has_failed = result.code.is_some_and(|code| code != 0);
        if !(was_sandboxed && has_failed && looks_refused(&result.output)) {
            return Ok(result);
        }
        let approval = Approval::new(
            ToolName::Shell,
            self.project.redact(&command.text),
            self.preview(&command),
        );
        let reason = "the sandbox seems to have stopped it, and it would run again outside";
        let refusal = match self.approvals.ask(approval.only_for_person(reason)).await {
            Ok(None) if !self.approvals.has_pending_update() => {
                let mut again = self
                    .run_once(&ShellCommand { isolation: Isolation::Unsandboxed, ..command })
                    .await?;
                result.changed.retain(|name| !again.changed.contains(name));
                again.changed.extend(result.changed);
                again.notes.push("[the user let it run again outside the sandbox]".into());
                return Ok(again);
            }
            Ok(None) => "the user updated the task".into(),
            Ok(Some(_)) if !self.approvals.has_user() => "only a person can allow that".into(),
            Ok(Some(refusal)) => refusal,
            Err(halt) => halt.reason,
        };
        result
            .notes
            .push(format!("[the sandbox may have stopped it; it was not run outside: {refusal}]"));
        Ok(result)
    }

    /// Returns the command as an approval shows it.
    pub(crate) fn preview(&self, command: &ShellCommand) -> String {
        let workspace = &self.project.workspace;
        if command.folder == workspace.root() {
            return self.project.redact(&command.text);
        }
        self.project.redact(&format!("# in {}\n{}", workspace.name(&command.folder), command.text))
    }

    /// Begins to watch the workspace for what some code is about to change.
    pub(crate) async fn watch(&self) -> Result<ChangeWatch> {
        ChangeWatch::begin(&self.project, &self.events, &self.deadline).await
    }

    async fn run_once(&self, command: &ShellCommand) -> Result<CommandResult> {
        self.deadline.check()?;
        ensure!(
            command.folder.is_dir(),
            "{} is not a folder",
            self.project.workspace.name(&command.folder)
        );
        if command.isolation == Isolation::UserCommand {
            return self.spawn(command, Vec::new()).await;
        }
        let watch = self.watch().await?;
        let is_trusted = command.isolation == Isolation::Unsandboxed;
        let prefix = if is_trusted {
            Ok(Vec::new())
        } else {
            watch.sandbox_prefix(&command.text, &command.folder)
        };
        // The watch must end even if the command cannot start.
        let result = async { self.spawn(command, prefix?).await }.await;
        let changes = watch.end(is_trusted).await?;
        Ok(CommandResult {
            changed: changes.changed,
            notes: Vec::from_iter(changes.note),
            ..result?
        })
    }

    async fn spawn(
        &self,
        command: &ShellCommand,
        sandbox_prefix: Vec<OsString>,
    ) -> Result<CommandResult> {
        let mut bash = self.project.launcher.command([SHELL]);
        bash.args(WATCHDOG.shell_arguments());
        bash.args(sandbox_prefix).args(["bash", "-c", &command.text]);
        bash.current_dir(&command.folder).env("NO_COLOR", "1");
        bash.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = ProcessTree::spawn(&mut bash).context("cannot start bash")?;
        let _watched_pipe = tree.child.stdin.take();
        let capture = Mutex::new(Capture::new(self.project.output_limit()));
        let stdout = self.read(tree.child.stdout.take(), Stream::Stdout, &capture);
        let stderr = self.read(tree.child.stderr.take(), Stream::Stderr, &capture);
        let reading = async {
            tokio::join!(stdout, stderr);
        };
        let has_ended = tokio::sync::Notify::new();
        let waiting = async {
            let status = self.deadline.within(command.limit).run(tree.child.wait()).await;
            tree.stop(GRACE).await;
            has_ended.notify_one();
            status
        };
        // A process that left the group may hold the pipes open forever.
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
        Ok(CommandResult {
            code,
            output,
            limit: command.limit,
            changed: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// Reads whole lines, so that a secret is never split before it can be recognised.
    async fn read(
        &self,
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
            let text = self.project.redact(&String::from_utf8_lossy(&bytes));
            bytes.clear();
            let is_streamed = {
                let mut capture = lock(capture);
                capture.push(&text);
                capture.seen_bytes <= MOST_STREAMED_BYTES
            };
            if is_streamed {
                self.events.emit(Event::ToolOutput { stream, text });
            }
            // This yields now and then, so that many buffered lines cannot delay cancellation.
            tokio::task::consume_budget().await;
        }
    }
}
