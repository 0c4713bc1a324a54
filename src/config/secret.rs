//! Shared secrets, such as the admin token.

use std::collections::BTreeSet;

use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::fair::hash::sha256;

const MIN_LENGTH: usize = 32;
/// Only a placeholder, such as a row of zeros, has fewer.
const MIN_DISTINCT_CHARACTERS: usize = 5;

/// A shared secret: the text of its file, without the white space around it.
#[derive(Debug, Clone)]
pub struct Secret(SecretString);

impl Secret {
    /// Rejects a weak secret. The error completes the sentence "the key ...".
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let key = text.trim();
        if key.len() < MIN_LENGTH {
            Err(format!("is weak: it has {} characters and needs {MIN_LENGTH}", key.len()))
        } else if key.bytes().collect::<BTreeSet<_>>().len() < MIN_DISTINCT_CHARACTERS {
            Err("is weak: it repeats a few characters".into())
        } else if key.contains(char::is_control) {
            Err("must be one line of text".into())
        } else {
            Ok(Self(key.into()))
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.expose_secret().as_bytes()
    }

    /// Compares in constant time.
    pub fn matches(&self, candidate: &str) -> bool {
        sha256(self.as_bytes()).0.ct_eq(&sha256(candidate.as_bytes()).0).into()
    }
}
