//! Rewrites the roundabout ways to say a clause into its plain form: a verb, then its object.

use super::mentions::is_value_of;
use super::tokens::{Token, written};
use super::typing::{BEFORE_FIELD, BEFORE_VALUE, FIELD_FIRST};
use crate::qa::decide::{Input, roles};
use crate::qa::language::vocabulary::{self as words, DETERMINERS};

/// Each is a verb of several words, and the one word that it means.
const PHRASAL_VERBS: [(&[&str], &str); 19] = [
    (&["double right", "click tap"], ""),
    (&["turn switch toggle flip", "on"], "enable"),
    (&["turn switch toggle flip", "off"], "disable"),
    (&["cross", "off out"], "tick"),
    (&["mouse point", "over at to"], "hover"),
    (&["move", "the your", "mouse pointer cursor", "over onto to"], "hover"),
    (&["hover", "the your", "mouse pointer cursor"], "hover"),
    (&["put place move set give", "the", "cursor caret focus", "in into on to inside"], "focus"),
    (&["set give move put place", "focus", "to on in into"], "focus"),
    (&["open", "the", "context", "menu", "of for on"], "right-click"),
    (&["look", "up"], "search"),
    (&["give", "it"], "give"),
    (&["make", "it"], "choose"),
    (&["key", "in"], "type"),
    (&["jot note write type", "down out"], "type"),
    (&["jump head", "over", "to"], "go"),
    (
        &["delete remove erase clear", "the all", "text contents content value", "in from of"],
        "clear",
    ),
    (&["open pull bring", "up"], "open"),
    (&["go", "with"], "choose"),
];

/// Returns the clause in its plain form. Names that only its purpose gave are added to `place`.
pub(super) fn plain(
    tokens: &[Token],
    place: &mut Vec<Token>,
    inputs: &[Input],
) -> Result<Vec<Token>, String> {
    let (tokens, purpose) = main_action(tokens);
    place.extend(names_in(purpose, inputs));
    let end = start_of_purpose(&tokens).unwrap_or(tokens.len());
    place.extend(names_in(tokens.get(end + 1..).unwrap_or_default(), inputs));
    if end < tokens.len() && inputs.is_empty() && ends_in_bare_value(&tokens[..end]) {
        return Err(unclear_value(&tokens));
    }
    Ok(with_one_verb(&tokens[..end]))
}

/// Returns true if the words after the clause could be more of its value.
pub(super) fn ends_in_bare_value(tokens: &[Token]) -> bool {
    let [verb, object @ .., last] = tokens else { return false };
    let has = |connectors| object.iter().any(|token| token.is_in(connectors));
    let is_value_last =
        if verb.is_in(FIELD_FIRST) { has(BEFORE_VALUE) } else { !has(BEFORE_FIELD) };
    let is_entry = verb.is_in(words::TYPING) || verb.is_in(words::REWRITING);
    is_entry
        && is_value_last
        && !last.is_literal()
        && !last.text.contains(char::is_numeric)
        && !roles::is_noun(&last.word)
}

pub(super) fn unclear_value(tokens: &[Token]) -> String {
    format!("it is not clear where the value in `{}` ends; put it in quotes", written(tokens))
}

/// Returns the part that names the input, which is the click in `Delete Bob by clicking "Remove"`,
/// and the part before it.
fn main_action(tokens: &[Token]) -> (Vec<Token>, &[Token]) {
    let is_entry = |token: &Token| token.is_in(words::TYPING) || token.is_in(words::CHOOSING);
    let to_verb = tokens.windows(2).position(|pair| pair[0].is("to") && is_entry(&pair[1]));
    if let Some(to) = to_verb.filter(|_| tokens[0].is("use")) {
        // `Use the slider to set the volume to 8` needs no second name for its field.
        let has_field = tokens[to + 2..].iter().any(|token| token.is("to"));
        let field = if has_field { &[] } else { &tokens[1..to] };
        let connector = (!has_field).then(|| Token::word("in"));
        return ([&tokens[to + 1..], connector.as_slice(), field].concat(), &[]);
    }
    for (index, pair) in tokens.windows(2).enumerate().skip(1) {
        let rest = &tokens[index + 1..];
        let is_means = pair[0].is("with using via") && !words::is_input_verb(&tokens[0].word);
        let ends_with = |nouns| rest.last().is_some_and(|last| last.is(nouns));
        let means = match words::verb_of_gerund(&pair[1].word) {
            Some(verb) if pair[0].is("by") => [&[Token::word(&verb)], &rest[1..]].concat(),
            _ if is_means && ends_with("button link icon") => {
                [&[Token::word("click")], rest].concat()
            }
            _ if is_means && ends_with("key") => [&[Token::word("press")], rest].concat(),
            _ => continue,
        };
        return (means, &tokens[..index]);
    }
    (tokens.to_vec(), &[])
}

