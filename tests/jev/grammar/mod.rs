//! Programs built from choices. The servers here follow a script or a seed, so these tests show
//! what the grammar can express and what it costs, never how well Jev chooses.

mod drafts;
mod random;
mod steering;

use jev_qa::Deadline;
use jev_qa::program::{Limits, Session};

use crate::support::sandbox::Sandbox;
use crate::support::system_one::SystemOne;

fn session(server: &SystemOne, sandbox: &Sandbox, requests: u32) -> Session {
    let mut limits = Limits::default();
    limits.requests = requests;
    Session::new(&server.client(&sandbox.home()), limits, &Deadline::never())
}
