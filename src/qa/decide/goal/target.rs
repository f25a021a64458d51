//! The words of a clause that say which control is meant.

use super::tokens::{Token, TokenKind, verbatim, written};
use crate::qa::decide::roles;
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, DETERMINERS, PREPOSITIONS, Term, terms};
use crate::qa::model::observation::Control;

/// A plain text is looked for in runs of up to this many words.
const LONGEST_TEXT: usize = 8;
const NAMING: &str =
    "labelled labeled named called titled captioned marked says saying reads reading";

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct GoalTarget {
    /// The phrase, for messages.
    pub written: String,
    /// A quoted label.
    pub label: Option<String>,
    pub(crate) words: Vec<Word>,
    pub places: Vec<GoalPlace>,
    pub pick: Pick,
    /// The runs of its words that could be a plain text of the page.
    pub(crate) texts: Vec<String>,
    /// Other ways to read the phrase, for when no control matches this one.
    pub otherwise: Vec<Self>,
    /// Where an earlier clause acted, for when several controls match.
    pub earlier_place: Option<Box<Self>>,
}

/// Which of the controls that match a phrase are meant.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Pick {
    #[default]
    One,
    Both,
    All,
    /// The one that can be dragged.
    Draggable,
    /// The field that has the focus, whatever the words say.
    Focused,
    /// This control of an earlier look at the page, whatever the words say.
    Known(Box<Control>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Word {
    pub term: Term,
    pub kind: WordKind,
}

/// Says which part of a control must match a word for the control to be the one that is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WordKind {
    /// The label must have it: "Delete" in `Delete Bob`.
    Verb,
    /// It comes before any preposition. The label, the role or the surroundings must match it.
    Head,
    /// It comes after a preposition, and is matched as a `Head` word is.
    Tail,
    /// Nothing has to match it, though the label may: "Open" in `Open settings`.
    Optional,
}

/// A quoted text that the control's surroundings must hold.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct GoalPlace {
    pub text: String,
    pub kind: PlaceKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlaceKind {
    Row,
    Dialog,
    Form,
    Frame,
    /// A menu or list, whose name an observation does not hold.
    Menu,
    /// The part of the page under a heading.
    Section,
    Column,
    /// The level before it in a path.
    Parent,
    Any,
}

impl GoalTarget {
    /// Reads the object of a verb that only names the input, as in `Click …`.
    pub(super) fn object(verb: Option<&Token>, object: &[Token], place: &[Token]) -> Self {
        let label = label_position(object);
        let mut target = Self::with_label_at(label, verb, object, place);
        // A capital makes even a word such as "To" a label.
        if target.is_blank()
            && let Some(at) =
                object.iter().position(|it| it.is_capitalised() && !it.is("it the them"))
        {
            target = Self::with_label_at(Some(at), verb, object, place);
        }
        // `Go back to Inbox` may name a link that says only "Inbox".
        if let [back, to, rest @ ..] = object
            && back.is("back")
            && to.is("to")
            && verb.is_some_and(|verb| verb.is("go navigate"))
        {
            target.otherwise.push(Self::object(verb, rest, place));
        }
        let is_named = |at: &usize| object[*at].is_literal() && object[at - 1].is(NAMING);
        // In `the button in the dialog labelled "OK"`, the name may be the button's.
        if label.is_none()
            && let Some(at) = (1..object.len()).rfind(is_named)
        {
            target.otherwise.push(Self::with_label_at(Some(at), verb, object, place));
        }
        // An icon's name may be quoted, though it is not its label.
        let is_icon = |at: &usize| {
            object[*at].text.eq_ignore_ascii_case("x")
                || object.get(at + 1).is_some_and(|it| it.is("icon"))
        };
        if let Some(at) = label.filter(is_icon) {
            let name = [Token::word(&object[at].text.to_lowercase()), Token::word("icon")];
            let unquoted = [&object[..at], &name, &object[at + 1..]].concat();
            target.otherwise.push(Self::with_label_at(None, verb, &unquoted, place));
        }
        target
    }

