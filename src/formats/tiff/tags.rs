//! Reads the tags of one directory.
//!
//! The `tiff` crate's decoder keeps one of each tag and refuses a file whose first page it could not decode itself.
//! Microscopes write tags twice, and pages that it does not know.

use std::fs::File;

use tiff::tags::Tag;

use super::lsm::LSM_INFO;
use crate::formats::cause::{Caused, TRUNCATED};
use crate::picture::require_memory;
use crate::platform::FileAt;

pub const IMAGEJ_COUNTS: Tag = Tag::Unknown(50838);
pub const IMAGEJ_DATA: Tag = Tag::Unknown(50839);

const BIGTIFF_VERSION: u64 = 43;
const MOST_ENTRIES: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub struct TiffFile<'a> {
    file: &'a File,
    pub bytes: u64,
    pub big_endian: bool,
    pub is_big: bool,
    /// Its directories break some of TIFF's rules.
    pub is_lsm: bool,
    pub first_directory: u64,
}

impl<'a> TiffFile<'a> {
    pub fn open(file: &'a File) -> Caused<Self> {
        let bytes = file.metadata()?.len();
        let mut tiff = Self { file, bytes, big_endian: false, is_big: false, is_lsm: false, first_directory: 0 };
        let header = tiff.read(0, 4)?;
        tiff.big_endian = header.starts_with(b"MM");
        tiff.is_big = tiff.unsigned(&header[2..]) == BIGTIFF_VERSION;
        let word_bytes = tiff.word_bytes() as u64;
        tiff.first_directory = tiff.unsigned(&tiff.read(word_bytes, word_bytes)?);
        if tiff.first_directory == 0 {
            return Err("it has no directory".into());
        }
        tiff.is_lsm = tiff.tags_at(tiff.first_directory)?.has(LSM_INFO);
        Ok(tiff)
    }

    pub fn read(&self, offset: u64, length: u64) -> Caused<Vec<u8>> {
        if offset.saturating_add(length) > self.bytes {
            return Err(TRUNCATED.into());
        }
        require_memory(length.saturating_mul(8), || "One of its tags".into())?;
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    /// Of up to eight bytes in the file's order.
    pub fn unsigned(&self, bytes: &[u8]) -> u64 {
        let append = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }

    fn word_bytes(&self) -> usize {
        if self.is_big { 8 } else { 4 }
    }

    pub fn tags_at(&self, offset: u64) -> Caused<Tags<'a>> {
        let word_bytes = self.word_bytes();
        let count_bytes = if self.is_big { 8 } else { 2 };
        let entry_bytes = 4 + 2 * word_bytes;
        let count = self.unsigned(&self.read(offset, count_bytes)?);
        if count > MOST_ENTRIES {
            return Err("one of its directories is damaged".into());
        }
        let table = self.read(offset + count_bytes, count * entry_bytes as u64 + word_bytes as u64)?;
        let (table, next) = table.split_at(table.len() - word_bytes);
        let mut entries = Vec::new();
        for bytes in table.chunks_exact(entry_bytes) {
            let mut field = [0; 8];
            field[..word_bytes].copy_from_slice(&bytes[4 + word_bytes..]);
            entries.push(Entry {
                tag: self.unsigned(&bytes[..2]) as u16,
                kind: self.unsigned(&bytes[2..4]) as u16,
                count: self.unsigned(&bytes[4..4 + word_bytes]),
                field,
            });
        }
        Ok(Tags { tiff: *self, entries, offset, next: self.unsigned(next) })
    }
}

struct Entry {
    tag: u16,
    kind: u16,
    count: u64,
    /// The values if they fit, and else their offset.
    field: [u8; 8],
}

impl Entry {
    fn value_bytes(&self) -> usize {
        match self.kind {
            3 | 8 => 2,
            4 | 9 | 11 | 13 => 4,
            5 | 10 | 12 | 16..=18 => 8,
            _ => 1,
        }
    }
}

pub struct Tags<'a> {
    pub tiff: TiffFile<'a>,
    entries: Vec<Entry>,
    pub offset: u64,
    /// The offset of the next directory, or 0.
    pub next: u64,
}

