//! Carries what one clause found or named over to the clauses after it.

use super::tokens::Token;
use crate::qa::language::vocabulary as words;

#[derive(Debug, Default)]
pub(super) struct Clause {
    /// The verb and everything after it.
    pub tokens: Vec<Token>,
    /// A phrase before the verb that says where: `In the "Bob" row, …`.
    pub place: Vec<Token>,
    /// The place of an earlier clause. It decides between controls that match equally well.
    pub earlier_place: Vec<Token>,
}

/// What the goal has said that it is about.
#[derive(Default)]
pub(super) struct Topic {
    /// The last clause such as `Find the message from Ann`.
    pub found: Vec<Token>,
    pub is_used: bool,
    last_place: Vec<Token>,
}

impl Topic {
    pub(super) fn find(&mut self, tokens: Vec<Token>) {
        // In `Find the inbox. Find Ann's message.`, the second is inside the first.
        let outer = self.found.get(1..).filter(|_| !self.is_used).unwrap_or_default();
        let inside = (!outer.is_empty()).then(|| Token::word("in"));
        *self = Self { found: [&tokens, inside.as_slice(), outer].concat(), ..Self::default() };
    }

    /// Returns the clause with the topic as its object or its place, if it refers to that.
    pub(super) fn clause(&mut self, mut tokens: Vec<Token>, mut place: Vec<Token>) -> Clause {
        let verb_length = 1 + usize::from(self.found.get(1).is_some_and(|it| it.is("for")));
        let thing = self.found.get(verb_length..).unwrap_or_default();
        let is_first = !std::mem::replace(&mut self.is_used, true) && !thing.is_empty();
        let purpose =
            tokens.windows(2).position(|it| it[0].is("to") && words::is_verb(&it[1].word));
        let own = &tokens[..purpose.unwrap_or(tokens.len())];
        let pronoun = own.iter().position(|token| token.is("it them") && !token.is_capitalised());
        let follows_control = |at: &usize| *at > 2 && !tokens[0].is_in(words::TYPING);
        match pronoun.filter(|at| !follows_control(at)) {
            Some(at) if is_first => drop(tokens.splice(at..=at, thing.iter().cloned())),
            _ if is_first => place.extend_from_slice(thing),
            _ if place.is_empty() && own.iter().any(|token| token.is("its their his her")) => {
                place.clone_from(&self.last_place);
            }
            _ => {}
        }
        if is_first || !place.is_empty() {
            self.last_place = if is_first { thing.to_vec() } else { place.clone() };
        }
        let earlier_place = if place.is_empty() { self.last_place.clone() } else { Vec::new() };
        Clause { tokens, place, earlier_place }
    }
}
