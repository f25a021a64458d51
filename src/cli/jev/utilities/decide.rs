//! `jev decide`. The exit code is the answer, so every failure exits with 125.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::{probability, read_input};
use crate::Deadline;
use crate::advice::mcp::DecideRequest;
use crate::cli::jev::output::{note, write_out};
use crate::jev::{Answer, Answers, Client, Envelope, Question, Questions};
use crate::support::slips;

/// Ordinary text of this size fits the model's 32,000 tokens with room to spare.
const LARGEST_STDIN: usize = 64 << 10;
/// This much of a truncated input is read and dropped, so that its writer does not get a broken
/// pipe.
const MAX_DRAINED: u64 = 1 << 30;
const MAX_CHOICES: usize = 100;
const CONCURRENT_LINES: usize = 8;
const DEFAULT_THRESHOLD: f64 = 0.5;
const RUBRIC: [&str; 4] = [
    "The input does not satisfy the criteria",
    "The input partly satisfies the criteria",
    "The input mostly satisfies the criteria",
    "The input fully satisfies the criteria",
];

#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("mode").args(["choices", "statement", "score", "spec", "file"]).required(true)),
    after_help = "Exit codes: the chosen label's index for --choices; for --true, 0 at or above \
        the threshold and 1 below it; otherwise 0; and 125 for any failure."
)]
pub(in crate::cli::jev) struct Args {
    /// The question that --choices answers
    #[arg(conflicts_with_all = ["statement", "score", "spec", "file"])]
    question: Option<String>,
    /// Pick one of 2 to 100 labels; prints the label and its confidence
    #[arg(long, value_name = "A,B,…", requires = "question")]
    choices: Option<String>,
    /// Print the probability that this holds
    #[arg(long = "true", value_name = "STATEMENT")]
    statement: Option<String>,
    /// The least probability that counts as true [default: 0.5]
    #[arg(long, value_parser = probability, conflicts_with_all = ["choices", "score", "spec", "file"])]
    threshold: Option<f64>,
    /// Print how well stdin satisfies this, from 0 (not at all) to 3 (fully)
    #[arg(long, value_name = "CRITERIA")]
    score: Option<String>,
    /// With --true or --score: judge each line alone, and print them best first
    #[arg(long, conflicts_with_all = ["choices", "spec", "file"])]
    lines: bool,
    /// Ask a JSON list of {question, choices}, {true, threshold?} and {score}; a JSON line each
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Send a JSON {state, questions} as it is, and print the result envelope; `-` is stdin
    #[arg(long)]
    file: Option<PathBuf>,
    /// Print each answer as a decision event
    #[arg(long)]
    json: bool,
    /// Decide on the first 64 KiB of a longer stdin, instead of failing
    #[arg(long, conflicts_with = "file")]
    truncate: bool,
    /// The time limit of each request
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

/// One question, as a spec file or the flags give it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    question: Option<String>,
    choices: Option<Vec<String>>,
    #[serde(rename = "true")]
    statement: Option<String>,
    threshold: Option<f64>,
    score: Option<String>,
}

impl Entry {
    fn to_question(&self) -> anyhow::Result<Question> {
        let texts = [&self.question, &self.statement, &self.score];
        let has_text = texts.into_iter().flatten().all(|text| !text.trim().is_empty());
        ensure!(has_text, "the question is empty");
        match (&self.question, &self.choices, &self.statement, self.threshold, &self.score) {
            (Some(question), Some(labels), None, None, None) => {
                let count = labels.len();
                ensure!((2..=MAX_CHOICES).contains(&count), "give 2 to 100 choices, not {count}");
                for (index, label) in labels.iter().enumerate() {
                    ensure!(!label.is_empty(), "choice {} is empty", index + 1);
                    ensure!(!labels[..index].contains(label), "the choice {label:?} appears twice");
                }
                let options = labels.iter().map(|label| (label, label.as_str()));
                Ok(Question::choice(format!("Answer this about `input`: {question}"), options))
            }
            (None, None, Some(statement), threshold, None) => {
                let is_valid = threshold.is_none_or(|number| (0.0..=1.0).contains(&number));
                ensure!(is_valid, "a threshold is a number from 0 to 1");
                Ok(Question::noul(format!("Is this true of `input`? {statement}")))
            }
            (None, None, None, None, Some(criteria)) => {
                Ok(Question::score(format!("Rate `input` by these criteria: {criteria}"), RUBRIC))
            }
            _ => bail!(
                "give exactly one of {{question, choices}}, {{true, threshold?}} or {{score}}"
            ),
        }
    }

