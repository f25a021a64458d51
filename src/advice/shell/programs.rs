//! The programs, and the options of each, that are known only to read.

use super::word::{Expansion, Word};

/// No option of these writes a file or starts a program, in GNU, BSD or BusyBox.
const ALWAYS_READ: &str = "basename cat cmp comm cut df dirname du echo egrep false fgrep grep \
    head id ls md5sum nl pwd readlink realpath sha1sum sha256sum stat tail tr true uname wc \
    which whoami";

const FIND_TESTS: &str = "-a -and -depth -empty -iname -ipath -iregex -maxdepth -mindepth -mmin \
    -mtime -name -newer -not -o -or -path -print -print0 -prune -regex -size -type";

/// The known options of a program. Long ones may carry `=value`.
struct Options {
    flags: &'static str,
    /// Letters that take the rest of their word as a value.
    with_value: &'static str,
    long: &'static str,
}

const SORT: Options = Options {
    flags: "bdfghinrsuV",
    with_value: "kt",
    long: "ignore-case key numeric-sort reverse stable unique",
};
const UNIQ: Options = Options { flags: "cdiu", with_value: "", long: "count repeated unique" };
const DIFF: Options =
    Options { flags: "abBciNqrsuwy", with_value: "U", long: "brief color recursive unified" };
const TREE: Options = Options { flags: "adfFhisLIP", with_value: "", long: "dirsfirst gitignore" };
const FILE: Options = Options { flags: "bi", with_value: "", long: "brief mime mime-type" };
const RIPGREP: Options = Options {
    flags: "cFHhiIlnNoPqsSUvwx",
    with_value: "ABCegmMtT",
    long: "after-context before-context case-sensitive color column context count files \
        files-with-matches fixed-strings glob heading ignore-case invert-match json line-number \
        max-count max-depth multiline no-heading only-matching regexp smart-case sort type \
        type-not word-regexp",
};
const GIT_INSPECT: Options = Options {
    flags: "0123456789bpsuvwz",
    with_value: "GLMnSU",
    long: "abbrev-commit abbrev-ref all author branch cached check color date decorate \
        diff-filter exclude-standard first-parent follow graph grep max-count merges name-only \
        name-status no-color no-ext-diff no-merges no-patch numstat oneline others patch \
        porcelain reverse short shortstat show-toplevel since staged stat summary unified until \
        untracked-files word-diff",
};
const GIT_LIST: Options =
    Options { flags: "arv", with_value: "", long: "all list remotes show-current verbose" };

pub(super) fn only_reads(program: &str, arguments: &[Word]) -> bool {
    if arguments.iter().any(|word| word.expansion == Expansion::Unknown) {
        return false;
    }
    if is_listed(ALWAYS_READ, program) {
        return true;
    }
    // A pattern can match a file that is named like an option, or add an output operand.
    let Some(words) = arguments.iter().map(Word::literal).collect::<Option<Vec<_>>>() else {
        return false;
    };
    match (program, words.as_slice()) {
        ("sort", _) => SORT.allow_all(&words),
        ("diff", _) => DIFF.allow_all(&words),
        ("tree", _) => TREE.allow_all(&words),
        ("file", _) => FILE.allow_all(&words),
        ("rg", _) => RIPGREP.allow_all(&words),
        // A second operand is the output file.
        ("uniq", _) => {
            UNIQ.allow_all(&words) && are_options(&words[..words.len().saturating_sub(1)])
        }
        ("find", _) => words.iter().all(|word| is_find_word(word)),
        ("sed", ["-n", script, files @ ..]) => {
            prints_lines(script) && files.iter().all(|file| !file.starts_with('-'))
        }
        ("git", ["--no-pager", rest @ ..] | rest) => git_only_reads(rest),
        _ => false,
    }
}

/// Git still obeys the repository's own configuration, which we assume that the user wrote.
fn git_only_reads(words: &[&str]) -> bool {
    match words {
        ["status" | "log" | "diff" | "show" | "blame" | "ls-files" | "rev-parse", rest @ ..] => {
            GIT_INSPECT.allow_all(rest)
        }
        // With an operand, these create or change something.
        ["branch" | "remote", rest @ ..] => GIT_LIST.allow_all(rest) && are_options(rest),
        _ => false,
    }
}

impl Options {
    /// Returns true if every option in `words` is known. A value or operand that starts with a dash
    /// is checked as an option too, so that no option can hide by looking like a value.
    fn allow_all(&self, words: &[&str]) -> bool {
        words.iter().all(|word| match (word.strip_prefix("--"), word.strip_prefix('-')) {
            (Some(long), _) => {
                long.is_empty() || is_listed(self.long, long.split('=').next().unwrap_or(long))
            }
            (_, Some(short)) => {
                let rest = short.trim_start_matches(|letter| self.flags.contains(letter));
                rest.chars().next().is_none_or(|letter| self.with_value.contains(letter))
            }
            // Old versions of sort read `+1 -2` as a key, and `+1` changes how the rest is read.
            _ => !word.starts_with('+'),
        })
    }
}

pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn are_options(words: &[&str]) -> bool {
    words.iter().all(|word| word.starts_with('-') && !matches!(*word, "-" | "--"))
}

fn is_find_word(word: &str) -> bool {
    word.strip_prefix('-')
        .is_none_or(|rest| rest.starts_with(char::is_numeric) || is_listed(FIND_TESTS, word))
}

/// Whether a sed script is `10p`, `10,20p` or `10,$p`.
fn prints_lines(script: &str) -> bool {
    let is_address = |address: &str| address == "$" || address.parse::<u64>().is_ok();
    script.strip_suffix('p').is_some_and(|range| range.splitn(2, ',').all(is_address))
}
