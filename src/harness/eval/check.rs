//! The checkers. Each runs `main.py` and judges only what it does.

use std::cmp::Ordering;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines, Take};
use tokio::process::{ChildStdout, Command};

use super::task::Task;
use crate::support::files;
use crate::support::process::ProcessTree;
use crate::support::text::shorten;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
const MAX_GUESSES: usize = 10;
/// The chance that a random secret is the same in this many games is 1 in 10^10.
const MAX_GAMES: usize = 6;
const MIN_GAMES: usize = 3;

pub(super) fn python() -> Result<PathBuf> {
    which::which("python3").ok().context("the checkers need `python3`, which is not on PATH")
}

/// Returns what was observed if the workspace passes, and an error with the reason if it fails.
/// `python` is the command that starts Python in the sandbox.
pub(super) async fn judge(task: Task, python: &[OsString], workspace: &Path) -> Result<String> {
    ensure!(workspace.join("main.py").is_file(), "there is no main.py");
    let judged = async {
        match task {
            Task::GuessingGame => guessing_game(python, workspace).await,
            Task::FileIoScript => file_io_script(python, workspace).await,
            Task::MultiFilePackage => multi_file_package(python, workspace).await,
        }
    };
    tokio::time::timeout(TIME_LIMIT, judged).await.ok().context("main.py did not end in 30 s")?
}

struct Program {
    process: ProcessTree,
    lines: Lines<BufReader<Take<ChildStdout>>>,
}

impl Program {
    /// Starts `main.py` with almost no environment, so that no key reaches generated code.
    fn start(python: &[OsString], workspace: &Path, input: Stdio) -> Result<Self> {
        let kept = ["PATH", "HOME"].map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(&python[0]);
        command.args(&python[1..]).args(["-B", "-u", "main.py"]).current_dir(workspace);
        command.env_clear().envs(kept.into_iter().flatten());
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = ProcessTree::spawn(&mut command).context("cannot start python3")?;
        let output = process.child.stdout.take().context("python3 has no output")?;
        Ok(Self { process, lines: BufReader::new(output.take(MAX_OUTPUT_BYTES)).lines() })
    }

    /// The next line that is not blank.
    async fn line(&mut self) -> Result<Option<String>> {
        while let Some(line) = self.lines.next_line().await? {
            if !line.trim().is_empty() {
                return Ok(Some(line.trim().to_owned()));
            }
        }
        Ok(None)
    }

    /// Returns the rest of the output. Fails unless the program exits with 0.
    async fn finish(mut self) -> Result<Vec<String>> {
        drop(self.process.child.stdin.take());
        let mut lines = Vec::new();
        while let Some(line) = self.line().await? {
            lines.push(line);
        }
        // Closing the pipe ends a program that prints without end.
        drop(self.lines);
        let status = self.process.child.wait().await?;
        ensure!(status.success(), "main.py ended with {status}");
        Ok(lines)
    }

    /// How the program says that `guess` compares with its secret.
    async fn guess(&mut self, guess: i32) -> Result<Ordering> {
        let input = self.process.child.stdin.as_mut().context("python3 has no input")?;
        // A program that has already ended shows that by giving no answer.
        let _ = input.write_all(format!("{guess}\n").as_bytes()).await;
        let line =
            self.line().await?.with_context(|| format!("the guess {guess} got no answer"))?;
        let says = |words: [&str; 2]| words.iter().any(|it| line.to_lowercase().contains(it));
        match [["too low", "higher"], ["too high", "lower"], ["correct", "got it"]].map(says) {
            [true, false, false] => Ok(Ordering::Less),
            [false, true, false] => Ok(Ordering::Greater),
            [false, false, true] => Ok(Ordering::Equal),
            _ => bail!("the guess {guess} got the answer {:?}", shorten(&line, 80)),
        }
    }
}

/// Plays one game by bisection, after two guesses whose answers are known. Returns the secret.
async fn play(python: &[OsString], workspace: &Path) -> Result<i32> {
    let mut game = Program::start(python, workspace, Stdio::piped())?;
    ensure!(game.guess(0).await? == Ordering::Less, "the guess 0 was not too low");
    ensure!(game.guess(101).await? == Ordering::Greater, "the guess 101 was not too high");
    let mut low = 1;
    let mut high = 100;
    for _ in 0..MAX_GUESSES {
        let guess = (low + high) / 2;
        match game.guess(guess).await? {
            Ordering::Less => low = guess + 1,
            Ordering::Greater => high = guess - 1,
            Ordering::Equal => {
                ensure!(game.finish().await?.is_empty(), "it went on after the correct guess");
                return Ok(guess);
            }
        }
        ensure!(low <= high, "its answers fit no secret from 1 to 100");
    }
    bail!("{MAX_GUESSES} guesses did not find the secret")
}