/// Finds an ending such as `to save it` or `until it closes`.
fn start_of_purpose(tokens: &[Token]) -> Option<usize> {
    let is_end = |index: usize| {
        let before = &tokens[index - 1];
        let token = &tokens[index];
        let after = &tokens[index + 1];
        let is_complete = before.is_literal()
            || roles::is_noun(&before.word)
            || before.is("once enter escape row dialog");
        let starts_clause = after.is_in(DETERMINERS) && !token.is("without");
        let is_quoted = tokens[index..].iter().any(Token::is_literal);
        let states = tokens[index..].iter().any(|token| token.is_in(words::STATING));
        let object = tokens.get(index + 2);
        let has_object = object.is_some_and(|next| next.is_in(DETERMINERS));
        let is_purpose = words::is_verb(&after.word) || after.is_in(words::LOOKING) || has_object;
        // No label goes on in small letters after a name, as `Save to keep it` does.
        let only_goes_on = object.is_none()
            && after.is("finish continue submit save confirm proceed send close apply");
        let ends_label = tokens[0].is_in(words::CLICKING)
            && tokens[1].is_capitalised()
            && words::is_verb(&after.word);
        let follows_name = (before.is_capitalised() || ends_label)
            && (has_object || only_goes_on)
            && !after.is_in(DETERMINERS);
        let takes_to = tokens[0].is_in(FIELD_FIRST) || tokens[0].is("scroll go append add");
        let is_typed = tokens[0].is_in(words::TYPING);
        (token.is("so when until without while") && (is_complete || starts_clause))
            || (token.is("after before once")
                && !tokens[0].is("drag move drop")
                && (states || (is_complete && !is_quoted && token.word != "once")))
            || (token.is("to")
                && (is_complete || (follows_name && !is_typed))
                && is_purpose
                && !takes_to
                && !after.is_capitalised())
    };
    (2..tokens.len().saturating_sub(1)).find(|index| is_end(*index))
}

/// In `… to delete Bob`, "Bob" still says which row is meant.
fn names_in(purpose: &[Token], inputs: &[Input]) -> Vec<Token> {
    let Some((verb, object)) = purpose.split_first() else { return Vec::new() };
    let is_about_record = verb.is_in(words::DESTRUCTIVE)
        || verb.is("edit rename archive complete approve star like reply");
    let is_given = |token: &Token| inputs.iter().any(|it| is_value_of(token, it));
    let is_name = |token: &&Token| token.is_literal() || token.is_capitalised();
    object.iter().filter(is_name).filter(|it| is_about_record && !is_given(it)).cloned().collect()
}

pub(super) fn with_one_verb(tokens: &[Token]) -> Vec<Token> {
    let is_start = |verb: &[&'static str]| {
        tokens.len() > verb.len() && verb.iter().zip(tokens).all(|(words, token)| token.is(words))
    };
    let is_state_before_place = |pair: &[Token]| {
        pair[0].is("on off") && !pair[0].is_capitalised() && pair[1].is("in for under")
    };
    let (verb, object) = match (PHRASAL_VERBS.iter().find(|(verb, _)| is_start(verb)), tokens) {
        (Some((verb, "")), _) => (format!("{}-click", tokens[0].word), &tokens[verb.len()..]),
        (Some((verb, meaning)), _) => ((*meaning).to_owned(), &tokens[verb.len()..]),
        (_, [turn, rest @ .., state])
            if turn.is("turn switch toggle flip") && state.is("on off") =>
        {
            let rest = match rest {
                [name @ .., last] if last.is("to back") => name,
                _ => rest,
            };
            ((if state.is("on") { "enable" } else { "disable" }).to_owned(), rest)
        }
        (_, [turn, rest @ ..])
            if turn.is("turn switch")
                && let Some(at) = rest.windows(2).position(is_state_before_place) =>
        {
            let verb = if rest[at].is("on") { "enable" } else { "disable" };
            return [&[Token::word(verb)], &rest[..at], &rest[at + 1..]].concat();
        }
        (_, [clear, rest @ ..])
            if clear.is("clear") && rest.iter().any(|it| it.is("checkbox checkboxes")) =>
        {
            ("uncheck".to_owned(), rest)
        }
        (_, [tick, rest @ .., off]) if tick.is("tick check cross") && off.is("off") => {
            ("tick".to_owned(), rest)
        }
        (_, [give, rest @ .., focus]) if give.is("give") && focus.is("focus") => {
            ("focus".to_owned(), rest)
        }
        _ => return tokens.to_vec(),
    };
    [&[Token::word(&verb)], object].concat()
}
