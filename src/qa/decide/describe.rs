//! Prepares controls for people and models to read: redacts them, and ranks the nearest ones.

use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{Term, content};
use crate::qa::model::observation::{Control, LONGEST_QUOTE};
use crate::qa::model::record::Candidate;
use crate::support::redact::{REDACTED, Redactor};
use crate::support::text::shorten;

const NEAREST: usize = 3;

impl Control {
    /// Returns a copy with no secret in it. Call it before shortening any text, because half a
    /// secret is not recognised.
    pub(crate) fn redacted(&self, redactor: &Redactor) -> Self {
        let mut copy = self.clone();
        let Self {
            name,
            text,
            description,
            near,
            caption,
            row,
            row_texts,
            row_values,
            outer_rows,
            column,
            groups,
            list,
            section,
            form,
            dialog,
            frame,
            field,
            ..
        } = &mut copy;
        let mut texts =
            vec![name, text, description, near, caption, row, list, section, form, column];
        texts.extend(row_values.iter_mut().chain(outer_rows).chain(groups));
        texts.extend(dialog.iter_mut().chain(frame).chain(row_texts));
        if let Some(field) = field {
            let names = [&field.name, &field.id, &normalize(&self.name)];
            if !field.value.is_empty() && names.iter().any(|name| redactor.is_sensitive_field(name))
            {
                field.value = REDACTED.to_owned();
            }
            texts.extend([&mut field.value, &mut field.placeholder, &mut field.group]);
            texts.extend(&mut field.options);
        }
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            *text = redactor.text(text);
        }
        if !copy.href.is_empty() {
            copy.href = redactor.url(&copy.href);
        }
        copy
    }
}

pub(super) fn candidates<'a>(controls: impl IntoIterator<Item = &'a Control>) -> Vec<Candidate> {
    let candidate = |control: &Control| Candidate { target: control.describe(), probability: None };
    controls.into_iter().take(NEAREST).map(candidate).collect()
}

/// Returns the controls that look most like `words`. They are for a person to read, and are never
/// acted on.
pub(super) fn nearest<'a>(
    words: &str,
    controls: impl IntoIterator<Item = &'a Control>,
) -> Vec<Candidate> {
    let wanted = content(words);
    let whole = normalize(words);
    let shared = |text: &str| {
        let terms = content(text);
        let is_in = |word: &&Term| {
            terms.iter().any(|term| term.stem == word.stem || term.is_synonym_of(word))
        };
        wanted.iter().filter(is_in).count() as f64
    };
    let likeness = |control: &Control| {
        let label = shorten(control.label().unwrap_or(&control.hint), LONGEST_QUOTE);
        let spelling = strsim::sorensen_dice(&whole, &normalize(&label));
        2.0 * shared(&label) + shared(&shorten(&control.row, LONGEST_QUOTE)) + 2.0 * spelling
    };
    let mut scored: Vec<_> = controls.into_iter().map(|each| (likeness(each), each)).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    candidates(scored.into_iter().map(|(_, control)| control))
}
