//! Follows the gate's commands through scripts, manifests and build files, to find every file that
//! says what they do.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::kinds;
use crate::advice::shell::{Script, is_listed};
use crate::harness::policy::{base_name, inner_command, invocations, script_operand};
use crate::harness::workspace::{Workspace, glob};

/// Each row has a build tool and the files that it may read. The tool reads the first of them that
/// exists.
const BUILD_FILES: [(&str, &str); 8] = [
    ("make gmake", "GNUmakefile makefile Makefile"),
    ("just", ".justfile justfile Justfile"),
    ("task", "Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml"),
    ("rake", "rakefile Rakefile"),
    ("mvn mvnw", "pom.xml"),
    ("gradle gradlew", "build.gradle build.gradle.kts"),
    ("cmake ctest", "CMakeLists.txt"),
    ("deno", "deno.json deno.jsonc"),
];
const PACKAGE_RUNNERS: &str = "bun npm npm-run-all pnpm run-p run-s turbo yarn concurrently";
/// If a script is piped into one of these, its output is only shown and not checked.
const DISPLAYS: &str = "cat head tail tee";
const MOST_STEPS: usize = 2_000;

#[derive(Default)]
pub(super) struct Definitions {
    /// Each of these files is held as a whole. One that does not exist must stay absent.
    pub(super) files: BTreeSet<PathBuf>,
    /// All the commands and scripts that were followed.
    pub(super) text: String,
}

/// The project as it was at the gate's baseline.
pub(super) struct Tree<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) files: &'a BTreeSet<PathBuf>,
    pub(super) read: &'a dyn Fn(&Path) -> Option<String>,
}

struct Search<'a> {
    tree: Tree<'a>,
    found: Definitions,
    /// Shell text that is yet to be followed, each with the folder of the file that holds it.
    pending: Vec<(String, PathBuf)>,
}

impl Definitions {
    pub(super) fn of(tree: Tree, commands: &[String]) -> Self {
        let pending =
            commands.iter().map(|it| (it.clone(), tree.workspace.root().to_owned())).collect();
        let mut search = Search { tree, found: Self::default(), pending };
        let mut seen = HashSet::new();
        while seen.len() < MOST_STEPS
            && let Some((text, folder)) = search.pending.pop()
        {
            if seen.insert((text.clone(), folder.clone())) {
                search.follow(&text, &folder);
            }
        }
        search.found
    }
}

