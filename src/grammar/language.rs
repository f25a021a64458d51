//! The trait that each writable language implements.

use async_trait::async_trait;

use super::{Brief, Draft, SourceFile};
use crate::Deadline;
use crate::program::{Error, Session};

/// A way to write one language from Jev's choices. Most languages need only a dialect file.
///
/// Implement it with `#[async_trait::async_trait]`.
#[async_trait]
pub trait Language: Send + Sync {
    /// A short name in lower case, such as `python`.
    fn id(&self) -> &str;

    /// Its files' extensions, with no dot. The first is the usual one.
    fn extensions(&self) -> Vec<String>;

    /// The words by which a task may ask for it, in lower case.
    fn names(&self) -> Vec<String> {
        vec![self.id().to_owned()]
    }

    /// Shell commands that run or check the file at `path`.
    fn commands(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }

    /// Builds a draft. Every question goes through `session`.
    async fn generate(&self, session: &Session, brief: &Brief) -> Result<Draft, Error>;

    /// Refuses a draft, with [`Error::Invalid`], that is not valid code. It must not run it.
    async fn validate(&self, files: &[SourceFile], deadline: &Deadline) -> Result<(), Error>;
}
