//! Keys and chords, as people write them.

/// Returns a key or a chord such as `ctrl-k` in the DOM's names: `Control+k`.
pub(crate) fn chord(written: &str) -> Option<String> {
    let spelt = if written == " " { "space".to_owned() } else { written.replace(' ', "") };
    let parts: Vec<&str> = spelt.split_inclusive(['+', '-']).collect();
    let (last, held) = parts.split_last()?;
    let held = held.iter().map(|part| modifier(part.trim_end_matches(['+', '-'])));
    let mut names: Vec<String> = held.map(|name| name.map(str::to_owned)).collect::<Option<_>>()?;
    names.push(key_name(last)?);
    Some(names.join("+"))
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

fn key_name(written: &str) -> Option<String> {
    let lower = written.to_lowercase();
    let number = lower.strip_prefix('f').and_then(|number| number.parse::<u8>().ok());
    if number.is_some_and(|number| (1..=24).contains(&number)) {
        return Some(written.to_uppercase());
    }
    let direction = lower.trim_start_matches("arrow").trim_end_matches("arrow");
    let name = match (lower.as_str(), direction) {
        ("enter" | "return" | "↵", _) => "Enter",
        ("escape" | "esc", _) => "Escape",
        ("tab", _) => "Tab",
        ("space" | "spacebar", _) => "Space",
        ("backspace", _) => "Backspace",
        ("pagedown" | "pgdn", _) => "PageDown",
        ("pageup" | "pgup", _) => "PageUp",
        ("delete" | "del", _) => "Delete",
        ("home", _) => "Home",
        ("end", _) => "End",
        ("insert" | "ins", _) => "Insert",
        ("slash", _) => "/",
        ("comma", _) => ",",
        ("period" | "dot", _) => ".",
        ("plus", _) => "+",
        ("minus", _) => "-",
        (_, "down" | "↓") => "ArrowDown",
        (_, "up" | "↑") => "ArrowUp",
        (_, "left" | "←") => "ArrowLeft",
        (_, "right" | "→") => "ArrowRight",
        _ => {
            return modifier(written)
                .map(str::to_owned)
                .or((lower.chars().count() == 1).then_some(lower));
        }
    };
    Some(name.to_owned())
}
