//! Drafts through the library: meaning, cost, search and what stops them.

use std::process::Command;

use jev_qa::Deadline;
use jev_qa::grammar::{Brief, Draft, Language, Languages, SourceFile};
use jev_qa::harness::{Harness, Status};
use jev_qa::program::{Error, Session};
use serde_json::json;

use super::steering::Steering;
use super::{session, two_helpers};
use crate::support::sandbox::{Finish, Sandbox, prerequisite};
use crate::support::system_one::{Reply, Request, SystemOne};

async fn write(server: &SystemOne, brief: &Brief) -> Result<Draft, Error> {
    Languages::builtin().write(&session(server, &Sandbox::new(), 500), brief).await
}

fn output(draft: &Draft, command: &str) -> String {
    let sandbox = Sandbox::new();
    for file in draft.files() {
        sandbox.write(&file.path, &file.content);
    }
    let mut shell = Command::new("bash");
    shell.args(["-c", command]).current_dir(sandbox.project()).finish().expect_code(0).stdout
}

#[tokio::test]
async fn one_tree_means_the_same_in_every_language() {
    const TEXT: &str = r##"é "#{a}" $b %d \n {} ??/"##;
    let task = format!("Print a total, scale it, then `{TEXT}`");
    for (path, program, command) in [
        ("main.py", "python3", "python3 main.py"),
        ("main.js", "node", "node main.js"),
        ("main.c", "cc", "cc -std=c11 main.c && ./a.out"),
        ("main.rs", "rustc", "rustc main.rs && ./main"),
        ("main.go", "go", "go run main.go"),
        ("main.lua", "lua", "lua main.lua"),
        ("main.rb", "ruby", "ruby main.rb"),
    ] {
        if !prerequisite(which::which(program).is_ok(), program) {
            continue;
        }
        let [number, text] =
            if path == "main.py" { ["print"; 2] } else { ["print_int", "print_text"] };
        let server = Steering::toward(&json!({
            "picks": {
                "helpers": 1, "helper1.name": "scale", "helper1.parameters": 1, "helper1.result": "number",
                "helper1.parameter1.name": "n", "helper1.parameter1.type": "number",
            },
            "bodies": {
                "scale": [["return", ["multiply", ["subtract", "variable n", ["subtract", 2, -1]], ["divide", 7, 2]]]],
                "main": [
                    ["declare", "total", 0],
                    ["count", "i", 1, 5, {"do": [
                        ["if", ["not", ["equal", ["remainder", "variable i", 2], 0]], {
                            "do": [["set total", ["add", "variable total", "variable i"]]],
                            "else": [["set total", ["add", "variable total", 10]]],
                        }],
                    ]}],
                    [number, ["call scale", "variable total"]],
                    [text, format!("'{TEXT}'")],
                ],
            },
        }));
        let draft = write(&server.serve(), &Brief::new(&task, path)).await.unwrap();
        assert_eq!(output(&draft, command), format!("63\n{TEXT}\n"), "{draft:?}");
    }
}

#[tokio::test]
async fn arguments_share_a_request_and_are_narrowed_by_the_signature() {
    let main = json!([["print", ["random_int", 1, 6]], ["print", "spell"]]);
    let reference = json!({"picks": {"helpers": 0}, "bodies": {"main": main}});
    let pieces = [("0", "'Roll'"), ("1", "'!'"), ("2", "'!'"), ("3", "'!'")].into_iter();
    let spell = |it: Steering, (at, piece)| it.answering(&format!("main.1/0~{at}"), &json!(piece));
    let server = pieces.fold(Steering::toward(&reference), spell).serve();
    let draft = write(&server, &Brief::new("roll a die", "main.py")).await.unwrap();
    let source = "import random\n\n\nprint(random.randint(1, 6))\nprint(\"Roll!\")\n";
    assert_eq!(draft.files(), [SourceFile::new("main.py", source)]);

    let bounds = &server.requests()[3];
    assert_eq!(bounds.questions().len(), 2);
    let seen = bounds.state()["source"].as_str().unwrap();
    assert!(seen.contains("random.randint(__jev_pending_1__, __jev_pending_2__)"), "{seen}");
    let offered = |id: &str, name: &str| {
        let requests = server.requests();
        let question = requests.iter().find_map(|request| request.question(id)).unwrap();
        question.options().iter().any(|(option, _)| *option == name)
    };
    assert!(["none", "true", "\"die\"", "two_ints"].iter().all(|it| !offered("main.0/0/0", it)));
    assert!(["break", "return", "end", "write"].iter().all(|it| !offered("main.0", it)));
}

