//! Describes a page to a planner, in a short and redacted form.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::{Value, json};
use url::Url;

use crate::qa::commands::outline::ListedControl;
use crate::qa::contract::{Access, Permissions};
use crate::qa::model::observation::{Control, Observation};
use crate::support::redact::Redactor;
use crate::support::text::shorten;

const LONGEST_TEXT: usize = 3000;
const MOST_CONTROLS: usize = 120;
const READ_LENGTH: usize = 6000;
/// A `read` searches at most this many characters of a page's text.
pub(super) const SCAN_LIMIT: usize = 250_000;

/// The allowed links that the planner has seen. Each key is the address as it was shown.
#[derive(Debug, Default)]
pub(super) struct Links(IndexMap<String, Url>);

impl Links {
    /// Returns the address to show the planner. Redaction can make two addresses look the same, so
    /// a redacted address gets a number.
    pub(super) fn show(&mut self, url: &Url, redactor: &Redactor) -> String {
        if let Some((shown, _)) = self.0.iter().find(|(_, known)| *known == url) {
            return shown.clone();
        }
        let mut shown = redactor.url(url.as_str());
        if shown != url.as_str() {
            shown = format!("{shown}#link-{}", self.0.len());
        }
        self.0.insert(shown.clone(), url.clone());
        shown
    }

    pub(super) fn resolve(&self, shown: &str) -> Option<&Url> {
        let parsed = Url::parse(shown).ok();
        self.0.get(shown).or_else(|| self.0.values().find(|url| Some(*url) == parsed.as_ref()))
    }
}

pub(super) fn page(
    page: &Observation,
    links: &mut Links,
    permissions: &Permissions,
    redactor: &Redactor,
) -> Value {
    let mut order: Vec<_> = page.controls.iter().enumerate().collect();
    order.sort_by_key(|(_, control)| !control.in_viewport);
    let mut unlisted = BTreeMap::<&str, usize>::new();
    for (_, control) in order.split_off(MOST_CONTROLS.min(order.len())) {
        *unlisted.entry(&control.role).or_default() += 1;
    }
    order.sort_by_key(|(index, _)| *index);
    let describe = |(_, control): (usize, &Control)| {
        let mut entry = json!(ListedControl::of(&control.redacted(redactor)));
        let link = Url::parse(&control.href)
            .ok()
            .filter(|url| permissions.access("GET", url) == Access::Allow);
        if let Some(url) = link {
            entry["url"] = json!(links.show(&url, redactor));
        }
        entry
    };
    json!({
        "url": redactor.url(&page.url),
        "title": shorten(&redactor.text(&page.title), 200),
        "text": shorten(&redactor.text(&page.text), LONGEST_TEXT),
        "modal": page.modal.as_ref().map(|name| redactor.text(name)),
        "controls": order.into_iter().map(describe).collect::<Vec<_>>(),
        "unlisted_controls": unlisted,
        "dom_only": page.dom_only,
    })
}

/// Returns the part of `text` that begins at `offset`, after keeping only the lines that hold
/// `query`. The caller must have redacted `text`.
pub(super) fn reading(text: &str, query: &str, offset: usize) -> Value {
    let wanted = query.trim().to_lowercase();
    let lines: Vec<_> = text.lines().filter(|line| line.to_lowercase().contains(&wanted)).collect();
    let found = lines.join("\n");
    let end = offset.saturating_add(READ_LENGTH);
    json!({
        "query": query,
        "matching_lines": (!wanted.is_empty()).then_some(lines.len()),
        "text": found.chars().skip(offset).take(READ_LENGTH).collect::<String>(),
        "next_offset": (end < found.chars().count()).then_some(end),
        "scan_limit_reached": text.chars().count() >= SCAN_LIMIT,
        "limits": "only the loaded, visible text of the top document, without field values",
    })
}
