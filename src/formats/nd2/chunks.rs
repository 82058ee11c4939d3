//! An ND2 file is named chunks, with a map of them at its end.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;

use super::variant::Variant;
use crate::formats::cause::Caused;
use crate::formats::fields::{Fields, require_in_file};

pub const MAGIC: &[u8] = b"\xda\xce\xbe\x0a";
const MAP_SIGNATURE: &[u8] = b"ND2 CHUNK MAP SIGNATURE 0000001!";
const HEADER_BYTES: u64 = 16;
const DAMAGED_MAP: &str = "its map of chunks is damaged";

/// Where each chunk's header is, by its name without the closing "!".
pub struct ChunkMap(HashMap<String, u64>);

impl ChunkMap {
    pub fn read(file: &File) -> Caused<Self> {
        let tail_bytes = MAP_SIGNATURE.len() as u64 + 8;
        let tail = Fields::read(file, file.metadata()?.len().saturating_sub(tail_bytes), tail_bytes)?;
        if !tail.bytes.starts_with(MAP_SIGNATURE) {
            return Err("the file is truncated or still being written: it does not end with a map of its chunks".into());
        }
        let map = contents_at(file, tail.get(MAP_SIGNATURE.len()))?;
        let mut offsets = HashMap::new();
        let mut rest = &map[..];
        while !rest.starts_with(MAP_SIGNATURE) {
            let end = rest.iter().position(|&byte| byte == b'!').ok_or(DAMAGED_MAP)?;
            let offset = rest[end + 1..].first_chunk().ok_or(DAMAGED_MAP)?;
            offsets.insert(String::from_utf8_lossy(&rest[..end]).into(), u64::from_le_bytes(*offset));
            rest = rest.get(end + 17..).ok_or(DAMAGED_MAP)?;
        }
        Ok(Self(offsets))
    }

    pub fn offset_of(&self, name: &str) -> Option<u64> {
        self.0.get(name).copied()
    }

    /// They are empty if the file has no such chunk.
    pub fn contents(&self, file: &File, name: &str) -> Caused<Vec<u8>> {
        self.offset_of(name).map_or(Ok(Vec::new()), |offset| contents_at(file, offset))
    }

    pub fn variant(&self, file: &File, name: &str) -> Caused<Variant> {
        Variant::parse(&self.contents(file, name)?).ok_or_else(|| format!("its chunk {name} is damaged").into())
    }
}

/// Where the data of the chunk with this header lies.
pub fn data_at(file: &File, offset: u64) -> Caused<Range<u64>> {
    let header = Fields::read(file, offset, HEADER_BYTES)?;
    if !header.bytes.starts_with(MAGIC) {
        return Err(DAMAGED_MAP.into());
    }
    let start = offset + HEADER_BYTES + u64::from(header.get::<u32>(4));
    let length = header.get::<u64>(8);
    require_in_file(file, start, length)?;
    Ok(start..start + length)
}

pub fn contents_at(file: &File, offset: u64) -> Caused<Vec<u8>> {
    let data = data_at(file, offset)?;
    Ok(Fields::read(file, data.start, data.end - data.start)?.bytes)
}
