//! Cuts a clause that lists several things: `Check A, B and C`.
//!
//! Without quotes, "and" may also be part of one label or value. So a clause gets a reading for each
//! way to cut it, and the page decides.

use super::mentions::mentioned;
use super::tokens::{Token, TokenKind};
use super::typing::{BEFORE_FIELD, BEFORE_VALUE, FIELD_FIRST};
use crate::qa::decide::Input;
use crate::qa::language::vocabulary::{self as words, DETERMINERS, PREPOSITIONS};

/// One way to cut a clause.
pub(super) struct Cut {
    /// Each has a verb.
    pub clauses: Vec<Vec<Token>>,
    /// How many of the first clauses share the verb. The others have their own.
    pub listed: usize,
}

fn is_joint(token: &Token) -> bool {
    token.kind == TokenKind::Comma || token.is("and")
}

/// Returns the parts between the joints that `cuts` accepts, by their index.
fn parts(object: &[Token], cuts: impl Fn(usize) -> bool) -> Vec<&[Token]> {
    let mut index = 0;
    let is_cut = |token: &Token| {
        index += 1;
        is_joint(token) && cuts(index - 1)
    };
    object.split(is_cut).filter(|part| !part.is_empty()).collect()
}

fn with_verb(verb: &[Token], object: &[Token]) -> Vec<Token> {
    [verb, object].concat()
}

/// Cuts `Set A to 1 and B to 2`, where each value has its own field, so nothing else is meant.
pub(super) fn entries(clause: &[Token], inputs: &[Input]) -> Option<Vec<Vec<Token>>> {
    let (verb, object) = clause.split_first()?;
    let all = parts(object, |_| true);
    let mentions = |part: &[Token]| mentioned(part, inputs).next().is_some();
    let has = |part: &[Token], connectors| part.iter().skip(1).any(|it| it.is_in(connectors));
    let has_colon = |part: &[Token]| part.iter().skip(1).any(Token::follows_colon);
    let is_field_first =
        |part: &[Token]| (verb.is_in(FIELD_FIRST) && has(part, BEFORE_VALUE)) || has_colon(part);
    let is_whole = |part: &[Token]| {
        is_field_first(part)
            || has(part, BEFORE_FIELD)
            || mentions(part)
            || (part.len() > 1 && part.iter().any(Token::is_literal))
    };
    let whole: Vec<_> = all.iter().filter(|part| is_whole(part)).collect();
    if whole.len() < 2 || whole.iter().all(|part| mentions(part)) {
        return None;
    }
    // A part with no field is more of the value next to it.
    let joins_earlier = is_field_first(whole[0]);
    let is_cut = |at: usize| {
        let side = if joins_earlier {
            object[at..].split(is_joint).find(|part| !part.is_empty())
        } else {
            object[..at].rsplit(is_joint).find(|part| !part.is_empty())
        };
        side.is_some_and(is_whole)
    };
    Some(parts(object, is_cut).into_iter().map(|part| with_verb(&clause[..1], part)).collect())
}

/// Returns the ways to cut the object after `verb`, from the fewest parts to the most.
pub(super) fn cuts(verb: &[Token], object: &[Token]) -> Vec<Cut> {
    let ands: Vec<_> = (0..object.len()).filter(|at| object[*at].is("and")).collect();
    let is_comma = |at: usize| object[at].kind == TokenKind::Comma;
    let mut ways = Vec::new();
    // Each of the last few may be the list's own "and", with the others inside labels.
    for and in ands.iter().rev().take(3) {
        ways.push(parts(object, |at| at == *and || is_comma(at)));
    }
    ways.push(parts(object, |_| true));
    ways.dedup();
    // "Save and close" is one label, and must never mean "Save".
    let picks =
        verb[0].is_in(words::CHOOSING) || verb[0].is("check tick uncheck untick enable disable");
    let is_one_label =
        |first: &[Token]| !picks && matches!(first, [only] if words::is_verb(&only.word));
    ways.retain(|parts| parts.len() > 1 && !is_one_label(parts[0]));
    ways.iter().flat_map(|parts| clauses_of(verb, parts)).collect()
}

fn clauses_of(verb: &[Token], parts: &[&[Token]]) -> Vec<Cut> {
    let starts_with_verb = |part: &[Token]| words::is_verb(&part[0].word);
    let is_clause =
        |part: &&[Token]| starts_with_verb(part) && !part[0].is_capitalised() && part.len() > 1;
    let listed = 1 + parts[1..].iter().take_while(|part| !is_clause(part)).count();
    let mut counts = vec![listed];
    let last = parts[listed - 1];
    if listed > 1 && (starts_with_verb(last) || (last.len() == 1 && !last[0].is_capitalised())) {
        counts.push(listed - 1);
    }
    let mut cuts = Vec::new();
    for listed in counts {
        let (items, own) = parts.split_at(listed);
        let mut variants = vec![sharing(items), items.iter().map(|it| it.to_vec()).collect()];
        variants.dedup();
        for items in variants {
            let clauses = items.iter().map(|item| with_verb(verb, item));
            cuts.push(Cut {
                clauses: clauses.chain(own.iter().map(|it| it.to_vec())).collect(),
                listed,
            });
        }
    }
    cuts
}

/// Gives every item the words that only the first or the last has: "from Toppings" in `Nuts and Syrup
/// from Toppings`, and "the boxes for" in `the boxes for Ann and Bob`.
fn sharing(items: &[&[Token]]) -> Vec<Vec<Token>> {
    let preposition = |item: &[Token]| {
        (1..item.len()).find(|at| item[*at].is_in(PREPOSITIONS) || item[*at].is("as"))
    };
    let first = items[0];
    let last = items[items.len() - 1];
    let is_ordinal = |token: &Token| words::ordinal(&token.word).is_some();
    let share = |item: &&[Token]| {
        let is_only_ordinal = item.iter().all(|it| it.is_in(DETERMINERS) || is_ordinal(it));
        match (preposition(item), preposition(first), preposition(last)) {
            _ if is_only_ordinal && let Some(at) = last.iter().position(is_ordinal) => {
                [item, &last[at + 1..]].concat()
            }
            (None, _, Some(at)) => [item, &last[at..]].concat(),
            (None, Some(at), None) => [&first[..=at], item].concat(),
            _ if matches!(first, [the, kind, _, ..] if the.is("the") && kind.is("rows items lines"))
                && !item[0].is("the") =>
            {
                [&first[..2], item].concat()
            }
            _ => item.to_vec(),
        }
    };
    items.iter().map(share).collect()
}
