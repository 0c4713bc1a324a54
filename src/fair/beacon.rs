//! drand quicknet: public randomness that nobody knows before its time, checked offline.

use drand_verify::{G2PubkeyRfc, Pubkey};

use super::hash::{Hash, Hex, sha256};

/// Names the network in a relay's URLs.
pub const CHAIN_HASH: &str = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971";

const PUBLIC_KEY: &str = "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c\
                          8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb\
                          5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a";
const GENESIS_MS: u64 = 1_692_803_367_000;
const PERIOD_MS: u64 = 3_000;

pub type BeaconSignature = Hex<48>;

/// When a round is published, in Unix milliseconds.
pub fn get_publication_time(round: u64) -> u64 {
    GENESIS_MS.saturating_add(round.saturating_sub(1).saturating_mul(PERIOD_MS))
}

/// The first round that is published at or after a time.
pub fn get_first_round_from(unix_ms: u64) -> u64 {
    unix_ms.saturating_sub(GENESIS_MS).div_ceil(PERIOD_MS) + 1
}

/// The round's randomness, if quicknet made this signature for it.
pub fn verify_randomness(round: u64, signature: &BeaconSignature) -> Option<Hash> {
    let key = G2PubkeyRfc::from_variable(&hex::decode(PUBLIC_KEY).ok()?).ok()?;
    key.verify(round, b"", &signature.0).ok()?.then(|| sha256(&signature.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_beacon_verifies_for_its_own_round_only() {
        let signature = "95a9f9f5b231b7714de1553105d8ffdf3dcda24cfdb1e689319bccf79a9c8ce4\
                         30a91b811fbfaf763900bc998b5d686a";
        let expected = "8ada64bae5c6c0f5540a6a13af56e663240edfbd2c76ac6a8f27671eb7259ce3";
        assert_eq!(verify_randomness(42, &signature.parse().unwrap()), expected.parse().ok());
        assert_eq!(verify_randomness(43, &signature.parse().unwrap()), None);
    }

    #[test]
    fn the_docs_give_the_same_network() {
        let docs = include_str!("../../docs/proofs.md").replace('\n', "");
        for fact in [PUBLIC_KEY, CHAIN_HASH, &format!("{GENESIS_MS} + {PERIOD_MS} *")] {
            assert!(docs.contains(fact), "{fact}");
        }
    }

    #[test]
    fn rounds_and_times_convert_both_ways() {
        assert_eq!(get_publication_time(1), GENESIS_MS);
        assert_eq!(get_first_round_from(get_publication_time(42)), 42);
        assert_eq!(get_first_round_from(get_publication_time(42) + 1), 43);
    }
}
