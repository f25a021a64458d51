//! The demo app: a todo list on SQLite, healthy or with one planted defect in "create".

mod api;
mod store;
mod variant;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tokio::net::TcpListener;

pub(crate) use self::variant::Variant;

/// An app whose port is open. It answers requests once `serve` is called.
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
