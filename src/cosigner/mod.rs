//! The co-signer, which an independent party runs. The game server's client for it is in `runtime`.

mod owner_tracker;
mod routes;
mod signer;

pub use self::routes::CosignerService;
