//! One array of a store: an image at one resolution.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use zarrs::array::ArrayShardedExt;
use zarrs::array::{Array, ArrayBytes, ArrayShardedReadableExt, ArrayShardedReadableExtCache, CodecOptions};

use super::store::Store;
use crate::formats::cause::{Caused, describe};
use crate::formats::chunk_cache::{Chunk, ChunkCache};
use crate::formats::raster::{Number, Raster};
use crate::picture::{Axis, Extent, PagePosition, Region};

/// Far above the chunks that programs write, which are meant to be fetched one at a time.
const MOST_CHUNK_BYTES: usize = 2 << 30;
/// Far above the files that a file system holds with ease.
const MOST_CHUNKS: usize = 100_000_000;

pub struct Level {
    array: Array<Store>,
    /// For each of the array's dimensions.
    axes: Vec<Axis>,
    pub extent: Extent,
    /// In a shard, of the chunks within it.
    pub chunk: Extent,
    pub raster: Raster,
    /// Otherwise a chunk that is absent has the fill value, as Zarr defines.
    pub has_every_chunk: bool,
    decoded: ChunkCache,
}

impl Level {
    /// `axes` gets the number of dimensions.
    pub fn open(store: &Arc<Store>, path: &str, axes: impl FnOnce(usize) -> Caused<Vec<Axis>>) -> Caused<Self> {
        let name = format!("its array {}", path.trim_end_matches('/')).trim_end().to_owned();
        let described = match store.json(&format!("{path}zarr.json"))? {
            Some(described) => described,
            None => store.json(&format!("{path}.zarray"))?.ok_or(format!("{name} is absent"))?,
        };
        let (number, bits) = type_of(&described)?;
        if described["order"] == "F" {
            return Err("Greyscope does not read Zarr arrays in Fortran's order".into());
        }
        if described["chunk_grid"]["name"].as_str().is_some_and(|name| name != "regular") {
            return Err("Greyscope does not read Zarr arrays whose chunks differ in size".into());
        }
        let array = Array::open(store.clone(), &format!("/{}", path.trim_end_matches('/')))
            .map_err(|error| format!("{name} is damaged, or of a kind that Greyscope does not read: {error}"))?;
        let axes = axes(array.dimensionality())?;
        let chunk_shape = match array.effective_subchunk_shape() {
            Some(shape) => shape,
            None => array.chunk_shape(&vec![0; axes.len()])?,
        };
        let dimension_of = |axis: Axis| axes.iter().position(|&own| own == axis);
        let extent = Extent::from_fn(|axis| dimension_of(axis).map_or(1, |index| array.shape()[index] as usize));
        let chunk = Extent::from_fn(|axis| dimension_of(axis).map_or(1, |index| chunk_shape[index].get() as usize));
        let raster = Raster::grey(extent.page_size(), number, bits);
        raster.check()?;
        if extent.page_count() == 0 {
            return Err(format!("{name} is empty").into());
        }
        if Axis::ALL.iter().fold(bits / 8, |bytes, &axis| bytes.saturating_mul(chunk.along(axis))) > MOST_CHUNK_BYTES {
            return Err(format!("its chunks are larger than {} GiB, which is the limit", MOST_CHUNK_BYTES >> 30).into());
        }
        let count_along = |axis: Axis| extent.along(axis).div_ceil(chunk.along(axis));
        if Axis::ALL.into_iter().map(count_along).fold(1, usize::saturating_mul) > MOST_CHUNKS {
            return Err(format!("it claims more than {MOST_CHUNKS} chunks, which is the limit").into());
        }
        Ok(Self { array, axes, extent, chunk, raster, has_every_chunk: false, decoded: ChunkCache::default() })
    }

    /// The places, counted in chunks, of those that the region touches.
    fn places_in(&self, region: Region) -> Vec<Region> {
        let in_chunks = Region::from_fn(|axis| {
            let range = region.along(axis);
            range.start / self.chunk.along(axis)..range.end.div_ceil(self.chunk.along(axis))
        });
        in_chunks.parts(Extent::ONE)
    }

    /// Decodes them on all cores.
    pub fn chunks_in(&self, region: Region) -> Caused<Vec<Chunk>> {
        self.places_in(region).par_iter().map(|&place| self.chunk_at(place)).collect()
    }