    fn with_label_at(
        label: Option<usize>,
        verb: Option<&Token>,
        object: &[Token],
        place: &[Token],
    ) -> Self {
        let mut target = Self { written: written(&[object, place].concat()), ..Self::default() };
        target.add(verb.into_iter().flat_map(|verb| terms(&verb.text)), WordKind::Optional);
        target.label = label.map(|index| object[index].text.clone());
        target.read(object, label, WordKind::Head);
        target.read(place, None, WordKind::Tail);
        target.texts = texts_in(object);
        let is_count = |token: &&Token| token.is("both all every each") && !token.is_capitalised();
        if let Some(count) =
            object.iter().take(object.len().saturating_sub(1)).take(2).find(is_count)
        {
            target.pick = if count.is("both") { Pick::Both } else { Pick::All };
            let is_count = |word: &Word| words::COUNTING.has(&word.term.text);
            for word in target.words.iter_mut().take(4).filter(|word| is_count(word)) {
                word.kind = WordKind::Optional;
            }
        }
        target
    }

    pub(crate) fn focused() -> Self {
        Self {
            written: "the field that has the focus".to_owned(),
            pick: Pick::Focused,
            ..Self::default()
        }
    }

    pub(crate) fn known(control: &Control) -> Self {
        let pick = Pick::Known(Box::new(control.clone()));
        Self {
            written: control.describe(),
            pick,
            texts: vec![control.name.clone()],
            ..Self::default()
        }
    }

    /// Returns a copy that must be in this place too.
    pub(crate) fn within(mut self, place: &Self) -> Self {
        self.words.extend_from_slice(&place.words);
        self.places.extend_from_slice(&place.places);
        Self { earlier_place: None, ..self }
    }

    /// Returns the same words as a place that another control is in.
    pub(crate) fn as_place(&self) -> Self {
        let mut place = self.as_row();
        for word in place.words.iter_mut().filter(|word| word.kind != WordKind::Optional) {
            word.kind = WordKind::Tail;
        }
        place
    }

    /// Returns true if it says nothing but a role, such as "the text field".
    pub(crate) fn is_only_a_role(&self) -> bool {
        let is_role = |word: &Word| {
            word.kind == WordKind::Optional
                || word.term.text == "text"
                || roles::is_noun(&word.term.stem)
        };
        self.label.is_none()
            && self.pick == Pick::One
            && !self.is_blank()
            && self.words.iter().all(is_role)
    }

    pub(crate) fn says(&self, stems: &'static str) -> bool {
        self.words.iter().any(|word| words::Words(stems).has(&word.term.stem))
    }

    /// Reads a clause whose verb is part of the control's label, as in `Delete Bob`.
    pub(super) fn command(clause: &[Token], place: &[Token]) -> Self {
        let mut target = Self { written: written(&[clause, place].concat()), ..Self::default() };
        target.read(clause, None, WordKind::Head);
        if let Some(verb) = target.words.first_mut() {
            verb.kind = WordKind::Verb;
            verb.term.is_name = false;
        }
        if let [verb, another, _, ..] = &mut target.words[..]
            && words::Words("add create").has(&verb.term.text)
            && another.term.text == "another"
        {
            another.kind = WordKind::Optional;
        }
        target.read(place, None, WordKind::Tail);
        target.texts = texts_in(clause);
        // With no button for all of them, `Like all the posts` means each one's. A deletion must say so.
        if let [verb, all, rest @ ..] = clause
            && all.is("all every each both")
            && !rest.is_empty()
            && !verb.is_in(words::DESTRUCTIVE)
        {
            let each = Self::command(&[std::slice::from_ref(verb), rest].concat(), place);
            target
                .otherwise
                .push(Self { pick: if all.is("both") { Pick::Both } else { Pick::All }, ..each });
        }
        target
    }

    pub(crate) fn labelled(label: &str) -> Self {
        Self { written: format!("\"{label}\""), label: Some(label.to_owned()), ..Self::default() }
    }

    /// Returns a copy in which the quoted label is taken as the row's text.
    pub(crate) fn as_row(&self) -> Self {
        let row = self.label.clone().map(|text| GoalPlace { text, kind: PlaceKind::Any });
        let places = row.into_iter().chain(self.places.clone()).collect();
        Self { label: None, places, ..self.clone() }
    }

