//! Random access to a chain's hashes by their distance from one known hash.

use super::scheme::Scheme;
use crate::fair::hash::Hash;

/// One hash in this many is stored: 3 MB for the longest walk.
const SAMPLE_INTERVAL: u64 = 1024;

pub struct ChainIndex<'a> {
    scheme: &'a Scheme,
    /// Called with the number of new links walked.
    on_progress: &'a dyn Fn(u64),
    /// The hash at each multiple of [`SAMPLE_INTERVAL`] that has been reached.
    samples: Vec<Hash>,
    /// The distance and the hash of the last lookup, so that ascending lookups cost one pass.
    cursor: (u64, Hash),
    terminating_distance: Option<u64>,
}

impl<'a> ChainIndex<'a> {
    pub fn new(scheme: &'a Scheme, hash: Hash, on_progress: &'a dyn Fn(u64)) -> Self {
        let terminating_distance = (scheme.terminating_hash == Some(hash)).then_some(0);
        Self { scheme, on_progress, samples: vec![hash], cursor: (0, hash), terminating_distance }
    }

    /// The hash that is `distance` links earlier than the first.
    pub fn get_hash(&mut self, distance: u64) -> Hash {
        let sample_index = ((distance / SAMPLE_INTERVAL) as usize).min(self.samples.len() - 1);
        let sample_distance = sample_index as u64 * SAMPLE_INTERVAL;
        let (mut current, mut hash) = self.cursor;
        if !(sample_distance..=distance).contains(&current) {
            (current, hash) = (sample_distance, self.samples[sample_index]);
        }
        while current < distance {
            hash = self.scheme.compute_previous_hash(&hash);
            current += 1;
            if Some(hash) == self.scheme.terminating_hash {
                self.terminating_distance = Some(current);
            }
            if current == self.samples.len() as u64 * SAMPLE_INTERVAL {
                self.samples.push(hash);
                (self.on_progress)(SAMPLE_INTERVAL);
            }
        }
        self.cursor = (current, hash);
        hash
    }

    /// The distance to the terminating hash, which is searched for up to `limit` links.
    pub fn find_terminating_hash(&mut self, limit: u64) -> Option<u64> {
        self.scheme.terminating_hash?;
        while self.terminating_distance.is_none() {
            let distance = limit.min(self.samples.len() as u64 * SAMPLE_INTERVAL);
            self.get_hash(distance);
            if distance == limit {
                break;
            }
        }
        self.terminating_distance
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fair::chain;
    use crate::fair::endpoint::HouseEdge;
    use crate::fair::hash::Hex;

    #[test]
    fn lookups_in_any_order_equal_a_plain_walk() {
        let hashes: Vec<_> = std::iter::successors(Some(Hex([3; 32])), |hash| {
            Some(chain::compute_previous_hash(hash))
        })
        .take(3_100)
        .collect();
        let scheme = Scheme::gfs(Some(hashes[2_048]), "salt".into(), HouseEdge::DEFAULT);
        let config = ProptestConfig { cases: 24, ..crate::seeded() };
        proptest!(config, |(distances in prop::collection::vec(0u64..3_100, 0..8))| {
            let mut index = ChainIndex::new(&scheme, hashes[0], &|_| ());
            for distance in distances {
                prop_assert_eq!(index.get_hash(distance), hashes[distance as usize]);
            }
            prop_assert_eq!(index.find_terminating_hash(2_048), Some(2_048));
        });
        assert_eq!(ChainIndex::new(&scheme, hashes[0], &|_| ()).find_terminating_hash(2_047), None);
    }
}
