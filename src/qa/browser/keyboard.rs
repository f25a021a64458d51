//! Trusted key input, as a US keyboard sends it.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType, InsertTextParams,
};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};

use super::connection::Pending;
use super::context::Tab;
use super::pointer::ActionResult;
use super::{ActionError, BrowserError};
use crate::qa::model::observation::Node;

const SHIFT: i64 = 8;
const MODIFIERS: [(&str, i64); 4] = [("Alt", 1), ("Control", 2), ("Meta", 4), ("Shift", SHIFT)];
const OTHER_NAMES: [(&str, &str); 13] = [
    ("ctrl", "Control"),
    ("cmd", "Meta"),
    ("command", "Meta"),
    ("option", "Alt"),
    ("esc", "Escape"),
    ("return", "Enter"),
    ("del", "Delete"),
    ("space", " "),
    ("plus", "+"),
    ("up", "ArrowUp"),
    ("down", "ArrowDown"),
    ("left", "ArrowLeft"),
    ("right", "ArrowRight"),
];

/// The layout lists the keypad's keys too, and those are not the ones that people press.
fn definition(matches: impl Fn(&str) -> bool) -> Option<&'static KeyDefinition> {
    let keys = USKEYBOARD_LAYOUT.iter().filter(|key| matches(key.key));
    keys.min_by_key(|key| (key.code.starts_with("Numpad"), key.code.ends_with("Right")))
}

fn key_named(name: &str) -> Option<&'static KeyDefinition> {
    let lower = name.to_lowercase();
    let other = OTHER_NAMES.iter().find(|(other, _)| *other == lower);
    let name = other.map_or(lower.as_str(), |(_, name)| name);
    definition(|key| key == name).or_else(|| definition(|key| key.eq_ignore_ascii_case(name)))
}

/// `Control+Shift+K` as the keys to hold, then the one to press.
fn parse_chord(chord: &str) -> Option<Vec<&'static KeyDefinition>> {
    let spelled = chord.strip_suffix('+').map_or(chord.to_owned(), |held| format!("{held}plus"));
    let keys: Vec<_> =
        spelled.split('+').map(|name| key_named(name.trim())).collect::<Option<_>>()?;
    keys[..keys.len() - 1].iter().all(|key| modifier_of(key) != 0).then_some(keys)
}

fn modifier_of(key: &KeyDefinition) -> i64 {
    MODIFIERS.iter().find(|(name, _)| *name == key.key).map_or(0, |(_, bit)| *bit)
}

fn stroke(key: &KeyDefinition, modifiers: i64) -> DispatchKeyEventParams {
    let is_character = key.key.chars().count() == 1;
    let name = if is_character && modifiers & SHIFT != 0 {
        key.key.to_uppercase()
    } else {
        key.key.into()
    };
    let text = key.text.map(str::to_owned).or(is_character.then(|| name.clone()));
    DispatchKeyEventParams {
        key: Some(name),
        code: Some(key.code.to_owned()),
        windows_virtual_key_code: Some(key.key_code),
        modifiers: Some(modifiers),
        text: text.filter(|_| modifiers & !SHIFT == 0),
        ..DispatchKeyEventParams::new(DispatchKeyEventType::KeyDown)
    }
}

fn release(down: DispatchKeyEventParams) -> DispatchKeyEventParams {
    DispatchKeyEventParams {
        r#type: DispatchKeyEventType::KeyUp,
        text: None,
        commands: None,
        ..down
    }
}

impl Tab {
    /// Presses a key or a chord, on the target or else on whatever has the focus.
    pub(crate) async fn press(&self, target: Option<Node>, chord: &str) -> ActionResult {
        let keys = parse_chord(chord).ok_or_else(|| {
            ActionError::Final(format!(
                "\"{chord}\" is not a key; write it as Enter, F2 or Control+K"
            ))
        })?;
        let mut area = None;
        if let Some(node) = target {
            area = self.focus(&*self.world_of(node.document)?, node.element, false).await?.0;
        }
        if keys.last().is_some_and(|key| key.key == "Enter") {
            self.require_unaltered_entries(target).await?;
        }
        self.press_keys(&keys).await?;
        Ok(area)
    }

    pub(super) async fn press_named(&self, name: &str) -> Result<(), BrowserError> {
        self.press_keys(&parse_chord(name).unwrap_or_default()).await
    }

    async fn press_keys(&self, keys: &[&KeyDefinition]) -> Result<(), BrowserError> {
        self.note_input();
        let (mut events, mut releases, mut held) = (Vec::new(), Vec::new(), 0);
        for key in keys {
            let mut down = stroke(key, held | modifier_of(key));
            // On macOS the system, not the page, turns these chords into edits.
            if matches!(held, 2 | 4) && key.key == "a" {
                down.commands = Some(vec!["selectAll".to_owned()]);
            }
            releases
                .push(DispatchKeyEventParams { modifiers: Some(held), ..release(down.clone()) });
            events.push(self.session.call(down));
            held |= modifier_of(key);
        }
        events.extend(releases.into_iter().rev().map(|up| self.session.call(up)));
        self.deliver(events).await
    }

    /// Sends each character as its own key, which masks and autocompletion need.
    pub(super) async fn type_keys(&self, text: &str) -> Result<(), BrowserError> {
        self.note_input();
        self.deliver(text.chars().flat_map(|character| self.type_key(character)).collect()).await
    }

    fn type_key(&self, character: char) -> Vec<Pending> {
        let text = character.to_string();
        let down = match definition(|key| key == text) {
            Some(key) => stroke(key, if character.is_ascii_uppercase() { SHIFT } else { 0 }),
            None => DispatchKeyEventParams {
                key: Some(text.clone()),
                text: Some(text),
                ..DispatchKeyEventParams::new(DispatchKeyEventType::KeyDown)
            },
        };
        vec![self.session.call(down.clone()), self.session.call(release(down))]
    }

    /// Enters text in one piece, as a paste or an input method does.
    pub(super) async fn insert_text(&self, text: &str) -> Result<(), BrowserError> {
        self.note_input();
        self.deliver(vec![self.session.call(InsertTextParams::new(text))]).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_are_read_as_people_write_them() {
        let codes = |chord| {
            parse_chord(chord).map(|keys| keys.iter().map(|key| key.code).collect::<Vec<_>>())
        };
        assert_eq!(codes("ctrl + Shift+K"), Some(vec!["ControlLeft", "ShiftLeft", "KeyK"]));
        assert_eq!(codes("Control++"), Some(vec!["ControlLeft", "NumpadAdd"]));
        assert_eq!(
            [codes("Esc"), codes("enter"), codes("Space")],
            ["Escape", "Enter", "Space"].map(|code| Some(vec![code]))
        );
        assert_eq!([codes(""), codes("a+b"), codes("Hyper+K")], [None, None, None]);
    }
}
