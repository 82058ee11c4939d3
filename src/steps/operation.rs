use super::{BlockOperation, Kernels, Schedule, TileLaunches};
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// Every output is one of the inputs, so it needs no wider type and allows no error.
    Exact,
    /// Computed in f32. No output exceeds `gain` times the largest magnitude that it read.
    Rounded { gain: f64 },
}

/// One program's share of a step, fitted to its inputs.
///
/// Regions are in the coordinates of the whole image, so that tiles cannot change a result.
pub trait Operation: Send + Sync {
    /// Where its output lies in its first input, which has this extent.
    fn placement(&self, input: Extent) -> Placement {
        Placement::unmoved(input)
    }

    /// A network's layer has several features for each pixel. They are stored as so many rows for each row of pixels.
    fn features(&self) -> usize {
        1
    }

    /// The part of one of its inputs that this part of the output depends on.
    fn needs(&self, input: usize, output: Region) -> Region;

    /// Its definition, for a rectangle of one page. Each input covers at least what that `needs`.
    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch;

    /// Itself, if it cannot be cut into tiles.
    fn by_blocks(&self) -> Option<&dyn BlockOperation> {
        None
    }

    fn accuracy(&self) -> Accuracy;

    /// By how much magnitudes can grow inside it, or on their way through.
    fn growth(&self) -> f64 {
        match self.accuracy() {
            Accuracy::Exact => 1.0,
            Accuracy::Rounded { gain } => gain,
        }
    }

    /// The largest of the values that it brings in itself, which round like those that it reads.
    fn largest_constant(&self) -> f64 {
        0.0
    }

    /// Roughly how many operations an output pixel takes. It sizes tiles and checks.
    fn work_per_pixel(&self) -> f64;

    /// Must not change while a slider is dragged over its usual values, or the drag would wait for a compiler.
    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels;

    fn launch(&self, tile: &mut TileLaunches);
}
