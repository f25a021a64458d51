//! Each role's browser context, and bounded looks at its page.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::Journey;
use super::window::Window;
use crate::qa::browser::{
    BrowserError, Context, LogPosition, ObserveOptions, ScopedObservation, TIMEOUTS_PER_WAIT, Tab,
    Wait,
};
use crate::qa::contract::Selector;
use crate::qa::model::evidence::Unfinished;
use crate::qa::model::stop::Stop;

const RETRY_PAUSE: Duration = Duration::from_millis(10);

pub(super) struct Seat {
    pub context: Arc<Context>,
    pub has_page: bool,
    /// Where its last step ended.
    pub last_end: LogPosition,
    /// That step's window.
    pub window: Window,
    pub has_had_input: bool,
    /// Its page's address, if timers that ran early have left the page unfit for a cleanup.
    pub must_reload: Option<Url>,
}

impl Journey<'_> {
    /// The role's context, signed in if it has a login, and still empty if it is new.
    pub(super) async fn seat(&mut self, role: &Option<String>) -> Result<&mut Seat, Stop> {
        if !self.seats.contains_key(role) {
            let context = Arc::new(self.open_context(role.as_deref()).await?);
            let seat = Seat {
                context,
                has_page: false,
                last_end: LogPosition::default(),
                window: Window::default(),
                has_had_input: false,
                must_reload: None,
            };
            self.seats.insert(role.clone(), seat);
        }
        Ok(&mut self.seats[role])
    }

    async fn open_context(&mut self, role: Option<&str>) -> Result<Context, Stop> {
        let contract = self.contract;
        let login = match role {
            Some(role) => contract.logins.get(role),
            None => contract.login.as_ref(),
        };
        let signed_in = match login {
            Some(_) if self.browser.is_attached() => {
                return Err(Stop::blocked(
                    "a login needs a context of its own, and an attached browser has only its \
                     user's; remove `login` and `logins`, or run without --cdp-url",
                ));
            }
            Some(login) => Some(self.sign_in(login).await?),
            None => None,
        };
        let open = async {
            let settings = &contract.scenario.browser;
            let context = Context::open(
                self.browser,
                &self.settings.permissions,
                settings,
                &contract.app_origins,
            )
            .await?;
            if let Some(signed_in) = &signed_in {
                context.restore_login(signed_in).await?;
            }
            Ok::<_, BrowserError>(context)
        };
        Ok(self.bounded(self.page_timeout(), "opening a tab", open).await??)
    }

    pub(super) fn page_timeout(&self) -> Duration {
        self.limits().navigation_timeout_seconds.duration()
    }

    pub(super) fn input_timeout(&self) -> Duration {
        self.limits().input_timeout_seconds.duration()
    }

    /// How long a page may take to finish its work and to say so.
    pub(super) fn longest_wait(&self) -> Duration {
        self.input_timeout() * TIMEOUTS_PER_WAIT + self.page_timeout()
    }

    /// Fails for a denied request, an unexpected dialog, a crash, or the end of the run's time.
    pub(super) fn check(&self, context: &Context, doing: &str) -> Result<(), Stop> {
        context.take_violation().map_or(Ok(()), Err)?;
        self.check_time(doing)?;
        Ok(context.ensure_usable()?)
    }

    /// Reads the tab in front, and again if its document changes meanwhile.
    pub(super) async fn read<T, F: Future<Output = Result<T, BrowserError>>>(
        &self,
        context: &Context,
        doing: &str,
        read: impl Fn(Tab) -> F,
    ) -> Result<T, Stop> {
        self.persist(doing, || {
            let reading = context.front_tab().map(&read).map(Box::pin);
            async { reading?.await }
        })
        .await
    }

    pub(super) async fn persist<T, F: Future<Output = Result<T, BrowserError>>>(
        &self,
        doing: &str,
        attempt: impl Fn() -> F,
    ) -> Result<T, Stop> {
        let persistently = async move {
            loop {
                match attempt().await {
                    Err(BrowserError::Gone) => {}
                    result => return result,
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        Ok(self.bounded(self.page_timeout(), doing, persistently).await??)
    }

    /// Waits for the page's work. Returns what outlasted the wait.
    pub(super) async fn settle(
        &self,
        context: &Context,
        wait: Wait,
    ) -> Result<Option<Unfinished>, Stop> {
        const DOING: &str = "waiting for it to settle";
        let settled =
            self.bounded(self.longest_wait(), DOING, context.settle(wait, self.input_timeout()));
        let settled = settled.await;
        self.check(context, DOING)?;
        Ok(settled??)
    }

    pub(super) async fn load(&self, context: &Context, url: &Url) -> Result<(), Stop> {
        let (tab, doing) =
            (context.front_tab()?, format!("loading {}", self.redactor.url(url.as_str())));
        let loaded = self.bounded(self.page_timeout(), &doing, tab.navigate(url)).await;
        // A refused redirect explains itself better than the failed load does.
        self.check(context, &doing)?;
        loaded??;
        self.settle(context, Wait::Load).await.map(drop)
    }

    /// The scenario's own context, on `start_url` if no step has run yet.
    async fn own_context(&mut self) -> Result<Arc<Context>, Stop> {
        let seat = self.seat(&None).await?;
        let (context, had_page) =
            (seat.context.clone(), std::mem::replace(&mut seat.has_page, true));
        if !had_page {
            self.load(&context, &self.contract.start_url).await?;
        }
        Ok(context)
    }

    /// What a decider would be offered now. It is not redacted.
    pub(crate) async fn observe(
        &mut self,
        scope: Option<&Selector>,
    ) -> Result<ScopedObservation, Stop> {
        let (context, view) =
            (self.own_context().await?, ObserveOptions { scope, ..ObserveOptions::default() });
        self.read(&context, "reading it", |tab| async move { tab.observe(view).await }).await
    }

    /// As `observe`, once the page's reads and short timers have ended.
    pub(crate) async fn observe_at_rest(
        &mut self,
        scope: Option<&Selector>,
    ) -> Result<ScopedObservation, Stop> {
        let context = self.own_context().await?;
        self.settle(&context, Wait::Earlier).await?;
        self.observe(scope).await
    }

    /// The page's visible text, up to about `limit` characters. It is not redacted.
    pub(crate) async fn page_text(&mut self, limit: usize) -> Result<String, Stop> {
        let context = self.own_context().await?;
        self.read(&context, "reading it", |tab| async move { tab.text(limit).await }).await
    }
}
