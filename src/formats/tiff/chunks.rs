//! Puts a page together from its strips or tiles, on all cores.

use std::fs::File;
use std::ops::Range;

use rayon::prelude::*;
use tiff::tags::Tag;

use super::codecs::Codec;
use super::tags::Tags;
use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::chunk_cache::ChunkCache;
use crate::formats::raster::{Raster, swap_bytes};
use crate::picture::{Size, require_memory};
use crate::platform::FileAt;

const HORIZONTAL_PREDICTOR: usize = 2;
const FLOAT_PREDICTOR: usize = 3;
/// Uncompressed rows are read in parts of about this size, each on one core.
const RAW_PART_BYTES: usize = 1 << 20;

pub struct Chunks {
    size: Size,
    are_tiles: bool,
    /// How many there are to each plane of a page.
    count_per_plane: usize,
    offsets: Vec<u64>,
    byte_counts: Vec<u64>,
    file_bytes: u64,
    codec: Codec,
    predictor: usize,
    low_bit_first: bool,
    decoded: ChunkCache,
}

impl Chunks {
    pub fn read(tags: &Tags, raster: &Raster) -> Caused<Self> {
        let are_tiles = tags.has(Tag::TileWidth);
        let size = if are_tiles {
            Size::new(tags.number(Tag::TileWidth, 0)?, tags.number(Tag::TileLength, 0)?)
        } else {
            Size::new(raster.size.width, tags.number(Tag::RowsPerStrip, usize::MAX)?.min(raster.size.height))
        };
        // Early writers of tiles put their places in the tags for strips.
        let has_tile_tags = tags.has(Tag::TileOffsets);
        let offsets = tags.numbers(if has_tile_tags { Tag::TileOffsets } else { Tag::StripOffsets })?;
        let mut byte_counts = tags.numbers(if has_tile_tags { Tag::TileByteCounts } else { Tag::StripByteCounts })?;
        if tags.tiff.is_lsm {
            // LSM counts the bytes before compression, which may also have made them more.
            for (count, offset) in byte_counts.iter_mut().zip(&offsets) {
                *count = count.saturating_mul(2).saturating_add(16).min(tags.tiff.bytes.saturating_sub(*offset));
            }
        }
        let count = |length: usize, step: usize| if step == 0 { usize::MAX } else { length.div_ceil(step) };
        let count_per_plane =
            count(raster.size.width, size.width).saturating_mul(count(raster.size.height, size.height));
        let needed = count_per_plane.saturating_mul(if raster.planar { raster.channels } else { 1 });
        let is_oversized =
            size.width > raster.size.width.max(1 << 13) * 2 || size.height > raster.size.height.max(1 << 13) * 2;
        let splits_bytes = are_tiles && !size.width.saturating_mul(raster.bits).is_multiple_of(8);
        if offsets.len().min(byte_counts.len()) < needed || is_oversized || splits_bytes {
            return Err("its strips or tiles do not fit its size".into());
        }
        let codec = Codec::read(tags)?;
        // libtiff, which most writers use, applies a predictor only under compression.
        let predictor = if codec == Codec::None { 1 } else { tags.number(Tag::Predictor, 1)? };
        if !(1..=FLOAT_PREDICTOR).contains(&predictor) || predictor > 1 && !raster.bits.is_multiple_of(8) {
            return Err(format!("Greyscope does not read predictor {predictor} with {} bits", raster.bits).into());
        }
        let low_bit_first = tags.number(Tag::FillOrder, 1)? == 2;
        let file_bytes = tags.tiff.bytes;
        let mut chunks = Self {
            size,
            are_tiles,
            count_per_plane,
            offsets,
            byte_counts,
            file_bytes,
            codec,
            predictor,
            low_bit_first,
            decoded: ChunkCache::default(),
        };
        chunks.join_consecutive_strips(raster);
        Ok(chunks)
    }

