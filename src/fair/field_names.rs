//! Maps other sites' spellings of a member or a CSV column to the record's field names.

/// Fields that are recognized in any case and with any punctuation.
const FIELDS: [&str; 39] = [
    "spec",
    "profile",
    "scheme",
    "game",
    "params",
    "serverSeed",
    "serverSeedHash",
    "hashScheme",
    "commitment",
    "clientSeed",
    "nonce",
    "cursor",
    "result",
    "at",
    "signer",
    "signature",
    "cosignature",
    "beacon",
    "gameHash",
    "previousHash",
    "terminatingHash",
    "salt",
    "index",
    "id",
    "houseEdge",
    "segments",
    "rows",
    "mines",
    "draws",
    "decks",
    "target",
    "direction",
    "wager",
    "roll",
    "win",
    "multiplier",
    "payout",
    "playerSeeds",
    "seedSHA256",
];

/// A name in lower case, with only its ASCII letters and digits.
pub fn normalize_name(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The field that `name` denotes. For a member of a nested object, `name` is the dotted path.
pub fn find_field(name: &str) -> Option<&'static str> {
    if let Some(field) = FIELDS.iter().find(|field| **field == name) {
        return Some(field);
    }
    let name = normalize_name(name);
    let contains_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    Some(match name.as_str() {
        "gamename" | "gametype" => "game",
        "serverseedseed" | "revealedseed" | "revealedserverseed" | "unhashedserverseed"
        | "serverseedunhashed" | "serverseedrevealed" => "serverSeed",
        "clientseedseed" | "playerseed" | "userseed" => "clientSeed",
        "outcome" | "stateresult" | "gameresult" | "bust" | "crash" | "crashpoint" => "result",
        "minecount" | "minescount" | "stateminescount" => "mines",
        "prevhash" | "previousgamehash" => "previousHash",
        "gamenumber" => "index",
        "clientseeds" => "playerSeeds",
        "clientseed1" | "playerseed1" => "playerSeed1",
        "clientseed2" | "playerseed2" => "playerSeed2",
        "clientseed3" | "playerseed3" => "playerSeed3",
        "combinedhash" | "combinedsha512hash" | "sha512" => "seedSHA256",
        "betcount" => "betCount",
        "publishedat" => "publishedAt",
        "startedat" => "startedAt",
        "serverhash" | "serverseedsha256" | "seedcommitment" | "serverseedcommitment" => {
            "serverSeedHash"
        }
        _ if name.contains("seed") && name.contains("hash") => {
            let is_other_seed = contains_any(&["next", "prev", "client", "active", "unhashed"]);
            return (!is_other_seed).then_some("serverSeedHash");
        }
        _ => return FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(&name)),
    })
}

/// Whether `text` is 64 hex digits, in any case and with any padding.
pub fn is_hash_text(text: &str) -> bool {
    let text = text.trim();
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
