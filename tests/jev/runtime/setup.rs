//! Settings, keys and transports: which server is asked, and with which key.

use serde_json::{Value, json};

use super::{Feed, World, assert_has, place_sample};
use crate::support::sandbox::{Finish, Sandbox, prerequisite};
use crate::support::system_one::KEY;

const ASK: [&str; 3] = ["decide", "--true", "It is"];

fn doctor(sandbox: &Sandbox) -> Value {
    sandbox.jev().args(["doctor", "--json"]).finish().expect_code(0).json()
}

fn last_key(world: &World) -> Option<String> {
    let header = world.server.requests().pop().unwrap().headers.remove("authorization")?;
    Some(header.replace("Bearer ", ""))
}

#[test]
fn setup_changes_only_what_is_named_and_a_bad_value_changes_nothing() {
    let sandbox = Sandbox::new();
    let setup = |arguments: &[&str]| sandbox.jev().arg("setup").args(arguments).finish();
    assert_eq!(doctor(&sandbox)["enabled"], false);
    setup(&["--non-interactive", "--daily-budget", "25", "--key-env", "MY_KEY"]).expect_code(0);
    setup(&["--timezone", "Asia/Tokyo"]).expect_code(0);
    for (arguments, reason) in [
        (["--daily-budget", "-1"], "from 0 to"),
        (["--timezone", "Mars/Base"], "unknown time zone"),
        (["--key-env", "ts_private"], "never the key"),
        (["--base-url", "http://me:private@localhost"], "without a user"),
        (["--transport", "self-hosted"], "needs an address"),
        (["--workspace", "absent"], "absent is not a folder"),
        (["--selection-mode", "select"], "needs --selection-profile"),
    ] {
        let error = setup(&arguments).expect_code(2).stderr;
        assert!(error.contains(reason) && !error.contains("private"), "{error}");
    }
    let status = doctor(&sandbox);
    assert_eq!(
        [&status["enabled"], &status["budget"]["daily_limit_usd"]],
        [&json!(true), &json!(25.0)]
    );
    assert_eq!(
        [&status["budget"]["timezone"], &status["credential"]["variable"]],
        ["Asia/Tokyo", "MY_KEY"]
    );
}

