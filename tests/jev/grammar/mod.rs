//! Programs built from choices. The servers here follow a script or a seed, so these tests show
//! what the grammar can express and what it costs, never how well Jev chooses.

mod ast;
mod author;
mod drafts;
mod eval;
mod random;
mod steering;

use std::process::Command;

use jev_qa::Deadline;
use jev_qa::program::{Limits, Session};
use serde_json::{Value, json};

use crate::support::sandbox::Sandbox;
use crate::support::system_one::SystemOne;

fn session(server: &SystemOne, sandbox: &Sandbox, requests: u32) -> Session {
    let mut limits = Limits::default();
    limits.requests = requests;
    Session::new(&server.client(&sandbox.home()), limits, &Deadline::never())
}

fn jev(sandbox: &Sandbox, server: &SystemOne) -> Command {
    let mut command = sandbox.jev();
    command.envs(server.env());
    command
}

fn two_helpers() -> Value {
    json!({
        "picks": {
            "helpers": 2,
            "helper1.name": "first", "helper1.parameters": 0, "helper1.result": "number",
            "helper2.name": "second", "helper2.parameters": 0, "helper2.result": "number",
        },
        "bodies": {
            "first": [["declare", "x", 1], ["return", "variable x"]],
            "second": [["return", 2]],
            "main": [["print", ["add", "call first", "call second"]]],
        },
    })
}
