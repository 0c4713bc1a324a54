//! Crash rounds through the real binary.

mod play;
mod rankings;
mod refusals;
mod repeats;
mod soak;
mod stalls;
