//! Ed25519 keys and signatures.

use ed25519_dalek::{Signer, VerifyingKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hash::Hex;

pub type PublicKey = Hex<32>;
pub type Signature = Hex<64>;

/// A private key. It has no `Debug` or `Serialize`, so it cannot reach a log.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    pub fn public_key(&self) -> PublicKey {
        Hex(self.0.verifying_key().to_bytes())
    }

    pub fn sign(&self, message: &[u8]) -> KeyedSignature {
        KeyedSignature {
            signer: self.public_key(),
            signature: Hex(self.0.sign(message).to_bytes()),
        }
    }
}

/// A signature with the key that made it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Seal")]
pub struct KeyedSignature {
    pub signer: PublicKey,
    pub signature: Signature,
}

impl KeyedSignature {
    /// Whether `signer` signed `message`. Weak keys, which would match any message, fail.
    pub fn verify(&self, message: &[u8]) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&self.signature.0);
        VerifyingKey::from_bytes(&self.signer.0)
            .is_ok_and(|key| key.verify_strict(message, &signature).is_ok())
    }
}
