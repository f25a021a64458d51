//! The tool `recall`.

use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::harness::store::Store;

pub(super) fn spec() -> ToolSpec {
    let description = "Show the whole of an item that the record has shortened.";
    let properties = json!({ "id": { "type": "string", "minLength": 6, "maxLength": 64 } });
    built_in_spec(ToolName::Recall, Effect::Read, description, &["id"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    id: String,
}

pub(crate) fn prepare(store: &Store, arguments: Arguments) -> PreparedCall<'_> {
    PreparedCall::new(async move {
        let chunk = store.chunk(&arguments.id)?;
        let text = format!("{}\n{}", chunk.title, chunk.body);
        Ok(CallResult { paths: chunk.paths, ..CallResult::new(text, chunk.tier) })
    })
}
