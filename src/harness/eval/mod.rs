//! A fixed ladder of small tasks, each judged by code that runs what the author wrote.

mod check;
mod record;

use std::path::Path;

use anyhow::Result;
use serde_json::json;

pub(crate) use self::record::{Record, compare, load, save};
use super::{Builder, Journals};
use crate::Deadline;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Task {
    /// A loop that reads guesses and answers each
    GuessingGame,
    /// Two functions that write and read a file
    FileIoScript,
    /// A package and a script that imports it
    MultiFilePackage,
}

struct Description {
    name: &'static str,
    stage: &'static str,
    prompt: &'static str,
    turns: u32,
    requests: u32,
    minutes: u64,
}

impl Task {
    fn description(self) -> Description {
        match self {
            Self::GuessingGame => Description {
                name: "guessing-game",
                stage: "control-flow",
                prompt: "Create `main.py`, a guessing game. It picks a secret number from 1 to 100 \
                    with the random module. In a loop it reads a guess with input() and prints \
                    only \"Too high\", \"Too low\" or \"Correct\". It ends after a correct guess. \
                    Verify it with `python3 -m py_compile main.py`.",
                turns: 50,
                requests: 2_000,
                minutes: 15,
            },
            Self::FileIoScript => Description {
                name: "file-io-script",
                stage: "functions",
                prompt: "Create `main.py` with two functions. One writes the numbers 1 to 5 to \
                    \"numbers.txt\", one on each line. The other reads the numbers back as \
                    integers and returns their sum. Call both and print the sum. Run it with \
                    python3 and see that it prints 15.",
                turns: 50,
                requests: 3_000,
                minutes: 20,
            },
            Self::MultiFilePackage => Description {
                name: "multi-file-package",
                stage: "modules",
                prompt: "Create a Python package with one module. The module has a function to \
                    greet a name, which returns `'Hello, ' + name + '!'`. Beside the package, \
                    `main.py` imports that function and prints its greeting for \"World\". Run it \
                    with python3.",
                turns: 60,
                requests: 4_000,
                minutes: 25,
            },
        }
    }
}

/// What a record says of the settings that it was made under.
pub(crate) struct Conditions {
    pub(crate) search_width: usize,
    pub(crate) commit: Option<String>,
}

/// Runs a task in a temporary workspace and judges it. Only its journal, under `folder`, is kept.
pub(crate) async fn run(
    task: Task,
    mut builder: Builder,
    folder: &Path,
    conditions: &Conditions,
    deadline: &Deadline,
) -> Result<Record> {
    let Description { name, stage, prompt, turns, requests, minutes } = task.description();
    let python = check::python()?;
    let workspace = tempfile::tempdir()?;
    (builder.workspace, builder.yes) = (workspace.path().to_owned(), true);
    builder.journals = Journals::Folder(folder.join("journals").join(name));
    let limits = [
        ("max_turns", json!(turns)),
        ("max_requests", json!(requests)),
        ("timeout_seconds", json!(minutes * 60)),
    ];
    for (key, limit) in limits {
        let given = &mut builder.overrides["session"][key];
        if given.is_null() {
            *given = limit;
        }
    }
    let harness = builder.build()?;
    // A missing key is a mistake in the set-up, and no result of the author's.
    harness.core.author.check(&harness.core)?;
    let result = harness.run(prompt, deadline).await;
    let (core, root) = (&harness.core, harness.core.workspace.root());
    core.checkpoints.discard();
    let mut words = core.launcher.confinement(&core.survey(), false, &[], root)?;
    words.push(python.into());
    let verdict = deadline.run(check::judge(task, &words, root)).await?;
    Ok(Record {
        task: name.to_owned(),
        stage: stage.to_owned(),
        author: harness.core.author.name().to_owned(),
        advisor: harness.core.advisor(),
        status: result.status,
        summary: result.summary,
        check: verdict.into(),
        turns: result.turns,
        requests: result.usage.requests(),
        input_tokens: result.usage.llm.input_tokens + result.usage.jev.input_tokens,
        duration_ms: result.duration_ms,
        search_width: conditions.search_width,
        run_id: result.run_id,
        commit: conditions.commit.clone(),
        started_at: result.started_at,
    })
}
