//! Decides whether one control is what a phrase names. Its whole label must be in the phrase, and
//! every other word of the phrase must be true of it.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::matcher::{LabelMatch, Matcher, Position, is_kind};
use super::places::{
    container_names, destroys_row, distance_from_region, further_texts, loose_place_count,
    surroundings,
};
use crate::qa::decide::goal::{Pick, Word, WordKind};
use crate::qa::decide::roles;
use crate::qa::language::label::{self, Closeness, has_words};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, Term, Words, content, terms};
use crate::qa::model::observation::{Control, FieldKind};

/// How well a control fits. The fields are compared in order, and a lower value is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    label_words: Reverse<usize>,
    is_mere_text: bool,
    has_extra_noun: bool,
    synonyms: usize,
    /// It grows with each place that the control is only loosely in.
    distance: usize,
    closeness: Closeness,
    is_other_role: bool,
    loose_places: usize,
    /// Real controls come first, then text fields, elements that only react to clicks, plain text
    /// and cells.
    class: u8,
    pub position: Option<Position>,
}

/// What the words outside a control's label have shown so far.
#[derive(Default)]
struct Findings {
    /// A word or a quotation has named the control's row or form.
    is_placed: bool,
    /// The index of the last word that was found around the control.
    last_name: Option<usize>,
    /// A word was found only in a heading or a group's name.
    has_further_name: bool,
    extra_noun: Option<usize>,
}

