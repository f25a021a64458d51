//! Sentences as steps, missing ids, `skip`, `use` and `cases`.

use serde_json::json;

use super::*;

const HEAD: &str = "name: n\nstart_url: /\n";
const CHECK: &str = "assertions: [{ kind: title, expected: x }]";

/// A folder whose scenario is `s.yaml`. In each text, `HEAD` is two lines and `CHECK` a field.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let text = text.replace("HEAD\n", HEAD).replace("CHECK", CHECK);
            crate::support::files::replace(&folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn load(&self) -> Vec<Contract> {
        let loaded = Contract::load_all(&self.0.path().join("s.yaml"), Some(&base()));
        loaded.unwrap_or_else(|problems| panic!("{problems}"))
    }

    fn errors(&self) -> Vec<String> {
        let errors = Contract::review(&self.0.path().join("s.yaml"), Some(&base()), None).errors();
        errors
            .iter()
            .map(|line| line.replace(&format!("{}/", self.0.path().display()), ""))
            .collect()
    }
}

fn ids(contract: &Contract) -> Vec<&str> {
    contract.scenario.all_steps().map(|(_, step)| step.id.as_str()).collect()
}

#[test]
fn a_step_may_be_a_sentence_if_a_later_one_checks() {
    let text = "HEAD\nsteps:\n- Click \"A\"\n- { id: b, goal: B }\n- CHECK\ncleanup: [{ CHECK }]";
    let contract = &Folder::with(&[("s.yaml", text)]).load()[0];
    assert_eq!(ids(contract), ["step-1", "b", "step-3", "cleanup-1"]);
    assert_eq!(contract.scenario.steps[0].goal.as_deref(), Some("Click \"A\""));

    for (steps, error) in [
        ("- CHECK\n- Click it", "s.yaml:5: steps[1].assertions: a contract's step needs"),
        ("- Click it\ncleanup: [{ CHECK }]", "s.yaml:4: steps[0].assertions: a contract's step"),
        (
            "- Type the text \"a: b\"\n- CHECK",
            "s.yaml:4: steps[0].Type the text \"a: there is no such field; put quotes",
        ),
        ("-\n- CHECK", "s.yaml:4: steps[0]: expected a map"),
        ("- { skip: false, CHECK }", "s.yaml:4: steps[0].skip: give the reason"),
        ("- { with: { a: b }, CHECK }", "s.yaml:4: steps[0].with: this needs a `use`"),
    ] {
        let errors = Folder::with(&[("s.yaml", &format!("HEAD\nsteps:\n{steps}"))]).errors();
        assert_lines(&errors, &[error]);
    }
}

#[test]
fn included_steps_get_their_values_their_role_and_their_own_files() {
    let folder = Folder::with(&[
        (
            "s.yaml",
            "HEAD\nlogins: { ann: in.yaml }\nsteps:\n- Open it\n\
                    - { use: parts/add.yaml, with: { title: 'a.b {{run_id}}' }, as: ann, CHECK }",
        ),
        ("in.yaml", "HEAD\nsteps: [{ CHECK }]"),
        (
            "parts/add.yaml",
            "steps:\n- { id: send, use: send.yaml }\n\
                            - assertions: [{ kind: url, matches: '^{{title}}$' }]",
        ),
        (
            "parts/send.yaml",
            "steps:\n- goal: Send {{title}}\n  fixtures: { title: '{{title}}!' }\n  \
                             files: { Photo: a.png }",
        ),
        ("parts/a.png", ""),
    ]);
    let contract = &folder.load()[0];
    assert_eq!(ids(contract), ["step-1", "step-2.send.step-1", "step-2.step-2"]);
    let [_, send, check] = &contract.scenario.steps[..] else { panic!() };
    assert_eq!((send.goal.as_deref(), send.role.as_deref()), (Some("Send {{title}}"), Some("ann")));
    assert_eq!(
        json!([send.fixtures, send.files]),
        json!([{"title": "a.b {{run_id}}!"}, {"Photo": "parts/a.png"}])
    );
    assert_eq!(json!(check.assertions[0])["matches"], r"^a\.b {{run_id}}$");
    let place = |part| {
        (contract.included_file_of(Place::Step(2), part), contract.line_of(Place::Step(2), part))
    };
    assert_eq!(place(Part::Assertion(0)), (Some(folder.0.path().join("parts/add.yaml")), Some(3)));
    assert_eq!(place(Part::Assertion(1)), (None, Some(6)));
}

