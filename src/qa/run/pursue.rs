//! Works towards a step's goal: observe, decide, act, until the decider is done.

use std::time::Duration;

use tokio::time::Instant;

use super::perform::Attempt;
use super::turn::Turn;
use crate::qa::browser::{Context, LogPosition, ObserveOptions, ScopedObservation};
use crate::qa::contract::{Mode, Selector};
use crate::qa::decide::repeat_guard::{MOST_TRIES, Move, Repeat, RepeatGuard, Writes, is_twin};
use crate::qa::decide::{
    Choice, Decider, Decision, Input, InputValue, NoActionReason, Remaining, Task,
};
use crate::qa::judge;
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::evidence::Unfinished;
use crate::qa::model::observation::{Control, Node, Observation};
use crate::qa::model::stop::{Cause, Stop};

const POLL: Duration = Duration::from_millis(50);

/// What has been done towards the goal.
#[derive(Default)]
pub(super) struct Pursuit {
    /// Each delivered action, with the end of the log just before it.
    pub actions: Vec<(Action, LogPosition)>,
    /// What was entered since the last input that commits, and where.
    pub entered: Vec<(Node, Action)>,
    /// The decider found no way on. The browser and the policy are in order.
    pub is_stuck: bool,
    /// Why the goal may not have been carried out in full.
    pub cut_short: Option<String>,
    /// What each page check observed before the first input, and whether it held.
    pub baseline: Vec<(usize, judge::Judgement)>,
    /// The page's address at that time.
    pub first_address: Option<String>,
    /// What outlasted the wait after the goal's last action, if nothing has come since.
    pub last_wait: Option<Option<Unfinished>>,
    /// Has a move for each of `actions`.
    guard: RepeatGuard,
}

impl Pursuit {
    pub(super) fn has_acted(&self) -> bool {
        self.actions.iter().any(|(action, _)| action.operation != Operation::Wait)
    }

    pub(super) fn writing_actions(&self, context: &Context, end: LogPosition) -> Vec<usize> {
        let ends = self.actions.iter().skip(1).map(|(_, mark)| *mark).chain([end]);
        let wrote = |from, to| context.traffic(from, to).exchanges.iter().any(judge::is_write);
        let spans = self.actions.iter().zip(ends).enumerate();
        spans.filter(|(_, ((_, from), to))| wrote(*from, *to)).map(|(index, _)| index).collect()
    }
}

/// The search for the next action.
struct Search {
    gives_up: Instant,
    /// A choice that an obstacle held up. It stands while its control is on the page.
    held_up: Option<Box<Choice>>,
    has_sought: bool,
    deciding: Duration,
}

enum Next {
    Act(Box<Choice>),
    Wait(NoActionReason),
    End,
}

impl Turn<'_, '_> {
    pub(super) async fn pursue(&mut self) -> Result<(), Stop> {
        let mut decider = (self.journey.wrap_decider)(self.journey.deciders.decider());
        decider.begin(self.task()?);
        let (scope, mentions) = (self.variables.fill(&self.step.scope)?, decider.mentions());
        let mut search = self.new_search();
        loop {
            self.journey.check(&self.context, "looking for the next action")?;
            let view = ObserveOptions {
                scope: scope.as_ref(),
                acted: self.pursuit.has_acted(),
                mentions: &mentions,
            };
            let observe = self
                .journey
                .read(&self.context, "reading it", |tab| async move { tab.observe(view).await });
            let sighting = observe.await?;
            self.journey.keep_secrets_of(self.step, &sighting.page);
            if sighting.page.dom_only {
                self.warn("Chrome's accessibility data failed, so names came from the DOM alone");
            }
            if scope.is_some() && sighting.scopes == 0 && self.step.skip_if_absent && !view.acted {
                return Ok(());
            }
            let doubt =
                match self.next(&mut *decider, &sighting, scope.as_ref(), &mut search).await? {
                    Next::End => return self.end_pursuit(),
                    Next::Wait(doubt) => doubt,
                    Next::Act(choice) => {
                        let remaining = decider.remaining();
                        if remaining == Remaining::Unknown
                            && self.refuse_repeat(&choice.action, &sighting.page)?
                        {
                            return Ok(());
                        }
                        match self.attempt(&choice, &sighting.page, search.deciding).await? {
                            Attempt::PageMoved => {
                                search.held_up =
                                    (remaining == Remaining::Unknown).then_some(choice);
                                continue;
                            }
                            Attempt::HeldUp(reason) => {
                                search.held_up = Some(choice);
                                NoActionReason::new(Cause::InputRefused, reason)
                            }
                            Attempt::Delivered => {
                                decider.acted(&choice.action);
                                self.pursuit.guard.note(Move::new(&choice.action, &sighting.page));
                                if self.is_over(decider.remaining()).await? {
                                    return self.end_pursuit();
                                }
                                search = self.new_search();
                                continue;
                            }
                        }
                    }
                };
            self.bide(doubt, &mut search).await?;
        }
    }

