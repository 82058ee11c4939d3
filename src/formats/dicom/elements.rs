//! How a data set's elements are framed: each has a tag, perhaps a type, a length and then its value.

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;

use dicom_core::{Tag, VR};

use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::file_cursor::FileCursor;

pub const ITEM: Tag = Tag(0xfffe, 0xe000);
pub const ITEM_END: Tag = Tag(0xfffe, 0xe00d);
pub const SEQUENCE_END: Tag = Tag(0xfffe, 0xe0dd);
/// These types have four bytes for their length, after two that are unused.
const LONG_TYPES: [VR; 13] =
    [VR::OB, VR::OD, VR::OF, VR::OL, VR::OV, VR::OW, VR::SQ, VR::SV, VR::UC, VR::UN, VR::UR, VR::UT, VR::UV];

#[derive(Clone, Copy)]
pub struct Coding {
    pub big_endian: bool,
    pub states_types: bool,
}

impl Coding {
    /// Of up to four bytes.
    fn number(self, bytes: &[u8]) -> u32 {
        let append = |sum: u32, byte: &u8| sum << 8 | u32::from(*byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }
}

pub struct Element {
    pub tag: Tag,
    /// It is UN where the file states none.
    pub kind: VR,
    /// Without one, the value lasts until an element that marks its end.
    pub length: Option<u32>,
}

pub struct Elements<'a> {
    stream: BufReader<FileCursor<'a>>,
    pub position: u64,
    pub file_bytes: u64,
}

impl<'a> Elements<'a> {
    pub fn at(file: &'a File, position: u64) -> Caused<Self> {
        Ok(Self { stream: FileCursor::at(file, position), position, file_bytes: file.metadata()?.len() })
    }

    /// Reads up to the next element's value.
    pub fn next(&mut self, coding: Coding) -> Caused<Element> {
        let start = self.read(8)?;
        let tag = Tag(coding.number(&start[..2]) as u16, coding.number(&start[2..4]) as u16);
        // Some writers leave out the types in a sequence, even though the rest of the file has them.
        let stated =
            VR::from_binary([start[4], start[5]]).filter(|_| coding.states_types && tag.group() != ITEM.group());
        let length = match stated {
            None => coding.number(&start[4..]),
            Some(kind) if LONG_TYPES.contains(&kind) => coding.number(&self.read(4)?),
            Some(_) => coding.number(&start[6..]),
        };
        Ok(Element { tag, kind: stated.unwrap_or(VR::UN), length: Some(length).filter(|length| *length != u32::MAX) })
    }

    /// Whether the next element names a type. It is not read.
    pub fn next_states_type(&mut self) -> Caused<bool> {
        let start = self.read(6)?;
        self.stream.seek_relative(-6)?;
        self.position -= 6;
        Ok(states_type(&start[4..]))
    }

    /// Where the next so many bytes lie.
    pub fn range(&self, length: u32) -> Caused<Range<u64>> {
        let end = self.position + u64::from(length);
        if end <= self.file_bytes { Ok(self.position..end) } else { Err(TRUNCATED.into()) }
    }

    pub fn read(&mut self, length: u32) -> Caused<Vec<u8>> {
        self.position = self.range(length)?.end;
        let mut bytes = vec![0; length as usize];
        self.stream.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn skip(&mut self, length: u32) -> Caused<()> {
        self.position = self.range(length)?.end;
        Ok(self.stream.seek_relative(length.into())?)
    }
}

/// Whether the two bytes after a tag name a type. Otherwise they start a length.
pub fn states_type(bytes: &[u8]) -> bool {
    bytes.first_chunk().is_some_and(|letters| VR::from_binary(*letters).is_some())
}
