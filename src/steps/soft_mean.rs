//! The operation that averages frames without their outliers, and yet keeps the light of stars whose shape varies.

use super::drops::DropShape;
use super::kernels::kernel_file;
use super::page_maps::PageMaps;
use super::page_ranks::{PageRanks, median};
use super::projection::{Method, Projection};
use super::window::square;
use super::{Accuracy, Kernels, Operand, Operation, Parts, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{
    Axis, DEVIATION_PER_MEDIAN, Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size,
};

/// Where most counts are equal, as in a dim image, those that differ by so little are data and not outliers.
const LEAST_LIMIT_FOR_COUNTS: f64 = 4.0;
const LEAST_LIMIT: f64 = 1e-30;

/// Its second input is the median of the frames. A value counts in full within a limit of that, and not at all from
/// twice as far. On the flank of a star the frames rightly differ, so the median's contrast there adds to the limit.
pub struct SoftMean {
    pub axis: Axis,
    /// Of the frames.
    pub count: usize,
    pub size: Size,
    /// The limit where there is no contrast, in standard deviations as the median distance gives them.
    pub sigmas: f64,
    /// Whether the frames were whole numbers before they were interpolated.
    pub were_counts: bool,
    /// For frames that `Drops` gave: each then counts by how much of its drops fell into a pixel.
    pub drops: Option<(PageMaps, DropShape)>,
}

impl SoftMean {
    /// Itself, after the median that it needs.
    pub fn parts(self) -> Parts {
        let median = Projection { axis: self.axis, count: self.count, method: Method::Median };
        let parts = Parts::default().then_on(&[Operand::InputWithMissing], median);
        parts.then_on(&[Operand::InputWithMissing, Operand::Output(0)], self)
    }

    /// How far away the contrast is taken: at least half a pixel of the frames as they were shot.
    fn reach(&self) -> usize {
        self.drops.as_ref().map_or(1, |(_, shape)| (0.5 / shape.fine_pixel).ceil() as usize)
    }

    fn least_limit(&self) -> f64 {
        if self.were_counts { LEAST_LIMIT_FOR_COUNTS } else { LEAST_LIMIT }
    }

    fn ranks(&self) -> PageRanks {
        PageRanks { axis: self.axis, count: self.count }
    }

    fn weight(&self, frame: PagePosition, x: usize, y: usize) -> f64 {
        let Some((maps, shape)) = &self.drops else { return 1.0 };
        // A frame with no map is missing, so its weight does not matter. The kernel takes it to be unmoved.
        let fractions = maps.of_page(frame).map_or([0.0; 2], |map| map.place_of(x, y).map(|place| place.fraction()));
        fractions.into_iter().map(|fraction| shape.weights(fraction).iter().sum::<f64>()).product()
    }

    fn value(&self, frames: &Patches, medians: &Patch, page: PagePosition, [x, y]: [isize; 2]) -> f64 {
        let middle = medians.at(x, y);
        let mut weighted = Vec::with_capacity(self.count);
        for frame in (0..self.count).map(|index| page.with(self.axis, index)) {
            let offset = frames.page(frame).at(x, y) - middle;
            if offset.is_finite() {
                weighted.push((offset, self.weight(frame, x as usize, y as usize)));
            }
        }
        if weighted.is_empty() {
            return f64::NAN;
        }
        let reach = self.reach() as isize;
        let around = square(1).map(|(dx, dy)| (medians.at(x + reach * dx, y + reach * dy) - middle).abs());
        let contrast = around.filter(|distance| distance.is_finite()).fold(0.0, f64::max);
        let spread = f64::from(median(weighted.iter().map(|(offset, _)| offset.abs() as f32).collect()));
        let limit = (self.sigmas * DEVIATION_PER_MEDIAN * spread + contrast).max(self.least_limit());
        let mut sum = 0.0;
        let mut total = 0.0;
        for (offset, weight) in weighted {
            let weight = weight * (2.0 - offset.abs() / limit).clamp(0.0, 1.0);
            sum += weight * offset;
            total += weight;
        }
        if total > 0.0 { middle + sum / total } else { middle }
    }
}

impl Operation for SoftMean {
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
        30.0 * self.count as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("page_map.h"), kernel_file!("drop.h"), kernel_file!("soft_mean.cl")];
        self.ranks().kernels(schedule, &files).define_if(self.drops.is_some(), "DROPS")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let medians = tile.second.expect("it has two inputs").rect();
        let target = tile.target.rect();
        let mut arguments = self.ranks().arguments(tile);
        arguments.extend([
            Argument::Int2([target.x - medians.x, target.y - medians.y].map(|offset| offset as i32)),
            Argument::int(self.reach()),
            Argument::Float((self.sigmas * DEVIATION_PER_MEDIAN) as f32),
            Argument::Float(self.least_limit() as f32),
        ]);
        if let Some((maps, shape)) = &self.drops {
            arguments.extend([maps.table(tile, tile.source.region), shape.argument()]);
        }
        tile.launch_over_blocks("soft_mean", &arguments);
    }
}
