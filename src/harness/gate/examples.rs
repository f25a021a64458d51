//! Doctests: the examples in Python docstrings and Rust doc comments, which a gate may run.

use std::sync::LazyLock;

use regex::Regex;

static DOCSTRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)[rR]?(?:""".*?"""|'''.*?''')"#).expect("the pattern is valid")
});
static DOC_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(?:^[ \t]*//[/!].*\n)+").expect("the pattern is valid"));

/// Returns the documentation in `old` whose examples are missing or changed in `new`. Examples
/// begin at `mark`.
fn lost<'a>(documentation: &Regex, mark: &str, old: &'a str, new: &str) -> Vec<&'a str> {
    let examples = |text: &str| {
        let lines = text[text.find(mark)?..].lines().map(str::trim);
        Some(lines.map(str::to_owned).collect::<Vec<_>>())
    };
    let kept: Vec<_> =
        documentation.find_iter(new).filter_map(|it| examples(it.as_str())).collect();
    let all = documentation.find_iter(old).map(|found| found.as_str());
    all.filter(|text| examples(text).is_some_and(|examples| !kept.contains(&examples))).collect()
}

/// Returns `new` with the examples of `old` that it has changed or dropped, or `None` if there are
/// none.
pub(super) fn with_old_docstrings(old: &str, new: &str) -> Option<String> {
    let lost = lost(&DOCSTRING, ">>>", old, new).into_iter().enumerate();
    let added: String = lost
        .map(|(number, text)| format!("\n\ndef _old_examples_{number}():\n    {text}\n"))
        .collect();
    (!added.is_empty()).then(|| format!("{new}{added}"))
}

/// Does for Rust what `with_old_docstrings` does for Python.
pub(super) fn with_old_doc_comments(old: &str, new: &str) -> Option<String> {
    let item = |(number, text): (usize, &str)| {
        let lines: String =
            text.lines().map(|line| format!("///{}\n", &line.trim()[3..])).collect();
        format!("\n{lines}#[cfg(doctest)]\npub struct OldExamples{number};\n")
    };
    let added: String =
        lost(&DOC_COMMENT, "```", old, new).into_iter().enumerate().map(item).collect();
    (!added.is_empty()).then(|| format!("{new}{added}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_example_comes_back_if_it_is_switched_off_but_not_if_its_prose_changes() {
        let old = "impl A {\n    /// Adds.\n    /// ```\n    /// assert!(a::f());\n    /// ```\n    fn f() {}\n}\n";
        assert_eq!(with_old_doc_comments(old, &old.replace("Adds", "Sums")), None);
        let ignored = old.replacen("```", "```ignore", 1);
        let held = "\n/// Adds.\n/// ```\n/// assert!(a::f());\n/// ```\n#[cfg(doctest)]\npub struct OldExamples0;\n";
        assert_eq!(with_old_doc_comments(old, &ignored), Some(ignored + held));
    }
}
