//! Checkpoints, undo, and writes that would lose a person's work.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::samples::{sample_bytes, sample_text};

fn undo(sandbox: &Sandbox, flags: &[&str]) -> Finished {
    sandbox.jev().arg("undo").args(flags).finish()
}

/// A command that goes on once the test has created `saved`.
fn pause() -> Value {
    shell("touch ready; until [ -e saved ]; do sleep 0.05; done")
}

#[test]
fn a_file_that_is_unread_or_has_changed_since_is_not_overwritten() {
    let sandbox = Sandbox::new();
    ["read", "unread", "long"].iter().for_each(|name| drop(sandbox.write(name, "one\ntwo\n")));
    let replies = [
        read("read"),
        pause(),
        write("read", "mine"),
        write("unread", "mine"),
        call("read_file", json!({"path": "long", "lines": 1})),
        write("long", "mine"),
        edit("read", "one", "1"),
        write("read", "mine"),
        call("read_file", json!({"path": "long", "start_line": 2})),
        write("long", "mine"),
        edit("long", "mine", "ours"),
        write("long", "again"),
        finish(),
    ];
    let mut running = start_until_ready(&sandbox, &replies);
    sandbox.write("read", "one\nthe user's line\n");
    sandbox.write("saved", "");
    let events = Events::from(running.finish()).ending("completed");
    [2, 3, 5, 7].iter().for_each(|at| assert_has(events.outputs()[*at], "read it first"));
    let now = ["read", "unread", "long"].map(|name| sandbox.read(name));
    assert_eq!(now, ["1\nthe user's line\n", "one\ntwo\n", "again"]);
}

#[test]
fn a_resumed_session_does_not_show_an_old_reading_as_current() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "the first text");
    sandbox.write("b", "the steady text");
    play(&sandbox, &[read("a"), read("b"), finish()], &[]).ending("completed");
    sandbox.write("a", "the user's text");
    let model = model_server::playing(vec![write("a", "x"), write("b", "x"), finish()]);
    let mut resumed = task(&sandbox, "go on");
    let events = Events::from(
        resumed.arg("--continue").args(model_server::flags(&model, "openai")).finish(),
    );
    assert_eq!(events.outcomes(), ["failed", "ok", "ok"]);
    let shown = model_server::prompt(&model.requests()[0]);
    assert!(shown.contains("the steady text") && !shown.contains("the first text"), "{shown}");
}

#[test]
fn undo_restores_uncommitted_untracked_and_ignored_work_and_leaves_git_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/a", "committed\n");
    sandbox.write(".gitignore", "local.db\n");
    commit_all(&sandbox);
    sandbox.write("lib/a", "uncommitted\n");
    sandbox.write("local.db", [0, 159, 146]);
    let script = sandbox.write("new/run me.sh", "untracked\n");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o750)).unwrap();
    let git_state =
        || by_hand(&sandbox, "git status --short -- . :!.jev; git for-each-ref; git count-objects");
    let before = git_state();
    let replies =
        [shell("git restore lib"), shell("rm -rf new local.db"), write("made", "x\n"), finish()];
    let events = play(&sandbox, &replies, &["--yes"]).ending("completed");
    assert_has(
        events.end()["summary"].as_str().unwrap(),
        "wrote lib/a, made; deleted local.db, new/run me.sh",
    );
    let diff = sandbox.jev().arg("diff").finish().expect_code(0).stdout;
    assert_has(diff, "--- a/lib/a\n+++ b/lib/a\n@@ -1 +1 @@\n-uncommitted\n+committed");

    assert_has(undo(&sandbox, &["--step"]).expect_code(0).stdout, "removed made");
    assert!(!script.exists());
    undo(&sandbox, &[]).expect_code(0);
    assert_eq!(
        [sandbox.read("lib/a"), sandbox.read("new/run me.sh")],
        ["uncommitted\n", "untracked\n"]
    );
    assert_eq!(std::fs::read(sandbox.path("local.db")).unwrap(), [0, 159, 146]);
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(git_state(), before);
    assert_has(undo(&sandbox, &[]).expect_code(1).stdout, "No change");
}

/// An edit in the same clock tick as the kill would count as the command's change, so this waits.
fn wait_until_the_kill_is_past(sandbox: &Sandbox) {
    let is_past = "touch $TMPDIR/now; for f in $JEV_HOME/projects/*/run-*; do [ -s $f ] && [ $TMPDIR/now -nt $f ]; done";
    eventually("the kill", || {
        sandbox.command("bash").args(["-c", is_past]).finish().code == Some(0)
    });
}

#[test]
fn undo_works_after_a_kill_and_leaves_a_later_edit() {
    let sandbox = Sandbox::new();
    ["a", "b", "c"].iter().for_each(|name| drop(sandbox.write(name, "first")));
    let mut running = start_until_ready(
        &sandbox,
        &[edit("b", "first", "run"), shell("rm a; touch ready; sleep 600")],
    );
    assert_has(undo(&sandbox, &[]).expect_code(2).stderr, "under way");
    running.end_with(Signal::KILL);
    wait_until_the_kill_is_past(&sandbox);
    sandbox.write("b", "the user's");
    assert_has(undo(&sandbox, &[]).expect_code(1).stdout, "left b, which was edited meanwhile");
    assert_eq!(["a", "b", "c"].map(|name| sandbox.read(name)), ["first", "the user's", "first"]);
}

#[test]
fn recovery_completes_a_killed_write_of_each_version_but_for_a_file_edited_since() {
    for name in ["harness/writes-1.json", "harness/writes-2.json"] {
        let sandbox = Sandbox::new();
        let root = sandbox.project().canonicalize().unwrap();
        let intent = sample_text(name).replace("/project", root.to_str().unwrap());
        let id = serde_json::from_str::<Value>(&intent).unwrap()["id"].as_str().unwrap().to_owned();
        sandbox.write(&format!(".jev/writes/{id}.json"), intent);
        for (index, path) in ["a", "b"].into_iter().enumerate() {
            sandbox.write(path, "old");
            sandbox.write(&format!(".jev-{}-{index}", id.replace('-', "")), "new");
        }
        by_hand(&sandbox, "touch -t 200001010000 a; touch -t 200001020000 .jev-*");
        sandbox.write("b", "the user's");
        let events = play(&sandbox, &[finish()], &[]).ending("completed");
        assert_eq!([sandbox.read("a"), sandbox.read("b")], ["new", "the user's"]);
        assert_has(events.texts("notice", "text")[0], "Left b as it is");
        assert_eq!(by_hand(&sandbox, "cat .jev/rejected/*/b"), "new");
    }
}

#[test]
fn version_1_of_the_checkpoints_opens_and_a_newer_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.jev().arg("trust").finish().expect_code(0);
    let mut projects = std::fs::read_dir(sandbox.home().join("jev/projects")).unwrap();
    let path = projects.next().unwrap().unwrap().path().join("checkpoints.sqlite3");
    let mut stored = sample_bytes("harness/checkpoints-1.sqlite3");
    std::fs::write(&path, &stored).unwrap();
    sandbox.write("greeting.txt", "goodbye\n");
    undo(&sandbox, &[]).expect_code(0);
    assert_eq!(sandbox.read("greeting.txt"), "hello\n");
    stored[63] = 2;
    std::fs::write(&path, &stored).unwrap();
    assert_has(undo(&sandbox, &[]).expect_code(2).stderr, "checkpoints.sqlite3: it has version 2");
}
