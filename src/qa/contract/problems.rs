//! Collects the problems of a file, each with its line and field.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::support::text::{nearest, one_line, shorten};

/// At most this many problems of one severity are kept, so that the first ones stay easy to find.
const MOST_PROBLEMS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Severity {
    /// The file works, but perhaps not as its author thinks.
    Warning,
    /// The steps can run, but a cleanup step cannot.
    StopsCleanup,
    /// The file is well formed, but a run of it would be blocked.
    StopsRun,
    Malformed,
}

#[derive(Debug, Clone, PartialEq)]
struct FileProblem {
    severity: Severity,
    file: Option<PathBuf>,
    line: Option<usize>,
    place: String,
    message: String,
}

impl fmt::Display for FileProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(formatter, "{}: ", file.display())?,
            (None, _) => {}
        }
        if !self.place.is_empty() {
            write!(formatter, "{}: ", field_name(&self.place))?;
        }
        formatter.write_str(&self.message)
    }
}

/// Writes `steps/0/id` as an author would: `steps[0].id`.
fn field_name(place: &str) -> String {
    let parts = place.split('/').map(|part| match part.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", part.replace("~1", "/")),
    });
    parts.collect::<String>().trim_start_matches('.').to_owned()
}

/// Returns the place of a field or an item inside `place`.
pub(super) fn inside(place: &str, key: impl fmt::Display) -> String {
    let key = shorten(&key.to_string(), 80).replace('/', "~1");
    if place.is_empty() { key } else { format!("{place}/{key}") }
}

fn self_and_parents(place: &str) -> impl Iterator<Item = &str> {
    let parents = place.rmatch_indices('/').map(|(end, _)| &place[..end]);
    std::iter::once(place).chain(parents).chain([""])
}

/// Returns the advice for a word that is not one of `known`.
pub(super) fn suggestion(typed: &str, known: &[&str]) -> String {
    match nearest(&shorten(typed, 80), known.iter().copied()) {
        Some(word) => format!("did you mean `{word}`?"),
        None => format!("use one of: {}", shorten(&known.join(", "), 400)),
    }
}

/// One problem, for an editor to show at its line.
pub(crate) struct Located<'a> {
    pub file: Option<&'a Path>,
    pub line: Option<usize>,
    /// The field, such as `steps[0].id`. It is empty for a problem of the whole file.
    pub field: String,
    pub message: &'a str,
    pub is_warning: bool,
}

/// Everything found in some files, one problem a line.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Problems(Vec<FileProblem>);

impl Problems {
    pub(crate) fn extend(&mut self, more: Problems) {
        for problem in more.0 {
            if !self.0.contains(&problem) {
                self.0.push(problem);
            }
        }
    }

    /// Joins the problems of a file's cases. One that only some cases have names its case.
    pub(super) fn of_cases(cases: &[(String, Problems)]) -> Self {
        let mut all = Self::default();
        for (case, problems) in cases {
            let name_case = |problem: &FileProblem| {
                if cases.iter().all(|(_, other)| other.0.contains(problem)) {
                    return problem.clone();
                }
                FileProblem {
                    message: format!("{} (in {case})", problem.message),
                    ..problem.clone()
                }
            };
            if all.0.iter().filter(|it| it.severity == Severity::Malformed).count() < MOST_PROBLEMS
            {
                all.extend(Self(problems.0.iter().map(name_case).collect()));
            }
        }
        all
    }

    /// Returns true if some input is invalid. Other errors would only block a run.
    pub(crate) fn is_malformed(&self) -> bool {
        self.0.iter().any(|found| found.severity == Severity::Malformed)
    }

    /// Returns the problems that must be fixed.
    pub(crate) fn errors(&self) -> Vec<String> {
        self.lines(|severity| severity > Severity::Warning)
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.lines(|severity| severity == Severity::Warning)
    }