async fn guessing_game(python: &[OsString], workspace: &Path) -> Result<String> {
    let mut secrets = Vec::new();
    while secrets.len() < MAX_GAMES {
        secrets.push(play(python, workspace).await?);
        if secrets.len() >= MIN_GAMES && secrets.iter().any(|secret| *secret != secrets[0]) {
            return Ok(format!("won {} games by bisection", secrets.len()));
        }
    }
    bail!("the secret was {} in all {MAX_GAMES} games", secrets[0])
}

async fn file_io_script(python: &[OsString], workspace: &Path) -> Result<String> {
    let numbers = workspace.join("numbers.txt");
    if numbers.symlink_metadata().is_ok() {
        fs::remove_file(&numbers).context("cannot delete the old numbers.txt")?;
    }
    let printed = Program::start(python, workspace, Stdio::null())?.finish().await?;
    ensure!(numbers.is_file(), "it wrote no numbers.txt");
    let written = files::read_text(&numbers, MAX_OUTPUT_BYTES)?;
    ensure!(
        written.lines().eq(["1", "2", "3", "4", "5"]),
        "numbers.txt holds {:?}",
        shorten(&written, 80)
    );
    ensure!(printed.iter().any(|line| line == "15"), "no line of its output is 15");
    Ok("wrote 1 to 5 and printed 15".to_owned())
}

async fn multi_file_package(python: &[OsString], workspace: &Path) -> Result<String> {
    let greets = async || -> Result<bool> {
        let printed = Program::start(python, workspace, Stdio::null())?.finish().await?;
        Ok(printed.iter().any(|line| line.contains("Hello, World!")))
    };
    ensure!(greets().await?, "it did not print \"Hello, World!\"");
    // The greeting must come from a package, so it must fail once the folders are deleted.
    for entry in fs::read_dir(workspace)?.flatten() {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if entry.file_type()?.is_dir() && !is_hidden {
            fs::remove_dir_all(entry.path())?;
        }
    }
    ensure!(!greets().await.unwrap_or(false), "main.py greets without any package");
    Ok("greeted World through a package".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GAME: &str = "import random\nsecret = random.randint(1, 100)\nwhile True:\n  \
        guess = int(input('Guess: '))\n  if guess == secret:\n    print('Correct')\n    break\n  \
        print('Too high' if guess > secret else 'Too low')\n";
    const SUM: &str = "with open('numbers.txt', 'w') as f:\n  f.write('1\\n2\\n3\\n4\\n5\\n')\n\
        print(sum(map(int, open('numbers.txt'))))\n";
    const GREET: &str = "from app.words import greet\nprint(greet('World'))\n";

    async fn verdict(task: Task, main: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let module = "def greet(name):\n  return 'Hello, ' + name + '!'\n";
        let stale = "1\n2\n3\n4\n5\n";
        for (path, text) in [("main.py", main), ("app/words.py", module), ("numbers.txt", stale)] {
            files::replace(&folder.path().join(path), text).unwrap();
        }
        let judged = judge(task, &[python().unwrap().into()], folder.path()).await;
        judged.map_or_else(|error| error.to_string(), |_| "pass".to_owned())
    }

    #[tokio::test]
    async fn each_checker_accepts_a_right_program_and_rejects_wrong_ones() {
        use Task::{FileIoScript, GuessingGame, MultiFilePackage};
        for (task, right, from, to, expected) in [
            (GuessingGame, GAME, "", "", "pass"),
            (GuessingGame, GAME, ">", "<", "the guess 0 was not too low"),
            (GuessingGame, GAME, "==", "!=", "the guess 0 was not too low"),
            (GuessingGame, GAME, "random.randint(1, 100)", "50", "the secret was 50 in all"),
            (GuessingGame, GAME, "break", "continue", "main.py ended with"),
            (GuessingGame, GAME, "'Too low'", "'No'", "the guess 0 got the answer"),
            (FileIoScript, SUM, "", "", "pass"),
            (FileIoScript, SUM, SUM, "print(15)", "it wrote no numbers.txt"),
            (FileIoScript, SUM, "'1", "'0\\n1", "numbers.txt holds"),
            (FileIoScript, SUM, "sum", "max", "no line of its output is 15"),
            (FileIoScript, SUM, SUM, "while True: print(15)", "main.py ended with"),
            (MultiFilePackage, GREET, "", "", "pass"),
            (MultiFilePackage, GREET, "World", "Name", "it did not print"),
            (MultiFilePackage, GREET, GREET, "print('Hello, World!')", "main.py greets without"),
        ] {
            let verdict = verdict(task, &right.replacen(from, to, 1)).await;
            assert!(verdict.starts_with(expected), "{from} -> {to}: {verdict}");
        }
    }
}
