//! Follows a paged list to its end, one read at a time.
//!
//! A next link is followed. Otherwise the usual parameters are tried in turn, and one is believed
//! only if it brings records that have not been seen. The list is whole when nothing says that
//! there is more, and as many records have been read as its total gives.

mod field;
mod hints;
mod pager;
mod read;

pub(super) use self::pager::{ListPage, Pager, id_of};
pub(crate) use self::read::Read;
