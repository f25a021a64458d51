//! Whether a run is alive, and if it was killed, when. What changed after that is a person's edit.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use anyhow::Result;

use crate::harness::launch::SHELL;

/// Writes to the file when our end of its input closes, as it does even on SIGKILL.
const RECORD_END: &str = r#"read -r _; [ -e "$0" ] && echo ended >>"$0""#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Liveness {
    Alive,
    KilledAt(SystemTime),
    /// As after a power cut.
    KilledUnseen,
}

impl Liveness {
    pub(super) fn of(file: &Path) -> Self {
        let Ok(file) = File::open(file) else { return Self::KilledUnseen };
        if file.try_lock_shared().is_err() {
            return Self::Alive;
        }
        let written = file.metadata().ok().filter(|found| found.len() > 0);
        written.and_then(|found| found.modified().ok()).map_or(Self::KilledUnseen, Self::KilledAt)
    }

    pub(super) fn may_have_acted_at(self, time: SystemTime) -> bool {
        !matches!(self, Self::KilledAt(end) if end < time)
    }
}

/// Keeps a run alive. Dropped without [`RunLock::release`], it leaves the run killed.
pub(crate) struct RunLock {
    path: PathBuf,
    lock: File,
    end_recorder: Option<Child>,
}

impl RunLock {
    pub(super) fn take(path: PathBuf) -> Result<Self> {
        let lock = File::create(&path)?;
        lock.lock()?;
        let mut command = Command::new(SHELL);
        command.args(["-c", RECORD_END]).arg(&path).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // The signal that ends us must not reach it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self { end_recorder: command.spawn().ok(), path, lock })
    }

    pub(super) fn release(self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.end_recorder.as_mut().map(Child::wait);
        let _ = self.lock.unlock();
    }
}
