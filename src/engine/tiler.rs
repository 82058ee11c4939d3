//! Cuts a region into tiles by halving. It works lazily, so that the limits can follow what the device shows.

use super::pipeline::Pipeline;
use crate::picture::{Axis, Region};
use crate::steps::{COLUMN_ALIGNMENT, ROW_ALIGNMENT};

/// A longer chain reuses its buffers.
const MOST_LIVE_IMAGES: usize = 5;
/// Most kernels' blocks divide this many rows, so a cut there leaves none of them ragged.
const ROWS_OF_WHOLE_BLOCKS: usize = 24;

pub struct Tiler<'a> {
    pipeline: &'a Pipeline,
    /// The next tile is last.
    pending: Vec<Region>,
    /// Keeps launches short.
    pub most_work: f64,
    /// How many times a tile's work its halves may take, where it is halved for being too much work.
    pub most_overhead: f64,
    /// Keeps the buffers between steps small.
    pub most_pixels_between_steps: usize,
    /// Keeps transfers short, so that they can overlap the kernels of other tiles.
    pub most_transfer_bytes: usize,
}

impl<'a> Tiler<'a> {
    pub fn new(pipeline: &'a Pipeline, whole: Region, most_work: f64) -> Self {
        Self {
            pipeline,
            pending: vec![whole],
            most_work,
            most_overhead: 1.5,
            most_pixels_between_steps: usize::MAX,
            most_transfer_bytes: usize::MAX,
        }
    }

    pub fn put_back(&mut self, tile: Region) {
        self.pending.push(tile);
    }

    /// Puts back the halves of a tile that does not fit in memory. False if they would need about as much.
    pub fn put_back_halves(&mut self, tile: Region) -> bool {
        let Some([first, second]) = self.halves(tile, |first| self.pixels(first) < 0.95 * self.pixels(tile)) else {
            return false;
        };
        self.pending.extend([second, first]);
        true
    }

    /// What goes to the device and comes back.
    pub fn transfer_bytes(&self, tile: Region) -> usize {
        let regions = self.pipeline.regions(tile);
        let moved = (0..self.pipeline.inputs.len()).chain([regions.len() - 1]);
        moved.map(|image| regions[image].pixel_count() * self.pipeline.shapes[image].sample_type.bytes()).sum()
    }

    fn pixels(&self, tile: Region) -> f64 {
        self.pipeline.regions(tile).iter().map(|region| region.pixel_count() as f64).sum()
    }

    /// The two halves that overlap least in what they read.
    fn halves(&self, tile: Region, suits_as_first: impl Fn(Region) -> bool) -> Option<[Region; 2]> {
        if self.pipeline.block_operation().is_some() {
            return None;
        }
        let mut best: Option<([Region; 2], f64)> = None;
        for axis in Axis::ALL {
            let range = tile.along(axis);
            let middle = range.start + self.first_half(axis, range.len());
            if middle == range.start || middle >= range.end {
                continue;
            }
            let halves = [tile.with(axis, range.start..middle), tile.with(axis, middle..range.end)];
            // Whole pages and whole rows are faster to walk and to move, so they are cut only when that saves overlap.
            let penalty = match axis {
                Axis::X => 1.12,
                Axis::Y => 1.02,
                _ => 1.0,
            };
            let cost = penalty * (self.pixels(halves[0]) + self.pixels(halves[1]));
            if best.is_none_or(|(_, least)| cost < least) && suits_as_first(halves[0]) {
                best = Some((halves, cost));
            }
        }
        best.map(|(halves, _)| halves)
    }

    /// Where to cut a length so that the second half starts where a tile may.
    fn first_half(&self, axis: Axis, length: usize) -> usize {
        match axis {
            Axis::X => (length / 2).next_multiple_of(COLUMN_ALIGNMENT),
            Axis::Y => {
                // A known-answer test can end in a layer, whose row of pixels is a row for each feature.
                let features = self.pipeline.stages.last().map_or(1, |last| last.operation.features());
                let height = length / features;
                let multiple = if height >= 4 * ROWS_OF_WHOLE_BLOCKS { ROWS_OF_WHOLE_BLOCKS } else { ROW_ALIGNMENT };
                features * (height / 2).next_multiple_of(multiple)
            }
            _ => length / 2,
        }
    }

    /// How many times its work is worth paying to halve this tile, if there is a reason to.
    fn worthwhile_overhead(&self, tile: Region) -> Option<f64> {
        let regions = self.pipeline.regions(tile);
        let between = regions.iter().take(regions.len() - 1).skip(self.pipeline.inputs.len());
        let pixels_between: usize = between.take(MOST_LIVE_IMAGES).map(|region| region.pixel_count()).sum();
        if self.pipeline.work(tile) > self.most_work {
            Some(self.most_overhead)
        } else if pixels_between > self.most_pixels_between_steps
            || self.transfer_bytes(tile) > self.most_transfer_bytes
        {
            Some(1.05)
        } else {
            None
        }
    }
}

impl Iterator for Tiler<'_> {
    type Item = Region;

    fn next(&mut self) -> Option<Region> {
        let mut tile = self.pending.pop()?;
        while let Some(overhead) = self.worthwhile_overhead(tile)
            && let Some([first, second]) = self.halves(tile, |_| true)
            && self.pipeline.work(first) + self.pipeline.work(second) < overhead * self.pipeline.work(tile)
        {
            self.pending.push(second);
            tile = first;
        }
        Some(tile)
    }
}
