//! The demo app: a todo list on SQLite, healthy or with one planted defect in "create".

mod api;
mod store;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::ValueEnum;
use tokio::net::TcpListener;

/// Which defect the app has. In each, the page reports success.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Variant {
    /// No defect
    Healthy,
    /// The server answers 503, and the page invents the row
    FakeSuccess,
    /// The page sends a damaged title, and shows the intended one
    IncorrectPayload,
    /// The server answers 201, and rolls the insert back
    LostSave,
}

impl Variant {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::FakeSuccess => "fake-success",
            Self::IncorrectPayload => "incorrect-payload",
            Self::LostSave => "lost-save",
        }
    }

    /// A faulty variant gets a database of its own, so that it cannot damage the healthy one.
    fn database(self, healthy: &Path) -> PathBuf {
        match (self, healthy.extension()) {
            (Self::Healthy, _) => healthy.to_owned(),
            (_, None) => healthy.with_extension(self.name()),
            (_, Some(extension)) => {
                healthy.with_extension(self.name()).with_added_extension(extension)
            }
        }
    }
}

/// An app that is listening, and answers once it is served.
pub(crate) struct App {
    listener: TcpListener,
    router: axum::Router,
    pub address: SocketAddr,
    pub database: PathBuf,
}

impl App {
    pub(crate) async fn bind(
        (host, port): (&str, u16),
        database: &Path,
        variant: Variant,
    ) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((host, port))
            .await
            .with_context(|| format!("cannot listen on {host}:{port}"))?;
        let database = variant.database(database);
        let store = store::Store::open(&database)
            .with_context(|| format!("cannot open the database {}", database.display()))?;
        let address = listener.local_addr()?;
        Ok(Self { listener, router: api::router(store, variant), address, database })
    }

    /// Calls `log` with a line for each request.
    pub(crate) fn logging(mut self, log: fn(&str)) -> Self {
        use axum::extract::Request;
        use axum::middleware::{Next, from_fn};
        self.router = self.router.layer(from_fn(move |request: Request, next: Next| async move {
            let asked = format!("{} {}", request.method(), request.uri().path());
            let response = next.run(request).await;
            log(&format!("{asked} {}", response.status().as_u16()));
            response
        }));
        self
    }

    pub(crate) async fn serve(self) -> std::io::Result<()> {
        axum::serve(self.listener, self.router).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_variant_has_its_own_database() {
        let database = |variant: Variant, path| variant.database(Path::new(path));
        assert_eq!(database(Variant::Healthy, "a/todo.db"), Path::new("a/todo.db"));
        assert_eq!(database(Variant::LostSave, "a/to.do.db"), Path::new("a/to.do.lost-save.db"));
        assert_eq!(database(Variant::LostSave, "todo"), Path::new("todo.lost-save"));
    }
}
