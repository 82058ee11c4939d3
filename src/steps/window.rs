//! What operations over a window of pixels have in common.

use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::picture::{PagePosition, Patch, Patches, Rect, Region, SampleType, Size};

/// A filter that keeps the image's size, and gives each pixel from those within its reach.
pub trait WindowFilter: Send + Sync + Sized {
    fn reach(&self) -> usize;

    /// The definition. `at` gives the input at an offset from the pixel.
    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64;

    fn accuracy(&self) -> Accuracy;

    fn work_per_pixel(&self) -> f64 {
        (2 * self.reach() + 1).pow(2) as f64
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels;

    fn launch(&self, tile: &mut TileLaunches);

    fn over(self, size: Size) -> Windowed<Self> {
        Windowed { size, filter: self }
    }
}

pub struct Windowed<Filter> {
    size: Size,
    filter: Filter,
}

impl<Filter: WindowFilter> Operation for Windowed<Filter> {
    fn needs(&self, _: usize, output: Region) -> Region {
        output.with_rect(output.rect().grown(self.filter.reach(), self.size))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let input = inputs[0].page(page);
        Patch::from_fn(output, |x, y| self.filter.value(|dx, dy| input.at(x + dx, y + dy)))
    }

    fn accuracy(&self) -> Accuracy {
        self.filter.accuracy()
    }

    fn work_per_pixel(&self) -> f64 {
        self.filter.work_per_pixel()
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        self.filter.kernels(schedule, input)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        self.filter.launch(tile);
    }
}

/// The offsets of a square, row by row.
pub fn square(radius: usize) -> impl Iterator<Item = (isize, isize)> {
    let radius = radius as isize;
    (-radius..=radius).flat_map(move |dy| (-radius..=radius).map(move |dx| (dx, dy)))
}

pub fn disk(radius: usize) -> impl Iterator<Item = (isize, isize)> {
    square(radius).filter(move |(dx, dy)| dx * dx + dy * dy <= (radius * radius) as isize)
}

/// Half the width of each of a disk's rows, from the middle one outwards.
pub fn disk_reaches(radius: usize) -> Vec<i32> {
    (0..=radius).map(|dy| (radius * radius - dy * dy).isqrt() as i32).collect()
}

pub fn weighted_mean(weights_and_values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut sum = 0.0;
    let mut total = 0.0;
    for (weight, value) in weights_and_values {
        sum += weight * value;
        total += weight;
    }
    sum / total
}
