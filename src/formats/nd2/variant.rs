//! The tree of named values in which ND2 keeps its metadata.

use std::io::Read;

use crate::formats::fields::text_of_utf16;

const MOST_DEPTH: usize = 64;
const MOST_INFLATED_BYTES: u64 = 32 << 20;
const LEVEL: u8 = 11;
const COMPRESSED: u8 = b'L';

pub enum Variant {
    Absent,
    Number(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// The members of a list have no names.
    Level(Vec<(String, Variant)>),
}

impl Variant {
    /// The one value that a chunk holds. None if it is damaged.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return Some(Self::Absent);
        }
        let mut inflated = Vec::new();
        let mut bytes = bytes;
        if bytes[0] == COMPRESSED {
            let stream = flate2::read::ZlibDecoder::new(bytes.get(12..)?);
            stream.take(MOST_INFLATED_BYTES).read_to_end(&mut inflated).ok()?;
            bytes = &inflated;
        }
        Some(take_member(&mut bytes, 0)?.1)
    }

    /// What a path such as "uLoopPars/uiCount" leads to.
    pub fn at(&self, path: &str) -> &Self {
        path.split('/').fold(self, |value, name| match value {
            Self::Level(members) => {
                members.iter().find(|(own, _)| own == name).map_or(&Self::Absent, |(_, found)| found)
            }
            _ => &Self::Absent,
        })
    }

    pub fn members(&self) -> impl Iterator<Item = &Self> {
        let members = if let Self::Level(members) = self { &members[..] } else { &[] };
        members.iter().map(|(_, value)| value)
    }

    pub fn number(&self, path: &str) -> Option<f64> {
        if let Self::Number(number) = self.at(path) { Some(*number) } else { None }
    }

    /// It is 0 if absent.
    pub fn count(&self, path: &str) -> usize {
        self.number(path).map_or(0, |number| number as u32 as usize)
    }

    pub fn text(&self, path: &str) -> &str {
        if let Self::Text(text) = self.at(path) { text } else { "" }
    }

    /// Whether the item with this index of a loop was used. All were, unless this list says otherwise.
    pub fn is_valid(&self, index: usize) -> bool {
        match self {
            Self::Bytes(flags) if !flags.is_empty() => flags.get(index).is_some_and(|&flag| flag != 0),
            Self::Level(flags) if !flags.is_empty() => {
                flags.get(index).is_some_and(|(_, flag)| !matches!(flag, Self::Number(0.0)))
            }
            _ => true,
        }
    }
}

fn take<const COUNT: usize>(bytes: &mut &[u8]) -> Option<[u8; COUNT]> {
    bytes.split_off(..COUNT)?.try_into().ok()
}

fn take_member(bytes: &mut &[u8], depth: usize) -> Option<(String, Variant)> {
    let length_at_start = bytes.len();
    let [kind, name_length] = take(bytes)?;
    let name = text_of_utf16(bytes.split_off(..2 * usize::from(name_length))?);
    let value = match kind {
        1 => Variant::Number(take::<1>(bytes)?[0].into()),
        2 => Variant::Number(i32::from_le_bytes(take(bytes)?).into()),
        3 => Variant::Number(u32::from_le_bytes(take(bytes)?).into()),
        4 => Variant::Number(i64::from_le_bytes(take(bytes)?) as f64),
        5 | 7 => Variant::Number(u64::from_le_bytes(take(bytes)?) as f64),
        6 => Variant::Number(f64::from_le_bytes(take(bytes)?)),
        8 => {
            let length = bytes.as_chunks::<2>().0.iter().position(|unit| *unit == [0, 0])?;
            Variant::Text(text_of_utf16(bytes.split_off(..2 * length + 2)?))
        }
        9 => {
            let length = u64::from_le_bytes(take(bytes)?);
            Variant::Bytes(bytes.split_off(..length as usize)?.into())
        }
        LEVEL if depth < MOST_DEPTH => {
            let count = u32::from_le_bytes(take(bytes)?) as usize;
            let length = u64::from_le_bytes(take(bytes)?) as usize;
            // The length counts from the member's start, and a table of offsets follows it.
            let mut body = bytes.split_off(..length.checked_sub(length_at_start - bytes.len())?)?;
            *bytes = bytes.get(8 * count..).unwrap_or_default();
            let mut members = Vec::new();
            while members.len() < count && !body.is_empty() {
                members.push(take_member(&mut body, depth + 1)?);
            }
            Variant::Level(members)
        }
        _ => return None,
    };
    Some((name, value))
}
