//! Dice through the real binary.

mod high_water_mark;
mod nonces;
mod operator;
mod play;
mod receipts;
mod rollback_detection;
mod seamless;
