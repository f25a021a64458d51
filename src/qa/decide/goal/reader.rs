//! Reads one clause of a goal as instructions.

use super::clauses::{is_value_of, mentioned};
use super::instruction::{EntryStyle, Instruction};
use super::target::GoalTarget;
use super::tokens::{Token, TokenKind, written};
use super::{keys, typing};
use crate::qa::decide::{Input, InputValue, roles};
use crate::qa::language::vocabulary::{self as words, DETERMINERS, terms};
use crate::qa::model::operation::{Operation, Syntax};

/// Returns the clause's instructions, or why they cannot be followed. `place` is the phrase
/// before the verb that says where.
pub(super) fn read_clause(
    tokens: &[Token],
    place: Vec<Token>,
    inputs: &[Input],
) -> Result<Vec<Instruction>, String> {
    ClauseReader { place, inputs }.clause(tokens)
}

struct ClauseReader<'a> {
    place: Vec<Token>,
    inputs: &'a [Input],
}

impl ClauseReader<'_> {
    fn clause(mut self, tokens: &[Token]) -> Result<Vec<Instruction>, String> {
        let tokens = &self.main_action(tokens);
        let tokens = &self.without_purpose(tokens);
        let (verb, object) = verb_and_object(tokens);
        if let Some(instruction) = self.read_navigation(&verb, object)? {
            return Ok(vec![instruction]);
        }
        let instruction =
            self.read_entry(&verb, object).or_else(|| self.read_pointer_or_key(&verb, object));
        Ok(instruction.map_or_else(|| self.command(tokens), |instruction| vec![instruction]))
    }

    fn target(&self, verb: &Token, object: &[Token]) -> GoalTarget {
        GoalTarget::object(Some(verb), object, &self.place)
    }

    /// Returns the part that names the input: the click in `Delete Bob by clicking "Remove"`.
    fn main_action(&mut self, tokens: &[Token]) -> Vec<Token> {
        for (index, pair) in tokens.windows(2).enumerate().skip(1) {
            let rest = &tokens[index + 1..];
            let is_control = pair[0].is("with using via")
                && !words::is_input_verb(&tokens[0].word)
                && rest.last().is_some_and(|last| last.is("button link"));
            let means = match words::verb_of_gerund(&pair[1].word) {
                Some(verb) if pair[0].is("by") => [&[Token::word(&verb)], &rest[1..]].concat(),
                _ if is_control => [&[Token::word("click")], rest].concat(),
                _ => continue,
            };
            self.keep_names(&tokens[..index]);
            return means;
        }
        tokens.to_vec()
    }

    /// Removes an ending such as `to save it` or `until it closes`.
    fn without_purpose(&mut self, tokens: &[Token]) -> Vec<Token> {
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
            let has_object = tokens.get(index + 2).is_some_and(|next| next.is_in(DETERMINERS));
            let is_purpose =
                words::is_verb(&after.word) || after.is_in(words::LOOKING) || has_object;
            let takes_to = tokens[0].is("set change update rename drag move scroll switch go");
            (token.is("so when until without while") && (is_complete || starts_clause))
                || (token.is("after before once")
                    && (states || (is_complete && !is_quoted && token.word != "once")))
                || (token.is("to")
                    && is_complete
                    && is_purpose
                    && !takes_to
                    && !after.is_capitalised())
        };
        let Some(end) = (2..tokens.len().saturating_sub(1)).find(|index| is_end(*index)) else {
            return tokens.to_vec();
        };
        self.keep_names(&tokens[end + 1..]);
        tokens[..end].to_vec()
    }

    /// In `… to delete Bob`, "Bob" still says which row is meant.
    fn keep_names(&mut self, purpose: &[Token]) {
        let Some((verb, object)) = purpose.split_first() else { return };
        if verb.is_in(words::DESTRUCTIVE) || verb.is("edit rename archive complete approve") {
            let is_given = |token: &Token| self.inputs.iter().any(|it| is_value_of(token, it));
            let is_name = |token: &&Token| token.is_literal() || token.is_capitalised();
            let names: Vec<_> =
                object.iter().filter(is_name).filter(|it| !is_given(it)).cloned().collect();
            self.place.extend(names);
        }
    }

    /// Reads a clause about scrolling, history or tabs.
    fn read_navigation(
        &self,
        verb: &Token,
        object: &[Token],
    ) -> Result<Option<Instruction>, String> {
        let says = |list| object.iter().any(|token| token.is(list));
        let says_only = |list| object.iter().all(|token| token.is(list) || token.is("the to this"));
        let is_address = |token: &Token| token.text.starts_with('/') || token.text.contains("://");
        let is_asked_for = |operation: &Operation| match operation.syntax() {
            Syntax::Phrase { verbs, keywords, fillers } => {
                let belongs = |token: &Token| {
                    token.is(keywords) || token.is(fillers) || token.is("the to this")
                };
                verb.is(verbs) && says(keywords) && object.iter().all(belongs)
            }
            _ => false,
        };
        if let Some(operation) = Operation::all().find(is_asked_for) {
            return Ok(Some(Instruction::Plain(operation)));
        }
        match verb.word.as_str() {
            "scroll" => Ok(Some(self.read_scroll(object))),
            "reload" | "refresh" if says("page") && says_only("page") => {
                Err("a goal cannot reload the page; use `reload_after`, or a step's `url`".into())
            }
            "go" | "navigate" | "visit" | "open"
                if object.iter().any(|it| it.kind != TokenKind::Quote && is_address(it)) =>
            {
                Err("a goal cannot open a URL; put it in the step's `url`".into())
            }
            _ => Ok(None),
        }
    }

    fn read_scroll(&self, object: &[Token]) -> Instruction {
        let says = |list| object.iter().any(|token| token.is(list));
        let operation = match (says("top bottom end"), says("up top")) {
            (true, true) => Operation::ScrollToTop,
            (true, false) => Operation::ScrollToBottom,
            (false, true) => Operation::ScrollUp,
            (false, false) => Operation::ScrollDown,
        };
        let is_direction = |token: &Token| {
            token.is("up down top bottom end page in inside of to the all way very")
        };
        let named: Vec<Token> =
            object.iter().filter(|token| !is_direction(token)).cloned().collect();
        let sought =
            object.iter().position(|token| token.is("to until")).map(|at| &object[at + 1..]);
        match sought {
            Some(sought) if !says("top bottom end") && !named.is_empty() => {
                let quoted = sought.iter().find(|token| token.is_literal());
                let text = quoted.map_or_else(|| written(&named), |token| token.text.clone());
                Instruction::Plain(Operation::ScrollTo(text))
            }
            _ if named.is_empty() => Instruction::Plain(operation),
            _ => Instruction::On(operation, GoalTarget::object(None, &named, &[])),
        }
    }

    /// Reads a clause about typing, choosing or uploading.
    fn read_entry(&self, verb: &Token, object: &[Token]) -> Option<Instruction> {
        let has_files = self.inputs.iter().any(|input| input.value == InputValue::File);
        let is_file = |input: &Input| input.value == InputValue::File;
        let drops_files = verb.is("drop drag")
            && has_files
            && (object.iter().take(3).any(|token| token.is("file files"))
                || (verb.is("drop") && mentioned(object, self.inputs).any(is_file)));
        let typing = || typing::read(verb, object, &self.place, self.inputs);
        let says = |list| object.iter().any(|token| token.is(list));
        let has_literal = object.iter().any(Token::is_literal);
        let mentions_input = mentioned(object, self.inputs).next().is_some();
        let is_typing = verb.is_in(words::TYPING)
            || (verb.is("upload attach") && has_files)
            || drops_files
            || (verb.is_in(words::REWRITING) && mentions_input)
            || (verb.is("confirm repeat") && mentions_input && says("password email pin address"))
            || (verb.is("change update replace") && has_literal && says("to with"))
            || (verb.is("leave complete") && !self.inputs.is_empty() && !has_literal);
        if is_typing {
            // With nothing to type, `Set password` can only be a label.
            return Some(typing())
                .filter(|it| !(self.inputs.is_empty() && matches!(it, Instruction::Fill(_))));
        }
        if verb.is("clear empty erase")
            && (mentions_input || has_literal || says("field input box"))
        {
            let field = GoalTarget::object(None, object, &self.place);
            let text = String::new();
            return Some(if mentions_input {
                typing()
            } else {
                Instruction::Enter { text, field, style: EntryStyle::Types }
            });
        }
        if !verb.is_in(words::CHOOSING) || says("checkbox box radio") && !mentions_input {
            return None;
        }
        let is_vague = !has_literal && object.first().is_some_and(|first| first.is("a an"));
        let is_only_a_name =
            |input: &Input| input.is_variable && object.iter().any(|it| is_value_of(it, input));
        let gives_input =
            mentioned(object, self.inputs).any(|input| !is_only_a_name(input) || says("from as"));
        if gives_input || (is_vague && !self.inputs.is_empty()) {
            return Some(typing());
        }
        let connector = object.iter().position(|token| token.is("from in as for under"));
        let is_row =
            says("row dialog modal menu") && object.iter().filter(|it| it.is_literal()).count() < 3;
        Some(match connector {
            Some(connector)
                if connector > 0 && !is_row && (has_literal || !object[connector].is("for")) =>
            {
                let option = &object[..connector];
                let field = &object[connector + 1..];
                let said: Vec<_> =
                    option.iter().filter(|it| !it.is("the option")).cloned().collect();
                let quoted = option.iter().find(|token| token.is_literal());
                let text = quoted.map_or_else(|| written(&said), |token| token.text.clone());
                // A date or a number is chosen "in" a field that has no list.
                let is_from_list = object[connector].is("from")
                    || (object[connector].is("in") && !text.contains(char::is_numeric));
                Instruction::ChooseIn {
                    option: text,
                    field: GoalTarget::object(None, field, &self.place),
                    is_quoted: quoted.is_some(),
                    is_from_list,
                }
            }
            _ if object.first().is_some_and(|first| first.is("all none")) => return None,
            _ => Instruction::Choose(self.target(verb, object)),
        })
    }

    /// Reads a clause about the pointer or the keyboard.
    fn read_pointer_or_key(&self, verb: &Token, object: &[Token]) -> Option<Instruction> {
        let on = |operation| Some(Instruction::On(operation, self.target(verb, object)));
        let check = |state| Some(Instruction::Check(state, self.target(verb, object)));
        let says = |list| object.iter().any(|token| token.is(list));
        if verb.is("press hit")
            && let Some((chord, rest)) = keys::chord(object)
        {
            // `Press Enter in "Search"` names a control, and `Press Enter to accept` does not.
            let control = match rest {
                [preposition, control @ ..] if !preposition.is("to") => control,
                _ => &[],
            };
            let target = GoalTarget::object(None, control, &[]);
            let operation = Operation::Press(chord);
            let has_target = !target.is_blank();
            return Some(if has_target {
                Instruction::On(operation, target)
            } else {
                Instruction::Plain(operation)
            });
        }
        match verb.word.as_str() {
            "enable" | "turn-on" if !says("out") => check(true),
            "disable" | "turn-off" => check(false),
            "select" | "choose" | "pick" if says("checkbox box radio") => check(true),
            "mark"
                if object.last().is_some_and(|it| it.is("done complete completed"))
                    && object.len() > 2 =>
            {
                let object = &object[..object.len() - 1];
                let target = GoalTarget::object(
                    None,
                    &[&[Token::word("checkbox"), Token::word("for")], object].concat(),
                    &self.place,
                );
                object.iter().any(Token::is_literal).then_some(Instruction::Check(true, target))
            }
            "go" | "navigate" | "switch" | "toggle" | "view" | "use" => on(Operation::Click),
            "expand" | "collapse" if object.iter().any(Token::is_literal) => on(Operation::Click),
            _ => match operation_of_verb(verb)? {
                // `Check out` is a label.
                Operation::Check(true) if says("out") => None,
                Operation::Check(state) => check(state),
                operation => self.with_argument(operation, verb, object),
            },
        }
    }

    /// Reads the control that an operation applies to, and its argument if it takes one.
    fn with_argument(
        &self,
        operation: Operation,
        verb: &Token,
        object: &[Token],
    ) -> Option<Instruction> {
        if operation.destination().is_some() {
            let connector = object.iter().position(|token| token.is("to onto into over"))?;
            let source: Vec<_> =
                object[..connector].iter().take_while(|it| !it.is("from")).cloned().collect();
            let to = GoalTarget::object(None, &object[connector + 1..], &[]);
            return Some(Instruction::Drag { operation, from: self.target(verb, &source), to });
        }
        if operation.text().is_some() {
            let quotation = object.iter().position(Token::is_literal)?;
            let operation = operation.with_text(object[quotation].text.clone());
            // One preposition stands between the text and the control.
            let control = object.get(quotation + 2..).unwrap_or_default();
            return Some(Instruction::On(operation, self.target(verb, control)));
        }
        Some(Instruction::On(operation, self.target(verb, object)))
    }

    /// Reads a clause whose verb gives a purpose and not an input, such as `Delete Bob`.
    fn command(&self, tokens: &[Token]) -> Vec<Instruction> {
        if tokens[0].is_literal() {
            return vec![Instruction::On(
                Operation::Click,
                GoalTarget::object(None, tokens, &self.place),
            )];
        }
        let verb =
            terms(&written(tokens)).into_iter().next().map(|term| term.stem).unwrap_or_default();
        let mentions_inputs = |tail: &[Token]| {
            mentioned(tail, self.inputs).next().is_some()
                || (!self.inputs.is_empty()
                    && tail.iter().any(|token| {
                        token.is(
                        "supplied given provided credentials fixtures fixture details values data",
                    )
                    }))
        };
        let gives_values = |index: &usize| {
            let token = &tokens[*index];
            let is_login = verb == "login" && token.is("as") && !self.inputs.is_empty();
            let is_connector = token.is("with using as named called titled for");
            let is_value =
                words::SUBMITTING.has(&verb) && self.inputs.iter().any(|it| is_value_of(token, it));
            is_login || is_value || (is_connector && mentions_inputs(&tokens[*index..]))
        };
        let end = (1..tokens.len()).find(gives_values).unwrap_or(tokens.len());
        let command = |tokens| Instruction::Command {
            target: GoalTarget::command(tokens, &self.place),
            verb: verb.clone(),
        };
        match tokens[..end].iter().find(|token| token.is_literal()) {
            Some(query) if verb == "search" => {
                let field = GoalTarget::object(None, &tokens[..1], &self.place);
                let text = query.text.clone();
                let style = EntryStyle::Types;
                vec![Instruction::Enter { text, field, style }, command(&tokens[..1])]
            }
            _ => vec![command(&tokens[..end])],
        }
    }
}

