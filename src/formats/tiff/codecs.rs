//! TIFF's compressions, each handed to its crate.

use std::io::Read;

use hayro_ccitt::{DecodeSettings, EncodingMode};
use tiff::tags::Tag;

use super::tags::Tags;
use crate::formats::cause::{Caused, DAMAGED};
use crate::formats::jpeg::decode_as_stored;
use crate::formats::raster::Raster;

const GROUP3_OPTIONS: Tag = Tag::Unknown(292);

#[derive(PartialEq)]
pub enum Codec {
    None,
    PackBits,
    Lzw,
    Deflate,
    Zstd,
    Fax { encoding: EncodingMode, has_line_ends: bool },
    Jpeg { tables: Vec<u8> },
}

impl Codec {
    pub fn read(tags: &Tags) -> Caused<Self> {
        Ok(match tags.number(Tag::Compression, 1)? {
            1 => Self::None,
            2 => Self::Fax { encoding: EncodingMode::Group3_1D, has_line_ends: false },
            3 if tags.number(GROUP3_OPTIONS, 0)? & 1 == 0 => {
                Self::Fax { encoding: EncodingMode::Group3_1D, has_line_ends: true }
            }
            3 => Self::Fax { encoding: EncodingMode::Group3_2D, has_line_ends: true },
            4 => Self::Fax { encoding: EncodingMode::Group4, has_line_ends: false },
            5 => Self::Lzw,
            7 => Self::Jpeg { tables: tags.bytes(Tag::JPEGTables)? },
            8 | 32946 => Self::Deflate,
            32773 => Self::PackBits,
            34926 | 50000 => Self::Zstd,
            other => return Err(format!("Greyscope does not read TIFF compression {other}").into()),
        })
    }

    /// Fills all of `rows`, which may be fewer than the chunk has.
    pub fn decompress(&self, data: &[u8], chunk: &Raster, rows: &mut [u8]) -> Caused<()> {
        let filled = match self {
            Self::None => (&*data).read_exact(rows).ok(),
            Self::PackBits => unpack_bits(data, rows),
            Self::Lzw => decompress_lzw(data, rows),
            Self::Deflate => inflate(data, rows),
            Self::Zstd => zstd::Decoder::with_buffer(data).and_then(|mut stream| stream.read_exact(rows)).ok(),
            Self::Fax { encoding, has_line_ends } => decode_fax(data, *encoding, *has_line_ends, chunk, rows),
            Self::Jpeg { tables } if chunk.bits == 8 => decode_jpeg(data, tables, chunk, rows),
            Self::Jpeg { .. } => return Err(format!("Greyscope does not read JPEG of {} bits", chunk.bits).into()),
        };
        Ok(filled.ok_or(DAMAGED)?)
    }
}

pub fn unpack_bits(mut data: &[u8], mut rows: &mut [u8]) -> Option<()> {
    while !rows.is_empty() {
        match *data.split_off_first()? as i8 {
            -128 => {}
            count @ 0.. => {
                let literal = data.split_off(..=count as usize)?;
                let length = literal.len().min(rows.len());
                rows.split_off_mut(..length)?.copy_from_slice(&literal[..length]);
            }
            count => rows
                .split_off_mut(..rows.len().min(1 + usize::from(count.unsigned_abs())))?
                .fill(*data.split_off_first()?),
        }
    }
    Some(())
}

/// A last strip may hold more rows than the image has left, and then its checksum is not reached.
fn inflate(data: &[u8], rows: &mut [u8]) -> Option<()> {
    let mut decoder = flate2::Decompress::new(true);
    decoder.decompress(data, rows, flate2::FlushDecompress::Finish).ok()?;
    (decoder.total_out() == rows.len() as u64).then_some(())
}

fn decompress_lzw(mut data: &[u8], mut rows: &mut [u8]) -> Option<()> {
    use weezl::{BitOrder, decode::Configuration};
    // Before TIFF 6, codes were packed from the low bit.
    let is_old = matches!(data, [0, second, ..] if second & 1 == 1);
    let configuration = if is_old {
        Configuration::new(BitOrder::Lsb, 8)
    } else {
        Configuration::with_tiff_size_switch(BitOrder::Msb, 8)
    };
    let mut decoder = configuration.with_yield_on_full_buffer(true).build();
    while !rows.is_empty() {
        let step = decoder.decode_bytes(data, rows);
        step.status.ok().filter(|_| step.consumed_in + step.consumed_out > 0)?;
        (data, rows) = (&data[step.consumed_in..], &mut rows[step.consumed_out..]);
    }
    Some(())
}

fn decode_fax(data: &[u8], encoding: EncodingMode, has_line_ends: bool, chunk: &Raster, rows: &mut [u8]) -> Option<()> {
    struct Rows<'a>(std::slice::ChunksExactMut<'a, u8>, usize);

    impl hayro_ccitt::Decoder for Rows<'_> {
        fn push_row(&mut self, changes: &[u32]) {
            let Some(row) = self.0.next() else { return };
            row.fill(0);
            for black in changes.chunks(2) {
                let end = black.get(1).map_or(self.1, |&end| self.1.min(end as usize));
                (black[0] as usize..end).for_each(|x| row[x / 8] |= 0x80 >> (x % 8));
            }
        }
    }

    let mut sink = Rows(rows.chunks_exact_mut(chunk.row_bytes()), chunk.size.width);
    let settings = DecodeSettings {
        columns: chunk.size.width as u32,
        rows: sink.0.len() as u32,
        end_of_block: false,
        end_of_line: has_line_ends,
        rows_are_byte_aligned: !has_line_ends && encoding == EncodingMode::Group3_1D,
        encoding,
        strict: true,
        cancel: None,
    };
    hayro_ccitt::decode(data, &mut sink, &settings).ok().filter(|_| sink.0.len() == 0).map(drop)
}

fn decode_jpeg(data: &[u8], tables: &[u8], chunk: &Raster, rows: &mut [u8]) -> Option<()> {
    let stream = match tables.strip_suffix(b"\xff\xd9") {
        Some(tables) => [tables, data.get(2..)?].concat(),
        None => data.to_vec(),
    };
    let pixels =
        decode_as_stored(&stream, chunk.size).filter(|pixels| pixels.len().is_multiple_of(chunk.row_bytes()))?;
    rows.copy_from_slice(pixels.get(..rows.len())?);
    Some(())
}
