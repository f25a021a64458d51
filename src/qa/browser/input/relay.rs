//! Sends the input of a person who records, just as they made it.

use std::path::PathBuf;

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, SetFileInputFilesParams};
use chromiumoxide::cdp::browser_protocol::input::MouseButton;
use serde_json::json;

use crate::qa::browser::error::{BrowserError, unless_gone};
use crate::qa::browser::state::{Gesture, GestureInput};
use crate::qa::browser::tab::{Point, Tab};
use crate::qa::model::record::Rectangle;

impl Tab {
    /// Sends input that came too early for the page, which treats it as the person's own.
    pub(crate) async fn relay(&self, gesture: &Gesture) -> Result<(), BrowserError> {
        let set = |is_relaying| {
            self.context.state().recording.iter_mut().for_each(|it| it.is_relaying = is_relaying);
        };
        set(true);
        let sent = match &gesture.input {
            GestureInput::RelayKey { key } => self.press_named(key).await,
            GestureInput::RelayText { text } => self.type_keys(text).await,
            _ => self.press_as_made(gesture).await.map(drop),
        };
        set(false);
        sent?;
        // By the time that the page answers, it has reported the gestures that came of the input.
        let Some(world) = unless_gone(self.world_of(gesture.document))? else { return Ok(()) };
        self.unless_navigating(&world, world.call::<()>("nextFrame", json!([]))).await.map(drop)
    }

    /// Clicks where the person did. Returns false if something else is there now.
    pub(crate) async fn press_as_made(&self, gesture: &Gesture) -> Result<bool, BrowserError> {
        let Some(world) = unless_gone(self.world_of(gesture.document))? else { return Ok(false) };
        let place = json!([gesture.node().element, gesture.spot.offset]);
        let Some(mut point) = world.call::<Option<Point>>("pressedPoint", place).await? else {
            return Ok(false);
        };
        self.to_tab_coordinates(&world.frame, &mut point, &mut Rectangle::default()).await?;
        let (button, count) = match gesture.input {
            GestureInput::RightClick => (MouseButton::Right, 1),
            GestureInput::Click { is_second: true }
            | GestureInput::RelayPress { is_second: true } => (MouseButton::Left, 2),
            _ => (MouseButton::Left, 1),
        };
        self.note_input();
        let moved = self.move_pointer(point);
        let [down, up] =
            [true, false].map(|it| self.mouse_button(it, point, button.clone(), count));
        self.await_events(vec![moved, down, up]).await.map(|()| true)
    }

    /// Gives files to the input whose chooser the page has opened.
    pub(crate) async fn give_chosen(
        &self,
        (session, input): &(String, i64),
        files: &[PathBuf],
    ) -> Result<(), BrowserError> {
        let paths: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
        let params = SetFileInputFilesParams {
            backend_node_id: Some(BackendNodeId::new(*input)),
            ..SetFileInputFilesParams::new(paths)
        };
        self.note_input();
        self.await_events(vec![self.context.connection.session(session).call(params)]).await
    }
}
