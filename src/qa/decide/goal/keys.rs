//! Keys and chords, as people write them.

use super::tokens::{Token, TokenKind};
use crate::qa::language::vocabulary::DETERMINERS;

/// Returns the chord that `object` begins with, in the DOM's key names, and the tokens after it.
pub(super) fn chord(object: &[Token]) -> Option<(String, &[Token])> {
    let object = &object[object.iter().position(|token| !token.is_in(DETERMINERS))?..];
    let is_rest = |token: &Token| token.is("key keys in on inside within to once twice again");
    let length = 1 + object[1..].iter().take_while(|token| !is_rest(token)).count();
    let (keys, rest) = object.split_at(length);
    let is_called_key = rest.first().is_some_and(|token| token.is("key keys"));
    let spelt: String = keys.iter().map(|token| token.text.replace(' ', "")).collect();
    let parts: Vec<&str> = spelt.split_inclusive(['+', '-']).collect();
    let (last, held) = parts.split_last()?;
    let held = held.iter().map(|part| modifier(part.trim_end_matches(['+', '-'])));
    let mut names: Vec<String> = held.map(|name| name.map(str::to_owned)).collect::<Option<_>>()?;
    // "Delete", "Home" and "Up" are labels more often than keys.
    let is_certain = is_called_key || !names.is_empty();
    let is_letter = last.chars().count() == 1 && keys[0].kind == TokenKind::Word;
    names.push(key_name(last, is_certain || is_letter)?);
    Some((names.join("+"), &rest[usize::from(is_called_key)..]))
}

fn modifier(written: &str) -> Option<&'static str> {
    Some(match written.to_lowercase().as_str() {
        "ctrl" | "control" => "Control",
        "shift" => "Shift",
        "alt" | "option" => "Alt",
        "cmd" | "command" | "meta" | "⌘" => "Meta",
        _ => return None,
    })
}

fn key_name(written: &str, is_certain: bool) -> Option<String> {
    let lower = written.to_lowercase();
    let is_function = lower.strip_prefix('f').is_some_and(|number| number.parse::<u8>().is_ok());
    let name = match lower.as_str() {
        "enter" | "return" => "Enter",
        "escape" | "esc" => "Escape",
        "tab" => "Tab",
        "space" | "spacebar" => "Space",
        "backspace" => "Backspace",
        "pagedown" => "PageDown",
        "pageup" => "PageUp",
        "arrowdown" | "downarrow" => "ArrowDown",
        "arrowup" | "uparrow" => "ArrowUp",
        "arrowleft" | "leftarrow" => "ArrowLeft",
        "arrowright" | "rightarrow" => "ArrowRight",
        _ if is_function => return Some(written.to_uppercase()),
        _ if !is_certain => return None,
        "down" => "ArrowDown",
        "up" => "ArrowUp",
        "left" => "ArrowLeft",
        "right" => "ArrowRight",
        "delete" | "del" => "Delete",
        "home" => "Home",
        "end" => "End",
        "insert" => "Insert",
        _ => return (lower.chars().count() == 1).then_some(lower),
    };
    Some(name.to_owned())
}
