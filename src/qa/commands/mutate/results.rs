//! What became of each mutant, as JSON and as a table.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::faults::Fault;
use crate::qa::commands::draft::to_yaml_line;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::support::text::{hanging, one_line, shorten};

const MUTATION_VERSION: &str = "1";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Caught,
    Survived,
    Inconclusive,
}

#[derive(Debug, Clone, Serialize)]
pub(super) struct Mutant {
    pub scenario: PathBuf,
    pub step: String,
    pub line: Option<usize>,
    pub fault: Fault,
    pub outcome: Outcome,
    /// The assertion that caught it, or else why none did.
    pub detail: String,
    /// The assertion to add to the step.
    pub suggestion: Option<Value>,
    pub advice: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
struct Baseline {
    scenario: PathBuf,
    verdict: Verdict,
    note: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Mutation {
    baselines: Vec<Baseline>,
    pub(super) mutants: Vec<Mutant>,
    pub(super) left_behind: Vec<String>,
    pub(super) notes: Vec<String>,
    has_error: bool,
}

impl Mutation {
    /// For when not even a baseline may run.
    pub(crate) fn refused(reason: String) -> Self {
        Self { notes: vec![reason], ..Self::default() }
    }

    /// Notes what makes the whole result an `error`.
    pub(crate) fn add_error(&mut self, reason: String) {
        self.has_error = true;
        self.notes.push(reason);
    }

    pub(super) fn add_baseline(&mut self, file: &Path, report: &Report) {
        let (verdict, note) = (report.verdict, report.note.clone());
        self.baselines.push(Baseline { scenario: file.to_owned(), verdict, note });
        self.left_behind.extend(report.left_behind.iter().cloned());
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.mutants.iter().filter(|mutant| mutant.outcome == outcome).count()
    }

    /// `pass` if there were mutants and all were caught, `fail` if one survived, else `blocked`.
    pub(crate) fn verdict(&self) -> Verdict {
        let all_passed = self.baselines.iter().all(|baseline| baseline.verdict == Verdict::Pass);
        match self.count(Outcome::Caught) {
            _ if self.has_error => Verdict::Error,
            _ if self.count(Outcome::Survived) > 0 => Verdict::Fail,
            caught if all_passed && caught > 0 && caught == self.mutants.len() => Verdict::Pass,
            _ => Verdict::Blocked,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({
            "mutation_version": MUTATION_VERSION,
            "exit": self.verdict().exit_code(),
            "baselines": self.baselines,
            "mutants": self.mutants,
            "left_behind": self.left_behind,
            "notes": self.notes,
        })
    }

    /// The totals and what to do about them.
    pub(crate) fn summary(&self) -> String {
        let [caught, survived, open] =
            [Outcome::Caught, Outcome::Survived, Outcome::Inconclusive].map(|one| self.count(one));
        let mut lines = vec![format!("{caught} caught, {survived} survived, {open} inconclusive")];
        for Baseline { scenario, verdict, note } in
            self.baselines.iter().filter(|one| one.verdict != Verdict::Pass)
        {
            let (file, note) = (scenario.display(), note.as_deref().unwrap_or_default());
            lines.push(one_line(&format!(
                "{file} must pass before it is mutated, but gave {}: {note}",
                verdict.as_str()
            )));
        }
        lines.extend(self.remedies());
        let open = self.mutants.iter().filter(|mutant| mutant.outcome == Outcome::Inconclusive);
        lines.extend(open.map(|one| {
            one_line(&format!("inconclusive: {} in {}: {}", one.fault.name(), one.step, one.detail))
        }));
        lines.extend(self.notes.iter().map(|note| format!("note: {}", hanging(note))));
        lines.extend(self.left_behind.iter().map(|made| format!("left behind: {}", hanging(made))));
        lines.join("\n")
    }

    /// Each assertion to add, once, with the faults that it is for.
    fn remedies(&self) -> Vec<String> {
        let mut remedies = IndexMap::<_, Vec<_>>::new();
        for mutant in &self.mutants {
            let assertion = mutant
                .suggestion
                .as_ref()
                .map(|one| format!("add to its assertions:\n  - {}", to_yaml_line(one)));
            let line = mutant.line.map(|line| format!(":{line}")).unwrap_or_default();
            let place = format!("step {} ({}{line})", mutant.step, mutant.scenario.display());
            if let Some(remedy) = assertion.or(mutant.advice.clone()) {
                remedies.entry((place, remedy)).or_default().push(mutant.fault.name());
            }
        }
        let sentence = |((place, remedy), faults): ((String, _), Vec<_>)| {
            format!("To catch {} in {}, {remedy}", faults.join(" and "), one_line(&place))
        };
        remedies.into_iter().map(sentence).collect()
    }

    /// One table for each scenario that has mutants.
    pub(crate) fn tables(&self) -> String {
        let mut text = String::new();
        for mutants in self.mutants.chunk_by(|left, right| left.scenario == right.scenario) {
            let width = mutants.iter().map(|mutant| mutant.step.width()).max().unwrap_or(0).max(4);
            let row = |step: &str, fault: &str, outcome: &str, detail: &str| {
                let padding = " ".repeat(width - step.width());
                let detail = shorten(detail, 60);
                one_line(
                    format!("  {step}{padding}  {fault:<13}  {outcome:<12}  {detail}").trim_end(),
                ) + "\n"
            };
            text += &format!(
                "{}\n{}",
                one_line(&mutants[0].scenario.to_string_lossy()),
                row("step", "fault", "outcome", "by")
            );
            for Mutant { step, fault, outcome, detail, .. } in mutants {
                text += &match outcome {
                    Outcome::Caught => row(step, fault.name(), "caught", detail),
                    Outcome::Survived => row(step, fault.name(), "SURVIVED", ""),
                    Outcome::Inconclusive => row(step, fault.name(), "inconclusive", ""),
                };
            }
            text.push('\n');
        }
        text
    }
}
