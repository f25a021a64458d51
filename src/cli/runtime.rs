//! The async runtime of a command, and what Ctrl-C does to it.

use std::process::ExitCode;
use std::time::Duration;

use crate::support::deadline::Deadline;

/// Runs an async command. Only those that wait on something pay for a runtime.
pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    // A read of stdin or a name lookup that is still blocked must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(100));
    outcome
}

/// Runs an async command under one root deadline, which Ctrl-C or SIGTERM cancels.
///
/// The command is still driven to its end, so that it can write its report and close Chrome.
/// A second signal drops it at once, with the code `abandoned`.
pub(super) fn interruptible(
    abandoned: ExitCode,
    command: impl AsyncFnOnce(&Deadline) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    block_on(async {
        let (deadline, mut interrupts) = (Deadline::never(), Interrupts::listen()?);
        let interrupted_twice = async {
            interrupts.next().await;
            deadline.cancel();
            interrupts.next().await;
        };
        tokio::select! {
            outcome = Box::pin(command(&deadline)) => outcome,
            () = interrupted_twice => Ok(abandoned),
        }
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
