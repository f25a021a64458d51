//! Notices when a page changes or drops a value after it was entered.

use serde::Deserialize;
use serde_json::json;

use super::field::ECHO_TIME;
use super::formatting::contradicts;
use crate::qa::browser::error::{ActionError, BrowserError};
use crate::qa::browser::page::World;
use crate::qa::browser::state::LogPosition;
use crate::qa::browser::tab::Tab;
use crate::qa::model::observation::Node;
use crate::support::text::shorten;

/// A value that its field changed after a delay, or when it lost the focus.
#[derive(Deserialize)]
struct RewrittenEntry {
    label: String,
    before: String,
    held: String,
    secret: bool,
    /// The field dropped the text when it lost the focus, and the text is nowhere else on the page.
    dropped: bool,
}

impl Tab {
    /// Remembers the value that a field holds now, so that a later change can be noticed.
    pub(super) async fn remember_entry(
        &self,
        world: &World,
        element: u32,
    ) -> Result<(), ActionError> {
        self.unless_navigating(world, world.call::<()>("rememberEntry", json!([element]))).await?;
        Ok(())
    }

    /// Fails if a field has changed what was typed into it, since Enter would submit the new text.
    pub(super) async fn require_unaltered_entries(
        &self,
        target: Option<Node>,
    ) -> Result<(), ActionError> {
        let world = match target {
            Some(node) => self.world_of(node.document)?,
            None => self.top_world().await?,
        };
        self.unless_navigating(&world, world.call::<bool>("reviewEntries", json!([]))).await?;
        let altered = self.altered_entry(&world, None).await?;
        altered.map_or(Ok(()), |reason| Err(ActionError::Final(reason)))
    }

    /// Returns the reason to stop, if a field has changed what was typed into it. `pressed` is the
    /// end of the log before the mouse press that took the focus.
    pub(super) async fn altered_entry(
        &self,
        world: &World,
        pressed: Option<LogPosition>,
    ) -> Result<Option<String>, BrowserError> {
        let rewritten = world.call::<Vec<RewrittenEntry>>("takeRewrittenEntries", json!([]));
        let mut rewritten = self.unless_navigating(world, rewritten).await?.unwrap_or_default();
        // A field may save its text when it loses the focus, and then empty itself.
        if let Some(pressed) = pressed
            && rewritten.iter().any(|entry| entry.dropped)
        {
            let wrote = self.context.until(|state| state.log.wrote_since(pressed).then_some(()));
            if tokio::time::timeout(ECHO_TIME, wrote).await.is_ok() {
                rewritten.retain(|entry| !entry.dropped);
            }
        }
        let is_altered =
            |entry: &RewrittenEntry| entry.dropped || contradicts(&entry.held, &entry.before);
        let altered = rewritten.into_iter().find(is_altered);
        Ok(altered.map(|RewrittenEntry { label, before, held, secret, .. }| {
            let change = if secret {
                "its text".to_owned()
            } else {
                format!("\"{}\" into \"{}\"", shorten(&before, 600), shorten(&held, 600))
            };
            format!(
                "the field \"{label}\" changed {change} after it was typed; give a value that it \
                 keeps, or press Tab in it first to test that change"
            )
        }))
    }

    /// Returns the field to fill again, if the page has undone what was entered into this one.
    pub(crate) async fn lost_entry(&self, filled: Node) -> Result<Option<Node>, BrowserError> {
        let Ok(world) = self.world_of(filled.document) else { return Ok(None) };
        let lost: Option<u32> = world.call("lostEntry", json!([filled.element])).await?;
        Ok(lost.map(|element| Node { element, ..filled }))
    }
}
