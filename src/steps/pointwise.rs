//! Operations in which a pixel depends only on itself, and on the same pixel of a second input.

use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{PagePosition, Patch, Patches, Rect, Region, SampleType};

/// `x` is the first input and `other` the second. Constants are f32, so that comparisons fall as on a device.
#[derive(Clone, Copy)]
pub enum Formula {
    /// `factor x + offset`.
    Affine { factor: f32, offset: f32 },
    /// `low + high - x`.
    Reflect { low: f32, high: f32 },
    /// `high` where `x` is above the level, and else `low`.
    Threshold { level: f32, low: f32, high: f32 },
    /// How far `x` is from `black` towards `black + 1 / per_value`, from 0 to 1, raised to the exponent, times `top`.
    Fraction { black: f32, per_value: f32, exponent: f32, top: f32 },
    /// `sign (x - other)`.
    Difference { sign: f32 },
    /// `|x|`.
    Magnitude,
    /// `x other`.
    Product,
    /// `other / x`, with neither negative, and `x` at least `floor`.
    Ratio { floor: f32 },
    /// `other`, unless it is further than `limit` from `x`.
    Outlier { limit: f32 },
}

impl Formula {
    fn value(self, x: f64, other: f64) -> f64 {
        match self {
            Self::Affine { factor, offset } => f64::from(factor) * x + f64::from(offset),
            Self::Reflect { low, high } => f64::from(low) + f64::from(high) - x,
            Self::Threshold { level, high, .. } if x > f64::from(level) => high.into(),
            Self::Threshold { low, .. } => low.into(),
            Self::Fraction { black, per_value, exponent, top } => {
                let part = ((x - f64::from(black)) * f64::from(per_value)).min(1.0);
                if part > 1e-30 { f64::from(top) * part.powf(exponent.into()) } else { 0.0 }
            }
            Self::Difference { sign } => f64::from(sign) * (x - other),
            Self::Magnitude => x.abs(),
            Self::Product => x * other,
            Self::Ratio { floor } => other.max(0.0) / x.max(floor.into()),
            Self::Outlier { limit } if (other - x).abs() as f32 > limit => x,
            Self::Outlier { .. } => other,
        }
    }

    /// Its function in `kernels/pointwise.cl`, and its constants.
    fn in_kernel(self) -> (&'static str, [f32; 4]) {
        match self {
            Self::Affine { factor, offset } => ("affine", [factor, offset, 0.0, 0.0]),
            Self::Reflect { low, high } => ("reflect", [low, high, 0.0, 0.0]),
            Self::Threshold { level, low, high } => ("threshold", [level, low, high, 0.0]),
            Self::Fraction { black, per_value, exponent, top } => ("fraction", [black, per_value, exponent, top]),
            Self::Difference { sign } => ("difference", [sign, 0.0, 0.0, 0.0]),
            Self::Magnitude => ("magnitude", [0.0; 4]),
            Self::Product => ("product", [0.0; 4]),
            Self::Ratio { floor } => ("ratio", [floor, 0.0, 0.0, 0.0]),
            Self::Outlier { limit } => ("outlier", [limit, 0.0, 0.0, 0.0]),
        }
    }
}

impl Operation for Formula {
    fn needs(&self, _: usize, output: Region) -> Region {
        output
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let first = inputs[0].page(page);
        let other = inputs[inputs.len() - 1].page(page);
        Patch::from_fn(output, |x, y| self.value(first.at(x, y), other.at(x, y)))
    }

    fn accuracy(&self) -> Accuracy {
        match self {
            Self::Outlier { .. } => Accuracy::Exact,
            Self::Difference { .. } => Accuracy::Rounded { gain: 2.0 },
            // Where a result passes what was read, it is judged by its own size.
            _ => Accuracy::Rounded { gain: 1.0 },
        }
    }

    fn largest_constant(&self) -> f64 {
        match *self {
            Self::Affine { factor, offset } => factor.abs().max(offset.abs()).into(),
            Self::Reflect { low, high } | Self::Threshold { low, high, .. } => high.max(-low).into(),
            Self::Fraction { top, .. } => top.into(),
            Self::Ratio { .. } => 1.0,
            _ => 0.0,
        }
    }

    fn work_per_pixel(&self) -> f64 {
        4.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        kernels(self.in_kernel().0, schedule)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        tile.launch_over_blocks("pointwise", &[Argument::Float4(self.in_kernel().1)]);
    }
}

/// The program for one of the functions of `kernels/pointwise.cl`.
pub fn kernels(function: &str, schedule: &Schedule) -> Kernels {
    Kernels::new(&[kernel_file!("pointwise.cl")], schedule.pick([4, 4], [16, 1]), schedule.group([128, 1]))
        .define("FORMULA", function)
}
