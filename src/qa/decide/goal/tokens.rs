//! Splits a goal into words and quotations. Placeholders are filled in afterwards, so that a value,
//! which may come from a page, is never read as an instruction.

use crate::qa::language::moment::{is_weekday, month_named};
use crate::qa::language::vocabulary::{
    DETERMINERS, PREPOSITIONS, STATING, TYPING, Words, is_input_verb, is_verb,
};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub text: String,
    /// The word in lower case, unless it is part of a name. It is empty for the other kinds.
    pub word: String,
    /// The spaces, brackets and colons before it.
    gap: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenKind {
    Word,
    Quote,
    /// An unquoted word that held a placeholder.
    Value,
    Comma,
    /// The mark between two levels of a path.
    Path,
    /// The end of a sentence.
    End,
}

impl Token {
    pub(super) fn word(text: &str) -> Self {
        Self {
            kind: TokenKind::Word,
            text: text.to_owned(),
            word: text.to_lowercase().replace('’', "'"),
            gap: " ".to_owned(),
        }
    }

    fn other(kind: TokenKind, text: String) -> Self {
        Self { kind, text, word: String::new(), gap: " ".to_owned() }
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

    pub(super) fn is_placeholder(&self) -> bool {
        self.kind == TokenKind::Value
    }

    pub(super) fn follows_colon(&self) -> bool {
        self.gap.contains(':')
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

/// Returns the tokens exactly as the goal has them, for a value that is not quoted.
pub(super) fn verbatim(tokens: &[Token]) -> String {
    let all: String = tokens.iter().flat_map(|token| [&*token.gap, &token.text]).collect();
    let text = all.trim_start_matches(|it: char| it.is_whitespace() || "):".contains(it));
    let is_open = text.matches('(').count() > text.matches(')').count();
    format!("{text}{}", if is_open { ")" } else { "" })
}

pub(super) fn tokens(goal: &str, expand: &dyn Fn(&str) -> String) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = goal;
    let mut gap = String::new();
    while let Some(first) = rest.chars().next() {
        let count = tokens.len();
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
            gap.push(first);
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
        if let Some(token) = tokens.get_mut(count) {
            token.gap = std::mem::take(&mut gap);
        }
    }
    let mut tokens = without_inner_punctuation(tokens);
    mark_symbols(&mut tokens);
    mark_names(&mut tokens);
    tokens
}

/// Joins the comma of a date, and the full stop of an abbreviation, to the word before it.
fn without_inner_punctuation(tokens: Vec<Token>) -> Vec<Token> {
    let mut kept: Vec<Token> = Vec::new();
    let mut rest = tokens.into_iter().peekable();
    while let Some(token) = rest.next() {
        let is_month = |token: &Token| month_named(token.word.trim_end_matches('.')).is_some();
        let is_inner = match (&kept[..], rest.peek(), token.text.as_str()) {
            ([.., before, day], Some(year), ",") if is_month(before) || is_month(day) => {
                year.word.len() == 4 && year.word.parse::<u16>().is_ok()
            }
            ([.., day], Some(next), ",") => {
                is_weekday(&day.word) && (is_month(next) || next.text.starts_with(char::is_numeric))
            }
            ([_, ..], Some(next), "." | "!" | "?")
                if matches!(&*next.text, "into" | "in" | "as") =>
            {
                kept.last().is_some_and(|last| !last.is_literal())
                    && !next.gap.contains('\n')
                    && kept
                        .iter()
                        .rev()
                        .take_while(|it| it.kind != TokenKind::End)
                        .any(|it| it.is_in(TYPING))
            }
            ([.., word], Some(next), ".") if token.kind == TokenKind::End => {
                let is_short =
                    word.is("mr mrs ms dr st jr sr inc ltd a.m p.m no vs") || is_month(word);
                is_short && !(next.is_capitalised() && (is_verb(&next.word) || next.is("then")))
            }
            _ => false,
        };
        match kept.last_mut() {
            Some(last) if is_inner && !token.is_literal() => last.text.push_str(&token.text),
            _ => kept.push(token),
        }
    }
    kept
}

/// A capital in the middle of a sentence makes a preposition part of a name: "To do", "Sign In".
fn mark_names(tokens: &mut [Token]) {
    let is_title_case =
        tokens.iter().all(|it| !it.text.starts_with(char::is_lowercase) || it.is_literal());
    for index in 1..tokens.len() {
        let is_inside = !matches!(tokens[index - 1].kind, TokenKind::End | TokenKind::Comma)
            && tokens[index - 1].text.contains(char::is_alphabetic);
        let token = &mut tokens[index];
        let is_grammar = token.is_in(PREPOSITIONS) || token.is_in(STATING) || token.is("as if");
        if is_inside && is_grammar && token.is_capitalised() && !is_title_case {
            token.word.make_ascii_uppercase();
        }
    }
}

/// A symbol between two names is a step of a path. One that stands by itself is a label.
fn mark_symbols(tokens: &mut [Token]) {
    let is_grammar = |token: &Token| {
        matches!(token.kind, TokenKind::Comma | TokenKind::End)
            || (!token.is_capitalised()
                && (token.is_in(DETERMINERS)
                    || token.is_in(PREPOSITIONS)
                    || token.is("and then next button icon sign symbol link arrow twice once")))
    };
    for index in 1..tokens.len() {
        let token = &tokens[index];
        if token.kind != TokenKind::Word || token.text.contains(char::is_alphanumeric) {
            continue;
        }
        let goes_on =
            tokens.get(index + 1).is_some_and(|it| is_verb(&it.word) && !it.is_capitalised());
        if token.is("&") && goes_on {
            tokens[index] = Token::word("and");
            continue;
        }
        let before = &tokens[index - 1];
        let follows_verb =
            is_input_verb(&before.word) && (index == 1 || is_grammar(&tokens[index - 2]));
        let is_first = follows_verb || (is_grammar(before) && before.kind == TokenKind::Word);
        let after = tokens.get(index + 1);
        let is_last = after.is_none_or(|it| is_grammar(it) || it.word.parse::<u8>().is_ok());
        if is_first && is_last {
            tokens[index].kind = TokenKind::Quote;
            tokens[index].word.clear();
        } else if !is_first
            && token.is("> -> → › » >> =>")
            && after.is_some_and(|it| !is_grammar(it))
        {
            tokens[index].kind = TokenKind::Path;
        }
    }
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
            // A path may be written with no spaces: `File>Export`.
            || (c == '>' && !text[..index].contains('<') && !text[..index].ends_with(['-', '=', '>']))
            || (text[..index] == *">" && c.is_alphabetic())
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
