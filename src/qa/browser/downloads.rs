//! Keeps the files that a context's pages save.

use serde_json::Value;

use super::connection::text;
use super::context::ContextInner;
use super::state::State;
use crate::qa::model::evidence::{Body, Download};
use crate::support::files;

const LARGEST_DOWNLOAD: u64 = 64 << 20;

impl ContextInner {
    /// Says whether the download is this context's.
    pub(super) fn on_download(&self, state: &mut State, method: &str, event: &Value) -> bool {
        let id = text(&event["guid"]);
        if method == "Browser.downloadWillBegin" {
            let frame = text(&event["frameId"]);
            let is_ours = state.frames.contains_key(frame) || state.log.knows_frame(frame);
            if is_ours {
                let name = text(&event["suggestedFilename"]).to_owned();
                let media_type = media_type(state, text(&event["url"])).unwrap_or_default();
                state.log.begin_download(id, Download { name, content: None, media_type });
            }
            return is_ours;
        }
        let Some(download) = state.log.downloads.get_mut(id) else { return false };
        if event["state"] != "inProgress" {
            let file = self.downloads.as_ref().map(|folder| folder.join(id));
            let content =
                file.as_ref().and_then(|file| files::read_bytes(file, LARGEST_DOWNLOAD).ok());
            let _ = file.map(std::fs::remove_file);
            let unavailable = Body::Unavailable("download_unavailable");
            download.content = Some(content.map_or(unavailable, |bytes| Body::Bytes(bytes.into())));
        }
        true
    }
}

/// What a `data:` URL says of itself, or else what the server said of this address.
fn media_type(state: &State, address: &str) -> Option<String> {
    if let Some(data) = address.strip_prefix("data:") {
        return Some(data.split_once(',')?.0.trim_end_matches(";base64").to_owned());
    }
    let entry = state.log.entries.iter().rfind(|entry| entry.exchange.url.as_str() == address)?;
    entry.exchange.response_headers.get("content-type").cloned()
}
