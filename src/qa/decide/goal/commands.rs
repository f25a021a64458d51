//! Reads the clauses whose verb gives a purpose and not an input, such as `Delete Bob`.

use super::instruction::{EntryStyle, Instruction, Reading};
use super::mentions::{is_value_of, mentioned};
use super::target::GoalTarget;
use super::tokens::{Token, TokenKind, tokens as tokenize, written};
use super::{choosing, typing};
use crate::qa::decide::Input;
use crate::qa::language::vocabulary::{self as words, Words, terms};
use crate::qa::model::operation::Operation;

const MOST_CLICKS: f64 = 100.0;
const ACCOUNT_FIELDS: [&str; 4] = ["username", "email", "user", "login"];

pub(super) struct CommandReader<'a> {
    pub place: &'a [Token],
    pub inputs: &'a [Input],
}

fn words_of(text: &str) -> Vec<Token> {
    tokenize(text, &str::to_owned)
}

fn verb_of(tokens: &[Token]) -> String {
    terms(&written(tokens)).into_iter().next().map(|term| term.stem).unwrap_or_default()
}

impl CommandReader<'_> {
    pub(super) fn read(&self, tokens: &[Token]) -> Vec<Instruction> {
        if tokens[0].is_literal() || (tokens[0].is("the") && tokens.len() > 1) {
            let target = GoalTarget::object(None, tokens, self.place);
            return vec![Instruction::On(Operation::Click, target)];
        }
        let verb = verb_of(tokens);
        let tokens = &tokens[..self.start_of_inputs(tokens, &verb).unwrap_or(tokens.len())];
        let mut readings = vec![Reading::beginning(vec![self.command(tokens)])];
        match verb.as_str() {
            "search" => {
                let is_query = tokens.iter().any(|token| token.is_literal() || token.is("for"));
                let at = if is_query { 0 } else { 1 };
                readings.splice(at..at, self.searches(tokens));
            }
            "increase" | "raise" | "bump" | "increment" => {
                readings.extend(self.by_amount(tokens, 1.0))
            }
            "decrease" | "lower" | "reduce" | "decrement" => {
                readings.extend(self.by_amount(tokens, -1.0))
            }
            "apply" if self.inputs.is_empty() => {
                readings.extend(self.with_values(tokens, &verb));
                readings.extend(self.with_button(tokens));
                readings.extend(self.with_named_value(tokens));
            }
            "rate" | "give" => readings.extend(self.ratings(tokens)),
            "sort" | "order" | "filter" => readings.extend(self.by_option(tokens)),
            _ if self.inputs.is_empty() && words::SUBMITTING.has(&verb) => {
                readings.extend(self.with_values(tokens, &verb));
                readings.extend(self.with_button(tokens));
            }
            _ => {}
        }
        if self.inputs.is_empty() && Words("add create post send comment reply").has(&verb) {
            readings.extend(self.with_one_text(tokens));
        }
        let others = self.by_object(tokens).into_iter().chain(self.as_field_and_value(tokens));
        readings.extend(others.map(|it| Reading::beginning(vec![it])));
        Instruction::of_readings(readings)
    }

    /// Reads a clause whose verb adds nothing to the label after it: `Jump to page 12`.
    fn by_object(&self, tokens: &[Token]) -> Option<Instruction> {
        let target = |object: &[Token]| GoalTarget::object(None, object, self.place);
        match tokens {
            [verb, to, object @ ..]
                if verb.is("skip jump continue proceed head return") && to.is("to") =>
            {
                Some(Instruction::On(Operation::Click, target(object)))
            }
            [verb, object @ ..]
                if verb.is("start begin launch show display") && !object.is_empty() =>
            {
                let is_named = object
                    .iter()
                    .any(|it| it.is_capitalised() || it.is_literal() || it.is("new the"));
                is_named
                    .then(|| Instruction::Command { target: target(object), verb: String::new() })
            }
            [verb, object @ ..]
                if verb.is("add include")
                    && self.inputs.is_empty()
                    && !object.iter().any(|it| it.is_literal() || it.is("a an the to")) =>
            {
                (!object.is_empty()).then(|| Instruction::Check(true, target(object)))
            }
            _ => None,
        }
    }

    /// Reads `Size: Medium`, `Export as Excel` and `Make the trip One way`.
    fn as_field_and_value(&self, tokens: &[Token]) -> Vec<Instruction> {
        let entry = |field: &[Token], value: &[Token]| {
            let field = GoalTarget::object(None, field, self.place);
            Some(Instruction::Enter {
                text: typing::value_in(value)?,
                field,
                style: EntryStyle::Sets,
            })
            .filter(|_| self.inputs.is_empty())
        };
        let is_connector = |it: &Token| {
            it.is("=")
                || (it.is("as by to")
                    && tokens[0].is("export download share sort filter group order view"))
        };
        let mut entries = Vec::new();
        if let Some(at) = tokens.iter().position(is_connector).filter(|at| *at > 0) {
            entries.extend(entry(&tokens[..at], &tokens[at + 1..]));
            let may_drop_verb = at > 1 && tokens[0].is("filter");
            entries.extend(entry(&tokens[1..at], &tokens[at + 1..]).filter(|_| may_drop_verb));
        } else if let Some(at) = tokens.iter().position(Token::follows_colon).filter(|at| *at > 0) {
            entries.extend(entry(&tokens[..at], &tokens[at..]));
        } else if tokens[0].is("make") {
            entries.extend(typing::read(
                &Token::word("set"),
                &tokens[1..],
                self.place,
                self.inputs,
            ));
        }
        entries
    }

    pub(super) fn command(&self, tokens: &[Token]) -> Instruction {
        Instruction::Command {
            target: GoalTarget::command(tokens, self.place),
            verb: verb_of(tokens),
        }
    }

    /// Returns where the clause begins to speak of the step's inputs: `with the given title`.
    fn start_of_inputs(&self, tokens: &[Token], verb: &str) -> Option<usize> {
        let is_general = |token: &Token| {
            token.is("supplied given provided credentials fixtures fixture details values data")
        };
        let mentions_inputs = |tail: &[Token]| {
            mentioned(tail, self.inputs).next().is_some()
                || (!self.inputs.is_empty() && tail.iter().any(is_general))
        };
        (1..tokens.len()).find(|index| {
            let token = &tokens[*index];
            let is_login = verb == "login" && token.is("as") && !self.inputs.is_empty();
            let is_connector = token.is("with using as named called titled for");
            let is_value =
                words::SUBMITTING.has(verb) && self.inputs.iter().any(|it| is_value_of(token, it));
            is_login || is_value || (is_connector && mentions_inputs(&tokens[*index..]))
        })
    }

    /// Reads `Search for hats`.
    fn searches(&self, tokens: &[Token]) -> Vec<Reading> {
        let start = tokens.iter().position(|token| token.is("for")).map_or(1, |at| at + 1);
        let query = &tokens[start..];
        let is_field = |at: &usize| {
            query[*at].is("in using with")
                && query[*at..].iter().any(|it| it.is("box field bar input"))
        };
        let (query, named) = query.split_at((1..query.len()).find(is_field).unwrap_or(query.len()));
        let quoted = tokens.iter().rfind(|token| token.kind == TokenKind::Quote);
        let quoted = query.iter().find(|token| token.kind == TokenKind::Quote).or(quoted);
        let Some(text) = quoted.map(|it| it.text.clone()).or_else(|| typing::value_in(query))
        else {
            return Vec::new();
        };
        let mut field = GoalTarget::object(None, &tokens[..1], self.place);
        field.otherwise.push(GoalTarget::object(None, &words_of("the search box"), self.place));
        if let [_, named @ ..] = named {
            field = GoalTarget::object(None, named, self.place);
        }
        let entry = Instruction::Enter { text, field, style: EntryStyle::Types };
        vec![Reading::beginning(vec![entry, self.command(&tokens[..1])])]
    }

    /// Reads `Increase the stock by 2`, which a field or a button for each step may do.
    fn by_amount(&self, tokens: &[Token], sign: f64) -> Vec<Reading> {
        let [clause @ .., by, amount] = tokens else { return Vec::new() };
        let amount = words::number(&amount.word).filter(|_| by.is("by") && !clause.is_empty());
        let Some(amount) = amount else { return Vec::new() };
        let field = GoalTarget::object(None, &clause[1..], self.place);
        let clicks = (amount.fract() == 0.0 && (1.0..=MOST_CLICKS).contains(&amount))
            .then(|| vec![self.command(clause); amount as usize]);
        [vec![Instruction::Adjust(sign * amount, field)]]
            .into_iter()
            .chain(clicks)
            .map(Reading::beginning)
            .collect()
    }

    /// Reads `Give it 4 stars`, where the stars are radios, buttons or a slider.
    fn ratings(&self, tokens: &[Token]) -> Vec<Reading> {
        let Some(at) = tokens.iter().rposition(|token| token.is("star stars")).filter(|at| *at > 1)
        else {
            return Vec::new();
        };
        let Some(count) = words::number(&tokens[at - 1].word) else { return Vec::new() };
        let is_name = |token: &&Token| token.is_literal() || token.is_capitalised();
        let place: Vec<_> = tokens[1..].iter().filter(is_name).chain(self.place).cloned().collect();
        let stars = GoalTarget::object(None, &words_of(&format!("{count} stars")), &place);
        let field = GoalTarget::object(None, &words_of("rating"), &place);
        let entry = Instruction::Enter { text: count.to_string(), field, style: EntryStyle::Sets };
        [Instruction::Choose(stars), entry].map(|it| Reading::beginning(vec![it])).to_vec()
    }

    /// Reads `Sort by Price`, where the option is in a list or is a column's header.
    fn by_option(&self, tokens: &[Token]) -> Vec<Reading> {
        let Some(by) = tokens.iter().position(|token| token.is("by to")) else { return Vec::new() };
        let option = &tokens[by + 1..];
        let object = [option, &words_of("from"), &tokens[..1], &words_of("by")].concat();
        let anywhere = Instruction::Choose(GoalTarget::object(None, option, self.place));
        let in_list = choosing::in_field(&object, option.len(), self.place);
        in_list.into_iter().chain([anywhere]).map(|it| Reading::beginning(vec![it])).collect()
    }

    /// Reads `Log in as ann with password x`, and `Add a user with name Ann and age 30`.
    fn with_values(&self, tokens: &[Token], verb: &str) -> Option<Reading> {
        let start = tokens.iter().position(|token| token.is("with using as"))?;
        let is_joint =
            |token: &Token| token.kind == TokenKind::Comma || token.is("with using and /");
        let parts: Vec<_> =
            tokens[start + 1..].split(is_joint).filter(|it| !it.is_empty()).collect();
        let mut instructions = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let mut entries = typing::read(&Token::word("enter"), part, self.place, &[]);
            entries
                .retain(|it| !matches!(it, Instruction::Enter { field, .. } if field.is_blank()));
            // `Sign in with Google` gives no account's name.
            let is_account = |text: &String| parts.len() > 1 || text.contains('@');
            if let Some(text) = typing::value_in(part).filter(is_account)
                && entries.is_empty()
                && (verb == "login" || text.contains('@'))
                && (index == 0 || (index == 1 && parts.len() == 2))
            {
                let names = if index == 1 { &["password"][..] } else { &ACCOUNT_FIELDS };
                entries.extend(names.iter().map(|name| self.entry(&text, name)));
            }
            if entries.is_empty() {
                return None;
            }
            instructions.extend(Instruction::one_of(entries));
        }
        let needed = instructions.len();
        instructions.push(self.command(&tokens[..start]));
        (needed > 0).then_some(Reading { instructions, needed })
    }

    /// Reads `Apply the promo code SPRING15`.
    fn with_named_value(&self, tokens: &[Token]) -> Option<Reading> {
        let split = typing::unconnected(&tokens[1..]).into_iter().next()?;
        let is_given = tokens.iter().any(Token::is_literal) || typing::looks_like_data(&split.text);
        let entry = self.entry(&split.text, &written(&split.field));
        is_given
            .then(|| Reading { instructions: vec![entry, self.command(&tokens[..1])], needed: 1 })
    }

    /// Reads `Confirm with Delete`.
    fn with_button(&self, tokens: &[Token]) -> Option<Reading> {
        let [_, with, label @ ..] = tokens else { return None };
        let is_label = with.is("with")
            && label.first().is_some_and(|it| it.is_literal() || it.is_capitalised());
        let click = Instruction::On(Operation::Click, GoalTarget::object(None, label, self.place));
        is_label.then(|| Reading::beginning(vec![click]))
    }

    fn entry(&self, text: &str, field: &str) -> Instruction {
        let field = GoalTarget::object(None, &words_of(field), self.place);
        Instruction::Enter { text: text.to_owned(), field, style: EntryStyle::Enters }
    }

    /// Reads `Add a todo "Milk"`, `Add "Milk" to the list` and `Create a note called Milk`.
    fn with_one_text(&self, tokens: &[Token]) -> Option<Reading> {
        let is_naming = |token: &Token| token.is("named called titled saying");
        let named = tokens.iter().position(is_naming);
        let (start, end) = match (tokens.iter().position(Token::is_literal), named) {
            (Some(at), _) if !tokens[at].is_placeholder() => (at, at + 1),
            (_, Some(at)) => (at + 1, tokens.len()),
            _ => (tokens.iter().position(Token::follows_colon)?, tokens.len()),
        };
        let text = typing::value_in(&tokens[start..end])?;
        let is_kept = |token: &&Token| !is_naming(token) && !token.is("with text");
        let rest: Vec<_> =
            tokens[..start].iter().chain(&tokens[end..]).filter(is_kept).cloned().collect();
        let entry = Instruction::EnterFor { text, command: GoalTarget::command(&rest, self.place) };
        let enter_key = Instruction::Plain(Operation::Press("Enter".to_owned()));
        let sending =
            Instruction::one_of([self.command(&rest), self.command(&rest[..1]), enter_key]);
        Some(Reading::beginning([vec![entry], sending].concat()))
    }
}
