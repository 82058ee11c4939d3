//! Files that are compressed as a whole. Their pixels pass through a temporary file.

use std::fs::File;
use std::io::{self, Read, Write};

use flate2::bufread::MultiGzDecoder;
use flate2::{Compress, Compression, Crc, FlushCompress};
use rayon::prelude::*;

use super::cause::Caused;
use super::file_cursor::FileCursor;
use crate::platform::FileAt;

pub const MAGIC: &[u8] = b"\x1f\x8b";
/// Deflate can make a thousand bytes of one.
const MOST_INFLATED_BYTES: u64 = 64 << 30;
const PART_BYTES: u64 = 1 << 20;
/// It states deflate, and no name, time or system.
const HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\xff";
const EMPTY_LAST_BLOCK: &[u8] = b"\x03\0";

pub fn contents_of(file: &File) -> impl Read {
    MultiGzDecoder::new(FileCursor::at(file, 0)).take(MOST_INFLATED_BYTES)
}

pub fn unpack(file: &File) -> Caused<File> {
    let mut inflated = io::BufWriter::with_capacity(PART_BYTES as usize, tempfile::tempfile()?);
    io::copy(&mut contents_of(file), &mut inflated)?;
    Ok(inflated.into_inner()?)
}

/// Each core deflates a part that ends on a whole byte, so that together they are one stream.
pub fn pack(plain: &File, mut packed: &File) -> Caused<()> {
    let length = plain.metadata()?.len();
    let starts: Vec<u64> = (0..length).step_by(PART_BYTES as usize).collect();
    let mut checksum = Crc::new();
    packed.write_all(HEADER)?;
    for starts in starts.chunks(4 * rayon::current_num_threads()) {
        let parts = starts.par_iter().map(|&start| deflate_part(plain, start, PART_BYTES.min(length - start)));
        for (deflated, own_checksum) in parts.collect::<Caused<Vec<_>>>()? {
            packed.write_all(&deflated)?;
            checksum.combine(&own_checksum);
        }
    }
    Ok(packed.write_all(&[EMPTY_LAST_BLOCK, &checksum.sum().to_le_bytes(), &(length as u32).to_le_bytes()].concat())?)
}

fn deflate_part(plain: &File, start: u64, length: u64) -> Caused<(Vec<u8>, Crc)> {
    let mut bytes = vec![0; length as usize];
    plain.read_exact_at(&mut bytes, start)?;
    let mut checksum = Crc::new();
    checksum.update(&bytes);
    let mut deflated = Vec::with_capacity(2 * bytes.len() + 64);
    let mut encoder = Compress::new(Compression::new(2), false);
    encoder.compress_vec(&bytes, &mut deflated, FlushCompress::Sync)?;
    assert_eq!(encoder.total_in(), length, "there is room for a part that does not shrink");
    Ok((deflated, checksum))
}
