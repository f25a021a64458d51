//! Decision programs: immutable descriptions of work that can be run any number of times.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::{BoxFuture, try_join_all};
use serde_json::Value;

use super::{Error, EventKind, Outcome, Router, Selected, Session, Tree};

type Step<T> = dyn Fn(RunContext) -> BoxFuture<'static, Result<T, Error>> + Send + Sync;

/// Steps that give a `T` for a state. Building one asks nothing, and clones are cheap.
pub struct Program<T>(Arc<Step<T>>);

#[derive(Clone)]
struct RunContext {
    session: Session,
    state: Arc<Value>,
    nodes: Arc<AtomicUsize>,
    depth: usize,
}

impl<T> Clone for Program<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Program<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Program").finish_non_exhaustive()
    }
}

impl<T: Send + 'static> Program<T> {
    fn new<F>(step: impl Fn(RunContext) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        Self(Arc::new(move |run| Box::pin(step(run))))
    }

    /// Gives `value` and asks nothing.
    pub fn value(value: T) -> Self
    where
        T: Clone + Sync,
    {
        Self::new(move |_| std::future::ready(Ok(value.clone())))
    }

    /// A step of your own, which gets the session and the state. Events carry its `name`.
    pub fn node<F>(
        name: impl Into<String>,
        work: impl Fn(Session, Arc<Value>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let name = name.into();
        Self::new(move |RunContext { session, state, .. }| {
            session.emit(EventKind::NodeStarted(name.clone()));
            let name = name.clone();
            let working = work(session.clone(), state);
            async move {
                let value = working.await?;
                session.emit(EventKind::NodeFinished(name));
                Ok(value)
            }
        })
    }

    /// Runs programs at once and keeps their order. The first failure stops the others.
    pub fn parallel(programs: impl IntoIterator<Item = Self>) -> Program<Vec<T>> {
        let programs: Vec<Self> = programs.into_iter().collect();
        Program::new(move |run| try_join_all(programs.iter().map(|it| it.enter(run.clone()))))
    }

    /// Runs two programs of different types at once.
    pub fn zip<U: Send + 'static>(self, other: Program<U>) -> Program<(T, U)> {
        Program::new(move |run| {
            futures::future::try_join(self.enter(run.clone()), other.enter(run))
        })
    }

    /// Changes the value.
    pub fn map<U: Send + 'static>(
        self,
        change: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Program<U> {
        self.then(move |value, _| std::future::ready(Ok(change(value))))
    }

    /// Continues with the program that `next` returns for the value.
    pub fn and_then<U: Send + 'static>(
        self,
        next: impl Fn(T) -> Program<U> + Send + Sync + 'static,
    ) -> Program<U> {
        self.then(move |value, run| next(value).enter(run))
    }

    /// Ends the run with [`Error::Invalid`] if `check` refuses the value.
    #[must_use]
    pub fn validate(
        self,
        check: impl Fn(&T) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.then(move |value, _| {
            std::future::ready(check(&value).map(|()| value).map_err(Error::Invalid))
        })
    }

    /// Runs the program on `state`, a JSON string, object or array.
    pub async fn run(&self, session: &Session, state: &Value) -> Result<T, Error> {
        let fork = session.fork();
        let state = Arc::new(state.clone());
        let run = RunContext { session: fork.clone(), state, nodes: Arc::default(), depth: 0 };
        let ended = fork.deadline().run(self.enter(run)).await.unwrap_or_else(|it| Err(it.into()));
        // A node may have passed the session to a task of its own, which must stop too.
        fork.cancel();
        let outcome = ended.as_ref().map_or_else(Error::outcome, |_| Outcome::Completed);
        session.emit(EventKind::Ended(outcome));
        ended
    }

    fn then<U: Send + 'static, F>(
        self,
        next: impl Fn(T, RunContext) -> F + Send + Sync + 'static,
    ) -> Program<U>
    where
        F: Future<Output = Result<U, Error>> + Send + 'static,
    {
        let next = Arc::new(next);
        Program::new(move |run| {
            let first = self.enter(run.clone());
            let next = next.clone();
            async move {
                let value = first.await?;
                next(value, run).await
            }
        })
    }

    fn enter(&self, mut run: RunContext) -> BoxFuture<'static, Result<T, Error>> {
        let step = self.0.clone();
        Box::pin(async move {
            run.depth += 1;
            run.session.check_size(run.nodes.fetch_add(1, Ordering::SeqCst) + 1, run.depth)?;
            step(run).await
        })
    }
}

impl<T: Clone + Send + Sync + 'static> From<Router<T>> for Program<Selected<T>> {
    fn from(router: Router<T>) -> Self {
        let router = Arc::new(router);
        Self::new(move |run| {
            let router = router.clone();
            async move { run.session.select(&run.state, &router).await }
        })
    }
}

impl<T: Send + 'static> From<Tree<T>> for Program<T> {
    fn from(tree: Tree<T>) -> Self {
        let tree = Arc::new(tree);
        Self::new(move |run| {
            let tree = tree.clone();
            async move { tree.build(&run.session, &run.state).await }
        })
    }
}
