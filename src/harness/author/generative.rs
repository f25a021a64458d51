//! The author that is a generative model.

use anyhow::Context as _;
use async_trait::async_trait;
use serde_json::json;

use super::request::send;
use super::{Author, Call, Step, skill_advice, tiered};
use crate::harness::config::{Role, ToolCalling};
use crate::harness::context;
use crate::harness::event::Status;
use crate::harness::run::{Halt, Run};
use crate::harness::session::Core;
use crate::harness::tools::ToolName;
use crate::llm::{Ending, RawCall, Request};

const SYSTEM: &str = include_str!("system.md");
const AS_DELEGATE: &str = "\nYou are a sub-agent that can only read. Answer the task in the summary \
    of `finish`, with paths and line numbers. No checks run when you finish.\n";

pub(crate) struct Generative;

#[async_trait]
impl Author for Generative {
    fn name(&self) -> &'static str {
        "model"
    }

    fn check(&self, core: &Core) -> anyhow::Result<()> {
        let first = core.controls().catalog.0.first().cloned();
        let first = first.filter(|model| model.role != Role::Cheap);
        core.providers.check(&first.context("no model is named; pass --model or set llm.frontier")?)
    }

    async fn next(&self, run: &Run) -> Result<Step, Halt> {
        if run.turn() == 1 && !run.is_delegated {
            let advice = skill_advice::select(run).await?;
            run.state().skill_advice = advice;
        }
        let context = context::assemble(run, true).await?;
        run.state().taint = context.tier;
        let is_tiered = run.core.settings.llm.tool_calling == ToolCalling::Tiered;
        let tools = if is_tiered { Vec::new() } else { run.tools() };
        let tools = tools.iter().map(|tool| tool.definition()).collect();
        let system = system(run, is_tiered);
        let request = Request { system, blocks: context.blocks, tools, tier: context.tier };
        let reply = send(run, &context.models, &request, true).await?;
        let step = match reply.ending {
            Ending::Refused => {
                return Err(Halt::new(
                    Status::Blocked,
                    format!("the model refused: {}", reply.text),
                ));
            }
            Ending::CutShort => Step::failed(
                "reply".into(),
                "it hit the output limit, so none of its calls ran; do less in one reply",
            ),
            Ending::Whole if is_tiered => return tiered::interpret(run, &reply.text).await,
            Ending::Whole if !reply.calls.is_empty() => {
                Step { calls: reply.calls.into_iter().map(parse).collect(), ..Step::default() }
            }
            Ending::Whole if reply.text.trim().is_empty() => {
                Step::failed("reply".into(), "it was empty")
            }
            // Words alone claim that the task is done, and are held to the same gate.
            Ending::Whole => Step::call(ToolName::Finish, json!({})),
        };
        Ok(Step { text: reply.text, ..step })
    }
}

pub(super) fn parse(call: RawCall) -> Call {
    let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
    let arguments = serde_json::from_str(text);
    Call {
        arguments: arguments.map_err(|error| format!("the arguments are not JSON: {error}")),
        tool: call.name.into(),
    }
}

fn system(run: &Run, is_tiered: bool) -> String {
    let (mut text, gate) = (SYSTEM.to_owned(), &run.core.settings.gate);
    if run.is_delegated {
        text.push_str(AS_DELEGATE);
    } else if !(gate.commands.is_empty() && gate.contracts.is_empty()) {
        text.push_str("\nThe checks:\n");
        text.extend(gate.commands.iter().map(|command| format!("- command: {command}\n")));
        text.extend(gate.contracts.iter().map(|path| format!("- browser contract: {path}\n")));
    }
    let skills = run.core.skills.iter().filter(|skill| skill.is_for_model);
    let roster: String =
        skills.map(|skill| format!("- {}: {}\n", skill.name, skill.description)).collect();
    if !roster.is_empty() {
        text.push_str(&format!("\nSkills, which `skill` loads:\n{roster}"));
    }
    if is_tiered {
        text.push_str(&tiered::instructions(run));
    }
    run.core.clean(&text)
}
