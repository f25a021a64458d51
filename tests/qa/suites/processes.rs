//! Watches and signals the processes that a test started.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub use crate::support::checks::eventually;
use crate::support::sandbox::{Finish, Finished, Sandbox};

pub fn signal(name: &str, process: &str) {
    let kill = ["-c", r#"kill -s "$0" -- "$1""#, name, process];
    assert!(Command::new("/bin/sh").args(kill).status().unwrap().success());
}

/// The processes whose arguments name something in this folder, as Chrome's name its profile.
pub fn working_in(folder: &Path) -> String {
    Command::new("pgrep").arg("-f").arg(folder).finish().stdout
}

/// A command that runs while the test goes on. Its output goes to files.
pub struct Running {
    child: Child,
    output: tempfile::TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| Stdio::from(File::create(output.path().join(name)).unwrap());
        let child = command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Self { child, output }
    }

    pub fn signal(&self, name: &str) {
        signal(name, &self.child.id().to_string());
    }

    /// Signals the process group of this command's one child.
    pub fn signal_chrome(&self, name: &str) {
        let child = Command::new("pgrep").args(["-P", &self.child.id().to_string()]).finish();
        signal(name, &format!("-{}", child.stdout.trim().parse::<u32>().unwrap()));
    }

    pub fn read(&self, stream: &str) -> String {
        std::fs::read_to_string(self.output.path().join(stream)).unwrap()
    }

    pub fn finish(&mut self) -> Finished {
        eventually("the command's end", || self.child.try_wait().unwrap().is_some());
        let code = self.child.wait().unwrap().code();
        Finished { code, stdout: self.read("stdout"), stderr: self.read("stderr") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal("TERM");
            let _ = self.child.wait();
        }
    }
}

/// A Chrome with a debugging port, as a person or a Grid's node would start it.
pub struct OutsideChrome {
    pub url: String,
    pub socket: String,
    _process: Running,
}

impl OutsideChrome {
    pub fn start(sandbox: &Sandbox, first_page: &str) -> Self {
        let profile = sandbox.home().join("profile");
        let mut command = sandbox.command(full_chrome());
        command.env("TMPDIR", sandbox.home());
        command.args(["--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-port=0"]);
        command.args(["--disable-background-networking", "--no-proxy-server"]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.arg(format!("--user-data-dir={}", profile.display())).arg(first_page);
        let _process = Running::start(&mut command);
        let announced = || std::fs::read_to_string(profile.join("DevToolsActivePort"));
        eventually("Chrome's port", || announced().is_ok_and(|text| text.lines().count() == 2));
        let announced = announced().unwrap();
        let (port, path) = announced.trim().split_once('\n').unwrap();
        let (url, socket) = (format!("http://127.0.0.1:{port}"), format!("ws://127.0.0.1:{port}"));
        Self { url, socket: socket + path, _process }
    }
}

pub fn full_chrome() -> PathBuf {
    let on_macos = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
    let names = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", on_macos];
    let found = names.iter().find_map(|name| which::which(name).ok());
    found.expect("a full Chrome is needed; scripts/test installs it")
}
