//! Reads and checks what the user gives to a utility.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::advice::LARGEST_INPUT;
use crate::support::files;

/// Reads a file, or stdin for `-`.
pub(super) fn read_input(path: &Path) -> anyhow::Result<String> {
    if path != "-" {
        return Ok(files::read_text(path, LARGEST_INPUT as u64)?);
    }
    let mut bytes = Vec::new();
    io::stdin().take(LARGEST_INPUT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= LARGEST_INPUT,
        "stdin is larger than the limit of {LARGEST_INPUT} bytes"
    );
    let text = str::from_utf8(&bytes).context("stdin is not UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn probability(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("a threshold is a number from 0 to 1")
}

pub(super) fn existing_folder(path: &Path) -> anyhow::Result<PathBuf> {
    let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
    folder.with_context(|| format!("{} is not a folder", path.display()))
}
