//! The languages that can be written, by file extension.

use std::fmt;
use std::path::{Component, Path};
use std::sync::Arc;

use super::bash::Bash;
use super::dialect::Dialect;
use super::write::DialectLanguage;
use super::{Brief, Draft, Language, SourceFile};
use crate::program::{Error, Session};

const MAX_BYTES: usize = 256 << 10;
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
            language: Arc::new(DialectLanguage(Arc::new(dialect))),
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
        if draft.files.iter().map(|file| file.content.len()).sum::<usize>() > MAX_BYTES {
            return Err(Error::Invalid(format!("the draft is larger than {MAX_BYTES} bytes")));
        }
        language.validate(&draft.files, session.deadline()).await?;
        Ok(draft)
    }
}
