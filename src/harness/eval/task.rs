//! The tasks that `jev eval` gives an author, with their prompts and limits.

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Task {
    /// A loop that reads guesses and answers each
    GuessingGame,
    /// Two functions that write and read a file
    FileIoScript,
    /// A package and a script that imports it
    MultiFilePackage,
}

pub(super) struct Description {
    pub(super) stage: &'static str,
    pub(super) prompt: &'static str,
    pub(super) turns: u32,
    pub(super) requests: u32,
    pub(super) minutes: u64,
}

impl Task {
    pub(super) fn description(self) -> Description {
        match self {
            Self::GuessingGame => Description {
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
