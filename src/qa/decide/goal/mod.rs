//! Reads a goal as a sequence of plain instructions.

mod clauses;
mod keys;
mod passwords;
mod target;
mod tokens;
mod typing;

pub(super) use passwords::quoted_passwords;
pub(super) use target::{Duty, Place, PlaceKind, Target};

use self::clauses::{Clause, is_value_of, mentioned};
use self::tokens::{Kind, Token, written};
use super::vocabulary::{self as words, DETERMINERS, Words, terms};
use super::{Input, InputValue, Task, roles};
use crate::qa::model::operation::{Operation, Syntax};

const LONGEST_GOAL: usize = 10_000;
const MOST_REPEATS: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Instruction {
    /// Enter the step's fixtures, secrets and files.
    Fill(Fill),
    /// Enter a text that the goal spells out.
    Enter {
        text: String,
        field: Target,
        manner: Manner,
    },
    /// Choose an option of this field, group or menu.
    ChooseIn {
        option: String,
        field: Target,
        is_quoted: bool,
        /// The wording says that the field has a list.
        is_from_list: bool,
    },
    /// Choose an option, wherever it is offered.
    Choose(Target),
    /// Click, hover, press a key in, or scroll this control.
    On(Operation, Target),
    /// Click the control that the clause names, or submit the form that was filled.
    Command {
        target: Target,
        verb: String,
    },
    Check(bool, Target),
    /// Move one control to another. The operation's own destination is still empty.
    Drag {
        operation: Operation,
        from: Target,
        to: Target,
    },
    /// Input that has no target.
    Plain(Operation),
}

/// What a clause's verb says about how a value gets into its field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Types,
    Chooses,
    Drops,
    /// In whatever way the field needs.
    Sets,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Fill {
    /// The inputs that the clause speaks of.
    pub keys: Vec<String>,
    pub field: Target,
    /// The clause quotes the field, so no key can overrule it.
    pub is_explicit: bool,
    pub manner: Manner,
}

impl Instruction {
    pub(super) fn targets(&self) -> Vec<&Target> {
        match self {
            Self::Choose(target) | Self::On(_, target) | Self::Check(_, target) => vec![target],
            Self::Command { target, .. } | Self::ChooseIn { field: target, .. } => vec![target],
            Self::Drag { from, to, .. } => vec![from, to],
            Self::Fill(_) | Self::Enter { .. } | Self::Plain(_) => Vec::new(),
        }
    }

    /// Whether it could submit what was entered before it.
    pub(super) fn commits(&self) -> bool {
        match self {
            Self::On(operation, _) | Self::Plain(operation) | Self::Drag { operation, .. } => {
                operation.commits()
            }
            Self::Command { .. } => true,
            _ => false,
        }
    }
}

fn task_tokens(task: &Task) -> Vec<Token> {
    let expand = |text: &str| task.variables.expand(text).unwrap_or_else(|_| text.to_owned());
    tokens::tokens(task.step.goal.as_deref().unwrap_or(&task.goal), &expand)
}

/// Every text that the goal quotes.
pub(super) fn quotations(task: &Task) -> Vec<String> {
    task_tokens(task).into_iter().filter(Token::is_literal).map(|token| token.text).collect()
}

/// Every text that the goal calls a part of something, as in `the row containing "Bob"`.
pub(super) fn partial_names(task: &Task) -> Vec<String> {
    let tokens = task_tokens(task);
    let starts = tokens.iter().enumerate().filter(|(_, token)| token.is_in(words::CONTAINING));
    let name_after = |(index, _)| {
        let is_skipped = |token: &&Token| token.is("the text word words");
        let mut rest = tokens.iter().skip(index + 1).skip_while(is_skipped);
        let first = rest.next()?;
        let more = rest.take_while(|token| !first.is_literal() && token.is_capitalised());
        Some([first].into_iter().chain(more).map(|it| &*it.text).collect::<Vec<_>>().join(" "))
    };
    starts.filter_map(name_after).collect()
}

