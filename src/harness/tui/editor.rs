//! The input box: a text area, with a history of inputs and completion of commands.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui_textarea::{DataCursor, TextArea, WrapMode};
use unicode_width::UnicodeWidthStr;

use crate::support::text::printable;

pub(super) struct Editor {
    area: TextArea<'static>,
    /// The lines entered since `/paste`, or `None` outside that mode.
    pub(super) pasted: Option<Vec<String>>,
    history: Vec<String>,
    /// How many entries back in the history the text is from. Zero is new text.
    history_offset: usize,
}

impl Default for Editor {
    fn default() -> Self {
        Self { area: empty_area(), pasted: None, history: Vec::new(), history_offset: 0 }
    }
}

fn empty_area() -> TextArea<'static> {
    let mut area = TextArea::default();
    area.set_wrap_mode(WrapMode::Glyph);
    area.set_tab_length(1);
    area.set_selection_style(Style::new().reversed());
    // The terminal's own cursor marks the position.
    area.set_cursor_style(Style::new());
    area.set_cursor_line_style(Style::new());
    area
}

impl Editor {
    pub(super) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub(super) fn insert(&mut self, text: &str) {
        self.area.insert_str(printable(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    /// Empties the box. Returns its text, which is also added to the history.
    pub(super) fn take(&mut self) -> String {
        let text = std::mem::replace(&mut self.area, empty_area()).into_lines().join("\n");
        if !text.trim().is_empty() {
            self.history.push(text.clone());
        }
        self.history_offset = 0;
        text
    }

    fn show_history(&mut self, offset: usize) {
        self.history_offset = offset.min(self.history.len());
        self.area = empty_area();
        if let Some(text) = self.history.get(self.history.len() - self.history_offset) {
            self.area.insert_str(text);
        }
    }

    /// Extends the text before the cursor to the longest prefix that all matching names share.
    pub(super) fn complete(&mut self, names: &[String]) {
        let DataCursor(0, column @ 1..) = self.area.cursor() else { return };
        let typed: String = self.area.lines()[0].chars().take(column).collect();
        let endings: Vec<&str> =
            names.iter().filter_map(|name| name.strip_prefix(&typed)).collect();
        let mut shared = endings.first().copied().unwrap_or_default().to_owned();
        while !endings.iter().all(|ending| ending.starts_with(&shared)) {
            shared.pop();
        }
        self.area.insert_str(shared);
    }

    /// Handles the keys that differ from the text area's own, and passes on the rest.
    pub(super) fn press(&mut self, key: KeyEvent) {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let has_alt = key.modifiers.contains(KeyModifiers::ALT);
        match key.code {
            // These scroll the transcript.
            KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown => {}
            KeyCode::BackTab => {}
            KeyCode::Char('j') if has_control => self.area.insert_newline(),
            KeyCode::Char('u') if has_control => _ = self.area.delete_line_by_head(),
            KeyCode::Char('p') if has_control => self.show_history(self.history_offset + 1),
            KeyCode::Char('n') if has_control => {
                self.show_history(self.history_offset.saturating_sub(1));
            }
            KeyCode::Char(character) if !has_control && !has_alt => {
                self.insert(&character.to_string());
            }
            _ => _ = self.area.input(key),
        }
    }

    /// Returns how many rows the text needs at `width` columns.
    pub(super) fn height(&self, width: usize) -> usize {
        self.area.lines().iter().map(|line| line.width().div_ceil(width.max(1)).max(1)).sum()
    }

    /// Draws the text, scrolled so that the cursor is in view.
    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        if area.is_empty() {
            return;
        }
        frame.render_widget(&self.area, area);
        let cursor = self.area.screen_cursor();
        let (first_row, _) = self.area.scroll_offset();
        let row = cursor.row.saturating_sub(first_row.into()).min(area.height.into());
        let column = cursor.col.min(area.width.into());
        frame.set_cursor_position((area.x + column as u16, area.y + row as u16));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn control(editor: &mut Editor, letter: char) {
        editor.press(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL));
    }

    #[test]
    fn the_documented_keys_add_lines_complete_and_recall() {
        let mut editor = Editor::default();
        editor.insert("/s");
        editor.complete(&["/skill:one".into(), "/skill:two".into(), "/help".into()]);
        control(&mut editor, 'j');
        editor.insert("erased");
        control(&mut editor, 'u');
        editor.press(KeyEvent::new(KeyCode::Enter, KeyModifiers::ALT));
        editor.press(KeyCode::Up.into());
        editor.insert("a\tb\r\u{1b}");
        let text = editor.take();
        assert_eq!(text, "/skill:\n\na\tb\n\u{fffd}");
        control(&mut editor, 'p');
        control(&mut editor, 'n');
        assert!(editor.is_empty());
        control(&mut editor, 'p');
        assert_eq!(editor.take(), text);
    }
}
