//! Reads the tags of one directory.

use std::fs::File;
use std::io::BufReader;

use tiff::Directory;
use tiff::decoder::Decoder;
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use crate::formats::Caused;
use crate::formats::reader::TRUNCATED;

pub const IMAGEJ_COUNTS: Tag = Tag::Unknown(50838);
pub const IMAGEJ_DATA: Tag = Tag::Unknown(50839);

pub struct Tags<'a> {
    pub decoder: &'a mut Decoder<BufReader<File>>,
    pub directory: Directory,
    pub file_bytes: u64,
}

impl Tags<'_> {
    /// Zero if the tag is absent. No tag may claim more values than the file has bytes.
    fn count(&self, tag: Tag) -> Caused<usize> {
        let count = self.directory.get(tag).map_or(0, |entry| entry.count());
        if count > self.file_bytes { Err(TRUNCATED.into()) } else { Ok(count as usize) }
    }

    pub fn numbers(&mut self, tag: Tag) -> Caused<Vec<u64>> {
        if self.count(tag)? == 0 {
            return Ok(Vec::new());
        }
        Ok(self.decoder.read_directory_tags(&self.directory).find_tag_unsigned_vec(tag)?.unwrap_or_default())
    }

    pub fn number(&mut self, tag: Tag, default: usize) -> Caused<usize> {
        Ok(self.numbers(tag)?.first().map_or(default, |&number| number.min(u32::MAX.into()) as usize))
    }

    pub fn ratio(&mut self, tag: Tag) -> Option<f64> {
        self.count(tag).ok()?;
        match self.decoder.read_directory_tags(&self.directory).find_tag(tag).ok()?? {
            Value::Rational(numerator, denominator) => Some(f64::from(numerator) / f64::from(denominator)),
            Value::Float(number) => Some(number.into()),
            Value::Double(number) => Some(number),
            other => other.into_u32().ok().map(f64::from),
        }
    }

    pub fn bytes(&mut self, tag: Tag) -> Caused<Vec<u8>> {
        let mut bytes = vec![0; self.count(tag)?];
        self.decoder.read_directory_tags(&self.directory).find_tag_bytes(tag, &mut bytes, 0)?;
        Ok(bytes)
    }

    /// ImageJ used to write µ as its one Latin-1 byte, the only byte here that matters and is not UTF-8.
    pub fn text(&mut self, tag: Tag) -> Caused<String> {
        Ok(String::from_utf8_lossy(&self.bytes(tag)?).trim_end_matches('\0').replace("=\u{fffd}m", "=µm"))
    }
}
