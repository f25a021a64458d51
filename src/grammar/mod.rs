//! Source code built from Jev's choices alone, with no text model.
//!
//! [`Languages::write`] turns a [`Brief`] into a [`Draft`] that the language's real toolchain has
//! accepted. It writes nothing to the workspace and runs none of the code.

pub(crate) mod bash;
mod body;
mod brief;
mod dialect;
pub(crate) mod grid;
pub(crate) mod installed;
mod languages;
mod offer;
mod operation;
mod outline;
mod render;
mod repair;
mod syntax;
mod template;
pub(crate) mod text;
mod toolchain;
pub(crate) mod vocabulary;
mod write;

pub use brief::Brief;
pub(crate) use brief::Progress;
pub use languages::{Language, Languages};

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

/// A finished program that is not yet written anywhere.
#[derive(Debug, Clone)]
pub struct Draft {
    files: Vec<SourceFile>,
    /// What repair works on. Only the dialects have one.
    tree: Option<syntax::Source>,
}

impl Draft {
    /// A draft of these files. The first is the main one.
    pub fn new(files: Vec<SourceFile>) -> Self {
        Self { files, tree: None }
    }

    /// The main file, then any others.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    fn of(source: syntax::Source) -> Self {
        Self { files: source.files(), tree: Some(source) }
    }
}
