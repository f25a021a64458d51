//! Judges `saved` and `deleted`, which know nothing of the app's routes or bodies.
//!
//! A page, a request and a response all become a [`Content`](crate::qa::model::content::Content),
//! so one search finds a value in any of them. Each file uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `names`, `dates`, `spelling` | When two names, or two spellings of a value, mean the same |
//! | `bodies` | Turns a request or a response into content |
//! | `finding` | Finds one value among some pieces |
//! | `write` | One call that wrote, and whether it was accepted once |
//! | `saves` | Works out which values a step had to save, and which writes carried them |
//! | `look` | One look at a page or a read, and the record of a value in it |
//! | `lists` | Follows a list that the app reads to its end |
//! | `kept`, `gone` | The verdicts of `saved` and of `deleted` on the fresh looks |
//! | `lookalikes` | The part of `kept` that tells a record from what only looks like one |

mod bodies;
mod dates;
mod finding;
mod gone;
mod kept;
mod lists;
mod look;
mod lookalikes;
mod names;
mod saves;
mod spelling;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use self::gone::Removal;
pub(crate) use self::kept::{Sightings, all_saved};
pub(crate) use self::lists::ListReader;
pub(crate) use self::look::{Look, Purpose};
pub(crate) use self::saves::{Carried, Input, InputAction, Sent};
pub(crate) use self::write::{is_socket_call, socket_call, spoiled_later};
