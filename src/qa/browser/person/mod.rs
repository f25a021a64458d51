//! Lets a person use a context's tabs while the runner follows, and gives them a window beside it.

mod follow;
mod side_window;

pub(crate) use self::follow::{Chooser, ListState, Person};
pub(crate) use self::side_window::SideWindow;