impl Matcher<'_> {
    pub(super) fn fit(&self, control: &Control) -> Option<Fit> {
        let label_matches = self.label_matches(control);
        if label_matches.is_empty() {
            return None;
        }
        let loose_places = loose_place_count(&self.target.places, control, self.page, self.naming)?;
        let fits =
            label_matches.iter().filter_map(|matched| self.check_other_words(matched, control));
        fits.min().map(|fit| Fit { loose_places, ..fit })
    }

    fn check_other_words(&self, matched: &LabelMatch, control: &Control) -> Option<Fit> {
        let mut fit = Fit {
            label_words: Reverse(if matched.synonyms < 2 { matched.used.len() } else { 0 }),
            is_mere_text: class(control) >= 3,
            has_extra_noun: false,
            synonyms: matched.synonyms,
            distance: 0,
            closeness: matched.closeness,
            is_other_role: false,
            loose_places: 0,
            class: class(control),
            position: None,
        };
        let said = &self.target.words;
        let around = surroundings(control, matched.label.is_empty() && self.target.label.is_none());
        let first_head = self.head().first().copied();
        let mut found =
            Findings { is_placed: !self.target.places.is_empty(), ..Findings::default() };
        for (index, word) in
            said.iter().enumerate().filter(|(index, _)| !matched.used.contains(index))
        {
            let term = &word.term;
            let text = word.term.text.as_str();
            let leads = Some(index) == first_head
                && words::is_verb(text)
                && !self.is_about_role(index)
                && !said[..index].iter().any(|it| words::DETERMINERS.has(&it.term.text));
            let is_found = !leads && self.is_among(&around, index, found.last_name);
            let position = self.position_at(index).filter(|_| !(term.is_name && is_found));
            match word.kind {
                // An "and" that the page does not show joins two things, and this control is only one.
                WordKind::Optional if text == "and" && !self.shows_and(index, control) => {
                    return None;
                }
                WordKind::Optional => {}
                WordKind::Verb => return None,
                _ if leads && term.is_name => return None,
                _ if self.continues_role(index, matched) => {}
                WordKind::Head
                    if roles::is_noun(text)
                        && !(text == "menu" && found.is_placed)
                        && !(term.is_name && is_found) =>
                {
                    fit.is_other_role |= !roles::fits(&term.stem, control, self.page)?;
                }
                _ if roles::is_field_type(&term.stem)
                    && !term.is_name
                    && roles::has_field_type(&term.stem, control) => {}
                WordKind::Head
                    if roles::is_field_type(&term.stem)
                        && roles::has_field_type(&term.stem, control) => {}
                // `Open the Invite dialog` names its button.
                WordKind::Head if words::DIALOGS.has(text) && said[0].term.text == "open" => {}
                _ if words::DIALOGS.has(text) && control.dialog.is_none() => return None,
                _ if words::DIALOGS.has(text) => {}
                _ if !is_found && self.is_joined_to_name(index, matched, &around) => return None,
                _ if position.is_some() => {
                    fit.position = position;
                    found.is_placed |= position.is_some_and(|it| it.counts_rows);
                }
                _ if text == "new" && matched.label.iter().any(|it| it.is_synonym_of(term)) => {}
                _ if text == "number" && self.position_at(index + 1).is_some() => {}
                _ if text == "page" && self.is_about_paging(index) => {
                    fit.distance += distance_from_region("pagination", control, self.page)?;
                }
                _ if is_found && self.is_piece_of_name(term, matched, control) => return None,
                _ if is_found => {
                    found.is_placed |= !is_kind(term);
                    found.last_name = (!is_kind(term)).then_some(index);
                }
                _ if self.continues_other_words(index, found.last_name) => return None,
                _ if !leads && self.is_further_out(index, control) => {
                    found.has_further_name |= !is_kind(term);
                    fit.distance += usize::from(!is_kind(term));
                }
                _ if self.names_column(index, &around) => {}
                _ if term.is_name => return None,
                _ if is_kind(term)
                    && (word.kind == WordKind::Tail || self.is_region_beside_label(text)) =>
                {
                    fit.distance += distance_from_region(&term.stem, control, self.page)?;
                }
                WordKind::Tail if roles::is_noun(text) || self.is_whole_list(index) => {}
                _ if self.follows_position(index) => {}

                _ if found.extra_noun.is_none()
                    && (is_kind(term)
                        || self.is_topic(term)
                        || (self.describes_name(index, &found, &around)
                            && (control.field.is_none()
                                || !matched.used.contains(&(index + 1))))
                        || self.is_the_task(index, control)) =>
                {
                    if !is_kind(term) && self.names_another_part(term, control) {
                        return None;
                    }
                    fit.distance += distance_from_region(&term.stem, control, self.page)?;
                    found.extra_noun = Some(index)
                }
                _ => return None,
            }
        }
        let is_placed = found.is_placed;
        let says_region = said.iter().any(|word| words::REGIONS.has(&word.term.text));
        if found.has_further_name && destroys_row(control) && !is_placed && !says_region {
            return None;
        }
        if let Some(index) = found.extra_noun {
            let is_named = is_placed || found.has_further_name;
            if !self.allows_extra_noun(index, matched, control, is_named) {
                return None;
            }
            fit.has_extra_noun = true;
        }
        let is_cross = matched.label.first().is_some_and(|term| term.text == "×");
        let deletes = said.iter().any(|word| words::DESTRUCTIVE.has(&word.term.text));
        (!(is_cross && deletes) || is_placed || self.is_scoped).then_some(fit)
    }

    /// Returns true if a text around the control has this "and" beside the same word.
    fn shows_and(&self, index: usize, control: &Control) -> bool {
        let before = self.word_before(index).map(|word| format!("{} and", word.term.text));
        let after = self.word(index + 1).map(|word| format!("and {}", word.term.text));
        let own = [&control.name, &control.text, &control.near, &control.row].map(String::as_str);
        let texts = own.into_iter().chain(container_names(control)).chain(further_texts(control));
        texts
            .map(|text| normalize(&text.replace('&', " and ")))
            .any(|text| before.iter().chain(&after).any(|pair| has_words(&text, pair)))
    }

    /// Returns true for "final" in `budget-final.xlsx`, if the control has another word of that name.
    fn is_joined_to_name(&self, index: usize, matched: &LabelMatch, around: &[Term]) -> bool {
        let said = &self.target.words;
        let is_known = |at: usize| {
            matched.used.contains(&at)
                || (!is_kind(&said[at].term) && self.is_among(around, at, None))
        };
        self.target.written.split_whitespace().map(terms).any(|parts| {
            let is_part = |at: usize| parts.iter().any(|part| part.text == said[at].term.text);
            let mut beside = (0..said.len()).filter(|at| at.abs_diff(index) == 1);
            is_part(index) && beside.any(|at| is_part(at) && is_known(at))
        })
    }

    fn word_before(&self, index: usize) -> Option<&Word> {
        self.word(index.checked_sub(1)?)
    }

    /// Returns true if the word is among these. The parts of a name must stand together, so "Bob
    /// Stone" is not in "Bob Ray, Ann Stone".
    fn is_among(&self, around: &[Term], index: usize, last_name: Option<usize>) -> bool {
        let said = &self.target.words;
        let term = &said[index].term;
        let is_same = |other: &Term| {
            if term.is_name { other.text == term.text } else { other.stem == term.stem }
        };
        let follows_name =
            last_name.is_some_and(|last| last + 1 == index) && (term.is_name || !is_kind(term));
        if follows_name {
            around
                .windows(2)
                .any(|pair| pair[0].stem == said[index - 1].term.stem && is_same(&pair[1]))
        } else {
            around.iter().any(is_same)
        }
    }

    /// Returns true if the word begins another instruction, or makes a name into a longer one that
    /// the page shows too.
    fn continues_other_words(&self, index: usize, last_name: Option<usize>) -> bool {
        let Some(before) = self.word_before(index) else { return false };
        let term = &self.target.words[index].term;
        let is_longer_name = |start: usize| {
            let run = self.target.words[start..=index].iter().map(|word| word.term.text.as_str());
            let run = run.collect::<Vec<_>>().join(" ");
            self.page.text.lines().any(|line| has_words(&normalize(line), &run))
        };
        (before.term.text == "and" && words::is_verb(&term.text))
            || last_name.is_some_and(is_longer_name)
    }

    /// Returns true for "box" in "select box", and for "scroll" in "scroll list".
    fn continues_role(&self, index: usize, matched: &LabelMatch) -> bool {
        let term = &self.target.words[index].term;
        let follows_role = self.word_before(index).is_some_and(|before| {
            let stem = &before.term.stem;
            let is_role =
                roles::is_noun(stem) || roles::is_field_type(stem) || words::DIALOGS.has(stem);
            is_role && !matched.used.contains(&(index - 1))
        });
        (roles::is_general_noun(&term.stem) && follows_role)
            || (term.text == "scroll" && self.is_about_role(index))
    }

    /// Returns true for "page" in "page 2" and "next page".
    fn is_about_paging(&self, index: usize) -> bool {
        self.word(index + 1).is_some_and(|next| next.term.text.parse::<u32>().is_ok())
            || self
                .word_before(index)
                .is_some_and(|it| Words("next previous prev last first").has(&it.term.text))
    }

    fn is_region_beside_label(&self, text: &str) -> bool {
        (self.target.label.is_some() && words::REGIONS.has(text))
            || Words("column header heading").has(text)
    }

    /// Returns true for the noun in "the second message".
    fn follows_position(&self, index: usize) -> bool {
        is_kind(&self.target.words[index].term)
            && (self.position_at(index.saturating_sub(1)).is_some_and(|it| it.counts_rows)
                || self.position_at(index + 1).is_some_and(|it| it.is_number))
    }

    /// Returns true for "total" in `the row with total 95`, if the page shows that word too.
    fn names_column(&self, index: usize, around: &[Term]) -> bool {
        let said = &self.target.words;
        let value = (index + 1..said.len()).find(|at| !Words("is of").has(&said[*at].term.text));
        said[..index]
            .iter()
            .rev()
            .take(2)
            .any(|word| Words("with where whose").has(&word.term.text))
            && value.is_some_and(|at| self.is_among(around, at, None))
            && has_words(&self.page.text.to_lowercase(), &said[index].term.text)
    }

    /// Returns true for the last noun of `Remove Eggs from the basket`, which names the whole list.
    fn is_whole_list(&self, index: usize) -> bool {
        let is = |back: usize, words: Words| {
            index
                .checked_sub(back)
                .and_then(|at| self.word(at))
                .is_some_and(|it| words.has(&it.term.text))
        };
        index + 1 == self.target.words.len()
            && is(0, Words("cart basket bag queue playlist wishlist library team results search"))
            && is(1, words::DETERMINERS)
            && is(2, Words("from in on of"))
    }

    /// Returns true if a heading, column or group around the control has the word. It must be given
    /// whole, unless the phrase calls it a part of the page or the control is a field.
    fn is_further_out(&self, index: usize, control: &Control) -> bool {
        let said = &self.target.words;
        let is_said = |term: &Term| {
            said.iter().any(|word| word.term.stem == term.stem)
                || is_kind(term)
                || (term.text.parse::<u32>().is_ok()
                    && !said[index].term.text.contains(char::is_numeric))
        };
        let may_be_part = control.field.is_some()
            || self.word(index + 1).is_some_and(|next| {
                Words("section panel area form group table list banner card bar")
                    .has(&next.term.text)
            });
        further_texts(control).map(content).any(|name| {
            name.iter().any(|term| term.stem == said[index].term.stem)
                && (may_be_part || name.iter().all(is_said))
        })
    }

    /// Returns true for the noun in `Skip the survey`, which only says what the page is about.
    fn is_the_task(&self, index: usize, control: &Control) -> bool {
        let said = &self.target.words;
        let is_elsewhere =
            |other: &Control| terms(&other.name).iter().any(|it| it.stem == said[index].term.stem);
        matches!(&said[..], [verb, the, _] if verb.kind == WordKind::Verb && Words("the this my").has(&the.term.text))
            && control.row_position.is_none()
            && !label::destroys(control)
            && !self.page.controls.iter().any(is_elsewhere)
    }

    /// Returns true for the noun in "the Acme contract" and "the contract Acme".
    fn describes_name(&self, index: usize, found: &Findings, around: &[Term]) -> bool {
        let said = &self.target.words;
        let is_determiner = |word: &Word| words::DETERMINERS.has(&word.term.text);
        let is_after = found.last_name.is_some_and(|last| last + 1 == index)
            && said[..index]
                .iter()
                .rposition(is_determiner)
                .is_some_and(|the| said[the + 1..index].iter().any(|word| word.term.is_name));
        let is_before = self.word_before(index).is_some_and(is_determiner)
            && self.word(index + 1).is_some_and(|next| next.term.is_name)
            && self.is_among(around, index + 1, None);
        (is_after || is_before) && !words::is_verb(&said[index].term.text)
    }

    /// Returns true if the phrase has this word of the control's row without the rest of the name
    /// it is in.
    fn is_piece_of_name(&self, word: &Term, matched: &LabelMatch, control: &Control) -> bool {
        let find = |text: &str| terms(text).into_iter().find(|term| term.stem == word.stem);
        let Some(shown) = find(&control.row) else { return false };
        let own_group =
            control.groups.last().filter(|_| control.field.is_some()).map(String::as_str);
        if container_names(control).chain(own_group).any(|name| find(name).is_some()) {
            return false;
        }
        // A lone control may be described by a word from the sentence beside it.
        let is_name = word.is_name
            || word.text.contains(char::is_numeric)
            || (!is_kind(word)
                && (shown.is_name
                    || matched.label.iter().any(|term| words::DESTRUCTIVE.has(&term.text))
                    || self
                        .page
                        .controls
                        .iter()
                        .any(|it| it.name == control.name && it.row != control.row)));
        let said: Vec<_> = self.target.words.iter().map(|word| &word.term).collect();
        is_name && !self.naming.is_said_whole(word, &said, &control.row_texts)
    }

    /// Returns true if a noun can be only the kind of thing: "user" in `Open the user carol`.
    fn allows_extra_noun(
        &self,
        index: usize,
        matched: &LabelMatch,
        control: &Control,
        is_placed: bool,
    ) -> bool {
        let said = &self.target.words;
        let noun = &said[index].term.text;
        // `Click Add user` gives a label, and `Delete account` is one. `ticket #7` is none.
        let is_described = said[..index].iter().any(|word| words::DETERMINERS.has(&word.term.text))
            || self.target.pick != Pick::One;
        let is_described =
            is_described || (matched.used == [index + 1] && control.name.starts_with('#'));
        let is_inside_label =
            matched.used.iter().any(|used| *used > index) && matched.used.len() > 1;
        let is_command = matched.label.iter().any(|term| words::is_verb(&term.text));
        let is_of_a_record = is_command && !control.row.is_empty() && control.row != control.name;
        let destroys = matched.label.iter().any(|term| words::DESTRUCTIVE.has(&term.text));
        let names_a_row = |other: &Control| {
            terms(&other.row).first().is_some_and(|it| it.stem == said[index].term.stem)
        };
        let is_doubtful =
            destroys || matched.synonyms > 0 || self.page.controls.iter().any(names_a_row);
        let could_be_another = is_of_a_record && is_doubtful && !words::ROWS.has(noun);
        let is_known_by_little = matched.closeness == Closeness::InRow && matched.synonyms > 0;
        let is_certain = is_placed || self.is_scoped;
        (is_described || is_inside_label || matched.used.len() > 1 || is_placed)
            && (is_certain || !(could_be_another || is_known_by_little))
    }

    /// Returns true if the word is in the name of a section, group or column that the control is not in.
    fn names_another_part(&self, term: &Term, control: &Control) -> bool {
        let has = |text: &str| terms(text).iter().any(|other| other.stem == term.stem);
        let is_whole_page =
            |text: &str| self.page.headings.first().is_some_and(|first| first == text);
        let others: HashSet<_> = self.page.controls.iter().flat_map(further_texts).collect();
        !further_texts(control).any(has)
            && others.into_iter().any(|text| has(text) && !is_whole_page(text))
    }

    /// Returns true if the page's title, path or captions have this noun.
    fn is_topic(&self, term: &Term) -> bool {
        let has = |text: &str| terms(text).iter().any(|other| other.stem == term.stem);
        let path = self.page.url.splitn(4, '/').nth(3).unwrap_or_default();
        let captions = self.page.controls.iter().flat_map(|control| [&control.near, &control.form]);
        let mut captions = captions.chain(&self.page.headings).filter(|text| !text.is_empty());
        (has(&self.page.title) || has(path) || captions.any(|caption| has(caption)))
            && !words::is_verb(&term.text)
    }
}

fn class(control: &Control) -> u8 {
    match (control.role.as_str(), control.field.as_ref().map(|field| field.kind)) {
        ("cell" | "gridcell", _) => 4,
        ("text" | "scrollable", _) => 3,
        ("clickable", _) => 2,
        (_, Some(FieldKind::Text)) => 1,
        _ => 0,
    }
}
