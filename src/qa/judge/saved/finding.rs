//! Finds one entered value among the pieces of a request, a response or a page.
//!
//! A long text proves itself wherever it stands. A number, a date, a choice or a tick may be there
//! by chance, so a piece with its field's name decides before any other does.

use super::bodies::PATH;
use super::dates::is_moment;
use super::names::{Naming, Words, is_among, naming, words};
use super::spelling::{
    Likeness, Line, Shape, amounts, is_near_miss, is_rescaled, is_spelling, letters, plain,
    shape_of, truth_of, without_markdown,
};
use crate::qa::model::content::{Entered, EntryKind, Piece};

/// A shorter text may be anywhere by chance.
const SHORTEST_TELLING: usize = 3;
/// The server fills in the fields with these words, so a value is there only by chance.
const BOOKKEEPING: &str = "created updated modified timestamp version total count page position pk";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Finding<'a> {
    Same(&'a Piece),
    /// The value's own place holds something else.
    Differs(&'a Piece),
    Missing,
}

impl Finding<'_> {
    pub(super) fn is_same(self) -> bool {
        matches!(self, Self::Same(_))
    }
}

/// Where pieces come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Medium {
    /// Each piece is one whole value.
    Body,
    /// A piece is a line, which may hold several values. If `has_own_form` is false, the page's
    /// fields may belong to a form for another record, so they contradict nothing.
    Page { has_own_form: bool },
}

/// An entered value, made ready to be compared many times.
pub(super) struct Sought<'a> {
    pub value: &'a Entered,
    pub text: String,
    shape: Shape,
    names: Vec<Words>,
    /// The step's other values.
    neighbours: Vec<String>,
    /// The text and the names of each other field that the step typed into.
    other_fields: Vec<(String, Vec<Words>)>,
}

impl<'a> Sought<'a> {
    pub(super) fn new(value: &'a Entered, all: &[Entered]) -> Self {
        let text = plain(&value.text);
        let others = all.iter().map(|other| plain(&other.text));
        let names_of = |it: &Entered| it.names.iter().map(|name| words(name)).collect::<Vec<_>>();
        let typed = all.iter().filter(|it| it.kind == EntryKind::Text && it.field != value.field);
        Self {
            shape: match (value.kind, shape_of(&text)) {
                (EntryKind::Text, shape) | (EntryKind::Choice, shape @ Shape::Moment) => shape,
                _ => Shape::Words,
            },
            names: names_of(value),
            other_fields: typed.map(|it| (plain(&it.text), names_of(it))).collect(),
            neighbours: others.filter(|other| !other.is_empty() && *other != text).collect(),
            value,
            text,
        }
    }

    /// Returns true if the value can tell its record from others.
    pub(super) fn is_telling(&self) -> bool {
        matches!(self.value.kind, EntryKind::Text | EntryKind::Addition | EntryKind::File)
            && !matches!(self.shape, Shape::Amount | Shape::Moment)
            && self.text.chars().count() >= SHORTEST_TELLING
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        naming(&self.names, name) == Naming::Same
    }

    pub(super) fn naming_of(&self, piece: &Piece) -> Naming {
        // A line such as "Status: Paid" names itself.
        let text = piece.text();
        let own = text.split_once(':').map(|(name, _)| name).filter(|_| !piece.is_field);
        let names = piece.names.iter().map(String::as_str).chain(own.filter(|it| it.len() < 40));
        let by_holder = naming(&self.names, &piece.holder).min(Naming::Akin);
        names.map(|name| naming(&self.names, name)).fold(by_holder, Naming::max)
    }

    /// Returns true if a text has this value, and words that the step did not enter.
    pub(super) fn is_lengthened_in(&self, text: &str) -> bool {
        let entered = [&self.text].into_iter().chain(&self.neighbours);
        let rest = entered.fold(text.to_owned(), |rest, it| rest.replacen(it, "", 1));
        text.contains(&self.text) && rest.contains(char::is_alphanumeric)
    }

