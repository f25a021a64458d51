//! What a key means, given what is on the screen.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::screen::Screen;
use crate::harness::permit::Answer;

/// A key that was already on its way when a question appeared must not answer it.
const SETTLING: Duration = Duration::from_millis(300);
const PAGE: usize = 10;

#[derive(Debug, PartialEq)]
pub(super) enum Intent {
    Submit(String),
    Answer(Answer),
    Complete,
    Cancel,
    Quit,
}

/// `asked_for` is how long the question on the screen, if any, has been open to an answer.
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
    let question = screen.approval.as_ref().filter(|_| editor.is_empty());
    match (key.code, question) {
        _ if is_interrupt && !is_idle => return Some(Intent::Cancel),
        _ if is_interrupt && editor.is_empty() && editor.pasted.is_none() => {
            return Some(Intent::Quit);
        }
        _ if is_interrupt => drop((editor.take(), editor.pasted.take())),
        (_, Some(_)) if asked_for < SETTLING || has_control => {}
        (KeyCode::Char('y'), Some(_)) => return Some(Intent::Answer(Answer::Allow)),
        (KeyCode::Char('n'), Some(_)) => return Some(Intent::Answer(Answer::Deny)),
        (KeyCode::Char('a'), Some(asked)) if !asked.changes_checks => {
            return Some(Intent::Answer(Answer::Always));
        }
        (_, Some(_)) => {}
        (KeyCode::Char('d'), _) if has_control && is_idle && editor.is_empty() => {
            return Some(Intent::Quit);
        }
        (KeyCode::Tab, _) => return Some(Intent::Complete),
        (KeyCode::Enter, _) if key.modifiers.is_empty() => {
            return Some(Intent::Submit(editor.take()));
        }
        _ => editor.press(key),
    }
    None
}
