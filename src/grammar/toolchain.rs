//! Checks a draft with the language's real toolchain, in a temporary folder, without running it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::{SourceFile, template};
use crate::Deadline;
use crate::program::Error;
use crate::support::process::ProcessTree;
use crate::support::text::shorten;

const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub(super) struct Toolchain {
    /// The program and its arguments. `{file}` stands for the draft's main file.
    pub(super) command: Vec<String>,
    /// The extra files that the program needs, by name.
    pub(super) files: BTreeMap<String, String>,
}

impl Toolchain {
    pub(super) fn program(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    pub(super) fn locate(&self) -> Result<PathBuf, Error> {
        let program = self.program();
        which::which(program).map_err(|_| {
            Error::Failed(format!(
                "`{program}` checks this language and is not on PATH; install it"
            ))
        })
    }

    /// The first file is the main one. Paths are relative, and made of plain names.
    pub(super) async fn check(
        &self,
        files: &[SourceFile],
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let program = self.locate()?;
        let cannot_run = |cause| Error::Failed(format!("cannot run `{}`: {cause}", self.program()));
        let folder = tempfile::tempdir().map_err(cannot_run)?;
        let log = folder.path().join(".log");
        let mut process = self.start(&program, files, folder.path(), &log).map_err(cannot_run)?;
        let waited = deadline.run(tokio::time::timeout(TIME_LIMIT, process.child.wait())).await?;
        if waited.map_err(io::Error::from).and_then(|status| status).map_err(cannot_run)?.success()
        {
            return Ok(());
        }
        let output = fs::read(log).map_err(cannot_run)?;
        let output = shorten(String::from_utf8_lossy(&output).trim(), 1_500);
        Err(Error::Invalid(format!("`{}` rejected the draft: {output}", self.program())))
    }

    fn start(
        &self,
        program: &Path,
        files: &[SourceFile],
        folder: &Path,
        log: &Path,
    ) -> io::Result<ProcessTree> {
        let drafted = files.iter().map(|file| (&file.path, &file.content));
        for (path, content) in drafted.chain(&self.files) {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, content)?;
        }
        let main = format!("./{}", files.first().map_or("", |file| &file.path));
        let log = File::create(log)?;
        let mut command = Command::new(program);
        command
            .args(self.command.iter().skip(1).map(|word| template::fill(word, &[("file", &main)])))
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        ProcessTree::spawn(&mut command)
    }
}
