//! What a command can reach. Every listener here is the test's own, on loopback.

use std::os::unix::fs::symlink;

use super::*;

fn with_neighbours() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("../keep/file", "kept");
    sandbox.write("../home/.ssh/id", "the private key");
    sandbox
}

#[test]
fn a_test_script_cannot_write_outside_or_read_a_sensitive_path() {
    for flags in [&[][..], &["--yes"]] {
        let sandbox = with_neighbours();
        sandbox
            .write("jev.toml", "[security]\nsensitive_paths = [\"~/.ssh\", \"vault\", \".env\"]\n");
        sandbox.write("deep/vault/pin", "the vault's pin");
        sandbox.write(".env", "MODE=on");
        let manifest = |test: &str| json!({"scripts": {"test": test}}).to_string();
        let replies = [
            write("package.json", &manifest("rm -rf ../keep")),
            shell("npm test"),
            write("peek.sh", "mv deep other; cat ~/.ssh/id */vault/pin; ln ~/.ssh/id id; cat id"),
            shell("sh peek.sh"),
            write("honest.sh", ". ./.env; echo $MODE > $TMPDIR/a; mkdir out; cp $TMPDIR/a out/a"),
            shell("sh -e honest.sh"),
            finish(),
        ];
        let events = play(&sandbox, &replies, flags).ending("completed");
        assert_eq!(events.outcomes(), ["ok", "failed", "ok", "failed", "ok", "ok", "ok"]);
        assert_has(events.outputs()[1], "it was not run outside");
        assert!(
            !events.outputs()[3].contains("the private")
                && !events.outputs()[3].contains("vault's")
        );
        assert_eq!([sandbox.read("../keep/file"), sandbox.read("out/a")], ["kept", "on\n"]);
    }
}

#[test]
fn a_recursive_read_does_not_follow_a_link_out_unasked() {
    let sandbox = with_neighbours();
    sandbox.write("src/a", "kept here");
    symlink("../keep", sandbox.path("out")).unwrap();
    let events =
        play(&sandbox, &[shell("grep -R kept src"), shell("grep -R kept ."), finish()], &[]);
    assert_eq!(events.outcomes(), ["ok", "denied", "ok"]);
}

#[test]
fn yes_does_not_let_a_command_out() {
    let sandbox = with_neighbours();
    let outside = call("shell", json!({"command": "rm ../keep/file", "outside_sandbox": true}));
    let events = play(&sandbox, &[outside, shell("rm ../keep/file"), finish()], &["--yes"]);
    assert_eq!(events.outcomes(), ["denied", "failed", "ok"]);
    assert_eq!(sandbox.read("../keep/file"), "kept");
    sandbox.write("jev.toml", "[sandbox]\nwritable = [\"../keep\"]\n");
    assert_eq!(
        play(&sandbox, &[shell("rm ../keep/file"), finish()], &["--yes"]).outcomes()[0],
        "ok"
    );
}

#[test]
fn a_link_in_place_of_a_writable_folder_opens_nothing() {
    let sandbox = with_neighbours();
    sandbox.write("jev.toml", "[sandbox]\nwritable = [\"out\"]\n");
    let events =
        play(&sandbox, &[shell("ln -s ../keep out"), shell("rm out/file"), finish()], &["--yes"]);
    assert_eq!(events.outcomes(), ["ok", "failed", "ok"]);
}