    /// Many writers cut a page into strips of a few kilobytes, and each would cost a call to the system.
    fn join_consecutive_strips(&mut self, raster: &Raster) {
        let strip_bytes = (raster.row_bytes() * self.size.height) as u64;
        let follows = |pair: &[u64]| pair[0] != 0 && pair[0].checked_add(strip_bytes) == Some(pair[1]);
        if self.are_raw_strips()
            && self.count_per_plane > 1
            && self.offsets.len() == self.count_per_plane
            && self.offsets.windows(2).all(follows)
        {
            self.size = raster.size;
            self.count_per_plane = 1;
            self.offsets = vec![self.offsets[0]];
            self.byte_counts = vec![raster.total_bytes() as u64];
        }
    }

    pub fn are_raw_strips(&self) -> bool {
        self.codec == Codec::None && !self.are_tiles
    }

    /// How many rows are decoded at once.
    pub fn least_rows(&self) -> usize {
        if self.are_raw_strips() { 1 } else { self.size.height }
    }

    pub fn start_if_raw(&self) -> Option<u64> {
        self.are_raw_strips().then(|| self.offsets[0])
    }

    /// Fills `bytes` with little-endian samples of these rows.
    /// The samples are those from `first_plane` on, and lie `shift` bytes after where the directory says.
    pub fn decode(
        &self,
        file: &File,
        raster: &Raster,
        first_plane: usize,
        shift: u64,
        rows: Range<usize>,
        bytes: &mut [u8],
    ) -> Caused<()> {
        let chunk = Raster { size: self.size, ..raster.clone() };
        for (plane, bytes) in bytes.chunks_mut(raster.row_bytes() * rows.len()).enumerate() {
            let first_chunk = (first_plane + plane) * self.count_per_plane;
            let source = PlaneSource { chunks: self, file, chunk: &chunk, first_chunk, shift };
            if self.are_raw_strips() {
                source.read_rows(rows.start, bytes)?;
            } else if rows.len() < raster.size.height {
                source.decode_rows(raster, rows.clone(), bytes)?;
            } else {
                source.decode_all(raster, bytes)?;
            }
        }
        Ok(())
    }
}

/// The chunks of one plane of a page.
struct PlaneSource<'a> {
    chunks: &'a Chunks,
    file: &'a File,
    chunk: &'a Raster,
    first_chunk: usize,
    shift: u64,
}

