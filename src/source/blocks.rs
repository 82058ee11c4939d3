//! Cuts a region into blocks that are small enough to stream through memory, and large enough to waste little on
//! the margins that steps read around them.

use super::{Access, Footprint, Source};
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Extent, Region, available_memory};

/// So much more work, from margins, is worth paying for blocks of the size that is wanted.
const MOST_OVERHEAD: f64 = 1.25;
/// Where pages are decoded whole, so much more is worth paying not to cut them into rows.
const MOST_OVERHEAD_FOR_WHOLE_PAGES: f64 = 2.0;
/// A cut that leaves a block more than this share of its memory is no use.
const MOST_SHARE_AFTER_A_CUT: f64 = 0.9;
/// Between cuts that cost the same, one between pages wins, since files hold pages in one piece.
const PENALTY_FOR_CUTTING_ROWS: f64 = 1.02;
/// Blocks start on even rows, as tiles do.
const LEAST_ROWS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct BlockLimits {
    /// Blocks are cut down to this, as long as that wastes little.
    pub wanted_bytes: usize,
    /// They are cut down to this whatever it wastes.
    pub most_bytes: usize,
    /// Otherwise every block is whole pages.
    pub may_cut_rows: bool,
}

impl BlockLimits {
    /// Small enough to stay in a CPU's cache from reading to writing.
    const WANTED_BYTES: usize = 16 << 20;
    /// A GPU computes a few small pages in less time than its driver takes to start on them and to answer.
    const WANTED_BYTES_FOR_A_GPU: usize = 32 << 20;
    const MOST_BYTES: usize = 1 << 30;

    /// `memory` is the user's limit, if there is one.
    pub fn new(memory: Option<usize>) -> Self {
        // Several blocks are under way at once, and each has buffers on the device as well.
        let most_bytes = memory.unwrap_or(usize::MAX).min(Self::MOST_BYTES).min(available_memory() / 8);
        Self { wanted_bytes: Self::WANTED_BYTES.min(most_bytes), most_bytes, may_cut_rows: true }
    }

    /// Several such blocks still fit together.
    pub fn for_gpu(self) -> Self {
        Self { wanted_bytes: Self::WANTED_BYTES_FOR_A_GPU.min(self.most_bytes / 4).max(self.wanted_bytes), ..self }
    }
}

struct Cut {
    extent: Extent,
    /// Of one block.
    footprint: Footprint,
    /// Of all blocks.
    cost: f64,
}

/// The blocks are alike, except for smaller ones at the far ends.
pub fn plan_blocks(source: &dyn Source, region: Region, limits: BlockLimits, control: &Control) -> Result<Vec<Region>> {
    plan_blocks_of_bands(source, region, Extent::ONE, limits, control)
}

/// The same, for an output that takes only whole bands of this extent.
pub fn plan_blocks_of_bands(
    source: &dyn Source,
    region: Region,
    band: Extent,
    limits: BlockLimits,
    control: &Control,
) -> Result<Vec<Region>> {
    let mut cut = evaluate(source, region, region.extent(), control)?;
    let least_cost = cut.cost;
    while cut.footprint.bytes > limits.wanted_bytes {
        let must_cut = cut.footprint.bytes > limits.most_bytes;
        let mut best: Option<Cut> = None;
        for axis in [Axis::T, Axis::C, Axis::Z, Axis::Y] {
            let length = cut.extent.along(axis);
            let half = length.div_ceil(2).next_multiple_of(step_along(axis, length, band, source.chunk()));
            if half >= length || axis == Axis::Y && !limits.may_cut_rows {
                continue;
            }
            if axis == Axis::Y && source.access() == Access::WholePages && cut.footprint.stored_pages > 1 {
                let has_other_cut =
                    best.as_ref().is_some_and(|best| best.cost <= MOST_OVERHEAD_FOR_WHOLE_PAGES * least_cost);
                if has_other_cut || !must_cut {
                    continue;
                }
            }
            let finer = evaluate(source, region, cut.extent.with(axis, half), control)?;
            let is_smaller = (finer.footprint.bytes as f64) < MOST_SHARE_AFTER_A_CUT * cut.footprint.bytes as f64;
            let penalty = if axis == Axis::Y { PENALTY_FOR_CUTTING_ROWS } else { 1.0 };
            if is_smaller && best.as_ref().is_none_or(|best| penalty * finer.cost < best.cost) {
                best = Some(finer);
            }
        }
        match best {
            Some(best) if must_cut || best.cost <= MOST_OVERHEAD * least_cost => cut = best,
            _ => break,
        }
    }
    Ok(region.parts(cut.extent))
}

/// A block of this length is cut at a multiple of the result: of the band's length, and if it can be of the chunk's.
fn step_along(axis: Axis, length: usize, band: Extent, chunk: Extent) -> usize {
    let mut step = band.along(axis);
    if axis == Axis::Y && !step.is_multiple_of(LEAST_ROWS) {
        step *= LEAST_ROWS;
    }
    let chunk = chunk.along(axis);
    if chunk < length && chunk.is_multiple_of(step) { chunk } else { step }
}

fn evaluate(source: &dyn Source, region: Region, extent: Extent, control: &Control) -> Result<Cut> {
    // A block that has neighbours on both sides stands for all of them.
    let typical = Region::from_fn(|axis| {
        let range = region.along(axis);
        let length = extent.along(axis);
        let start = range.start + range.len().div_ceil(length).saturating_sub(1) / 2 * length;
        start..start + length
    });
    let footprint = source.footprint(typical, control)?;
    let block_count = region.pixel_count() as f64 / typical.pixel_count() as f64;
    Ok(Cut { extent, footprint, cost: footprint.cost * block_count })
}
