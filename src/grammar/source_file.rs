//! One file of generated code.

/// A file of a draft.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its path from the main file's folder.
    pub path: String,
    /// Its text.
    pub content: String,
}

impl SourceFile {
    /// A file with this relative path and text.
    pub fn new(path: impl Into<String>, content: impl Into<String>) -> Self {
        Self { path: path.into(), content: content.into() }
    }
}
