//! Tells whether a text is an entered value, however a request or a page spells it.

use std::sync::LazyLock;

use regex::Regex;

use super::dates::{has_moment, is_moment};
use crate::qa::judge::text::as_read;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// Folds spacing, and undoes the typography that editors and templates add.
pub(super) fn plain(text: &str) -> String {
    as_read(text).replace(['‘', '’'], "'").replace(['“', '”'], "\"")
}

pub(super) fn letters(text: &str) -> String {
    text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// Returns each number that the text could be, without needless zeros. `1,250` gives two. A
/// currency or a unit may stand beside it.
pub(super) fn amounts(text: &str) -> Vec<String> {
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
        fixed(
            r"^(?:\p{L}+ |[×x#])?([-−])?(?:\p{L}{0,2}\p{Sc} ?)?([-−])?([0-9][0-9.,' ]*?) ?(?:[\p{Sc}%°×]|\p{L}+\.?)?$",
        )
    });
    static GROUPED: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^(?:[0-9]+|[1-9][0-9]{0,2}(?:[.,' ][0-9]{2,3})*[.,' ][0-9]{3})$"));
    let Some(found) = AMOUNT.captures(text) else { return Vec::new() };
    let sign = if found.get(1).or(found.get(2)).is_some() { "-" } else { "" };
    let amount = |whole: &str, fraction: &str| {
        let digits = whole.replace(|mark: char| !mark.is_ascii_digit(), "");
        (GROUPED.is_match(whole) && fraction.bytes().all(|digit| digit.is_ascii_digit())).then(
            || {
                format!(
                    "{sign}{}.{}",
                    digits.trim_start_matches('0'),
                    fraction.trim_end_matches('0')
                )
            },
        )
    };
    let digits = &found[3];
    let decimal = digits.rfind(['.', ',']).filter(|at| !digits[..*at].contains(&digits[*at..=*at]));
    let decimal = decimal.and_then(|at| amount(&digits[..at], &digits[at + 1..]));
    let has_both_marks = digits.contains('.') && digits.contains(',');
    decimal.into_iter().chain(amount(digits, "").filter(|_| !has_both_marks)).collect()
}

/// The kinds of typed text that have more than one spelling.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Moment,
    Amount,
    Phone,
    /// An email address, a web address or a colour, in which letter case means nothing.
    Caseless,
    Words,
}

pub(super) fn shape_of(typed: &str) -> Shape {
    static PHONE: LazyLock<Regex> = LazyLock::new(|| fixed(r"^\+?[0-9 ()./-]{7,}$"));
    static CASELESS: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^(\S+@\S+\.\w+|https?://\S+|#[0-9a-fA-F]{3,8})$"));
    // The zeros of a postcode are part of it.
    let is_code = typed.starts_with('0') && typed[1..].starts_with(|it: char| it.is_ascii_digit());
    let is_bare = !typed.contains(char::is_alphabetic);
    match typed {
        _ if is_moment(typed) => Shape::Moment,
        _ if is_bare && !is_code && !amounts(typed).is_empty() => Shape::Amount,
        _ if PHONE.is_match(typed) => Shape::Phone,
        _ if CASELESS.is_match(typed) => Shape::Caseless,
        _ => Shape::Words,
    }
}

/// Returns true if the whole of `found` is `typed`. Both are [`plain`].
pub(super) fn is_spelling(found: &str, typed: &str, shape: Shape) -> bool {
    let is_phone = || {
        let (sent, given) = (letters(found), letters(typed));
        let national = given.trim_start_matches('0');
        let has_code = found.starts_with('+') && sent.len() <= national.len() + 3;
        given.len() >= 7 && (sent == given || (has_code && sent.ends_with(national)))
    };
    found == typed
        || match shape {
            Shape::Moment => has_moment(found, typed),
            Shape::Amount => {
                // The point in a typed 1.250 is a decimal point, so 1250 is another amount.
                let readings = if typed.contains('.') { 1 } else { 2 };
                let sent = amounts(found);
                amounts(typed).iter().take(readings).any(|amount| sent.contains(amount))
                    || (!typed.contains(['.', ',']) && !found.contains(['.', ',']) && is_phone())
            }
            Shape::Phone => is_phone(),
            Shape::Caseless => {
                let bare = |text: &str| text.trim_matches(['#', '/']).to_lowercase();
                bare(found) == bare(typed)
            }
            Shape::Words => false,
        }
}

/// Returns true if one amount is a hundred times the other, as cents and percentages are.
pub(super) fn is_rescaled(found: &str, typed: &str) -> bool {
    let number = |text: &str| amounts(text).first()?.parse::<f64>().ok();
    number(found).zip(number(typed)).is_some_and(|(found, typed)| {
        (found - typed * 100.0).abs() < 1e-6 || (found * 100.0 - typed).abs() < 1e-6
    })
}

/// Returns true if `found` looks like `typed` after an accident.
pub(super) fn is_near_miss(found: &str, typed: &str) -> bool {
    const LONGEST_COMPARED: usize = 2000;
    let is_comparable = |text: &str| (3..LONGEST_COMPARED).contains(&text.len());
    found != typed
        && is_comparable(found)
        && is_comparable(typed)
        && strsim::normalized_levenshtein(&found.to_lowercase(), &typed.to_lowercase()) > 0.65
}

/// Reads the many ways to say yes and no.
pub(super) fn truth_of(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "on" | "1" | "yes" | "y" | "checked" | "enabled" | "✓" | "✔" | "✅" => {
            Some(true)
        }
        "false" | "off" | "0" | "no" | "n" | "" | "disabled" | "✗" | "✘" | "❌" => Some(false),
        _ => None,
    }
}

