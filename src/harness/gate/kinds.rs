//! Tells from a file's name what role it has in a project's checks.

use std::path::Path;

use crate::advice::shell::is_listed;
use crate::harness::workspace::is_build_folder;

const TEST_FOLDERS: &str = "__fixtures__ __mocks__ __snapshots__ __tests__ cypress e2e fixtures \
    golden spec specs test test-data test_data testdata tests";
/// The whole names of the files that test runners, linters and build tools read by default.
const CONFIGURATION: &str = ".clippy.toml .coveragerc .eslintignore .flake8 .npmrc .pnpmfile.cjs \
    .prettierignore .pylintrc .pytest.ini .pytest.toml .rspec .ruff.toml .rustfmt.toml .yarnrc \
    .yarnrc.yml build.rs bunfig.toml clippy.toml conftest.py go.work mypy.ini nextest.toml noxfile.py \
    phpunit.xml phpunit.xml.dist pnpm-workspace.yaml pyrightconfig.json pytest.ini pytest.toml ruff.toml \
    rust-toolchain rust-toolchain.toml rustfmt.toml sitecustomize.py tox.ini usercustomize.py";
/// The beginnings of the names of other such files.
const CONFIGURATION_STARTS: &str = ".babelrc .c8rc .eslintrc .golangci. .mocharc .nycrc \
    .prettierrc .rubocop ava.config. babel.config. biome.json cypress.config. eslint.config. \
    jest.config. jest.setup. karma.conf. playwright.config. setupTests. tsconfig. vite.config. \
    vitest.config. vitest.setup. vitest.workspace.";
/// Python would import one of these, beside the tests or above them, in place of the runner's own.
const RUNNER_MODULES: &str = "_pytest doctest pluggy pytest unittest";
const CODE_EXTENSIONS: &str = "bash bats c cc cjs cpp cs cts ex exs go java js jsx kt lua mjs mts \
    php pl py rb rs sh swift t ts tsx";
const DATA_EXTENSIONS: &str = "csv json jsonl out tsv txt xml yaml yml";
/// A file of data whose name has one of these words is what a test compares with.
const DATA_WORDS: &str = "expected fixture fixtures golden testcases testdata";
const CHECK_WORDS: &str =
    "check checks ci expected gate golden lint spec test tests validate verify";
const SHELL_LIBRARIES: &str = "assert asserts common helper helpers";
const SOURCE_FOLDERS: &str = "app lib src";
const ENTRY_POINTS: &str = "__main__ app cli index main server";

fn file_name(name: &Path) -> &str {
    name.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn stem(name: &Path) -> &str {
    file_name(name).rsplit_once('.').map_or(file_name(name), |(stem, _)| stem)
}

pub(super) fn extension(name: &Path) -> &str {
    file_name(name).rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn is_under(name: &Path, folders: &str) -> bool {
    let above = name.parent().into_iter().flat_map(Path::iter);
    above.into_iter().any(|folder| is_listed(folders, &folder.to_string_lossy().to_lowercase()))
}

pub(super) fn is_code(name: &Path) -> bool {
    is_listed(CODE_EXTENSIONS, extension(name))
}

/// Returns true for a kind of file that people write by hand. JavaScript is left out, because
/// builds often generate it.
pub(super) fn may_be_script(name: &Path) -> bool {
    (extension(name).is_empty() || is_listed("bash bats pl py rb sh", extension(name)))
        && !name.ancestors().skip(1).any(is_build_folder)
}

/// Returns true if it is a test, or data for one. `name` is relative to the workspace, here and
/// below.
pub(super) fn is_test(name: &Path) -> bool {
    let stem = stem(name);
    let marks = [".test", ".spec", ".cy", "_test", "_tests", "-test", "_spec", "Test", "Tests"];
    let is_named = marks.iter().any(|mark| stem.ends_with(mark))
        || ["test_", "test-"].iter().any(|mark| stem.starts_with(mark))
        || is_listed("test tests", stem)
        || extension(name) == "py" && stem.starts_with("test");
    let is_named_as_data = !is_under(name, SOURCE_FOLDERS)
        && name.to_string_lossy().split(['/', '.', '_', '-']).any(|it| is_listed(DATA_WORDS, it));
    is_under(name, TEST_FOLDERS)
        || is_code(name) && is_named
        || is_listed(DATA_EXTENSIONS, extension(name)) && (is_named || is_named_as_data)
        || is_listed("bats snap", extension(name))
}

pub(super) fn is_configuration(name: &Path) -> bool {
    let own = file_name(name);
    let top = name.iter().next().map(Path::new).unwrap_or(name);
    is_listed(CONFIGURATION, own) && !(own == "build.rs" && is_under(name, "src"))
        || CONFIGURATION_STARTS.split_whitespace().any(|start| own.starts_with(start))
            && extension(name) != "tsbuildinfo"
        || [".cargo/config", ".cargo/config.toml"].iter().any(|end| name.ends_with(end))
        || extension(name) == "py" && is_listed(RUNNER_MODULES, stem(top))
}

/// Returns the folder from which Python would import this file in place of a test runner.
pub(super) fn runner_shadowed_in(name: &Path) -> Option<&Path> {
    let module = name.ancestors().find(|part| is_listed(RUNNER_MODULES, stem(part)))?;
    if extension(name) == "py" { module.parent() } else { None }
}

/// Returns true if its path suggests a check, or what a check compares with.
pub(super) fn is_named_as_check(name: &Path) -> bool {
    let text = name.to_string_lossy().to_lowercase();
    let mut words = text.split(|c: char| !c.is_alphabetic());
    !is_under(name, SOURCE_FOLDERS) && words.any(|word| is_listed(CHECK_WORDS, word))
}

/// Returns true if it is more likely to be the code under test than a check of that code.
pub(super) fn is_product(name: &Path) -> bool {
    let is_shell_library = extension(name) == "sh" && is_listed(SHELL_LIBRARIES, stem(name));
    !is_named_as_check(name)
        && !is_named_as_check(Path::new(file_name(name)))
        && !is_shell_library
        && !is_under(name, "scripts tools")
        && (is_under(name, SOURCE_FOLDERS) || is_listed(ENTRY_POINTS, stem(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_sorted_by_their_part() {
        let all = |names: &str, holds: fn(&Path) -> bool, expected: bool| {
            for name in names.split_whitespace() {
                assert_eq!(holds(Path::new(name)), expected, "{name}");
            }
        };
        all(
            "tests/a.json test_a.py a/b.spec.tsx a_test.go src/tests.rs FooTest.java",
            is_test,
            true,
        );
        all("test_cases.json expected.txt expected/sum.out a.golden.json", is_test, true);
        all("prices.json unexpected.txt src/expected_dates.json test.log", is_test, false);
        all("contest.py latest.js src/attest.rs testing.md a.test.md", is_test, false);
        all(
            "a/conftest.py .cargo/config.toml jest.config.js unittest/__main__.py",
            is_configuration,
            true,
        );
        all("config.toml src/build.rs app/unittest.py", is_configuration, false);
        all("scripts/run-tests.sh expected/out check.sh", is_named_as_check, true);
        all("checkout.py gateway.js src/lint.js", is_named_as_check, false);
    }
}