    fn new_search(&self) -> Search {
        let gives_up = Instant::now() + self.journey.input_timeout();
        Search { gives_up, held_up: None, has_sought: false, deciding: Duration::ZERO }
    }

    fn task(&self) -> Result<Task, Stop> {
        let step = self.step;
        let value_of = |key: &String| match self.secrets.contains_key(key) {
            true => InputValue::Secret,
            false => self.variables.get(key).map_or(InputValue::Secret, InputValue::Text),
        };
        let texts = step.fixtures.keys().chain(step.secrets.keys()).map(|key| (key, value_of(key)));
        let inputs = texts.chain(step.files.keys().map(|key| (key, InputValue::File)));
        Ok(Task {
            step: step.clone(),
            place: self.place,
            goal: self.variables.expand(step.goal.as_deref().unwrap_or_default())?,
            inputs: inputs
                .map(|(key, value)| Input { key: key.clone(), value, is_variable: step.uses(key) })
                .collect(),
            variables: self.variables.clone(),
            redactor: self.journey.redactor.clone(),
            exploratory: self.journey.contract.scenario.mode == Mode::Exploratory,
            model_timeout: self.journey.limits().model_timeout_seconds.duration(),
        })
    }

    async fn next(
        &mut self,
        decider: &mut dyn Decider,
        sighting: &ScopedObservation,
        scope: Option<&Selector>,
        search: &mut Search,
    ) -> Result<Next, Stop> {
        let ScopedObservation { page, scopes } = sighting;
        let has_acted = self.pursuit.has_acted();
        let scope_doubt = scope.filter(|_| *scopes != 1 && page.controls.is_empty()).map(|scope| {
            let written = serde_json::to_string(scope).unwrap_or_default();
            let reason = match (*scopes, has_acted) {
                (0, true) => {
                    format!("the scope {written} is gone, and the goal is not done; split the step")
                }
                (0, false) => format!(
                    "the scope {written} matches nothing; check it, or give `skip_if_absent`"
                ),
                (many, _) => {
                    format!("the scope {written} matches {many} elements; narrow it to one")
                }
            };
            NoActionReason::new(Cause::Scope, reason)
        });
        match &scope_doubt {
            Some(_) if has_acted && *scopes == 0 && decider.remaining() == Remaining::Unknown => {
                return Ok(Next::End);
            }
            Some(doubt) if !has_acted || *scopes > 1 => return Ok(Next::Wait(doubt.clone())),
            _ => {}
        }
        if let Some(choice) = search.held_up.take().and_then(|choice| retarget(choice, page)) {
            return Ok(Next::Act(choice));
        }
        let began = Instant::now();
        let decision = decider.decide(page, &self.journey.deadline).await;
        // The time that a model takes to answer is not the page's.
        search.gives_up += began.elapsed();
        search.deciding += began.elapsed();
        self.journey.check_time("waiting for a decision")?;
        Ok(match decision {
            Decision::Act(choice) => Next::Act(choice),
            Decision::Done => Next::End,
            Decision::NotYet(doubt) => Next::Wait(scope_doubt.unwrap_or(doubt)),
            Decision::Stop(doubt) => return Err(self.give_up(doubt)),
        })
    }

