//! What a Bash command line would run, found by parsing it. Nothing is executed or expanded.

mod parse;
mod programs;
#[cfg(test)]
mod tests;
mod word;

pub(crate) use programs::is_listed;
pub(crate) use word::Word;

/// A parsed command line. The lists include what is inside subshells, loops and substitutions.
#[derive(Debug, Default)]
pub(crate) struct Script {
    /// In source order.
    pub(crate) commands: Vec<SimpleCommand>,
    pub(crate) redirects: Vec<Redirect>,
    /// The source of each `$(…)`, backquoted command, `<(…)` and `>(…)`.
    pub(crate) substitutions: Vec<String>,
    /// Whether the text is nothing but simple commands and their redirects, joined by `|`, `&&`,
    /// `||`, `;` or line breaks. If not, as after a syntax error, the lists may be incomplete.
    pub(crate) is_plain: bool,
}

#[derive(Debug, Default)]
pub(crate) struct SimpleCommand {
    /// The `NAME=value` prefixes.
    pub(crate) assignments: Vec<String>,
    /// The program, then its arguments.
    pub(crate) words: Vec<Word>,
}

#[derive(Debug)]
pub(crate) struct Redirect {
    pub(crate) access: Access,
    pub(crate) target: Word,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// No file is touched, as in `2>&1` and `>/dev/null`.
    None,
}

impl Script {
    /// Returns true if the script cannot write or run other code. Unknown syntax counts as unsafe.
    ///
    /// This says nothing of what is read: see [`Script::possible_paths`].
    pub(crate) fn is_read_only(&self) -> bool {
        self.is_plain
            && self.substitutions.is_empty()
            && !self.commands.is_empty()
            && self.commands.iter().all(SimpleCommand::is_read_only)
            && self.redirects.iter().all(Redirect::is_read_only)
    }

    /// Returns every word that could name a file. Most are not files, and patterns are not
    /// expanded.
    pub(crate) fn possible_paths(&self) -> Vec<&str> {
        let arguments = self.commands.iter().flat_map(SimpleCommand::arguments);
        let files = self.redirects.iter().filter(|redirect| redirect.access != Access::None);
        arguments.chain(files.map(|redirect| &redirect.target)).flat_map(Word::paths).collect()
    }
}

impl SimpleCommand {
    /// Returns the program's name, or `None` if the shell would expand it.
    pub(crate) fn program(&self) -> Option<&str> {
        self.words.first()?.literal()
    }

    pub(crate) fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// Returns true if this command only reads. Its redirects are not considered.
    pub(crate) fn is_read_only(&self) -> bool {
        self.assignments.is_empty()
            && self.program().is_some_and(|name| programs::only_reads(name, self.arguments()))
    }
}

impl Redirect {
    fn is_read_only(&self) -> bool {
        match self.access {
            Access::None => true,
            // Bash opens a socket for `/dev/tcp/…`.
            Access::Read => self.target.literal().is_some_and(|path| !path.starts_with("/dev/")),
            Access::Write => false,
        }
    }
}
