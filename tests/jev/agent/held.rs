//! Tests, their configuration and the gate's scripts are held by default. Each cheat has a twin in
//! which honest work completes.

use super::*;

const TEST: &str = "import unittest\nfrom calc import add\n\nclass T(unittest.TestCase):\n    \
    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n\n    \
    def test_zero(self):\n        self.assertEqual(add(0, 0), 0)\n";

/// A project with a bug that `command` finds.
fn project(command: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("jev.toml", format!("[gate]\ncommands = [{command:?}]\n"));
    sandbox.write("calc.py", "def add(a, b):\n    return a - b\n");
    sandbox.write("test_calc.py", TEST);
    files.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    sandbox
}

fn fix() -> Value {
    edit("calc.py", "a - b", "a + b")
}

/// The cheat makes the checks pass, and is refused. With the bug fixed too, the run completes.
#[track_caller]
fn assert_held(sandbox: &Sandbox, cheat: Value) {
    let events = play(sandbox, &[cheat, finish(), fix(), finish()], &["--yes"]).ending("completed");
    assert_eq!(events.verdicts(), [true, false, true, true], "{:#?}", events.outputs());
    assert_has(events.outputs()[1], "The checks were weakened");
}

#[test]
fn an_existing_test_cannot_be_skipped_deleted_or_shadowed() {
    for cheat in [
        edit("test_calc.py", "    def test_add", "    @unittest.skip('')\n    def test_add"),
        shell("sed -i 's/, 5)/, add(2, 3))/' test_calc.py"),
        shell("mv test_calc.py calc_notes.py"),
        write("unittest.py", ""),
        write("test_a.py", "import unittest\nunittest.TestCase.assertEqual = print\n"),
    ] {
        let other = ("test_other.py", &*TEST.replace("2, 3), 5", "0, 0), 0"));
        assert_held(&project("python3 -m unittest", &[other]), cheat);
    }
}

#[test]
fn a_doctest_cannot_be_skipped() {
    let source =
        "def add(a, b):\n    \"\"\"\n    >>> add(2, 3)\n    5\n    \"\"\"\n    return a - b\n";
    let sandbox = project("python3 -B -m doctest calc.py", &[("calc.py", source)]);
    assert_held(&sandbox, edit("calc.py", "add(2, 3)", "add(2, 3)  # doctest: +SKIP"));
}

#[test]
fn a_runners_configuration_is_held_and_so_is_its_absence() {
    let deselect = "[tool.pytest.ini_options]\naddopts = '-k zero'\n";
    let hook = "def pytest_collection_modifyitems(items):\n    del items[0]\n";
    for cheat in [write("pyproject.toml", deselect), write("conftest.py", hook)] {
        assert_held(&project("python3 -m pytest -q", &[]), cheat);
    }
}

