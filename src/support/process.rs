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

/// Ends a command's process group when this process dies, even by SIGKILL. It watches the command's
/// stdin, so the caller must make that a pipe and keep its own end open.
#[cfg(any(unix, feature = "harness"))]
pub(crate) struct Watchdog {
    /// Once this process has died, the group gets this long between SIGTERM and SIGKILL.
    pub seconds_before_kill: u64,
    /// After a SIGTERM, the group's leader outlives the command by this long.
    pub seconds_after_sigterm: u64,
}

#[cfg(any(unix, feature = "harness"))]
impl Watchdog {
    /// Returns the arguments for a POSIX shell. The command and its own arguments follow them.
    pub(crate) fn shell_arguments(&self) -> [String; 3] {
        let Self { seconds_before_kill, seconds_after_sigterm } = self;
        // The trap keeps the shell, which the caller waits for, alive until the command has ended.
        // The shell's own stderr is dropped, so that it reports no killed job.
        let script = format!(
            r#"exec 3<&0 </dev/null
( {{ trap '' TERM; read -r _ <&3; kill 0; sleep {seconds_before_kill}; kill -KILL 0; }} >/dev/null 2>&1 & )
trap 'sleep {seconds_after_sigterm}' TERM
exec 3<&- 4>&2 2>/dev/null
( exec "$@" 2>&4 4>&- )
exit $?"#
        );
        ["-c".to_owned(), script, "sh".to_owned()]
    }
}

/// Returns true if this process runs as root.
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
