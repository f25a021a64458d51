//! Turns a request or a report of an action into a plain order.

use super::tokens::{Token, TokenKind};
use crate::qa::language::vocabulary as words;

/// Drops the words that only make an order polite, and reads `The user clicks …` as `Click …`.
pub(super) fn as_order(sentence: &[Token]) -> Vec<Token> {
    let is_polite = |token: &Token| {
        token.is(
            "please kindly now just go ahead and can could would will you i i'd we let's lets want \
             need like have try to the a user",
        )
    };
    let verb_of = |token: &Token| {
        let roots =
            [token.word.strip_suffix("es"), token.word.strip_suffix('s'), Some(&token.word)];
        roots.into_iter().flatten().find(|root| words::is_verb(root)).map(Token::word)
    };
    let polite = sentence.iter().take_while(|token| is_polite(token)).count();
    let is_report = sentence[..polite].last().is_some_and(|last| last.is("user"));
    let is_request = sentence[..polite].iter().any(|it| it.is("you i i'd we let's lets ahead try"));
    let start = match sentence.get(polite).and_then(verb_of) {
        Some(verb) if is_report && words::is_input_verb(&verb.word) => polite,
        Some(verb) if is_request && verb.word == sentence[polite].word => polite,
        _ if sentence[..polite].iter().any(|token| token.is("ahead")) => polite,
        _ => 0,
    };
    let mut order = sentence[start..].to_vec();
    for index in (0..order.len()).filter(|_| is_report && start > 0) {
        let begins = index == 0 || order[index - 1].is("and then") || order[index - 1].text == ",";
        if let Some(verb) = verb_of(&order[index])
            .filter(|_| begins && (index == 0 || !order[index].is_capitalised()))
        {
            order[index] = verb;
        }
    }
    let may_end_in_value = order
        .iter()
        .any(|it| it.is_in(words::TYPING) || it.is_in(words::REWRITING) || it.is("search"));
    while let [.., before, last] = &order[..]
        && ((matches!(&*last.text, "please" | "thanks")
            && (!may_end_in_value || before.kind != TokenKind::Word))
            || last.kind == TokenKind::Comma
            || (!may_end_in_value && before.is("for") && last.text == "me"))
    {
        order.truncate(order.len() - 1 - usize::from(last.is("me")));
    }
    with_each_turn(&without_padding(&order))
}

/// Reads `Turn A on and B off` as two orders, since each has a state of its own.
fn with_each_turn(order: &[Token]) -> Vec<Token> {
    let is_joint = |token: &Token| token.is("and") || token.kind == TokenKind::Comma;
    let ends_in_state = |part: &[Token]| {
        let mut said = part.iter().filter(|token| !is_joint(token));
        said.clone().count() > 1 && said.next_back().is_some_and(|last| last.is("on off"))
    };
    let mut is_turning = false;
    let mut orders = Vec::new();
    for part in order.split_inclusive(is_joint) {
        if is_turning
            && ends_in_state(part)
            && !words::is_input_verb(&part[0].word)
            && !part[0].is("then")
        {
            orders.extend([Token::word("then"), Token::word("turn")]);
        } else if !is_joint(&part[0]) {
            is_turning = part[0].is("turn switch") && ends_in_state(part);
        }
        orders.extend_from_slice(part);
    }
    orders
}

/// Drops "both" before a list and "where it says" before a label, and reads "followed by" as "then".
fn without_padding(mut rest: &[Token]) -> Vec<Token> {
    let mut kept = Vec::new();
    while let [first, after @ ..] = rest {
        let is_name = |token: &Token| {
            !token.text.ends_with('s') || token.is_capitalised() || token.is_literal()
        };
        rest = match after {
            [by, after @ ..] if first.is("followed") && by.is("by") => {
                kept.push(Token::word("then"));
                after
            }
            [it, says, after @ ..] if first.is("where") && it.is("it") && says.is("says") => after,
            _ if first.is("both")
                && after.iter().take(6).position(|it| it.is("and")).is_some_and(|and| {
                    and > 0
                        && (is_name(&after[and - 1]) || after[0].is_capitalised())
                        && after
                            .get(and + 1)
                            .is_some_and(|it| it.is_capitalised() || !words::is_verb(&it.word))
                }) =>
            {
                after
            }
            _ => {
                kept.push(first.clone());
                after
            }
        };
    }
    kept
}