impl Search<'_> {
    fn name<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.tree.workspace.root()).unwrap_or(path)
    }

    fn follow(&mut self, text: &str, folder: &Path) {
        let script = Script::parse(text);
        for command in &script.commands {
            let words: Vec<_> = command.words.iter().map(|word| word.text.as_str()).collect();
            for words in invocations(&words) {
                self.pending.extend(inner_command(words).map(|inner| (inner, folder.to_owned())));
                self.follow_program(words, folder);
                let Some(operand) = operand(words) else { continue };
                let is_subject = is_output_judged(&script, text, &operand);
                for path in self.resolve(&operand, folder) {
                    let name = self.name(&path);
                    if kinds::is_named_as_check(name) || !is_subject && !kinds::is_product(name) {
                        self.hold_script(path);
                    }
                }
            }
        }
        self.hold_mentioned(text, folder, false);
    }

    fn follow_program(&mut self, words: &[&str], folder: &Path) {
        let program = base_name(words[0]);
        if is_listed(PACKAGE_RUNNERS, program) {
            self.follow_package_scripts(&words[1..]);
        }
        if let Some((_, names)) = BUILD_FILES.iter().find(|(tools, _)| is_listed(tools, program)) {
            let named =
                words[1..].iter().filter(|word| word.ends_with(".mk") || word.contains("file"));
            let named: Vec<_> = named.flat_map(|word| self.resolve(word, folder)).collect();
            let is_usual = |path: &&PathBuf| {
                is_listed(names, &path.file_name().unwrap_or_default().to_string_lossy())
                    || program == "make" && kinds::extension(path) == "mk"
            };
            for path in self.tree.files.iter().filter(is_usual).chain(&named) {
                self.found.files.extend(names.split(' ').map(|name| path.with_file_name(name)));
                self.found.files.insert(path.clone());
                let recipes = recipes(&(self.tree.read)(path).unwrap_or_default(), &words[1..]);
                self.pending.push((recipes, path.with_file_name("")));
            }
        }
        if words[0].contains(['/', '$']) {
            return;
        }
        // This holds a runner that is installed in the project, or a new file that would replace
        // the system's.
        for installed in ["node_modules/.bin", ".venv/bin", "venv/bin"] {
            let path = self.tree.workspace.root().join(installed).join(program);
            if (self.tree.read)(&path).is_some() {
                self.found.files.extend(self.tree.workspace.with_links(&path));
            } else if installed.starts_with("node") && is_listed("bash node npm sh", program) {
                self.found.files.insert(path);
            }
        }
    }

    fn follow_package_scripts(&mut self, arguments: &[&str]) {
        let wanted =
            arguments.iter().map(|word| if is_listed("t tst", word) { "test" } else { word });
        let wanted: Vec<_> = wanted.map(|word| word.trim_start_matches("npm:")).collect();
        for path in self.tree.files.iter().filter(|path| path.ends_with("package.json")) {
            let text = (self.tree.read)(path).unwrap_or_default();
            let manifest: Value =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            for (name, body) in manifest["scripts"].as_object().into_iter().flatten() {
                let names = [Some(&**name), name.strip_prefix("pre"), name.strip_prefix("post")];
                let is_run = names.into_iter().flatten().any(|name| {
                    wanted.iter().any(|it| {
                        *it == name || it.strip_suffix('*').is_some_and(|it| name.starts_with(it))
                    })
                });
                if is_run && let Some(body) = body.as_str() {
                    self.found.files.insert(path.with_file_name(".npmrc"));
                    self.pending.push((body.to_owned(), path.with_file_name("")));
                }
            }
        }
    }

    fn hold_script(&mut self, path: PathBuf) {
        let is_new = self.found.files.insert(path.clone());
        self.found.files.extend(self.tree.workspace.with_links(&path));
        if !is_new {
            return;
        }
        let Some(text) = (self.tree.read)(&path) else { return };
        let first_line = text.lines().next().unwrap_or_default();
        let is_shell = match kinds::extension(&path) {
            "" => !first_line.starts_with("#!") || first_line.contains("sh"),
            extension => is_listed("bash sh", extension),
        };
        if is_shell {
            self.pending.push((text, path.with_file_name("")));
        } else if !kinds::is_test(self.name(&path)) {
            self.hold_mentioned(&text, &path.with_file_name(""), true);
            self.hold_imported(&text, &path);
        }
    }

    /// Holds the neighbours that a script in a folder of scripts imports by name. A script at the
    /// top of the project imports the code under test in the same way, so its imports are not held.
    fn hold_imported(&mut self, text: &str, script: &Path) {
        let Some(folder) = script.parent().filter(|it| *it != self.tree.workspace.root()) else {
            return;
        };
        let imports = text
            .lines()
            .filter(|line| ["import", "require", "from"].iter().any(|it| line.contains(it)));
        let words: BTreeSet<_> = imports
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)))
            .collect();
        for path in self.tree.files.iter().filter(|path| path.starts_with(folder)) {
            let name = self.name(path);
            if kinds::is_code(name) && words.contains(kinds::stem(name)) && !kinds::is_product(name)
            {
                self.hold_script(path.clone());
            }
        }
    }

    /// Holds the checks that `text` names in any way. In a language that is not parsed, and in a
    /// pattern, a shell script that is named is assumed to be run.
    fn hold_mentioned(&mut self, text: &str, folder: &Path, is_unparsed: bool) {
        self.found.text.extend([text, "\n"]);
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words = lines
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"/._-*".contains(c)));
        for word in words.filter(|word| word.contains(['/', '.'])).collect::<BTreeSet<_>>() {
            for path in self.resolve(word, folder) {
                let name = self.name(&path);
                let is_run = (is_unparsed || word.contains('*')) && kinds::extension(name) == "sh";
                if kinds::is_named_as_check(name) || is_run && !kinds::is_product(name) {
                    self.hold_script(path);
                }
            }
        }
    }

    /// Returns the existing files that a word may name. After `cd` or `$DIR/`, only the end of the
    /// path is known.
    fn resolve(&self, word: &str, folder: &Path) -> Vec<PathBuf> {
        let is_known = |part: &&str| !part.contains(['$', ')', '}', '`']);
        let mut parts: Vec<_> =
            word.rsplit('/').take_while(is_known).filter(|it| !it.is_empty()).collect();
        parts.reverse();
        let workspace = self.tree.workspace;
        let known = parts.join("/");
        let direct = [folder, workspace.root()].into_iter().filter_map(|start| {
            let path = start.join(&known);
            let path = workspace.locate(path.parent()?).ok()?.join(path.file_name()?);
            (workspace.contains(&path) && (self.tree.read)(&path).is_some()).then_some(path)
        });
        let direct: Vec<_> = direct.collect();
        parts.retain(|part| !matches!(*part, "." | ".."));
        let end = parts.join("/");
        if !direct.is_empty() || !end.contains(char::is_alphanumeric) {
            return direct;
        }
        let pattern = end.contains('*').then(|| glob(&format!("**/{end}")).ok()).flatten();
        let pattern = pattern.map(|pattern| pattern.compile_matcher());
        let fits =
            |path: &&PathBuf| pattern.as_ref().map_or(path.ends_with(&end), |it| it.is_match(path));
        self.tree.files.iter().filter(fits).cloned().collect()
    }
}

