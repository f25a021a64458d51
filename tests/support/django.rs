//! Django's admin, as `examples/real-apps/serve` starts it.

use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use super::checks::free_port;
use super::process::Running;
use super::sandbox::{Sandbox, prerequisite, repository};

pub const PASSWORD: &str = "c0rrect h&rse/\"7\"";

pub struct Django {
    pub url: String,
    // The process comes first, so that it has ended before its folders are removed.
    _process: Running,
    pub sandbox: Sandbox,
}

impl Django {
    /// Returns `None` if Django is not installed.
    pub fn start() -> Option<Self> {
        if !prerequisite(repository(".tools/venv/bin/django-admin").exists(), "Django") {
            return None;
        }
        let sandbox = Sandbox::new();
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let mut command = sandbox.command(repository("examples/real-apps/serve"));
        command.args(["django", &address.port().to_string()]).env("APP_PASSWORD", PASSWORD);
        let mut process = Running::start(&mut command);
        process.wait_until("Django's start", |_| TcpStream::connect(address).is_ok());
        Some(Self { url: format!("http://{address}"), _process: process, sandbox })
    }

    /// Returns a `jev-qa` command that has the examples' policy and the admin's password.
    pub fn jev_qa(&self, subcommand: &str) -> Command {
        let mut command = self.sandbox.jev_qa();
        command.env("APP_PASSWORD", PASSWORD).env("JEV_QA_BASE_URL", &self.url);
        command.args([subcommand, "--policy"]).arg(repository("examples/real-apps/policy.yaml"));
        command
    }
}
