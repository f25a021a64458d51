//! Tells a kept record from what only looks like one: a line of a log, a part of a longer value, or
//! a second record beside the one that was to change.

use super::finding::{Finding, Sought};
use super::kept::{Sighting, Sightings};
use super::look::Look;
use super::names::{Naming, is_among, words};
use super::spelling::{Likeness, plain};
use crate::qa::judge::calls::describe;
use crate::qa::judge::judgement::{Verified, not_yet, unknown};
use crate::qa::judge::wording::quoted;
use crate::qa::model::content::{Entered, EntryKind, Piece};

const LOGS: &str = "activity audit history log notification recent";
const CHANGING: &str = "put patch edit update change rename";

impl Sightings<'_> {
    fn reads(&self) -> impl Iterator<Item = &Look> {
        self.fresh.iter().filter(|look| !look.is_page())
    }

    /// Returns true if the list that was posted to lacks the record, and only logs have it. A page
    /// that shows it has then drawn it from a log.
    pub(super) fn is_only_logged(&self, anchor: &Sought) -> bool {
        let write = self.save.write();
        let last = write.url.path().rsplit('/').find(|it| !it.is_empty()).unwrap_or_default();
        let is_own_list = |look: &Look| {
            look.url.path() == write.url.path() && look.gap.is_none() && self.would_list_it(look)
        };
        let is_log = |look: &Look| {
            !self.is_about(look) && look.subject.iter().any(|word| is_among(word, LOGS))
        };
        let having: Vec<_> = self.reads().filter(|look| look.mentions(&anchor.text)).collect();
        !last.contains(char::is_numeric)
            && self.reads().any(is_own_list)
            && !having.is_empty()
            && having.into_iter().all(is_log)
    }

    /// A page's line may go on after a dash or a colon. If a read has that longer text in the
    /// value's own field, the rest is no remark of the page's: the server has altered the value.
    pub(super) fn mark_lengthened<'s>(&'s self, sought: &[Sought], seen: &mut [Sighting<'s>]) {
        for (index, value) in sought.iter().enumerate() {
            let is_read = |it: &Sighting| !it.look.is_page() && it.findings[index].is_same();
            if value.value.kind != EntryKind::Text
                || !value.is_telling()
                || seen.iter().any(is_read)
            {
                continue;
            }
            for sighting in seen.iter_mut() {
                let Finding::Same(shown) = sighting.findings[index] else { continue };
                let line = plain(&shown.text());
                let is_longer = |piece: &&Piece| {
                    let text = plain(&piece.text());
                    line.contains(&text)
                        && value.is_lengthened_in(&text)
                        && value.naming_of(piece) == Naming::Same
                };
                let reads = self.reads().filter(|look| self.is_about(look));
                if let Some(stored) = reads.flat_map(|look| &look.content.pieces).find(is_longer) {
                    sighting.findings[index] = Finding::Differs(stored);
                }
            }
        }
    }

    /// Requires that a renamed record is not still listed by its old name, beside the new one. The
    /// app has then added a record, or has changed the wrong one.
    pub(super) fn require_renamed(&self, look: &Look, anchor: Option<&Entered>) -> Verified {
        let Some(anchor) = anchor.filter(|it| it.kind == EntryKind::Text) else { return Ok(()) };
        let previous = Entered { text: anchor.previous.clone(), ..Entered::default() };
        let (old, new) = (Sought::new(&previous, &[]), Sought::new(anchor, &self.save.values));
        let is_change = words(&describe(self.save.write())).iter().any(|it| is_among(it, CHANGING));
        if !is_change
            || !old.is_telling()
            || old.text.contains(&new.text)
            || !(look.is_page() || self.would_list_it(look))
        {
            return Ok(());
        }
        let list_of = |piece: &Piece| piece.items.last().map(|item| look.content.items[*item]);
        let texts = |sought: &Sought| {
            let mut hits = look.hits(sought, Likeness::Same);
            hits.retain(|hit| !hit.is_field);
            hits
        };
        let (olds, news) = (texts(&old), texts(&new));
        let has_old_beside = |new: &&Piece| {
            olds.iter().any(|old| {
                old.items != new.items && old.names == new.names && list_of(old) == list_of(new)
            })
        };
        if news.is_empty() || !news.iter().all(has_old_beside) {
            return Ok(());
        }
        let both = format!(
            "{} still has {} beside {}",
            look.description,
            quoted(&old.text.as_str().into()),
            quoted(&new.text.as_str().into())
        );
        if old.text.contains(self.run_id) {
            return not_yet(format!("{both}, so the edit added a record or changed another"));
        }
        // Other records may share the old name. One that is edited in its row has it in a field.
        let count = |look: &Look| {
            look.hits(&old, Likeness::Same).iter().filter(|hit| !hit.items.is_empty()).count()
        };
        let earlier = self.before.iter().filter(|it| it.is_page() && it.key == look.key);
        match earlier.map(|it| count(it)).max() {
            Some(before @ 1..) if count(look) >= before => unknown(format!(
                "{both}, so the edit may have added a record or changed another; edit a record \
                 that has {{{{run_id}}}} in its name"
            )),
            _ => Ok(()),
        }
    }
}
