//! The ways in which one secret may be written.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use regex::{Regex, RegexBuilder};

/// Anything shorter also occurs in text that has nothing to do with the secret.
const MIN_DISTINCTIVE_LENGTH: usize = 6;
/// Up to this many letters may be an ordinary word, such as `password` or `admin`.
const LONGEST_WORD: usize = 8;
/// A longer secret, such as a certificate, is only expected to have gaps at its own punctuation.
const LONGEST_REGROUPED: usize = 128;
/// Matches what a page may put between the groups of a key or a card number.
const GAP: &str = r"(?:[-_./:+ \t\r\n\u{a0}\u{2009}\u{2011}\u{2013}\u{202f}]|(?i-u:%(?:0[AD]|2[0BDEF]|3A|5F|C2%A0))|&nbsp;|\\[nr])";

pub(super) struct Spellings {
    pattern: Regex,
    /// The secret is so short that it counts only where it is not part of a word or a number.
    stands_alone: bool,
}

impl Spellings {
    /// Matches the secret as it is, in base64, or with any characters escaped for a URL, JSON or
    /// HTML.
    pub(super) fn exact(secret: &str) -> Self {
        Self::of(exact_patterns(secret), false)
    }

    /// Also matches the secret as an app may show it: trimmed, in another case, or grouped
    /// differently.
    pub(super) fn with_variations(secret: &str) -> Self {
        let trimmed = secret.trim();
        let is_word = trimmed.chars().all(char::is_alphabetic) && trimmed.len() <= LONGEST_WORD;
        let mut patterns = if trimmed == secret { Vec::new() } else { exact_patterns(secret) };
        if is_word {
            // The label "Password" must stay readable where the password is `password`.
            let cases = [trimmed.to_owned(), trimmed.to_uppercase(), trimmed.to_lowercase()];
            patterns.extend(cases.iter().map(|case| regrouped(case, character_pattern)));
        } else {
            patterns.push(regrouped(trimmed, any_case_pattern));
        }
        patterns.extend(exact_patterns(trimmed));
        Self::of(patterns, trimmed.chars().count() < MIN_DISTINCTIVE_LENGTH)
    }

    fn of(patterns: Vec<String>, stands_alone: bool) -> Self {
        let pattern = RegexBuilder::new(&patterns.join("|")).size_limit(usize::MAX).build();
        Self { pattern: pattern.expect("every part of the pattern is escaped"), stands_alone }
    }

    pub(super) fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let places = self.pattern.find_iter(text).map(|found| found.range());
        places.filter(move |place| !self.stands_alone || is_separate_word(text, place))
    }
}

fn is_separate_word(text: &str, place: &Range<usize>) -> bool {
    let continues_word = |left: Option<char>, right: Option<char>| {
        left.zip(right).is_some_and(|(left, right)| {
            (left.is_ascii_digit() && right.is_ascii_digit())
                || (left.is_ascii_alphabetic() && right.is_ascii_alphabetic())
        })
    };
    let before = &text[..place.start];
    let found = &text[place.clone()];
    let after = &text[place.end..];
    let follows_escape = matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', _]);
    (follows_escape || !continues_word(before.chars().next_back(), found.chars().next()))
        && !continues_word(found.chars().next_back(), after.chars().next())
}

fn exact_patterns(secret: &str) -> Vec<String> {
    let mut patterns = vec![secret.chars().map(character_pattern).collect::<String>()];
    // Inside a longer text, base64 has three spellings, one for each alignment.
    for offset in 0..3_usize {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            let encoded = engine.encode(&shifted);
            let certain = &encoded[(offset * 8).div_ceil(6)..shifted.len() * 8 / 6];
            if certain.len() >= MIN_DISTINCTIVE_LENGTH {
                patterns.push(format!("{}[A-Za-z0-9+/_-]?=*", regex::escape(certain)));
            }
        }
    }
    patterns
}

/// Matches the secret with its punctuation left out, and with gaps anywhere inside it.
fn regrouped(secret: &str, spell: fn(char) -> String) -> String {
    let letters = secret.chars().filter(|c| c.is_alphanumeric()).count();
    if letters < MIN_DISTINCTIVE_LENGTH {
        return secret.chars().map(spell).collect();
    }
    let mut pattern = String::new();
    let mut seen = 0;
    for character in secret.chars() {
        if !character.is_alphanumeric() {
            pattern += &format!("{}?", spell(character));
            continue;
        }
        if seen > 0 && (letters <= LONGEST_REGROUPED || pattern.ends_with('?')) {
            pattern += &format!("{GAP}{{0,3}}");
        }
        pattern += &spell(character);
        seen += 1;
    }
    pattern
}

fn any_case_pattern(character: char) -> String {
    if !character.is_alphabetic() {
        return character_pattern(character);
    }
    // One letter may become two, as `ß` does in capitals.
    let upper: String = character.to_uppercase().map(character_pattern).collect();
    let lower: String = character.to_lowercase().map(character_pattern).collect();
    format!("(?:{upper}|{lower})")
}

fn character_pattern(character: char) -> String {
    let raw = character.to_string();
    if character.is_ascii_alphanumeric() {
        return raw;
    }
    let percent: String = raw.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let unicode: String = raw.encode_utf16().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let code = u32::from(character);
    let special = match character {
        ' ' => r"|\+",
        '"' => r#"|\\+"|&quot;"#,
        '\\' => r"|\\{2,}",
        '/' => r"|\\+/",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        '&' => "|&amp;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        '\'' => "|&apos;",
        _ => "",
    };
    let raw = regex::escape(&raw);
    format!("(?:(?i-u:{percent}|{unicode}|&#0*{code};|&#x0*{code:x};){special}|{raw})")
}
