//! The key that encrypts secrets on disk and in the commit log, with XChaCha20-Poly1305.

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};

use crate::fair::hash::{Hash, hmac_sha256};

const NONCE_BYTES: usize = 24;

/// A ciphertext is the nonce, the encrypted bytes and the tag. Its `context` is associated data,
/// so it cannot be decrypted in another row or log entry.
#[derive(Clone)]
pub struct EncryptionKey {
    cipher: XChaCha20Poly1305,
    nonce_key: Hash,
    fingerprint: Hash,
}

impl EncryptionKey {
    /// `secret` is the text of the key file. It must be random, because nothing slows a guess down.
    pub fn derive(secret: &[u8]) -> Self {
        let derive_subkey = |label: &str| hmac_sha256(secret, label.as_bytes());
        Self {
            cipher: XChaCha20Poly1305::new(&derive_subkey("crash-server cipher key").0.into()),
            nonce_key: derive_subkey("crash-server nonce key"),
            fingerprint: derive_subkey("crash-server key fingerprint"),
        }
    }

    /// Identifies the key, and may be stored in plaintext.
    pub fn fingerprint(&self) -> Hash {
        self.fingerprint
    }

    /// Uses a random nonce.
    pub fn encrypt(&self, context: &[u8], plaintext: &[u8]) -> Vec<u8> {
        let mut nonce = [0; NONCE_BYTES];
        match getrandom::fill(&mut nonce) {
            Ok(()) => self.encrypt_with_nonce(nonce, context, plaintext),
            Err(_) => self.encrypt_deterministically(context, plaintext),
        }
    }

    /// Derives the nonce from both arguments, so that every node stores the same bytes. It reveals
    /// only whether two plaintexts of one context are equal.
    pub fn encrypt_deterministically(&self, context: &[u8], plaintext: &[u8]) -> Vec<u8> {
        let digest = hmac_sha256(&hmac_sha256(&self.nonce_key.0, context).0, plaintext);
        self.encrypt_with_nonce(std::array::from_fn(|index| digest.0[index]), context, plaintext)
    }

    /// `None` if the key or `context` differs, or `ciphertext` was changed.
    pub fn decrypt(&self, context: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>> {
        let (&nonce, msg) = ciphertext.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher.decrypt(&nonce.into(), Payload { msg, aad: context }).ok()
    }

    fn encrypt_with_nonce(
        &self,
        nonce: [u8; NONCE_BYTES],
        context: &[u8],
        plaintext: &[u8],
    ) -> Vec<u8> {
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: plaintext, aad: context });
        [&nonce[..], &sealed.expect("a plaintext in memory is below the limit of 256 GiB")].concat()
    }
}

impl std::fmt::Debug for EncryptionKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "EncryptionKey({})", self.fingerprint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decryption_needs_the_same_key_context_and_bytes() {
        let key = EncryptionKey::derive(b"first");
        let ciphertext = key.encrypt(b"row 1", b"secret");
        assert_eq!(key.decrypt(b"row 1", &ciphertext).unwrap(), b"secret");
        assert_eq!(key.decrypt(b"row 2", &ciphertext), None);
        assert_eq!(EncryptionKey::derive(b"second").decrypt(b"row 1", &ciphertext), None);
        for index in 0..ciphertext.len() {
            let mut changed = ciphertext.clone();
            changed[index] ^= 1;
            assert_eq!(key.decrypt(b"row 1", &changed), None);
            assert_eq!(key.decrypt(b"row 1", &ciphertext[..index]), None);
        }
    }

    #[test]
    fn a_nonce_repeats_only_for_equal_deterministic_inputs() {
        let key = EncryptionKey::derive(b"first");
        assert_ne!(key.encrypt(b"a", b"bc"), key.encrypt(b"a", b"bc"));
        let get_nonce = |context: &[u8], plaintext: &[u8]| {
            key.encrypt_deterministically(context, plaintext)[..NONCE_BYTES].to_vec()
        };
        assert_eq!(get_nonce(b"a", b"bc"), get_nonce(b"a", b"bc"));
        assert_ne!(get_nonce(b"a", b"bc"), get_nonce(b"ab", b"c"));
        assert_ne!(get_nonce(b"a", b"bc"), get_nonce(b"a", b"bd"));
    }
}
