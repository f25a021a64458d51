//! Splits a goal into words and quotations. Placeholders are filled in afterwards, so that a value,
//! which may come from a page, is never read as an instruction.

use crate::qa::language::vocabulary::Words;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub text: String,
    /// The word in lower case. It is empty for the other kinds.
    pub word: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenKind {
    Word,
    Quote,
    /// An unquoted word that held a placeholder.
    Value,
    Comma,
    /// The end of a sentence.
    End,
}

impl Token {
    pub(super) fn word(text: &str) -> Self {
        Self {
            kind: TokenKind::Word,
            text: text.to_owned(),
            word: text.to_lowercase().replace('’', "'"),
        }
    }

    fn other(kind: TokenKind, text: String) -> Self {
        Self { kind, text, word: String::new() }
    }

    pub(super) fn is(&self, words: &'static str) -> bool {
        Words(words).has(&self.word)
    }

    pub(super) fn is_in(&self, words: Words) -> bool {
        words.has(&self.word)
    }

    /// Returns true for a quotation or a value, which is data and never part of an instruction.
    pub(super) fn is_literal(&self) -> bool {
        matches!(self.kind, TokenKind::Quote | TokenKind::Value)
    }

    pub(super) fn is_capitalised(&self) -> bool {
        self.text.starts_with(char::is_uppercase)
    }
}

/// Returns the tokens as a person would write them.
pub(super) fn written(tokens: &[Token]) -> String {
    let each = tokens.iter().map(|token| match token.kind {
        TokenKind::Quote => format!("\"{}\"", token.text),
        _ => token.text.clone(),
    });
    each.collect::<Vec<_>>().join(" ").replace(" ,", ",")
}

pub(super) fn tokens(goal: &str, expand: &dyn Fn(&str) -> String) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = goal;
    while let Some(first) = rest.chars().next() {
        let after_first = &rest[first.len_utf8()..];
        if let Some((quoted, after)) = quotation(first, after_first) {
            // Some styles put the sentence's own comma or full stop inside the marks.
            let before_comma = quoted.strip_suffix(',').filter(|text| !text.is_empty());
            tokens.push(Token::other(TokenKind::Quote, expand(before_comma.unwrap_or(quoted))));
            if before_comma.is_some() && !after.trim_start().starts_with("in") {
                tokens.push(Token::other(TokenKind::Comma, ",".to_owned()));
            } else if before_comma.is_some()
                && let Some(last) = tokens.last_mut()
            {
                last.text.push(',');
            } else if quoted.ends_with('.') && after.trim_start().starts_with(char::is_uppercase) {
                tokens.push(Token::other(TokenKind::End, String::new()));
            }
            rest = after;
        } else if let Some(kind) = punctuation(first, after_first) {
            tokens.push(Token::other(kind, first.to_string()));
            rest = after_first;
        } else if first.is_whitespace() || "():".contains(first) {
            rest = after_first;
        } else {
            let (word, after) = rest.split_at(word_length(rest));
            tokens.push(if word.contains("{{") {
                Token::other(TokenKind::Value, expand(word))
            } else {
                Token::word(word)
            });
            rest = after;
        }
    }
    tokens
}

fn punctuation(mark: char, after: &str) -> Option<TokenKind> {
    let ends_word = after.chars().next().is_none_or(char::is_whitespace);
    let next_line = after.trim_start();
    match mark {
        ',' if ends_word || !after.starts_with(char::is_numeric) => Some(TokenKind::Comma),
        '.' | ';' | '!' | '?' if ends_word => Some(TokenKind::End),
        // A line break inside a sentence is only wrapping.
        '\n' if next_line.starts_with(|c: char| c.is_uppercase() || c.is_numeric() || c == '-') => {
            Some(TokenKind::End)
        }
        _ => None,
    }
}

fn word_length(text: &str) -> usize {
    let mut in_placeholder = false;
    for (index, c) in text.char_indices() {
        in_placeholder = (in_placeholder || text[index..].starts_with("{{")) && c != '}';
        let is_edge = c.is_whitespace()
            || "()\"“".contains(c)
            || (c == ':' && text[index + 1..].starts_with(' '))
            || punctuation(c, &text[index + c.len_utf8()..]).is_some();
        if index > 0 && is_edge && !in_placeholder {
            return index;
        }
    }
    text.len()
}

/// Returns the quotation that `opening` starts, and the text after it.
fn quotation(opening: char, text: &str) -> Option<(&str, &str)> {
    let closing: &[char] = match opening {
        '"' => &['"', '”'],
        '“' | '„' => &['”', '“'],
        '\'' | '‘' => &['\'', '’'],
        '`' => &['`'],
        '«' => &['»'],
        '「' => &['」'],
        _ => return None,
    };
    let is_possessive = text.starts_with("s ") && closing.contains(&'\'');
    if is_possessive {
        return None;
    }
    let mut depth = 0;
    for (index, mark) in text.match_indices(closing) {
        let after = &text[index + mark.len()..];
        let starts_word = after.starts_with(|c: char| c.is_alphanumeric() || c == '{');
        if starts_word && text[..index].ends_with(' ') {
            depth += 1;
        } else if starts_word && opening != '「' {
            // This mark is an apostrophe.
        } else if depth > 0 {
            depth -= 1;
        } else {
            return Some((&text[..index], after));
        }
    }
    None
}