    /// Call it for a piece that has the field's name, but not the value. Returns true if the value
    /// may still be found in another field: the two were swapped, or were given the same text.
    pub(super) fn is_displaced_by(&self, piece: &Piece) -> bool {
        let found = plain(&piece.text());
        // A field that only confirms another is empty again on a fresh page.
        let is_blank_field = piece.is_field && found.is_empty();
        let explains = |(text, names): &(String, Vec<Words>)| {
            (*text == found || *text == self.text) && !is_named(piece, names)
        };
        self.is_telling() && !is_blank_field && self.other_fields.iter().any(explains)
    }

    pub(super) fn likeness_of(&self, piece: &Piece, medium: Medium) -> Likeness {
        if piece.ticked.is_some() || piece.parts.is_empty() {
            return Likeness::None;
        }
        let line = Line::new(&piece.parts);
        let is_one_value = medium == Medium::Body || piece.is_field;
        let segments = if is_one_value { vec![line.text.as_str()] } else { line.segments() };
        let is_whole = |found: &&str| match self.value.kind {
            EntryKind::Choice | EntryKind::Tick(_) => {
                is_label(found, &self.text) || is_spelling(found, &self.text, self.shape)
            }
            EntryKind::Addition => found.contains(&self.text),
            // A server may put a file in a folder, and add to its name to keep it apart.
            EntryKind::File => found.rsplit('/').next().is_some_and(|name| {
                let (stem, ending) = self.text.rsplit_once('.').unwrap_or((&self.text, ""));
                name == self.text
                    || (!ending.is_empty() && name.contains(stem) && name.ends_with(ending))
            }),
            EntryKind::Text | EntryKind::Secret => {
                is_spelling(found, &self.text, self.shape) || self.is_other_spelling(found)
            }
        };
        if segments.iter().any(is_whole) {
            // Only `likeness` knows whether a bracket begins a remark or continues the text.
            if is_one_value || self.shape != Shape::Words || self.value.kind != EntryKind::Text {
                return Likeness::Same;
            }
        } else if self.value.kind == EntryKind::Choice && !is_one_value {
            return line.likeness(&self.text, &self.neighbours);
        }
        let drawn = if is_one_value { self.text.clone() } else { without_markdown(&self.text) };
        let best = [&self.text, &drawn].map(|text| line.likeness(text, &self.neighbours));
        let best = best[0].max(best[1]);
        if is_one_value || !self.is_telling() && self.shape != Shape::Words {
            best.min(Likeness::Within)
        } else {
            best
        }
    }

    fn is_other_spelling(&self, found: &str) -> bool {
        !found.is_empty() && self.value.spellings.iter().any(|other| plain(other) == found)
    }

    fn is_rival(&self, found: &str) -> bool {
        self.value.rivals.iter().any(|rival| is_label(found, &plain(rival)))
    }

