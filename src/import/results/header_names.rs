//! What a column's name suggests about its content. Evidence from the chain takes precedence.

use crate::fair::field_names::normalize_name;

/// How strongly a name denotes a role, from weakest to strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// The author's own calculation, such as `expected`. It is not the operator's data.
    Derived,
    Unrelated,
    /// Often has the role, but too often something else to base a mismatch on.
    Weak,
    Likely,
    Certain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HashRole {
    GameHash,
    PreviousHash,
    /// Known not to be on the chain, such as a transaction's hash.
    Unrelated,
    Unknown,
}

const DERIVED_PARTS: [&str; 6] = ["expected", "calc", "computed", "predict", "verif", "derived"];

/// The normalized last part of a JSON path, or the whole of any other name.
fn get_leaf(header: &str) -> String {
    normalize_name(
        header
            .rsplit_once('.')
            .filter(|(_, leaf)| leaf.starts_with(char::is_alphabetic))
            .map_or(header, |(_, leaf)| leaf),
    )
}

fn contains_any(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

pub fn rank_game(header: &str) -> Rank {
    let rank = |name: &str| match name {
        "game" | "gameid" | "gamenumber" | "gameno" | "gamenum" | "gamenr" | "gameindex" => {
            Rank::Certain
        }
        "index" | "round" | "roundid" | "roundnumber" | "roundno" => Rank::Likely,
        "id" | "number" | "no" | "nr" | "nonce" => Rank::Weak,
        _ => Rank::Unrelated,
    };
    rank(&normalize_name(header)).max(rank(&get_leaf(header)))
}

pub fn rank_result(header: &str) -> Rank {
    let name = get_leaf(header);
    let other_quantities = [
        "cash", "payout", "wager", "target", "profit", "auto", "amount", "total", "avg", "average",
        "max", "min", "count", "time", "date", "hash", "prev", "stopped", "player", "user",
    ];
    if contains_any(&name, &DERIVED_PARTS) {
        Rank::Derived
    } else if contains_any(&name, &other_quantities)
        || name.ends_with("id")
        || name.starts_with("bet")
    {
        Rank::Unrelated
    } else if contains_any(&name, &["crash", "bust"]) {
        Rank::Certain
    } else if contains_any(&name, &["result", "outcome", "multiplier"]) {
        Rank::Likely
    } else if ["value", "rate", "maxrate", "odds", "coefficient", "coef", "point", "x"]
        .contains(&name.as_str())
    {
        Rank::Weak
    } else {
        Rank::Unrelated
    }
}

pub fn classify_hash(header: &str) -> HashRole {
    let (name, leaf) = (normalize_name(header), get_leaf(header));
    let unrelated = [
        "tx",
        "transaction",
        "block",
        "salt",
        "client",
        "user",
        "player",
        "wallet",
        "sign",
        "terminat",
        "anchor",
    ];
    let is_commitment = leaf.contains("seed") && leaf.contains("hash");
    if contains_any(&name, &unrelated) {
        HashRole::Unrelated
    } else if name.contains("hash") && contains_any(&name, &["prev", "parent"]) {
        HashRole::PreviousHash
    } else if is_commitment
        || contains_any(&name, &["next", "commit", "record", "bet"])
        || contains_any(&name, &DERIVED_PARTS)
    {
        HashRole::Unknown
    } else if leaf.contains("hash") || ["seed", "gameseed", "serverseed"].contains(&leaf.as_str()) {
        HashRole::GameHash
    } else {
        HashRole::Unknown
    }
}

pub fn is_derived(header: &str) -> bool {
    contains_any(&normalize_name(header), &DERIVED_PARTS)
}

/// Whether `headers` names a result and, in another column, a game number or a hash.
pub fn is_header_row(headers: &[String]) -> bool {
    let is_name = |header: &&String| header.len() <= 40 && !header.contains([',', ';', '\t', '|']);
    let names = || headers.iter().filter(is_name);
    let is_key = |header: &String| {
        rank_game(header) >= Rank::Weak
            || classify_hash(header) == HashRole::GameHash && rank_result(header) < Rank::Weak
    };
    names().any(is_key) && names().any(|header| rank_result(header) >= Rank::Weak)
}
