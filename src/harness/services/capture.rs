//! Keeps the start and the end of a command's output, within a size limit.

use std::collections::VecDeque;

use crate::harness::text::keep_ends;

#[derive(Default)]
pub(super) struct Capture {
    limit: usize,
    head: String,
    tail: VecDeque<String>,
    tail_bytes: usize,
    lost_lines: usize,
    pub(super) seen_bytes: usize,
}

impl Capture {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn push(&mut self, line: &str) {
        self.seen_bytes += line.len();
        let line = keep_ends(line, self.limit / 4);
        if self.tail.is_empty() && self.head.len() + line.len() <= self.limit / 2 {
            return self.head.push_str(&line);
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > self.limit / 2 && self.tail.len() > 1 {
            self.tail_bytes -= self.tail.pop_front().map_or(0, |line| line.len());
            self.lost_lines += 1;
        }
    }

    pub(super) fn text(&self) -> String {
        let gap =
            (self.lost_lines > 0).then(|| format!("[… {} lines left out …]\n", self.lost_lines));
        [&self.head].into_iter().chain(&gap).chain(&self.tail).map(String::as_str).collect()
    }
}
