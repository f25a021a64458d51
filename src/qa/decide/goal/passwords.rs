//! Finds the texts that a goal gives as passwords, before any model is shown the goal.

use super::tokens::{Token, tokens};
use crate::qa::language::vocabulary::DETERMINERS;

const TYPING_VERBS: &str = "type enter fill put input write paste use set change update replace";
const FIELD_WORDS: &str = "field box input";
/// A field's name is looked for in up to this many words.
const LONGEST_NAME: usize = 4;

/// Returns the quotations that the goal puts into a field whose name passes `is_password`.
pub(in crate::qa::decide) fn quoted_passwords(
    goal: &str,
    expand: &dyn Fn(&str) -> String,
    is_password: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let mut tokens = tokens(goal, expand);
    tokens.retain(|token| !token.is_in(DETERMINERS) && !token.is(FIELD_WORDS));
    let names_password = |name: &[Token]| {
        is_password(&name.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" "))
    };
    let is_given = |index: usize| {
        let before = &tokens[..index];
        let after = &tokens[index + 1..];
        field_after(before, after).is_some_and(names_password)
            || fields_before(before, after).into_iter().any(names_password)
    };
    let literals = tokens.iter().enumerate().filter(|(_, token)| token.is_literal());
    literals.filter(|(index, _)| is_given(*index)).map(|(_, token)| token.text.clone()).collect()
}

fn is_name_word(token: &Token) -> bool {
    !token.word.is_empty() && !token.is("and then in on of to with") && !token.is(TYPING_VERBS)
}

/// Returns true if the last thing that was asked for is typing.
fn is_typing(before: &[Token]) -> bool {
    let is_verb = |token: &&Token| token.is(TYPING_VERBS) || token.is("click press select choose");
    before.iter().rfind(is_verb).is_some_and(|verb| verb.is(TYPING_VERBS))
}

/// Returns the field in `Type "x" into FIELD`.
fn field_after<'a>(before: &[Token], after: &'a [Token]) -> Option<&'a [Token]> {
    let (connector, rest) = after.split_first()?;
    let length = match rest.first()? {
        first if first.is_literal() => 1,
        _ => rest.iter().take_while(|token| is_name_word(token)).count(),
    };
    let is_place = rest.get(length).is_some_and(|next| next.is("form dialog section row tab"));
    (connector.is("into in as for") && is_typing(before) && !is_place).then(|| &rest[..length])
}

/// Returns each run of words that may be the field in `Set FIELD to "x"` or `Sign in with FIELD
/// "x"`.
fn fields_before<'a>(before: &'a [Token], after: &[Token]) -> Vec<&'a [Token]> {
    let has_connector =
        before.last().is_some_and(|last| last.is("to with as is")) && is_typing(before);
    let name = &before[..before.len() - usize::from(has_connector)];
    if after.first().is_some_and(|next| next.is("button link tab icon toggle checkbox")) {
        return Vec::new();
    }
    let longest = match name.last() {
        Some(last) if last.is_literal() => usize::from(has_connector),
        _ => name.iter().rev().take(LONGEST_NAME).take_while(|it| is_name_word(it)).count(),
    };
    (1..=longest).map(|length| &name[name.len() - length..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::redact::is_password_name;

    fn found(goal: &str) -> Vec<String> {
        quoted_passwords(goal, &str::to_owned, &|name| is_password_name(name) || name == "Key")
    }

    #[test]
    fn a_quotation_for_a_password_field_is_found() {
        for goal in [
            r#"Type "ann" into "User" and "x" into "Password", then click "Sign in""#,
            r#"Enter "x" in the new password field and click "Change password""#,
            r#"Fill in the "Key" field with "x""#,
            r#"Set the password to 'x'"#,
            r#"Sign in as "ann" with the password "x""#,
            r#"Log in (password: "x")"#,
        ] {
            assert_eq!(found(goal), ["x"], "{goal}");
        }
    }

    #[test]
    fn labels_and_other_texts_are_not() {
        for goal in [
            r#"Enter the password and click "Sign in""#,
            r#"Enter the password in "PIN""#,
            r#"Click "Show" in "Password""#,
            r#"Click the password "Show" button"#,
            r#"Type "ann" in the "Reset password" form"#,
            r#"Type "my cat" into "Password hint""#,
            r#"Submit the password with "Continue""#,
            r#"Click "Reset password", then "OK""#,
        ] {
            assert_eq!(found(goal), [""; 0], "{goal}");
        }
    }
}
