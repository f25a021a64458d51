//! Splits a goal into the clauses that ask for something, in the order in which they happen.

use super::mentions::mentioned;
use super::politeness::as_order;
use super::tokens::{Token, TokenKind, written};
use super::topic::{Clause, Topic};
use crate::qa::decide::{Input, roles};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, DETERMINERS, STATING};

const LONGEST_CLAUSE: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Opening {
    Forbids,
    Looks,
    Condition,
    Place,
    /// `Find the message from Ann` says what the clauses after it are about.
    Finds,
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
    let mut topic = Topic::default();
    for sentence in tokens.split(|token| token.kind == TokenKind::End) {
        let before = clauses.len();
        let (own, looks) = sentence_clauses(&as_order(sentence), &mut topic, inputs)?;
        clauses.extend(own);
        remarks.extend(looks.into_iter().map(|(place, tokens)| (before + place, tokens)));
    }
    // With nothing after it, `Find "hats"` is a command.
    if !topic.is_used && !topic.found.is_empty() {
        clauses.push(Clause { tokens: topic.found, ..Clause::default() });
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
        "checked" | "ticked" | "on" | "enabled" if remark.len() > 2 => "check",
        "unchecked" | "unticked" | "off" => "uncheck",
        _ => return None,
    };
    let is_plain = remark[0].is("make ensure") && !remark.iter().any(|token| token.is("not isn't"));
    let is_button =
        remark.last()?.is("enabled") && !remark.iter().any(|it| it.is("switch toggle checkbox"));
    let start = remark.iter().position(|token| !token.is("make ensure sure that"))?;
    let label = &remark[start..start + remark[start..].iter().position(|it| it.is("is are"))?];
    let tokens = [&[Token::word(verb)], label].concat();
    (is_plain && !is_button).then(|| Clause { tokens, ..Clause::default() })
}

/// A clause that only looks, with the number of clauses that come before it.
type Remark = (usize, Vec<Token>);

