//! Counts the pixels that a step replaced. A part of an image may be computed several times, and is counted once.

use rayon::prelude::*;

use crate::picture::{Axis, Block, Region, with_sample};

const LEAST_PIXELS_PER_THREAD: usize = 1 << 16;

#[derive(Default)]
pub struct Replaced {
    pub count: u64,
    /// Each with its pass.
    counted: Vec<(usize, Region)>,
}

impl Replaced {
    /// The parts of a region that have not been counted for this pass. The caller is to count them.
    pub fn claim(&mut self, pass: usize, region: Region) -> Vec<Region> {
        let mut parts = vec![region];
        for (_, counted) in self.counted.iter().filter(|(other, _)| *other == pass) {
            parts = parts.into_iter().flat_map(|part| without(part, *counted)).collect();
        }
        if !parts.is_empty() {
            self.counted.push((pass, region));
        }
        parts
    }
}

/// The blocks have one type.
pub fn count_differences(before: &Block, after: &Block, region: Region) -> u64 {
    let rect = region.rect();
    let rows = (0..region.page_count() * rect.height).into_par_iter();
    with_sample!(after.sample_type(), T => {
        let in_row = |index: usize| {
            let [old, new] = [before, after].map(|block| {
                let place = block.locate(region.page(index / rect.height), rect);
                let start = (place.y + index % rect.height) * block.plane().size().width;
                &block.plane().samples::<T>()[start..][place.columns()]
            });
            u64::from(old.iter().zip(new).map(|(old, new)| u32::from(old != new)).sum::<u32>())
        };
        rows.with_min_len(LEAST_PIXELS_PER_THREAD.div_ceil(rect.width)).map(in_row).sum()
    })
}

fn without(mut region: Region, hole: Region) -> Vec<Region> {
    let is_apart = |&axis: &Axis| {
        region.along(axis).end <= hole.along(axis).start || hole.along(axis).end <= region.along(axis).start
    };
    if Axis::ALL.iter().any(is_apart) {
        return vec![region];
    }
    let mut parts = Vec::new();
    for axis in Axis::ALL {
        let own = region.along(axis);
        let shared = own.start.max(hole.along(axis).start)..own.end.min(hole.along(axis).end);
        for outside in [own.start..shared.start, shared.end..own.end] {
            if !outside.is_empty() {
                parts.push(region.with(axis, outside));
            }
        }
        region = region.with(axis, shared);
    }
    parts
}
