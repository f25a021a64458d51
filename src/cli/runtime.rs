//! The async runtime of a command, and what Ctrl-C does to it.

use std::process::ExitCode;
use std::time::Duration;

use tokio::runtime::Builder;

use crate::support::deadline::Deadline;

/// Worker threads get the main thread's stack size, because the MCP server runs scenarios on them.
const STACK_SIZE: usize = 8 << 20;

/// Starts a runtime and runs an async command on it. Commands that never wait do not call this.
pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = Builder::new_multi_thread().enable_all().thread_stack_size(STACK_SIZE).build()?;
    let outcome = runtime.block_on(work);
    // A read of stdin or a name lookup that is still blocked must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(100));
    outcome
}

/// Runs an async command under one root deadline, which Ctrl-C, SIGTERM or SIGHUP cancels.
///
/// The command is still driven to its end, so that it can write its report and close Chrome.
/// A second signal drops it at once, with the code `abandoned`. SIGHUP never does: when a
/// terminal closes, both the shell and the system may send one.
pub(super) fn interruptible(
    abandoned: ExitCode,
    command: impl AsyncFnOnce(&Deadline) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    block_on(async {
        let deadline = Deadline::never();
        let mut interrupts = Interrupts::listen()?;
        let hangup = hangup()?;
        let interrupted_twice = async {
            tokio::select! { () = interrupts.next() => {}, () = hangup => {} }
            deadline.cancel();
            interrupts.next().await;
        };
        tokio::select! {
            outcome = Box::pin(command(&deadline)) => outcome,
            () = interrupted_twice => Ok(abandoned),
        }
    })
}

/// Completes on SIGHUP, unless the process was started with SIGHUP ignored, as by `nohup`.
#[cfg(unix)]
fn hangup() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let signals = if ignores_hangup() { None } else { Some(signal(SignalKind::hangup())?) };
    Ok(async {
        match signals {
            Some(mut signals) => signals.recv().await.unwrap_or_default(),
            None => std::future::pending().await,
        }
    })
}

#[cfg(target_os = "linux")]
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap_or_default();
    // SIGHUP is signal 1, and so the lowest bit.
    u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 == 1)
}

/// Safe Rust cannot read the setting, but a child process inherits it, so we test a child.
#[cfg(all(unix, not(target_os = "linux")))]
fn ignores_hangup() -> bool {
    let child = std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status();
    child.is_ok_and(|status| status.success())
}

/// Ends when the console is closed.
#[cfg(windows)]
fn hangup() -> std::io::Result<impl Future<Output = ()>> {
    let mut closings = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        closings.recv().await;
    })
}

#[cfg(unix)]
struct Interrupts([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Interrupts {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    }
}

#[cfg(windows)]
struct Interrupts(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Interrupts {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
