//! The operation that shifts and turns each page by any amount.

use super::kernels::kernel_file;
use super::page_maps::{PageMaps, Place};
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, cubic_weights};

/// It interpolates with Keys's cubic. A pixel is missing where the nearest one of the input is.
pub struct Warp {
    /// The nearest one that can be stated, which gives the result's size.
    pub placement: Placement,
    pub maps: PageMaps,
    /// Otherwise what comes from outside the page is missing.
    pub repeats_edge: bool,
}

impl Warp {
    fn value(&self, input: &Patch, place: [Place; 2]) -> f64 {
        let nearest = input.at(place[0].nearest(), place[1].nearest());
        if !nearest.is_finite() || !(self.maps.is_inside(place) || self.repeats_edge) {
            return f64::NAN;
        }
        let [left, top] = place.map(|place| place.whole() - 1);
        let [across, down] = place.map(|place| cubic_weights(place.fraction()));
        let mut sum = nearest;
        for (y, row_weight) in (top..).zip(down) {
            for (x, column_weight) in (left..).zip(across) {
                // A missing pixel counts as the nearest one.
                if input.at(x, y).is_finite() {
                    sum += row_weight * column_weight * (input.at(x, y) - nearest);
                }
            }
        }
        sum
    }
}

impl Operation for Warp {
    fn placement(&self, _: Extent) -> Placement {
        self.placement
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        self.maps.needs(output, 2)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        self.maps.resample(page, output, |place| self.value(inputs[0].page(page), place))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.6 }
    }

    fn largest_constant(&self) -> f64 {
        self.maps.largest_lift()
    }

    fn work_per_pixel(&self) -> f64 {
        40.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("page_map.h"), kernel_file!("warp.cl")];
        Kernels::new(&files, schedule.pick([4, 1], [16, 1]), schedule.group([8, 16]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        self.maps.launch(tile, "warp", Argument::int(self.repeats_edge.into()));
    }
}
