//! Removes the quotes from a shell word. It reads the source text, so that a mistake in the
//! tree-sitter grammar cannot hide shell syntax.

/// One word of a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Word {
    /// The word without its quotes and escapes. Expansions stay as written.
    pub(crate) text: String,
    pub(crate) expansion: Expansion,
}

/// How the shell would expand a word. The variants go from the most predictable to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Expansion {
    None,
    /// It becomes file names, through `*`, `?`, `[` or a leading `~`.
    Paths,
    /// It can become anything, through a variable, a substitution or braces.
    Unknown,
}

impl Word {
    pub(super) fn from_source(source: &str) -> Self {
        let mut word = Self { text: String::new(), expansion: Expansion::None };
        let mut quote = None;
        let mut characters = source.chars().peekable();
        while let Some(character) = characters.next() {
            match (quote, character) {
                (None, '\'' | '"') => quote = Some(character),
                (Some(open), _) if open == character => quote = None,
                (Some('\''), _) => word.text.push(character),
                (_, '\\') => match characters.next() {
                    None | Some('\n') => word.expansion = Expansion::Unknown,
                    Some(next) if quote.is_none() || "$`\"\\".contains(next) => {
                        word.text.push(next)
                    }
                    Some(next) => word.text.extend(['\\', next]),
                },
                (Some(_), '$') if characters.peek() == Some(&'"') => word.text.push('$'),
                (_, '$' | '`') => word.push(character, Expansion::Unknown),
                (Some(_), _) => word.text.push(character),
                (None, _) => word.push(character, unquoted_effect(character, &word.text)),
            }
        }
        if quote.is_some() {
            word.expansion = Expansion::Unknown;
        }
        word
    }

    fn push(&mut self, character: char, effect: Expansion) {
        self.text.push(character);
        self.expansion = self.expansion.max(effect);
    }

    /// The text that the program receives, if the shell leaves it alone.
    pub(crate) fn literal(&self) -> Option<&str> {
        (self.expansion == Expansion::None).then_some(&self.text)
    }

    /// Returns the word and any paths inside it, as in `--file=PATH`, `-fPATH` and `HEAD:PATH`.
    pub(super) fn paths(&self) -> Vec<&str> {
        let text = self.text.as_str();
        let mut paths: Vec<&str> = match text.strip_prefix('-') {
            None => vec![text],
            Some(long) if long.starts_with('-') => Vec::new(),
            Some(short) => {
                let letters = short.bytes().take_while(u8::is_ascii_alphabetic).take(8).count();
                (1..=letters).map(|skipped| &short[skipped..]).collect()
            }
        };
        paths.extend(['=', ':'].map(|mark| text.split_once(mark).map_or("", |(_, rest)| rest)));
        paths.retain(|path| !path.is_empty());
        paths
    }
}

fn unquoted_effect(character: char, before: &str) -> Expansion {
    match character {
        '*' | '?' | '[' => Expansion::Paths,
        '~' if before.is_empty() || before.ends_with(['=', ':']) => Expansion::Paths,
        // A leading `#` starts a comment in Bash, and a leading `=` expands to a program's path in
        // zsh.
        '#' | '=' if before.is_empty() => Expansion::Unknown,
        '{' | '}' | '(' | ')' | '<' | '>' | '|' | '&' | ';' | ' ' => Expansion::Unknown,
        _ if character.is_control() => Expansion::Unknown,
        _ => Expansion::None,
    }
}
