//! The pixels of one tile.

use std::fs::File;

use super::directory::{DIMENSION_BYTES, ENTRY_BYTES, Entry, SEGMENT_HEADER_BYTES, start_of_segment};
use crate::formats::cause::{Caused, DAMAGED, TRUNCATED};
use crate::formats::fields::require_in_file;
use crate::formats::raster::{Colour, Number, Raster};
use crate::picture::{Size, require_memory};
use crate::platform::FileAt;

pub const UNCOMPRESSED: i32 = 0;
const ZSTD: i32 = 5;
const ZSTD_WITH_HEADER: i32 = 6;
const LEAST_HEADER_BYTES: u64 = 256;

pub fn raster_of(pixel_type: i32, size: Size) -> Caused<Raster> {
    let (number, bits, channels) = match pixel_type {
        0 => (Number::Unsigned, 8, 1),
        1 => (Number::Unsigned, 16, 1),
        2 => (Number::Float, 32, 1),
        3 => (Number::Unsigned, 8, 3),
        4 => (Number::Unsigned, 16, 3),
        8 => (Number::Float, 32, 3),
        9 => (Number::Unsigned, 8, 4),
        12 => (Number::Signed, 32, 1),
        10 | 11 => return Err("Greyscope does not read complex numbers".into()),
        other => return Err(format!("Greyscope does not read CZI's pixel type {other}").into()),
    };
    let colour = if channels == 1 { Colour::Grey } else { Colour::Bgr };
    let raster = Raster { channels, colour, has_alpha: channels == 4, ..Raster::grey(size, number, bits) };
    raster.check()?;
    Ok(raster)
}

pub fn check_compression(entry: &Entry) -> Caused<()> {
    let name = match entry.compression {
        UNCOMPRESSED | ZSTD | ZSTD_WITH_HEADER => return Ok(()),
        1 => "JPEG".into(),
        2 => "LZW".into(),
        4 => "JPEG XR".into(),
        other => format!("method {other}"),
    };
    Err(format!("Greyscope does not read CZI that is compressed with {name}; ZEN can save it with zstd or none").into())
}

/// Where its data starts, and how long that is.
fn locate(file: &File, entry: &Entry) -> Caused<(u64, u64)> {
    let header = start_of_segment(file, entry.offset, "ZISRAWSUBBLOCK", 16 + ENTRY_BYTES as u64)?;
    let entry_bytes = ENTRY_BYTES as u64 + u64::from(header.get::<u32>(16 + 28)) * DIMENSION_BYTES as u64;
    let metadata_bytes = u64::from(header.get::<u32>(0));
    let start = entry.offset + SEGMENT_HEADER_BYTES + (16 + entry_bytes).max(LEAST_HEADER_BYTES) + metadata_bytes;
    let length = header.get::<u64>(8);
    require_in_file(file, start, length)?;
    Ok((start, length))
}

/// Fills `bytes` with those of an uncompressed tile, from `skipped` on.
pub fn read_part(file: &File, entry: &Entry, skipped: usize, bytes: &mut [u8]) -> Caused<()> {
    let (start, length) = locate(file, entry)?;
    if (skipped + bytes.len()) as u64 > length {
        return Err(TRUNCATED.into());
    }
    Ok(file.read_exact_at(bytes, start + skipped as u64)?)
}

pub fn decompress(file: &File, entry: &Entry, plain_bytes: usize) -> Caused<Vec<u8>> {
    let (start, length) = locate(file, entry)?;
    require_memory(length, || "One of its tiles".into())?;
    let mut data = vec![0; length as usize];
    file.read_exact_at(&mut data, start)?;
    let (stream, has_low_bytes_first) = match (entry.compression, &data[..]) {
        (ZSTD, stream) | (_, [1, stream @ ..]) => (stream, false),
        (_, [3, 1, flags, stream @ ..]) => (stream, flags & 1 == 1),
        _ => return Err(DAMAGED.into()),
    };
    let bytes = zstd::bulk::decompress(stream, plain_bytes).map_err(|_| DAMAGED)?;
    if !has_low_bytes_first {
        return Ok(bytes);
    }
    let (lows, highs) = bytes.split_at(bytes.len() / 2);
    Ok(lows.iter().zip(highs).map(|(&low, &high)| [low, high]).collect::<Vec<_>>().into_flattened())
}