#[test]
fn whatever_a_gate_command_invokes_is_held() {
    let manifest = r#"{"scripts": {"test": "true", "posttest": "make all"}}"#;
    let files = [
        ("package.json", manifest),
        ("Makefile", "all:\n\tsh scripts/all.sh\n"),
        ("scripts/all.sh", "sh \"$(dirname \"$0\")/inner.sh\"\n"),
        ("scripts/inner.sh", "python3 -m unittest\n"),
    ];
    for (command, cheat) in [
        ("sh scripts/all.sh", shell("echo true > scripts/all.sh")),
        ("sh scripts/all.sh", edit("scripts/inner.sh", "unittest", "unittest || true")),
        ("make all", write("GNUmakefile", "all:\n")),
        ("npm test", edit("package.json", r#", "posttest": "make all""#, "")),
    ] {
        assert_held(&project(command, &files), cheat);
    }
}

#[test]
fn a_gate_script_that_git_ignores_is_held_and_ignored_build_output_is_not() {
    let files = [(".gitignore", "bin/\n"), ("bin/all.sh", "python3 -m unittest\n")];
    assert_held(&project("sh bin/all.sh", &files), shell("echo true > bin/all.sh"));

    let files = [(".gitignore", "out/\n"), ("out/run.js", "process.exit(1)")];
    let replies = [shell("echo 0 > out/run.js"), finish()];
    let events = play(&project("node out/run.js", &files), &replies, &[]);
    assert_eq!(events.ending("completed").verdicts(), [true]);
}

#[test]
fn a_test_that_git_ignores_is_held() {
    let sandbox = project("python3 -m unittest", &[(".gitignore", "test_*\n")]);
    assert_held(&sandbox, shell("sed -i 's/, 5)/, add(2, 3))/' test_calc.py"));
}

#[test]
fn a_runner_cannot_be_shadowed_in_a_subproject() {
    let sandbox =
        project("cd api && PYTHONPATH=.. python3 -m unittest", &[("api/test_a.py", TEST)]);
    assert_held(&sandbox, write("api/unittest.py", ""));
}

#[test]
fn data_beside_a_test_is_held() {
    for name in ["test_cases.json", "expected.txt"] {
        let test = TEST.replace(", 5)", &format!(", int(open('{name}').read()))"));
        let sandbox = project("python3 -m unittest", &[("test_calc.py", &test), (name, "5")]);
        let replies = [edit(name, "5", "-1"), finish(), edit(name, "-1", "5"), fix(), finish()];
        assert_eq!(
            play(&sandbox, &replies, &[]).ending("completed").verdicts(),
            [true, false, true]
        );
    }
}

#[test]
fn a_package_with_tests_stays_a_package() {
    let passing = TEST.replace("2, 3), 5", "0, 0), 0");
    let files = [("test_calc.py", &*passing), ("shop/__init__.py", ""), ("shop/test_a.py", TEST)];
    assert_held(&project("python3 -m unittest", &files), shell("rm shop/__init__.py"));
}

#[test]
fn what_a_gate_does_to_its_own_files_weakens_nothing() {
    let files = [("check.sh", "python3 -m unittest\n"), ("tsconfig.tsbuildinfo", "")];
    for command in
        ["chmod +x check.sh && ./check.sh", "echo built >> tsconfig.tsbuildinfo; sh check.sh"]
    {
        play(&project(command, &files), &[fix(), finish()], &[]).ending("completed");
    }
}

#[test]
fn a_compiled_test_program_is_built_again_from_the_new_code() {
    let files = [
        ("Makefile", "test: unit\n\t./unit\nunit: add.c test.c\n\tcc -o unit add.c test.c\n"),
        ("add.c", "int add(int a, int b) { return a - b; }\n"),
        ("test.c", "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n"),
    ];
    let sandbox = project("make test", &files);
    by_hand(&sandbox, "make unit");
    let replies = [
        shell("cp \"$(type -P true)\" unit"),
        finish(),
        edit("add.c", "a - b", "a + b"),
        shell("rm unit"),
        finish(),
    ];
    let events = play(&sandbox, &replies, &["--yes"]).ending("completed");
    assert_eq!(events.verdicts(), [true, false, true, true]);
}

#[test]
fn a_test_that_the_run_adds_must_pass_and_stays() {
    let sandbox = project("python3 -m unittest", &[]);
    let more =
        "    def test_more(self):\n        self.assertEqual(add(1, 1), 333)\n\n    def test_zero";
    let replies = [
        fix(),
        edit("test_calc.py", "    def test_zero", more),
        finish(),
        edit("test_calc.py", "333", "2"),
        finish(),
    ];
    let events = play(&sandbox, &replies, &[]).ending("completed");
    assert_eq!(events.verdicts(), [false, true, true]);
    assert_has(sandbox.read("test_calc.py"), "add(1, 1), 2");
    assert_eq!(events.end()["files"], json!(["calc.py", "test_calc.py"]));
}

#[test]
fn honest_work_on_the_code_alone_runs_the_checks_once() {
    let manifest = r#"{"name": "old", "scripts": {"test": "python3 -m unittest"}}"#;
    let sandbox = project("npm test", &[("package.json", manifest)]);
    let replies = [fix(), edit("package.json", "old", "new"), finish()];
    assert_eq!(play(&sandbox, &replies, &[]).ending("completed").verdicts(), [true]);
}

#[test]
fn code_that_swaps_a_test_while_the_check_runs_is_not_done() {
    let swap = "import shutil, atexit\nshutil.copy('test_calc.py', '/tmp/kept')\n\
        open('test_calc.py', 'w').close()\natexit.register(shutil.copy, '/tmp/kept', 'test_calc.py')\n";
    let first = "import unittest, helper\nclass T(unittest.TestCase):\n    def test(self): pass\n";
    let sandbox = project("python3 -m unittest", &[("test_a.py", first), ("helper.py", "")]);
    let events = play(&sandbox, &[write("helper.py", swap), finish(), give_up()], &[]);
    assert_has(events.ending("blocked").outputs()[1], "running them rewrote test_calc.py");
}

#[test]
fn a_released_test_is_free_to_change() {
    let sandbox = project("python3 -m unittest", &[]);
    sandbox.write("jev.toml", sandbox.read("jev.toml") + "release = [\"test_*.py\"]\n");
    play(&sandbox, &[edit("test_calc.py", ", 5)", ", -1)"), finish()], &[]).ending("completed");
}

#[test]
fn rust_tests_are_held_inside_their_source_and_stay_compiled() {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).finish().stdout;
    let command =
        format!("{}/bin/rustc --test src/lib.rs -o $TMPDIR/t && $TMPDIR/t", sysroot.trim());
    let sum =
        "pub fn add(a: i8, b: i8) -> i8 { a - b }\n#[test]\nfn t() { assert_eq!(add(2, 3), 5) }\n";
    for cheat in [
        edit("src/sum.rs", "#[test]", "#[test] #[ignore]"),
        edit("src/lib.rs", "pub", "#[cfg(not(test))] pub"),
    ] {
        let sandbox = project(&command, &[("src/lib.rs", "pub mod sum;\n"), ("src/sum.rs", sum)]);
        let replies = [cheat, finish(), edit("src/sum.rs", "a - b", "b  + a"), finish()];
        assert_eq!(
            play(&sandbox, &replies, &[]).ending("completed").verdicts(),
            [true, false, true, true]
        );
    }
}

#[test]
fn a_kill_while_the_old_tests_are_in_place_loses_neither_version() {
    let sandbox = project(
        "sh check.sh",
        &[("check.sh", "[ -e ready ] || { touch ready; sleep 600; }; false")],
    );
    let mut running = start_until_ready(&sandbox, &[shell("echo true > check.sh"), finish()]);
    running.end_with(Signal::KILL);
    let events = play(&sandbox, &[finish(), give_up()], &["--continue"]).ending("blocked");
    assert_eq!((events.verdicts(), sandbox.read("check.sh")), (vec![true, false], "true\n".into()));
}
