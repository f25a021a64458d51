use super::*;

const READ_ONLY: &[&str] = &[
    "ls",
    "ls -la src/*.rs",
    "pwd; whoami\nuname -a\n",
    "cat README.md | head -20",
    "cat 'a file' \"b file\" c\\ file",
    "grep -rn 'a|b; $(c) > d' src 2>/dev/null",
    "grep \"end$\" notes 2>&1 | wc -l",
    "wc -l < notes",
    "rg -n --glob '*.rs' -A3 main",
    "sort -rn -k2 data | uniq -c",
    "uniq -c data",
    "find . -name '*.rs' -type f -mtime -2",
    "sed -n '10,20p' src/lib.rs",
    "git status --short && git diff --stat HEAD~1 -- src",
    "git --no-pager log --oneline -5",
    "git branch -a",
    "diff -u a b || echo differs",
    "ls \\\n  src",
    "cat é.txt",
];

const NOT_READ_ONLY: &[&str] = &[
    "",
    "rm -rf build",
    "ls; rm x",
    "ls\nrm x",
    "ls\n\\rm x",
    "ls\rrm x",
    "ls && rm x",
    "ls || rm x",
    "ls & rm x",
    "ls &",
    "cat x | sh",
    "cat x | tee y",
    "cat x | xargs rm",
    "cat x |& python3",
    "cat $(rm x)",
    "cat `rm x`",
    "echo \"$(rm x)\"",
    "echo \"`rm x`\"",
    "cat <(rm x)",
    "echo x > >(sh)",
    "echo $((a[$(rm x)]))",
    "echo ${x@P}",
    "echo $TOKEN",
    "echo $[x]",
    "echo x > y",
    "echo x >> y",
    "echo x >| y",
    "echo x &> y",
    "echo x >& y",
    "echo x 2> y",
    "echo x 1<> y",
    "> y",
    "> y echo x",
    "echo x >/dev/null > y",
    "echo x >/dev/null/../../y",
    "cat < /dev/tcp/example.test/80",
    "cat <<E\n$(rm x)\nE",
    "cat <<E | sh\nrm x\nE",
    "cat <<< $(rm x)",
    "(rm x)",
    "{ rm x; }",
    "ls() { rm x; }; ls",
    "for f in *; do cat $f; done",
    "if ls; then rm x; fi",
    "[[ -v 'a[$(rm x)]' ]]",
    "test -v 'a[$(rm x)]'",
    "printf -v 'a[$(rm x)]' 1",
    "PATH=. ls",
    "LD_PRELOAD=./x.so cat y",
    "PATH=.; ls",
    "export PATH=.; ls",
    "./ls",
    "$SHELL x",
    "l* x",
    "env rm x",
    "command rm x",
    "time rm x",
    "sudo ls",
    "eval ls",
    "source x",
    "bash -c ls",
    "cd elsewhere && git status",
    "sort -o y x",
    "sort -ro y x",
    "sort x -oy",
    "sort --output=y x",
    "sort --out y x",
    "sort '-o' y x",
    "sort -\\o y x",
    "sort -\\\no y x",
    "sort $'-o' y x",
    "sort {-o,y} x",
    "sort *",
    "sort x 2>/dev/null -o y",
    "sort --compress-program=sh x",
    "uniq x y",
    "uniq - y",
    "uniq x \\ \n",
    "uniq -- -c -d",
    "uniq x >/dev/null y",
    "rg --pre sh x",
    "rg --glob -e --pre=sh x",
    "rg -z x",
    "rg --hostname-bin=./x y",
    "find . -delete",
    "find . -exec rm {} +",
    "find . -okdir rm x ';'",
    "find . -fprint y",
    "sed -i s/a/b/ x",
    "sed -n 1p x -i",
    "sed -n '1w p' x",
    "sed -n '1e rm p' x",
    "awk 'BEGIN { system(\"rm x\") }'",
    "tree -o y",
    "tree -Lo 1 y",
    "file -C -m x",
    "diff -l a b",
    "date -s 2000-01-01",
    "xxd x y",
    "less x",
    "git push",
    "git branch new",
    "git branch -D old",
    "git remote add a b",
    "git diff --output=y",
    "git diff --ext-diff",
    "git log --show-signature",
    "git -c core.pager=sh log",
    "git -C elsewhere status",
    "git grep -Osh x",
    "cargo check",
    "npm test",
    "cat 'unclosed",
    "ls |",
];

