//! What is known while one phrase is compared with the controls of a page.

use crate::qa::decide::goal::{GoalTarget, Word, WordKind};
use crate::qa::decide::roles;
use crate::qa::decide::row_naming::RowNaming;
use crate::qa::language::label::Closeness;
use crate::qa::language::vocabulary::{self as words, Term, Words};
use crate::qa::model::observation::Observation;

/// These nouns name a whole row, whose main link or own click opens it.
const RECORDS: Words = Words("row line item entry record card result one");

pub(super) struct Matcher<'a> {
    pub target: &'a GoalTarget,
    pub page: &'a Observation,
    pub naming: &'a RowNaming,
    /// The step has a scope, which already says which record is meant.
    pub is_scoped: bool,
    /// The verb says what kind of control is meant, as "tick" does.
    pub implies_role: bool,
}

/// The words of the phrase that one label accounts for.
pub(super) struct LabelMatch {
    pub used: Vec<usize>,
    pub synonyms: usize,
    pub closeness: Closeness,
    pub label: Vec<Term>,
}

impl LabelMatch {
    pub(super) fn of_no_words(closeness: Closeness) -> Self {
        Self { used: Vec::new(), synonyms: 0, closeness, label: Vec::new() }
    }
}

/// Which of several controls or rows a phrase asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub index: usize,
    pub is_from_end: bool,
    /// It counts the rows of a list, and not the controls that match.
    pub counts_rows: bool,
    /// It is written as in `tab #2`, which could also be a label that the page lacks.
    pub is_number: bool,
}

impl Position {
    /// Returns the index that it stands for among this many.
    pub(super) fn among(self, count: usize) -> Option<usize> {
        if self.is_from_end { count.checked_sub(self.index + 1) } else { Some(self.index) }
    }
}

impl Matcher<'_> {
    pub(super) fn word(&self, index: usize) -> Option<&Word> {
        self.target.words.get(index)
    }

    /// Returns the indexes of the words before any preposition.
    pub(super) fn head(&self) -> Vec<usize> {
        let said = &self.target.words;
        (0..said.len())
            .filter(|index| matches!(said[*index].kind, WordKind::Verb | WordKind::Head))
            .collect()
    }

    pub(super) fn is_command(&self) -> bool {
        self.target.words.iter().any(|word| word.kind == WordKind::Verb)
    }

    /// In "the link icon", "link" is what the icon shows.
    pub(super) fn is_role_noun(&self, index: usize) -> bool {
        let is_picture = self.word(index + 1).is_some_and(|next| next.term.text == "icon");
        roles::is_noun(&self.target.words[index].term.stem) && !is_picture
    }

    /// Returns true if the word only says what sort of control it is, or which one of them.
    pub(super) fn is_about_role(&self, index: usize) -> bool {
        let term = &self.target.words[index].term;
        let follows_role = || {
            let before = index.checked_sub(1).map(|index| &self.target.words[index].term.stem);
            before.is_some_and(|stem| roles::is_noun(stem) || roles::is_field_type(stem))
        };
        self.is_role_noun(index)
            || roles::is_field_type(&term.stem)
            || (roles::is_general_noun(&term.stem) && follows_role())
            || self.position_at(index).is_some()
            || (term.text == "scroll"
                && self.word(index + 1).is_some_and(|it| it.term.text == "list"))
    }

    pub(super) fn position_at(&self, index: usize) -> Option<Position> {
        let text = |index: usize| self.word(index).map_or("", |word| &word.term.text);
        let stem = |index: usize| self.word(index).map_or("", |word| &word.term.stem);
        let before = (0..index).rfind(|at| !Words("number no to from").has(text(*at)));
        let after =
            (index + 1..index + 5).find(|at| !Words("to from the last bottom end").has(text(*at)));
        let is_row = |stem: &str| is_record(stem) && !roles::is_noun(stem);
        let mut position =
            Position { index: 0, is_from_end: false, counts_rows: false, is_number: false };
        if let Ok(number) = text(index).parse::<usize>() {
            let noun = before.map_or("", stem);
            position.index = number.checked_sub(1)?;
            position.is_number = true;
            position.counts_rows = Words("row result line item").has(noun);
            let is_marked = !is_record(noun) && self.target.written.contains(&format!("#{number}"));
            return (position.counts_rows || roles::is_noun(noun) || is_marked).then_some(position);
        }
        position.counts_rows = after.is_some_and(|at| {
            is_row(stem(at)) || (is_row(stem(at + 1)) && !roles::is_noun(stem(at)))
        });
        // "Last name" and "First Aid" are names.
        let is_capitalised =
            self.word(index)?.term.is_name && !text(index).contains(char::is_numeric);
        if is_capitalised || text(index + 1) == "name" {
            return None;
        }
        match text(index) {
            // In "second to last", the first of the two words stands for both.
            "last" | "final" | "bottommost" => {
                position.index = before.and_then(|at| words::ordinal(text(at))).unwrap_or(0);
                position.is_from_end = true;
            }
            "topmost" => {}
            "top" | "bottom"
                if self.word(index)?.kind == WordKind::Head || position.counts_rows =>
            {
                if Words("left right bar menu navigation nav toolbar of").has(text(index + 1)) {
                    return None;
                }
                position.is_from_end = text(index) == "bottom";
            }
            word => position.index = words::ordinal(word)?,
        }
        Some(position)
    }
}

/// Returns true for a word that says what kind of thing or place is meant, but not which.
pub(super) fn is_kind(term: &Term) -> bool {
    words::KINDS.has_stem(&term.stem) || words::REGIONS.has_stem(&term.stem) || term.text == "one"
}

pub(super) fn is_record(stem: &str) -> bool {
    RECORDS.has(stem)
        || (words::KINDS.has_stem(stem) && !Words("view setting filter change").has(stem))
}
