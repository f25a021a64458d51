//! Tells a step that changes a record from one that makes it. Either puts the run id into a row, but
//! a cleanup may delete only a record that the recording made.

use super::recorded::Recorded;
use crate::qa::commands::draft::{is_volatile, removes};
use crate::qa::judge;
use crate::qa::model::evidence::{Exchange, Traffic};
use crate::qa::model::observation::Control;

const CHANGING_WORDS: [&str; 4] = ["edit", "change", "update", "rename"];

/// Returns true if the step works in a record's row, or if each of its writes is a change.
pub(super) fn changes_record(actions: &[Recorded], traffic: &Traffic) -> bool {
    let sent = traffic.exchanges.iter().filter(|it| judge::is_write(it) && !it.foreign);
    let writes: Vec<_> = sent.flat_map(judge::writes_in).collect();
    let is_changing = |write: &Exchange| is_change(&write.method, write.url.path());
    actions.iter().any(is_in_record) || (!writes.is_empty() && writes.iter().all(is_changing))
}

/// A row that could be deleted before the action holds a record already.
fn is_in_record(action: &Recorded) -> bool {
    let is_listed = |it: &&Control| it.row_position.is_some() && !it.has_loose_row;
    action.control().filter(is_listed).is_some_and(|control| {
        action.page.controls.iter().any(|it| removes(it) && it.shares_row_with(control))
    })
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
