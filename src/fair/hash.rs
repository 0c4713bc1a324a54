//! Fixed-size byte strings that are serialized as lowercase hex, and the two hash functions.

use std::fmt;
use std::str::FromStr;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

/// `N` bytes, written as `2 * N` lowercase hex characters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hex<const N: usize>(pub [u8; N]);

/// A SHA-256 digest, a link of a chain or a seed.
pub type Hash = Hex<32>;

/// Why a text is not a [`Hex`]. Hashed text is never repaired, so upper case is an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HexError {
    #[error("expected {expected} hex characters, found {found}")]
    Length { expected: usize, found: usize },
    #[error("has upper-case letters, and only lowercase hex is valid")]
    UpperCase,
    #[error("has characters other than 0-9 and a-f")]
    NotHex,
    #[error("has white space in or around it, which is no part of hex")]
    WhiteSpace,
}

impl HexError {
    /// White space is hard to see, so it is named before the error that it causes.
    fn prefer_white_space(self, text: &str) -> Self {
        if text.contains(char::is_whitespace) { Self::WhiteSpace } else { self }
    }
}

impl<const N: usize> Hex<N> {
    /// The hex text, with no allocation.
    pub fn to_hex(&self) -> const_hex::Buffer<N> {
        let mut text = const_hex::Buffer::new();
        text.format(&self.0);
        text
    }
}

impl Hash {
    /// The digest as eight big-endian numbers.
    pub fn to_words(&self) -> [u32; 8] {
        std::array::from_fn(|index| u32::from_be_bytes(self.0.as_chunks().0[index]))
    }
}

impl<const N: usize> FromStr for Hex<N> {
    type Err = HexError;

    fn from_str(text: &str) -> Result<Self, HexError> {
        if text.len() != 2 * N && text.chars().count() != 2 * N {
            return Err(HexError::Length { expected: 2 * N, found: text.chars().count() }
                .prefer_white_space(text));
        }
        let bytes = const_hex::decode_to_array(text)
            .map_err(|_| HexError::NotHex.prefer_white_space(text))?;
        // A fold has no early exit, so it compiles to vector instructions.
        if text.bytes().fold(false, |upper, byte| upper | byte.is_ascii_uppercase()) {
            return Err(HexError::UpperCase);
        }
        Ok(Self(bytes))
    }
}

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(const_hex::Buffer::<N>::new().format(&self.0))
    }
}

impl<const N: usize> fmt::Debug for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const N: usize> Serialize for Hex<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(const_hex::Buffer::<N>::new().format(&self.0))
    }
}

impl<'de, const N: usize> Deserialize<'de> for Hex<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text<const N: usize>;

        impl<const N: usize> de::Visitor<'_> for Text<N> {
            type Value = Hex<N>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} lowercase hex characters", 2 * N)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Hex<N>, E> {
                text.parse().map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Text)
    }
}

pub fn sha256(bytes: &[u8]) -> Hash {
    Hex(Sha256::digest(bytes).into())
}

pub fn hmac_sha256(key: &[u8], message: &[u8]) -> Hash {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(message);
    Hex(mac.finalize().into_bytes().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_exact_lowercase_hex_parses() {
        assert_eq!("00ff".parse(), Ok(Hex([0, 255])));
        assert_eq!("00FF".parse::<Hex<2>>(), Err(HexError::UpperCase));
        assert_eq!("0xff".parse::<Hex<2>>(), Err(HexError::NotHex));
        assert_eq!("00fé".parse::<Hex<2>>(), Err(HexError::NotHex));
        for spaced in [" 00ff ", "00ff\n", "0ff "] {
            assert_eq!(spaced.parse::<Hex<2>>(), Err(HexError::WhiteSpace));
        }
        assert_eq!("000ff".parse::<Hex<2>>(), Err(HexError::Length { expected: 4, found: 5 }));
    }
}
