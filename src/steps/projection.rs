//! The operation that gives each pixel from its values on all the pages along one axis.

use super::kernels::kernel_file;
use super::page_ranks::{PageRanks, median};
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Axis, Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Greatest,
    Least,
    Sum,
    Mean,
    Deviation,
    Median,
    /// The mean of the values that are within so many median absolute deviations of the median.
    ClippedMean {
        deviations: f32,
    },
    /// The value on the first page where a second input is greatest.
    Sharpest,
}

pub struct Projection {
    pub axis: Axis,
    /// Of the pages along it.
    pub count: usize,
    pub method: Method,
}

impl Method {
    /// The definition, for values of which none is missing. There is at least one.
    fn of(self, values: &[f64], sharpness: &[f64]) -> f64 {
        let count = values.len() as f64;
        let sum: f64 = values.iter().sum();
        match self {
            Self::Greatest => values.iter().copied().fold(f64::MIN, f64::max),
            Self::Least => values.iter().copied().fold(f64::MAX, f64::min),
            Self::Sum => sum,
            Self::Mean => sum / count,
            Self::Deviation => {
                let squares: f64 = values.iter().map(|value| (value - sum / count).powi(2)).sum();
                (squares / (count - 1.0).max(1.0)).sqrt()
            }
            Self::Median => median(values.iter().map(|&value| value as f32).collect()).into(),
            Self::ClippedMean { deviations } => clipped_mean(values, deviations),
            Self::Sharpest => {
                let sharpest = sharpness.iter().copied().fold(f64::MIN, f64::max);
                values[sharpness.iter().position(|&own| own == sharpest).unwrap_or(0)]
            }
        }
    }

    fn needs_ranks(self) -> bool {
        matches!(self, Self::Median | Self::ClippedMean { .. })
    }
}

/// Which values are kept is decided in f32, so that one at the limit falls as it does on a device.
fn clipped_mean(values: &[f64], deviations: f32) -> f64 {
    let middle = median(values.iter().map(|&value| value as f32).collect());
    let distance = |value: f64| (value as f32 - middle).abs();
    let mut spread = median(values.iter().copied().map(distance).collect());
    // Where most counts are equal, as in a dim image, the others are data and not outliers.
    if spread == 0.0 && values.iter().all(|value| value.fract() == 0.0) {
        spread = 1.0;
    }
    let kept: Vec<f64> = values.iter().copied().filter(|&value| distance(value) <= deviations * spread).collect();
    if kept.is_empty() { middle.into() } else { kept.iter().sum::<f64>() / kept.len() as f64 }
}

impl Projection {
    fn ranks(&self) -> PageRanks {
        PageRanks { axis: self.axis, count: self.count }
    }
}

impl Operation for Projection {
    fn placement(&self, input: Extent) -> Placement {
        Placement::stretched(input, input.with(self.axis, 1))
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        output.with(self.axis, 0..self.count)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let second = inputs[inputs.len() - 1];
        Patch::from_fn(output, |x, y| {
            let mut values = Vec::with_capacity(self.count);
            let mut sharpness = Vec::with_capacity(self.count);
            for index in 0..self.count {
                let value = inputs[0].page(page.with(self.axis, index)).at(x, y);
                if value.is_finite() {
                    values.push(value);
                    sharpness.push(second.page(page.with(self.axis, index)).at(x, y));
                }
            }
            if values.is_empty() { f64::NAN } else { self.method.of(&values, &sharpness) }
        })
    }

    fn accuracy(&self) -> Accuracy {
        match self.method {
            Method::Greatest | Method::Least | Method::Sharpest => Accuracy::Exact,
            Method::Sum => Accuracy::Rounded { gain: self.count as f64 },
            Method::Deviation => Accuracy::Rounded { gain: 2.0 },
            Method::Mean | Method::Median | Method::ClippedMean { .. } => Accuracy::Rounded { gain: 1.0 },
        }
    }

    fn growth(&self) -> f64 {
        if self.accuracy() == Accuracy::Exact { 1.0 } else { 2.0 * self.count as f64 }
    }

    fn work_per_pixel(&self) -> f64 {
        self.count as f64 * if self.method.needs_ranks() { 40.0 } else { 4.0 }
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        let name = match self.method {
            Method::Greatest => "GREATEST",
            Method::Least => "LEAST",
            Method::Sum | Method::Mean => "SUM",
            Method::Deviation => "DEVIATION",
            Method::Median => "MEDIAN",
            Method::ClippedMean { .. } => "CLIPPED_MEAN",
            Method::Sharpest => "SHARPEST",
        };
        let kernels = if self.method.needs_ranks() {
            self.ranks().kernels(schedule, &[kernel_file!("project_ranks.cl")])
        } else {
            // A GPU reads fastest with many work-items, which each load at least 8 bytes at a time.
            let lanes = schedule.pick(4.max(8 / input.bytes()), 16);
            let picks = matches!(self.method, Method::Greatest | Method::Least);
            Kernels::new(&[kernel_file!("project_fold.cl")], [lanes, 1], schedule.group([128, 2]))
                .define("ABREAST", schedule.pick(1, if picks { 16.min(32 / input.bytes()) } else { 4 }))
        };
        kernels.define(name, 1)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        if self.method.needs_ranks() {
            let deviations = if let Method::ClippedMean { deviations } = self.method { deviations } else { 0.0 };
            let mut arguments = self.ranks().arguments(tile);
            arguments.push(Argument::Float(deviations));
            return tile.launch_over_blocks("project", &arguments);
        }
        let second = tile.second.unwrap_or(tile.source);
        let strides = Argument::Int2([tile.source, second].map(|view| view.stride(self.axis) as i32));
        let divides = Argument::Int((self.method == Method::Mean).into());
        tile.launch_over_blocks("project", &[Argument::int(self.count), strides, divides]);
    }
}
