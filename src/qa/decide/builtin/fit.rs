//! Decides whether one control is what a phrase names. Its whole label must be in the phrase, and
//! every other word of the phrase must be true of it.

use std::cmp::Reverse;

use crate::qa::decide::goal::{GoalPlace, GoalTarget, PlaceKind, WordKind};
use crate::qa::decide::roles;
use crate::qa::decide::row_naming::RowNaming;
use crate::qa::language::label::{self, Closeness};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, Term, Words, content, terms};
use crate::qa::model::observation::{Control, FieldKind, Observation, has_letters};

const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
/// In an id or a class, these words mark a different control: `deploy-options` is not `deploy`.
const VARIANTS: Words = Words("options menu all dropdown more arrow caret out off wrapper group");

/// How well a control fits. The fields are compared in order, and a lower value is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    label_words: Reverse<usize>,
    has_extra_noun: bool,
    synonyms: usize,
    closeness: Closeness,
    is_other_role: bool,
    loose_places: usize,
    /// Real controls come first, then text fields, elements that only react to clicks, and plain
    /// text.
    class: u8,
    pub position: Option<Position>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    Index(usize),
    Last,
}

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
struct LabelMatch {
    used: Vec<usize>,
    synonyms: usize,
    closeness: Closeness,
    label: Vec<Term>,
}

impl LabelMatch {
    fn of_no_words(closeness: Closeness) -> Self {
        Self { used: Vec::new(), synonyms: 0, closeness, label: Vec::new() }
    }
}

