//! Tells a step that changes a record from one that makes it. Either puts the run id into a row, but
//! a cleanup may delete only a record that the run made.

use super::template::is_volatile;
use crate::qa::judge;
use crate::qa::model::content::Entered;
use crate::qa::model::evidence::Exchange;
use crate::qa::run::StepEvidence;

const CHANGING_WORDS: [&str; 4] = ["edit", "change", "update", "rename"];

/// Returns true if the run id took the place of a field's text, or if each write is a change.
pub(crate) fn changes_record(evidence: &StepEvidence) -> bool {
    let sent = evidence.traffic.exchanges.iter().filter(|it| judge::is_write(it) && !it.foreign);
    let writes: Vec<_> = sent.flat_map(judge::writes_in).collect();
    let is_changing = |write: &Exchange| is_change(&write.method, write.url.path());
    marked_values(evidence).any(|value| value.overwrites)
        || (!writes.is_empty() && writes.iter().all(is_changing))
}

/// Returns the earlier name of the run's own record, if the step gave it another.
pub(crate) fn earlier_name(evidence: &StepEvidence) -> Option<&str> {
    let mut texts = marked_values(evidence).map(|value| value.previous.trim());
    texts.find(|text| text.contains(evidence.variables.run_id()))
}

fn marked_values(evidence: &StepEvidence) -> impl Iterator<Item = &Entered> {
    let values = evidence.carried.iter().map(|carried| &carried.value);
    values.filter(|value| value.text.contains(evidence.variables.run_id()))
}

fn is_change(method: &str, path: &str) -> bool {
    let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase();
    let mut words = last.split(|it: char| !it.is_alphabetic());
    matches!(method, "PUT" | "PATCH")
        || is_volatile(&last)
        || words.any(|word| CHANGING_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::is_change;

    #[test]
    fn a_write_to_one_record_is_a_change() {
        for path in ["/books/7", "/admin/book/7/change/", "/edit_book.php"] {
            assert!(is_change("POST", path), "{path}");
        }
        for path in ["/", "/books", "/shelves/7/books", "/admin/book/add/", "/exchanges"] {
            assert!(!is_change("POST", path), "{path}");
        }
        assert!(is_change("PATCH", "/books/atlas"));
    }
}