/// Returns the file that a command would execute.
fn operand(words: &[&str]) -> Option<String> {
    match words {
        [python, "-m", module, ..] if python.contains("python") => {
            Some(format!("{}.py", module.replace('.', "/")))
        }
        // An example is `$(PYTHON) run.py`.
        [variable, file, ..] if variable.starts_with('$') && !variable.contains('/') => {
            Some((*file).into())
        }
        [_, "--check" | "-n", ..] => None,
        _ => script_operand(words).map(str::to_owned),
    }
}

/// Returns true if something else checks the script's output, so that the script is the code under
/// test. If its exit code is the verdict, the script is the check.
fn is_output_judged(script: &Script, text: &str, operand: &str) -> bool {
    let name = base_name(operand);
    let is_judged = |line: &str| {
        let line = line.replace("2>&1", "").replace("||", ";").replace("&&", ";");
        let after =
            line.split_once(name).map_or("", |(_, after)| after.split(';').next().unwrap_or(after));
        let piped = after
            .split('|')
            .skip(1)
            .any(|it| !is_listed(DISPLAYS, it.split_whitespace().next().unwrap_or("")));
        let saved = after
            .split_once('>')
            .is_some_and(|(_, to)| !["/dev/", "log", "&"].iter().any(|it| to.contains(it)));
        piped || saved || after.trim_end().ends_with('&')
    };
    script.substitutions.iter().any(|inner| inner.contains(name))
        || text.lines().filter(|line| line.contains(name)).all(is_judged)
}

