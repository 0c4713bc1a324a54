//! Limits on connections, requests and socket messages.

mod admission_control;
mod rate_limits;

pub use self::admission_control::{
    AddressPermit, AdmissionControl, ConnectionLimit, ConnectionPermit, MAX_ADMIN_CONNECTIONS,
};
pub use self::rate_limits::{Cost, MESSAGE_QUOTA, RateLimits};
