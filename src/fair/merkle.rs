//! Merkle trees with the shape and prefixes of RFC 6962: a node with no sibling moves up as it is.

use sha2::{Digest, Sha256};

use super::hash::{Hash, Hex, sha256};

pub fn hash_leaf(bytes: &[u8]) -> Hash {
    Hex(Sha256::new().chain_update([0]).chain_update(bytes).finalize().into())
}

fn hash_node(left: &Hash, right: &Hash) -> Hash {
    let mut bytes = [1; 65];
    bytes[1..33].copy_from_slice(&left.0);
    bytes[33..].copy_from_slice(&right.0);
    sha256(&bytes)
}

fn hash_parent(level: &[Hash], index: usize) -> Hash {
    let left = &level[2 * index];
    level.get(2 * index + 1).map_or(*left, |right| hash_node(left, right))
}

/// A tree that keeps its inner nodes, so that changing a few leaves costs a few hashes.
#[derive(Debug, Clone)]
pub struct Tree {
    /// The leaves first, the root last.
    levels: Vec<Vec<Hash>>,
}

impl Tree {
    pub fn new(leaves: Vec<Hash>) -> Self {
        let mut levels = vec![leaves];
        while let Some(level) = levels.last().filter(|level| level.len() > 1) {
            levels.push(
                (0..level.len().div_ceil(2)).map(|index| hash_parent(level, index)).collect(),
            );
        }
        Self { levels }
    }

    pub fn leaf_count(&self) -> usize {
        self.levels[0].len()
    }

    /// The root. An empty tree's is SHA-256 of nothing.
    pub fn root(&self) -> Hash {
        self.levels.last().and_then(|top| top.first()).copied().unwrap_or_else(|| sha256(b""))
    }

    /// Replaces leaves by position. Positions past the end are ignored.
    pub fn update_leaves(&mut self, changes: impl IntoIterator<Item = (usize, Hash)>) {
        let mut stale = Vec::new();
        for (index, hash) in changes {
            if let Some(leaf) = self.levels[0].get_mut(index) {
                *leaf = hash;
                stale.push(index);
            }
        }
        stale.sort_unstable();
        for height in 1..self.levels.len() {
            stale.iter_mut().for_each(|index| *index /= 2);
            stale.dedup();
            for &index in &stale {
                self.levels[height][index] = hash_parent(&self.levels[height - 1], index);
            }
        }
    }

    /// The siblings on the way from a leaf to the root.
    pub fn build_path(&self, index: usize) -> Vec<Hash> {
        let levels = self.levels.iter().enumerate();
        let mut path = Vec::with_capacity(self.levels.len() - 1);
        path.extend(levels.filter_map(|(height, level)| level.get((index >> height) ^ 1)));
        path
    }
}

/// The root that a leaf and its path lead to, or `None` if the path does not fit the position.
pub fn compute_root(leaf: Hash, index: usize, count: usize, path: &[Hash]) -> Option<Hash> {
    if index >= count {
        return None;
    }
    let (mut hash, mut index, mut count, mut path) = (leaf, index, count, path.iter());
    while count > 1 {
        if index % 2 == 1 {
            hash = hash_node(path.next()?, &hash);
        } else if index + 1 < count {
            hash = hash_node(&hash, path.next()?);
        }
        (index, count) = (index / 2, count.div_ceil(2));
    }
    path.next().is_none().then_some(hash)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The RFC's own definition: split at the largest power of two below the length.
    fn recursive_root(leaves: &[Hash]) -> Hash {
        if let [only] = leaves {
            return *only;
        }
        let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
        hash_node(&recursive_root(left), &recursive_root(right))
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn roots_paths_and_updates_agree(count in 1usize..70, changed: Vec<u8>) {
            let mut leaves: Vec<_> = (0..count).map(|n| hash_leaf(&n.to_be_bytes())).collect();
            let mut tree = Tree::new(leaves.clone());
            let changes: Vec<_> = changed.iter().map(|&n| (n as usize % count, hash_leaf(&[n]))).collect();
            changes.iter().for_each(|&(index, hash)| leaves[index] = hash);
            tree.update_leaves(changes);
            prop_assert_eq!(tree.root(), recursive_root(&leaves));
            for (index, &hash) in leaves.iter().enumerate() {
                let root = compute_root(hash, index, count, &tree.build_path(index));
                prop_assert_eq!(root, Some(tree.root()));
            }
        }
    }
}
