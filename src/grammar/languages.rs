//! The languages that can be written, by file extension.

use std::fmt;
use std::path::{Component, Path};
use std::sync::Arc;

use async_trait::async_trait;

use super::bash::Bash;
use super::dialect::Dialect;
use super::write::Typed;
use super::{Brief, Draft, SourceFile};
use crate::Deadline;
use crate::program::{Error, Session};

const MOST_BYTES: usize = 256 << 10;
const PYTHON: &str = include_str!("dialects/python.toml");
const OTHERS: [&str; 7] = [
    include_str!("dialects/javascript.toml"),
    include_str!("dialects/typescript.toml"),
    include_str!("dialects/c.toml"),
    include_str!("dialects/rust.toml"),
    include_str!("dialects/go.toml"),
    include_str!("dialects/lua.toml"),
    include_str!("dialects/ruby.toml"),
];
const SHELL_KEYWORDS: &str =
    "case coproc do done elif else esac fi for function if in select then time until while";

/// A way to write one language from choices. Most languages need only a dialect file.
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

/// A set of languages with distinct ids, names and extensions.
#[derive(Clone)]
pub struct Languages(Vec<Entry>);

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) language: Arc<dyn Language>,
    /// The program that checks its drafts, where that is known.
    pub(crate) checker: Option<String>,
    pub(crate) has_packages: bool,
}

impl fmt::Debug for Languages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|it| it.language.id())).finish()
    }
}

impl Entry {
    fn of(dialect: Dialect) -> Self {
        Self {
            checker: Some(dialect.toolchain.program().to_owned()),
            has_packages: dialect.has_packages(),
            language: Arc::new(Typed(Arc::new(dialect))),
        }
    }
}

impl Languages {
    /// Python, Bash, JavaScript, TypeScript, C, Rust, Go, Lua and Ruby.
    pub fn builtin() -> Self {
        let parse = |text| Dialect::parse(text).expect("the built-in dialects are valid");
        let mut python = parse(PYTHON);
        let validator = include_str!("dialects/validate.py").to_owned();
        python.toolchain.files.insert(".validate.py".to_owned(), validator);
        let bash =
            Entry { language: Arc::new(Bash), checker: Some("bash".into()), has_packages: false };
        let others = OTHERS.into_iter().map(|text| Entry::of(parse(text)));
        Self([Entry::of(python), bash].into_iter().chain(others).collect())
    }

    /// Adds a language of your own.
    pub fn add(&mut self, language: impl Language + 'static) -> Result<(), Error> {
        self.insert(Entry { language: Arc::new(language), checker: None, has_packages: false })
    }

    /// Adds the language that the text of a dialect file describes, and gives its id.
    pub fn add_dialect(&mut self, text: &str) -> Result<String, Error> {
        let dialect = Dialect::parse(text).map_err(Error::Invalid)?;
        let id = dialect.id.clone();
        self.insert(Entry::of(dialect)).map(|()| id)
    }

    fn insert(&mut self, entry: Entry) -> Result<(), Error> {
        let claims = |language: &dyn Language| {
            let names = language.names().into_iter().chain([language.id().to_owned()]);
            let extensions = language.extensions().into_iter().map(|it| format!(".{it}"));
            names.chain(extensions).collect::<Vec<_>>()
        };
        let new = claims(&*entry.language);
        for Entry { language, .. } in &self.0 {
            if let Some(claim) = claims(&**language).iter().find(|claim| new.contains(claim)) {
                let owner = language.id();
                return Err(Error::Invalid(format!("`{claim}` already belongs to {owner}")));
            }
        }
        self.0.push(entry);
        Ok(())
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.0
    }

    pub(crate) fn for_path(&self, path: &str) -> Option<&Entry> {
        let extension = Path::new(path).extension()?.to_str()?.to_lowercase();
        self.0.iter().find(|entry| entry.language.extensions().contains(&extension))
    }

    /// Builds and validates a draft in the language of the brief's path.
    pub async fn write(&self, session: &Session, brief: &Brief) -> Result<Draft, Error> {
        let Some(Entry { language, .. }) = self.for_path(&brief.path) else {
            let path = &brief.path;
            return Err(Error::Invalid(format!("no language has the extension of {path}")));
        };
        let draft = language.generate(session, brief).await?;
        let is_plain = |file: &SourceFile| {
            Path::new(&file.path).components().all(|part| matches!(part, Component::Normal(_)))
        };
        if draft.files.is_empty() || !draft.files.iter().all(is_plain) {
            return Err(Error::Invalid("a draft needs files, all within its own folder".into()));
        }
        if draft.files.iter().map(|file| file.content.len()).sum::<usize>() > MOST_BYTES {
            return Err(Error::Invalid(format!("the draft is larger than {MOST_BYTES} bytes")));
        }
        language.validate(&draft.files, session.deadline()).await?;
        Ok(draft)
    }
}

/// One word that the shell reads as exactly this text, wherever in a command it stands.
pub(super) fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./,:@".contains(c);
    let is_keyword = SHELL_KEYWORDS.split(' ').any(|keyword| keyword == text);
    if !text.is_empty() && text.chars().all(is_plain) && !is_keyword {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bash_reads_any_quoted_word_back_unchanged() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet: Vec<char> = "a='\"\\$`;&|<>(){}*?~#! \né".chars().collect();
        let mut word =
            || (0..random.usize(..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let words: Vec<String> = (0..300).map(|_| word()).collect();
        let line: Vec<String> = words.iter().map(|word| shell_word(word)).collect();
        let folder = tempfile::tempdir().unwrap();
        let mut bash = std::process::Command::new("bash");
        bash.current_dir(&folder).arg("-c").arg(format!("printf '%s\\0' {}", line.join(" ")));
        let printed = String::from_utf8(bash.output().unwrap().stdout).unwrap();
        assert_eq!(printed.split_terminator('\0').collect::<Vec<_>>(), words);
    }
}