    fn holds(&self, probability: f64) -> bool {
        probability >= self.threshold.unwrap_or(DEFAULT_THRESHOLD)
    }

    fn exit_code(&self, answer: &Answer) -> u8 {
        match answer {
            Answer::Choice(choice) => choice.index as u8,
            Answer::Noul(probability) => u8::from(!self.holds(*probability)),
            Answer::Score(_) => 0,
        }
    }

    fn result(&self, answer: &Answer) -> Value {
        match answer {
            Answer::Choice(choice) => json!({
                "question": self.question, "choice": choice.selected, "index": choice.index,
                "confidence": choice.confidence,
            }),
            Answer::Noul(probability) => json!({
                "true": self.statement, "probability": probability, "holds": self.holds(*probability),
            }),
            Answer::Score(score) => {
                json!({"criteria": self.score, "score": score.score, "confidence": score.confidence})
            }
        }
    }

    /// The data of the harness's `decision` event, with the result's own fields.
    fn event_data(&self, answer: &Answer) -> Value {
        let mut options: Vec<(String, f64)> = match answer {
            Answer::Choice(choice) => {
                choice.ranked().into_iter().map(|(label, chance)| (label.into(), chance)).collect()
            }
            Answer::Noul(yes) => vec![("true".into(), *yes), ("false".into(), 1.0 - yes)],
            Answer::Score(score) => {
                (0..).map(|level: u8| level.to_string()).zip(score.probabilities.clone()).collect()
            }
        };
        let choice = match answer {
            Answer::Choice(choice) => choice.selected.clone(),
            Answer::Noul(probability) => self.holds(*probability).to_string(),
            Answer::Score(score) => score.score.to_string(),
        };
        options.sort_by(|left, right| right.1.total_cmp(&left.1));
        let option =
            |(label, chance): &(String, f64)| json!({"label": label, "probability": chance});
        let mut data = self.result(answer);
        data["point"] = json!("decide");
        data["by"] = json!("jev");
        data["choice"] = json!(choice);
        data["options"] = options.iter().take(4).map(option).collect();
        data
    }
}

pub(super) async fn run(args: &Args) -> anyhow::Result<ExitCode> {
    if let Some(path) = &args.file {
        return send_file(args, path).await;
    }
    let entries = args.entries()?;
    let question = |(index, entry): (usize, &Entry)| {
        let question = entry.to_question().map_err(|error| match &args.spec {
            Some(path) => error.context(format!("{}: entry {}", path.display(), index + 1)),
            None => error,
        });
        question.map(|question| (format!("q{index}"), question))
    };
    let questions: Questions =
        entries.iter().enumerate().map(question).collect::<Result<_, _>>()?;
    let client = Client::from_env()?.with_purpose("decide");
    let input = read_stdin(args.truncate)?;
    let output = Output { args, run_id: uuid::Uuid::new_v4(), started: Instant::now() };
    let ask =
        async |text: &str| client.ask(&json!({"input": text}), &questions, &args.deadline()).await;
    if args.lines {
        let lines = input.lines().filter(|line| !line.trim().is_empty());
        let calls = lines.map(async |line| ask(line).await.map(|answers| (line, answers)));
        let answered =
            futures::stream::iter(calls).buffered(CONCURRENT_LINES).try_collect().await?;
        return output.ranking(&entries[0], answered);
    }
    ensure!(!input.trim().is_empty(), "stdin is empty, so there is nothing to decide on");
    output.answers(&entries, &ask(&input).await?)
}

impl Args {
    fn deadline(&self) -> Deadline {
        Deadline::after(Duration::from_secs(self.timeout))
    }

    fn entries(&self) -> anyhow::Result<Vec<Entry>> {
        let Some(path) = &self.spec else {
            let labels = |list: &String| list.split(',').map(|label| label.trim().into()).collect();
            return Ok(vec![Entry {
                question: self.question.clone(),
                choices: self.choices.as_ref().map(labels),
                statement: self.statement.clone(),
                threshold: self.threshold,
                score: self.score.clone(),
            }]);
        };
        let text = read_input(path)?;
        let entries: Vec<Entry> = serde_json::from_str(&text)
            .or_else(|error| bail!("{}: {}", path.display(), slips::explain_json(&text, &error)))?;
        ensure!(!entries.is_empty(), "{} has no question", path.display());
        Ok(entries)
    }
}

