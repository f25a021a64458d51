//! The input line.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::support::text::printable;

#[derive(Default)]
pub(super) struct Editor {
    /// The text on each side of the cursor.
    pub(super) before: String,
    pub(super) after: String,
    /// The lines gathered since `/paste`.
    pub(super) pasted: Option<Vec<String>>,
    history: Vec<String>,
    /// How far back in the history the text is.
    recalled: usize,
}

impl Editor {
    pub(super) fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub(super) fn insert(&mut self, text: &str) {
        self.before.push_str(&printable(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub(super) fn take(&mut self) -> String {
        let text = std::mem::take(&mut self.before) + &std::mem::take(&mut self.after);
        self.history.extend((!text.trim().is_empty()).then(|| text.clone()));
        self.recalled = 0;
        text
    }

    fn recall(&mut self, steps: usize) {
        self.recalled = steps.min(self.history.len());
        self.before =
            self.history.get(self.history.len() - self.recalled).cloned().unwrap_or_default();
        self.after.clear();
    }

    /// Extends the text as far as the names that begin with it agree.
    pub(super) fn complete(&mut self, names: &[String]) {
        let matches: Vec<_> = names.iter().filter(|name| name.starts_with(&self.before)).collect();
        let Some(first) = matches.first().filter(|_| !self.before.is_empty()) else { return };
        let mut shared = (*first).clone();
        while !matches.iter().all(|name| name.starts_with(&shared)) {
            shared.pop();
        }
        self.before = shared;
    }

    pub(super) fn press(&mut self, key: KeyEvent) {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (key.code, has_control) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => self.before.push('\n'),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = self.before.pop(),
            (KeyCode::Delete, _) | (KeyCode::Char('d'), true) if !self.after.is_empty() => {
                self.after.remove(0);
            }
            (KeyCode::Left, _) => {
                self.before.pop().into_iter().for_each(|last| self.after.insert(0, last))
            }
            (KeyCode::Right, _) if !self.after.is_empty() => self.before.push(self.after.remove(0)),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                self.after.insert_str(0, &std::mem::take(&mut self.before))
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => {
                self.before.push_str(&std::mem::take(&mut self.after))
            }
            (KeyCode::Char('u'), true) => self.before.clear(),
            (KeyCode::Char('k'), true) => self.after.clear(),
            (KeyCode::Char('w'), true) => {
                let kept = self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace());
                self.before.truncate(kept.len());
            }
            (KeyCode::Char('p'), true) => self.recall(self.recalled + 1),
            (KeyCode::Char('n'), true) => self.recall(self.recalled.saturating_sub(1)),
            (KeyCode::Char(character), false) => self.insert(&character.to_string()),
            _ => {}
        }
    }
}
