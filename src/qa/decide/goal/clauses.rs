//! Splits a goal into the clauses that ask for something, in the order in which they happen.

use super::tokens::{Token, TokenKind, written};
use crate::qa::decide::{Input, InputValue};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, DETERMINERS, STATING};

#[derive(Debug, Default)]
pub(super) struct Clause {
    /// The verb and everything after it.
    pub tokens: Vec<Token>,
    /// A phrase before the verb that says where: `In the "Bob" row, …`.
    pub place: Vec<Token>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Opening {
    Forbids,
    Looks,
    Condition,
    Place,
    Verb,
    Other,
}

/// The text between two commas or conjunctions.
struct Segment<'a> {
    connector: &'a [Token],
    all: &'a [Token],
    /// The tokens without opening words such as "then" and "please".
    tokens: &'a [Token],
    opening: Opening,
}

impl Segment<'_> {
    fn follows(&self, connectors: &'static str) -> bool {
        let dropped = &self.all[..self.all.len() - self.tokens.len()];
        self.connector.iter().chain(dropped).any(|token| token.is(connectors))
    }

    fn follows_comma(&self) -> bool {
        self.connector.iter().any(|token| token.kind == TokenKind::Comma)
    }

    fn has_object(&self) -> bool {
        self.tokens[1..].iter().any(|token| token.is_literal() || token.is_in(DETERMINERS))
    }
}

pub(super) fn clauses(tokens: &[Token], inputs: &[Input]) -> Result<Vec<Clause>, String> {
    let mut clauses = Vec::new();
    let mut remarks = Vec::new();
    for sentence in tokens.split(|token| token.kind == TokenKind::End) {
        let before = clauses.len();
        let (own, looks) = sentence_clauses(sentence, inputs)?;
        clauses.extend(own);
        remarks.extend(looks.into_iter().map(|(place, tokens)| (before + place, tokens)));
    }
    for (place, remark) in remarks.iter().rev() {
        refuse_hidden_input(remark, &clauses)?;
        let has_clicked = clauses[..*place].iter().any(|it| !it.tokens[0].is_in(words::TYPING));
        if *place < clauses.len() && !has_clicked {
            clauses.splice(place..place, as_check_instruction(remark));
        }
    }
    Ok(clauses)
}

/// Refuses a remark such as `Before you click "Save", …`, whose click would otherwise be skipped
/// without warning.
fn refuse_hidden_input(remark: &[Token], clauses: &[Clause]) -> Result<(), String> {
    let is_input = |token: &Token| {
        words::is_input_verb(&token.word) || words::verb_of_gerund(&token.word).is_some()
    };
    let is_used = |label: &Token| {
        clauses.iter().flat_map(|clause| &clause.tokens).any(|token| token.text == label.text)
    };
    let hides_one = remark[0].is("before after once when while as")
        && remark.windows(2).any(|it| is_input(&it[0]) && it[1].is_literal() && !is_used(&it[1]));
    if hides_one {
        return Err(format!(
            "it is not clear whether `{}` asks for an action; write each action as an instruction \
             of its own, in the order in which they happen",
            written(remark)
        ));
    }
    Ok(())
}

/// Reads `Make sure "A" is checked` as `Check "A"`. This applies only before the first click.
fn as_check_instruction(remark: &[Token]) -> Option<Clause> {
    let verb = match remark.last()?.word.as_str() {
        "checked" | "ticked" => "check",
        "unchecked" | "unticked" => "uncheck",
        _ => return None,
    };
    let is_plain = remark[0].is("make ensure") && !remark.iter().any(|token| token.is("not isn't"));
    if !is_plain {
        return None;
    }
    let label = remark.iter().find(|token| token.is_literal())?;
    Some(Clause { tokens: vec![Token::word(verb), label.clone()], place: Vec::new() })
}

/// A clause that only looks, with the number of clauses that come before it.
type Remark = (usize, Vec<Token>);

