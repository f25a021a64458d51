//! Finds the ways in which a phrase could give a control's label.

use std::sync::LazyLock;

use regex::Regex;

use super::matcher::{LabelMatch, Matcher, is_kind, is_record};
use crate::qa::decide::goal::WordKind;
use crate::qa::decide::roles;
use crate::qa::language::icons::{self, ICON_WORDS};
use crate::qa::language::label::{self, Closeness};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, Term, Words, content, terms};
use crate::qa::model::observation::{Control, FieldKind, has_letters};

/// In an id or a class, these words mark a different control: `deploy-options` is not `deploy`.
const VARIANTS: Words = Words("options menu all dropdown more arrow caret out off wrapper group");
/// People leave these words out of a field's label: "Enter your email address".
const UNSAID_IN_FIELDS: Words = Words(
    "enter type select choose pick write add address number optional required enable show use i \
     me full level amount percent hours",
);
/// People leave these words out of a button's label: "Go to next page".
const UNSAID_IN_BUTTONS: Words = Words("go open toggle now page button dialog modal navigation");
/// A checkbox with one of these words makes a statement, and is known by what that is about.
const STATING_CHOICE: Words =
    Words("i me my our agree accept subscribe send receive remember keep allow enable notify");
/// A phrase with one of these words is about a checkbox.
const TICKING: &str = "check tick uncheck untick choose pick deselect unselect toggle enable \
    disable mark box checkbox radio";
const NEGATING: Words = Words("not no don't never unsubscribe out without");

/// An event's time or a ticket's number comes before its title, and people leave one of them out.
static NUMBERED_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\d\d?:\d\d(?: ?[ap]m)?|(?<number>#\d+):?) (?<title>\p{L}.*)")
        .expect("the pattern is fixed")
});