impl PlaneSource<'_> {
    fn read_rows(&self, first_row: usize, bytes: &mut [u8]) -> Caused<()> {
        let row_bytes = self.chunk.row_bytes();
        let strip_rows = self.chunk.size.height;
        let part_rows = RAW_PART_BYTES.div_ceil(row_bytes);
        bytes.par_chunks_mut(part_rows * row_bytes).enumerate().try_for_each(|(index, mut part)| {
            let mut row = first_row + index * part_rows;
            while !part.is_empty() {
                let count = (strip_rows - row % strip_rows).min(part.len() / row_bytes);
                let rows = part.split_off_mut(..count * row_bytes).expect("it holds that many rows");
                self.decode_chunk(row / strip_rows, (row % strip_rows * row_bytes) as u64, rows)?;
                row += count;
            }
            Ok(())
        })
    }

    /// The chunks are kept, since the bands above and below share some of them.
    fn decode_rows(&self, page: &Raster, rows: Range<usize>, bytes: &mut [u8]) -> Caused<()> {
        let Size { width, height } = self.chunk.size;
        let row_bytes = page.row_bytes();
        let tile_row_bytes = self.chunk.row_bytes();
        let across = page.size.width.div_ceil(width);
        let tops = (rows.start / height * height..rows.end).step_by(height);
        let mut rest = bytes;
        let mut bands = Vec::new();
        for top in tops {
            let count = rows.end.min(top + height) - rows.start.max(top);
            bands.push((top, rest.split_off_mut(..count * row_bytes).expect("it holds all the rows")));
        }
        bands.into_par_iter().try_for_each(|(top, band)| {
            let length = tile_row_bytes * height.min(page.size.height - top);
            let decode = |column: usize| {
                let index = top / height * across + column;
                self.chunks.decoded.get((self.first_chunk + index) as u64, length, || {
                    let mut tile = vec![0; length];
                    self.decode_chunk(index, 0, &mut tile)?;
                    Ok(tile)
                })
            };
            let tiles = (0..across).into_par_iter().map(decode).collect::<Caused<Vec<_>>>()?;
            for (row, y) in band.chunks_exact_mut(row_bytes).zip(rows.start.saturating_sub(top)..) {
                for (part, tile) in row.chunks_mut(tile_row_bytes).zip(&tiles) {
                    part.copy_from_slice(&tile.bytes()[y * tile_row_bytes..][..part.len()]);
                }
            }
            Ok(())
        })
    }

    fn decode_all(&self, page: &Raster, bytes: &mut [u8]) -> Caused<()> {
        let Size { width, height } = self.chunk.size;
        let row_bytes = page.row_bytes();
        let tile_row_bytes = self.chunk.row_bytes();
        let across = page.size.width.div_ceil(width);
        if self.chunks.are_tiles {
            require_memory(tile_row_bytes.saturating_mul(height) as u64, || {
                format!("A tile of {} pixels", self.chunk.size)
            })?;
        }
        bytes.par_chunks_mut(row_bytes * height).enumerate().try_for_each(|(band_index, band)| {
            if !self.chunks.are_tiles {
                return self.decode_chunk(band_index, 0, band);
            }
            let mut tile = vec![0; band.len() / row_bytes * tile_row_bytes];
            for column in 0..across {
                self.decode_chunk(band_index * across + column, 0, &mut tile)?;
                let start = column * tile_row_bytes;
                let length = tile_row_bytes.min(row_bytes - start);
                for (row, tile_row) in band.chunks_exact_mut(row_bytes).zip(tile.chunks_exact(tile_row_bytes)) {
                    row[start..][..length].copy_from_slice(&tile_row[..length]);
                }
            }
            Ok(())
        })
    }

    /// Only an uncompressed chunk can have bytes skipped.
    fn decode_chunk(&self, index: usize, skipped_bytes: u64, rows: &mut [u8]) -> Caused<()> {
        let Self { chunks, chunk, .. } = self;
        let offset = chunks.offsets[self.first_chunk + index];
        let count = chunks.byte_counts[self.first_chunk + index];
        if (offset, count) == (0, 0) {
            // Sparse files leave out the chunks that are all zero.
            rows.fill(0);
            return Ok(());
        }
        let offset = offset.saturating_add(self.shift).saturating_add(skipped_bytes);
        let length = if chunks.codec == Codec::None { rows.len() as u64 } else { count };
        if offset.saturating_add(length) > chunks.file_bytes {
            return Err(TRUNCATED.into());
        }
        if chunks.codec == Codec::None {
            self.read_bytes(offset, rows)?;
        } else {
            let mut compressed = vec![0; count as usize];
            self.read_bytes(offset, &mut compressed)?;
            chunks.codec.decompress(&compressed, chunk, rows)?;
        }
        if chunk.bits.is_multiple_of(8) {
            for row in rows.chunks_exact_mut(chunk.row_bytes()) {
                self.restore_samples(row);
            }
        }
        Ok(())
    }

    fn read_bytes(&self, offset: u64, bytes: &mut [u8]) -> Caused<()> {
        self.file.read_exact_at(bytes, offset)?;
        if self.chunks.low_bit_first {
            for byte in bytes {
                *byte = byte.reverse_bits();
            }
        }
        Ok(())
    }

    /// Undoes the byte order and the predictor.
    fn restore_samples(&self, row: &mut [u8]) {
        let width = self.chunk.bits / 8;
        let stride = if self.chunk.planar { 1 } else { self.chunk.channels };
        if self.chunks.predictor == FLOAT_PREDICTOR {
            return undo_float_prediction(row, width, stride);
        }
        if self.chunk.big_endian {
            swap_bytes(row, width);
        }
        if self.chunks.predictor == HORIZONTAL_PREDICTOR {
            accumulate(row, width, stride);
        }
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
