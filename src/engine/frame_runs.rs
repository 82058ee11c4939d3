//! Frames that have moved far apart, as across a telescope's flip, need different parts of the input for the same part
//! of the result. Reading them together would read all that lies between.

use super::pipeline::Pipeline;
use crate::picture::{Axis, Region};

/// Giving a device another task takes about as long as reading this many pixels.
pub const PIXELS_PER_TASK: usize = 1 << 20;

/// Cuts a region along an axis into runs of frames that need about the same part of the input.
pub fn frame_runs(pipeline: &Pipeline, region: Region, axis: Axis) -> Vec<Region> {
    let mut runs: Vec<Region> = Vec::new();
    // What the last run reads, and how many of those pixels its frames need.
    let mut read = region;
    let mut needed = 0;
    for frame in region.parts(region.extent().with(axis, 1)) {
        // Files are read in whole rows.
        let own = pipeline.regions(frame)[0].with(Axis::X, 0..pipeline.shapes[0].extent.along(Axis::X));
        read = read.union(own);
        needed += own.pixel_count();
        match runs.last_mut() {
            Some(run) if read.pixel_count() <= needed + PIXELS_PER_TASK => *run = run.union(frame),
            _ => {
                runs.push(frame);
                read = own;
                needed = own.pixel_count();
            }
        }
    }
    runs
}
