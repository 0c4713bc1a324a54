//! The public HTTP and WebSocket API: routes, input validation and limits.

mod connections;
mod limits;
mod malformed;
mod openapi;
mod rate_limits;
mod routes;
