//! Chain secrets with chosen crash points.

use crash_server::fair::chain;
use crash_server::fair::endpoint::{self, HouseEdge};
use crash_server::fair::hash::{Hash, sha256};

pub const SALT: &str = "test-salt";

/// A secret whose chain starts with crash points in these ranges of hundredths, under [`SALT`].
pub fn find_secret(length: u32, crash_points: &[std::ops::RangeInclusive<u64>]) -> Hash {
    let is_match = |secret: &Hash| {
        crash_points.iter().zip(1..).all(|(expected, game)| {
            let hash = chain::walk_back(*secret, length - game);
            expected.contains(&endpoint::compute_crash_point(&hash, SALT, HouseEdge::DEFAULT))
        })
    };
    let candidates = (0u64..).map(|n| sha256(format!("{length} {crash_points:?} {n}").as_bytes()));
    candidates.into_iter().find(is_match).unwrap()
}
