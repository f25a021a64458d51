//! Runs a Bash command: bounded output, no keys in its environment, and nothing left behind.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::{Output, ToolName, files};
use crate::harness::approval::Approval;
use crate::harness::event::{Event, Stream};
use crate::harness::launch::{SHELL, looks_refused};
use crate::harness::lock;
use crate::harness::permit::ask_person;
use crate::harness::run::{Halt, Run};
use crate::harness::sensitivity::Tier;
use crate::harness::watch::Watch;
use crate::support::process::{ProcessTree, shell_status};

const GRACE: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 64 << 10;
const MOST_STREAMED_BYTES: usize = 256 << 10;

/// Runs its arguments beside a watcher of our end of a pipe, which ends the group even if we are killed.
/// Bubblewrap ends at once on SIGTERM, so this shell stays, to give the command its time to tidy up.
const WATCHED: &str = r#"exec 3<&0 </dev/null
( { trap '' TERM; read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & )
trap 'sleep 1' TERM
exec 3<&- 4>&2 2>/dev/null
( exec "$@" 2>&4 4>&- )
exit $?"#;

/// Where a command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::harness) enum Reach {
    /// In the sandbox, if there is one.
    Confined,
    /// Outside it, as a person has allowed.
    Unconfined,
    /// The person's own command, which is no change of the agent's.
    Person,
}

pub(in crate::harness) struct Job<'a> {
    pub(in crate::harness) command: &'a str,
    pub(in crate::harness) folder: &'a Path,
    pub(in crate::harness) limit: Duration,
    pub(in crate::harness) reach: Reach,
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
    changed: Vec<String>,
    /// What the harness has to say of it.
    pub(in crate::harness) notes: Vec<String>,
}

impl Ended {
    pub(in crate::harness) fn report(&self) -> String {
        let ending = match self.code {
            Some(code) => format!("[exit {code}]"),
            None => format!("[stopped after {} s]", self.limit.as_secs()),
        };
        let lines = [self.output.trim_end(), &ending].into_iter();
        let lines: Vec<_> = lines.chain(self.notes.iter().map(String::as_str)).collect();
        lines.join("\n").trim_start_matches('\n').to_owned()
    }
}

pub(super) async fn call(run: &Run, job: Job<'_>) -> Result<Output> {
    let folder = job.folder;
    let mut paths: Vec<_> =
        run.core.command_facts(job.command, folder).touches.into_iter().collect();
    let folder_name = format!("{}/_", run.core.workspace.name(folder));
    // A folder's tier is that of a file in it.
    let places =
        paths.iter().flat_map(|path| [path.clone(), format!("{path}/_")]).chain([folder_name]);
    let tier =
        places.map(|place| run.core.classifier.of_path(&place)).fold(Tier::Standard, Tier::max);
    paths.truncate(50);
    let ended = execute(run, job).await?;
    let changed = ended.changed.clone();
    let output =
        Output { paths, changed, exit_code: ended.code, ..Output::new(ended.report(), tier) };
    let halt = run.deadline.check().err().map(Halt::from);
    let text = if halt.is_some() { format!("{}[interrupted]", ended.output) } else { output.text };
    Ok(Output { halt, text, ..output }.failed_if(ended.code != Some(0)))
}

/// Runs the command. If the sandbox seems to have stopped it, a person may let it run outside.
pub(in crate::harness) async fn execute(run: &Run, job: Job<'_>) -> Result<Ended> {
    let mut ended = attempt(run, &job).await?;
    let was_confined = job.reach == Reach::Confined && run.core.launcher.absence().is_none();
    let has_failed = ended.code.is_some_and(|code| code != 0);
    if !(was_confined && has_failed && looks_refused(&ended.output)) {
        return Ok(ended);
    }
    let (command, preview) = (run.core.clean(job.command), preview(run, job.command, job.folder));
    let approval = Approval::new(ToolName::Shell, command, preview);
    let reason = "the sandbox seems to have stopped it, and it would run again outside";
    let refusal = match ask_person(run, approval.only_for_person(reason)).await {
        Ok(None) if run.core.controls().updates.is_empty() => {
            let mut again = attempt(run, &Job { reach: Reach::Unconfined, ..job }).await?;
            ended.changed.retain(|name| !again.changed.contains(name));
            again.changed.extend(ended.changed);
            again.notes.push("[the user let it run again outside the sandbox]".into());
            return Ok(again);
        }
        Ok(None) => "the user updated the task".into(),
        Ok(Some(_)) if run.core.approver.is_none() => "only a person can allow that".into(),
        Ok(Some(refusal)) => refusal,
        Err(halt) => halt.reason,
    };
    ended
        .notes
        .push(format!("[the sandbox may have stopped it; it was not run outside: {refusal}]"));
    Ok(ended)
}

pub(super) fn preview(run: &Run, command: &str, folder: &Path) -> String {
    let workspace = &run.core.workspace;
    let place = (folder != workspace.root()).then(|| format!("# in {}\n", workspace.name(folder)));
    run.core.clean(&(place.unwrap_or_default() + command))
}

async fn attempt(run: &Run, job: &Job<'_>) -> Result<Ended> {
    run.deadline.check()?;
    ensure!(job.folder.is_dir(), "{} is not a folder", run.core.workspace.name(job.folder));
    if job.reach == Reach::Person {
        return spawn(run, job, Vec::new()).await;
    }
    let watch = Watch::begin(run).await?;
    let ended = async {
        let confinement = match job.reach {
            Reach::Confined => {
                let facts = run.core.command_facts(job.command, job.folder);
                watch.confinement(run, &facts, job.folder)?
            }
            Reach::Unconfined | Reach::Person => Vec::new(),
        };
        spawn(run, job, confinement).await
    };
    let ended = ended.await;
    let aftermath = watch.end(run, job.reach == Reach::Unconfined).await?;
    Ok(Ended { changed: aftermath.changed, notes: Vec::from_iter(aftermath.note), ..ended? })
}

async fn spawn(run: &Run, job: &Job<'_>, confinement: Vec<OsString>) -> Result<Ended> {
    let mut bash = run.core.launcher.command([SHELL, "-c", WATCHED, "jev"]);
    bash.args(confinement).args(["bash", "-c", job.command]);
    bash.current_dir(job.folder).env("NO_COLOR", "1");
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
        let status = run.deadline.within(job.limit).run(tree.child.wait()).await;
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
    Ok(Ended { code, output, limit: job.limit, changed: Vec::new(), notes: Vec::new() })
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
