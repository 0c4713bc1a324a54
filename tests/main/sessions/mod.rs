//! Launch tokens and sessions.

mod launch;
mod revocation;
