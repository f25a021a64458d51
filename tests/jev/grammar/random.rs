//! Whatever is chosen, the real toolchain accepts the program. `JEV_FUZZ_ROUNDS` sets how many.

use std::hash::{DefaultHasher, Hash, Hasher};

use jev_qa::grammar::{Brief, Languages};
use serde_json::Value;

use super::session;
use crate::support::sandbox::{Sandbox, prerequisite, repository};
use crate::support::system_one::{Asked, SystemOne};

const TASK: &str = r#"Count the class of each type in a list, then print "héllo 世界", 'say "hi" \n',
    `#{x} ${y} @z %d {0} {}` and "a??/ \". Use math.gcd, self, len, string and end on 7, -3, 2.5."#;

/// Depends on the round and the question alone, so concurrent bodies come out the same each time.
fn pick(round: u64, question: &Asked) -> Value {
    let mut hasher = DefaultHasher::new();
    (round, question.id).hash(&mut hasher);
    let mut random = fastrand::Rng::with_seed(hasher.finish());
    let nesting = question.id.matches(['.', '/']).count() as i32;
    let weight = |(name, description): &(&str, &Value)| {
        let opens_slots = description.as_str().is_some_and(|text| text.contains('…'));
        match *name {
            "end" if question.id.contains('~') => 100.0,
            "end" | "else" if nesting == 1 => 3.0,
            "end" | "else" => f64::from(nesting.pow(3)),
            "declare" => 4.0,
            "0" | "1" | "2" if question.id == "helpers" => 10.0,
            "simple" => 2.0,
            _ if name.starts_with("variable ") => 4.0,
            _ if opens_slots => 4.0 / f64::from(nesting.pow(2).max(2)),
            _ if name.starts_with('"') => 0.05,
            _ if name.parse::<f64>().is_ok() => 0.2,
            _ => 1.0,
        }
    };
    let options = question.options();
    let mut left = random.f64() * options.iter().map(weight).sum::<f64>();
    let chosen = options.iter().find(|option| {
        left -= weight(option);
        left <= 0.0
    });
    question.choose(chosen.unwrap_or(&options[0]).0)
}

async fn programs_pass(path: &str, checker: &str) {
    if !prerequisite(which::which(checker).is_ok(), checker) {
        return;
    }
    let rounds = std::env::var("JEV_FUZZ_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    let mut languages = Languages::builtin();
    let perl = std::fs::read_to_string(repository("examples/dialects/perl.toml")).unwrap();
    languages.add_dialect(&perl).unwrap();
    let mut lines = 0;
    for round in 0..rounds {
        let sandbox = Sandbox::new();
        let server =
            SystemOne::start(move |request| request.answer_each(|question| pick(round, question)));
        let mut brief = Brief::new(TASK, path);
        brief.max_steps = 5_000;
        brief.package = checker == "python3" && round % 2 == 1;
        let draft = languages.write(&session(&server, &sandbox, 5_000), &brief).await;
        let draft = draft.unwrap_or_else(|error| {
            let last = server.requests().pop().unwrap();
            panic!(
                "round {round}: {error}\n{}",
                last.state()["source"].as_str().unwrap_or_default()
            )
        });
        lines += draft.files().iter().map(|file| file.content.lines().count()).sum::<usize>();
    }
    println!("{path}: {rounds} programs, {lines} lines");
    assert!(lines as u64 >= 2 * rounds);
}

macro_rules! languages {
    ($($name:ident: $path:literal, $checker:literal;)*) => {$(
        #[tokio::test]
        async fn $name() {
            programs_pass($path, $checker).await;
        }
    )*};
}

languages! {
    python: "main.py", "python3";
    bash: "main.sh", "bash";
    javascript: "main.js", "node";
    typescript: "main.ts", "tsc";
    c: "main.c", "cc";
    rust: "main.rs", "rustc";
    go: "main.go", "go";
    lua: "main.lua", "luac";
    ruby: "main.rb", "ruby";
    the_example_dialect: "main.pl", "perl";
}
