//! The hash chain of GFS/1.0 section 5.1.
//!
//! Game `k` of a chain of length `N` uses the secret hashed `N - k` times, so hashing a game's
//! hash gives the previous game's, and in the end the terminating hash (game 0).
//!
//! ```
//! use crash_server::fair::chain::{compute_previous_hash, walk_back};
//!
//! let secret = "5c1f7d3e8a2b4c6d9e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d".parse()?;
//! let (game_1, terminating_hash) = (walk_back(secret, 11), walk_back(secret, 12));
//! assert_eq!(compute_previous_hash(&game_1), terminating_hash);
//! # Ok::<(), crash_server::fair::hash::HexError>(())
//! ```

use sha2::block_api::compress256;

use super::hash::{Hash, Hex};

/// The longest chain that GFS/1.0 allows.
pub const MAX_LENGTH: u32 = 10_000_000;

const SHA256_START: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

/// SHA-256's padding for a message of exactly one block: a one bit, then the length of 512 bits.
const PADDING: [u8; 64] = {
    let mut block = [0; 64];
    block[0] = 0x80;
    block[62] = 0x02;
    block
};

/// The previous game's hash: SHA-256 of the 64 hex characters.
///
/// Calls the block function directly, as a chain is ten million of these in a row.
#[inline]
pub fn compute_previous_hash(hash: &Hash) -> Hash {
    let mut blocks = [[0; 64], PADDING];
    const_hex::encode_to_slice(hash.0, &mut blocks[0]).expect("32 bytes are 64 hex characters");
    let mut state = SHA256_START;
    compress256(&mut state, &blocks);
    let mut digest = [0; 32];
    for (bytes, word) in digest.as_chunks_mut().0.iter_mut().zip(state) {
        *bytes = word.to_be_bytes();
    }
    Hex(digest)
}

/// The hash `steps` games earlier.
pub fn walk_back(hash: Hash, steps: u32) -> Hash {
    (0..steps).fold(hash, |hash, _| compute_previous_hash(&hash))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use sha2::{Digest, Sha256};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_link_is_sha256_of_the_hex_text(bytes: [u8; 32]) {
            let plain: [u8; 32] = Sha256::digest(hex::encode(bytes)).into();
            prop_assert_eq!(compute_previous_hash(&Hex(bytes)).0, plain);
        }
    }
}
