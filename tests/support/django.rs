//! Django's admin, as `examples/real-apps/serve` starts it.

use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::sandbox::{Sandbox, prerequisite, repository};

pub const PASSWORD: &str = "c0rrect h&rse/\"7\"";

pub struct Django {
    pub url: String,
    pub sandbox: Sandbox,
    process: Child,
}

impl Django {
    /// `None` if Django is not installed.
    pub fn start() -> Option<Self> {
        if !prerequisite(repository(".tools/venv/bin/django-admin").exists(), "Django") {
            return None;
        }
        let sandbox = Sandbox::new();
        let address = SocketAddr::from(([127, 0, 0, 1], super::checks::free_port()));
        let mut process = sandbox
            .command(repository("examples/real-apps/serve"))
            .args(["django", &address.port().to_string()])
            .env("APP_PASSWORD", PASSWORD)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while TcpStream::connect(address).is_err() {
            assert_eq!(process.try_wait().unwrap(), None, "Django did not start");
            std::thread::sleep(Duration::from_millis(50));
        }
        Some(Self { url: format!("http://{address}"), sandbox, process })
    }

    /// A `jev-qa` command under the examples' policy, which knows the password.
    pub fn jev_qa(&self, subcommand: &str) -> Command {
        let mut command = self.sandbox.jev_qa();
        command.env("APP_PASSWORD", PASSWORD).env("JEV_QA_BASE_URL", &self.url);
        command.args([subcommand, "--policy"]).arg(repository("examples/real-apps/policy.yaml"));
        command
    }
}

impl Drop for Django {
    fn drop(&mut self) {
        let _ = (kill_process(Pid::from_child(&self.process), Signal::TERM), self.process.wait());
    }
}
