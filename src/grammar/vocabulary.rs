//! The literals, names and paths that a task's own words supply.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::support::text::{fold_spaces, printable, shorten};

/// Only this much of a task is searched. It yields more words than a question has room for.
const READ_CHARACTERS: usize = 20_000;
const LONGEST_LITERAL: usize = 200;
const STOP_WORDS: &str = "a an and are as at be by can do each for from if in into is it its must \
    not of on only or should so that the their them then this to use using when which whose with";
const NUMBER_WORDS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"`([^`\n]+)`"));
/// Matches quoted text. An apostrophe inside a word does not start a quotation.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#""([^"\n]*)"|\B'((?:[^'\n]|\b'\b)*)'\B|“([^”\n]*)”|‘([^’\n]*)’|«([^»\n]*)»"#)
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\B-)?\b[0-9]+(?:\.[0-9]+)?\b"));
static PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:[\w.-]+/)*[\w-][\w.-]*\.[A-Za-z]\w*|(?:[\w.-]+/)+[\w-]*"));
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.;:!?](?:\s|$)|\n|, and "));

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    /// The texts in backticks.
    pub(crate) code: Vec<String>,
    /// The texts in quotes or backticks.
    pub(crate) literals: Vec<String>,
    /// Words with a dot or a slash in them, such as `main.py` and `math.gcd`.
    pub(crate) paths: Vec<String>,
    pub(crate) words: Vec<String>,
    pub(crate) clauses: Vec<String>,
    pub(crate) integers: Vec<i32>,
    pub(super) decimals: Vec<String>,
    /// Words and pairs of words, as identifiers in lower case.
    pub(super) names: Vec<String>,
}

pub(crate) fn distinct<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<IndexSet<T>>().into_iter().collect()
}

/// Returns the text as a JSON string, which is how an option shows it to Jev.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn captured(pattern: &Regex, text: &str) -> Vec<String> {
    let inner = pattern.captures_iter(text).filter_map(|it| it.iter().skip(1).flatten().next());
    let fitting = inner.filter(|it| it.as_str().chars().count() <= LONGEST_LITERAL);
    fitting.map(|it| it.as_str().to_owned()).collect()
}

impl Vocabulary {
    pub(crate) fn of(task: &str) -> Self {
        let task = printable(&shorten(task, READ_CHARACTERS)).replace('\u{feff}', "");
        let code = captured(&CODE, &task);
        let words = task.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<&str> =
            words.filter(|word| !word.is_empty() && word.len() <= LONGEST_LITERAL).collect();
        let numbers: Vec<&str> = NUMBER.find_iter(&task).map(|found| found.as_str()).collect();
        let spelled = (0..).zip(NUMBER_WORDS).filter(|(_, name)| words.contains(name));
        let integers = numbers.iter().filter_map(|number| number.parse().ok());
        let decimals = numbers.iter().filter(|number| number.contains('.'));
        let clauses = CLAUSE_END.split(&task).map(|clause| shorten(&fold_spaces(clause), 160));
        Self {
            literals: distinct(captured(&QUOTED, &task).into_iter().chain(code.clone())),
            paths: distinct(PATH.find_iter(&task).map(|found| found.as_str().to_owned())),
            clauses: distinct(clauses.filter(|clause| !clause.is_empty())),
            integers: distinct(integers.chain(spelled.map(|(number, _)| number))),
            decimals: distinct(decimals.map(|number| (*number).to_owned())),
            names: names(&words),
            words: distinct(words.into_iter().map(str::to_owned)),
            code: distinct(code),
        }
    }
}

fn names(words: &[&str]) -> Vec<String> {
    let identifiers: Vec<String> = words.iter().filter_map(|word| identifier(word)).collect();
    let pairs = identifiers.windows(2).map(|pair| pair.join("_"));
    distinct(identifiers.iter().cloned().chain(pairs))
}

/// Turns a word into an identifier without accents. `camelCase` is kept, because it is likely an
/// exact name.
fn identifier(word: &str) -> Option<String> {
    let plain: String =
        word.nfd().filter(|c| !unicode_normalization::char::is_combining_mark(*c)).collect();
    let is_camel = plain.starts_with(|c: char| c.is_ascii_lowercase());
    let name = if is_camel { plain } else { plain.to_lowercase() };
    let is_valid = name.is_ascii() && name.starts_with(|c: char| c.is_ascii_lowercase());
    (is_valid && name.len() <= 32 && !STOP_WORDS.split(' ').any(|it| it == name)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_numbers_and_paths_come_whole() {
        let found = Vocabulary::of(
            "\u{feff}Don't stop: return `'Hi, ' + name`, print “Trop élevé” and 'it's ok'.\r\n\
             Save 1-100, -4, 2.5 and five to out/café.txt with python3.",
        );
        assert_eq!(found.literals, ["Hi, ", "Trop élevé", "it's ok", "'Hi, ' + name"]);
        assert_eq!((found.integers, found.decimals), (vec![1, 100, -4, 5], vec!["2.5".into()]));
        assert_eq!(found.paths, ["out/café.txt"]);
        assert!(["eleve", "print_trop"].iter().all(|name| found.names.contains(&(*name).into())));
    }

    #[test]
    fn any_task_gives_plain_identifiers_and_printable_literals() {
        let mut random = fastrand::Rng::with_seed(8);
        let alphabet: Vec<char> = "ab Z_9'\"`.-/é世\n\u{1b}\u{202e}İ".chars().collect();
        for _ in 0..500 {
            let task: String = (0..60).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let found = Vocabulary::of(&task);
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
            assert!(found.names.iter().all(|name| name.chars().all(is_plain)), "{task:?}");
            assert!(found.literals.iter().all(|text| printable(text) == *text), "{task:?}");
        }
    }
}
