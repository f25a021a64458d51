//! `jev rpc`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::*;

struct Editor {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Editor {
    fn open(sandbox: &Sandbox, replies: &[Value]) -> Self {
        script(sandbox, replies);
        let mut child = sandbox
            .jev()
            .args(["rpc", "--trust"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut editor =
            Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child };
        editor.next("ready");
        editor
    }

    fn next(&mut self, kind: &str) -> Value {
        let mut messages =
            self.lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages
            .find(|message| message["type"] == kind || message["type"] == "end")
            .filter(|found| found["type"] == kind)
            .unwrap()
    }

    fn send(&mut self, request: impl std::fmt::Display) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        self.next("response")
    }

    fn answer(&mut self, answer: &str) -> Value {
        let asked = self.next("approval");
        assert_eq!(
            self.send(json!({"type": "answer", "approval": asked["approval"], "answer": answer}))["ok"],
            true
        );
        asked["data"].clone()
    }

    fn prompt(&mut self) {
        assert_eq!(self.send(json!({"id": 7, "type": "prompt", "text": "go"}))["id"], 7);
    }

    fn close(mut self) {
        assert!(self.child.wait().unwrap().success());
    }
}

#[test]
fn an_editor_answers_updates_and_cancels() {
    let (sandbox, mut after_update) = (Sandbox::new(), shell("touch second"));
    after_update["expect"] = "use the other name".into();
    let replies =
        [shell("touch no"), shell("touch stale"), after_update, shell("touch third; sleep 600")];
    let mut editor = Editor::open(&sandbox, &replies);
    assert_eq!(editor.send("not json")["ok"], false);
    editor.prompt();
    assert_eq!(editor.answer("deny")["preview"], "touch no");
    let asked = editor.next("approval");
    assert_eq!(editor.send(json!({"type": "prompt", "text": "another"}))["ok"], false);
    editor.send(json!({"type": "update", "text": "use the other name"}));
    editor.send(json!({"type": "answer", "approval": asked["approval"], "answer": "allow"}));
    editor.answer("always");
    eventually("the condition", || sandbox.path("third").exists());
    editor.send(json!({"type": "cancel"}));
    assert_eq!(editor.next("end")["data"]["status"], "cancelled");
    assert_eq!(
        ["no", "stale", "second"].map(|name| sandbox.path(name).exists()),
        [false, false, true]
    );
    editor.close();
}

#[test]
fn a_person_can_accept_each_change_to_a_check() {
    let sandbox = Sandbox::new();
    sandbox.write("jev.toml", "[gate]\ncommands = [\"sh check.sh\"]\n");
    sandbox.write("check.sh", "false\n");
    let mut editor = Editor::open(
        &sandbox,
        &[write("check.sh", "exit 1\n"), shell("echo true > check.sh"), finish()],
    );
    editor.prompt();
    let asked = [editor.answer("always"), editor.answer("always"), editor.answer("allow")];
    assert_eq!(asked.each_ref().map(|asked| asked["changes_checks"] == true), [true, false, true]);
    assert_has(asked[2]["preview"].as_str().unwrap(), "-exit 1\n+true");
    assert_eq!(editor.next("end")["data"]["status"], "completed");
    editor.close();
}