fn sentence_clauses(
    sentence: &[Token],
    inputs: &[Input],
) -> Result<(Vec<Clause>, Vec<Remark>), String> {
    let mut parts: Vec<(Opening, Vec<Token>)> = Vec::new();
    // This is the index of the first clause that shares the last verb.
    let mut first_listed = 0;
    for segment in segments(sentence) {
        match parts.last_mut() {
            Some((Opening::Verb, current)) if repeats_verb(current, &segment) => {
                let tokens = [&current[..1], segment.tokens].concat();
                share_field(&mut parts[first_listed..], &tokens);
                parts.push((Opening::Verb, tokens));
            }
            Some((opening, current)) if continues(*opening, current, &segment, inputs) => {
                current.extend([segment.connector, segment.all].concat());
            }
            _ => {
                parts.extend(new_parts(&segment));
                first_listed = parts.len() - 1;
            }
        }
    }
    let mut clauses: Vec<Clause> = Vec::new();
    let mut place = Vec::new();
    let mut remarks = Vec::new();
    let mut is_conditional = false;
    for (opening, tokens) in parts {
        match opening {
            Opening::Place => place.extend(tokens),
            Opening::Condition => is_conditional = true,
            Opening::Forbids => place.clear(),
            Opening::Looks => {
                place.clear();
                remarks.push((clauses.len(), tokens));
            }
            Opening::Verb | Opening::Other => {
                if is_conditional || tokens.iter().any(|token| token.is("if unless")) {
                    return Err(format!(
                        "the built-in decider cannot follow the condition in `{}`; instead, give \
                         the step a `scope` and `skip_if_absent`",
                        written(sentence)
                    ));
                }
                let (later, earlier) = split_at_gerund(&tokens);
                let ordered = earlier.into_iter().chain([later.to_vec()]);
                clauses.extend(ordered.map(|tokens| Clause { tokens, place: place.clone() }));
                place.clear();
            }
        }
    }
    if let Some(last) = clauses.last_mut() {
        last.place.extend(place);
    }
    Ok((clauses, remarks))
}

fn segments(sentence: &[Token]) -> Vec<Segment<'_>> {
    let is_connector = |token: &Token| token.kind == TokenKind::Comma || token.is("and then but");
    let is_preamble = |token: &Token| {
        token.is("first next finally lastly now please also just only instead afterwards simply")
            || (token.kind == TokenKind::Word && !token.text.contains(char::is_alphabetic))
    };
    let mut segments = Vec::new();
    let mut connector: &[Token] = &[];
    for all in sentence.chunk_by(|left, right| is_connector(left) == is_connector(right)) {
        if is_connector(&all[0]) {
            connector = all;
            continue;
        }
        let is_beside = all[0].is("next") && all.get(1).is_some_and(|token| token.is("to"));
        let start = all.iter().position(|token| is_beside || !is_preamble(token));
        if let Some(tokens) = start.map(|start| without_subject(&all[start..])) {
            segments.push(Segment { connector, all, tokens, opening: opening(tokens) });
        }
    }
    segments
}

/// `When I click …` is an instruction.
fn without_subject(tokens: &[Token]) -> &[Token] {
    let said = &tokens[usize::from(tokens[0].is("when given"))..];
    match said {
        [subject, verb, ..] if subject.is("i") && words::is_input_verb(&verb.word) => &said[1..],
        _ => tokens,
    }
}

fn opening(tokens: &[Token]) -> Opening {
    let first = &tokens[0];
    let second_is = |list| tokens.get(1).is_some_and(|token| token.is(list));
    let states = tokens.iter().any(|token| token.is_in(STATING));
    let checks_a_fact = first.is("check confirm")
        && (second_is("that whether if for") || (states && !tokens.iter().any(is_box)));
    let is_command = (first.is("view") && tokens.iter().any(Token::is_literal))
        || (first.is("verify") && tokens.len() == 1)
        || (first.is("make") && !second_is("sure certain no"))
        || (first.is("leave") && second_is("a") && !tokens.iter().any(|it| it.is("empty blank")));
    let says_when_to_stop = first.is("finish end") && second_is("when once after as");
    if first.is_in(words::FORBIDDING) || (first.is("do") && second_is("not nothing")) {
        Opening::Forbids
    } else if first.is("if unless") {
        Opening::Condition
    } else if (first.is_in(words::LOOKING) && !is_command) || checks_a_fact || says_when_to_stop {
        Opening::Looks
    } else if words::is_verb(&first.word) || is_command {
        Opening::Verb
    } else if first.is_in(words::PREPOSITIONS) || first.is("next using") {
        Opening::Place
    } else if states {
        Opening::Looks
    } else {
        Opening::Other
    }
}

fn is_box(token: &Token) -> bool {
    token.is("box checkbox")
}

/// `Check "A" and "B"` checks twice.
fn repeats_verb(current: &[Token], segment: &Segment) -> bool {
    let has_literal = |tokens: &[Token]| tokens.iter().any(Token::is_literal);
    let starts_object = segment.tokens[0].is_literal() || segment.tokens[0].is_in(DETERMINERS);
    segment.opening == Opening::Other
        && has_literal(current)
        && has_literal(segment.tokens)
        && words::is_input_verb(&current[0].word)
        && (starts_object || current[0].is_in(words::TYPING))
}

/// In `Select "A" and "B" from "C"`, both are options of that field.
fn share_field(earlier: &mut [(Opening, Vec<Token>)], last: &[Token]) {
    let [verb, _, field @ ..] = last else { return };
    if verb.is_in(words::CHOOSING) && field.first().is_some_and(|connector| connector.is("from")) {
        for (_, bare) in earlier.iter_mut().filter(|(_, tokens)| tokens.len() == 2) {
            bare.extend_from_slice(field);
        }
    }
}

