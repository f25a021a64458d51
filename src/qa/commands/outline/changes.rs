//! Says how a page differs from the one that was seen before.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::entries::{Entry, lines_of};
use super::{Lines, Outline, quote, quoted_text};
use crate::support::text::count;

const ROOM_FOR_ALERTS: usize = 320;
const MORE: &str = "look shows the whole page";

impl Outline {
    /// Writes what has changed since `before`, so that `out` ends within `limit` bytes.
    pub(crate) fn write_changes(&self, before: &Self, out: &mut Lines, limit: usize) {
        let start = out.bytes();
        let has_moved = self.address != before.address;
        if has_moved
            || (&self.title, &self.modal, self.other_tabs)
                != (&before.title, &before.modal, before.other_tabs)
        {
            self.write_place(out);
        }
        let (old, new): (Vec<_>, Vec<_>) =
            self.alerts.iter().partition(|alert| before.alerts.contains(alert));
        out.list("alert", &Vec::from_iter(new.into_iter().map(|it| quote(it))), ROOM_FOR_ALERTS);

        let text = |one: &Self, other: &Self| {
            let lines = only_in(&one.text, &other.text, String::clone);
            quoted_text(&Vec::from_iter(lines.into_iter().cloned()))
        };
        let came = only_in(&self.entries, &before.entries, Entry::line);
        let went = only_in(&before.entries, &self.entries, Entry::line);
        let names = |all: &[&Entry]| all.iter().map(|it| it.name.clone()).collect::<HashSet<_>>();
        let (new_names, old_names) = (names(&came), names(&went));
        let (changed, came): (Vec<_>, Vec<_>) =
            came.into_iter().partition(|it| old_names.contains(&it.name) && !has_moved);
        let went: Vec<_> = went.into_iter().filter(|it| !new_names.contains(&it.name)).collect();
        let mut sections = vec![
            ("new text", text(self, before)),
            ("new controls", lines_of(came)),
            ("changed controls", lines_of(changed)),
        ];
        // What a page or a dialog has replaced is of no use for the next step.
        if has_moved || (self.modal.is_some() && before.modal.is_none()) {
            let gone = went.iter().map(|entry| entry.controls.len()).sum::<usize>();
            if gone > 0 {
                out.add("gone", &count(gone, "control"));
            }
        } else {
            let names = went.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
            sections.push((
                "gone controls",
                Vec::from_iter((!went.is_empty()).then(|| format!("  {names}"))),
            ));
            sections.push(("gone text", text(before, self)));
        }
        if !has_moved {
            let names = |it: &Self| it.entries.iter().map(|entry| entry.name.clone()).collect();
            let mut order = quoted_text(&moved(self.text.clone(), before.text.clone()));
            let controls = moved(names(self), names(before));
            order.extend((!controls.is_empty()).then(|| format!("  {}", controls.join(", "))));
            sections.push(("new order", order));
        }
        sections.retain(|(_, lines)| !lines.is_empty());
        if sections.is_empty() && out.bytes() == start {
            out.add("page", "nothing changed");
            // An input that is refused twice for one reason changes nothing the second time.
            let old: Vec<_> = old.into_iter().map(|it| quote(it)).collect();
            out.list("alert as before", &old, ROOM_FOR_ALERTS);
        }
        write_within(&sections, out, limit);
    }
}

/// Returns the items of `all` that `other` lacks. Twins are counted.
fn only_in<'a, T, K: Eq + Hash>(all: &'a [T], other: &[T], key: impl Fn(&T) -> K) -> Vec<&'a T> {
    let mut counts = HashMap::<K, usize>::new();
    other.iter().for_each(|item| *counts.entry(key(item)).or_default() += 1);
    let is_unmatched = |item: &&T| match counts.get_mut(&key(item)) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    all.iter().filter(is_unmatched).collect()
}

/// Returns the stretch of `now` whose items were there before, but in another order.
fn moved(mut now: Vec<String>, mut before: Vec<String>) -> Vec<String> {
    let mut counts = HashMap::<String, (usize, usize)>::new();
    now.iter().for_each(|item| counts.entry(item.clone()).or_default().0 += 1);
    before.iter().for_each(|item| counts.entry(item.clone()).or_default().1 += 1);
    // Twins cannot be followed from one place to another.
    now.retain(|item| counts[item] == (1, 1));
    before.retain(|item| counts[item] == (1, 1));
    let differs = |index: &usize| now[*index] != before[*index];
    let ends = (0..now.len()).find(differs).zip((0..now.len()).rfind(differs));
    ends.map_or(Vec::new(), |(first, last)| now[first..=last].to_vec())
}

/// Shares the room among the sections. What a short one leaves goes to the longer ones.
fn write_within(sections: &[(&str, Vec<String>)], out: &mut Lines, limit: usize) {
    let size = |(title, lines): &(&str, Vec<String>)| {
        title.len() + 2 + lines.iter().map(|line| line.len() + 1).sum::<usize>()
    };
    let sizes: Vec<_> = sections.iter().map(size).collect();
    let room = limit.saturating_sub(out.bytes());
    if sizes.iter().sum::<usize>() <= room {
        return sections.iter().for_each(|(title, lines)| out.section(title, lines, usize::MAX));
    }
    let room = room.saturating_sub(MORE.len() + "more: \n".len());
    let fits = |share: &usize| sizes.iter().map(|size| size.min(share)).sum::<usize>() <= room;
    let share = (0..=room).rev().find(fits).unwrap_or_default();
    for ((title, lines), size) in sections.iter().zip(&sizes) {
        out.section(title, lines, if *size <= share { usize::MAX } else { share });
    }
    out.add("more", MORE);
}
