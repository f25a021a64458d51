//! Draws on stderr's terminal in raw mode, and restores the terminal when dropped.

use std::io::{self, BufWriter, Stderr};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;

use super::draw::draw;
use super::screen::Screen;
use crate::harness::view::wants_colour;

pub(super) struct Terminal(ratatui::Terminal<CrosstermBackend<BufWriter<Stderr>>>);

impl Terminal {
    pub(super) fn open() -> io::Result<Self> {
        let terminal =
            Self(ratatui::Terminal::new(CrosstermBackend::new(BufWriter::new(io::stderr())))?);
        enable_raw_mode()?;
        crossterm::execute!(io::stderr(), EnterAlternateScreen, EnableBracketedPaste)?;
        Ok(terminal)
    }

    pub(super) fn draw(&mut self, screen: &mut Screen) -> io::Result<()> {
        let drawn = self.0.draw(|frame| {
            draw(frame, screen);
            if !wants_colour() {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = crossterm::execute!(io::stderr(), DisableBracketedPaste, LeaveAlternateScreen);
        let _ = disable_raw_mode();
    }
}