#[test]
fn stored_settings_of_each_version_open_and_a_newer_one_is_refused() {
    let sandbox = Sandbox::new();
    for (sample, zone) in
        [("settings-1.json", "America/New_York"), ("settings-2.json", "Europe/Paris")]
    {
        place_sample(&sandbox, sample, "config.json");
        let status = doctor(&sandbox);
        let found = [
            &status["enabled"],
            &status["budget"]["timezone"],
            &status["budget"]["daily_limit_usd"],
        ];
        assert_eq!(found, [&json!(true), &json!(zone), &json!(0.5)]);
    }
    std::fs::write(sandbox.home().join("jev/config.json"), r#"{"version": 3}"#).unwrap();
    assert_has(&sandbox.jev().arg("doctor").finish().expect_code(2).stderr, "newer jev");
}

#[test]
fn each_transport_has_its_own_key_and_borrows_none() {
    let variables =
        ["TYPESAFE_API_KEY", "AI_GATEWAY_API_KEY", "OPENROUTER_API_KEY", "JEV_SELF_HOSTED_API_KEY"];
    let expected = [
        ("typesafe", "/v1/systemone", "jev-1.13.0"),
        ("vercel", "/v1/evaluate", "typesafe-ai/jev-1.13.0"),
        ("openrouter", "/v1/systemone", "typesafe/jev-1.13"),
        ("self-hosted", "/v1/systemone", "jev-1.13.0"),
    ];
    for (own, (transport, path, model)) in variables.into_iter().zip(expected) {
        let world = World::answering(1.0);
        world.setup(&["--transport", transport, "--base-url", &world.server.url()]);
        let ask = || {
            let mut command = world.sandbox.jev();
            command.args(ASK).envs(variables.map(|name| (name, format!("key-of-{name}"))));
            command
        };
        ask().feed("text");
        let request = &world.server.requests()[0];
        assert_eq!((request.path.as_str(), &request.body["model"]), (path, &json!(model)));
        assert_eq!(last_key(&world), Some(format!("key-of-{own}")));
        let asks_for_no_retention =
            request.body["providerOptions"]["gateway"]["zeroDataRetention"] == true;
        assert_eq!(asks_for_no_retention, transport == "vercel");
        let ended = ask().env(own, "${UNSET}").feed("text");
        if transport == "self-hosted" {
            assert_eq!((ended.code, last_key(&world)), (Some(0), None));
        } else {
            assert!(ended.stderr.contains(own) && world.calls() == 1, "{ended:?}");
        }
    }
}

#[test]
fn a_projects_server_gets_only_the_projects_key() {
    let (project, real) = (World::answering(1.0), World::answering(1.0));
    let ask = || {
        let mut command = project.sandbox.jev();
        command.args(ASK).env("TYPESAFE_API_KEY", KEY);
        command
    };
    let address = format!("TYPESAFE_BASE_URL={}\n", project.server.url());
    project.sandbox.write(".env", &address);
    ask().feed("text").expect_code(0);
    assert_eq!(last_key(&project), None);
    project.sandbox.write(".env", address + "TYPESAFE_API_KEY=from-the-file\n");
    ask().feed("text").expect_code(0);
    assert_eq!(last_key(&project).as_deref(), Some("from-the-file"));
    ask().env("TYPESAFE_BASE_URL", real.server.url()).feed("text").expect_code(0);
    assert_eq!((last_key(&real).as_deref(), project.calls()), (Some(KEY), 2));
}

#[test]
fn doctor_sends_only_when_live() {
    let world = World::answering(1.0);
    let report =
        |live: &[&str]| world.jev(&["doctor", "--json"]).args(live).finish().expect_code(0).json();
    assert_eq!(
        (report(&[])["authenticated"].clone(), world.server.connections()),
        (json!(false), 0)
    );
    assert_eq!((report(&["--live"])["authenticated"].clone(), world.calls()), (json!(true), 1));
    world.sandbox.jev().args(["doctor", "--live"]).finish().expect_code(2);
}

#[test]
fn doctor_reports_the_browser_or_why_there_is_none() {
    let sandbox = Sandbox::new();
    sandbox.install_program("my-chrome", "#!/bin/sh\n");
    for (name, field) in [("my-chrome", "path"), ("absent-chrome", "error")] {
        let mut doctor = sandbox.jev();
        let report =
            doctor.args(["doctor", "--json"]).env("JEV_QA_CHROME_EXECUTABLE", name).finish();
        assert_has(report.expect_code(0).json()["chrome"][field].to_string(), name);
    }
}

/// The test starts a session bus and a keyring of its own, inside the sandbox.
#[cfg(all(target_os = "linux", feature = "keyring"))]
#[test]
fn a_key_goes_into_the_keyring_and_never_into_a_file() {
    let world = World::answering(1.0);
    let no_bus = format!("unix:path={}", world.sandbox.temp().join("absent").display());
    let mut login = world.sandbox.jev();
    let ended = login.arg("login").env("DBUS_SESSION_BUS_ADDRESS", no_bus).feed(KEY);
    assert_has(&ended.expect_code(2).stderr, "environment variable instead");

    let tools = ["dbus-run-session", "gnome-keyring-daemon"];
    if !prerequisite(tools.iter().all(|tool| which::which(tool).is_ok()), "gnome-keyring") {
        return;
    }
    let script = r#"
        printf unlock | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
        trap "kill $!" EXIT
        until dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames |
            grep -q org.freedesktop.secrets; do kill -0 $! || exit 1; sleep 0.05; done
        set -e
        "$0" login; "$0" auth status; echo text | "$0" decide --true a; "$0" guard ls >/dev/null
        "$0" logout; "$0" auth status || true"#;
    let mut session = world.sandbox.command("dbus-run-session");
    session.args(["--", "sh", "-c", script, env!("CARGO_BIN_EXE_jev")]);
    session
        .env("XDG_RUNTIME_DIR", world.sandbox.temp())
        .env("TYPESAFE_BASE_URL", world.server.url());
    let printed = session.feed(format!("{KEY}\n")).expect_code(0).stdout;
    assert_has(&printed, "key: saved in the OS keyring\n1.00\n");
    assert_has(&printed, "key: none");
    assert_eq!((world.calls(), last_key(&world).as_deref()), (2, Some(KEY)));
    let mut search = world.sandbox.command("grep");
    search.args(["-r", KEY]).arg(world.sandbox.home()).finish().expect_code(1);
}

#[test]
fn jev_qa_and_its_completions_are_inside_jev() {
    let sandbox = Sandbox::new();
    assert_has(
        &sandbox.jev().args(["qa", "--help"]).finish().expect_code(0).stdout,
        "Usage: jev qa",
    );
    sandbox.jev().args(["qa", "--nonsense"]).finish().expect_code(3);
    let script = sandbox.jev().args(["completions", "fish"]).finish().expect_code(0).stdout;
    assert!(
        script.contains("daily-budget")
            && script.lines().any(|l| l.contains("qa") && l.contains("verbose"))
    );
}
