//! Skills: folders with a `SKILL.md`, and Jev's advice on which of them a task needs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::event::{DecidedBy, Decision};
use super::run::Run;
use super::sensitivity::Tier;
use crate::jev::{Question, Questions};
use crate::support::files;
use crate::support::text::{fold_spaces, shorten};

const FOLDERS: [&str; 3] = [".agents/skills", ".claude/skills", "skills"];
const LARGEST_FILE: u64 = 256 << 10;
const MOST_SKILLS: usize = 254;

pub(super) struct Skill {
    pub(super) name: String,
    pub(super) description: String,
    /// False for a skill that only the person may call up.
    pub(super) is_for_model: bool,
    folder: PathBuf,
    body: String,
}

impl Skill {
    fn parse(folder: PathBuf, text: &str) -> Option<Self> {
        let text = text.replace("\r\n", "\n");
        let (header, body) = text.strip_prefix("---\n")?.split_once("\n---")?;
        let field = |name: &str| {
            let mut lines = header.lines();
            let first = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
            let rest: Vec<_> = lines.take_while(|line| line.starts_with(' ')).collect();
            let first = first.trim().trim_start_matches(['>', '|', '-']);
            Some(
                fold_spaces(&format!("{first} {}", rest.join(" ")))
                    .trim_matches(['"', '\''])
                    .to_owned(),
            )
        };
        Some(Self {
            name: field("name").or(Some(folder.file_name()?.to_string_lossy().into_owned()))?,
            description: shorten(&field("description")?, 240),
            is_for_model: field("disable-model-invocation").as_deref() != Some("true"),
            body: body.trim().to_owned(),
            folder,
        })
    }

    pub(super) fn text(&self) -> String {
        format!(
            "Skill {} (its files are in {}):\n\n{}",
            self.name,
            self.folder.display(),
            self.body
        )
    }
}

/// The project's skills, then the user's. The first of a name wins.
pub(super) fn discover(root: &Path, home: &Path) -> Vec<Skill> {
    let in_project = FOLDERS.iter().map(|folder| (root.join(folder), true));
    let mut skills: Vec<Skill> = Vec::new();
    for (parent, is_projects) in in_project.chain([(home.join("skills"), false)]) {
        let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
        folders.sort();
        for folder in folders {
            let file = folder.join("SKILL.md").canonicalize().ok();
            let file =
                file.filter(|file| file.is_file() && (!is_projects || file.starts_with(root)));
            let text = file.and_then(|file| files::read_text(&file, LARGEST_FILE).ok());
            let skill = text.and_then(|text| Skill::parse(folder, &text));
            skills
                .extend(skill.filter(|skill| skills.iter().all(|known| known.name != skill.name)));
        }
    }
    skills.truncate(MOST_SKILLS);
    skills
}

pub(super) fn named<'a>(skills: &'a [Skill], name: &str) -> Result<&'a Skill> {
    skills.iter().find(|skill| skill.name == name).with_context(|| {
        let names: Vec<_> = skills.iter().map(|skill| skill.name.as_str()).collect();
        match names.is_empty() {
            true => format!("no skill {name}; none is installed"),
            false => format!("no skill {name}; there are {}", names.join(", ")),
        }
    })
}

/// What to tell the model about skills for this run. The person's own choice is final.
pub(super) async fn select(run: &Run) -> Result<String> {
    let goal = run.goal();
    match goal.strip_prefix("/skill:").and_then(|rest| rest.split_whitespace().next()) {
        Some(name) => {
            Ok(format!("The user chose this skill.\n{}", named(&run.core.skills, name)?.text()))
        }
        None => Ok(suggest(run, &goal).await.unwrap_or_default()),
    }
}

async fn suggest(run: &Run, goal: &str) -> Option<String> {
    let skills: Vec<_> = run.core.skills.iter().filter(|skill| skill.is_for_model).collect();
    if skills.is_empty() {
        return None;
    }
    let roster: Vec<_> = skills.iter().map(|s| (s.name.clone(), s.description.clone())).collect();
    let request = shorten(goal, 2_000);
    let state = json!({"request": request, "skills": roster});
    let questions = Questions::new()
        .with("skill.needed", Question::noul("Would one of `skills` help to carry out `request`?"))
        .with("skill", Question::choice("Which skill best fits `request`?", roster));
    let first = run.advise("skills", Tier::Standard, state, questions).await?;
    if first.noul("skill.needed").ok()? < 0.6 {
        first.record(run, Decision::new("skill", "none", DecidedBy::Jev));
        return None;
    }
    let ranked = first.choice("skill").ok()?.ranked().into_iter().take(3);
    let shortlist: Vec<_> =
        ranked.filter_map(|(name, _)| named(&run.core.skills, name).ok()).collect();
    let bodies: Vec<_> = shortlist.iter().map(|skill| shorten(&skill.body, 6_000)).collect();
    let questions = (0..shortlist.len()).map(|index| {
        let question = format!("Do the instructions in `skills[{index}]` apply to `request`?");
        (format!("skill.{index}"), Question::noul(question))
    });
    let state = json!({"request": request, "skills": bodies});
    let second = run.advise("skills", Tier::Standard, state, questions.collect()).await?;
    let fits = |index: &usize| second.noul(&format!("skill.{index}")).is_ok_and(|fit| fit >= 0.75);
    let kept = (0..shortlist.len()).filter(fits).take(2);
    let names = kept.map(|index| shortlist[index].name.as_str()).collect::<Vec<_>>().join(", ");
    let choice = if names.is_empty() { "none" } else { &names };
    let applies = second.record(run, Decision::new("skill", choice, DecidedBy::Jev));
    (applies && !names.is_empty())
        .then(|| format!("Jev suggests these skills; load one with `skill` if it fits: {names}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_may_fold_its_description_and_omit_its_name() {
        let text = "---\r\ndescription: >-\r\n  Ships a\r\n  release\r\ndisable-model-invocation: true\r\n---\r\nTag it.";
        let skill = Skill::parse("skills/ship".into(), text).unwrap();
        assert_eq!(
            [skill.name, skill.description, skill.body],
            ["ship", "Ships a release", "Tag it."]
        );
        assert!(!skill.is_for_model);
    }
}
