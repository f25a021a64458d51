//! Processes that run while a test goes on. None of them outlives its test.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};

use super::checks::{eventually, happens_within};
use super::sandbox::{Finish, Finished};

/// How long a process has to end after SIGTERM, before it is killed.
const TIME_TO_SHUT_DOWN: Duration = Duration::from_secs(20);

/// A started command. Its output goes to files, and dropping it ends it.
pub struct Running {
    child: Child,
    output: tempfile::TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let child = command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Self { child, output }
    }

    /// Writes `input` to the command's stdin, and then closes it.
    pub fn with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut running = Self::start(command.stdin(Stdio::piped()));
        // A command that refuses its input may not read it.
        let _ = running.child.stdin.take().unwrap().write_all(input.as_ref());
        running
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Returns what the command has printed so far.
    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    fn read(&self, stream: &str) -> String {
        let bytes = std::fs::read(self.output.path().join(stream)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for a condition. The test fails with the command's output if the command ends first.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, has_happened: impl Fn(&Self) -> bool) {
        eventually(what, || self.has_ended() || has_happened(self));
        assert!(has_happened(self), "the command ended before {what}: {:?}", self.finish());
    }

    /// Waits for the first line of stdout, in which a server gives its address.
    #[track_caller]
    pub fn first_line(&mut self) -> String {
        self.wait_until("its first line", |running| running.stdout().contains('\n'));
        self.stdout().lines().next().unwrap().to_owned()
    }

    /// Does nothing if the command has ended, as its id may then belong to another process.
    pub fn signal(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// Signals the process group that the command's only child leads, such as its Chrome.
    pub fn signal_child_group(&self, signal: Signal) {
        let found = Command::new("pgrep").args(["-P", &self.id().to_string()]).finish();
        let leader = Pid::from_raw(found.stdout.trim().parse().unwrap()).unwrap();
        kill_process_group(leader, signal).unwrap();
    }

    /// Sends the signal, and waits for the command to end.
    #[track_caller]
    pub fn end_with(&mut self, signal: Signal) -> Finished {
        self.signal(signal);
        self.finish()
    }

    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        eventually("the command's end", || self.has_ended());
        let code = self.child.wait().unwrap().code();
        Finished { code, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // SIGTERM lets it end its own children. A stopped process acts on that only once continued.
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        if !happens_within(TIME_TO_SHUT_DOWN, || self.has_ended()) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Lists the processes whose arguments name something in this folder, such as Chrome's profile.
pub fn processes_using(folder: &Path) -> String {
    Command::new("pgrep").arg("-f").arg(folder).finish().stdout
}
