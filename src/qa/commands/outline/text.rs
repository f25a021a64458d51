//! Takes from a page's text what the list of its controls says already.

/// Returns the lines of `text`, without those that the `shown` texts make up. Each of those stands
/// for one place in the page, so a word that is also a label is kept elsewhere. Headings get a `#`.
pub(super) fn other_lines<'a>(
    text: &str,
    headings: &[String],
    shown: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // A row's text and the page's differ in where they put spaces and line breaks.
    let mut whole = String::new();
    let mut starts = vec![0];
    for line in &lines {
        whole.extend(line.split_whitespace());
        starts.push(whole.len());
    }
    let mut is_shown = vec![false; whole.len()];
    for piece in shown {
        let piece: String = piece.split_whitespace().collect();
        let is_edge = |at: usize| starts.binary_search(&at).is_ok() || is_shown[at - 1];
        let is_free = |at: &usize| !is_shown[*at..at + piece.len()].contains(&true);
        let mut places = whole.match_indices(&piece).map(|(at, _)| at);
        if !piece.is_empty()
            && let Some(at) = places.find(|at| is_edge(*at) && is_free(at))
        {
            is_shown[at..at + piece.len()].fill(true);
        }
    }
    let keep = |(line, ends): (&&str, &[usize])| {
        if headings.iter().any(|heading| heading == line) {
            return Some(format!("# {line}"));
        }
        is_shown[ends[0]..ends[1]].contains(&false).then(|| (*line).to_owned())
    };
    lines.iter().zip(starts.windows(2)).filter_map(keep).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_control_or_a_row_shows_is_left_out() {
        let text =
            "Team\nTotal\n1\nAnn Lee\n1\nEdit Delete\nSave Cancel\nSave early, and often\nSave";
        let shown = ["Ann Lee 1 Edit Delete", "Save", "Cancel", "Missing"];
        assert_eq!(
            other_lines(text, &["Team".into()], shown.into_iter()),
            ["# Team", "Total", "1", "Save early, and often", "Save"]
        );
    }
}