impl Matcher<'_> {
    pub(super) fn fit(&self, control: &Control) -> Option<Fit> {
        let label_matches = match &self.target.label {
            Some(label) => self.quoted(&normalize(label), control).into_iter().collect(),
            None => self.label_matches(control),
        };
        if label_matches.is_empty() {
            return None;
        }
        let loose_places = loose_place_count(&self.target.places, control, self.page, self.naming)?;
        let fits =
            label_matches.iter().filter_map(|matched| self.check_other_words(matched, control));
        fits.min().map(|fit| Fit { loose_places, ..fit })
    }

    fn quoted(&self, wanted: &str, control: &Control) -> Option<LabelMatch> {
        let is_its_name = self.implies_role
            && control.field.as_ref().is_some_and(|field| {
                normalize(&field.name) == wanted
                    || (field.kind == FieldKind::Radio && normalize(&field.group) == wanted)
            });
        let closeness = self.closeness(control, wanted);
        closeness.or(is_its_name.then_some(Closeness::Extended)).map(LabelMatch::of_no_words)
    }

    fn closeness(&self, control: &Control, wanted: &str) -> Option<Closeness> {
        label::closeness(control, wanted, self.page).filter(|closeness| {
            *closeness != Closeness::InRow || self.naming.accepts(wanted, &control.row_texts)
        })
    }

    fn label_matches(&self, control: &Control) -> Vec<LabelMatch> {
        let labels = self.labels(control).into_iter();
        let mut label_matches: Vec<_> =
            labels.filter_map(|(label, closeness)| self.read(&label, closeness, control)).collect();
        label_matches.extend(self.as_part_of_row(control));
        label_matches.extend(self.as_icon(control));
        label_matches.extend(self.by_role_alone(control));
        label_matches
    }

    fn labels(&self, control: &Control) -> Vec<(String, Closeness)> {
        let mut labels = Vec::new();
        for whole in label::labels(control) {
            let mut shorter = vec![label::core_of(control, &whole)];
            shorter.extend(whole.split_once(" (").map(|(before, _)| before.to_owned()));
            if control.field.is_some() {
                shorter.extend(whole.split(" or ").map(str::to_owned));
            } else if !control.row.is_empty() && !control.is_row {
                let starts = whole.match_indices(' ').take(3).map(|(end, _)| &whole[..end]);
                let is_said =
                    |start: &&str| self.read(start, Closeness::Extended, control).is_some();
                let is_label = |start: &&str| {
                    label::closeness(control, start, self.page) == Some(Closeness::Extended)
                };
                shorter.extend(starts.filter(is_said).filter(is_label).map(str::to_owned));
            }
            shorter.retain(|label| *label != whole);
            labels.extend(shorter.into_iter().map(|label| (label, Closeness::Extended)));
            labels.push((whole, Closeness::Exact));
        }
        if self.implies_role
            && let Some(field) = &control.field
        {
            let is_search = control.role == "searchbox" || field.input_type == "search";
            let group = if field.kind == FieldKind::Radio { &field.group } else { "" };
            let others = [field.name.as_str(), group, if is_search { "search" } else { "" }];
            labels.extend(others.map(|text| (text.to_owned(), Closeness::InRow)));
        }
        labels
    }

    fn read(&self, label: &str, closeness: Closeness, control: &Control) -> Option<LabelMatch> {
        let said = &self.target.words;
        let mut matched =
            LabelMatch { label: content(label), ..LabelMatch::of_no_words(closeness) };
        for term in &matched.label {
            let free = || (0..said.len()).filter(|index| !matched.used.contains(index));
            let same = free().find(|index| said[*index].term.stem == term.stem);
            let alike = || free().find(|index| means(term, &said[*index].term, control));
            let index = same.or_else(alike)?;
            matched.synonyms += usize::from(same.is_none());
            matched.used.push(index);
        }
        // "Move A to B" is not "Move B to A".
        let is_in_order = matched.used.is_sorted() || !label.contains(" to ");
        let has_head = matched
            .used
            .iter()
            .any(|index| matches!(said[*index].kind, WordKind::Verb | WordKind::Head));
        let has_no_head = said.iter().all(|word| word.kind == WordKind::Optional);
        (is_in_order && (has_head || (has_no_head && matched.used.iter().any(|index| *index > 0))))
            .then_some(matched)
    }

    fn head(&self) -> Vec<usize> {
        let said = &self.target.words;
        (0..said.len())
            .filter(|index| matches!(said[*index].kind, WordKind::Verb | WordKind::Head))
            .collect()
    }

    fn phrase(&self, indexes: &[usize]) -> String {
        let (Some(first), Some(last)) = (indexes.first(), indexes.last()) else {
            return String::new();
        };
        let words = self.target.words[*first..=*last].iter().map(|word| word.term.text.as_str());
        words.collect::<Vec<_>>().join(" ")
    }

    /// Matches a phrase such as `Open the Weekly digest email`, where the list's row is the
    /// control.
    fn as_part_of_row(&self, control: &Control) -> Option<LabelMatch> {
        let mut head = self.head();
        if head.last().is_some_and(|last| is_kind(&self.target.words[*last].term)) {
            head.pop();
        }
        let closeness = self.closeness(control, &self.phrase(&head));
        let is_command = self.target.words.iter().any(|word| word.kind == WordKind::Verb);
        (closeness == Some(Closeness::InRow) && !is_command)
            .then(|| LabelMatch { used: head, ..LabelMatch::of_no_words(Closeness::InRow) })
    }

    /// Matches a control that has no name by its id, classes or icon.
    fn as_icon(&self, control: &Control) -> Option<LabelMatch> {
        if control.hint.is_empty() || label::labels(control).iter().any(|label| has_letters(label))
        {
            return None;
        }
        let hint = terms(&control.hint);
        let mut head = self.head();
        head.retain(|index| !roles::is_noun(&self.target.words[*index].term.text));
        let is_in_row = !control.row.is_empty();
        let lengths = (1..=head.len()).rev().filter(|length| *length == head.len() || is_in_row);
        lengths.map(|length| &head[..length]).find_map(|used| {
            let is_run = |start: &usize| {
                let run = used.iter().zip(&hint[*start..]).filter(|(index, term)| {
                    let word = &self.target.words[**index].term;
                    word.stem == term.stem || (word.is_synonym_of(term) && term.text != "new")
                });
                let next = hint.get(start + used.len());
                run.count() == used.len() && next.is_none_or(|next| !VARIANTS.has(&next.text))
            };
            let start = (0..hint.len()).find(is_run)?;
            let label = hint[start..start + used.len()].to_vec();
            Some(LabelMatch {
                used: used.to_vec(),
                synonyms: 1,
                closeness: Closeness::InRow,
                label,
            })
        })
    }

    /// Matches a phrase such as `the checkbox in the "Bob" row`. Other words before the preposition
    /// could be a label that the control lacks, so they are allowed only if it has no useful label.
    fn by_role_alone(&self, control: &Control) -> Option<LabelMatch> {
        let head: Vec<_> =
            self.head().iter().map(|index| &self.target.words[*index].term).collect();
        let has_noun = head.iter().any(|term| roles::is_noun(&term.text));
        let is_bare =
            head.iter().all(|term| roles::is_noun(&term.text) || position(term).is_some());
        let name = normalize(&control.name);
        let first_word = name.split(' ').next().unwrap_or_default();
        let is_row_mark = control.checked.is_some()
            && !control.row.is_empty()
            && (!has_letters(&name) || Words("select toggle mark done complete").has(first_word));
        let is_command = self.target.words.iter().any(|word| word.kind == WordKind::Verb);
        let is_meant = (is_bare && has_noun) || (is_row_mark && (has_noun || self.implies_role));
        (is_meant && !is_command).then(|| LabelMatch::of_no_words(Closeness::InRow))
    }

    fn check_other_words(&self, matched: &LabelMatch, control: &Control) -> Option<Fit> {
        let mut fit = Fit {
            label_words: Reverse(matched.used.len()),
            has_extra_noun: false,
            synonyms: matched.synonyms,
            closeness: matched.closeness,
            is_other_role: false,
            loose_places: 0,
            class: class(control),
            position: None,
        };
        let said = &self.target.words;
        let around = surroundings(control, matched.used.is_empty() && self.target.label.is_none());
        let first_head = self.head().first().copied();
        let mut is_placed = !self.target.places.is_empty();
        let mut last_name = None;
        let mut extra_noun = None;
        for (index, word) in
            said.iter().enumerate().filter(|(index, _)| !matched.used.contains(index))
        {
            let term = &word.term;
            let text = word.term.text.as_str();
            let leads = Some(index) == first_head && words::is_verb(text) && !roles::is_noun(text);
            let is_around = |other: &Term| {
                if term.is_name { other.text == text } else { other.stem == term.stem }
            };
            // The parts of a name stand together: "Bob Stone" is not in "Bob Ray, Ann Stone".
            let follows_name =
                last_name.is_some_and(|last| last + 1 == index) && (term.is_name || !is_kind(term));
            let is_found = if follows_name {
                around
                    .windows(2)
                    .any(|pair| pair[0].stem == said[index - 1].term.stem && is_around(&pair[1]))
            } else {
                around.iter().any(is_around)
            };
            match word.kind {
                WordKind::Optional => {}
                WordKind::Verb => return None,
                _ if leads && term.is_name => return None,
                WordKind::Head if roles::is_noun(text) && !(text == "menu" && is_placed) => {
                    fit.is_other_role |= !roles::fits(text, control, self.page)?;
                }
                _ if words::DIALOGS.has(text) && control.dialog.is_none() => return None,
                _ if words::DIALOGS.has(text) => {}
                _ if position(term).is_some() && !(term.is_name && is_found) => {
                    fit.position = position(term)
                }
                _ if text == "new" && matched.label.iter().any(|it| it.is_synonym_of(term)) => {}
                _ if is_found && !leads && self.is_piece_of_name(term, matched, control) => {
                    return None;
                }
                _ if is_found && !leads => {
                    is_placed |= !is_kind(term);
                    last_name = (!is_kind(term)).then_some(index);
                }
                _ if term.is_name => return None,
                WordKind::Tail if is_kind(term) || roles::is_noun(text) => {}
                _ if self.target.label.is_some() && words::REGIONS.has(text) => {}
                _ if extra_noun.is_none() && (is_kind(term) || self.is_topic(term)) => {
                    extra_noun = Some(index)
                }
                _ => return None,
            }
        }
        if let Some(index) = extra_noun {
            if !self.allows_extra_noun(index, matched, control, is_placed) {
                return None;
            }
            fit.has_extra_noun = true;
        }
        let is_cross = matched.label.first().is_some_and(|term| term.text == "×");
        let deletes = said.iter().any(|word| words::DESTRUCTIVE.has(&word.term.text));
        (!(is_cross && deletes) || is_placed || self.is_scoped).then_some(fit)
    }

    /// Returns true if the phrase has this word of the control's row without the rest of the name
    /// it is in.
    fn is_piece_of_name(&self, word: &Term, matched: &LabelMatch, control: &Control) -> bool {
        let find = |text: &str| terms(text).into_iter().find(|term| term.stem == word.stem);
        let Some(shown) = find(&control.row) else { return false };
        if container_names(control).any(|name| find(name).is_some()) {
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
        // `Click Add user` gives a label, and `Delete account` is one.
        let is_described = said[..index].iter().any(|word| words::DETERMINERS.has(&word.term.text));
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

    /// Returns true if the page's title, path or captions have this noun.
    fn is_topic(&self, term: &Term) -> bool {
        let has = |text: &str| terms(text).iter().any(|other| other.stem == term.stem);
        let path = self.page.url.splitn(4, '/').nth(3).unwrap_or_default();
        let mut captions =
            self.page.controls.iter().flat_map(|control| [&control.near, &control.form]);
        (has(&self.page.title) || has(path) || captions.any(|caption| has(caption)))
            && !words::is_verb(&term.text)
    }
}

fn is_kind(term: &Term) -> bool {
    words::KINDS.has_stem(&term.stem) || words::REGIONS.has_stem(&term.stem)
}

fn position(term: &Term) -> Option<Position> {
    let index = ORDINALS.iter().position(|ordinal| *ordinal == term.text);
    index.map(Position::Index).or((term.text == "last").then_some(Position::Last))
}

/// Returns true if the two words mean the same. A "×" means "close" in a dialog and "delete" in a
/// row.
fn means(on_label: &Term, said: &Term, control: &Control) -> bool {
    let closes =
        control.dialog.is_some() || control.row.is_empty() || control.hint.contains("close");
    let is_right_cross = on_label.text != "×" || closes != words::DESTRUCTIVE.has(&said.text);
    on_label.is_synonym_of(said) && is_right_cross
}

fn class(control: &Control) -> u8 {
    match (control.role.as_str(), control.field.as_ref().map(|field| field.kind)) {
        ("text" | "scrollable", _) => 3,
        ("clickable", _) => 2,
        (_, Some(FieldKind::Text)) => 1,
        _ => 0,
    }
}

/// Returns the names of the form, group, list, dialog and frame that hold a control.
fn container_names(control: &Control) -> impl Iterator<Item = &str> {
    let group = control.field.as_ref().map_or("", |field| &field.group);
    [&control.form, group, &control.list]
        .into_iter()
        .chain(control.dialog.as_deref())
        .chain(control.frame.as_deref())
}

fn surrounding_texts(control: &Control) -> impl Iterator<Item = &str> {
    // A long description is help text, which speaks of other things too.
    let is_caption = control.description.split(' ').count() <= 4;
    let description = if is_caption { &control.description } else { "" };
    [&control.row, description, control.text_beside()].into_iter().chain(container_names(control))
}

fn surroundings(control: &Control, with_name: bool) -> Vec<Term> {
    let name = with_name.then_some(control.name.as_str());
    surrounding_texts(control).chain(name).flat_map(terms).collect()
}

/// Returns `None` unless the control is in all these places. Otherwise it counts the matches that
/// are only part of a longer text.
pub(super) fn loose_place_count(
    places: &[GoalPlace],
    control: &Control,
    page: &Observation,
    naming: &RowNaming,
) -> Option<usize> {
    let each = places.iter().map(|place| {
        let wanted = normalize(&place.text);
        let group = control.field.as_ref().map_or("", |field| &field.group);
        let texts: Vec<&str> = match place.kind {
            PlaceKind::Row if control.row.is_empty() => vec![&control.name],
            PlaceKind::Row => vec![&control.row],
            PlaceKind::Form => vec![&control.form, group],
            PlaceKind::Frame => vec![control.frame.as_deref()?],
            PlaceKind::Dialog if page.modal.is_some() => {
                let opens = |line: &&str| normalize(line).starts_with(&wanted);
                page.text.lines().filter(opens).chain([control.dialog.as_deref()?]).collect()
            }
            PlaceKind::Section => {
                let titled = Some(&*control.row).filter(|row| normalize(row).starts_with(&wanted));
                [&control.section, &control.form, group].into_iter().chain(titled).collect()
            }
            PlaceKind::Dialog => vec![control.dialog.as_deref()?],
            PlaceKind::Menu | PlaceKind::Any => {
                surrounding_texts(control).chain([&*control.name]).collect()
            }
        };
        let holding: Vec<_> = texts
            .into_iter()
            .map(normalize)
            .filter(|text| label::has_name(text, &wanted))
            .collect();
        let holds = |text: &str| label::has_words(&normalize(text), &wanted);
        let is_in_row_only = || {
            holds(&control.row) && !container_names(control).any(|name| normalize(name) == wanted)
        };
        let has_duplicate = || {
            let is_duplicate = |it: &Control| it.name == control.name && it.row != control.row;
            control.field.is_none() && page.controls.iter().any(is_duplicate)
        };
        let names_row = match place.kind {
            _ if holding.is_empty() => return None,
            PlaceKind::Row => !control.row.is_empty() || holds(&control.row_texts.join(" ")),
            // A card may be a form or a section, under its record's name.
            PlaceKind::Any if control.dialog.is_none() && has_duplicate() => is_in_row_only(),
            PlaceKind::Any | PlaceKind::Form | PlaceKind::Section
                if control.dialog.is_none() && label::destroys(control) =>
            {
                is_in_row_only()
            }
            PlaceKind::Any => holds(&control.row) && !container_names(control).any(holds),
            _ => false,
        };
        if names_row && !naming.accepts(&wanted, &control.row_texts) {
            return None;
        }
        // A captured name may be part of a longer one, but a row that has it whole comes first.
        let is_part = names_row
            && !naming.is_called_part(&wanted)
            && !naming.is_whole(&wanted, &control.row_texts);
        let stands_apart = holding.iter().any(|text| label::stands_apart(text, &wanted));
        Some(usize::from(!stands_apart) + usize::from(is_part))
    });
    each.sum()
}