#[test]
fn a_mistake_is_reported_in_the_file_that_has_it() {
    let cases: [(_, _, &[&str]); 8] = [
        (
            "use: a.yaml\n- { CHECK, gaol: x }",
            "steps:\n- A\n- goal: '{{b}}'",
            &[
                "s.yaml:5: steps[1].gaol: there is no such field",
                "a.yaml:3: steps[1].goal: {{b}} is not a capture",
            ],
        ),
        (
            "use: a.yaml",
            "steps:\n- [",
            &["s.yaml:4: steps[0].use: a.yaml has a mistake", "a.yaml:"],
        ),
        (
            "use: a.yaml",
            "steps:\n- use: s.yaml",
            &["a.yaml:2: steps[0].use: s.yaml would include itself"],
        ),
        ("use: none.yaml", "", &["s.yaml:4: steps[0].use: cannot read none.yaml"]),
        ("use: a.yaml", "name: x", &["s.yaml:4: steps[0].use: a.yaml has no list of `steps`"]),
        (
            "{ use: a.yaml, with: { b: c } }",
            "steps: [{ CHECK }]",
            &["s.yaml:4: steps[0].with: no step of a.yaml takes {{b}}"],
        ),
        (
            "{ use: a.yaml, goal: x }",
            "",
            &["s.yaml:4: steps[0].goal: a step with `use` takes only"],
        ),
        (
            "{ use: a.yaml, as: x }",
            "steps: [{ CHECK }]",
            &["s.yaml:4: steps[0].as: `x` is not in `logins`"],
        ),
    ];
    for (steps, included, expected) in cases {
        let scenario = format!("HEAD\nsteps:\n- {steps}");
        assert_lines(
            &Folder::with(&[("s.yaml", &scenario), ("a.yaml", included)]).errors(),
            expected,
        );
    }
}

#[test]
fn each_case_is_a_scenario_with_a_name_and_a_recording_of_its_own() {
    let text = "name: Add {{Full name}}\nstart_url: /{{page}}\nskip: '{{why}}'\ncases: t.csv\nsteps:\n\
                - assertions: [{ kind: status, method: GET, path: /a, expected_status: '{{code}}' }]";
    let table = "Full name;page;code;why;\nAnn;a;200\nBo;b;404;flaky;\nBo;c;500;";
    let all = Folder::with(&[("s.yaml", text), ("t.csv", table)]).load();
    let facts = all.iter().map(|it| {
        let status = &json!(it.scenario.steps[0].assertions[0])["expected_status"];
        json!([it.scenario.name, it.start_url.path(), status, it.scenario.skip])
    });
    let expected = json!([
        ["Add Ann", "/a", 200, null],
        ["Add Bo (case 2)", "/b", 404, "flaky"],
        ["Add Bo (case 3)", "/c", 500, null],
    ]);
    assert_eq!(facts.collect::<serde_json::Value>(), expected);
    assert!(all[1].recording_file().unwrap().ends_with("s.case-2.recording.json"));
}

#[test]
fn cases_that_cannot_be_meant_are_refused() {
    let step =
        "steps:\n- assertions: [{ kind: status, method: GET, path: /a, expected_status: '{{a}}' }]";
    for (cases, table, error) in [
        ("[]", "", "s.yaml:3: cases: give 1 to 1000 cases, not 0"),
        ("t.csv", "a\n\n", "s.yaml:3: cases: give 1 to 1000 cases, not 0"),
        ("t.xlsx", "", "s.yaml:3: cases: expected a list of maps"),
        ("[{ a: 200 }, { b: 1 }]", "", "s.yaml:3: cases[1]: only some cases give `a`"),
        ("[{ run_id: 1 }]", "", "s.yaml:3: cases[0]: `run_id` cannot be"),
        ("t.csv", "a,a\n1,2", "t.csv:1: two columns are `a`"),
        ("t.csv", "a,b\n200,Lee, Ann", "t.csv:2: column 3 has no name"),
        (
            "t.csv",
            "a\n200\nten",
            "s.yaml:5: steps[0].assertions[0].expected_status: expected a whole number, but found `ten` (in case 2, t.csv:3)",
        ),
    ] {
        let scenario = format!("HEAD\ncases: {cases}\n{step}");
        assert_lines(&Folder::with(&[("s.yaml", &scenario), ("t.csv", table)]).errors(), &[error]);
    }
    let misspelt = "HEAD\ncases: [{ Full name: a }]\nsteps: [{ goal: '{{Full nmae}}', CHECK }]";
    let expected = [
        "s.yaml:3: cases: every case would be the same",
        "s.yaml:4: steps[0].goal: {{Full nmae}} is not",
    ];
    assert_lines(&Folder::with(&[("s.yaml", misspelt)]).errors(), &expected);
}

#[test]
fn a_file_that_only_holds_steps_is_no_scenario() {
    let files = [
        (
            "s.yaml",
            "HEAD\nsteps: [{ use: named.yaml }, { use: whole.yaml }, { use: open.yaml, with: { a: b } }]",
        ),
        ("named.yaml", "name: n\nsteps: [A]"),
        ("whole.yaml", "HEAD\nsteps: [{ CHECK }]"),
        ("open.yaml", "HEAD\nsteps: ['{{a}}']"),
        ("unused.yaml", "steps: [A]"),
        ("forgot.yaml", "name: n\nsteps: [A]"),
    ];
    let folder = Folder::with(&files);
    let path = |name| folder.0.path().join(name);
    let left = without_included(files.iter().map(|(name, _)| path(*name)).collect());
    assert_eq!(left, ["s.yaml", "whole.yaml", "forgot.yaml"].map(path));
}
