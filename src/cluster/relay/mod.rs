//! The engine's side of its gateways.

mod echo_probe;
mod http_responder;
mod link;
mod link_server;
mod remote_session;

pub use self::http_responder::serve_http;
pub use self::link_server::Relay;
