//! A small window for a page of the runner's own. It has a context to itself, so the app's pages
//! can neither reach it nor send it anything, and its policy allows no request.

use std::path::PathBuf;
use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::{dom, emulation, page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::Value;

use crate::qa::browser::cdp::{PendingReply, Session, items, text};
use crate::qa::browser::chrome::Browser;
use crate::qa::browser::context::Context;
use crate::qa::browser::error::BrowserError;
use crate::qa::browser::state::State;
use crate::qa::contract::{AppOrigins, BrowserSettings, Permissions, Policy};

pub(super) const SIDE_WINDOW_WIDTH: u32 = 380;
const TALLEST: u32 = 720;

pub(crate) struct SideWindow {
    session: Session,
    /// Dropping it closes the window.
    _context: Context,
}

impl SideWindow {
    /// Shows `html` to the right of a page that is `beside` pixels wide, or at the screen's edge.
    pub(crate) async fn open(
        browser: &Browser,
        app_origins: &AppOrigins,
        html: &str,
        beside: u32,
    ) -> Result<Self, BrowserError> {
        let nothing = Permissions::from_policy(Policy::default(), None)
            .map_err(|problems| BrowserError::Other(problems.to_string()))?;
        let settings = BrowserSettings::default();
        let context = Context::open(browser, &Arc::new(nothing), &settings, app_origins).await?;
        // Only a page can open a window that has no tabs and no buttons.
        let opener = context.front_tab()?;
        opener.session.call(emulation::ClearDeviceMetricsOverrideParams::default()).await?;
        let opening = format!(
            "void open('', '', `popup,width={SIDE_WINDOW_WIDTH},top=0,\
             height=${{Math.min({TALLEST}, screen.availHeight - 80)}},\
             left=${{Math.min({beside} + 8, screen.availWidth - {SIDE_WINDOW_WIDTH})}}`)"
        );
        evaluate(&opener.session, opening, true).await?;
        let popup = |state: &mut State| {
            let mut tabs = state.targets.iter().filter(|(_, it)| it.tab.is_some() && it.is_ready);
            tabs.find(|(_, it)| it.id != opener.id).map(|(id, it)| (id.clone(), it.id.clone()))
        };
        let (session, frame) = context.inner.until(popup).await?;
        let session = browser.connection.session(&session);
        browser.connection.browser().call(target::CloseTargetParams::new(opener.id)).await?;
        session.call(emulation::ClearDeviceMetricsOverrideParams::default()).await?;
        session.call(page::SetInterceptFileChooserDialogParams::new(false)).await?;
        session.call(page::SetDocumentContentParams::new(frame, html)).await?;
        Ok(Self { session, _context: context })
    }

    /// Calls a function of its page, and returns what that resolves to. The call is sent at once.
    pub(crate) fn call(
        &self,
        name: &str,
        argument: &Value,
    ) -> impl Future<Output = Result<Value, BrowserError>> + use<> {
        let reply = evaluate(&self.session, format!("{name}({argument})"), true);
        async { Ok(reply.await?["result"]["value"].take()) }
    }

    /// Calls a function of its page that resolves to a list of files, and returns their paths.
    pub(crate) async fn call_for_files(
        &self,
        name: &str,
        argument: &Value,
    ) -> Result<Vec<PathBuf>, BrowserError> {
        let files = evaluate(&self.session, format!("{name}({argument})"), false).await?;
        paths_of_files(&self.session, &files["result"]).await
    }
}

fn evaluate(session: &Session, expression: String, by_value: bool) -> PendingReply {
    session.call(runtime::EvaluateParams {
        await_promise: Some(true),
        return_by_value: Some(by_value),
        user_gesture: Some(true),
        ..runtime::EvaluateParams::new(expression)
    })
}

/// `list` is Chrome's handle on an array of files. A page itself never learns their paths.
pub(super) async fn paths_of_files(
    session: &Session,
    list: &Value,
) -> Result<Vec<PathBuf>, BrowserError> {
    let own = runtime::GetPropertiesParams {
        own_properties: Some(true),
        ..runtime::GetPropertiesParams::new(text(&list["objectId"]).to_owned())
    };
    let properties = session.call(own).await?;
    let handles = items(&properties["result"]).iter();
    let mut paths = Vec::new();
    for file in handles.filter_map(|it| it["value"]["objectId"].as_str()) {
        let found = session.call(dom::GetFileInfoParams::new(file.to_owned())).await?;
        paths.push(PathBuf::from(text(&found["path"])));
    }
    Ok(paths)
}