/// Returns a line as a page shows it once its Markdown is drawn.
pub(super) fn without_markdown(line: &str) -> String {
    static MARKS: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^(?:#+|[-*>]|[0-9]+\.) |\*+|`+|~~|\b_+|_+\b|\[|\]\([^)]*\)"));
    plain(&MARKS.replace_all(line, ""))
}

/// How a line of a page holds a text. A later variant is a better match.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    None,
    /// The line shows the beginning of the text, and then an ellipsis.
    Cut,
    /// Other words adjoin the text, so it may be part of a longer value.
    Within,
    Same,
}

/// A line of a page, and the places at which its markup cuts it.
pub(super) struct Line {
    pub text: String,
    edges: Vec<usize>,
}

impl Line {
    pub(super) fn new(parts: &[String]) -> Self {
        let mut line = Self { text: String::new(), edges: Vec::new() };
        let mut has_space = false;
        for part in parts {
            let text = plain(part);
            has_space |= part.starts_with(char::is_whitespace);
            if text.is_empty() {
                continue;
            }
            if has_space && !line.text.is_empty() {
                line.text.push(' ');
            }
            line.edges.push(line.text.len());
            line.text += &text;
            line.edges.push(line.text.len());
            has_space = part.ends_with(char::is_whitespace);
        }
        line
    }

    /// Returns the line, and each stretch of it between two edges or separators.
    pub(super) fn segments(&self) -> Vec<&str> {
        static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| fixed(r"[:,;] | [-–—/] |[·•|()]"));
        let parts = self.edges.chunks_exact(2).map(|ends| &self.text[ends[0]..ends[1]]);
        let parts = parts.flat_map(|part| SEPARATOR.split(part)).map(str::trim);
        [self.text.as_str()].into_iter().chain(parts).collect()
    }

    /// `neighbours` are the step's other values, which may stand right beside this one.
    pub(super) fn likeness(&self, wanted: &str, neighbours: &[String]) -> Likeness {
        static OPENS: LazyLock<Regex> =
            LazyLock::new(|| fixed(r#"([:,;] |[-–—/·•|] |["'(\[«@#]|^\W*|^[0-9]+[.)] )$"#));
        static CLOSES: LazyLock<Regex> = LazyLock::new(|| {
            fixed(r#"^([:,;] | [-–—/] | ?[·•|]|["')\]»]| \(?[#×]?[0-9]+\)?$|\W*$)"#)
        });
        const SHORTEST_CUT: usize = 8;
        let judge = |(start, _): (usize, &str)| {
            let end = start + wanted.len();
            let (before, after) = (&self.text[..start], &self.text[end..]);
            let opens = self.edges.contains(&start)
                || OPENS.is_match(before)
                || neighbours.iter().any(|other| before.trim_end().ends_with(other));
            let closes = self.edges.contains(&end)
                || CLOSES.is_match(after)
                || neighbours.iter().any(|it| after.trim_start_matches([' ', '(']).starts_with(it));
            let cuts_word =
                before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric);
            match (opens && closes, cuts_word) {
                (true, _) => Likeness::Same,
                (false, false) => Likeness::Within,
                (false, true) => Likeness::None,
            }
        };
        let start =
            self.text.strip_suffix('…').or(self.text.strip_suffix("...")).map(str::trim_end);
        let is_cut = start.is_some_and(|it| it.len() >= SHORTEST_CUT && wanted.starts_with(it));
        let best = self.text.match_indices(wanted).filter(|_| !wanted.is_empty()).map(judge).max();
        best.unwrap_or(if is_cut { Likeness::Cut } else { Likeness::None })
    }
}
