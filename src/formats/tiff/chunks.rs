//! Puts a page together from its strips or tiles, on all cores.

use std::fs::File;

use rayon::prelude::*;
use tiff::tags::Tag;

use super::codecs::Codec;
use super::tags::Tags;
use crate::formats::Caused;
use crate::formats::raster::{Raster, swap_bytes};
use crate::formats::reader::TRUNCATED;
use crate::picture::{Size, require_memory};
use crate::platform::ReadAt;

const HORIZONTAL_PREDICTOR: usize = 2;
const FLOAT_PREDICTOR: usize = 3;

pub struct Chunks {
    size: Size,
    are_tiles: bool,
    offsets: Vec<u64>,
    byte_counts: Vec<u64>,
    file_bytes: u64,
    codec: Codec,
    predictor: usize,
    low_bit_first: bool,
}

impl Chunks {
    pub fn read(tags: &mut Tags, raster: &Raster) -> Caused<Self> {
        let are_tiles = tags.directory.contains(Tag::TileOffsets);
        let (size, offsets, byte_counts) = if are_tiles {
            let size = Size::new(tags.number(Tag::TileWidth, 0)?, tags.number(Tag::TileLength, 0)?);
            (size, Tag::TileOffsets, Tag::TileByteCounts)
        } else {
            let rows = tags.number(Tag::RowsPerStrip, usize::MAX)?.min(raster.size.height);
            (Size::new(raster.size.width, rows), Tag::StripOffsets, Tag::StripByteCounts)
        };
        let (offsets, byte_counts) = (tags.numbers(offsets)?, tags.numbers(byte_counts)?);
        let count =
            |length: usize, step: usize| length.checked_next_multiple_of(step).map_or(usize::MAX, |whole| whole / step);
        let needed = count(raster.size.width, size.width)
            .saturating_mul(count(raster.size.height, size.height))
            .saturating_mul(if raster.planar { raster.channels } else { 1 });
        let is_oversized =
            size.width > raster.size.width.max(1 << 13) * 2 || size.height > raster.size.height.max(1 << 13) * 2;
        if offsets.len().min(byte_counts.len()) < needed || is_oversized || are_tiles && !size.width.is_multiple_of(8) {
            return Err("its strips or tiles do not fit its size".into());
        }
        let codec = Codec::read(tags)?;
        // libtiff, which most writers use, applies a predictor only under compression.
        let predictor = if codec == Codec::None { 1 } else { tags.number(Tag::Predictor, 1)? };
        if !(1..=FLOAT_PREDICTOR).contains(&predictor) || predictor > 1 && !raster.bits.is_multiple_of(8) {
            return Err(format!("Greyscope does not read predictor {predictor} with {} bits", raster.bits).into());
        }
        let low_bit_first = tags.number(Tag::FillOrder, 1)? == 2;
        Ok(Self { size, are_tiles, offsets, byte_counts, file_bytes: tags.file_bytes, codec, predictor, low_bit_first })
    }

    pub fn start_if_raw(&self) -> Option<u64> {
        (self.codec == Codec::None && !self.are_tiles).then(|| self.offsets[0])
    }

    pub fn moved_by(mut self, bytes: u64) -> Self {
        self.offsets.iter_mut().for_each(|offset| *offset = offset.saturating_add(bytes));
        self
    }

