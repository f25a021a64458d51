//! Reads a scenario's `cases`, which are a list of maps or the rows of a CSV file.

use std::path::{Path, PathBuf};

use super::csv::{self, Row};
use super::document::{LARGEST_FILE, Node};
use super::parameters::{self, refusal_of_name};
use super::problems::{Findings, Severity, Source};
use super::template::TextMap;
use crate::support::files;

const MOST_CASES: usize = 1000;
const TABLE_ENDINGS: [&str; 3] = ["csv", "tsv", "txt"];

/// Which row of its `cases` a contract is made from.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Case {
    /// Counts from 1.
    pub number: usize,
    /// The row's file and line.
    pub place: String,
}

/// What is wrong with the cases, and where.
pub(super) struct Refusal {
    pub source: Source,
    pub line: usize,
    pub message: String,
}

/// Returns the table that `cases` names, if it names one. `scenario` is the scenario's file.
pub(super) fn table_file(cases: &Node, scenario: &Path) -> Option<PathBuf> {
    Some(scenario.with_file_name("").join(cases.text()?))
}

/// Returns at least one case, each with its values. `source` is where `cases` is written.
pub(super) fn read(
    cases: &Node,
    source: Source,
    table: Option<&Path>,
    findings: &mut Findings,
) -> Result<Vec<(Case, TextMap)>, Refusal> {
    let refuse = |message: String| Refusal { source: source.clone(), line: cases.line, message };
    let is_table = |file: &Path| {
        let ending = file.extension().unwrap_or_default();
        TABLE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
    };
    let rows = match (cases.items(), table) {
        (Some(items), _) => rows_of_list(items, &source)?,
        (_, Some(file)) if is_table(file) => {
            let bytes = files::read_bytes(file, LARGEST_FILE);
            rows_of_table(file, &bytes.map_err(|error| refuse(error.to_string()))?, findings)?
        }
        _ => return Err(refuse("expected a list of maps, or the path of a .csv file".into())),
    };
    if !(1..=MOST_CASES).contains(&rows.len()) {
        return Err(refuse(format!("give 1 to {MOST_CASES} cases, not {}", rows.len())));
    }
    let file = table.unwrap_or(&source.file).display();
    let case =
        |(number, (line, values))| (Case { number, place: format!("{file}:{line}") }, values);
    Ok((1..).zip(rows).map(case).collect())
}

/// The line and the values of each row.
type Rows = Result<Vec<(usize, TextMap)>, Refusal>;

fn rows_of_list(items: &[Node], source: &Source) -> Rows {
    let mut rows: Vec<(usize, TextMap)> = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let refuse = |message| Refusal { source: source.inside(index), line: item.line, message };
        let values = parameters::values_of(item).map_err(refuse)?;
        let first = rows.first().map_or(&values, |(_, first)| first);
        let is_shared = |name: &&String| first.contains_key(*name) && values.contains_key(*name);
        if let Some(name) = first.keys().chain(values.keys()).find(|name| !is_shared(name)) {
            return Err(refuse(format!("only some cases give `{name}`; give each the same names")));
        }
        rows.push((item.line, values));
    }
    Ok(rows)
}

fn rows_of_table(file: &Path, bytes: &[u8], findings: &mut Findings) -> Rows {
    let source = Source { file: file.to_owned(), place: String::new() };
    let refuse = |line, message| Refusal { source: source.clone(), line, message };
    let (text, is_guess) = csv::decode(bytes);
    if text.contains('\0') {
        return Err(refuse(1, "this is not text; save the sheet as \"CSV UTF-8\"".into()));
    }
    if is_guess {
        let message = "this is not UTF-8, so it is read as Windows-1252; save it as \"CSV UTF-8\"";
        findings.add_at(Severity::Warning, source.clone(), 1, message);
    }
    let rows = csv::parse(&text).map_err(|error| refuse(error.line, error.message))?;
    let Some((header, rows)) = rows.split_first() else { return Ok(Vec::new()) };
    let names: Vec<_> = header.cells.iter().map(|name| name.trim()).collect();
    for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let repeated = names[..index].contains(name).then(|| format!("two columns are `{name}`"));
        if let Some(message) = repeated.or_else(|| refusal_of_name(name)) {
            return Err(refuse(header.line, message));
        }
    }
    let values_of = |Row { line, cells }: &Row| {
        let has_name = |index: usize| names.get(index).is_some_and(|name| !name.is_empty());
        if let Some(index) =
            (0..cells.len()).find(|&it| !has_name(it) && !cells[it].trim().is_empty())
        {
            let advice = "name it in the first row, or put quotes around text with a separator";
            return Err(refuse(*line, format!("column {} has no name; {advice}", index + 1)));
        }
        // A spreadsheet may leave out the empty cells at the end of a row.
        let cell = |index| cells.get(index).cloned().unwrap_or_default();
        let named = (0..names.len()).filter(|&index| has_name(index));
        Ok((*line, named.map(|index| (names[index].to_owned(), cell(index))).collect()))
    };
    rows.iter().map(values_of).collect()
}
