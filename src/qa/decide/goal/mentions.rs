//! Finds the step's fixtures, secrets and files in a clause.

use super::tokens::{Token, written};
use crate::qa::decide::{Input, InputValue};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary as words;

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
