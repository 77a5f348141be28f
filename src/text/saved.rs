//! The encoding and the byte order mark with which a file was saved.

/// How a person's file is encoded, so that it can be edited and keep every other byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SavedAs {
    Utf8,
    Utf16 {
        is_big_endian: bool,
    },
    /// Any other encoding. Each byte is read as one character, and written back as it was.
    Bytes,
}

impl SavedAs {
    /// A byte order mark stays in the text.
    pub fn decode(bytes: &[u8]) -> (Self, String) {
        let utf16 = |is_big_endian, unit: fn([u8; 2]) -> u16| {
            let (pairs, []) = bytes.as_chunks() else { return None };
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            Some((Self::Utf16 { is_big_endian }, String::from_utf16(&units).ok()?))
        };
        let exact = match bytes {
            [0xff, 0xfe, ..] => utf16(false, u16::from_le_bytes),
            [0xfe, 0xff, ..] => utf16(true, u16::from_be_bytes),
            _ => str::from_utf8(bytes).ok().map(|text| (Self::Utf8, text.to_owned())),
        };
        exact.unwrap_or_else(|| (Self::Bytes, bytes.iter().copied().map(char::from).collect()))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 { is_big_endian } => {
                let unit = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                text.encode_utf16().flat_map(unit).collect()
            }
            Self::Bytes => text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_bytes_come_back(mark in 0..3usize, rest: Vec<u8>) {
            let bytes = [[&[][..], &[0xff, 0xfe], &[0xfe, 0xff]][mark], &rest].concat();
            let (saved_as, text) = SavedAs::decode(&bytes);
            prop_assert_eq!(saved_as.encode(&text), bytes);
        }
    }
}
