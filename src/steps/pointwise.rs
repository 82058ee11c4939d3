//! Operations in which a pixel depends only on itself, and on the same pixel of a second input.

use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{NoiseModel, PagePosition, Patch, Patches, Rect, Region, SampleType};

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
    /// `x + other`.
    Sum,
    /// How far `x` is above `other`, or 0.
    Excess,
    /// `other`, and `x` added to it where that is negative.
    Shortfall,
    /// `x`, lowered by six times what `other` passes it by beyond the noise, but not past 0.
    Floor(Deviation),
    /// `x - base`, which above 0 turns into a square root, so that noise with this growth is the same at every level.
    RootScale { base: f32, growth: f32 },
    /// `other - x`, with both brought back from the root scale.
    LinearLoss { growth: f32 },
    /// `x` brought back from the root scale, and as much of `other` added as its distance from `least` and `most`.
    LinearScale { base: f32, growth: f32, least: f32, most: f32 },
    /// `other level / x`, with `x` at least `floor`.
    Relit { level: f32, floor: f32 },
    /// `x` and three times its noise.
    AboveNoise(Deviation),
    /// `x` less three times its noise, or less this share of itself if that is more.
    BelowNoise { noise: Deviation, share: f32 },
    /// 255 where `other` is above `x`, and else 0.
    Mask,
}

/// A noise model as kernels take it.
#[derive(Clone, Copy)]
pub struct Deviation {
    base: f32,
    at_base: f32,
    growth: f32,
}

impl From<&NoiseModel> for Deviation {
    fn from(noise: &NoiseModel) -> Self {
        Self { base: noise.base as f32, at_base: noise.deviation as f32, growth: noise.growth() as f32 }
    }
}

impl Deviation {
    fn at(self, level: f64) -> f64 {
        f64::from(self.at_base) * (1.0 + f64::from(self.growth) * (level - f64::from(self.base)).max(0.0)).sqrt()
    }

    fn and(self, last: f32) -> [f32; 4] {
        [self.base, self.at_base, self.growth, last]
    }
}

/// The inverse of `RootScale`, from its base.
fn height_of_root(root: f64, growth: f32) -> f64 {
    root + f64::from(growth) / 4.0 * root.max(0.0).powi(2)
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
            Self::Sum => x + other,
            Self::Excess => (x - other).max(0.0),
            Self::Shortfall => other + x.min(0.0),
            Self::Floor(noise) => (x - 6.0 * (other - x - noise.at(x)).max(0.0)).max(x.min(0.0)),
            Self::RootScale { base, growth } => {
                let height = x - f64::from(base);
                2.0 * height / (1.0 + (1.0 + f64::from(growth) * height.max(0.0)).sqrt())
            }
            Self::LinearLoss { growth } => height_of_root(other, growth) - height_of_root(x, growth),
            Self::LinearScale { base, growth, least, most } => {
                let level = f64::from(base) + height_of_root(x, growth);
                let room = (level - f64::from(least)).min(f64::from(most) - level).max(0.0);
                level + other.clamp(-room, room)
            }
            Self::Relit { level, floor } => other * f64::from(level) / x.max(floor.into()),
            Self::AboveNoise(noise) => x + 3.0 * noise.at(x),
            Self::BelowNoise { noise, share } => x - (3.0 * noise.at(x)).max(f64::from(share) * x),
            Self::Mask if other > x => 255.0,
            Self::Mask => 0.0,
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
            Self::Sum => ("sum_of_both", [0.0; 4]),
            Self::Excess => ("excess", [0.0; 4]),
            Self::Shortfall => ("shortfall", [0.0; 4]),
            Self::Floor(noise) => ("background_floor", noise.and(0.0)),
            Self::RootScale { base, growth } => ("root_scale", [base, growth, 0.0, 0.0]),
            Self::LinearLoss { growth } => ("linear_loss", [growth, 0.0, 0.0, 0.0]),
            Self::LinearScale { base, growth, least, most } => ("linear_scale", [base, growth, least, most]),
            Self::Relit { level, floor } => ("relit", [level, floor, 0.0, 0.0]),
            Self::AboveNoise(noise) => ("above_noise", noise.and(0.0)),
            Self::BelowNoise { noise, share } => ("below_noise", noise.and(share)),
            Self::Mask => ("mask", [0.0; 4]),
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
            Self::Difference { .. } | Self::Sum | Self::Excess => Accuracy::Rounded { gain: 2.0 },
            // Where a result passes what was read, it is judged by its own size.
            _ => Accuracy::Rounded { gain: 1.0 },
        }
    }

    fn growth(&self) -> f64 {
        match *self {
            Self::Difference { .. } | Self::Sum | Self::Excess | Self::Shortfall => 2.0,
            Self::RootScale { growth, .. } => growth.max(2.0).into(),
            Self::Relit { level, floor } => (level / floor).into(),
            _ => 1.0,
        }
    }

    fn largest_constant(&self) -> f64 {
        match *self {
            Self::Affine { factor, offset } => factor.abs().max(offset.abs()).into(),
            Self::Reflect { low, high } | Self::Threshold { low, high, .. } => high.max(-low).into(),
            Self::Fraction { top, .. } => top.into(),
            Self::Ratio { .. } => 1.0,
            Self::RootScale { base, .. } | Self::LinearScale { base, .. } => base.abs().into(),
            Self::Floor(noise) | Self::AboveNoise(noise) | Self::BelowNoise { noise, .. } => noise.at_base.into(),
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
