//! Applies the policy and the step's rules to each request, and records it as evidence.

mod bodies;
mod compression;
mod intercept;
mod paused;
mod progress;
mod proxy;

pub(super) use self::intercept::on_paused;
pub(super) use self::progress::on_network;
pub(super) use self::proxy::Proxy;