async fn send_file(args: &Args, path: &Path) -> anyhow::Result<ExitCode> {
    let text = read_input(path)?;
    let DecideRequest { state, questions } = serde_json::from_str(&text).or_else(|error| {
        let slip = slips::in_json(&text, &error);
        let cause = slip.as_deref().unwrap_or("expected JSON with exactly `state` and `questions`");
        bail!("{}, line {}: {cause}", path.display(), error.line())
    })?;
    let prepared = Questions::from_json(&questions).and_then(|all| Ok((Client::from_env()?, all)));
    let envelope = match prepared {
        Ok((client, questions)) => {
            Envelope::ask(&client.with_purpose("decide"), &state, &questions, &args.deadline())
                .await
        }
        Err(error) => error.into(),
    };
    write_out(&(serde_json::to_string_pretty(&envelope)? + "\n"))?;
    envelope.outcome().map_err(Clone::clone)?;
    Ok(ExitCode::SUCCESS)
}

fn read_stdin(may_truncate: bool) -> anyhow::Result<String> {
    ensure!(!io::stdin().is_terminal(), "pipe the text to decide on into stdin");
    let mut bytes = Vec::new();
    // Three more bytes complete any character that the limit would cut.
    io::stdin()
        .take(LARGEST_STDIN as u64 + 4)
        .read_to_end(&mut bytes)
        .context("cannot read stdin")?;
    if bytes.len() > LARGEST_STDIN {
        ensure!(
            may_truncate,
            "stdin is larger than {LARGEST_STDIN} bytes, and an answer about its start could be wrong \
             for the rest; pass --truncate to decide on the start anyway"
        );
        let head = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        ensure!(head.len() >= LARGEST_STDIN - 3, "stdin is not UTF-8 text");
        bytes.truncate(head.floor_char_boundary(LARGEST_STDIN));
        note(&format!("input truncated to {} bytes", bytes.len()));
        io::copy(&mut io::stdin().take(MAX_DRAINED), &mut io::sink())?;
    }
    let text = str::from_utf8(&bytes).context("stdin is not UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

struct Output<'a> {
    args: &'a Args,
    run_id: uuid::Uuid,
    started: Instant,
}

impl Output<'_> {
    fn answers(&self, entries: &[Entry], answers: &Answers) -> anyhow::Result<ExitCode> {
        let mut text = String::new();
        let mut code = 0;
        for (entry, (_, answer)) in entries.iter().zip(answers.iter()) {
            text += &match answer {
                _ if self.args.json => self.event(entry.event_data(answer)),
                _ if self.args.spec.is_some() => format!("{}\n", entry.result(answer)),
                Answer::Choice(choice) => format!("{} {:.2}\n", choice.selected, choice.confidence),
                _ => format!("{:.2}\n", value(answer)),
            };
            code = entry.exit_code(answer);
        }
        write_out(&text)?;
        Ok(ExitCode::from(if self.args.spec.is_some() { 0 } else { code }))
    }

    /// As with grep, `--true` exits 1 when it holds for no line.
    fn ranking(&self, entry: &Entry, answered: Vec<(&str, Answers)>) -> anyhow::Result<ExitCode> {
        let mut ranked: Vec<(&str, &Answer)> = answered
            .iter()
            .flat_map(|(line, answers)| answers.iter().map(move |(_, answer)| (*line, answer)))
            .filter(|(_, answer)| entry.threshold.is_none() || entry.exit_code(answer) == 0)
            .collect();
        ranked.sort_by(|left, right| value(right.1).total_cmp(&value(left.1)));
        let show = |(line, answer): &(&str, &Answer)| {
            if !self.args.json {
                return format!("{:.2}\t{line}\n", value(answer));
            }
            let mut data = entry.event_data(answer);
            data["line"] = json!(line);
            self.event(data)
        };
        write_out(&ranked.iter().map(show).collect::<String>())?;
        let best = ranked.first().map(|(_, answer)| entry.exit_code(answer));
        Ok(ExitCode::from(best.unwrap_or(u8::from(entry.statement.is_some()))))
    }

    fn event(&self, data: Value) -> String {
        let elapsed_ms = self.started.elapsed().as_millis() as u64;
        let event = json!({
            "type": "decision", "data": data, "run_id": self.run_id, "turn": 0, "elapsed_ms": elapsed_ms,
        });
        format!("{event}\n")
    }
}

fn value(answer: &Answer) -> f64 {
    match answer {
        Answer::Choice(choice) => choice.confidence,
        Answer::Noul(probability) => *probability,
        Answer::Score(score) => score.score,
    }
}