#[test]
fn only_commands_that_cannot_write_or_run_code_are_read_only() {
    let misjudged = |commands: &[&'static str], expected| -> Vec<&str> {
        let is_wrong = |command: &&str| Script::parse(command).is_read_only() != expected;
        commands.iter().copied().filter(is_wrong).collect()
    };
    assert_eq!((misjudged(READ_ONLY, true), misjudged(NOT_READ_ONLY, false)), (vec![], vec![]));
}

fn argument_lists(script: &Script) -> Vec<Vec<&str>> {
    let words = script.commands.iter().map(|command| &command.words);
    words.map(|words| words.iter().map(|word| word.text.as_str()).collect()).collect()
}

#[test]
fn nested_commands_redirects_and_paths_are_listed() {
    let script = Script::parse("A=1 cc -o/tmp/a \"$(rm 'x y')\" >log 2>&1 --from=~/b");
    let expected = [vec!["cc", "-o/tmp/a", "$(rm 'x y')", "--from=~/b"], vec!["rm", "x y"]];
    assert_eq!(argument_lists(&script), expected);
    assert_eq!(script.commands[0].assignments, ["A=1"]);
    assert_eq!(script.substitutions, ["$(rm 'x y')"]);
    assert_eq!(script.possible_paths(), ["/tmp/a", "$(rm 'x y')", "~/b", "x y", "log"]);
}

#[test]
fn deep_nesting_is_no_crash() {
    let nested = format!("{}ls{}", "$(".repeat(2000), ")".repeat(2000));
    assert!(!Script::parse(&nested).is_read_only());
}

#[test]
fn the_parser_gives_up_on_text_that_it_cannot_finish() {
    for piece in ["cat|", "a=("] {
        assert!(!Script::parse(&piece.repeat(16_000)).is_read_only());
    }
}

/// Bash runs with no PATH, so each program is only logged.
#[cfg(target_os = "linux")]
#[test]
fn bash_runs_exactly_what_we_read_in_a_read_only_command() {
    let pieces = [
        " ",
        " ",
        " ",
        "\n",
        "\t",
        "cat",
        "; cat ",
        "\ncat ",
        " && cat ",
        "a",
        "-o",
        "2",
        "é",
        "'",
        "\"",
        "\\",
        "''",
        "\\\n",
        "#",
        "$",
        "`",
        "(",
        ")",
        "{",
        "}",
        ">",
        "&",
        ";",
        "=",
        "!",
        "]",
        "\u{a0}",
        " >/dev/null",
        " 2>&1",
        "==",
        "=~",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut driver = r#"PATH=/nonexistent; HOME=\~; exec 9>&1
        command_not_found_handle() { printf '%s\1' "$@" >&9; printf '\2' >&9; }"#
        .to_owned();
    let mut expected = Vec::new();
    while expected.len() < 500 {
        let tail = (0..random.usize(2..8)).map(|_| random.choice(pieces).unwrap());
        let source: String = ["cat "].into_iter().chain(tail).collect();
        let script = Script::parse(&source);
        if script.is_read_only() && source.contains(['\\', '\'', '"', '#', '\n', '>', '=']) {
            driver += &format!("\neval {}; printf '\\3'", shlex::try_quote(&source).unwrap());
            let log = argument_lists(&script).iter().map(|w| w.join("\x01") + "\x01\x02").collect();
            expected.push((source, log));
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let mut bash = std::process::Command::new("bash");
    let output = bash.args(["-c", &driver]).env_clear().current_dir(&folder).output().unwrap();
    let logs: Vec<_> = str::from_utf8(&output.stdout).unwrap().split_terminator('\x03').collect();
    assert_eq!(logs.len(), expected.len());
    for (ran, (source, read)) in logs.into_iter().zip::<Vec<(_, String)>>(expected) {
        // Bash runs nothing of a line with a syntax error.
        assert!(read.starts_with(ran), "{source:?}: Bash ran {ran:?}, we read {read:?}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
