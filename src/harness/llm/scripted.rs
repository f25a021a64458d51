//! A stand-in that plays replies from a file. It is no model: it serves demonstrations and tests.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Failure, OnText, RawCall, Reply, Request};
use crate::harness::lock;
use crate::support::files;

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    replies: VecDeque<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Line {
    /// Text that the request must hold, so that a script cannot run on past a surprise.
    expect: String,
    text: String,
    tool: Option<String>,
    arguments: Map<String, Value>,
}

pub(super) struct Script(Mutex<VecDeque<Line>>);

impl Script {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let file: File = serde_json::from_str(&files::read_text(path, 64 << 20)?)
            .with_context(|| format!("{} is not a script", path.display()))?;
        ensure!(file.version == VERSION, "{} is not a version {VERSION} script", path.display());
        Ok(Self(Mutex::new(file.replies)))
    }

    pub(super) fn next(&self, request: &Request, on_text: OnText) -> Result<Reply, Failure> {
        let line = lock(&self.0).pop_front().ok_or(Failure::lasting("its script has ended"))?;
        if !request.blocks.iter().any(|block| block.text.contains(&line.expect)) {
            return Err(Failure::lasting(format!("its script expected to see {:?}", line.expect)));
        }
        on_text(&line.text);
        let arguments = Value::Object(line.arguments).to_string();
        let calls = line.tool.map(|name| RawCall { name, arguments }).into_iter().collect();
        Ok(Reply { text: line.text, calls, ..Reply::default() })
    }
}