fn continues(opening: Opening, current: &[Token], segment: &Segment, inputs: &[Input]) -> bool {
    let first = &segment.tokens[0];
    let is_plain_input = first.is("click press hit tap") || words::is_special_click(&first.word);
    match opening {
        Opening::Forbids => !segment.follows("then but just only instead"),
        Opening::Place => false,
        Opening::Looks | Opening::Condition => {
            let is_command = is_plain_input
                || segment.follows("then")
                || segment.follows_comma()
                || segment.has_object()
                || segment.tokens.get(1).is_some_and(Token::is_capitalised);
            let is_next = matches!(segment.opening, Opening::Verb | Opening::Place);
            !(is_next && is_command || segment.follows("then"))
        }
        Opening::Verb | Opening::Other if segment.follows("then") || is_plain_input => false,
        Opening::Verb | Opening::Other => {
            let lists_fields = current[0].is_in(words::TYPING)
                || current.iter().any(|token| token.is("with using"))
                || mentioned(&current[1..], inputs).next().is_some();
            let is_open_label = !current.iter().any(Token::is_literal)
                && !current.last().is_some_and(|last| {
                    last.is("button link tab once twice times key enter escape")
                });
            if lists_fields && !current[0].is_in(words::CLICKING) {
                let is_key = inputs
                    .iter()
                    .any(|it| normalize(&it.key) == normalize(&written(segment.tokens)));
                let has_verb = segment.tokens.get(1).is_some_and(|it| it.is("it them the to"));
                is_key || (segment.opening == Opening::Other && !has_verb)
            } else {
                // "Save and continue editing" is one label, and must never mean "Save".
                let may_be_label = !segment.has_object()
                    && !first.is("enter type fill confirm submit stop wait do don't never")
                    && !matches!(segment.opening, Opening::Place | Opening::Condition);
                let is_listed = segment.follows_comma() && segment.opening != Opening::Other;
                is_open_label && may_be_label && !is_listed
            }
        }
    }
}

fn new_parts(segment: &Segment) -> Vec<(Opening, Vec<Token>)> {
    let tokens = segment.tokens;
    if let ([], Some(earlier)) = split_at_gerund(tokens) {
        return vec![(Opening::Verb, earlier)];
    }
    let verb = tokens.iter().position(|token| token.is("click press tap select choose enter type"));
    match (segment.opening, verb) {
        (Opening::Place, Some(verb)) => {
            vec![
                (Opening::Place, tokens[..verb].to_vec()),
                (Opening::Verb, tokens[verb..].to_vec()),
            ]
        }
        // `Once it is filled in click "Save"` is two clauses with no comma between them.
        (Opening::Looks, Some(verb))
            if tokens[0].is("once when")
                && tokens[..verb].iter().any(|token| token.is_in(STATING))
                && !tokens[verb - 1].is("to not never cannot can")
                && tokens.get(verb + 1).is_some_and(Token::is_literal) =>
        {
            vec![(Opening::Verb, tokens[verb..].to_vec())]
        }
        (Opening::Other, _) if tokens[0].is_in(DETERMINERS) && segment.connector.is_empty() => {
            vec![(Opening::Looks, tokens.to_vec())]
        }
        (opening, _) => vec![(opening, tokens.to_vec())],
    }
}

/// `Save after clicking "A"` is two clauses, and the second comes first.
fn split_at_gerund(tokens: &[Token]) -> (&[Token], Option<Vec<Token>>) {
    let found = tokens.windows(2).enumerate().find_map(|(index, pair)| {
        if !pair[0].is("after") {
            return None;
        }
        Some((index, words::verb_of_gerund(&pair[1].word)?))
    });
    match found {
        Some((index, verb)) => {
            (&tokens[..index], Some([&[Token::word(&verb)], &tokens[index + 2..]].concat()))
        }
        None => (tokens, None),
    }
}

/// Returns the inputs that these tokens mention, by key or by value.
pub(super) fn mentioned<'a>(
    tokens: &'a [Token],
    inputs: &'a [Input],
) -> impl Iterator<Item = &'a Input> {
    let stems = |text: &str| -> Vec<String> {
        words::content(text).into_iter().map(|term| term.stem).collect()
    };
    let unquoted: Vec<Token> = tokens.iter().filter(|it| !it.is_literal()).cloned().collect();
    let said = stems(&written(&unquoted));
    inputs.iter().filter(move |input| {
        let wanted = stems(&input.key);
        (!wanted.is_empty() && said.windows(wanted.len()).any(|run| run == wanted))
            || tokens.iter().any(|token| is_value_of(token, input) || is_key_of(token, input))
    })
}

pub(super) fn is_key_of(token: &Token, input: &Input) -> bool {
    token.is_literal() && normalize(&token.text) == normalize(&input.key)
}

pub(super) fn is_value_of(token: &Token, input: &Input) -> bool {
    token.is_literal() && matches!(&input.value, InputValue::Text(text) if *text == token.text)
}
