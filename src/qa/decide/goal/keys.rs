//! Reads the clauses that press a key.

use super::tokens::{Token, TokenKind};
use crate::qa::language::keys;
use crate::qa::language::vocabulary::{DETERMINERS, Words};

/// These keys have names that buttons and links often have too.
const ALSO_LABELS: Words = Words(
    "Delete Home End Insert Up Down Left Right Del Dot Plus Minus Option Command Control Period",
);

pub(super) struct KeyPress<'a> {
    /// The chord, in the DOM's key names.
    pub chord: String,
    /// The words could be a control's label instead.
    pub may_be_label: bool,
    pub rest: &'a [Token],
}

/// Returns the key or chord that `object` begins with.
pub(super) fn key_press(object: &[Token]) -> Option<KeyPress<'_>> {
    let object = &object[object.iter().position(|token| !token.is_in(DETERMINERS)).unwrap_or(0)..];
    let is_rest = |token: &Token| token.is("key keys in on inside within to once twice again");
    let length = 1 + object.get(1..)?.iter().take_while(|token| !is_rest(token)).count();
    let (keys, rest) = object.split_at(length);
    let is_called_key = rest.first().is_some_and(|token| token.is("key keys"));
    let spelt: String = keys.iter().map(|token| token.text.as_str()).collect();
    let chord = keys::chord(&spelt)?;
    let is_label_word = ALSO_LABELS.0.split(' ').any(|word| word.eq_ignore_ascii_case(&spelt));
    let may_be_label = !is_called_key && (is_label_word || spelt.chars().count() == 1);
    let is_quoted_label =
        may_be_label && keys[0].kind != TokenKind::Word && spelt.contains(char::is_alphanumeric);
    let rest = &rest[usize::from(is_called_key)..];
    let rest = if rest.last().is_some_and(|last| last.is("keyboard")) { &[] } else { rest };
    (!is_quoted_label).then_some(KeyPress { chord, may_be_label, rest })
}
