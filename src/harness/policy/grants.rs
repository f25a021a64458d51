//! What the answer "always" covers of a command.

use super::facts::Facts;
use super::programs::{base_name, is_destructive, runs_others};
use crate::advice::shell::{Access, Script, SimpleCommand, Word, is_listed};
use crate::harness::model::ToolName;

/// The next word of these says what they do.
const WITH_ACTIONS: &str = "apt apt-get aws brew bundle bunx cargo composer docker dotnet gcloud \
    gem gh git go gradle helm just kubectl make mvn npm npx pip pip3 pipx pnpm podman poetry rake \
    rustup systemctl terraform uv uvx yarn";
/// After one of these actions, so does the word after that.
const WITH_TARGETS: &str = "compose dlx exec remote run run-script stash x";

/// Returns what the answer "always" would cover: the prefixes of a command, or else the tool.
pub(crate) fn covered_by_always(facts: &Facts) -> Vec<String> {
    if facts.tool == ToolName::Shell { prefixes(facts) } else { vec![facts.tool.to_string()] }
}

/// Returns the prefix of each stage that does more than read. If no prefix describes the command
/// well enough, only the exact command is covered.
fn prefixes(facts: &Facts) -> Vec<String> {
    let script = Script::parse(&facts.command);
    let is_ordinary = script.is_plain
        && script.redirects.iter().all(|redirect| redirect.access != Access::Write)
        && !(facts.outside_root || facts.touches_sensitive);
    let stages = script.commands.iter().filter(|command| !command.is_read_only());
    let prefixes: Option<Vec<_>> = stages.map(prefix).collect();
    match prefixes {
        Some(mut prefixes) if is_ordinary && !prefixes.is_empty() => {
            prefixes.dedup();
            prefixes
        }
        _ => vec![facts.command.clone()],
    }
}

fn prefix(command: &SimpleCommand) -> Option<String> {
    let words: Vec<_> = command.words.iter().map(Word::literal).collect::<Option<_>>()?;
    if words.is_empty() || !command.assignments.is_empty() {
        return None;
    }
    let mut length = 1;
    if is_listed(WITH_ACTIONS, base_name(words[0])) {
        length += 1 + usize::from(words.get(1).is_some_and(|it| is_listed(WITH_TARGETS, it)));
    }
    let start = words.get(..length).filter(|start| !start.iter().any(|it| it.starts_with('-')));
    match start {
        Some(start) if !is_destructive(&words) && !runs_others(words[0]) => {
            shlex::try_join(start.iter().copied()).ok().map(|start| start + " …")
        }
        _ => shlex::try_join(words).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::model::Effect;

    #[test]
    fn a_prefix_ends_where_the_command_has_said_what_it_does() {
        for (command, expected) in [
            ("touch a b", "touch …"),
            ("git add a && git status | head", "git add …"),
            ("npm run build -- --watch; mkdir x", "npm run build …, mkdir …"),
            ("git -C a commit", "git -C a commit"),
            ("git push --force", "git push --force"),
            ("rm -rf node_modules", "rm -rf node_modules"),
            ("python3.12 a.py", "python3.12 a.py"),
            ("env rm a", "env rm a"),
            ("touch $(rm a)", "touch $(rm a)"),
            ("A=1 touch a", "A=1 touch a"),
            ("touch a > b", "touch a > b"),
        ] {
            let facts =
                Facts { command: command.into(), ..Facts::new(ToolName::Shell, Effect::Exec) };
            assert_eq!(prefixes(&facts).join(", "), expected);
        }
    }
}
