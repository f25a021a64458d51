use super::*;

const CHECK: &str = "{ kind: saved }";

fn changed(text: &str, index: usize, change: Change) -> anyhow::Result<String> {
    let target = Target { id: "wanted".into(), place: format!("steps/{index}") };
    apply(text, text.starts_with('{'), &target, &change)
}

fn add_check(text: &str) -> String {
    changed(text, 0, Change::AddCheck { text: CHECK.into() }).unwrap()
}

fn set_goal(text: &str, goal: &str) -> String {
    changed(text, 0, Change::SetGoal { text: goal.into() }).unwrap()
}

#[test]
fn a_check_is_added_in_the_style_of_its_step() {
    for (before, after) in [
        (
            "steps:\n  - Click \"É\" # why\n  # next\n  - Go\n",
            "steps:\n  - goal: Click \"É\" # why\n    assertions:\n      - { kind: saved }\n  # next\n  - Go\n",
        ),
        (
            "steps:\n- goal: 'Go' # why\n\n- Stop",
            "steps:\n- goal: 'Go' # why\n  assertions:\n    - { kind: saved }\n\n- Stop",
        ),
        (
            "steps:\n  - assertions:\n    - kind: title # one\n      expected: A\n    id: a\n",
            "steps:\n  - assertions:\n    - kind: title # one\n      expected: A\n    - { kind: saved }\n    id: a\n",
        ),
        (
            "steps:\n  - assertions: [{ kind: no_errors }] # one\n",
            "steps:\n  - assertions: [{ kind: no_errors }, { kind: saved }] # one\n",
        ),
        (
            "steps:\n  - assertions: # none\n    id: a\n",
            "steps:\n  - assertions: [{ kind: saved }] # none\n    id: a\n",
        ),
        ("steps: [Go, Stop]", "steps: [{ goal: Go, assertions: [{ kind: saved }] }, Stop]"),
        (
            "{\"steps\": [{\n\t\"goal\": \"Go\"\n}]}",
            "{\"steps\": [{\n\t\"goal\": \"Go\",\n\t\"assertions\": [{ \"kind\": \"saved\" }]\n}]}",
        ),
    ] {
        assert_eq!(add_check(before), after);
    }
}

#[test]
fn a_goal_is_replaced_and_quoted_only_where_it_must_be() {
    let block = "steps:\n  - goal: >- # why\n      Go\n      on\n    id: a\n";
    assert_eq!(set_goal(block, "Click \"A\""), "steps:\n  - goal: Click \"A\" # why\n    id: a\n");
    assert_eq!(
        set_goal("steps:\n  - Go # a\n", "Click \"A #1\""),
        "steps:\n  - 'Click \"A #1\"' # a\n"
    );
    assert_eq!(
        set_goal("steps:\n  - assertions: []\n", "Go"),
        "steps:\n  - goal: Go\n    assertions: []\n"
    );
    let retarget = Change::Retarget { from: "\"B\"".into(), to: "\"C\"".into() };
    let moved = "steps:\n  - New\n  - id: wanted\n    goal: Click \"A\" and \"B\"\n";
    assert_eq!(changed(moved, 0, retarget).unwrap(), moved.replace("\"B\"", "\"C\""));
}

#[test]
fn a_change_that_would_mean_something_else_is_refused() {
    let shared = "checks: &all []\nsteps:\n  - assertions: *all\n";
    let error = changed(shared, 0, Change::AddCheck { text: CHECK.into() }).unwrap_err();
    assert!(error.to_string().contains("by hand"), "{error}");
    let twice = changed(&add_check("steps: [Go]"), 0, Change::AddCheck { text: CHECK.into() });
    assert!(twice.unwrap_err().to_string().contains("already"));
    assert!(changed("steps: [Go", 0, Change::SetGoal { text: "A".into() }).is_err());
    assert!(changed("steps: [Go]", 1, Change::SetGoal { text: "A".into() }).is_err());
}

#[test]
fn any_change_to_any_style_of_step_keeps_every_comment() {
    let steps = [
        "- Go # c",
        "- \"Go: on\"   # c",
        "# c\n- 'It''s'",
        "- id: é # c\n  goal: Go",
        "- goal: |\n    Go\n    on\n  # c\n  assertions:\n    # c\n    - kind: no_errors",
        "- { goal: Go, assertions: [] } # c",
        "-\n  goal: Go\n  assertions: [\n    { kind: no_errors }, # c\n  ]",
        "- assertions:\n  url: / # c",
        "- Go on\n  and on # c",
    ];
    let goals =
        ["Click \"A\"", "Type \"a: b\" into \"#c\"", "\"A\"", "It's {{run_id}}", "12", "[a]"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let indent = *random.choice(&["", "  ", "    "]).unwrap();
        let chosen: Vec<_> = (0..3).map(|_| *random.choice(&steps).unwrap()).collect();
        let lines: String = chosen.join("\n").lines().map(|it| format!("{indent}{it}\n")).collect();
        let text = format!("name: a # c\nsteps:\n{lines}{}", ["", "tags: []\n"][random.usize(..2)]);
        let goal = (*random.choice(&goals).unwrap()).to_owned();
        let change = match random.usize(..3) {
            0 => Change::SetGoal { text: goal },
            1 => Change::AddCheck { text: CHECK.into() },
            _ => Change::InsertStep { text: goal, is_after: random.bool() },
        };
        let index = random.usize(..3);
        let new = changed(&text, index, change).unwrap_or_else(|it| panic!("{it} {index}\n{text}"));
        assert_ne!(new, text);
        assert_eq!(new.matches("# c").count(), text.matches("# c").count(), "{text}\n{new}");
    }
}

#[test]
fn typed_text_is_a_goal_a_check_or_a_step() {
    let read = |text| Typed::read(text).unwrap();
    assert_eq!(read(" Type \"a: b\" "), Typed::Goal("Type \"a: b\"".into()));
    assert_eq!(read("kind: no_errors"), Typed::Check(json!({"kind": "no_errors"})));
    let count = json!({"kind": "count", "expected": 2, "text": "1.50"});
    assert_eq!(read("- { kind: count, expected: 2, text: 1.50 }"), Typed::Check(count));
    assert_eq!(read("url: /a"), Typed::Step(json!({"url": "/a"})));
    assert!(Typed::read(" ").is_err() && Typed::read("{ kind: ").is_err());
}
