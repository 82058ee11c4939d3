//! Where an image is cut for an operation that works by blocks. The cuts follow from the image and the memory alone, so
//! a preview of one page has the same pixels as the saved stack.

use super::attempt::MOST_BUFFER_BYTES;
use super::pipeline::Pipeline;
use super::tile_plan::MOST_STAGING_BYTES;
use crate::devices::{Device, Kind};
use crate::error::{Error, Result, describe_bytes};
use crate::picture::{Axis, Extent, Region, steady_share_of_memory};
use crate::steps::{COLUMN_ALIGNMENT, ROW_ALIGNMENT};

/// A cut that leaves a block more than this share of its memory has run into the overlap, and is no use.
const MOST_SHARE_AFTER_CUTS: f64 = 0.97;
/// A chain of operations reuses its buffers, and has about so many at a time.
const MOST_LIVE_IMAGES: usize = 6;
/// The reference works in f64, with no care for memory.
const GROWTH_ON_BUILTIN: usize = 5;

/// How much a block may take.
#[derive(Clone, Copy)]
pub struct Room {
    pub total_bytes: usize,
    pub largest_buffer_bytes: usize,
}

impl Room {
    /// All that the device can give one plan.
    pub fn of_device(device: &Device, limit: Option<usize>) -> Self {
        let total_bytes = (device.facts.global_memory as usize / 8 * 7).min(limit.unwrap_or(usize::MAX));
        Self { total_bytes, largest_buffer_bytes: device.facts.largest_allocation as usize }
    }

    /// Such a block also fits in the computer's own memory, where it goes if the device fails.
    pub fn for_blocks(device: &Device, limit: Option<usize>) -> Self {
        let on_host = steady_share_of_memory();
        if device.kind == Kind::Builtin {
            let total_bytes = (2 * on_host / GROWTH_ON_BUILTIN).min(limit.unwrap_or(usize::MAX));
            return Self { total_bytes, largest_buffer_bytes: usize::MAX };
        }
        let room = Self::of_device(device, limit);
        let all = room.total_bytes.min(on_host);
        // Some is left for tables, workspaces and transfers, which differ from device to device.
        Self { total_bytes: all - all / 8 - MOST_STAGING_BYTES.min(all / 4), ..room }
    }
}

/// The blocks of this extent that have some of the region.
pub fn blocks_over(region: Region, extent: Extent, whole: Extent) -> Vec<Region> {
    let covered = Region::from_fn(|axis| {
        let length = extent.along(axis);
        region.along(axis).start / length * length..region.along(axis).end.next_multiple_of(length)
    });
    covered.intersection(whole.whole()).parts(extent)
}

/// For blocks whose extent another process has chosen.
pub fn require_room(pipeline: &Pipeline, block: Extent, room: Room) -> Result<()> {
    let (bytes, fits) = needs(pipeline, block, room);
    if fits {
        return Ok(());
    }
    let [needed, room] = [bytes as u64, room.total_bytes as u64].map(describe_bytes);
    Err(Error::Failed(format!(
        "The store was begun with blocks of {} that are too large for this run, and smaller ones would not match them. \
        They need {needed} of memory, and there is room for {room}. Use the device and the memory that began it, or \
        remove the store and give every run the same --memory.",
        pipeline.stages[0].name
    )))
}

/// Blocks at the far ends may be smaller.
pub fn block_extent(pipeline: &Pipeline, room: Room) -> Result<Extent> {
    let whole = pipeline.output().extent;
    let depth = if pipeline.reach().along(Axis::Z).len() > 1 { whole.along(Axis::Z) } else { 1 };
    let volume = Extent::of_page(whole.page_size()).with(Axis::Z, depth);
    let mut block = volume;
    loop {
        let (bytes, fits) = needs(pipeline, block, room);
        if fits {
            return Ok(block);
        }
        let block_count = |block: Extent| Axis::ALL.map(|axis| volume.along(axis).div_ceil(block.along(axis)) as f64);
        let mut best: Option<(Extent, f64)> = None;
        for axis in [Axis::Z, Axis::Y, Axis::X] {
            let mut finer =
                shorter_lengths(axis, volume.along(axis), block.along(axis)).map(|length| block.with(axis, length));
            let Some(finer) = finer.find(|&finer| needs(pipeline, finer, room).0 < MOST_SHARE_AFTER_CUTS * bytes)
            else {
                continue;
            };
            let work = needs(pipeline, finer, room).0 * block_count(finer).iter().product::<f64>();
            // This is the work that each part of the saved memory costs.
            let before = bytes * block_count(block).iter().product::<f64>();
            let price = (work / before).ln() / (bytes / needs(pipeline, finer, room).0).ln();
            if best.is_none_or(|(_, least)| price < least) {
                best = Some((finer, price));
            }
        }
        let Some((finer, _)) = best else {
            let [needed, room] = [bytes as u64, room.total_bytes as u64].map(describe_bytes);
            return Err(Error::Failed(format!(
                "Even the smallest block of {} needs {needed} of memory, and there is room for {room}; \
                use a smaller PSF, or allow more memory.",
                pipeline.stages[0].name
            )));
        };
        block = finer;
    }
}

/// Lengths below this one that divide an axis about evenly, the longest first.
fn shorter_lengths(axis: Axis, whole: usize, length: usize) -> impl Iterator<Item = usize> {
    let alignment = match axis {
        Axis::X => COLUMN_ALIGNMENT,
        Axis::Y => ROW_ALIGNMENT,
        _ => 1,
    };
    let counts = whole.div_ceil(length) + 1..=2 * whole.div_ceil(length) + 1;
    counts.map(move |count| whole.div_ceil(count).next_multiple_of(alignment)).filter(move |&shorter| shorter < length)
}

/// The most bytes that a block of this extent takes, and whether it fits.
fn needs(pipeline: &Pipeline, block: Extent, room: Room) -> (f64, bool) {
    let whole = pipeline.output().extent;
    // With three or more along an axis, one has neighbours on both sides.
    let typical = Region::from_fn(|axis| {
        let length = block.along(axis);
        let start = if whole.along(axis) > 2 * length { (whole.along(axis) - length) / 2 } else { 0 };
        start..start + length
    });
    let regions = pipeline.regions(typical);
    let image_bytes = regions[0].pixel_count() * size_of::<f32>();
    let mut total_bytes = image_bytes * regions.len().min(MOST_LIVE_IMAGES);
    let has_tiled_stages = pipeline.stages.len() > 1;
    let mut is_possible =
        image_bytes <= room.largest_buffer_bytes && !(has_tiled_stages && image_bytes > MOST_BUFFER_BYTES);
    for stage in &pipeline.stages {
        let Some(operation) = stage.operation.by_blocks() else { continue };
        let memory = operation.working_memory(regions[stage.sources[0]].extent());
        total_bytes += memory.total_bytes;
        is_possible &= memory.is_within_limits && memory.largest_buffer_bytes <= room.largest_buffer_bytes;
    }
    (total_bytes as f64, is_possible && total_bytes <= room.total_bytes)
}
