//! A receipt: the server's signed statement about one bet or request, which can be checked offline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hash::Hash;
use super::merkle;
use super::signing::KeyedSignature;

/// One signature covers a small group of entries; `path` shows that this one is among them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "receipt")]
#[schemars(transform = super::schema::add_type_tag("receipt"))]
pub struct Receipt {
    /// The signed text: a Crash bet as its round's list hashes it, a refusal or a Dice bet.
    pub entry: String,
    pub index: usize,
    pub count: usize,
    pub path: Vec<Hash>,
    pub seal: KeyedSignature,
}

/// What is signed for a group of receipts.
pub fn format_signed_root(root: &Hash) -> String {
    format!(r#"{{"root":"{root}","type":"receipts"}}"#)
}

impl Receipt {
    /// The numbers that `entry` starts with.
    pub fn parse_round_and_bet(&self) -> Option<(u64, u64)> {
        let mut words = self.entry.split(' ');
        let mut number = |name| words.next()?.strip_prefix(name)?.parse().ok();
        number("round=").zip(number("bet="))
    }

    /// The root of the group, if `path` fits `index` and `count`.
    pub fn compute_root(&self) -> Option<Hash> {
        let leaf = merkle::hash_leaf(self.entry.as_bytes());
        merkle::compute_root(leaf, self.index, self.count, &self.path)
    }

    /// Whether the key in `seal` signed `entry`.
    pub fn is_signed(&self) -> bool {
        self.compute_root()
            .is_some_and(|root| self.seal.verify(format_signed_root(&root).as_bytes()))
    }
}
