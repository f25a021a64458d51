//! The Jev client, its ledger, and the `jev` utilities.

mod advice;
mod capture;
mod client;
mod decide;
mod evidence;
mod hooks;
mod install;
mod ledger;
mod mcp;
mod recorded;
mod setup;

use std::process::Command;

use crate::support::checks::assert_has;
use crate::support::process::Running;
use crate::support::samples::sample_path;
use crate::support::sandbox::{Finish, Finished, Sandbox};
use crate::support::system_one::{Request, SystemOne};

/// A sandbox whose `jev` is pointed at a loopback server.
struct World {
    sandbox: Sandbox,
    server: SystemOne,
}

impl World {
    fn new(
        respond: impl Fn(&Request) -> crate::support::system_one::Reply + Send + Sync + 'static,
    ) -> Self {
        Self { sandbox: Sandbox::new(), server: SystemOne::start(respond) }
    }

    /// Every choice is the first, every score the lowest, and every noul `probability`.
    fn answering(probability: f64) -> Self {
        Self::new(move |request| {
            request.answer_each(|q| if q.kind() == "noul" { q.noul(probability) } else { q.any() })
        })
    }

    fn jev(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.jev();
        command.envs(self.server.env()).args(arguments);
        command
    }

    #[track_caller]
    fn setup(&self, arguments: &[&str]) {
        self.jev(&["setup"]).args(arguments).finish().expect_code(0);
    }

    fn calls(&self) -> usize {
        self.server.requests().len()
    }
}

trait Feed {
    /// Runs the command to its end, with this as its stdin.
    fn feed(&mut self, stdin: impl AsRef<[u8]>) -> Finished;
}

impl Feed for Command {
    fn feed(&mut self, stdin: impl AsRef<[u8]>) -> Finished {
        Running::with_input(self, stdin).finish()
    }
}

/// Puts a sample of a stored format where `jev` will find it.
fn place_sample(sandbox: &Sandbox, sample: &str, name: &str) {
    std::fs::create_dir_all(sandbox.home().join("jev")).unwrap();
    std::fs::copy(sample_path(sample), sandbox.home().join("jev").join(name)).unwrap();
}
