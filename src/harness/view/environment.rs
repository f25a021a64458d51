//! What the environment says about the terminal.

/// Returns true unless `NO_COLOR` or `TERM` turns colour off.
pub(in crate::harness) fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && !is_dumb_terminal()
}

pub(crate) fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}
