//! Follows the person and their toolbar until they have finished.

use std::path::Path;

use futures::FutureExt;

use super::performer::Performer;
use super::recorder::Recorder;
use super::toolbar::{Command, Status, Toolbar, View};
use crate::qa::browser::Gesture;
use crate::qa::commands::draft::Drafter;
use crate::qa::contract::Viewport;
use crate::qa::model::stop::Stop;
use crate::support::deadline::Deadline;

pub(super) struct Session {
    recorder: Recorder,
    toolbar: Toolbar,
    viewport: Viewport,
    /// What went wrong with the latest gesture.
    problem: Option<String>,
}

pub(super) struct Ended {
    pub drafter: Drafter,
    /// `None` if nothing was recorded.
    pub name: Option<String>,
    pub left_behind: Vec<String>,
}

enum Next {
    Gesture(Box<Gesture>),
    Command(Command),
    /// The person has closed the app's window, or pressed Ctrl-C.
    Leave,
}

impl Session {
    pub(super) async fn start(
        performer: Performer,
        folder: &Path,
        marks: bool,
    ) -> Result<Self, Stop> {
        let viewport = performer.person.first_size;
        let toolbar = Toolbar::open(&performer.run, viewport.width).await?;
        performer.person.show_front_tab();
        let mut recorder = Recorder::start(performer, folder).await?;
        recorder.marks.is_on = marks;
        Ok(Self { recorder, toolbar, viewport, problem: None })
    }

    /// `deadline` ends the wait for the person, and `closing` then ends whatever is under way.
    pub(super) async fn run(mut self, deadline: &Deadline, closing: &Deadline) -> Ended {
        let _ = closing.run(Box::pin(self.follow_to_end(deadline))).await;
        let Self {
            recorder: Recorder { mut performer, mut journey, seen, .. },
            toolbar,
            viewport,
            ..
        } = self;
        // This has something to do only if time ran out.
        journey.end(&mut performer, &seen, false).await;
        drop(toolbar);
        let Performer { run, person, .. } = performer;
        drop(person);
        let left_behind = Box::pin(run.finish()).await.report.left_behind;
        let (mut drafter, name) = journey.into_draft();
        // A narrower page may have another layout, but a shorter one only scrolls.
        if viewport.width != Viewport::default().width {
            drafter.set_viewport(viewport);
        }
        Ended { drafter, name, left_behind }
    }

    async fn follow_to_end(&mut self, deadline: &Deadline) {
        let cleans_up = loop {
            match self.next(deadline).await {
                Next::Gesture(gesture) => Box::pin(self.follow(&gesture)).await,
                Next::Command(Command::Finish) => break true,
                Next::Command(command) => self.obey(command),
                Next::Leave => break false,
            }
        };
        self.show(Status::Finishing);
        let recorder = &mut self.recorder;
        let _ = Box::pin(recorder.end_entry()).await;
        recorder.performer.person.end();
        let size = async { recorder.performer.tab().ok()?.window_size().await.ok() }.await;
        self.viewport = size.filter(|_| recorder.seen.other_tabs == 0).unwrap_or(self.viewport);
        let Recorder { performer, journey, seen, .. } = recorder;
        Box::pin(journey.end(performer, seen, size.is_some())).await;
        if cleans_up && size.is_some() {
            Box::pin(journey.drafter().add_cleanup(&mut performer.run)).await;
        }
    }

    /// Gestures come first, since those that wait were made before any command.
    async fn next(&mut self, deadline: &Deadline) -> Next {
        let gesture = |it: Option<Gesture>| it.map_or(Next::Leave, |it| Next::Gesture(it.into()));
        if let Some(waiting) = self.recorder.performer.person.next_gesture().now_or_never() {
            return gesture(waiting);
        }
        let is_pointing = self.recorder.performer.person.is_pointing();
        self.show(if is_pointing { Status::Pointing } else { Status::Recording });
        tokio::select! {
            biased;
            next = self.recorder.performer.person.next_gesture() => gesture(next),
            _ = deadline.run(std::future::pending::<()>()) => Next::Leave,
            command = self.toolbar.next_command() => Next::Command(command),
        }
    }

    async fn follow(&mut self, gesture: &Gesture) {
        self.toolbar.show_work();
        let followed = self.recorder.follow(gesture, &self.toolbar).await;
        let performer = &mut self.recorder.performer;
        let stop = followed.err().or(performer.untold.take());
        let problem = stop.map(|stop| performer.run.redactor().text(&stop.reason));
        self.problem = problem.or(self.problem.take().filter(|_| !gesture.is_held));
    }

    fn obey(&mut self, command: Command) {
        let person = &self.recorder.performer.person;
        match command {
            Command::Check => {
                person.set_pointing(!person.is_pointing());
                person.show_front_tab();
            }
            Command::Mark => self.recorder.marks.is_on ^= true,
            Command::Undo => self.recorder.undo(),
            Command::Finish => {}
        }
        self.problem = None;
    }

    fn show(&self, status: Status) {
        let Recorder { journey, marks, .. } = &self.recorder;
        self.toolbar.show(&View {
            status,
            steps: journey.shown_steps(),
            problem: self.problem.as_deref(),
            can_undo: journey.can_undo(),
            marks: marks.is_on,
        });
    }
}
