//! Pages that are written in tiles, or compressed. Each chunk goes wherever the file ends when it is ready.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use tiff::tags::Tag;

use super::directory::Directory;
use crate::formats::cause::Caused;
use crate::picture::{Info, SampleType, Size};
use crate::platform::FileAt;

const TILE_SIDE: usize = 512;
/// TIFF demands that a tile's sides be multiples of this.
const TILE_STEP: usize = 16;
const STRIP_BYTES: usize = 256 << 10;
const HORIZONTAL_PREDICTOR: u16 = 2;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Compression {
    /// Nearly every program reads it
    Deflate,
    /// Faster and smaller, for programs of the last few years
    Zstd,
}

/// How a TIFF is to be stored. By default, it is in uncompressed strips.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Packing {
    pub is_tiled: bool,
    pub compression: Option<Compression>,
}

pub struct PackedPages {
    packing: Packing,
    end: AtomicU64,
    /// By the image, the page in the order of storage, and the chunk's number in that page.
    places: Mutex<HashMap<[usize; 3], Range<u64>>>,
}

impl PackedPages {
    pub fn new(packing: Packing, start: u64) -> Self {
        Self { packing, end: start.into(), places: Mutex::default() }
    }

    pub fn end(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    pub fn chunk_size(&self, info: &Info) -> Size {
        let Size { width, height } = info.extent.page_size();
        let tile_side = |length: usize| length.next_multiple_of(TILE_STEP).min(TILE_SIDE);
        match self.packing.is_tiled {
            true => Size::new(tile_side(width), tile_side(height)),
            false => Size::new(width, (STRIP_BYTES / info.row_bytes()).max(1).next_power_of_two().min(height)),
        }
    }

    /// `samples` are whole rows of chunks, from `first_row` on.
    pub fn write(
        &self,
        file: &File,
        info: &Info,
        [image, page]: [usize; 2],
        first_row: usize,
        samples: &[u8],
    ) -> Caused<()> {
        let size = self.chunk_size(info);
        let across = info.extent.page_size().width.div_ceil(size.width);
        let bands: Vec<&[u8]> = samples.chunks(size.height * info.row_bytes()).collect();
        (0..bands.len() * across).into_par_iter().try_for_each(|index| {
            let packed = self.compress(self.gather(info, bands[index / across], index % across))?;
            let start = self.end.fetch_add(packed.len().next_multiple_of(2) as u64, Ordering::Relaxed);
            file.write_all_at(&packed, start)?;
            let number = first_row / size.height * across + index;
            self.places.lock().unwrap().insert([image, page, number], start..start + packed.len() as u64);
            Ok(())
        })
    }

    /// Differences between neighbours compress better than whole numbers do. ImageJ would show them as the values if they
    /// were deflated.
    fn predicts(&self, info: &Info) -> bool {
        self.packing.compression == Some(Compression::Zstd) && info.sample_type.is_integer()
    }

    /// A tile is padded to its full size, and the last strip is not.
    fn gather(&self, info: &Info, band: &[u8], column: usize) -> Vec<u8> {
        let size = self.chunk_size(info);
        let row_bytes = size.width * info.sample_type.bytes();
        let mut chunk = vec![0; if self.packing.is_tiled { row_bytes * size.height } else { band.len() }];
        for (target, row) in chunk.chunks_exact_mut(row_bytes).zip(band.chunks_exact(info.row_bytes())) {
            let part = &row[column * row_bytes..row.len().min((column + 1) * row_bytes)];
            target[..part.len()].copy_from_slice(part);
            if self.predicts(info) {
                subtract_neighbours(part, target, info.sample_type);
            }
        }
        chunk
    }

    fn compress(&self, chunk: Vec<u8>) -> Caused<Vec<u8>> {
        Ok(match self.packing.compression {
            None => chunk,
            Some(Compression::Zstd) => zstd::bulk::compress(&chunk, 1)?,
            Some(Compression::Deflate) => {
                // The first level has no codes of its own, without which noisy images grow.
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(2));
                encoder.write_all(&chunk)?;
                encoder.finish()?
            }
        })
    }

    pub fn describe(&self, directory: &mut Directory, info: &Info, [image, page]: [usize; 2]) {
        let places = self.places.lock().unwrap();
        let chunks = (0..).map_while(|number| places.get(&[image, page, number]));
        let (offsets, byte_counts): (Vec<u64>, Vec<u64>) =
            chunks.map(|place| (place.start, place.end - place.start)).unzip();
        let code = match self.packing.compression {
            None => 1,
            Some(Compression::Deflate) => 8,
            Some(Compression::Zstd) => 50000,
        };
        directory.shorts(Tag::Compression, &[code]);
        if self.predicts(info) {
            directory.shorts(Tag::Predictor, &[HORIZONTAL_PREDICTOR]);
        }
        let size = self.chunk_size(info);
        if self.packing.is_tiled {
            directory.longs(Tag::TileWidth, &[size.width as u32]);
            directory.longs(Tag::TileLength, &[size.height as u32]);
            directory.offsets(Tag::TileOffsets, &offsets);
            directory.offsets(Tag::TileByteCounts, &byte_counts);
        } else {
            directory.longs(Tag::RowsPerStrip, &[size.height as u32]);
            directory.offsets(Tag::StripOffsets, &offsets);
            directory.offsets(Tag::StripByteCounts, &byte_counts);
        }
    }
}

/// The first sample of `target` stays as it is.
fn subtract_neighbours(row: &[u8], target: &mut [u8], sample_type: SampleType) {
    if sample_type == SampleType::U8 {
        for (difference, (before, own)) in target[1..].iter_mut().zip(row.iter().zip(&row[1..])) {
            *difference = own.wrapping_sub(*before);
        }
        return;
    }
    let samples = row.as_chunks().0;
    for (difference, (before, own)) in target.as_chunks_mut().0[1..].iter_mut().zip(samples.iter().zip(&samples[1..])) {
        *difference = u16::from_le_bytes(*own).wrapping_sub(u16::from_le_bytes(*before)).to_le_bytes();
    }
}
