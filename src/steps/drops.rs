//! The operation that lets each frame's pixels fall onto a finer grid, as drops that are smaller than they are.

use super::kernels::kernel_file;
use super::page_maps::{PageMaps, Place};
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};

/// Each pixel also spreads this much weight as bilinear interpolation does, which fills what no drop falls into.
const MIST: f64 = 0.01;

/// Both are sides of squares, in pixels of the input, and at most 1. A fine pixel counts as level with the input's.
#[derive(Clone, Copy)]
pub struct DropShape {
    pub drop: f64,
    pub fine_pixel: f64,
}

impl DropShape {
    /// Of a drop in a fine pixel that is so far away, along one axis.
    fn weight(self, distance: f64) -> f64 {
        let overlap = ((self.drop + self.fine_pixel) / 2.0 - distance) / self.drop.min(self.fine_pixel);
        overlap.clamp(0.0, 1.0) + MIST * (1.0 - distance)
    }

    /// Of the drops before and after a place that is this fraction of the way between them.
    pub fn weights(self, fraction: f64) -> [f64; 2] {
        [self.weight(fraction), self.weight(1.0 - fraction)]
    }

    /// What `kernels/drop.h` calls the shape.
    pub fn argument(self) -> Argument {
        let numbers = [(self.drop + self.fine_pixel) / 2.0, 1.0 / self.drop.min(self.fine_pixel), MIST, 0.0];
        Argument::Float4(numbers.map(|number| number as f32))
    }
}

/// A fine pixel is the mean of its frame's drops by their weights. It is missing where the nearest pixel of the input is.
pub struct Drops {
    pub maps: PageMaps,
    pub shape: DropShape,
    pub output: Size,
}

impl Drops {
    fn value(&self, input: &Patch, place: [Place; 2]) -> f64 {
        let nearest = input.at(place[0].nearest(), place[1].nearest());
        if !nearest.is_finite() || !self.maps.is_inside(place) {
            return f64::NAN;
        }
        let mut sum = 0.0;
        let mut total = 0.0;
        for (y, row_weight) in (place[1].whole()..).zip(self.shape.weights(place[1].fraction())) {
            for (x, column_weight) in (place[0].whole()..).zip(self.shape.weights(place[0].fraction())) {
                let value = if input.at(x, y).is_finite() { input.at(x, y) } else { nearest };
                sum += row_weight * column_weight * value;
                total += row_weight * column_weight;
            }
        }
        sum / total
    }
}

impl Operation for Drops {
    fn placement(&self, input: Extent) -> Placement {
        Placement::stretched(input, input.with_page_size(self.output))
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        self.maps.needs(output, 1)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        self.maps.resample(page, output, |place| self.value(inputs[0].page(page), place))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 2.0 }
    }

    fn largest_constant(&self) -> f64 {
        self.maps.largest_lift()
    }

    fn work_per_pixel(&self) -> f64 {
        60.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("page_map.h"), kernel_file!("drop.h"), kernel_file!("drops.cl")];
        Kernels::new(&files, schedule.pick([4, 1], [16, 1]), schedule.group([8, 16]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        self.maps.launch(tile, "drops", self.shape.argument());
    }
}