#[tokio::test]
async fn a_command_tree_keeps_its_grouping_and_its_words() {
    let picks = json!({
        "sh": "pipe", "sh.0": "sequence",
        "sh.0.0/0": "'echo'", "sh.0.0/1": "'$(touch made); *'",
        "sh.0.1/0": "'echo'", "sh.0.1/1": "'it's'",
        "sh.1/0": "'sort'", "sh.1/1": "'-r'", "sh.1/2": ">", "sh.1/3": "'out.txt'",
    });
    let server = Steering::toward(&json!({"picks": picks})).serve();
    let brief = Brief::new(r#"Sort "$(touch made); *" and "it's" into out.txt"#, "sort.sh");
    let draft = write(&server, &brief).await.unwrap();
    let printed = output(&draft, "LC_ALL=C bash sort.sh && cat out.txt && ls");
    assert_eq!(printed, "it's\n$(touch made); *\nout.txt\nsort.sh\n");
}

#[tokio::test]
async fn search_keeps_the_body_that_scores_best() {
    let mut brief = Brief::new("print the first number", "main.py");
    brief.search_width = 3;
    // The runners-up for the opening statement are `return` and `declare`.
    let reference = json!({
        "picks": {
            "helpers": 1, "helper1.name": "first", "helper1.parameters": 0, "helper1.result": "number",
            "first.0/1": 1, "first.candidate0": 1, "first.candidate1": 3, "first.candidate2": 3,
        },
        "bodies": {"first": [["exit", 7], ["return", 1]], "main": [["print", "call first"]]},
    });
    let respond = Steering::toward(&reference).responder();
    let server = SystemOne::start(move |request| match request.question("first.0/0") {
        Some(question) if question.options().iter().any(|(name, _)| *name == "x") => {
            request.answer_each(|question| question.choose("x"))
        }
        _ => respond(request),
    });
    let draft = write(&server, &brief).await.unwrap();
    assert!(draft.files()[0].content.starts_with("def first():\n    return 7\n"), "{draft:?}");
    let scored = server.requests().into_iter().find(|it| it.question("first.candidate0").is_some());
    assert_eq!(scored.unwrap().questions().len(), 3);
}

/// `second` never gets an answer, so a draft that waited for it would never end.
fn stalling(first: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> SystemOne {
    let respond = Steering::toward(&two_helpers()).responder();
    SystemOne::start(move |request| match request.state()["writing"].as_str() {
        Some("second") => Reply::Silence,
        Some(_) => first(request),
        None => respond(request),
    })
}

#[tokio::test]
async fn a_failing_helper_a_spent_budget_and_cancellation_each_stop_the_siblings() {
    let (brief, languages) = (Brief::new("add first and second", "main.py"), Languages::builtin());
    let sandbox = Sandbox::new();
    let failed = write(&stalling(|_| Reply::status(400)), &brief).await;
    assert!(matches!(failed, Err(Error::Jev(_))), "{failed:?}");

    let server = stalling(Steering::toward(&two_helpers()).responder());
    let spent = languages.write(&session(&server, &sandbox, 8), &brief).await;
    assert!(matches!(spent, Err(Error::Exhausted(_))), "{spent:?}");
    assert!(server.requests().len() <= 8);

    let server = stalling(|_| Reply::Silence);
    let session = session(&server, &sandbox, 500);
    let cancel = async {
        while server.requests().len() < 7 {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        session.cancel();
    };
    let (cancelled, ()) = tokio::join!(languages.write(&session, &brief), cancel);
    assert_eq!((cancelled.unwrap_err(), server.requests().len()), (Error::Cancelled, 7));
}

#[tokio::test]
async fn a_package_may_not_hide_an_installed_module() {
    let picks = json!({"helpers": 1, "package": "email", "helper1.name": "send", "helper1.result": "nothing"});
    let bodies = json!({"send": ["pass"], "main": ["call send"]});
    let server = Steering::toward(&json!({"picks": picks, "bodies": bodies})).serve();
    let mut brief = Brief::new("send an email", "main.py");
    brief.package = true;
    let error = write(&server, &brief).await.unwrap_err().to_string();
    assert!(error.contains("the package email would hide an installed module"), "{error}");
}

struct Fixed(&'static str);

#[async_trait::async_trait]
impl Language for Fixed {
    fn id(&self) -> &str {
        "fixed"
    }

    fn extensions(&self) -> Vec<String> {
        vec!["fixed".into()]
    }

    async fn generate(&self, _: &Session, brief: &Brief) -> Result<Draft, Error> {
        Ok(Draft::new(vec![SourceFile::new(self.0, &brief.task)]))
    }

    async fn validate(&self, files: &[SourceFile], _: &Deadline) -> Result<(), Error> {
        if files[0].content.starts_with("good") {
            Ok(())
        } else {
            Err(Error::Invalid("bad".into()))
        }
    }
}

#[tokio::test]
async fn a_language_of_ones_own_is_validated_and_kept_in_its_folder() {
    let (server, sandbox) = (SystemOne::start(|_| Reply::HangUp), Sandbox::new());
    for (path, task, is_accepted) in
        [("a", "good", true), ("a", "other", false), ("../a", "good", false)]
    {
        let mut languages = Languages::builtin();
        languages.add(Fixed(path)).unwrap();
        assert!(languages.add(Fixed(path)).is_err());
        let draft =
            languages.write(&session(&server, &sandbox, 1), &Brief::new(task, "a.fixed")).await;
        assert_eq!(draft.is_ok(), is_accepted, "{path} {task}");
    }
}

#[tokio::test]
async fn a_host_can_give_its_own_language_to_the_agent() {
    let picks = json!({"tool": ["write_file", "finish"], "path": "'main.fixed'"});
    let (server, sandbox) = (Steering::toward(&json!({"picks": picks})).serve(), Sandbox::new());
    let mut languages = Languages::builtin();
    languages.add(Fixed("main.fixed")).unwrap();
    let builder = Harness::builder(sandbox.project()).home(sandbox.home());
    let harness = builder.jev(server.client(&sandbox.home())).grammar(languages).build().unwrap();
    assert_eq!(harness.run("good fixed", &Deadline::never()).await.status, Status::Completed);
    assert_eq!(sandbox.read("main.fixed"), "good fixed");
}
