//! The interactive session, in a tmux server of the test's own.

use super::*;
use crate::support::sandbox::prerequisite;

struct Tmux<'a>(&'a Sandbox);

impl Tmux<'_> {
    fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = self.0.command("tmux");
        tmux.args(["-u", "-S"]).arg(self.0.temp().join("tmux")).args(arguments).finish().stdout
    }

    fn screen(&self) -> String {
        self.run(&["capture-pane", "-p"])
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        eventually(text, || self.screen().contains(text));
    }

    fn enter(&self, line: &str) {
        self.run(&["send-keys", "-l", line, ";", "send-keys", "Enter"]);
    }

    /// A line that is begun as a question appears is no answer, so this waits as a reader would.
    fn answer(&self, question: &str, line: &str) {
        self.wait_for(question);
        std::thread::sleep(Duration::from_millis(400));
        self.enter(line);
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        eprintln!("{}", self.screen());
        self.run(&["kill-server"]);
    }
}

#[test]
fn a_person_refuses_a_command_answers_a_question_and_takes_the_work_back() {
    if !prerequisite(which::which("tmux").is_ok(), "tmux") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("../keep/file", "kept");
    sandbox.write("old/notes", "my notes\n");
    sandbox.write("tidy.sh", "rm ../keep/file");
    let mut after_refusal = shell("rm -rf old");
    after_refusal["expect"] = "the user said no: that is mine".into();
    script(&sandbox, &[shell("sh tidy.sh"), after_refusal, shell("rm -r old"), finish()]);
    let tmux = Tmux(&sandbox);
    tmux.run(&["new-session", "-d", "-x", "99", "-y", "70", env!("CARGO_BIN_EXE_jev")]);
    tmux.wait_for("Describe a task");
    tmux.enter("tidy up");
    tmux.answer("the sandbox seems to have stopped it", "n that is mine");
    tmux.answer("always covers: rm -rf old", "wait");
    tmux.wait_for("your update joins the next turn");
    assert!(sandbox.path("old").exists());
    tmux.enter("n");
    tmux.answer("always covers: rm -r old", "y");
    tmux.wait_for("deleted old/notes");
    tmux.wait_for("Enter sends");
    tmux.enter("/diff");
    tmux.wait_for("-my notes");
    tmux.enter("/undo");
    tmux.wait_for("restored old/notes");
    assert_eq!([sandbox.read("old/notes"), sandbox.read("../keep/file")], ["my notes\n", "kept"]);
}
