//! What is known of particular programs: which test, which destroy, and which run others.

use crate::advice::shell::{SimpleCommand, Word, is_listed};
use crate::harness::text::words;

const TESTS: &str = "cargo test,cargo check,cargo build,cargo clippy,cargo fmt --check,\
    cargo nextest run,npm test,npm run test,pnpm test,yarn test,node --test,pytest,\
    python -m pytest,python3 -m pytest,python -m unittest,python3 -m unittest,\
    python3 -m py_compile,go test,go vet,go build";
/// Options with which a test command runs another program, or writes where it is told.
const ESCAPES: &str = "config exec toolexec vettool Z o fix script-shell node-options import \
    require loader eval e basetemp ldflags";
const WRAPPERS: &str = "builtin busybox command doas env exec find ionice nice nohup setsid stdbuf \
    sudo time timeout watch xargs";
const SHELLS: &str = "bash dash ksh sh zsh";
const INTERPRETERS: &str = ". bun deno lua node perl php python python3 ruby source";
const ALWAYS_DESTRUCTIVE: &str = "fdisk halt mkfs parted poweroff reboot shred shutdown wipefs";
/// Redaction cannot find a value in what these print.
const ENCODERS: &str = "base32 base64 basenc hexdump od rev uuencode xxd";
const GIT_READS: &str = "blame cat-file check-ignore describe diff grep log ls-files ls-tree \
    merge-base rev-list rev-parse shortlog show show-ref status";
const NETWORK_WORDS: &str = "aiohttp axios curl fetch httpx requests urllib urlopen wget";

pub(crate) fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// Returns true if the command is one of `prefixes`, word for word, with only literal arguments
/// after.
pub(super) fn begins_as(command: &SimpleCommand, prefixes: &[impl AsRef<str>]) -> bool {
    let words: Option<Vec<_>> = command.words.iter().map(Word::literal).collect();
    let Some(words) = words else { return false };
    if !command.assignments.is_empty() {
        return false;
    }
    prefixes.iter().any(|prefix| {
        let prefix: Vec<_> = prefix.as_ref().split_whitespace().collect();
        !prefix.is_empty() && words.starts_with(&prefix)
    })
}

pub(super) fn is_test(command: &SimpleCommand, more: &[String]) -> bool {
    let escapes = |word: &Word| {
        let name = word.text.trim_start_matches('-').split('=').next().unwrap_or_default();
        word.text.starts_with('-') && is_listed(ESCAPES, name)
    };
    let known: Vec<_> = TESTS.split(',').collect();
    begins_as(command, more)
        || begins_as(command, &known) && !command.arguments().iter().any(escapes)
}

/// Returns the command, and each command that it might be a wrapper for.
pub(crate) fn invocations<'a, 'b>(words: &'a [&'b str]) -> Vec<&'a [&'b str]> {
    match words.first() {
        Some(program) if is_listed(WRAPPERS, base_name(program)) => {
            (0..words.len().min(64)).map(|start| &words[start..]).collect()
        }
        Some(_) => vec![words],
        None => Vec::new(),
    }
}

fn has_flag(arguments: &[&str], letters: &str, long: &str) -> bool {
    arguments.iter().any(|word| match (word.strip_prefix("--"), word.strip_prefix('-')) {
        // A long option may be abbreviated.
        (Some(name), _) => !name.is_empty() && long.starts_with(name),
        (_, Some(short)) => short.contains(|letter| letters.contains(letter)),
        _ => false,
    })
}

/// Returns true if it prints from every file under a folder, hidden ones included.
pub(super) fn reads_folders(command: &SimpleCommand) -> bool {
    let arguments: Vec<_> = command.arguments().iter().map(|word| word.text.as_str()).collect();
    match command.program() {
        Some("grep" | "egrep" | "fgrep") => {
            has_flag(&arguments, "rRd", "")
                || arguments.iter().any(|word| word.contains("--rec") || word.contains("--d"))
        }
        Some("rg") => {
            has_flag(&arguments, "gt", "")
                || arguments.iter().any(|word| word.starts_with("--glob"))
        }
        _ => false,
    }
}

/// Returns true if it follows the links that it finds under a folder.
pub(super) fn follows_links(command: &SimpleCommand) -> bool {
    let arguments: Vec<_> = command.arguments().iter().map(|word| word.text.as_str()).collect();
    match command.program() {
        Some("grep" | "egrep" | "fgrep") => has_flag(&arguments, "R", "dereference-recursive"),
        Some("diff") => has_flag(&arguments, "r", "recursive"),
        Some("rg") => has_flag(&arguments, "L", "follow"),
        _ => false,
    }
}