    fn chunk_at(&self, place: Region) -> Caused<Chunk> {
        let grid = Extent::from_fn(|axis| self.extent.along(axis).div_ceil(self.chunk.along(axis)));
        let number = grid.number_of_part(place, Extent::ONE);
        self.decoded.get(number as u64, self.chunk.pixel_count() * self.raster.bits / 8, || {
            let indices: Vec<u64> = self.axes.iter().map(|&axis| place.along(axis).start as u64).collect();
            self.decode(&indices)
                .map_err(|cause| format!("its chunk {indices:?} is unusable: {}", describe(&*cause)).into())
        })
    }

    fn decode(&self, indices: &[u64]) -> Caused<Vec<u8>> {
        let is_sharded = self.array.is_sharded();
        if self.has_every_chunk
            && !is_sharded
            && self.array.storage().file(self.array.chunk_key(indices).as_str())?.is_none()
        {
            return Err("it is absent, though Greyscope wrote it".into());
        }
        let on_this_thread = CodecOptions::default().with_concurrent_target(1).with_chunk_concurrent_minimum(1);
        let bytes: ArrayBytes = match is_sharded {
            true => {
                let shards = ArrayShardedReadableExtCache::new(&self.array);
                self.array.retrieve_subchunk_opt(&shards, indices, &on_this_thread)?
            }
            false => self.array.retrieve_chunk_opt(indices, &on_this_thread)?,
        };
        Ok(bytes.into_fixed()?.into_owned())
    }

    /// How many samples apart neighbours along an axis are in a chunk.
    fn stride(&self, axis: Axis) -> usize {
        self.axes.iter().rev().take_while(|&&later| later != axis).map(|&later| self.chunk.along(later)).product()
    }

    /// Fills `bytes` with these rows as they are stored.
    pub fn read_rows(&self, page: PagePosition, rows: Range<usize>, bytes: &mut [u8]) -> Caused<()> {
        let region = Region::in_page(page, self.raster.size.whole()).with(Axis::Y, rows.clone());
        let sample_bytes = self.raster.bits / 8;
        let row_bytes = self.raster.row_bytes();
        let column_stride = self.stride(Axis::X);
        for (place, chunk) in self.places_in(region).into_iter().zip(self.chunks_in(region)?) {
            let covered = Region::from_fn(|axis| {
                let range = place.along(axis);
                range.start * self.chunk.along(axis)..range.end * self.chunk.along(axis)
            });
            let shared = covered.intersection(region);
            let skipped = |axis: Axis| (shared.along(axis).start - covered.along(axis).start) * self.stride(axis);
            let first: usize = Axis::ALL.into_iter().map(skipped).sum();
            let row_stride = self.stride(Axis::Y);
            let columns = shared.along(Axis::X);
            for (index, row) in shared.along(Axis::Y).enumerate() {
                let stored = &chunk.bytes()[(first + index * row_stride) * sample_bytes..];
                let start = (row - rows.start) * row_bytes + columns.start * sample_bytes;
                let target = &mut bytes[start..][..columns.len() * sample_bytes];
                if column_stride == 1 {
                    target.copy_from_slice(&stored[..target.len()]);
                    continue;
                }
                let samples = stored.chunks_exact(sample_bytes).step_by(column_stride);
                for (sample, stored) in target.chunks_exact_mut(sample_bytes).zip(samples) {
                    sample.copy_from_slice(stored);
                }
            }
        }
        Ok(())
    }
}

/// Version 3 writes "uint16" where version 2 writes "<u2".
fn type_of(described: &Value) -> Caused<(Number, usize)> {
    let stated = if described["data_type"].is_null() { &described["dtype"] } else { &described["data_type"] };
    let name = stated.as_str().unwrap_or_default().trim_start_matches(['<', '>', '|']);
    let (kind, digits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len()));
    let width = digits.parse::<u8>().map_or(0, usize::from);
    match (kind, if kind.len() == 1 { 8 * width } else { width }) {
        ("bool" | "b", _) => Ok((Number::Unsigned, 8)),
        ("uint" | "u", bits @ (8 | 16 | 32 | 64)) => Ok((Number::Unsigned, bits)),
        ("int" | "i", bits @ (8 | 16 | 32 | 64)) => Ok((Number::Signed, bits)),
        ("float" | "f", bits @ (16 | 32 | 64)) => Ok((Number::Float, bits)),
        _ => Err(format!("Greyscope does not read Zarr arrays of the type {stated}").into()),
    }
}