    /// Returns true if it says nothing but "it" or "the".
    pub(crate) fn is_blank(&self) -> bool {
        let is_blank = |word: &Word| word.kind == WordKind::Optional;
        self.label.is_none()
            && self.pick == Pick::One
            && self.places.is_empty()
            && self.words.iter().all(is_blank)
    }

    /// Returns the text that the control itself would show.
    pub(crate) fn mention(&self) -> String {
        let head =
            self.words.iter().filter(|word| matches!(word.kind, WordKind::Head | WordKind::Verb));
        let head = || head.map(|word| word.term.text.as_str()).collect::<Vec<_>>().join(" ");
        self.label.clone().unwrap_or_else(head)
    }

    /// Returns text that would be on the page if the control were.
    pub(crate) fn text_to_scroll_to(&self) -> Option<String> {
        let rows =
            self.places.iter().filter(|it| matches!(it.kind, PlaceKind::Row | PlaceKind::Any));
        rows.map(|place| place.text.clone()).next().or_else(|| self.label.clone())
    }

    /// Returns each run of capitalised words and numbers: "bob stone" in `Delete Bob Stone`.
    pub(crate) fn names(&self) -> Vec<String> {
        let is_name = |word: &Word| {
            matches!(word.kind, WordKind::Head | WordKind::Tail)
                && (word.term.is_name || word.term.text.starts_with(char::is_numeric))
                && words::ordinal(&word.term.text).is_none()
                && !words::is_verb(&word.term.text)
        };
        let runs = self.words.split(|word| !is_name(word)).filter(|run| !run.is_empty());
        runs.map(|run| run.iter().map(|it| &*it.term.text).collect::<Vec<_>>().join(" ")).collect()
    }

    fn add(&mut self, terms: impl IntoIterator<Item = Term>, kind: WordKind) {
        self.words.extend(terms.into_iter().map(|term| Word { term, kind }));
    }

    fn read(&mut self, tokens: &[Token], label: Option<usize>, mut kind: WordKind) {
        let mut start = 0;
        for run in tokens.chunk_by(|left, right| !left.is_literal() && !right.is_literal()) {
            if !run[0].is_literal() {
                // In `the "Milk" todo`, the noun only says what kind of thing was named.
                let names_kind = start >= 2 && tokens[start - 2].is_in(DETERMINERS);
                // In `Bob's Edit button`, the owner says where.
                let owner = run
                    .iter()
                    .rposition(|token| token.word.ends_with("'s"))
                    .filter(|at| !run[..*at].iter().any(|token| token.is_in(PREPOSITIONS)))
                    .map_or(0, |last| last + 1);
                self.read_words(&run[..owner], WordKind::Tail, false, true);
                kind = self.read_words(
                    &run[owner..],
                    kind,
                    names_kind,
                    start + run.len() < tokens.len(),
                );
            } else if Some(start) != label && !normalize(&run[0].text).is_empty() {
                self.places
                    .push(GoalPlace { text: run[0].text.clone(), kind: place_kind(tokens, start) });
            }
            start += run.len();
        }
    }