/// Returns the arguments of a program, such as `echo`, that opens none of them.
pub(super) fn unopened(command: &SimpleCommand) -> impl Iterator<Item = &str> {
    let opens_none = command.program().is_some_and(|it| is_listed("echo printf test", it));
    let arguments = if opens_none { command.arguments() } else { &[] };
    arguments.iter().map(|word| word.text.as_str())
}

pub(super) fn reencodes(words: &[&str]) -> bool {
    is_listed(ENCODERS, base_name(words[0]))
}

/// Returns true if it may need to write Git's own folder.
pub(super) fn changes_git(words: &[&str]) -> bool {
    let action = words[1..].iter().find(|word| !word.starts_with('-'));
    base_name(words[0]) == "git" && action.is_some_and(|action| !is_listed(GIT_READS, action))
}

/// Returns true if its arguments say what program it runs.
pub(super) fn runs_others(program: &str) -> bool {
    let name = base_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    [WRAPPERS, SHELLS, INTERPRETERS, "awk eval"].iter().any(|list| is_listed(list, name))
        || program == "."
}

pub(super) fn is_destructive(words: &[&str]) -> bool {
    let [program, rest @ ..] = words else { return false };
    let has = |word: &str| rest.contains(&word);
    match base_name(program) {
        "rm" => has_flag(rest, "rR", "recursive"),
        "chmod" | "chown" | "chgrp" => has_flag(rest, "R", "recursive"),
        "find" => has("-delete"),
        "dd" => rest.iter().any(|word| word.starts_with("of=")),
        "git" if has("reset") => has("--hard"),
        "git" if has("clean") => has_flag(rest, "f", "force"),
        "git" if has("branch") => has("-D"),
        "git" if has("checkout") || has("restore") => has(".") && !has("--staged"),
        "git" if has("push") => {
            let rewrites =
                |word: &&str| word.starts_with(['+', ':']) || word.starts_with("--force");
            rest.iter().any(rewrites) || has_flag(rest, "fd", "delete") || has("--mirror")
        }
        name => is_listed(ALWAYS_DESTRUCTIVE, name.split('.').next().unwrap_or(name)),
    }
}

/// Returns the command line that `sh -c` or `eval` is given.
pub(crate) fn inner_command(words: &[&str]) -> Option<String> {
    let (program, rest) = words.split_first()?;
    if *program == "eval" {
        return Some(rest.join(" "));
    }
    if !is_listed(SHELLS, base_name(program)) {
        return None;
    }
    let flag = rest.iter().position(|word| has_flag(&[word], "c", ""))?;
    let text = rest.get(flag + 1)?;
    Some((*text).to_owned())
}

/// Returns the file that the command would execute, if it names one.
pub(crate) fn script_operand<'a>(words: &[&'a str]) -> Option<&'a str> {
    let (program, rest) = words.split_first()?;
    let name = base_name(program);
    if !is_listed(SHELLS, name) && !is_listed(INTERPRETERS, name) {
        return program.contains('/').then_some(program);
    }
    let operand = rest.iter().position(|word| !word.starts_with('-') && *word != "run")?;
    (!has_flag(&rest[..operand], "cm", "")).then_some(rest[operand])
}

/// Returns true for a pipeline such as `curl … | sh`.
pub(super) fn runs_a_download(invocations: &[Vec<&str>]) -> bool {
    let runs = |list: &str, words: &[&str]| is_listed(list, base_name(words[0]));
    let reads_stdin = |words: &[&str]| words[1..].iter().all(|word| word.starts_with('-'));
    invocations.iter().any(|words| runs("curl wget", words))
        && invocations.iter().any(|words| runs(SHELLS, words) && reads_stdin(words))
}

/// Returns true if the code names both a way to connect and a remote address. This heuristic is
/// used when Jev is not.
pub(crate) fn reaches_network(source: &str) -> bool {
    let code = source.lines().map(str::trim).filter(|line| !line.starts_with(['#', '/', '*']));
    let code = code.collect::<Vec<_>>().join("\n");
    let pieces = code.split(|c: char| c.is_whitespace() || "\"'`()".contains(c));
    let mut addresses = pieces.filter(|piece| piece.starts_with("http")).flat_map(url::Url::parse);
    addresses.any(|address| address.has_host() && !crate::support::http::is_loopback(&address))
        && words(&code).iter().any(|word| is_listed(NETWORK_WORDS, word))
}