    pub(crate) fn located(&self) -> impl Iterator<Item = Located<'_>> {
        self.0.iter().map(|found| Located {
            file: found.file.as_deref(),
            line: found.line,
            field: field_name(&found.place),
            message: &found.message,
            is_warning: found.severity == Severity::Warning,
        })
    }

    pub(super) fn lines(&self, wanted: impl Fn(Severity) -> bool) -> Vec<String> {
        self.0
            .iter()
            .filter(|found| wanted(found.severity))
            .map(|it| one_line(&it.to_string()))
            .collect()
    }

    /// Fails with every error, if one is at least this severe.
    pub(super) fn refuse(&self, severity: Severity) -> Result<(), Problems> {
        if self.0.iter().any(|found| found.severity >= severity) {
            Err(self.clone())
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.errors().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// Where a part of a scenario is written. Included steps shift the others, so its place in the
/// scenario that is run may be another.
#[derive(Debug, Clone)]
pub(super) struct Source {
    pub file: PathBuf,
    pub place: String,
}

impl Source {
    pub(super) fn inside(&self, key: impl fmt::Display) -> Self {
        Self { file: self.file.clone(), place: inside(&self.place, key) }
    }
}

/// Collects the problems of one file, and of those that it includes.
#[derive(Debug, Clone, Default)]
pub(super) struct Findings {
    file: Option<PathBuf>,
    lines: HashMap<String, usize>,
    sources: HashMap<String, Source>,
    /// The places whose value was replaced by a substitute. No further problem is reported for
    /// them.
    unusable: HashSet<String>,
    problems: Vec<FileProblem>,
}

impl Findings {
    pub(super) fn in_file(file: &Path) -> Self {
        Self { file: Some(file.to_owned()), ..Self::default() }
    }

    pub(super) fn set_line(&mut self, place: &str, line: usize) {
        self.lines.insert(place.to_owned(), line);
    }

    /// Returns the line of `place`, or else of its nearest parent.
    pub(super) fn line(&self, place: &str) -> Option<usize> {
        self_and_parents(place).find_map(|place| self.lines.get(place)).copied()
    }

    /// Returns true if the file gives this very place a value.
    pub(super) fn is_written(&self, place: &str) -> bool {
        self.lines.contains_key(place)
    }

    pub(super) fn set_source(&mut self, place: String, source: Source) {
        self.sources.insert(place, source);
    }

    pub(super) fn source(&self, place: &str) -> Option<Source> {
        self_and_parents(place).find_map(|parent| {
            let source = self.sources.get(parent)?;
            Some(Source { place: source.place.clone() + &place[parent.len()..], ..source.clone() })
        })
    }

    /// Returns the file in which `place` is written, if that is an included one.
    pub(super) fn included_file(&self, place: &str) -> Option<PathBuf> {
        self.source(place).map(|source| source.file).filter(|file| Some(file) != self.file.as_ref())
    }

    /// Reports a problem of something that has no place in the scenario that is run.
    pub(super) fn add_at(&mut self, severity: Severity, source: Source, line: usize, text: &str) {
        if !self.is_full(severity) {
            let Source { file, place } = source;
            let (file, line, message) = (Some(file), Some(line), shorten(text, 600));
            self.problems.push(FileProblem { severity, file, line, place, message });
        }
    }

    /// Reports nothing more for a place, because what is wrong with it is known.
    pub(super) fn give_up_on(&mut self, place: &str) {
        self.unusable.insert(place.to_owned());
    }

    pub(super) fn add(&mut self, severity: Severity, place: &str, message: impl Into<String>) {
        if self.is_full(severity)
            || self_and_parents(place).any(|place| self.unusable.contains(place))
        {
            return;
        }
        let line = self.line(place);
        let (file, place) = match self.source(place) {
            Some(source) => (Some(source.file), source.place),
            None => (self.file.clone(), place.to_owned()),
        };
        let message = shorten(&message.into(), 600);
        self.problems.push(FileProblem { severity, file, line, place, message });
    }

    pub(super) fn is_full(&self, severity: Severity) -> bool {
        self.problems.iter().filter(|found| found.severity == severity).count() >= MOST_PROBLEMS
    }

    pub(super) fn error(&mut self, place: &str, message: impl Into<String>) {
        self.add(Severity::Malformed, place, message);
    }

    pub(super) fn warn(&mut self, place: &str, message: impl Into<String>) {
        self.add(Severity::Warning, place, message);
    }

    /// Reports a value that cannot be used at all.
    pub(super) fn mark_unusable(&mut self, place: &str, message: impl Into<String>) {
        self.error(place, message);
        self.give_up_on(place);
    }

    /// Returns true if one of these fields of `place` was already reported as unusable.
    pub(super) fn has_unusable(&self, place: &str, fields: &[&str]) -> bool {
        fields.iter().any(|field| self.unusable.contains(&inside(place, field)))
    }

    /// If the file is malformed, adds the line and cause that `find` gives before the others.
    pub(super) fn add_hidden_cause(&mut self, find: impl FnOnce() -> Option<(usize, String)>) {
        let severity = Severity::Malformed;
        if self.problems.iter().any(|found| found.severity == severity)
            && let Some((line, message)) = find()
            && self.problems.iter().all(|found| found.message != message)
        {
            let file = self.file.clone();
            let line = Some(line);
            let place = String::new();
            self.problems.insert(0, FileProblem { severity, file, line, place, message });
        }
    }

    /// Reports a file that could not be opened. The cause names the file itself.
    pub(super) fn unreadable(&mut self, cause: impl fmt::Display) {
        self.file = None;
        self.mark_unusable("", cause.to_string());
    }

    pub(super) fn problems(&self) -> Problems {
        let mut problems = self.problems.clone();
        problems.sort_by_key(|it| (it.file != self.file, it.file.clone(), it.line));
        Problems(problems)
    }
}
