//! Compares text as a person reads it.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::support::text::fold_spaces;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// Removes the characters that draw nothing, and gives accents one encoding.
pub(super) fn as_drawn(text: &str) -> String {
    static INVISIBLE: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"\p{Default_Ignorable_Code_Point}"));
    if text.is_ascii() { text.to_owned() } else { INVISIBLE.replace_all(text, "").nfc().collect() }
}

/// Works like `as_drawn`, and also folds spacing.
pub(super) fn as_read(text: &str) -> String {
    fold_spaces(&as_drawn(text))
}

/// Returns true if `text` holds `part`, but not as a piece of a longer or a negative number.
/// Selectors apply the same rule in `page/text.js`.
pub(super) fn has_part(text: &str, part: &str) -> bool {
    let text = as_drawn(text);
    let part = as_drawn(part);
    // People type a plain space where a page groups digits with a narrow no-break space.
    let after_part = |at: usize| {
        let mut rest = text[at..].chars();
        let is_next =
            |wanted| rest.next().is_some_and(|c| c == wanted || (c, wanted) == ('\u{202f}', ' '));
        part.chars().all(is_next).then_some(rest.as_str())
    };
    let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    starts.any(|at| after_part(at).is_some_and(|after| !cuts_number(&text[..at], &part, after)))
}

/// Returns true if a number at either end of `part` continues outside it.
fn cuts_number(before: &str, part: &str, after: &str) -> bool {
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| fixed(r"^\p{Sc}?[0-9]"));
    static MINUS: LazyLock<Regex> = LazyLock::new(|| fixed(r"(^|[^\p{L}\p{N}])[-−–]\p{Sc}?$"));
    static LEADS_IN: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"[0-9][.,'’\u{202f}]?$|(^|[\s\p{Sc}(+−-])\.$"));
    static GOES_ON: LazyLock<Regex> = LazyLock::new(|| fixed(r"^[.,'’\u{202f}]?[0-9]"));
    let is_digit = |letter: char| letter.is_ascii_digit();
    (part.contains(is_digit) && AMOUNT.is_match(part) && MINUS.is_match(before))
        || (part.starts_with(is_digit) && LEADS_IN.is_match(before))
        || (part.ends_with(is_digit) && GOES_ON.is_match(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_not_found_inside_a_longer_or_a_negative_one() {
        let pieces = [
            ("15 items", "5 items"),
            ("Total: 105", "Total: 10"),
            ("$10.99", "$10"),
            ("1,500", "500"),
            ("1\u{202f}500 €", "500 €"),
            ("CHF 1’500", "500"),
            ("0.5", "5"),
            ("a .5 gain", "5"),
            ("Balance: -20", "20"),
            ("−$20", "$20"),
            ("-$20", "20"),
            ("$-20", "20"),
            ("1\u{200e}5", "5"),
        ];
        for (text, piece) in pieces {
            assert!(!has_part(text, piece), "{piece} in {text}");
            assert!(has_part(&format!("{text}; {piece}."), piece), "{piece} after {text}");
        }
        let wholes = [
            ("INV-20", "20"),
            ("10-20", "20"),
            ("No.5", "5"),
            ("5, 6", "5"),
            ("20px", "20"),
            ("Balance: -20", "-20"),
            ("1\u{202f}500 €", "1 500"),
            ("concatenate", "cat"),
        ];
        for (text, part) in wholes {
            assert!(has_part(text, part), "{part} in {text}");
        }
    }

    #[test]
    fn a_number_is_found_only_in_itself() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2000 {
            let shown = random.i32(-300..300);
            let wanted = random.i32(-30..30);
            let text = format!("Total: \u{2068}{shown}\u{2069}.");
            assert_eq!(has_part(&text, &wanted.to_string()), shown == wanted, "{wanted} in {text}");
        }
    }
}
