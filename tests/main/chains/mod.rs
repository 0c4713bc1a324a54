//! Hash chains: creation, salts, retirement, secrecy and encryption.

mod encryption;
mod handover;
mod lifecycle;
mod secrecy;