fn sentence_clauses(
    sentence: &[Token],
    topic: &mut Topic,
    inputs: &[Input],
) -> Result<(Vec<Clause>, Vec<Remark>), String> {
    let mut parts: Vec<(Opening, Vec<Token>)> = Vec::new();
    // This is the index of the first clause that shares the last verb.
    let mut first_listed = 0;
    for segment in segments(sentence) {
        if parts.last().map_or(0, |(_, tokens)| tokens.len()).max(segment.all.len())
            > LONGEST_CLAUSE
        {
            return Err(format!("a clause has more than {LONGEST_CLAUSE} words; split it"));
        }
        match parts.last_mut() {
            Some((Opening::Verb, current)) if repeats_verb(current, &segment) => {
                let tokens = next_in_list(current, segment.tokens);
                share_field(&mut parts[first_listed..], &tokens);
                parts.push((Opening::Verb, tokens));
            }
            // `Find and click X` and `Drag and drop X` are one action.
            Some((opening, current))
                if current.len() == 1 && (*opening == Opening::Finds || current[0].is("drag")) =>
            {
                let verb = if current[0].is("drag") { &current[..] } else { &segment.tokens[..1] };
                *current = [verb, &segment.tokens[1..]].concat();
                *opening = Opening::Verb;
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
            Opening::Finds => topic.find(tokens),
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
                let ordered =
                    earlier.into_iter().chain([later.to_vec()]).filter(|it| !it.is_empty());
                clauses.extend(ordered.map(|tokens| topic.clause(tokens, place.clone())));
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
        // "Next to Ann" is a place, "first name" is a field, and a number after "and" is a value.
        let is_whole = (all[0].is("next") && all.get(1).is_some_and(|token| token.is("to")))
            || (all[0].is("first") && all.get(1).is_some_and(|token| token.is("name")))
            || (!connector.is_empty()
                && !all[0].text.contains(char::is_alphabetic)
                && !all.get(1).is_some_and(|it| words::is_verb(&it.word)))
            || (!connector.is_empty() && all[0].is_capitalised() && all[0].is("next first"));
        let start = all.iter().position(|token| is_whole || !is_preamble(token));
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
        || (first.is("view")
            && tokens.iter().skip(1).any(|it| {
                it.is_capitalised()
                    || it.text.contains(|mark: char| mark == '.' || mark.is_numeric())
            }))
        || (first.is("look note") && second_is("up down") && tokens.len() > 2)
        || (first.is("describe")
            && matches!(tokens, [.., word, text] if word.is("as") && text.is_literal()))
        || (first.is("verify") && tokens.len() == 1)
        || (first.is("make") && !second_is("sure certain no"))
        || (first.is("leave")
            && (second_is("a")
                || tokens
                    .windows(2)
                    .any(|it| it[0].is("comment note message review") && it[1].is_literal())
                || tokens.last().is_some_and(|it| {
                    it.is_literal()
                        && tokens.len() > 3
                        && !tokens[tokens.len() - 2].is("as at on to")
                }))
            && !tokens.iter().any(|it| it.is("empty blank")));
    let says_when_to_stop = first.is("finish end") && second_is("when once after as");
    if first.is_in(words::FORBIDDING) || (first.is("do") && second_is("not nothing")) {
        Opening::Forbids
    } else if first.is("if unless") {
        Opening::Condition
    } else if first.is("find locate grab") || (first.is("look") && second_is("for")) {
        Opening::Finds
    } else if (first.is_in(words::LOOKING) && !is_command) || checks_a_fact || says_when_to_stop {
        Opening::Looks
    } else if words::is_verb(&first.word) || is_command || first.is("jot say") {
        Opening::Verb
    } else if first.is_in(words::PREPOSITIONS) || first.is("next using where") {
        Opening::Place
    } else if states {
        Opening::Looks
    } else {
        Opening::Other
    }
}

fn is_box(token: &Token) -> bool {
    token.is("box checkbox boxes checkboxes")
}

/// `Check "A" and "B"` checks twice.
fn repeats_verb(current: &[Token], segment: &Segment) -> bool {
    let has_literal = |tokens: &[Token]| tokens.iter().any(Token::is_literal);
    let first = &segment.tokens[0];
    let verb = &current[0];
    let is_typing = verb.is_in(words::TYPING);
    let is_quoted_item = has_literal(current)
        && has_literal(segment.tokens)
        && (first.is_literal() || first.is_in(DETERMINERS) || is_typing);
    let is_second_control = first.is_in(DETERMINERS)
        && (!is_typing || has_literal(current))
        && current.last().is_some_and(|last| roles::is_noun(&last.word))
        && segment.tokens.iter().any(|token| roles::is_noun(&token.word));
    // `Delete "A" and "B"` deletes twice, but `Delete "A", then "OK"` does not.
    let is_second_record = matches!(current, [_, name] if name.is_literal())
        && first.is_literal()
        && !segment.follows("then");
    segment.opening == Opening::Other
        && (is_second_record
            || (words::is_input_verb(&verb.word) && (is_quoted_item || is_second_control)))
}

/// Returns the clause for a list's next item. In `Type "x" into "A" and "B"`, that is a field.
fn next_in_list(current: &[Token], item: &[Token]) -> Vec<Token> {
    let connector = current.iter().position(|token| token.is("into in"));
    let is_field = matches!(item, [only] if only.is_literal())
        || (item.last().is_some_and(|last| roles::is_noun(&last.word))
            && !item.iter().any(|token| token.is("into in as for")));
    let is_switch =
        current[0].is("turn switch toggle") && current.get(1).is_some_and(|it| it.is("on off"));
    let shared = match connector {
        Some(at) if current[0].is_in(words::TYPING) && at > 1 && is_field => at + 1,
        _ => 1 + usize::from(is_switch || current[0].is("double right")),
    };
    [&current[..shared], item].concat()
}

/// In `Select "A" and "B" from "C"`, both are options of that field.
fn share_field(earlier: &mut [(Opening, Vec<Token>)], last: &[Token]) {
    let [verb, _, field @ ..] = last else { return };
    let is_choice = verb.is_in(words::CHOOSING) || verb.is("check tick uncheck untick");
    let is_shared = field.first().is_some_and(|connector| {
        (is_choice && connector.is("from under"))
            || (verb.is("set mark move drag add") && connector.is("to as"))
            || (verb.is_in(words::CHOOSING)
                && connector.is("in as for")
                && !field.iter().any(|it| it.is("dialog menu")))
    });
    for (_, bare) in earlier.iter_mut().filter(|(_, tokens)| is_shared && tokens.len() == 2) {
        bare.extend_from_slice(field);
    }
}

fn continues(opening: Opening, current: &[Token], segment: &Segment, inputs: &[Input]) -> bool {
    let first = &segment.tokens[0];
    // Only after a label that is itself a verb may another verb go on with it: "Save and open".
    let ends_in_verb =
        current.len() <= 2 && current.last().is_some_and(|it| words::is_verb(&it.word));
    let is_next_input = first
        .is("choose select pick check uncheck tick untick open expand collapse turn switch toggle enable disable drag hover")
        && segment.tokens.len() > 1;
    let is_closing = first.is("finish") && segment.tokens.len() == 1;
    let is_plain_input = first.is("click press hit tap")
        || words::is_special_click(&first.word)
        || ((is_next_input || is_closing)
            && !first.is_capitalised()
            && !ends_in_verb
            && matches!(opening, Opening::Verb | Opening::Other)
            && segment.opening == Opening::Verb
            && !inputs.iter().any(|it| normalize(&it.key) == normalize(&written(segment.tokens))));
    match opening {
        Opening::Forbids if current[0].is("without") && segment.follows_comma() => {
            !words::is_input_verb(&first.word)
        }
        Opening::Forbids => !segment.follows("then but just only instead"),
        Opening::Place | Opening::Finds => false,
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
                || (current[0].is_in(words::REWRITING)
                    && current.iter().any(|token| token.is("to")))
                || current.iter().any(|token| token.is("with using"))
                || mentioned(&current[1..], inputs).next().is_some();
            let is_open_label = !current.iter().any(Token::is_literal)
                && !current.last().is_some_and(|last| {
                    last.is("button link tab once twice times key enter escape off")
                });
            if lists_fields && !current[0].is_in(words::CLICKING) {
                let is_key = inputs
                    .iter()
                    .any(|it| normalize(&it.key) == normalize(&written(segment.tokens)));
                let is_setting = current[0].is("set") || current[0].is_in(words::REWRITING);
                let has_verb = segment
                    .tokens
                    .get(1)
                    .is_some_and(|it| it.is("it them the") || (it.is("to") && !is_setting));
                // In `Set the name to Ann and zoom to 3`, "zoom" is a field.
                let is_field = is_setting && segment.tokens.len() > 2 && segment.tokens[1].is("to") && !first.is("go navigate switch scroll return proceed continue agree subscribe reply add");
                // In `Type "x" in Email and Confirm email`, the page decides whether that is a field.
                let may_be_field = inputs.is_empty()
                    && first.is_capitalised()
                    && !words::is_input_verb(&first.word)
                    && !segment.has_object()
                    && current[0].is_in(words::TYPING);
                is_key
                    || is_field
                    || may_be_field
                    || (segment.opening == Opening::Other && !has_verb)
            } else {
                // "Save and continue editing" is one label, and must never mean "Save".
                let may_be_label = !segment.has_object()
                    && !first.is("enter type fill confirm submit stop wait do don't never")
                    && !matches!(segment.opening, Opening::Place | Opening::Condition);
                let is_listed = segment.follows_comma() && segment.opening != Opening::Other;
                // A capital in the middle of a sentence begins a label: `Check Email, Print and Post`.
                let picks =
                    current[0].is_in(words::CHOOSING) || current[0].is("check tick uncheck untick");
                let is_one_word = segment.tokens.len() == 1
                    && !(first.is("stop wait verify") && segment.follows("and"));
                let is_in_list =
                    segment.follows_comma() || current.iter().any(|it| it.kind == TokenKind::Comma);
                // In `Click "Delete" for Ann and Bob`, the list is one of rows.
                let is_next_name = first.is_capitalised()
                    && segment.opening == Opening::Other
                    && !segment.has_object()
                    && current
                        .last()
                        .is_some_and(|last| last.is_capitalised() && !last.is_literal())
                    && current
                        .iter()
                        .rev()
                        .take_while(|it| !it.is_literal())
                        .any(|it| it.is_in(words::PREPOSITIONS));
                let is_item = (picks && is_one_word && is_in_list)
                    || (picks && first.is_capitalised() && !words::is_input_verb(&first.word))
                    || (segment.opening == Opening::Other
                        && words::is_input_verb(&current[0].word));
                // "Find and replace" is one label in `Choose Find and replace from the Edit menu`.
                let ends_label = current.len() == 2
                    && segment.tokens.get(1).is_some_and(|it| it.is("from in under"))
                    && !first.is("log sign fill type zoom")
                    && words::is_input_verb(&current[0].word);
                is_next_name
                    || is_open_label && (is_item || ends_label || (may_be_label && !is_listed))
            }
        }
    }
}

fn new_parts(segment: &Segment) -> Vec<(Opening, Vec<Token>)> {
    let tokens = segment.tokens;
    if let ([], Some(earlier)) = split_at_gerund(tokens) {
        return vec![(Opening::Verb, earlier)];
    }
    // In `Bedroom: turn on the fan`, the words before the colon say where.
    let after_colon =
        tokens.iter().position(Token::follows_colon).filter(|at| *at > 0 && tokens.len() > at + 1);
    if let Some(at) = after_colon.filter(|at| {
        words::is_input_verb(&tokens[*at].word) && !words::is_input_verb(&tokens[0].word)
    }) && matches!(segment.opening, Opening::Other | Opening::Place)
    {
        let is_heading = tokens[0].is("step when given then action");
        let place = (!is_heading).then(|| (Opening::Place, tokens[..at].to_vec()));
        return place.into_iter().chain([(Opening::Verb, tokens[at..].to_vec())]).collect();
    }
    let is_verb = |token: &Token| {
        token.is("click press tap select choose enter type")
            || (token.is("check tick uncheck hit pick set") && !token.is_capitalised())
    };
    match (segment.opening, tokens.iter().position(is_verb)) {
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
