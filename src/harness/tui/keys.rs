//! Decides what a key does, given what is on the screen.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::screen::Screen;
use crate::harness::model::{Answer, Response};

/// A key that is pressed this soon after a question appears was not meant as its answer.
const ANSWER_DELAY: Duration = Duration::from_millis(300);
const PAGE: usize = 10;

#[derive(Debug, PartialEq)]
pub(super) enum Intent {
    Submit(String),
    Answer(Response),
    Complete,
    Cancel,
    Quit,
}

/// `asked_for` is how long the question on the screen, if any, has been there.
pub(super) fn press(screen: &mut Screen, key: KeyEvent, asked_for: Duration) -> Option<Intent> {
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    let is_interrupt = key.code == KeyCode::Esc || has_control && key.code == KeyCode::Char('c');
    match key.code {
        KeyCode::Up => screen.scrolled += 1,
        KeyCode::PageUp => screen.scrolled += PAGE,
        KeyCode::Down => screen.scrolled = screen.scrolled.saturating_sub(1),
        KeyCode::PageDown => screen.scrolled = screen.scrolled.saturating_sub(PAGE),
        KeyCode::End => screen.scrolled = 0,
        _ => {}
    }
    let Some(editor) = &mut screen.editor else {
        return (is_interrupt || key.code == KeyCode::Char('q')).then_some(Intent::Quit);
    };
    let is_idle = screen.activity.is_none();
    if editor.is_empty() {
        // A line that is recalled from the history was not written for this question.
        screen.may_answer = asked_for >= ANSWER_DELAY && !has_control;
    }
    match key.code {
        _ if is_interrupt && !is_idle => return Some(Intent::Cancel),
        _ if is_interrupt && editor.is_empty() && editor.pasted.is_none() => {
            return Some(Intent::Quit);
        }
        _ if is_interrupt => drop((editor.take(), editor.pasted.take())),
        KeyCode::Char('d') if has_control && is_idle && editor.is_empty() => {
            return Some(Intent::Quit);
        }
        KeyCode::Tab => return Some(Intent::Complete),
        KeyCode::Enter if key.modifiers.is_empty() => {
            let line = editor.take();
            return match screen.approval.as_ref().and_then(|asked| asked.response_to(&line)) {
                Some(response) if screen.may_answer => Some(Intent::Answer(response)),
                Some(response) if response.answer != Answer::Deny => None,
                _ => Some(Intent::Submit(line)),
            };
        }
        _ => editor.press(key),
    }
    None
}

/// Pasted text can complete an answer, as the reason for a refusal, but cannot begin one.
pub(super) fn paste(screen: &mut Screen, text: &str) {
    let editor = screen.editor.get_or_insert_default();
    screen.may_answer &= !editor.is_empty();
    editor.insert(text);
}
