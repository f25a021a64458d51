//! Decides whether a name in a goal names a row. It must match whole texts of the row, so "Bob
//! Stone" is not "Bob Stone Jr".

use super::{Task, goal};
use crate::qa::language::label::has_words;
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{Term, content};
use crate::qa::model::observation::has_letters;

/// What one step may name a row by, even if it is only a part of a text.
#[derive(Debug, Clone, Default)]
pub(super) struct RowNaming {
    run_id: String,
    /// The captured values, normalized.
    captures: Vec<String>,
    /// The normalized texts that the goal calls a part, as in `the row containing "Bob"`.
    parts: Vec<String>,
}

impl RowNaming {
    pub(super) fn of(task: &Task) -> Self {
        let captures = task.variables.pairs().into_iter();
        let captures = captures.filter(|(name, _)| !task.step.fixtures.contains_key(name));
        Self {
            run_id: normalize(task.variables.run_id()),
            captures: captures.map(|(_, value)| normalize(&value)).collect(),
            parts: goal::partial_names(task).iter().map(|name| normalize(name)).collect(),
        }
    }

    /// Returns true if `wanted`, which is normalized and occurs in a row, names that row. `texts`
    /// are the row's separate texts. Any name is accepted on a sample page that lacks them.
    pub(super) fn accepts(&self, wanted: &str, texts: &[String]) -> bool {
        texts.is_empty() || self.may_be_part(wanted) || self.is_whole(wanted, texts)
    }

    pub(super) fn may_be_part(&self, wanted: &str) -> bool {
        self.is_called_part(wanted)
            || self.has_run_id(wanted)
            || self.captures.iter().any(|capture| has_words(wanted, capture))
    }

    pub(super) fn is_called_part(&self, wanted: &str) -> bool {
        self.parts.iter().any(|part| has_words(part, wanted))
    }

    fn has_run_id(&self, text: &str) -> bool {
        !self.run_id.is_empty() && text.contains(&self.run_id)
    }

    /// Returns true if `wanted` is all of one text, or all of several that follow each other.
    pub(super) fn is_whole(&self, wanted: &str, texts: &[String]) -> bool {
        let texts: Vec<_> = texts.iter().map(|text| self.without_run_id(text)).collect();
        let wanted = without_punctuation(wanted).replace(' ', "");
        (0..texts.len()).any(|first| {
            let mut joined = String::new();
            texts[first..].iter().any(|text| {
                joined.push_str(text);
                joined.push(' ');
                without_punctuation(&joined).replace(' ', "") == wanted
            })
        })
    }

    /// A draft puts the run id after a text that it types, and the goal does not know of that.
    fn without_run_id(&self, text: &str) -> String {
        let text = normalize(text);
        if self.run_id.is_empty() {
            return text;
        }
        let before = text.strip_suffix(&self.run_id).and_then(|it| it.strip_suffix([' ', '-']));
        before.unwrap_or(&text).to_owned()
    }

    /// Returns true if one text of the row has `word`, and all its words are among those `said`.
    pub(super) fn is_said_whole(&self, word: &Term, said: &[&Term], texts: &[String]) -> bool {
        let is_said = |term: &Term| said.iter().any(|other| other.stem == term.stem);
        let is_whole = |text: &String| {
            let terms = content(&self.without_run_id(text));
            terms.iter().any(|term| term.stem == word.stem) && terms.iter().all(is_said)
        };
        texts.is_empty() || self.is_called_part(&word.text) || texts.iter().any(is_whole)
    }

    /// Returns advice for the user if `name` is only a part of one of a row's texts.
    pub(super) fn advice(&self, name: &str, texts: &[String]) -> Option<String> {
        let wanted = normalize(name);
        if !has_words(&normalize(&texts.join(" ")), &wanted) || self.accepts(&wanted, texts) {
            return None;
        }
        let holder = texts.iter().find(|text| has_words(&normalize(text), &wanted));
        let longer = holder.cloned().unwrap_or_else(|| texts.join(" "));
        Some(format!(
            "\"{name}\" is only a part of \"{longer}\"; give that whole text, or write `the row \
             containing \"{name}\"` in the goal"
        ))
    }
}

/// Returns a normalized text without the icons and the punctuation around it.
fn without_punctuation(text: &str) -> &str {
    let mut rest = text.trim();
    if !has_letters(rest) {
        return rest;
    }
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| !has_letters(word)) {
        rest = after;
    }
    while let Some((before, _)) = rest.rsplit_once(' ').filter(|(_, word)| !has_letters(word)) {
        rest = before;
    }
    // An ellipsis stays, because it shows that the name was cut short.
    let rest = rest.strip_suffix('.').filter(|it| !it.ends_with('.')).unwrap_or(rest);
    rest.trim_start_matches(['#', '@', '(', '\'']).trim_end_matches([',', ';', ':', ')', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::qa::contract::Variables;

    fn names(goal: &str, name: &str, row: &str) -> bool {
        let mut variables = Variables::new("r1d");
        variables.capture("order", 417.into());
        let texts: Vec<_> = row.split('|').map(str::to_owned).collect();
        RowNaming::of(&Task { variables, ..Task::of_goal(goal) }).accepts(&normalize(name), &texts)
    }

    #[test]
    fn a_name_begins_and_ends_where_the_rows_texts_do() {
        for row in ["Bob Stone|Edit", "7|Bob|Stone|Edit", "★ BOB STONE:|Jr", "Bob Stone r1d"] {
            assert!(names("", "Bob Stone", row), "{row}");
        }
        for row in [
            "Bob Stone Jr|Edit",
            "Bob|Stone Jr",
            "Old Bob Stone",
            "Bob Stone (copy)",
            "Bob Stone…",
            "Bob Stone...",
            "Bob|Ray|Stone",
        ] {
            assert!(!names("", "Bob Stone", row), "{row}");
        }
        assert!(names("", "1042", "#1042") && !names("", "5", "-5") && !names("", "C", "C++"));
    }

    #[test]
    fn a_part_is_enough_if_it_is_this_runs_own_or_the_goal_says_so() {
        assert!(names("", "qa-r1d", "Note qa-r1d today") && names("", "417", "Order 417 of Ann"));
        assert!(!names("", "Order 4170", "Order 4170 of Ann"));
        for goal in [r#"the row containing "Bob""#, r#"the row that contains the text "Bob""#] {
            assert!(names(goal, "Bob", "Bob Stone") && !names(goal, "Ann", "Ann Reed"), "{goal}");
        }
    }

    #[test]
    fn any_run_of_whole_texts_names_its_row_and_a_shortened_one_does_not() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let mut words = ["Ann", "Bob", "Zoë", "山田", "7", "a@x.test", "v1.2", "O'Neil"];
            random.shuffle(&mut words);
            let texts: Vec<_> = words.chunks(2).map(|pair| pair.join(" ")).collect();
            let start = random.usize(..words.len());
            let end = random.usize(start + 1..=words.len());
            let is_named = names("", &words[start..end].join(" "), &texts.join("|"));
            assert_eq!(
                is_named,
                start.is_multiple_of(2) && end.is_multiple_of(2),
                "{words:?} {start} {end}"
            );
        }
    }
}
