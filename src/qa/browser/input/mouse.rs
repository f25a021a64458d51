//! Sends single mouse events.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchMouseEventParams, DispatchMouseEventType, MouseButton,
};

use crate::qa::browser::cdp::PendingReply;
use crate::qa::browser::tab::{Point, Tab};

pub(super) fn mouse_event(kind: DispatchMouseEventType, at: Point) -> DispatchMouseEventParams {
    DispatchMouseEventParams::new(kind, at.x, at.y)
}

impl Tab {
    pub(super) fn move_pointer(&self, to: Point) -> PendingReply {
        self.context.state().pointer = (to.x, to.y);
        self.send_event(mouse_event(DispatchMouseEventType::MouseMoved, to))
    }

    pub(super) fn mouse_button(
        &self,
        is_down: bool,
        at: Point,
        button: MouseButton,
        count: i64,
    ) -> PendingReply {
        use DispatchMouseEventType::{MousePressed, MouseReleased};
        let held = if button == MouseButton::Right { 2 } else { 1 };
        self.send_event(DispatchMouseEventParams {
            button: Some(button),
            buttons: Some(if is_down { held } else { 0 }),
            click_count: Some(count),
            ..mouse_event(if is_down { MousePressed } else { MouseReleased }, at)
        })
    }
}
