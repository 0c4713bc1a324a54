//! A co-signer's BLS signature for one game, and the round's salt that follows from it.
//!
//! BLS has exactly one valid signature per key and message, so the signer cannot choose the salt.

use blst::BLST_ERROR;
use blst::min_sig::{PublicKey, SecretKey, Signature};

use super::hash::{Hash, Hex, sha256};

/// The domain separation tag of the basic scheme with signatures on G1 of BLS12-381.
pub const DOMAIN_TAG: &[u8] = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";

/// A compressed point of G1.
pub type Cosignature = Hex<48>;
/// A compressed point of G2.
pub type CosignerPublicKey = Hex<96>;

/// The text that is signed for game `index` of a chain. It does not depend on the bets.
pub fn build_message(terminating_hash: &Hash, index: u32, chain_salt: &str) -> String {
    format!("crash-server/cosignature/1 chain={terminating_hash} index={index} salt={chain_salt}")
}

/// The `salt` of a co-signed round's record.
pub fn derive_round_salt(signature: &Cosignature) -> String {
    sha256(&signature.0).to_string()
}

/// Whether `key` is a point of the prime-order subgroup other than infinity.
pub fn is_valid_key(key: &CosignerPublicKey) -> bool {
    PublicKey::key_validate(&key.0).is_ok()
}

/// Both points are checked for their subgroup, without which a signature would not be unique.
pub fn verify_signature(key: &CosignerPublicKey, message: &str, signature: &Cosignature) -> bool {
    let (Ok(key), Ok(signature)) =
        (PublicKey::key_validate(&key.0), Signature::sig_validate(&signature.0, true))
    else {
        return false;
    };
    signature.verify(false, message.as_bytes(), DOMAIN_TAG, &[], &key, false)
        == BLST_ERROR::BLST_SUCCESS
}

/// A private key. It has no `Debug` or `Serialize`, so it cannot reach a log.
#[derive(Clone)]
pub struct CosignerKey(SecretKey);

impl CosignerKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SecretKey::key_gen(seed, &[]).expect("32 bytes are enough key material"))
    }

    pub fn public_key(&self) -> CosignerPublicKey {
        Hex(self.0.sk_to_pk().compress())
    }

    pub fn sign_message(&self, message: &str) -> Cosignature {
        Hex(self.0.sign(message.as_bytes(), DOMAIN_TAG, &[]).compress())
    }
}
