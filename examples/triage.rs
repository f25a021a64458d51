//! Triages a bug report with a router, a probability and a formal tree, all at once.
//!
//! ```sh
//! TYPESAFE_API_KEY=… cargo run --example triage -- "Saving a note returns HTTP 500"
//! ```

use std::process::ExitCode;
use std::time::Duration;

use jev_qa::Deadline;
use jev_qa::jev::Client;
use jev_qa::program::{Error, Limits, Program, Router, Session, Slot, Tree};
use serde_json::json;

#[derive(Debug, Clone, Copy)]
enum Team {
    Frontend,
    Backend,
}

/// A log query that is well formed whatever Jev picks.
fn log_query() -> Result<Tree<String>, Error> {
    let term = |text: &str| text.to_owned();
    Tree::new([
        Slot::new("query", "Which logs would show the fault in `input.report`?")
            .branch("service", "All of one service", &["service"], |parts| parts.concat())
            .branch("level", "One service at one level", &["service", "level"], |it| {
                it.join(" AND ")
            }),
        Slot::new("service", "Which service?")
            .complete("web", "Serves pages", term("service:web"))
            .complete("api", "Stores data", term("service:api")),
        Slot::new("level", "Which level?")
            .complete("error", "Failures", term("level:error"))
            .complete("warning", "Slow or odd behaviour", term("level:warning")),
    ])
}

async fn triage(report: &str) -> Result<String, Error> {
    let team = Router::new("team", "Which team should fix `report`?")
        .route("frontend", "Layout and behaviour in the browser", Team::Frontend)
        .route("backend", "The API and the database", Team::Backend);
    let loses_data = Program::node("data loss", async |session: Session, state| {
        session.probability(&state, "`report` describes lost data").await
    });
    let program = Program::from(team).zip(loses_data).zip(log_query()?.into()).map(
        |((team, loss), query)| {
            format!("team: {:?}\ndata loss: {loss:.2}\nlogs: {query}", team.value)
        },
    );

    let mut limits = Limits::default();
    limits.requests = 8;
    let deadline = Deadline::after(Duration::from_secs(30));
    let session = Session::new(&Client::from_env()?, limits, &deadline);
    program.run(&session, &json!({"report": report})).await
}

#[tokio::main]
async fn main() -> ExitCode {
    let report = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    match triage(&report).await {
        Ok(verdict) => {
            println!("{verdict}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