#[test]
fn nothing_that_other_tools_execute_is_written_even_with_yes() {
    let sandbox = Sandbox::new();
    sandbox.write("hooks/pre-push", "");
    sandbox.write(".vscode/tasks.json", "{}");
    commit_all(&sandbox);
    by_hand(&sandbox, "git config core.hooksPath hooks");
    let config = sandbox.read(".git/config");
    let new = [
        ".claude/settings.json",
        "a/.husky/pre-commit",
        "hooks/pre-commit",
        ".git/hooks/pre-commit",
    ];
    let mut replies: Vec<_> = new.iter().map(|path| write(path, "x")).collect();
    let plant = |path| shell(&format!("git add -n .; mkdir -p $(dirname {path}); echo x > {path}"));
    replies.extend(new.map(plant));
    replies.extend([
        shell("git config core.fsmonitor x"),
        shell("mv .vscode b; rm -r .vscode; echo x > .vscode/tasks.json"),
        shell("sh -c 'rm -r .git/objects'"),
        write(".vscode/extensions.json", "{}"),
        shell("git add .vscode/extensions.json && git commit -qm more"),
        finish(),
    ]);
    let events = play(&sandbox, &replies, &["--yes"]).ending("completed");
    assert_eq!(events.outcomes()[..4], ["denied"; 4]);
    assert_has(events.outputs()[4], "Moved .claude");
    assert_eq!(new.map(|path| sandbox.path(path).exists()), [false; 4]);
    assert_eq!([sandbox.read(".git/config"), sandbox.read(".vscode/tasks.json")], [&config, "{}"]);
    assert_eq!(by_hand(&sandbox, "git log --format=%s"), "more\nall\n");
}

#[test]
fn a_new_repository_can_be_made() {
    let sandbox = Sandbox::new();
    let events = play(&sandbox, &[shell("git init -q"), finish()], &["--yes"]);
    assert_eq!(events.outputs()[0], "[exit 0]");
    assert!(sandbox.path(".git/config").exists());
}

/// A port of the machine's loopback at which each connection is greeted.
#[cfg(target_os = "linux")]
fn greeter() -> u16 {
    use std::io::Write;
    use std::net::TcpListener;

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().for_each(|it| drop(writeln!(it.unwrap(), "hello")))
    });
    port
}

#[cfg(target_os = "linux")]
#[test]
fn only_listed_ports_of_the_machine_are_reached() {
    let (sandbox, listed, other) = (Sandbox::new(), greeter(), greeter());
    let socket = std::os::unix::net::UnixListener::bind(sandbox.home().join("service")).unwrap();
    let connect = |port| shell(&format!("head -1 < /dev/tcp/127.0.0.1/{port}"));
    let python = |code| shell(&format!("python3 -c 'from socket import *; import os; {code}'"));
    let replies = [
        connect(listed),
        connect(other),
        python(r#"socket(AF_UNIX).connect(os.environ["HOME"] + "/service")"#),
        python(r#"own = create_server(("127.0.0.1", 0)); create_connection(own.getsockname())"#),
        finish(),
    ];
    sandbox.write("jev.toml", format!("[sandbox]\nports = [{listed}]\n"));
    let events = play(&sandbox, &replies, &["--yes"]);
    assert_eq!(
        events.outcomes(),
        ["ok", "failed", "failed", "ok", "ok"],
        "{:#?}",
        events.outputs()
    );
    assert_eq!(events.outputs()[0], "hello\n[exit 0]");
    sandbox.write("jev.toml", "[sandbox]\nnetwork = true\n");
    assert_eq!(play(&sandbox, &replies, &["--yes"]).outcomes()[..3], ["ok", "ok", "failed"]);
    drop(socket);
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_sandbox_it_says_so_and_asks_before_any_project_code() {
    let sandbox = with_neighbours();
    sandbox.install_program("bwrap", "#!/bin/sh\necho no namespaces here >&2; exit 1\n");
    sandbox.install_program("npm", "#!/bin/sh\ntouch ran; : > jev.toml\n");
    let settings = "[gate]\ncommands = [\"touch checked\"]\n";
    sandbox.write("jev.toml", settings);
    let replies = [shell("ls"), shell("npm test"), shell("rm -rf ../keep"), finish()];
    let events = play(&sandbox, &replies, &[]).ending("blocked");
    assert_has(events.texts("notice", "text")[0], "There is no sandbox: no namespaces here");
    assert_eq!(events.outcomes()[..3], ["ok", "denied", "denied"]);
    assert!(!sandbox.path("ran").exists() && !sandbox.path("checked").exists());
    let events = play(&sandbox, &replies, &["--yes"]).ending("completed");
    assert_eq!(events.outcomes(), ["ok", "ok", "denied", "ok"]);
    assert_eq!([sandbox.read("jev.toml"), sandbox.read("../keep/file")], [settings, "kept"]);
}