    /// Fills `page` with little-endian samples.
    pub fn decode(&self, file: &File, raster: &Raster, page: &mut [u8]) -> Caused<()> {
        let (row_bytes, across) = (raster.row_bytes(), raster.size.width.div_ceil(self.size.width));
        let planes = page.chunks_mut(row_bytes * raster.size.height);
        let bands: Vec<&mut [u8]> = planes.flat_map(|plane| plane.chunks_mut(row_bytes * self.size.height)).collect();
        let chunk = Raster { size: self.size, ..raster.clone() };
        let tile_bytes = chunk.row_bytes().saturating_mul(self.size.height);
        if self.are_tiles {
            require_memory(tile_bytes as u64, || format!("A tile of {} pixels", self.size))?;
        }
        bands.into_par_iter().enumerate().try_for_each(|(band_index, band)| {
            if !self.are_tiles {
                return self.decode_chunk(file, band_index, &chunk, band);
            }
            let mut tile = vec![0; band.len() / row_bytes * chunk.row_bytes()];
            (0..across).try_for_each(|column| {
                self.decode_chunk(file, band_index * across + column, &chunk, &mut tile)?;
                let start = column * chunk.row_bytes();
                let length = chunk.row_bytes().min(row_bytes - start);
                for (row, tile_row) in band.chunks_exact_mut(row_bytes).zip(tile.chunks_exact(chunk.row_bytes())) {
                    row[start..][..length].copy_from_slice(&tile_row[..length]);
                }
                Ok(())
            })
        })
    }

    fn decode_chunk(&self, file: &File, index: usize, chunk: &Raster, rows: &mut [u8]) -> Caused<()> {
        let (offset, count) = (self.offsets[index], self.byte_counts[index]);
        if (offset, count) == (0, 0) {
            // Sparse files leave out the chunks that are all zero.
            rows.fill(0);
            return Ok(());
        }
        let read = |bytes: &mut [u8]| {
            file.read_exact_at(bytes, offset)?;
            if self.low_bit_first {
                bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
            Caused::Ok(())
        };
        if offset.saturating_add(if self.codec == Codec::None { rows.len() as u64 } else { count }) > self.file_bytes {
            return Err(TRUNCATED.into());
        } else if self.codec == Codec::None {
            read(rows)?;
        } else {
            let mut compressed = vec![0; count as usize];
            read(&mut compressed)?;
            self.codec.decompress(&compressed, chunk, rows)?;
        }
        let (width, stride) = (chunk.bits / 8, if chunk.planar { 1 } else { chunk.channels });
        for row in rows.chunks_exact_mut(chunk.row_bytes()).filter(|_| chunk.bits.is_multiple_of(8)) {
            if self.predictor == FLOAT_PREDICTOR {
                undo_float_prediction(row, width, stride);
                continue;
            }
            if chunk.big_endian {
                swap_bytes(row, width);
            }
            if self.predictor == HORIZONTAL_PREDICTOR {
                accumulate(row, width, stride);
            }
        }
        Ok(())
    }
}

/// Adds to each little-endian integer of `width` bytes the one `stride` before it.
fn accumulate(row: &mut [u8], width: usize, stride: usize) {
    fn of_width<const WIDTH: usize>(row: &mut [u8], stride: usize) {
        let samples = row.as_chunks_mut::<WIDTH>().0;
        for channel in 0..stride {
            let mut sum = 0u64;
            for sample in samples[channel..].iter_mut().step_by(stride) {
                let mut wide = [0; 8];
                wide[..WIDTH].copy_from_slice(sample);
                sum = sum.wrapping_add(u64::from_le_bytes(wide));
                sample.copy_from_slice(&sum.to_le_bytes()[..WIDTH]);
            }
        }
    }
    let by_width = [
        of_width::<1>,
        of_width::<2>,
        of_width::<3>,
        of_width::<4>,
        of_width::<5>,
        of_width::<6>,
        of_width::<7>,
        of_width::<8>,
    ];
    by_width[width - 1](row, stride);
}

/// The row holds all the highest bytes, then all the next, as differences.
fn undo_float_prediction(row: &mut [u8], width: usize, stride: usize) {
    let mut bytes = row.to_vec();
    accumulate(&mut bytes, 1, stride);
    for (significance, run) in bytes.chunks_exact(row.len() / width).rev().enumerate() {
        row[significance..].iter_mut().step_by(width).zip(run).for_each(|(slot, byte)| *slot = *byte);
    }
}
