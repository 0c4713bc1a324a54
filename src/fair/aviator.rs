//! Aviator's crash point, from a server seed and three players' seeds.
//!
//! The step from the digest to the multiplier has a published known answer. The step from the
//! seeds to the digest has not been confirmed on a real round.

use sha2::{Digest, Sha512};

use super::hash::Hex;

/// A record's `scheme`.
pub const SCHEME: &str = "aviator";

/// SHA-512 of the four seeds, concatenated with no separator.
pub fn compute_digest(server_seed: &str, player_seeds: [&str; 3]) -> Hex<64> {
    let hasher = Sha512::new_with_prefix(server_seed);
    Hex(player_seeds.into_iter().fold(hasher, Digest::chain_update).finalize().into())
}

/// The digest's first 13 hex digits.
pub fn get_top_52_bits(digest: &Hex<64>) -> u64 {
    u64::from_be_bytes(digest.0.as_chunks().0[0]) >> 12
}

/// The crash point in hundredths, at least 100.
pub fn compute_hundredths(digest: &Hex<64>) -> u64 {
    const RANGE: u64 = 1 << 52;
    (97 * RANGE / (RANGE - get_top_52_bits(digest))).max(100)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_digest_prefix_gives_its_multiplier() {
        let digest = format!("{:0<128}", "f0fbffc79944c").parse().unwrap();
        assert_eq!(compute_hundredths(&digest), 1_653);
        assert_eq!(compute_hundredths(&Hex([0; 64])), 100);
        assert_eq!(compute_hundredths(&Hex([0xff; 64])), 97 << 52);
    }
}
