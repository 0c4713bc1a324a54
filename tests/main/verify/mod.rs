//! The `verify` and `verify-chain` commands, and the test vectors.

mod chain;
mod chain_files;
mod chain_fixture;
mod chain_schemes;
mod cosigned;
mod known_answers;
mod large_files;
mod other_sites;
mod proof_vectors;
mod records;
mod shared_cases;
mod shared_vectors;
