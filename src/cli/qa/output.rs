//! Writes to stdout and stderr. A reader that has gone away is not an error.

use std::io::{self, IsTerminal, Write};

use crate::support::text::{hanging, printable};

/// Writes a command's result to stdout as it is, with a line break.
pub(in crate::cli) fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Writes JSON to stdout, spelt so that nothing in it can read as a command to GitHub's runner.
pub(super) fn print_json(json: &str) -> io::Result<()> {
    print(&json.trim_end().replace("##[", r"#\u0023["))
}

/// As [`note`], for one message. Text from a file or a page cannot begin a line of its own in it.
pub(super) fn message(label: &str, text: impl std::fmt::Display) {
    note(&format!("{label}: {}", hanging(&format!("{text:#}"))));
}

/// Tells the person something on stderr, with terminal escapes made inert.
pub(super) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(text));
}

/// As [`note`], with colour on the verdict that begins a line, where a terminal wants colour.
pub(super) fn verdicts(text: &str) {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if is_plain || !io::stderr().is_terminal() {
        return note(text);
    }
    let colours =
        [("PASS ", 32), ("COMPLETE ", 34), ("FAIL ", 31), ("BLOCKED ", 33), ("ERROR ", 35)];
    for line in inert(text).lines() {
        let found =
            colours.iter().find_map(|(tag, code)| Some((tag, code, line.strip_prefix(tag)?)));
        let _ = match found {
            Some((tag, code, rest)) => writeln!(io::stderr(), "\x1b[1;{code}m{tag}\x1b[0m{rest}"),
            None => writeln!(io::stderr(), "{line}"),
        };
    }
}

pub(super) fn in_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Gives GitHub's runner its commands. They go to stderr, which it reads too, to keep stdout JSON.
pub(super) fn workflow_commands(commands: &[String]) {
    for command in commands {
        let _ = writeln!(io::stderr(), "{command}");
    }
}

/// GitHub's runner obeys a line that begins with `::` or holds `##[`, even if a page wrote it.
fn inert(text: &str) -> String {
    let text = printable(text);
    if !in_github_actions() {
        return text;
    }
    let disarm = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen("::", ": :", 1),
        false => line.to_owned(),
    };
    text.replace("##[", "## [").split('\n').map(disarm).collect::<Vec<_>>().join("\n")
}