    fn read_words(
        &mut self,
        run: &[Token],
        mut kind: WordKind,
        names_kind: bool,
        goes_on: bool,
    ) -> WordKind {
        // In `containing the text "Bob"`, the last words only announce the quotation.
        let announces = run.iter().position(|token| token.is_in(words::CONTAINING)).filter(|at| {
            goes_on && run[at + 1..].iter().all(|token| token.is("the text word words"))
        });
        let run = &run[..announces.unwrap_or(run.len())];
        let said = run.iter().filter(|token| !token.is("run-owned 's ’s"));
        let said = terms(&said.map(|token| token.text.as_str()).collect::<Vec<_>>().join(" "));
        for (index, term) in said.iter().enumerate() {
            let next = said.get(index + 1).map(|next| next.text.as_str());
            let is_beside =
                words::Words("next close adjacent").has(&term.text) && next == Some("to");
            let has_object = next.is_some() || goes_on;
            // `the row under "Ann"` is not Ann's.
            let is_next_row = words::Words("under below beneath underneath").has(&term.text)
                && index > 0
                && words::ROWS.has(&said[index - 1].text);
            // The "in" of "check-in" or of "In progress" belongs to a name.
            let is_linking = (PREPOSITIONS.has(&term.text) || words::CONTAINING.has(&term.text))
                && run.iter().any(|token| token.word == term.text)
                && !(next == Some("last")
                    && index > 0
                    && words::ordinal(&said[index - 1].text).is_some());
            let is_means = words::Words("using via").has(&term.text) && !term.is_name && has_object;
            let is_preposition =
                is_beside || is_means || (is_linking && has_object && !is_next_row);
            let is_kind = names_kind && index == 0 && !term.is_name && !is_meaningful(&term.text);
            let is_trailing =
                !has_object && !term.is_name && words::Words("below above there").has(&term.text);
            let is_naming = words::Words(NAMING).has(&term.text) && !term.is_name;
            let is_optional = is_preposition
                || is_trailing
                || is_naming
                || is_kind
                || words::is_stop_word(&term.text)
                || (words::FILLERS.has(&term.text) && !(term.is_name && index > 0));
            if is_preposition {
                kind = WordKind::Tail;
            }
            self.add([term.clone()], if is_optional { WordKind::Optional } else { kind });
        }
        kind
    }
}

/// Returns each run of words that begins and ends with one that has a meaning.
fn texts_in(tokens: &[Token]) -> Vec<String> {
    let is_word = |token: &Token| matches!(token.kind, TokenKind::Word | TokenKind::Value);
    let is_edge = |token: &Token| {
        token.is_capitalised() || !(words::is_stop_word(&token.word) || token.is_in(PREPOSITIONS))
    };
    let tokens = &tokens[..tokens.len().min(3 * LONGEST_TEXT)];
    let runs = (1..=LONGEST_TEXT).flat_map(|length| tokens.windows(length));
    let runs = runs
        .filter(|run| run.iter().all(is_word) && is_edge(&run[0]) && is_edge(&run[run.len() - 1]));
    runs.map(|run| verbatim(run).trim_end_matches("'s").to_owned()).collect()
}

/// Returns true for a noun that can be checked against a control, such as "dialog" or "button".
fn is_meaningful(word: &str) -> bool {
    words::DIALOGS.has(word) || roles::is_noun(word)
}

/// Returns the index of the quotation that is the control's label, and not its row's or dialog's.
fn label_position(object: &[Token]) -> Option<usize> {
    for (index, token) in object.iter().enumerate() {
        let next = object.get(index + 1);
        let is_owner = next.is_some_and(|next| next.word.ends_with("'s"))
            || (next.is_some_and(|next| next.is_in(words::ROWS) || next.is_in(words::DIALOGS))
                && object.get(index + 2).is_some_and(|after| after.kind == TokenKind::Quote));
        if token.is_literal() && !is_owner {
            return Some(index);
        }
        let gives_label =
            token.is("with") && object[index..].iter().any(|it| it.is("label text name title"));
        let is_command = token.is_capitalised() && words::is_verb(&token.word);
        if is_command || (token.is_in(PREPOSITIONS) && !gives_label) {
            return None;
        }
    }
    None
}

fn place_kind(tokens: &[Token], index: usize) -> PlaceKind {
    let kind = |token: &Token| match token.word.trim_end_matches("'s") {
        "form" => Some(PlaceKind::Form),
        "frame" | "iframe" => Some(PlaceKind::Frame),
        "menu" | "submenu" => Some(PlaceKind::Menu),
        "row" => Some(PlaceKind::Row),
        "column" => Some(PlaceKind::Column),
        "section" | "heading" | "under" => Some(PlaceKind::Section),
        word => words::DIALOGS.has(word).then_some(PlaceKind::Dialog),
    };
    let before = tokens[..index].iter().rev().take_while(|token| token.kind == TokenKind::Word);
    let is_link = |token: &&Token| token.is_in(words::CONTAINING) || token.is("that which text");
    let before = before.filter(|token| !is_link(token)).take(2);
    let mut nouns = tokens.get(index + 1).into_iter().chain(before);
    nouns.find_map(kind).unwrap_or(PlaceKind::Any)
}
