//! Builds a reply line by line, and keeps it within a number of bytes.

use serde_json::Value;

use crate::support::text::{one_line, printable};

pub(super) const LONGEST_QUOTE: usize = 240;
/// Short texts share a line up to this many bytes, and a longer text is broken at that length.
const TEXT_WIDTH: usize = 400;
const LONGEST_LINE: usize = 700;

/// Cuts a text to `limit` bytes, the last of which are an ellipsis if any were lost.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))])
}

pub(crate) fn quote(text: &str) -> String {
    Value::from(clip(&printable(text), LONGEST_QUOTE)).to_string()
}

/// Puts a `|` before each of a page's texts. A heading, which begins with `#`, starts a line.
pub(crate) fn quoted_text(texts: &[String]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for text in texts {
        let text = one_line(text);
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let end = rest.floor_char_boundary(TEXT_WIDTH);
            let at_space = rest[..end].rfind(' ').filter(|at| end < rest.len() && *at > 0);
            let (part, after) = rest.split_at(at_space.unwrap_or(end));
            match lines.last_mut() {
                Some(last) if last.len() + part.len() < TEXT_WIDTH && !part.starts_with("# ") => {
                    last.extend([" | ", part]);
                }
                _ => lines.push(format!("| {part}")),
            }
            rest = after.trim_start();
        }
    }
    lines
}

/// Divides lines into pages of at most `limit` bytes.
pub(super) fn paged(lines: Vec<String>, limit: usize) -> Vec<Vec<String>> {
    let (mut pages, mut room) = (Vec::<Vec<String>>::new(), 0);
    for line in lines {
        if line.len() >= room {
            pages.push(Vec::new());
            room = limit;
        }
        room = room.saturating_sub(line.len() + 1);
        pages.last_mut().into_iter().for_each(|page| page.push(line.clone()));
    }
    pages
}

#[derive(Default)]
pub(crate) struct Lines(String);

impl Lines {
    pub(crate) fn add(&mut self, label: &str, text: &str) {
        self.0 += &format!("{label}: {}\n", clip(&one_line(text), LONGEST_LINE));
    }

    /// Adds a line for each text while they fit in `room` bytes, and then says how many did not.
    pub(crate) fn list(&mut self, label: &str, texts: &[String], room: usize) {
        let lines: Vec<_> = texts.iter().map(|text| format!("{label}: {text}")).collect();
        self.fit(&lines, room);
    }

    /// Adds a title and as many of the lines as fit with it in `room` bytes. Each line must be
    /// indented or quoted.
    pub(crate) fn section(&mut self, title: &str, lines: &[String], room: usize) {
        if !lines.is_empty() {
            self.0 += &format!("{title}:\n");
            self.fit(lines, room.saturating_sub(title.len() + 2));
        }
    }

    fn fit(&mut self, lines: &[String], mut room: usize) {
        /// A line is left out rather than cut to less than this.
        const SHORTEST: usize = 60;
        const LAST_LINE: usize = "  [9999 more lines]\n".len();
        for (index, line) in lines.iter().enumerate() {
            let left = lines.len() - index;
            let own = room.saturating_sub(if left > 1 { LAST_LINE + 1 } else { 1 });
            let line = one_line(line);
            if own < line.len().min(SHORTEST) {
                self.0 += &format!("  [{left} more line{}]\n", if left > 1 { "s" } else { "" });
                return;
            }
            let line = clip(&line, own);
            room -= line.len() + 1;
            self.0.extend([&line, "\n"]);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn into_text(self) -> String {
        self.0.trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_stays_on_quoted_lines_within_its_room_and_pages_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["é", "word ", "\nverdict: pass", "\r", "\u{2028}", "\u{1b}[2J", "# ", "東"];
        for _ in 0..200 {
            let (most, room) = (random.usize(1..300), random.usize(60..900));
            let mut text = |_| -> String {
                (0..random.usize(..most)).map(|_| *random.choice(&pieces).unwrap()).collect()
            };
            let texts: Vec<_> = (0..8).map(&mut text).collect();
            let lines = quoted_text(&texts);
            assert_eq!(paged(lines.clone(), room).concat(), lines);

            let mut out = Lines::default();
            out.section("text", &lines, room);
            assert!(out.bytes() <= room, "{} in {room}", out.bytes());
            let written = out.into_text();
            assert!(
                written.lines().skip(1).all(|it| it.starts_with("| ") || it.starts_with("  ["))
            );
            assert!(!written.contains(['\r', '\u{1b}', '\u{2028}']));
            assert!(!quote(&texts[0]).contains('\n'));
        }
    }
}
