//! The decision SDK against a loopback server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jev_qa::Deadline;
use jev_qa::program::{Error, EventKind, Limits, Outcome, Program, Router, Session, Slot, Tree};
use serde_json::json;

use crate::support::sandbox::Sandbox;
use crate::support::system_one::{Reply, Request, SystemOne};

struct MockedProgram {
    server: SystemOne,
    session: Session,
    _sandbox: Sandbox,
}

fn bench(
    limit: impl FnOnce(&mut Limits),
    respond: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> MockedProgram {
    let (server, sandbox, mut limits) =
        (SystemOne::start(respond), Sandbox::new(), Limits::default());
    limit(&mut limits);
    let session = Session::new(&server.client(&sandbox.home()), limits, &Deadline::never());
    MockedProgram { server, session, _sandbox: sandbox }
}

fn last_option(request: &Request) -> Reply {
    request.answer_each(|question| match question.kind() {
        "choice" => question.choose_with(question.options().last().unwrap().0, 0.5),
        "score" => question.score(1.5),
        _ => question.noul(0.25),
    })
}

fn size(id: &str) -> Router<u8> {
    Router::new(id, "Which size?").route("small", "", 1).route("large", "Over a metre", 2)
}

fn outcomes(session: &Session) -> Vec<Outcome> {
    let ended = |kind| if let EventKind::Ended(outcome) = kind { Some(outcome) } else { None };
    session.events().into_iter().filter_map(|event| ended(event.kind)).collect()
}

#[tokio::test]
async fn routers_share_a_request_and_a_single_route_costs_none() {
    let MockedProgram { server, session, .. } = &bench(|_| {}, last_option);
    let (state, only) = (json!("a box"), Router::new("only", "?").route("one", "", 7));
    assert_eq!(session.select(&state, &only).await.unwrap().value, 7);
    let twice = session.select(&state, &size("a").route("small", "", 3)).await;
    assert_eq!(twice, Err(Error::Invalid("`a` has `small` twice".into())));
    assert_eq!(server.requests().len(), 0);

    let selected = session.select_all(&state, &[size("a"), only, size("b")]).await.unwrap();
    assert_eq!(selected.iter().map(|it| it.value).collect::<Vec<_>>(), [2, 7, 2]);
    assert_eq!((selected[0].runners_up[0].value, selected[0].runners_up[0].probability), (1, 0.25));
    assert_eq!((server.requests().len(), server.requests()[0].questions().len()), (1, 2));
    assert_eq!(session.probability(&state, "It is red").await, Ok(0.25));
    assert_eq!(session.score(&state, "Heavy?", &["no", "a bit", "very"]).await.unwrap().score, 1.5);
}

#[tokio::test]
async fn a_program_is_reusable_keeps_order_and_ends_once() {
    let MockedProgram { session, .. } = &bench(|_| {}, last_option);
    let asked = Program::from(size("size")).map(|selected| selected.value);
    let own = Program::node("length", async |_, state: Arc<serde_json::Value>| {
        Ok(state.as_str().unwrap().len() as u8)
    });
    let program = Program::parallel([asked, own, Program::value(9)])
        .and_then(|values| Program::value(values).zip(Program::value("!")))
        .validate(|(values, _)| if values[1] < 4 { Ok(()) } else { Err("too long".into()) });
    assert_eq!(program.run(session, &json!("box")).await, Ok((vec![2, 3, 9], "!")));
    assert_eq!(program.run(session, &json!("crate")).await, Err(Error::Invalid("too long".into())));
    assert_eq!(outcomes(session), [Outcome::Completed, Outcome::Invalid]);
    let events = session.events();
    assert!(events.iter().zip(0..).all(|(event, number)| event.number == number));
    assert_eq!(events.last().unwrap().kind, EventKind::Ended(Outcome::Invalid));
}

#[tokio::test]
async fn forks_share_the_budget_and_the_cap_and_cancel_apart() {
    let (now, peak) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = peak.clone();
    let MockedProgram { server, session, .. } = &bench(
        |limits| (limits.requests, limits.concurrency) = (6, 2),
        move |request| {
            seen.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            now.fetch_sub(1, Ordering::SeqCst);
            last_option(request)
        },
    );
    let (state, cancelled) = (json!("box"), session.fork());
    cancelled.cancel();
    let six = Program::parallel(vec![Program::from(size("size")); 6]);
    assert_eq!(six.run(&cancelled, &state).await, Err(Error::Cancelled));
    assert_eq!(six.run(&session.fork(), &state).await.unwrap().len(), 6);
    assert!(matches!(six.run(session, &state).await, Err(Error::Exhausted(_))));
    assert_eq!(outcomes(session), [Outcome::Cancelled, Outcome::Completed, Outcome::Exhausted]);
    assert_eq!((server.requests().len(), session.requests()), (6, 6));
    assert!(peak.load(Ordering::SeqCst) <= 2);
}

#[tokio::test]
async fn a_failure_ends_a_sibling_that_would_wait_for_ever() {
    let MockedProgram { session, .. } = &bench(|_| {}, |_| Reply::Silence);
    let fails = Program::<()>::node("fails", async |_, _| Err(Error::Failed("no".into())));
    let program = Program::from(size("size")).zip(fails);
    assert_eq!(program.run(session, &json!("box")).await, Err(Error::Failed("no".into())));
}

#[tokio::test]
async fn endless_recursion_and_wide_programs_meet_their_limits() {
    fn endless() -> Program<()> {
        Program::value(()).and_then(|()| endless())
    }
    let MockedProgram { session, .. } = &bench(|_| {}, last_option);
    let (state, wide) = (json!(""), Program::parallel(vec![Program::value(()); 10_000]));
    assert_eq!(
        endless().run(session, &state).await.unwrap_err().to_string(),
        "it nests deeper than 256"
    );
    assert_eq!(
        wide.run(session, &state).await.unwrap_err().to_string(),
        "it has more than 10000 nodes"
    );
}

fn digit() -> Slot<i32> {
    Slot::new("digit", "Which digit?")
        .complete("1", "", 1)
        .complete("2", "", 2)
        .complete("3", "", 3)
}

fn sum(id: &str, children: &[&str]) -> Slot<i32> {
    Slot::new(id, "Which sum?")
        .branch("sum", "", children, |parts: Vec<i32>| parts[0] * 10 + parts[1])
}

#[tokio::test]
async fn a_tree_asks_once_for_each_level_that_has_a_choice() {
    let MockedProgram { server, session, .. } = &bench(|_| {}, last_option);
    let slots = |digit| [sum("root", &["pair", "digit"]), sum("pair", &["digit", "digit"]), digit];
    let filtered = Tree::new(slots(digit().valid(|key, state| state != key))).unwrap();
    assert_eq!(filtered.build(session, &json!("3")).await, Ok(222));
    let questions: Vec<_> = server.requests().iter().map(|it| it.questions().len()).collect();
    assert_eq!(questions, [1, 2]);

    let refused = Tree::new(slots(digit().validate(|_| Err("odd".into())))).unwrap();
    let error = Program::from(refused).run(session, &json!("")).await.unwrap_err();
    assert_eq!(error, Error::Invalid("`root/0:pair/1:digit`: odd".into()));
}

#[test]
fn a_malformed_tree_cannot_be_made() {
    for (slots, problem) in [
        (vec![], "the tree has no slot"),
        (vec![digit(), digit()], "the tree has `digit` twice"),
        (vec![sum("", &[])], "the tree has an empty id"),
        (vec![Slot::new("a", "?")], "the slot `a` needs 1 to 255 productions"),
        (vec![digit().complete("1", "", 0)], "the slot `digit` has `1` twice"),
        (vec![sum("a", &["b"])], "the slot `a` has the child `b`, which is missing"),
        (vec![sum("a", &["b"]), sum("b", &["a"])], "the slot `a` leads to a cycle"),
    ] {
        assert_eq!(Tree::new(slots).unwrap_err().to_string(), problem);
    }
}
