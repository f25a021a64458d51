//! Follows a paged list to its end, one read at a time.
//!
//! The pager follows a link to the next page if there is one. Otherwise it tries the usual
//! parameters in turn, and trusts one only if it brings new records. The list is complete when
//! nothing says that there is more, and as many records have been read as its total gives.

mod field;
mod hints;
mod pager;
mod read;

pub(super) use self::pager::{ListPage, Pager, id_of};
pub(crate) use self::read::Read;