/// The goal's instructions, or why they cannot be followed.
pub(super) fn read(task: &Task) -> Result<Vec<Instruction>, String> {
    if task.goal.len() > LONGEST_GOAL {
        return Err(format!("the goal is longer than {LONGEST_GOAL} bytes; split it into steps"));
    }
    let mut instructions = Vec::new();
    for Clause { tokens, place } in clauses::clauses(&task_tokens(task), &task.inputs)? {
        let (tokens, times) = repetitions(&tokens);
        if tokens.is_empty() || (task.step.dialog.is_some() && answers_dialog(tokens)) {
            continue;
        }
        let reader = Reader { place, inputs: &task.inputs };
        let once = reader.clause(tokens)?;
        instructions.extend(std::iter::repeat_n(once, times).flatten());
    }
    Ok(instructions)
}

/// A clause without its `twice` or `3 times`, and that number.
fn repetitions(tokens: &[Token]) -> (&[Token], usize) {
    const NUMBERS: [&str; 9] =
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let number = |token: &Token| {
        let spelt = NUMBERS.iter().position(|word| *word == token.word).map(|index| index + 2);
        spelt.or_else(|| token.word.parse().ok()).filter(|number| *number <= MOST_REPEATS)
    };
    match tokens {
        [rest @ .., last] if last.is("twice") => (rest, 2),
        [rest @ .., count, last] if last.is("times") => {
            number(count).map_or((tokens, 1), |n| (rest, n))
        }
        _ => (tokens, 1),
    }
}

/// The step's `dialog` answers a JavaScript dialog, so such a clause needs no action.
fn answers_dialog(tokens: &[Token]) -> bool {
    let is_dialog = |token: &Token| token.is("dialog prompt alert confirmation confirm popup");
    tokens[0].is("accept confirm dismiss cancel answer decline")
        && (tokens[1..].iter().all(|token| token.is("it")) || tokens[1..].iter().any(is_dialog))
        || (tokens[0].is("confirm") && !tokens.iter().any(Token::is_literal))
}

struct Reader<'a> {
    place: Vec<Token>,
    inputs: &'a [Input],
}

