//! Runs blocking work without holding up cancellation.

use anyhow::Result;

use crate::Deadline;

/// Runs `work` on another thread. If `deadline` stops the wait, the work still runs to its end.
pub(crate) async fn spawn_blocking<T: Send + 'static>(
    deadline: &Deadline,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    Ok(deadline.run(tokio::task::spawn_blocking(work)).await??)
}
