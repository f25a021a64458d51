//! Tells whether a run is alive and, if it was killed, when. A change after that time is the user's
//! edit.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use anyhow::Result;

use crate::harness::launch::SHELL;

/// This script writes to the lock file when our end of its input closes, which happens even on
/// SIGKILL. The file's time is then the time of the kill.
const RECORD_END: &str = r#"read -r _; [ -e "$0" ] && echo ended >>"$0""#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Liveness {
    Alive,
    KilledAt(SystemTime),
    /// The time is unknown, for example after a power cut.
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

/// A run counts as alive while this is held. If it is dropped without [`RunLock::release`], the run
/// counts as killed.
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
        // It gets its own process group, so that the signal that kills us does not reach it.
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
        // `wait` closes the child's input first, which ends it.
        let _ = self.end_recorder.as_mut().map(Child::wait);
        let _ = self.lock.unlock();
    }
}