impl Reader<'_> {
    fn clause(mut self, tokens: &[Token]) -> Result<Vec<Instruction>, String> {
        let tokens = &self.means_of(tokens);
        let tokens = &self.without_purpose(tokens);
        let (verb, object) = verb_and_object(tokens);
        if let Some(instruction) = self.moving(&verb, object)? {
            return Ok(vec![instruction]);
        }
        let instruction = self.entering(&verb, object).or_else(|| self.handling(&verb, object));
        Ok(instruction.map_or_else(|| self.command(tokens), |instruction| vec![instruction]))
    }

    fn target(&self, verb: &Token, object: &[Token]) -> Target {
        Target::object(Some(verb), object, &self.place)
    }

    /// Of `Delete Bob by clicking "Remove"`, the click.
    fn means_of(&mut self, tokens: &[Token]) -> Vec<Token> {
        for (index, pair) in tokens.windows(2).enumerate().skip(1) {
            let rest = &tokens[index + 1..];
            let is_control = pair[0].is("with using via")
                && !words::is_primitive(&tokens[0].word)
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

    /// Drops `to save it`, `until it closes` and their like.
    fn without_purpose(&mut self, tokens: &[Token]) -> Vec<Token> {
        let is_end = |index: usize| {
            let (before, token, after) = (&tokens[index - 1], &tokens[index], &tokens[index + 1]);
            let is_complete = before.is_literal()
                || roles::is_noun(&before.word)
                || before.is("once enter escape row dialog");
            let starts_clause = after.is_in(DETERMINERS) && !token.is("without");
            let is_quoted = tokens[index..].iter().any(Token::is_literal);
            let states = tokens[index..].iter().any(|token| token.is_in(words::STATING));
            let has_object = tokens.get(index + 2).is_some_and(|next| next.is_in(DETERMINERS));
            let is_aim = words::is_verb(&after.word) || after.is_in(words::LOOKING) || has_object;
            let takes_to = tokens[0].is("set change update rename drag move scroll switch go");
            (token.is("so when until without while") && (is_complete || starts_clause))
                || (token.is("after before once")
                    && (states || (is_complete && !is_quoted && token.word != "once")))
                || (token.is("to") && is_complete && is_aim && !takes_to && !after.is_capitalised())
        };
        let Some(end) = (2..tokens.len().saturating_sub(1)).find(|index| is_end(*index)) else {
            return tokens.to_vec();
        };
        self.keep_names(&tokens[end + 1..]);
        tokens[..end].to_vec()
    }

    /// In `… to delete Bob`, "Bob" still says which row is meant.
    fn keep_names(&mut self, aim: &[Token]) {
        let Some((verb, object)) = aim.split_first() else { return };
        if verb.is_in(words::DESTROYING) || verb.is("edit rename archive complete approve") {
            let is_given = |token: &Token| self.inputs.iter().any(|it| is_value_of(token, it));
            let is_name = |token: &&Token| token.is_literal() || token.is_capitalised();
            let names: Vec<_> =
                object.iter().filter(is_name).filter(|it| !is_given(it)).cloned().collect();
            self.place.extend(names);
        }
    }

    /// Scrolling, history and tabs.
    fn moving(&self, verb: &Token, object: &[Token]) -> Result<Option<Instruction>, String> {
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
            "scroll" => Ok(Some(self.scrolling(object))),
            "reload" | "refresh" if says("page") && says_only("page") => {
                Err("a goal cannot reload the page; use `reload_after`, or a step's `url`".into())
            }
            "go" | "navigate" | "visit" | "open"
                if object.iter().any(|it| it.kind != Kind::Quote && is_address(it)) =>
            {
                Err("a goal cannot go to an address; put it in the step's `url`".into())
            }
            _ => Ok(None),
        }
    }

    fn scrolling(&self, object: &[Token]) -> Instruction {
        let says = |list| object.iter().any(|token| token.is(list));
        let operation = match (says("top bottom end"), says("up top")) {
            (true, true) => Operation::ScrollToTop,
            (true, false) => Operation::ScrollToBottom,
            (false, true) => Operation::ScrollUp,
            (false, false) => Operation::ScrollDown,
        };
        let is_way = |token: &Token| {
            token.is("up down top bottom end page in inside of to the all way very")
        };
        let named: Vec<Token> = object.iter().filter(|token| !is_way(token)).cloned().collect();
        let sought =
            object.iter().position(|token| token.is("to until")).map(|at| &object[at + 1..]);
        match sought {
            Some(sought) if !says("top bottom end") && !named.is_empty() => {
                let quoted = sought.iter().find(|token| token.is_literal());
                let text = quoted.map_or_else(|| written(&named), |token| token.text.clone());
                Instruction::Plain(Operation::ScrollTo(text))
            }
            _ if named.is_empty() => Instruction::Plain(operation),
            _ => Instruction::On(operation, Target::object(None, &named, &[])),
        }
    }

    /// Typing, choosing and uploading.
    fn entering(&self, verb: &Token, object: &[Token]) -> Option<Instruction> {
        let has_files = self.inputs.iter().any(|input| input.value == InputValue::File);
        let is_file = |input: &Input| input.value == InputValue::File;
        let drops_files = verb.is("drop drag")
            && has_files
            && (object.iter().take(3).any(|token| token.is("file files"))
                || (verb.is("drop") && mentioned(object, self.inputs).any(is_file)));
        let typing = || typing::read(verb, object, &self.place, self.inputs);
        let says = |list| object.iter().any(|token| token.is(list));
        let has_literal = object.iter().any(Token::is_literal);
        let speaks_of_input = mentioned(object, self.inputs).next().is_some();
        let is_typing = verb.is_in(words::TYPING)
            || (verb.is("upload attach") && has_files)
            || drops_files
            || (verb.is_in(words::REWRITING) && speaks_of_input)
            || (verb.is("confirm repeat") && speaks_of_input && says("password email pin address"))
            || (verb.is("change update replace") && has_literal && says("to with"))
            || (verb.is("leave complete") && !self.inputs.is_empty() && !has_literal);
        if is_typing {
            // With nothing to type, `Set password` can only be a label.
            return Some(typing())
                .filter(|it| !(self.inputs.is_empty() && matches!(it, Instruction::Fill(_))));
        }
        if verb.is("clear empty erase")
            && (speaks_of_input || has_literal || says("field input box"))
        {
            let field = Target::object(None, object, &self.place);
            let text = String::new();
            return Some(if speaks_of_input {
                typing()
            } else {
                Instruction::Enter { text, field, manner: Manner::Types }
            });
        }
        if !verb.is_in(words::CHOOSING) || says("checkbox box radio") && !speaks_of_input {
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
        let joint = object.iter().position(|token| token.is("from in as for under"));
        let is_row =
            says("row dialog modal menu") && object.iter().filter(|it| it.is_literal()).count() < 3;
        Some(match joint {
            Some(joint) if joint > 0 && !is_row && (has_literal || !object[joint].is("for")) => {
                let (option, field) = (&object[..joint], &object[joint + 1..]);
                let said: Vec<_> =
                    option.iter().filter(|it| !it.is("the option")).cloned().collect();
                let quoted = option.iter().find(|token| token.is_literal());
                let text = quoted.map_or_else(|| written(&said), |token| token.text.clone());
                // A date or a number is chosen "in" a field that has no list.
                let is_from_list = object[joint].is("from")
                    || (object[joint].is("in") && !text.contains(char::is_numeric));
                Instruction::ChooseIn {
                    option: text,
                    field: Target::object(None, field, &self.place),
                    is_quoted: quoted.is_some(),
                    is_from_list,
                }
            }
            _ if object.first().is_some_and(|first| first.is("all none")) => return None,
            _ => Instruction::Choose(self.target(verb, object)),
        })
    }

    /// The pointer and the keyboard.
    fn handling(&self, verb: &Token, object: &[Token]) -> Option<Instruction> {
        let on = |operation| Some(Instruction::On(operation, self.target(verb, object)));
        let check = |state| Some(Instruction::Check(state, self.target(verb, object)));
        let says = |list| object.iter().any(|token| token.is(list));
        if let Some((chord, rest)) = keys::chord(object).filter(|_| verb.is("press hit")) {
            let target = Target::object(
                None,
                rest.get(1..).filter(|_| !rest[0].is("to")).unwrap_or_default(),
                &[],
            );
            let operation = Operation::Press(chord);
            let is_aimed = !target.is_blank();
            return Some(if is_aimed {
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
                let target = Target::object(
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
            let joint = object.iter().position(|token| token.is("to onto into over"))?;
            let source: Vec<_> =
                object[..joint].iter().take_while(|it| !it.is("from")).cloned().collect();
            let to = Target::object(None, &object[joint + 1..], &[]);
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

    /// A clause whose verb says what the input is for.
    fn command(&self, tokens: &[Token]) -> Vec<Instruction> {
        if tokens[0].is_literal() {
            return vec![Instruction::On(
                Operation::Click,
                Target::object(None, tokens, &self.place),
            )];
        }
        let verb =
            terms(&written(tokens)).into_iter().next().map(|term| term.stem).unwrap_or_default();
        let speaks_of_inputs = |tail: &[Token]| {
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
            let is_joint = token.is("with using as named called titled for");
            let is_value =
                words::SUBMITTING.has(&verb) && self.inputs.iter().any(|it| is_value_of(token, it));
            is_login || is_value || (is_joint && speaks_of_inputs(&tokens[*index..]))
        };
        let end = (1..tokens.len()).find(gives_values).unwrap_or(tokens.len());
        let command = |tokens| Instruction::Command {
            target: Target::command(tokens, &self.place),
            verb: verb.clone(),
        };
        match tokens[..end].iter().find(|token| token.is_literal()) {
            Some(query) if verb == "search" => {
                let field = Target::object(None, &tokens[..1], &self.place);
                let (text, manner) = (query.text.clone(), Manner::Types);
                vec![Instruction::Enter { text, field, manner }, command(&tokens[..1])]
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

/// The verb with its particle, and what follows.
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
    let has_particle = |first: &Token| !particles.is_empty() && first.is_in(Words(particles));
    match object {
        [first, rest @ ..] if has_particle(first) && !rest.is_empty() => (verb, rest),
        _ => (verb, object),
    }
}
