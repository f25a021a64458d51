//! The shell that runs the launcher's own small scripts.

/// The path is absolute, because the agent may be able to write to a folder that is on `PATH`.
pub(crate) const SHELL: &str = if cfg!(unix) { "/bin/sh" } else { "bash" };
