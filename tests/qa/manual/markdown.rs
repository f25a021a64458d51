//! The repository's Markdown files, split into prose and fenced code blocks.

use crate::support::sandbox::repository;

pub struct Page {
    /// The path from the repository's root.
    pub path: String,
    /// Every line that is outside a code block.
    pub prose: String,
    pub blocks: Vec<CodeBlock>,
}

pub struct CodeBlock {
    /// The file and the line of the opening fence, such as `docs/ci.md:3`.
    pub place: String,
    pub language: String,
    pub text: String,
}

impl Page {
    pub fn read(path: &str) -> Self {
        let text = std::fs::read_to_string(repository(path)).unwrap();
        let mut page = Self { path: path.to_owned(), prose: String::new(), blocks: Vec::new() };
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some((indent, language)) = opening_fence(line) else {
                page.prose.extend([line, "\n"]);
                continue;
            };
            let place = format!("{path}:{number}");
            let mut text = String::new();
            loop {
                let (line, _) = lines.next().unwrap_or_else(|| panic!("{place} is never closed"));
                if line.trim() == "```" {
                    break;
                }
                text.extend([line.strip_prefix(indent).unwrap_or(line), "\n"]);
            }
            page.blocks.push(CodeBlock { place, language: language.to_owned(), text });
        }
        page
    }

    /// Reads every Markdown file that Git does not ignore, apart from test data.
    pub fn all() -> Vec<Self> {
        let root = repository("");
        let mut pages = Vec::new();
        for entry in ignore::WalkBuilder::new(&root).require_git(false).build() {
            let entry = entry.unwrap();
            let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
            if path.ends_with(".md") && !path.starts_with("tests/data/") {
                pages.push(Self::read(path));
            }
        }
        assert!(pages.iter().any(|page| page.path == "docs/README.md"));
        pages
    }
}

/// Returns the indentation and the language, if the line opens a code block.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let (indent, info) = line.split_once("```")?;
    let language = info.split_whitespace().next().unwrap_or_default();
    indent.trim().is_empty().then_some((indent, language))
}
