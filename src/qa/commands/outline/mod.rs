//! Describes a page in few bytes, for an agent or a person who will write a goal for it.
//!
//! A page's own words are always in quotes or on a line that begins with `|`, so they cannot pass
//! for one of the tool's lines.

mod changes;
mod entries;
mod lines;
mod listed;
mod reading;
mod text;

use self::entries::Entry;
pub(super) use self::entries::entries_of;
use self::lines::paged;
pub(super) use self::lines::{Lines, clip, quote, quoted_text};
pub(super) use self::listed::ListedControl;
pub(super) use self::reading::{Seen, observe_when_drawn};
use crate::qa::decide::goal_for;
use crate::qa::model::observation::Control;
use crate::support::redact::Redactor;
use crate::support::text::count;

/// One page of an outline has at most this many bytes of text, and this many of controls.
const TEXT_PER_PAGE: usize = 2500;
const CONTROLS_PER_PAGE: usize = 3500;
const MOST_ALERTS: usize = 5;
/// Each goal is tried against the whole page, so only the first matches get one.
const MOST_GOALS: usize = 12;

/// Everything in it has been redacted.
pub(super) struct Outline {
    address: String,
    title: String,
    modal: Option<String>,
    other_tabs: usize,
    alerts: Vec<String>,
    /// The lines that no alert or entry has already.
    text: Vec<String>,
    entries: Vec<Entry>,
}

impl Outline {
    pub(super) fn of(seen: &Seen, redactor: &Redactor) -> Self {
        let page = &seen.page;
        let redacted = |texts: &[String]| texts.iter().map(|it| redactor.text(it)).collect();
        let controls: Vec<_> = page.controls.iter().map(|it| it.redacted(redactor)).collect();
        let entries = entries_of(&controls);
        let (alerts, headings): (Vec<_>, Vec<_>) =
            (redacted(&seen.alerts), redacted(&page.headings));
        let shown = alerts.iter().take(MOST_ALERTS).filter(|it| it.len() <= lines::LONGEST_QUOTE);
        // A field's complaint begins with the field's label, which the page has elsewhere.
        let shown = shown.map(|alert| match alert.split_once(": ") {
            Some((label, complaint)) if controls.iter().any(|it| it.name == label) => complaint,
            _ => alert,
        });
        let shown = shown.chain(entries.iter().map(|entry| entry.shown.as_str()));
        Self {
            address: address(&page.url, redactor),
            title: redactor.text(&page.title),
            modal: page.modal.as_ref().map(|name| redactor.text(name)),
            other_tabs: page.other_tabs,
            text: text::other_lines(&redactor.text(&seen.text), &headings, shown),
            alerts,
            entries,
        }
    }

    /// Keeps the lines and controls that have all of the words, and gives those controls a goal.
    pub(super) fn narrow(&mut self, words: &str, seen: &Seen, redactor: &Redactor) {
        let words = words.to_lowercase();
        let has_all = |text: &str| {
            let text = text.to_lowercase();
            words.split_whitespace().all(|word| text.contains(word))
        };
        self.text.retain(|line| has_all(line));
        self.entries.retain(|entry| has_all(&format!("{} {}", entry.line(), entry.place)));
        let hint = |control: &Control| {
            let link = (!control.href.is_empty()).then(|| address(&control.href, redactor));
            let link = link.map(|link| format!("; leads to {link}")).unwrap_or_default();
            Some(redactor.text(&goal_for(control, &seen.page)?) + &link)
        };
        let mut room = MOST_GOALS;
        for entry in &mut self.entries {
            let controls = &seen.page.controls[entry.controls.clone()];
            entry.goals = controls.iter().take(room).filter_map(hint).collect();
            room = room.saturating_sub(controls.len());
        }
    }

    /// Writes one page of the outline. Pages count from 1.
    pub(super) fn write(&self, number: usize, out: &mut Lines) -> anyhow::Result<()> {
        let text = paged(quoted_text(&self.text), TEXT_PER_PAGE);
        let controls = entries::paged_lines(&self.entries, CONTROLS_PER_PAGE);
        let pages = text.len().max(controls.len()).max(1);
        anyhow::ensure!(
            (1..=pages).contains(&number),
            "there is no page {number}; this outline has {}",
            count(pages, "page")
        );
        self.write_place(out);
        self.alerts.iter().take(MOST_ALERTS).for_each(|alert| out.add("alert", &quote(alert)));
        for (title, all) in [("text", &text), ("controls", &controls)] {
            match all.get(number - 1) {
                Some(lines) => out.section(title, lines, usize::MAX),
                None if all.is_empty() => out.add(title, "none"),
                None => {}
            }
        }
        if number < pages {
            let next = number + 1;
            out.add("more", &format!("page {number} of {pages}; look with page {next}, or words"));
        }
        Ok(())
    }

    fn write_place(&self, out: &mut Lines) {
        out.add("page", &format!("{} {}", clip(&self.address, 200), quote(&self.title)));
        if self.address.starts_with("chrome-error:") {
            out.add("note", "this is Chrome's own error page; act with a url to leave it");
        }
        if let Some(name) = &self.modal {
            out.add("dialog", &format!("{} is open, and only its controls count", quote(name)));
        }
        if self.other_tabs > 0 {
            out.add("tabs", &format!("{} behind this one", self.other_tabs));
        }
    }
}

/// Hides the query as a report does, but keeps a route in the fragment, which names the page.
fn address(url: &str, redactor: &Redactor) -> String {
    let route = url.split_once("#/").and_then(|(_, route)| route.split(['?', '=']).next());
    let route = route.map(|route| format!("#/{}", redactor.text(route))).unwrap_or_default();
    redactor.url(url) + &route
}
