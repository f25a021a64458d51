//! Reads a field's state.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::dispatch::POLL;
use super::formatting::TextControl;
use crate::qa::browser::error::BrowserError;
use crate::qa::browser::page::World;
use crate::qa::browser::tab::Tab;
use crate::support::secret::Secret;

/// How long a field may take to show typed text, before another way to enter it is tried.
pub(super) const ECHO_TIME: Duration = Duration::from_millis(500);

/// Text for a field.
#[derive(Debug, Clone)]
pub(crate) struct TextToEnter {
    pub text: Secret,
    pub is_secret: bool,
}

/// What `readField` in `input/edit.js` returns.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FieldState {
    /// The element is still in its document.
    pub connected: bool,
    pub entry: EntryMethod,
    /// This is `None` if the field keeps its text somewhere else.
    pub value: Option<String>,
    pub secret: bool,
    pub read_only: bool,
    pub focused: bool,
    pub checked: Option<bool>,
    is_editor: bool,
    pub is_native_select: bool,
    pub takes_several: bool,
    pub file_sizes: Option<Vec<u64>>,
    /// This is empty unless the field is an `<input>`.
    pub input_type: String,
    pub placeholder: String,
    pub parts: Vec<FieldPart>,
}

/// A section of a date or a time, or one box of a code.
#[derive(Deserialize)]
pub(super) struct FieldPart {
    pub element: u32,
    /// What it holds, such as `month` or `character`.
    pub unit: String,
    pub value: String,
}

/// How a value gets into a field.
#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum EntryMethod {
    /// The field is an `<input>` that takes typing.
    #[default]
    Keys,
    /// The field is a text area or an editor.
    Paste,
    /// A script sets the value, because the keys for a date or a colour depend on the locale.
    Assign,
    /// The left and right arrow keys move it.
    Slider,
    /// The up and down arrow keys change it.
    Spinbutton,
}

impl FieldState {
    /// Returns true if the field holds this text, or if its value cannot be read.
    pub(super) fn holds(&self, text: &str) -> bool {
        let surface = if self.is_editor { TextControl::Editor } else { TextControl::Field };
        self.value.as_ref().is_none_or(|held| super::formatting::holds(held, text, surface))
    }
}

impl Tab {
    /// Polls a field until `is_done` or until `wait` has passed, and returns its last state.
    /// Returns `None` if its page has gone.
    pub(super) async fn watch_field(
        &self,
        world: &World,
        element: u32,
        wait: Duration,
        is_done: impl Fn(&FieldState) -> bool,
    ) -> Result<Option<FieldState>, BrowserError> {
        let began = Instant::now();
        loop {
            let field =
                self.unless_navigating(world, world.call("readField", json!([element]))).await?;
            if field.as_ref().is_none_or(&is_done) || began.elapsed() > wait {
                return Ok(field);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
