//! Reads what `saved` and `deleted` need: a page's content, and what a field holds.

use serde_json::json;

use crate::qa::browser::error::{BrowserError, unless_gone};
use crate::qa::browser::tab::Tab;
use crate::qa::model::content::{Held, PageContent};
use crate::qa::model::observation::Node;

impl Tab {
    /// Returns the content of the page and of its frames.
    pub(crate) async fn content(&self) -> Result<PageContent, BrowserError> {
        let mut page = self.content_of(&self.id).await?;
        for frame in self.frames() {
            if frame != self.id
                && !self.is_navigating(&frame)
                && let Some(inner) = unless_gone(self.content_of(&frame).await)?
            {
                page.content.append(inner.content);
                page.has_more |= inner.has_more;
                page.is_virtual |= inner.is_virtual;
            }
        }
        Ok(page)
    }

    async fn content_of(&self, frame: &str) -> Result<PageContent, BrowserError> {
        self.prepared_world(frame).await?.call("readContent", json!([])).await
    }

    /// Returns nothing if the entry has made the page go.
    pub(crate) async fn held_by(&self, field: Node) -> Result<Held, BrowserError> {
        let Some(world) = unless_gone(self.world_of(field.document))? else {
            return Ok(Held::default());
        };
        let held = world.call::<Held>("heldBy", json!([field.element]));
        Ok(self.unless_navigating(&world, held).await?.unwrap_or_default())
    }
}
