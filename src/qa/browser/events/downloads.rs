//! Records the files that a context's pages download.

use serde_json::Value;

use crate::qa::browser::cdp::text;
use crate::qa::browser::state::{ContextInner, State};
use crate::qa::model::evidence::{Body, Download};
use crate::support::files;

const LARGEST_DOWNLOAD: u64 = 64 << 20;

/// Records a download, and returns true, if it belongs to this context.
pub(super) fn on_download(
    context: &ContextInner,
    state: &mut State,
    method: &str,
    event: &Value,
) -> bool {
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
        let file = context.downloads.as_ref().map(|folder| folder.join(id));
        let content = file.as_ref().and_then(|file| files::read_bytes(file, LARGEST_DOWNLOAD).ok());
        let _ = file.map(std::fs::remove_file);
        let unavailable = Body::Unavailable("download_unavailable");
        download.content = Some(content.map_or(unavailable, |bytes| Body::Bytes(bytes.into())));
    }
    true
}

/// Returns the media type from a `data:` URL, or else from the server's response.
fn media_type(state: &State, address: &str) -> Option<String> {
    if let Some(data) = address.strip_prefix("data:") {
        return Some(data.split_once(',')?.0.trim_end_matches(";base64").to_owned());
    }
    let entry = state.log.entries.iter().rfind(|entry| entry.exchange.url.as_str() == address)?;
    entry.exchange.response_headers.get("content-type").cloned()
}