impl Matcher<'_> {
    pub(super) fn label_matches(&self, control: &Control) -> Vec<LabelMatch> {
        if let Some(label) = &self.target.label {
            return self.quoted(&normalize(label), control).into_iter().collect();
        }
        let labels = self.labels(control).into_iter();
        let mut matches: Vec<_> =
            labels.filter_map(|(label, closeness)| self.read(&label, closeness, control)).collect();
        matches.extend(self.as_part_of_row(control));
        matches.extend(self.by_hint(control));
        matches.extend(self.by_picture(control));
        matches.extend(self.as_statement(control));
        matches.extend(self.by_role_alone(control));
        matches.extend(self.as_record(control));
        matches
    }

    fn quoted(&self, wanted: &str, control: &Control) -> Option<LabelMatch> {
        let is_its_name = self.implies_role
            && control.field.as_ref().is_some_and(|field| {
                [&field.name, &control.caption].iter().any(|name| normalize(name) == wanted)
                    || (field.kind == FieldKind::Radio && normalize(&field.group) == wanted)
                    || (control.checked.is_none() && normalize(&control.column) == wanted)
            });
        let is_its_column = control.field.is_some()
            && self.target.says("column")
            && normalize(&control.column) == wanted;
        let closeness = self.closeness(control, wanted);
        closeness
            .or((is_its_name || is_its_column).then_some(Closeness::Extended))
            .map(LabelMatch::of_no_words)
    }

    fn closeness(&self, control: &Control, wanted: &str) -> Option<Closeness> {
        label::closeness(control, wanted, self.page).filter(|closeness| {
            *closeness != Closeness::InRow || self.naming.accepts(wanted, &control.row_texts)
        })
    }

    fn labels(&self, control: &Control) -> Vec<(String, Closeness)> {
        let mut labels = Vec::new();
        for whole in label::labels(control) {
            let mut shorter = vec![label::core_of(control, &whole)];
            shorter.extend(whole.split_once(" (").map(|(before, _)| before.to_owned()));
            if let Some(parts) = NUMBERED_TITLE.captures(&whole).filter(|_| control.field.is_none())
            {
                let parts = ["number", "title"].map(|part| parts.name(part));
                shorter.extend(parts.into_iter().flatten().map(|part| part.as_str().to_owned()));
            }
            if control.field.is_some() {
                shorter.extend(whole.split(" or ").map(str::to_owned));
            }
            if control.checked.is_some() || control.role == "option" {
                // A price or a description may follow a choice's name.
                let ends = [" - ", " – ", " — ", ": ", " · ", " $", " €", " £", ", free"];
                let end = ends.iter().filter_map(|end| whole.find(end)).min();
                shorter.extend(end.map(|end| whole[..end].to_owned()));
                let first = control.row_texts.first().map(|text| normalize(text));
                shorter.extend(first.filter(|first| whole.starts_with(first)));
            } else if !control.row.is_empty() && !control.is_row {
                let starts = whole.match_indices(' ').take(3).map(|(end, _)| &whole[..end]);
                let is_said =
                    |start: &&str| self.read(start, Closeness::Extended, control).is_some();
                let is_label = |start: &&str| {
                    label::closeness(control, start, self.page) == Some(Closeness::Extended)
                };
                shorter.extend(starts.filter(is_said).filter(is_label).map(str::to_owned));
            }
            let shortest =
                shorter.iter().chain([&whole]).map(|it| self.without_unsaid(it, control));
            labels.extend(shortest.flatten().map(|label| (label, Closeness::InRow)));
            shorter.retain(|label| *label != whole);
            labels.extend(shorter.into_iter().map(|label| (label, Closeness::Extended)));
            labels.push((whole, Closeness::Exact));
        }
        if let Some(field) = control.field.as_ref().filter(|_| self.implies_role) {
            let is_search = control.role == "searchbox" || field.input_type == "search";
            let group = if field.kind == FieldKind::Radio { &field.group } else { "" };
            let column = if control.checked.is_none() { &control.column } else { "" };
            let others = [
                field.name.as_str(),
                &control.caption,
                group,
                column,
                if is_search { "search" } else { "" },
            ];
            labels.extend(others.map(|text| (text.to_owned(), Closeness::InRow)));
        }
        labels
    }

    /// Returns the label without those of its dispensable words that the phrase lacks, if it has any.
    fn without_unsaid(&self, label: &str, control: &Control) -> Option<String> {
        let all = content(label);
        let is_said = |term: &Term| self.target.words.iter().any(|it| it.term.stem == term.stem);
        let column = content(&control.column);
        let is_of_column = |term: &Term| {
            !column.is_empty()
                && (term.text == "by" || column.iter().any(|it| it.stem == term.stem))
        };
        let is_dispensable = |index: usize, term: &Term| match &control.field {
            Some(_) => {
                let is_for_list =
                    all.first().is_some_and(|first| Words("search filter find").has(&first.text));
                // The box "Select notes.txt" is not the file, which a goal may open or drag.
                let is_other_purpose = control.checked.is_some()
                    && words::CHOOSING.has(&term.text)
                    && !self.implies_role
                    && !self.target.says(TICKING);
                (UNSAID_IN_FIELDS.has(&term.text) && !is_other_purpose)
                    || (is_for_list && index > 0)
            }
            // In a list, "Delete user" is that row's "Delete".
            None => {
                UNSAID_IN_BUTTONS.has(&term.text)
                    || (index > 0 && is_of_column(term))
                    || (index > 0
                        && is_record(&term.stem)
                        && control.row_position.is_some()
                        && !control.is_row
                        && control.is_icon)
            }
        };
        let kept = all
            .iter()
            .enumerate()
            .filter(|(index, term)| is_said(term) || !is_dispensable(*index, term));
        let kept: Vec<_> = kept.map(|(_, term)| term.text.as_str()).collect();
        (kept.len() < all.len()).then(|| kept.join(" "))
    }

    fn read(&self, label: &str, closeness: Closeness, control: &Control) -> Option<LabelMatch> {
        let said = &self.target.words;
        let mut matched =
            LabelMatch { label: content(label), ..LabelMatch::of_no_words(closeness) };
        for term in &matched.label {
            let free = || (0..said.len()).filter(|index| !matched.used.contains(index));
            let same = free().filter(|index| said[*index].term.stem == term.stem);
            let same = same.min_by_key(|index| said[*index].kind == WordKind::Optional);
            let alike = || free().find(|index| means(term, &said[*index].term, control));
            let index = same.or_else(alike)?;
            matched.synonyms += usize::from(same.is_none());
            matched.used.push(index);
        }
        // "Move A to B" is not "Move B to A".
        let is_in_order = matched.used.is_sorted() || !label.contains(" to ");
        // "Save as" is not "Save".
        let end = matched.used.iter().max().map_or(0, |last| last + 1);
        let is_last = said.get(end + 1).is_none_or(|next| roles::is_noun(&next.term.text))
            && self.target.places.is_empty();
        let said_ending =
            said.get(end).map(|word| word.term.text.as_str()).filter(|it| Words("as to").has(it));
        let ending = label
            .trim_end_matches(['.', '…'])
            .rsplit_once(' ')
            .map(|(_, last)| last)
            .filter(|it| Words("as to").has(it));
        if control.field.is_none() && ending != said_ending && (ending.is_some() || is_last) {
            return None;
        }
        let has_head = matched
            .used
            .iter()
            .any(|index| matches!(said[*index].kind, WordKind::Verb | WordKind::Head));
        // The label may come after the role: `the link to Pricing`.
        let head = self.head();
        let follows_role = head.iter().all(|index| roles::is_noun(&said[*index].term.stem))
            && (!head.is_empty() || self.implies_role)
            && matched.used.iter().any(|index| said[*index].kind == WordKind::Tail);
        let has_no_head = said.iter().all(|word| word.kind == WordKind::Optional)
            && matched.used.iter().any(|index| *index > 0);
        (is_in_order && (has_head || follows_role || has_no_head)).then_some(matched)
    }

    /// Matches a phrase such as `Open the Weekly digest email`, where the list's row is the
    /// control.
    fn as_part_of_row(&self, control: &Control) -> Option<LabelMatch> {
        let mut head = self.head();
        if head.last().is_some_and(|last| is_kind(&self.target.words[*last].term)) {
            head.pop();
        }
        let words = self.target.words[*head.first()?..=*head.last()?].iter();
        let phrase = words.map(|word| word.term.text.as_str()).collect::<Vec<_>>().join(" ");
        (self.closeness(control, &phrase) == Some(Closeness::InRow) && !self.is_command())
            .then(|| LabelMatch { used: head, ..LabelMatch::of_no_words(Closeness::InRow) })
    }

    /// Matches a control that has no name by its id, classes or icon.
    fn by_hint(&self, control: &Control) -> Option<LabelMatch> {
        if control.hint.is_empty() || label::labels(control).iter().any(|label| has_letters(label))
        {
            return None;
        }
        let hint = terms(&control.hint);
        let mut head = self.head();
        head.retain(|index| !self.is_role_noun(*index) && self.position_at(*index).is_none());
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

    /// Matches `the trash icon` to a button labelled "Delete", and `Delete` to one that shows "🗑".
    fn by_picture(&self, control: &Control) -> Option<LabelMatch> {
        let said = &self.target.words;
        let has_label = label::labels(control).iter().any(|label| has_letters(label));
        let is_meant = |index: &usize| {
            let word = &said[*index];
            // "Trash" may be a folder, and "Star" a person.
            let is_picture =
                !word.term.is_name || word.term.text == "x" || self.target.says("icon button");
            (is_picture && word.kind == WordKind::Head && icons::is_picture_of(&word.term, control))
                || (!has_label && icons::is_meaning_of(&word.term, control))
        };
        let index = self
            .head()
            .into_iter()
            .filter(|_| control.field.is_none() || control.checked.is_some())
            .find(is_meant)?;
        let is_part = |at: &usize| {
            let term = &said[*at].term;
            ICON_WORDS.has(&term.text)
                || icons::is_picture_of(term, control)
                || icons::is_meaning_of(term, control)
                || content(&control.name).iter().any(|it| it.stem == term.stem)
        };
        let mut used = vec![index];
        used.extend(
            self.head()
                .into_iter()
                .filter(|at| *at != index && at.abs_diff(index) < 3)
                .filter(is_part),
        );
        let label = if has_label { content(&control.name) } else { vec![said[index].term.clone()] };
        Some(LabelMatch { used, synonyms: 1, closeness: Closeness::InRow, label })
    }

    /// Matches `the terms checkbox` to "I agree to the Terms of Service".
    fn as_statement(&self, control: &Control) -> Option<LabelMatch> {
        let label = terms(control.label().filter(|_| control.checked.is_some())?);
        let has = |words: Words| label.iter().any(|term| words.has(&term.text));
        let is_in_label = |index: &usize| {
            let said = &self.target.words[*index].term;
            label.iter().any(|term| term.stem == said.stem || term.is_synonym_of(said))
        };
        let mut used: Vec<_> = (0..self.target.words.len()).collect();
        used.retain(|at| self.target.words[*at].kind != WordKind::Optional && is_in_label(at));
        let is_about = |at: &usize| {
            let stem = &self.target.words[*at].term.stem;
            !STATING_CHOICE.has(stem) && !roles::is_noun(stem)
        };
        let is_statement = label.first().is_some_and(|first| STATING_CHOICE.has(&first.text))
            || (has(STATING_CHOICE) && control.row_position.is_none());
        // In "I agree to receive offers under these terms", what is agreed to is not the terms.
        let agreed = label.iter().skip_while(|term| !Words("agree accept").has(&term.text)).skip(1);
        let is_other_promise =
            agreed.take(2).any(|term| Words("receive be share allow subscribe").has(&term.text))
                && self.target.says("term condition policy");
        let is_meant =
            is_statement && !has(NEGATING) && !is_other_promise && used.iter().any(is_about);
        is_meant.then(|| LabelMatch {
            used,
            synonyms: 2,
            ..LabelMatch::of_no_words(Closeness::InRow)
        })
    }

    /// Matches a phrase such as `the checkbox in the "Bob" row`. Other words before the preposition
    /// could be a label that the control lacks, so they are allowed only if it has no useful label.
    fn by_role_alone(&self, control: &Control) -> Option<LabelMatch> {
        let said = &self.target.words;
        let head = self.head();
        let stem = |index: &usize| said[*index].term.stem.as_str();
        let noun = head.iter().map(stem).find(|it| roles::is_noun(it) || roles::is_field_type(it));
        let is_column = |index: &usize| {
            control.row_position.is_some()
                && content(&control.column).iter().any(|it| it.stem == stem(index))
        };
        let name = normalize(&control.name);
        let is_named_by = |noun: &str| match noun {
            // "Confirm password" is a password field too, and must not stand in for a missing one.
            "password" | "email" | "phone" | "url" => {
                let is_placeholder =
                    control.field.as_ref().is_some_and(|it| it.placeholder == control.name);
                let is_unlabelled = (name.is_empty() && control.text_beside().is_empty())
                    || (is_placeholder && !name.contains(' '));
                is_unlabelled && roles::has_field_type(noun, control)
            }
            _ if roles::is_field_type(noun) => roles::has_field_type(noun, control),
            _ => roles::names_alone(noun, control, self.page),
        };
        // A capital makes a lone word a label: `Click Options`.
        let is_label = matches!(head[..], [only] if said[only].term.is_name && !self.implies_role);
        let is_bare = head.iter().all(|index| self.is_about_role(*index) || is_column(index))
            && noun.is_some_and(is_named_by);
        let first_word = name.split(' ').next().unwrap_or_default();
        let is_row_mark = control.checked.is_some()
            && !control.row.is_empty()
            && (!has_letters(&name) || Words("select toggle mark done complete").has(first_word));
        // `Enter 3 in the Widget row` and `Check the second todo` leave the control to the verb.
        let is_row_only = self.implies_role
            && control.field.is_some()
            && !control.row.is_empty()
            && match head.last() {
                Some(last) => {
                    words::ROWS.has(stem(last))
                        || (control.checked.is_some() && is_record(stem(last)))
                }
                None => control.row_position.is_some() && !self.target.is_blank(),
            };
        let is_meant = (is_bare && !is_label)
            || is_row_only
            || (is_row_mark && (noun.is_some() || self.implies_role));
        let is_part = control.field.as_ref().is_some_and(|field| field.is_part);
        let is_code = control.field.as_ref().is_some_and(|field| field.input_type == "code");
        let is_counted = head.iter().any(|index| self.position_at(*index).is_some());
        (is_meant && !self.is_command() && if is_counted { !is_code } else { !is_part })
            .then(|| LabelMatch::of_no_words(Closeness::InRow))
    }

    /// Matches `the first result` and `the message from Ann` to the row itself, or to its title.
    fn as_record(&self, control: &Control) -> Option<LabelMatch> {
        let said = &self.target.words;
        let head = self.head();
        let noun = head.iter().copied().rfind(|index| self.position_at(*index).is_none())?;
        let is_which = |index: &usize| {
            *index == noun
                || self.position_at(*index).is_some()
                || said[*index].term.text == "search"
        };
        let says_which = head.len() > 1
            || !self.target.places.is_empty()
            || said.iter().any(|word| word.kind == WordKind::Tail && !is_kind(&word.term));
        let is_asked = is_record(&said[noun].term.stem) && head.iter().all(is_which) && says_which;
        if !is_asked || self.is_command() || control.field.is_some() || control.role == "scrollable"
        {
            return None;
        }
        let is_command =
            content(&control.name).first().is_some_and(|first| words::is_verb(&first.text));
        let first_text = control.row_texts.iter().find(|text| text.contains(char::is_alphabetic));
        let is_title = Words("link clickable").has(&control.role)
            && control.row_position.is_some()
            && (first_text == Some(&control.name) || (!is_command && control.name.contains(' ')));
        let is_navigation =
            control.regions.iter().any(|it| Words("navigation pagination tabs footer").has(it));
        let is_meant = (control.is_row || is_title) && !is_navigation;
        let used = head.into_iter().filter(|index| self.position_at(*index).is_none()).collect();
        let closeness = Closeness::InRow;
        is_meant.then(|| LabelMatch {
            used,
            synonyms: 3 + usize::from(!control.is_row),
            closeness,
            label: Vec::new(),
        })
    }
}

/// Returns true if the two words mean the same. A "×" means "close" in a dialog and "delete" in a
/// row.
fn means(on_label: &Term, said: &Term, control: &Control) -> bool {
    let is_in_message = control.regions.iter().any(|region| region == "message");
    let closes = control.dialog.is_some()
        || control.row.is_empty()
        || control.hint.contains("close")
        || is_in_message;
    let is_open = control.has_loose_row && !closes;
    let is_right_cross =
        on_label.text != "×" || is_open || closes != words::DESTRUCTIVE.has(&said.text);
    on_label.is_synonym_of(said) && is_right_cross
}
