//! Follows `docs/tutorial.md` from top to bottom, with the demo app as the reader's app.
//!
//! - A `yaml` block is saved under the path in its first line. A workflow's commands are also run.
//! - An `sh` block is run. It must exit with 0, or as its comment `# exits with N` says.
//! - A `text` block shows lines that the block before it prints. `…` stands for any text.

use regex::Regex;

use super::markdown::{CodeBlock, Page};
use crate::support::sandbox::{Finish, Sandbox};
use crate::support::todo::TodoApp;

const ADDRESS_ON_THE_PAGE: &str = "http://127.0.0.1:8767";
const START_THE_APP: &str = "jev-todo --quiet\n";

/// The reader's project and terminals.
struct Reader {
    sandbox: Sandbox,
    /// The app in the second terminal. It has a free port, so that tests can run side by side.
    app: Option<TodoApp>,
    address: String,
    /// The `export` lines so far, which a terminal would remember.
    exports: String,
    last_output: String,
}

impl Reader {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        // The binaries are already built, and `scripts/check-install` tests their installation.
        sandbox.install_program("cargo", "#!/bin/sh\n[ \"$1\" = install ]\n");
        let jev_qa = env!("CARGO_BIN_EXE_jev-qa");
        sandbox.install_program("jev-qa", &format!("#!/bin/sh\nexec '{jev_qa}' \"$@\"\n"));
        Self {
            sandbox,
            app: None,
            address: ADDRESS_ON_THE_PAGE.to_owned(),
            exports: String::new(),
            last_output: String::new(),
        }
    }

    fn follow(&mut self, block: &CodeBlock) {
        let text = block.text.replace(ADDRESS_ON_THE_PAGE, &self.address);
        match block.language.as_str() {
            "sh" if text == START_THE_APP => self.start_app(),
            "sh" => self.run(&block.place, &text),
            "text" => self.expect_output(&block.place, &text),
            "yaml" => self.save(&block.place, &text),
            other => panic!("{}: this test cannot follow a `{other}` block", block.place),
        }
    }

    fn start_app(&mut self) {
        let app = TodoApp::healthy();
        self.address = app.url.clone();
        // When `--serve` starts the app later, it must listen on the same port.
        let port = app.url.rsplit(':').next().unwrap();
        let jev_todo = env!("CARGO_BIN_EXE_jev-todo");
        let script = format!("#!/bin/sh\nexec '{jev_todo}' --port {port} \"$@\"\n");
        self.sandbox.install_program("jev-todo", &script);
        self.app = Some(app);
    }

    fn run(&mut self, place: &str, commands: &str) {
        if commands.contains("--serve") {
            // The page tells the reader to stop the app first.
            self.app = None;
        }
        let expected_code = commands
            .split_once("# exits with ")
            .map_or(0, |(_, code)| code.trim().parse().unwrap());
        let script = format!("{}{commands}", self.exports);
        let finished = self.sandbox.command("/bin/sh").args(["-ec", &script]).finish();
        assert_eq!(finished.code, Some(expected_code), "{place}:\n{}", finished.stderr);
        self.last_output = finished.stdout + &finished.stderr;
        for line in commands.lines().filter(|line| line.starts_with("export ")) {
            self.exports.extend([line, "\n"]);
        }
    }

    fn expect_output(&self, place: &str, shown: &str) {
        let output = without_durations(&self.last_output);
        let mut printed = output.lines();
        for line in without_durations(shown).lines() {
            let pattern = format!("^{}$", regex::escape(line).replace('…', ".*"));
            let pattern = Regex::new(&pattern).unwrap();
            let is_printed = printed.any(|printed| pattern.is_match(printed));
            assert!(is_printed, "{place} shows\n{line}\nbut the output is\n{output}");
        }
    }

    fn save(&mut self, place: &str, text: &str) {
        let path = text.lines().next().and_then(|line| line.strip_prefix("# "));
        let path = path.unwrap_or_else(|| panic!("{place}: put the file's path in a comment"));
        self.sandbox.write(path, text);
        if path.starts_with(".github/") {
            self.run_workflow(place, text);
        }
    }

    /// Runs the workflow's commands with only the variables that it sets, as a CI job would.
    fn run_workflow(&mut self, place: &str, workflow: &str) {
        self.exports = "export CI=true GITHUB_ACTIONS=true\n".to_owned();
        for variable in Regex::new(r"(?m)^ +([A-Z_]+): (.+)$").unwrap().captures_iter(workflow) {
            self.exports += &format!("export {}='{}'\n", &variable[1], &variable[2]);
        }
        for command in workflow.lines().filter_map(|line| line.trim().strip_prefix("- run: ")) {
            self.run(place, command);
        }
    }
}

fn without_durations(text: &str) -> String {
    Regex::new(r"\b[\d.]+ m?s\)").unwrap().replace_all(text, "TIME)").into_owned()
}

#[test]
fn the_tutorial_works_as_it_is_written() {
    let mut reader = Reader::new();
    for block in &Page::read("docs/tutorial.md").blocks {
        reader.follow(block);
    }
    // The last run is that of the CI job.
    let report: serde_json::Value =
        serde_json::from_str(&reader.sandbox.read("artifacts/report.json")).unwrap();
    assert_eq!(report["verdict"], "pass");
    assert_eq!(report["scenarios"][0]["cleanup_status"], "done");
}
