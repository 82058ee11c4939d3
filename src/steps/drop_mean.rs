//! The operation that combines the frames that `Drops` gives, each by how much of its drops fell into a pixel.

use super::drops::DropShape;
use super::kernels::kernel_file;
use super::page_maps::PageMaps;
use super::page_ranks::{DEVIATION_PER_MEDIAN, PageRanks, median};
use super::window::square;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Axis, Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};

/// A value counts in full within so many standard deviations of the median, and not at all from twice as far.
const KEPT_SIGMAS: f64 = 3.0;

/// Its second input is the median of the frames.
///
/// On the flank of a sharp star the frames rightly differ, so the median's contrast there adds to what is allowed.
pub struct DropMean {
    pub axis: Axis,
    /// Of the frames.
    pub count: usize,
    pub maps: PageMaps,
    pub shape: DropShape,
    pub size: Size,
    /// A value that is this near to the median is never an outlier. It is above 0.
    pub least_allowed: f64,
}

impl DropMean {
    /// About half a pixel of the input.
    fn reach(&self) -> usize {
        (0.5 / self.shape.fine_pixel).ceil() as usize
    }

    fn value(&self, frames: &Patches, medians: &Patch, page: PagePosition, [x, y]: [isize; 2]) -> f64 {
        let middle = medians.at(x, y);
        let mut drops = Vec::with_capacity(self.count);
        for frame in (0..self.count).map(|index| page.with(self.axis, index)) {
            let offset = frames.page(frame).at(x, y) - middle;
            if let Some(map) = self.maps.of_page(frame).filter(|_| offset.is_finite()) {
                let weights = map.place_of(x as usize, y as usize).map(|place| self.shape.weights(place));
                drops.push((offset, weights.iter().map(|[before, after]| before + after).product::<f64>()));
            }
        }
        if drops.is_empty() {
            return f64::NAN;
        }
        let reach = self.reach() as isize;
        let around = square(1).map(|(dx, dy)| (medians.at(x + reach * dx, y + reach * dy) - middle).abs());
        let contrast = around.filter(|distance| distance.is_finite()).fold(0.0, f64::max);
        let spread = f64::from(median(drops.iter().map(|(offset, _)| offset.abs() as f32).collect()));
        let allowed = (KEPT_SIGMAS * DEVIATION_PER_MEDIAN * spread + contrast).max(self.least_allowed);
        let mut sum = 0.0;
        let mut total = 0.0;
        for (offset, weight) in drops {
            let weight = weight * (2.0 - offset.abs() / allowed).clamp(0.0, 1.0);
            sum += weight * offset;
            total += weight;
        }
        middle + sum / total
    }
}

impl Operation for DropMean {
    fn placement(&self, input: Extent) -> Placement {
        Placement::stretched(input, input.with(self.axis, 1))
    }

    fn needs(&self, input: usize, output: Region) -> Region {
        match input {
            0 => output.with(self.axis, 0..self.count),
            _ => output.with_rect(output.rect().grown(self.reach(), self.size)),
        }
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| self.value(inputs[0], inputs[1].page(page), page, [x, y]))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 2.0 }
    }

    fn growth(&self) -> f64 {
        16.0 * self.count as f64
    }

    fn work_per_pixel(&self) -> f64 {
        60.0 * self.count as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("page_map.h"), kernel_file!("drop.h"), kernel_file!("drop_mean.cl")];
        PageRanks { axis: self.axis, count: self.count }.kernels(schedule, &files)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let medians = tile.second.expect("it has two inputs").rect();
        let target = tile.target.rect();
        let mut arguments = PageRanks { axis: self.axis, count: self.count }.arguments(tile);
        arguments.extend([
            self.maps.table(tile, tile.source.region),
            self.shape.argument(),
            Argument::Int2([target.x - medians.x, target.y - medians.y].map(|offset| offset as i32)),
            Argument::int(self.reach()),
            Argument::Float4(
                [KEPT_SIGMAS * DEVIATION_PER_MEDIAN, self.least_allowed, 0.0, 0.0].map(|limit| limit as f32),
            ),
        ]);
        tile.launch_over_blocks("drop_mean", &arguments);
    }
}