    pub(super) fn find<'p>(&self, scope: &[&'p Piece], medium: Medium) -> Finding<'p> {
        let is_readable = |piece: &&&Piece| !piece.parts.is_empty();
        let mut ranked: Vec<_> =
            scope.iter().filter(is_readable).map(|it| (self.naming_of(it), *it)).collect();
        ranked.sort_by_key(|(naming, _)| std::cmp::Reverse(*naming));
        if let EntryKind::Tick(wanted) = self.value.kind {
            return self.find_tick(wanted, &ranked, medium);
        }
        let with = |naming| ranked.iter().filter(move |it| it.0 == naming).map(|it| it.1);
        let is_same = |piece: &&Piece| self.likeness_of(piece, medium) == Likeness::Same;
        let is_own =
            |piece: &&Piece| is_same(piece) || self.is_other_spelling(&plain(&piece.text()));
        if let Some(piece) = with(Naming::Same).find(is_own) {
            return Finding::Same(piece);
        }
        let other = with(Naming::Same).find(|piece| self.is_contradicted_by(piece, medium));
        if let Some(piece) =
            other.filter(|_| !self.is_telling() && self.value.kind != EntryKind::Secret)
            && !self.is_in_parts(scope, medium)
        {
            return Finding::Differs(piece);
        }
        let displacing = with(Naming::Same).find(|piece| {
            let is_neighbour = !piece.is_field && self.neighbours.contains(&plain(&piece.text()));
            (is_neighbour || self.is_contradicted_by(piece, medium)) && self.is_displaced_by(piece)
        });
        let is_free = |piece: &&Piece| {
            displacing.is_none()
                || !self.other_fields.iter().any(|(_, names)| is_named(piece, names))
        };
        let unnamed = with(Naming::Other)
            .filter(is_free)
            .find(|piece| self.is_shown_by(piece, scope, medium));
        let found = with(Naming::Akin)
            .filter(is_free)
            .find(is_own)
            .or(unnamed)
            .filter(|_| !self.text.is_empty());
        let free: Vec<_> = scope.iter().copied().filter(is_free).collect();
        match (found, displacing.or(other)) {
            (Some(piece), _) => Finding::Same(piece),
            _ if self.is_in_parts(&free, medium) => {
                let first = self.in_parts().into_iter().flatten().next().unwrap_or_default();
                let holder = scope.iter().find(|piece| plain(&piece.text()).contains(&first));
                holder.or(scope.first()).map_or(Finding::Missing, |piece| Finding::Same(piece))
            }
            (None, Some(piece)) => Finding::Differs(piece),
            (None, None) => Finding::Missing,
        }
    }

    /// Returns true if a piece without the field's name shows the value, and not by chance.
    fn is_shown_by(&self, piece: &Piece, scope: &[&Piece], medium: Medium) -> bool {
        let is_same = self.likeness_of(piece, medium) == Likeness::Same;
        if self.is_telling() || self.value.kind == EntryKind::Secret {
            return is_same;
        }
        let is_bookkeeping = |name: &String| {
            let lower = name.to_lowercase();
            (self.shape == Shape::Amount
                && (lower == "id" || lower.ends_with("_id") || name.ends_with("Id")))
                || words(name).iter().any(|word| is_among(word, BOOKKEEPING))
        };
        if piece.names.iter().any(is_bookkeeping) || (piece.holder == PATH && !is_same) {
            return false;
        }
        let text = plain(&piece.text());
        match medium {
            // A short number is an id as likely as an option's value.
            Medium::Body => {
                is_same || (self.is_other_spelling(&text) && text.parse::<u16>().is_err())
            }
            // A page that shows another option too offers them all, as a filter does.
            Medium::Page { .. } => {
                let is_offer = |other: &&Piece| {
                    let line = Line::new(&other.parts);
                    let is_rival =
                        |part: &&str| part.contains(char::is_alphabetic) && self.is_rival(part);
                    !other.is_field && line.segments().iter().any(is_rival)
                };
                is_same && !piece.is_field && !scope.iter().any(is_offer)
            }
        }
    }

    /// Returns the ways in which an app may split the text: into lines, or into tags.
    fn in_parts(&self) -> Vec<Vec<String>> {
        let split = |separator: char| -> Vec<String> {
            self.value.text.split(separator).map(plain).filter(|part| !part.is_empty()).collect()
        };
        let mut ways = vec![split('\n'), split(',')];
        ways.retain(|parts| parts.len() > 1 && self.shape == Shape::Words);
        ways.retain(|_| matches!(self.value.kind, EntryKind::Text | EntryKind::Addition));
        ways
    }

    fn is_in_parts(&self, scope: &[&Piece], medium: Medium) -> bool {
        self.in_parts().into_iter().any(|parts| {
            parts.into_iter().all(|text| {
                let part = Entered { text, kind: self.value.kind, ..Entered::default() };
                let part = Sought::new(&part, &[]);
                scope.iter().any(|piece| part.likeness_of(piece, medium) == Likeness::Same)
            })
        })
    }

    /// Call it for a piece that has the field's name, but not the value.
    fn is_contradicted_by(&self, piece: &Piece, medium: Medium) -> bool {
        let text = plain(&piece.text());
        let found =
            text.split_once(": ").filter(|_| medium != Medium::Body).map_or(&*text, |it| it.1);
        if piece.ticked.is_some()
            || (piece.is_field && medium == Medium::Page { has_own_form: false })
        {
            return false;
        }
        match (self.value.kind, self.shape) {
            (EntryKind::Choice, _) => {
                found.is_empty()
                    || piece.is_field
                    || self.is_rival(found)
                    || is_near_miss(found, &self.text)
            }
            (EntryKind::File, _) => false,
            (_, Shape::Amount) => {
                found.is_empty() || !(amounts(found).is_empty() || is_rescaled(found, &self.text))
            }
            (_, Shape::Moment) => found.is_empty() || is_moment(found),
            // A page may shorten a text, or put a word in the place of none.
            _ => medium == Medium::Body || piece.is_field,
        }
    }

    fn find_tick<'p>(
        &self,
        wanted: bool,
        ranked: &[(Naming, &'p Piece)],
        medium: Medium,
    ) -> Finding<'p> {
        let finding = |piece, is_ticked| match is_ticked == wanted {
            true => Finding::Same(piece),
            false => Finding::Differs(piece),
        };
        let all = || ranked.iter().map(|(_, piece)| *piece);
        let is_own_box =
            |piece: &&Piece| piece.ticked.is_some() && is_label(&plain(&piece.text()), &self.text);
        let boxes: Vec<_> = all().filter(is_own_box).collect();
        if let [piece] = boxes[..] {
            return finding(piece, piece.ticked == Some(true));
        }
        // One of several checkboxes under one name stands for an item in a list.
        let is_member = |piece: &&Piece| {
            let line = Line::new(&piece.parts);
            let is_listed = self.likeness_of(piece, medium) == Likeness::Same
                && !line.segments().iter().any(|part| !part.is_empty() && truth_of(part).is_some());
            let is_coded = medium == Medium::Body
                && self.naming_of(piece) == Naming::Same
                && truth_of(&line.text).is_none_or(|_| !self.value.rivals.is_empty())
                && self.is_other_spelling(&line.text);
            is_coded || (is_listed && (medium == Medium::Body || !self.value.rivals.is_empty()))
        };
        if let Some(piece) = all().filter(|piece| piece.holder != PATH).find(is_member) {
            return finding(piece, true);
        }
        let best = ranked.first().map_or(Naming::Other, |(naming, _)| *naming).max(Naming::Akin);
        let named =
            ranked.iter().filter(|(naming, piece)| *naming == best && piece.ticked.is_none());
        let named: Vec<_> = named.map(|(_, piece)| *piece).collect();
        let truth = |piece: &Piece| {
            let text = plain(&piece.text());
            let said = text.rsplit(": ").next().unwrap_or_default();
            truth_of(said).or((medium == Medium::Body && is_moment(said)).then_some(true))
        };
        let is_list = best == Naming::Same && !self.value.rivals.is_empty();
        // A form may send a hidden "no" before the checkbox's "yes".
        let yes = named.iter().find(|piece| truth(piece) == Some(true) && !piece.is_field);
        let no =
            named.iter().find(|piece| (truth(piece) == Some(false) && !piece.is_field) || is_list);
        let is_one_field = named.iter().all(|piece| piece.names == named[0].names);
        match (yes, no) {
            _ if !is_one_field && best != Naming::Same => Finding::Missing,
            (Some(piece), _) if !(is_list && piece.text() == "1") => finding(piece, true),
            (_, Some(piece)) => finding(piece, false),
            _ => Finding::Missing,
        }
    }
}

fn is_named(piece: &Piece, names: &[Words]) -> bool {
    piece.names.iter().any(|name| naming(names, name) == Naming::Same)
}

/// An option may go out as `IN_PROGRESS` where its label is "In progress".
fn is_label(found: &str, label: &str) -> bool {
    let is_words = |text: &str| text.contains(char::is_alphabetic) && !text.contains(['+', '#']);
    found == label || (is_words(label) && is_words(found) && letters(found) == letters(label))
}
