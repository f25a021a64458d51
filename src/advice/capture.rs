//! Runs a program and keeps its output in files, so that an agent can read it in pages later.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::Deadline;
use crate::support::files;
use crate::support::hash::{hex, sha256};
use crate::support::process::{ProcessTree, shell_status};

const CANNOT_START: i32 = 127;
const GRACE: Duration = Duration::from_secs(2);

/// The short summary that is printed in place of the program's output.
#[derive(Debug, Serialize)]
pub(crate) struct Reference {
    capture: PathBuf,
    /// The hash of the manifest.
    source_sha256: String,
    pub(crate) producer_exit_status: i32,
    #[serde(skip)]
    pub(crate) start_error: Option<io::Error>,
}

/// Runs `program` without a shell and saves its output in `directory`, which must not exist yet.
pub(crate) async fn run(
    directory: &Path,
    program: &OsString,
    arguments: &[OsString],
    deadline: &Deadline,
) -> anyhow::Result<Reference> {
    let directory = std::path::absolute(directory)?;
    let create = || -> io::Result<_> {
        directory.parent().map(fs::create_dir_all).transpose()?;
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.create(&directory)?;
        let log = |name| File::create_new(directory.join(name));
        Ok((log("stdout.log")?, log("stderr.log")?))
    };
    let (stdout, stderr) = create()
        .with_context(|| format!("cannot create the new folder {}", directory.display()))?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(stdout).stderr(stderr);

    let started = Instant::now();
    let (status, error_code, start_error) = match ProcessTree::spawn(&mut command) {
        Err(error) => (CANNOT_START, Some("producer_start_failed"), Some(error)),
        Ok(mut tree) => {
            let was_interrupted = deadline.run(tree.child.wait()).await.is_err();
            // A child that is still running could change the files after they are hashed, so all
            // are stopped.
            tree.stop(GRACE).await;
            (shell_status(tree.child.wait().await?), was_interrupted.then_some("interrupted"), None)
        }
    };
    let manifest = json!({
        "version": 1,
        "producer_exit_status": status,
        "error_code": error_code,
        "elapsed_ms": started.elapsed().as_millis() as u64,
        "stream_order": "separate",
        "originals_user_owned": true,
        "streams": {
            "stdout": describe(&directory.join("stdout.log"))?,
            "stderr": describe(&directory.join("stderr.log"))?,
        },
    });
    let capture = directory.join("capture.json");
    let manifest = format!("{manifest:#}\n");
    files::create_private(&capture, &manifest)?;
    let source_sha256 = sha256(manifest);
    Ok(Reference { capture, source_sha256, producer_exit_status: status, start_error })
}

fn describe(path: &Path) -> anyhow::Result<Value> {
    let read = || -> io::Result<Value> {
        let mut file = BufReader::new(File::open(path)?);
        let mut hash = Sha256::new();
        let mut bytes = 0;
        while let piece @ [_, ..] = file.fill_buf()? {
            let length = piece.len();
            hash.update(piece);
            file.consume(length);
            bytes += length;
        }
        let sha256 = hex(&hash.finalize());
        Ok(json!({"path": path.to_string_lossy(), "sha256": sha256, "bytes": bytes}))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
