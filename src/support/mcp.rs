//! An MCP server on stdin and stdout.

use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ServerHandler, ServiceExt};

/// Serves until the client closes stdin.
pub(crate) async fn serve(server: impl ServerHandler, longest_frame: usize) -> anyhow::Result<()> {
    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout())
        .with_max_line_length(longest_frame);
    match server.serve(transport).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        // The library's own message quotes the frame.
        Err(_) => anyhow::bail!("the MCP client did not open with a valid handshake"),
    }
}
