//! The mean, the least or the greatest value of a square. They share `kernels/square_fold.cl`.

use super::across_pages::AcrossPages;
use super::kernels::kernel_file;
use super::page_axes::Lengths;
use super::window::weighted_mean;
use super::{Accuracy, Kernels, Operation, Parts, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Rect, Region, SampleType, Size};

/// How many vectors a CPU folds side by side. A GPU folds two, one above the other.
const TOGETHER: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Mean,
    Least,
    Greatest,
}

impl Fold {
    pub fn of(self, values: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Mean => weighted_mean(values.map(|value| (1.0, value))),
            Self::Least => values.fold(f64::INFINITY, f64::min),
            Self::Greatest => values.fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

/// Adds the operations that fold a box: one along each axis of pages, and then the square.
pub fn fold_box(mut parts: Parts, extent: Extent, radii: &Lengths, fold: Fold) -> Parts {
    for &(axis, radius) in &radii.along_pages {
        parts = parts.then(AcrossPages::window(extent, axis, radius as usize, fold));
    }
    if radii.in_plane > 0.0 {
        parts = parts.then(SquareFold { size: extent.page_size(), radius: radii.in_plane as usize, fold });
    }
    parts
}

pub struct SquareFold {
    pub size: Size,
    pub radius: usize,
    pub fold: Fold,
}

impl SquareFold {
    fn value_bytes(&self, input: SampleType) -> usize {
        if self.fold == Fold::Mean { size_of::<f32>() } else { input.bytes() }
    }

    /// What a line has on either side of its outputs.
    fn margin(&self, schedule: &Schedule, lanes: usize) -> usize {
        schedule.pick(self.radius + 1, self.radius).next_multiple_of(lanes)
    }
}

impl Operation for SquareFold {
    fn needs(&self, _: usize, output: Region) -> Region {
        output.with_rect(output.rect().grown(self.radius, self.size))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let offsets = || -(self.radius as isize)..=self.radius as isize;
        let input = inputs[0].page(page);
        let wider = Rect::new(output.grown(self.radius, self.size).columns(), output.rows());
        let down = Patch::from_fn(wider, |x, y| self.fold.of(offsets().map(|dy| input.at(x, y + dy))));
        Patch::from_fn(output, |x, y| self.fold.of(offsets().map(|dx| down.at(x + dx, y))))
    }

    fn accuracy(&self) -> Accuracy {
        if self.fold == Fold::Mean { Accuracy::Rounded { gain: 1.0 } } else { Accuracy::Exact }
    }

    fn growth(&self) -> f64 {
        if self.fold == Fold::Mean { (2 * self.radius + 1).pow(2) as f64 } else { 1.0 }
    }

    fn work_per_pixel(&self) -> f64 {
        4.0 * self.radius as f64
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        let lanes = schedule.pick(4, 16);
        // The widest windows leave local memory no room for as many lines.
        let least_line =
            (3 * self.margin(schedule, lanes) + schedule.pick(0, 4 * TOGETHER * lanes)) * self.value_bytes(input);
        // A taller block loads each row less often, but takes a GPU more registers.
        let most_rows = if self.fold == Fold::Mean && self.radius >= schedule.pick(8, 0) { 16 } else { 8 };
        let rows = if 17 * least_line <= schedule.local_bytes { most_rows } else { 4 };
        Kernels::new(&[kernel_file!("square_fold.cl")], [lanes, rows], schedule.group([128, 1]))
            .define("TOGETHER", schedule.pick(2, TOGETHER))
            .define_if(self.fold == Fold::Mean, "MEAN")
            .define_if(self.fold == Fold::Greatest, "DILATE")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let schedule = tile.schedule;
        let Kernels { lanes, rows, group, .. } = tile.kernels;
        let margin = self.margin(schedule, *lanes);
        let value_bytes = self.value_bytes(tile.source.sample_type);
        let block = schedule.pick(8, TOGETHER * lanes);
        // A CPU reads up to two blocks past a line's end, and has a spare line.
        let slack = schedule.pick(0, (2 * TOGETHER + 2) * lanes);
        let lines = schedule.pick(*rows, rows + 1);
        let wanted = (8 * margin).next_multiple_of(lanes * group[0]).max(schedule.pick(0, 4096 + 2 * margin));
        let length = wanted.min(schedule.local_bytes / (lines * value_bytes) - slack);
        let width = (length.saturating_sub(2 * margin) / block * block)
            .max(block)
            .min(tile.target.rect().width.next_multiple_of(block));
        let pitch = (width + 2 * margin + slack) / lanes;
        let arguments = [
            Argument::int(self.radius),
            Argument::Local { bytes: lines * pitch * lanes * value_bytes },
            Argument::int(width),
            Argument::int(margin),
            Argument::int(pitch),
        ];
        tile.launch("square_fold", [tile.target.rect().width.div_ceil(width), tile.groups_down()], &arguments);
    }
}
