//! Delivers a report: to its files, to stdout, to the person, and to GitHub Actions.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;

use super::{exit, output};
use crate::qa::report::{self, Report, SuiteReport, Verdict, github, html, junit, terminal};
use crate::support::files;

/// Where reports go.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportFlags {
    /// The JSON report. It also goes to stdout, unless that is a terminal
    #[arg(long, value_name = "FILE", default_value = "artifacts/report.json")]
    pub report: PathBuf,
    /// Also write one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl ReportFlags {
    /// Screenshots are saved under it.
    pub(super) fn folder(&self) -> PathBuf {
        self.report.parent().unwrap_or(Path::new("")).to_owned()
    }

    pub(super) fn publish_single(&self, report: Report) -> anyhow::Result<ExitCode> {
        let (json, summary) = (report::to_json(&report)?, report::summary(&report));
        Ok(self.publish(&report.into(), json, &summary))
    }

    pub(super) fn publish_suite(&self, suite: &SuiteReport) -> anyhow::Result<ExitCode> {
        Ok(self.publish(suite, suite.to_json()?, &terminal::suite_summary(suite)))
    }

    /// Tries every destination, so that one that fails costs no other.
    fn publish(&self, suite: &SuiteReport, json: String, summary: &str) -> ExitCode {
        let json = json + "\n";
        let mut outcomes = self.write_files(suite, &json);
        output::verdicts(summary);
        for file in outcomes.iter().flatten() {
            output::note(&format!("  report: {}", file.display()));
        }
        if output::in_github_actions() {
            output::workflow_commands(&github::annotations(suite));
            outcomes.extend(append_job_summary(suite).err().map(Err));
        }
        if !io::stdout().is_terminal() {
            // The same JSON, but nothing in it can read as a command to GitHub's runner.
            let json = json.trim_end().replace("##[", r"#\u0023[");
            let printed = output::print(&json).context("cannot write to stdout");
            outcomes.extend(printed.err().map(Err));
        }
        let mut verdict = suite.verdict;
        for error in outcomes.into_iter().filter_map(Result::err) {
            output::note(&format!("error: {error:#}"));
            verdict = Verdict::Error;
        }
        exit(verdict)
    }

    /// Each file that was written, or why it was not.
    pub(super) fn write_files(
        &self,
        suite: &SuiteReport,
        json: &str,
    ) -> Vec<anyhow::Result<&Path>> {
        let html = self.html.as_deref().map(|file| write(file, &html::render(suite)?));
        let junit = self.junit.as_deref().map(|file| write(file, &junit::render(suite)));
        [Some(write(&self.report, json)), html, junit].into_iter().flatten().collect()
    }
}

fn write<'a>(file: &'a Path, content: &str) -> anyhow::Result<&'a Path> {
    files::write_private(file, content)?;
    Ok(file)
}

fn append_job_summary(suite: &SuiteReport) -> anyhow::Result<()> {
    let Some(file) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    let opened = OpenOptions::new().create(true).append(true).open(&file);
    opened
        .and_then(|mut opened| opened.write_all(github::job_summary(suite).as_bytes()))
        .with_context(|| format!("cannot write the job summary to {}", file.display()))
}
