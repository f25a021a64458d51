//! Generated code, with the tree that it was rendered from.

use super::source_file::SourceFile;
use super::syntax;

/// A finished program that is not yet written anywhere.
#[derive(Debug, Clone)]
pub struct Draft {
    pub(super) files: Vec<SourceFile>,
    /// Repair works on this tree. Only a language that is defined by a dialect has one.
    pub(super) tree: Option<syntax::Source>,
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

    pub(super) fn of(source: syntax::Source) -> Self {
        Self { files: source.files(), tree: Some(source) }
    }
}
