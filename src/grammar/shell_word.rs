//! Quotes text for Bash.

const SHELL_KEYWORDS: &str =
    "case coproc do done elif else esac fi for function if in select then time until while";

/// Quotes text so that the shell reads it as one literal word, anywhere in a command.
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