impl Tags<'_> {
    fn entry(&self, tag: Tag) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag.to_u16())
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.entry(tag).is_some()
    }

    pub fn all(&self) -> impl Iterator<Item = u16> {
        self.entries.iter().map(|entry| entry.tag)
    }

    pub fn count(&self, tag: Tag) -> usize {
        self.entry(tag).map_or(0, |entry| entry.count.min(u32::MAX.into()) as usize)
    }

    /// For vendors' tags, which point to more than their type and count say.
    pub fn offset_of(&self, tag: Tag) -> u64 {
        self.entry(tag).map_or(0, |entry| self.tiff.unsigned(&entry.field[..self.tiff.word_bytes()]))
    }

    /// So many numbers of 32 bits, from anywhere in the file.
    pub fn words_at(&self, offset: u64, count: usize) -> Caused<Vec<u64>> {
        Ok(self.tiff.read(offset, 4 * count as u64)?.chunks_exact(4).map(|word| self.tiff.unsigned(word)).collect())
    }

    fn bytes_of(&self, entry: &Entry) -> Caused<Vec<u8>> {
        let length = entry.count.saturating_mul(entry.value_bytes() as u64);
        let field = &entry.field[..self.tiff.word_bytes()];
        match field.get(..length as usize) {
            Some(values) => Ok(values.into()),
            None => self.tiff.read(self.tiff.unsigned(field), length),
        }
    }

    /// They are in the file's order, and empty if the tag is absent.
    pub fn bytes(&self, tag: Tag) -> Caused<Vec<u8>> {
        self.entry(tag).map_or(Ok(Vec::new()), |entry| self.bytes_of(entry))
    }

    pub fn numbers(&self, tag: Tag) -> Caused<Vec<u64>> {
        let Some(entry) = self.entry(tag) else { return Ok(Vec::new()) };
        if ![1, 3, 4, 6, 7, 8, 9, 13, 16, 17, 18].contains(&entry.kind) {
            return Err(format!("its tag {} does not hold whole numbers", entry.tag).into());
        }
        Ok(self.bytes_of(entry)?.chunks_exact(entry.value_bytes()).map(|bytes| self.tiff.unsigned(bytes)).collect())
    }

    pub fn number(&self, tag: Tag, default: usize) -> Caused<usize> {
        Ok(self.numbers(tag)?.first().map_or(default, |&number| number.min(u32::MAX.into()) as usize))
    }

    /// The first value of a tag of any numeric type.
    pub fn real(&self, tag: Tag) -> Option<f64> {
        let entry = self.entry(tag)?;
        let bytes = self.bytes_of(entry).ok()?;
        let bytes = bytes.get(..entry.value_bytes())?;
        Some(match entry.kind {
            5 | 10 => self.tiff.unsigned(&bytes[..4]) as f64 / self.tiff.unsigned(&bytes[4..]) as f64,
            11 => f32::from_bits(self.tiff.unsigned(bytes) as u32).into(),
            12 => f64::from_bits(self.tiff.unsigned(bytes)),
            _ => self.tiff.unsigned(bytes) as f64,
        })
    }

    pub fn text(&self, tag: Tag) -> Caused<String> {
        Ok(decode_text(self.bytes(tag)?))
    }

    /// Micro-Manager writes two descriptions: OME's and ImageJ's.
    pub fn texts(&self, tag: Tag) -> Caused<Vec<String>> {
        let entries = self.entries.iter().filter(|entry| entry.tag == tag.to_u16());
        entries.map(|entry| self.bytes_of(entry).map(decode_text)).collect()
    }
}

/// For a field of fixed length, in which anything may follow the zero that ends the text.
pub fn decode_field(bytes: &[u8]) -> String {
    decode_text(bytes.iter().copied().take_while(|byte| *byte != 0).collect())
}

/// Text that is not UTF-8 is taken for Latin-1, in which older programs wrote µ and ©.
pub fn decode_text(bytes: Vec<u8>) -> String {
    let text =
        String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect());
    text.trim_end_matches('\0').into()
}