/// Returns the operation that the table gives for this verb with a control after it.
fn operation_of_verb(verb: &Token) -> Option<Operation> {
    let is_written = |known: &str| verb.word == known || verb.word == known.replace('-', "");
    Operation::all().find(|operation| match operation.syntax() {
        Syntax::VerbAndControl { verbs, .. } => verbs.split(' ').any(is_written),
        _ => false,
    })
}

/// Splits a clause into its verb and its object. A particle such as "on" is left out.
fn verb_and_object(tokens: &[Token]) -> (Token, &[Token]) {
    let (verb, object) = match tokens {
        [way, click, rest @ ..]
            if click.is("click") && words::is_special_click(&format!("{}-click", way.word)) =>
        {
            (Token::word(&format!("{}-click", way.word)), rest)
        }
        [turn, state, rest @ ..] if turn.is("turn switch toggle") && state.is("on off") => {
            (Token::word(&format!("turn-{}", state.word)), rest)
        }
        [turn, rest @ .., state] if turn.is("turn switch toggle") && state.is("on off") => {
            (Token::word(&format!("turn-{}", state.word)), rest)
        }
        _ => (tokens[0].clone(), &tokens[1..]),
    };
    let particles = match operation_of_verb(&verb).map(|operation| operation.syntax()) {
        Some(Syntax::VerbAndControl { particles, .. }) => particles,
        _ if verb.is("go navigate switch") => "to",
        _ => "",
    };
    let has_particle = |first: &Token| !particles.is_empty() && first.is(particles);
    match object {
        [first, rest @ ..] if has_particle(first) && !rest.is_empty() => (verb, rest),
        _ => (verb, object),
    }
}
