//! Child processes that end with everything they started.

use std::io;
use std::time::Duration;

use tokio::process::{Child, Command};

/// A child that leads its own process group. Dropping it kills the whole group.
#[derive(Debug)]
pub(crate) struct ProcessTree {
    pub(crate) child: Child,
    leader: Option<u32>,
}

#[derive(Clone, Copy)]
enum StopSignal {
    Terminate,
    Kill,
}

impl ProcessTree {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        command.process_group(0);
        let child = command.kill_on_drop(true).spawn()?;
        Ok(Self { leader: child.id(), child })
    }

    /// Sends the group SIGTERM, then SIGKILL after `grace`, and waits for the child to exit.
    pub(crate) async fn stop(&mut self, grace: Duration) {
        if !grace.is_zero() {
            self.signal(StopSignal::Terminate);
            let _ = tokio::time::timeout(grace, self.child.wait()).await;
        }
        self.signal(StopSignal::Kill);
        self.leader = None;
        let _ = self.child.wait().await;
    }

    #[cfg(unix)]
    fn signal(&mut self, stop: StopSignal) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let signal = match stop {
            StopSignal::Terminate => Signal::TERM,
            StopSignal::Kill => Signal::KILL,
        };
        if let Some(group) = self.leader.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // The only expected failure is that the group has already ended.
            let _ = kill_process_group(group, signal);
        }
    }

    #[cfg(not(unix))]
    fn signal(&mut self, _: StopSignal) {
        if self.leader.is_some() {
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.signal(StopSignal::Kill);
    }
}

/// Whether this process runs as root.
pub(crate) fn is_root() -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    false
}

/// Returns the status as a shell reports it: the exit code, or 128 plus the signal's number.
#[cfg(feature = "harness")]
pub(crate) fn shell_status(status: std::process::ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