    /// Gives the page a moment, or blocks if it has had its time.
    async fn bide(&mut self, doubt: NoActionReason, search: &mut Search) -> Result<(), Stop> {
        if let Some(words) = doubt.seek.as_deref().filter(|_| !search.has_sought) {
            search.has_sought = true;
            let (tab, began) = (self.context.front_tab()?, Instant::now());
            // A list with no end is searched for as long as a page may take to load.
            let _ = self
                .journey
                .bounded(self.journey.page_timeout(), "scrolling", tab.scroll_to(words))
                .await;
            search.gives_up += began.elapsed();
            return Ok(());
        }
        let is_lost = self.pursuit.has_acted() && self.has_broken_traffic();
        if is_lost || Instant::now() >= search.gives_up {
            return Err(self.give_up(doubt));
        }
        tokio::time::sleep(POLL).await;
        Ok(())
    }

    pub(super) fn give_up(&mut self, doubt: NoActionReason) -> Stop {
        self.pursuit.is_stuck = self.pursuit.has_acted();
        self.result.candidates = doubt.candidates;
        let may_be_outside = self.step.scope.is_some() && doubt.seek.is_some();
        let aside = if may_be_outside {
            "; only controls in the step's `scope` count, on every page of the step"
        } else {
            ""
        };
        Stop::new(doubt.cause, doubt.reason + aside)
    }

    fn end_pursuit(&mut self) -> Result<(), Stop> {
        if self.pursuit.has_acted() || self.journey.contract.scenario.mode == Mode::Exploratory {
            return Ok(());
        }
        Err(Stop::blocked(
            "the goal led to no action, so nothing was tested; name the control to use, or \
             remove `goal` to only check",
        ))
    }

    /// Lets the page answer the last action, and says whether the step needs no more.
    async fn is_over(&mut self, remaining: Remaining) -> Result<bool, Stop> {
        let unfinished = self.settle().await?;
        self.pursuit.last_wait = (remaining == Remaining::Nothing).then_some(unfinished);
        self.shoot_action().await;
        Ok(match remaining {
            Remaining::Nothing => true,
            Remaining::Something => false,
            Remaining::Unknown => self.has_broken_traffic() || self.is_conclusive().await?,
        })
    }

    pub(super) fn has_entered_everything(&self) -> bool {
        let was_used = |key: &String| {
            self.pursuit
                .actions
                .iter()
                .any(|(action, _)| action.operation.input_key() == Some(key.as_str()))
        };
        let step = self.step;
        let mut keys = step.fixtures.keys().chain(step.secrets.keys()).chain(step.files.keys());
        keys.all(|key| was_used(key) || step.uses(key))
    }

    /// Returns true if the action would write again, which ends the goal without it.
    fn refuse_repeat(&mut self, action: &Action, page: &Observation) -> Result<bool, Stop> {
        let mut writers = self.pursuit.writing_actions(&self.context, self.context.position());
        if !writers.is_empty() && self.awaits_another_write() {
            writers.clear();
        }
        match self.pursuit.guard.objection(&Move::new(action, page), Writes::Seen(&writers)) {
            None => Ok(false),
            Some(Repeat::Write) => {
                let reason = "the decider chose an input that had already written, and it was \
                              not sent again";
                self.warn(reason);
                self.pursuit.cut_short = Some(reason.to_owned());
                Ok(true)
            }
            Some(Repeat::NoEffect) => {
                let name = action.operation_name();
                let reason =
                    format!("{name} changed nothing, {MOST_TRIES} times over; reword the goal");
                Err(self.give_up(NoActionReason::new(Cause::ModelUnsure, reason)))
            }
        }
    }
}

/// The same choice on a page that may have been drawn again, if its controls are still unique.
fn retarget(mut choice: Box<Choice>, page: &Observation) -> Option<Box<Choice>> {
    let find = |old: &Control| {
        let twins: Vec<_> = page.controls.iter().filter(|new| is_twin(old, new)).collect();
        let same = twins.iter().find(|new| new.node == old.node);
        same.or(twins.first().filter(|_| twins.len() == 1)).map(|new| (*new).clone())
    };
    choice.action.target = Some(find(choice.action.target.as_ref()?)?);
    if let Some(destination) = choice.action.operation.destination_mut() {
        *destination = find(destination)?;
    }
    Some(choice)
}
