//! The HTTP and WebSocket interface: the players' port and the admin port.
//!
//! A route is one entry in `player/routes.rs` or `admin/routes.rs`, plus its handler.

pub mod admin;
pub mod authenticator;
mod backend;
mod error_response;
pub mod extractors;
pub mod fanout;
mod health;
mod inspection_pool;
mod keep_alive;
pub mod limits;
pub mod listener;
mod local_backend;
pub mod middleware;
pub mod openapi;
mod pages;
pub mod player;
pub mod player_session;
pub mod ports;
mod protection;
pub mod read_tracker;
pub mod route_table;
mod state;
pub mod websocket;

pub use self::backend::{Backend, SocketSession};
pub use self::health::Readiness;
pub use self::state::{AdminReads, App, PlayerReads, PublicRecord};
