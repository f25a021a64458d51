//! A Chrome that `jev-qa` did not start.

use crate::support::process::Running;
use crate::support::sandbox::{Sandbox, full_chrome};

/// A Chrome with a debugging port, as a person or a Grid's node would start it.
pub struct OutsideChrome {
    pub url: String,
    pub socket: String,
    _process: Running,
}

impl OutsideChrome {
    pub fn start(sandbox: &Sandbox, first_page: &str) -> Self {
        let profile = sandbox.home().join("profile");
        let chrome = full_chrome().expect("a full Chrome is needed; scripts/test installs it");
        let mut command = sandbox.command(chrome);
        command.env("TMPDIR", sandbox.home());
        command.args(["--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-port=0"]);
        command.args(["--disable-background-networking", "--no-proxy-server"]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.arg(format!("--user-data-dir={}", profile.display())).arg(first_page);
        let mut process = Running::start(&mut command);
        let announced = || std::fs::read_to_string(profile.join("DevToolsActivePort"));
        process.wait_until("Chrome's port", |_| {
            announced().is_ok_and(|text| text.lines().count() == 2)
        });
        let announced = announced().unwrap();
        let (port, path) = announced.trim().split_once('\n').unwrap();
        let url = format!("http://127.0.0.1:{port}");
        Self { url, socket: format!("ws://127.0.0.1:{port}{path}"), _process: process }
    }
}
