//! Reads the clauses that put a value into a field.

use super::clauses::{is_key_of, is_value_of, mentioned};
use super::instruction::{EntryStyle, Fill, Instruction};
use super::target::GoalTarget;
use super::tokens::{Token, written};
use crate::qa::decide::{Input, InputValue};
use crate::qa::language::vocabulary::{CHOOSING, DETERMINERS};

const FILE_VERBS: &str = "upload attach drop drag";

/// Reads `Type VALUE into FIELD`, `Set FIELD to VALUE`, and either half alone.
pub(super) fn read(
    verb: &Token,
    object: &[Token],
    place: &[Token],
    inputs: &[Input],
) -> Instruction {
    let object = match object {
        [first, rest @ ..] if first.is("in out") && verb.is("fill type") => rest,
        _ => object,
    };
    let (value, field) = split_value_and_field(verb, object);
    let target = |tokens: &[Token]| GoalTarget::object(None, tokens, place);
    // In `Enter the hours in the "Bob" row`, the quotation is not text to type.
    let ends_in_place = |at: &usize| value[*at].is("in into for on") && is_place(&value[at + 1..]);
    let given = &value[..(0..value.len()).find(ends_in_place).unwrap_or(value.len())];
    let literal = given.iter().find(|token| token.is_literal());
    let names_input = |token: &Token| {
        let is_key = |input: &Input| field.is_none() && is_key_of(token, input);
        inputs.iter().any(|input| is_value_of(token, input) || is_key(input))
    };
    let is_field_name =
        field.is_none() && !inputs.is_empty() && verb.is("fill set change update edit");
    let beside_literal: Vec<Token> = value.iter().filter(|it| !it.is_literal()).cloned().collect();
    let text = match literal {
        Some(token) if names_input(token) || is_field_name => None,
        Some(token) => Some(token.text.clone()),
        // `Set the quantity to 3` gives its text; `Type the name into "To"` does not.
        None if value.first().is_some_and(|first| first.is_in(DETERMINERS)) => None,
        None if inputs.is_empty() && field.is_some() && !value.is_empty() => Some(written(value)),
        None => None,
    };
    let style = if verb.is_in(CHOOSING) {
        EntryStyle::Chooses
    } else if verb.is("drop drag") {
        EntryStyle::Drops
    } else if verb.is("type") || (text.is_some() && verb.is("enter write input paste")) {
        EntryStyle::Types
    } else {
        EntryStyle::Sets
    };
    if let Some(text) = text {
        return Instruction::Enter { text, field: target(field.unwrap_or(&beside_literal)), style };
    }
    let is_file = |input: &&Input| input.value == InputValue::File;
    let mut keys: Vec<_> = mentioned(value, inputs).map(|input| input.key.clone()).collect();
    if keys.is_empty() {
        keys.extend(mentioned(object, inputs).map(|input| input.key.clone()));
    }
    if keys.is_empty() && verb.is(FILE_VERBS) {
        keys.extend(inputs.iter().filter(is_file).map(|input| input.key.clone()));
    }
    let is_given = literal.is_some_and(|token| inputs.iter().any(|it| is_value_of(token, it)));
    let named = field.unwrap_or(if is_given { &beside_literal } else { value });
    let is_explicit = field.is_some_and(|field| field.iter().any(Token::is_literal));
    Instruction::Fill(Fill { keys, field: target(named), is_explicit, style })
}

/// Returns the tokens that give the value, and those that name the field.
fn split_value_and_field<'a>(
    verb: &Token,
    object: &'a [Token],
) -> (&'a [Token], Option<&'a [Token]>) {
    let at = |connectors| {
        let index = object.iter().position(|token| token.is(connectors))?;
        Some((&object[..index], &object[index + 1..]))
    };
    let field_first = verb.is("fill set change update replace edit modify rename correct");
    if field_first && let Some((field, value)) = at("to with as") {
        return (value, Some(field));
    }
    let connectors = if verb.is(FILE_VERBS) {
        "to into in on onto with using via through"
    } else {
        "into in as for from on under"
    };
    match at(connectors) {
        // `Enter the title in the "Edit" form` names a place, and no other field.
        Some((value, field)) if is_place(field) && !value.iter().any(Token::is_literal) => {
            (object, None)
        }
        Some((value, field)) if !field_first => (value, Some(field)),
        _ => (object, None),
    }
}

fn is_place(tokens: &[Token]) -> bool {
    let has_field = tokens.iter().skip(1).any(|token| token.is("in of on field"));
    !has_field && tokens.last().is_some_and(|last| last.is("row form dialog modal frame section"))
}