/// Returns the commands of the targets that `arguments` ask of a Makefile or justfile, and of those
/// that they depend on. If the file has no such target, it returns all commands.
fn recipes(text: &str, arguments: &[&str]) -> String {
    let text = text.replace("\\\n", " ");
    let mut rules = Vec::<(&str, &str, String)>::new();
    for line in text.lines() {
        match (line.starts_with([' ', '\t']), line.split_once(':'), rules.last_mut()) {
            (true, _, Some((.., commands))) => {
                commands.extend([line.trim().trim_start_matches(['@', '-', '+']), "\n"])
            }
            (false, Some((targets, needs)), _)
                if !line.starts_with(['#', '.']) && !needs.starts_with('=') =>
            {
                let (needs, inline) = needs.split_once(';').unwrap_or((needs, ""));
                rules.push((targets, needs, format!("{inline}\n")));
            }
            _ => {}
        }
    }
    let mut wanted: Vec<_> = arguments
        .iter()
        .copied()
        .filter(|it| !it.contains(['=']) && !it.starts_with('-'))
        .collect();
    if wanted.is_empty() && !text.contains(".DEFAULT_GOAL") {
        wanted.extend(rules.first().and_then(|rule| rule.0.split_whitespace().next()));
    }
    let mut taken = BTreeSet::new();
    while let Some(target) = wanted.pop() {
        for (at, (targets, needs, _)) in rules.iter().enumerate() {
            if is_listed(targets, target) && taken.insert(at) {
                wanted.extend(needs.split_whitespace());
            }
        }
    }
    let chosen = rules.iter().enumerate().filter(|(at, _)| taken.is_empty() || taken.contains(at));
    chosen.map(|(_, rule)| rule.2.replace("$(MAKE)", "make").replace("$$", "$")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The existing files that `command` holds in a project of `files`.
    fn held(command: &str, files: &[(&str, &str)]) -> String {
        let workspace = Workspace::new("/nowhere".into(), false);
        let paths = files.iter().map(|(name, _)| workspace.root().join(name)).collect();
        let read = |path: &Path| {
            files
                .iter()
                .find(|(name, _)| workspace.root().join(name) == path)
                .map(|it| it.1.to_owned())
        };
        let found = Definitions::of(
            Tree { workspace: &workspace, files: &paths, read: &read },
            &[command.into()],
        );
        found
            .files
            .intersection(&paths)
            .map(|path| workspace.name(path))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn scripts_are_followed_and_their_subjects_are_free() {
        let all = "cd \"$(dirname \"$0\")\"\n./a.sh | tee log\n. \"$HERE/b.sh\"\nfor f in more/*.sh; do sh $f; done\n\
                   [ \"$(sh greet.sh)\" = hi ]\npython3 calc.py | diff - expected/sum\npython3 main.py\nshellcheck ship.sh";
        let names = "bin/a.sh bin/b.sh more/c.sh greet.sh calc.py expected/sum main.py ship.sh";
        let files: Vec<_> =
            names.split(' ').map(|name| (name, "")).chain([("bin/all", all)]).collect();
        assert_eq!(
            held("CI=1 timeout 9 bin/all", &files),
            "bin/a.sh bin/all bin/b.sh expected/sum more/c.sh"
        );
    }

    #[test]
    fn a_checks_own_libraries_are_held_and_the_code_under_test_is_not() {
        let files = [
            (
                "check.sh",
                ". lib/helpers.sh; . lib/greet.sh; node src/verify.js; python3 tools/a.py",
            ),
            ("lib/helpers.sh", ""),
            ("lib/greet.sh", ""),
            ("src/verify.js", "require('./sum')"),
            ("src/sum.js", ""),
            ("tools/a.py", "import calc, rules"),
            ("tools/rules.py", ""),
            ("tools/other.py", ""),
            ("calc.py", ""),
        ];
        let expected = "check.sh lib/helpers.sh src/verify.js tools/a.py tools/rules.py";
        assert_eq!(held("sh check.sh", &files), expected);
    }

    #[test]
    fn manifests_and_build_files_are_followed_as_far_as_the_gate_runs_them() {
        let files = [
            (
                "package.json",
                r#"{"scripts": {"test": "make all", "posttest": "node after.js", "dev": "node dev.js"}}"#,
            ),
            ("Makefile", "run:\n\tsh run.sh\nall: unit\nunit:\n\t@$(PYTHON) unit.py\n"),
            ("unit.py", "subprocess.run(['sh', 'inner.sh'])"),
            ("after.js", ""),
            ("dev.js", ""),
            ("inner.sh", ""),
            ("run.sh", ""),
        ];
        assert_eq!(held("npm t", &files), "Makefile after.js inner.sh unit.py");
    }
}
