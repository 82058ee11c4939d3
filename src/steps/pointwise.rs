//! Operations in which a pixel depends only on itself, and on the same pixel of a second source.

use super::launch::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Patch, Placement, Rect, SampleType, Size};

/// `x` is the first source and `other` the second. Constants are f32, so that comparisons fall as on a device.
#[derive(Clone, Copy)]
pub enum Formula {
    Affine {
        factor: f32,
        offset: f32,
    },
    Reflect {
        low: f32,
        high: f32,
    },
    Threshold {
        level: f32,
        low: f32,
        high: f32,
    },
    /// How far `x` is from `black` towards `black + 1 / per_value`, from 0 to 1, raised to the exponent.
    Fraction {
        black: f32,
        per_value: f32,
        exponent: f32,
    },
    Difference {
        sign: f32,
    },
    Product,
    /// `other / x`, with neither negative, and `x` at least `floor`.
    Ratio {
        floor: f32,
    },
    /// `other`, unless it is further than `limit` from `x`.
    Outlier {
        limit: f32,
    },
}

impl Formula {
    pub fn over(self, size: Size) -> Pointwise {
        Pointwise { size, formula: self }
    }

    fn value(self, x: f64, other: f64) -> f64 {
        let [a, b, c, _] = self.in_kernel().1.map(f64::from);
        match self {
            Self::Affine { .. } => a * x + b,
            Self::Reflect { .. } => a + b - x,
            Self::Threshold { .. } => {
                if x > a {
                    c
                } else {
                    b
                }
            }
            Self::Fraction { .. } => {
                Some(((x - a) * b).min(1.0)).filter(|part| *part > 1e-30).map_or(0.0, |part| part.powf(c))
            }
            Self::Difference { .. } => a * (x - other),
            Self::Product => x * other,
            Self::Ratio { .. } => other.max(0.0) / x.max(a),
            Self::Outlier { limit } => {
                if (other - x).abs() as f32 > limit {
                    x
                } else {
                    other
                }
            }
        }
    }

    /// Its function in `kernels/pointwise.cl`, and its constants.
    fn in_kernel(self) -> (&'static str, [f32; 4]) {
        match self {
            Self::Affine { factor, offset } => ("affine", [factor, offset, 0.0, 0.0]),
            Self::Reflect { low, high } => ("reflect", [low, high, 0.0, 0.0]),
            Self::Threshold { level, low, high } => ("threshold", [level, low, high, 0.0]),
            Self::Fraction { black, per_value, exponent } => ("fraction", [black, per_value, exponent, 0.0]),
            Self::Difference { sign } => ("difference", [sign, 0.0, 0.0, 0.0]),
            Self::Product => ("product", [0.0; 4]),
            Self::Ratio { floor } => ("ratio", [floor, 0.0, 0.0, 0.0]),
            Self::Outlier { limit } => ("outlier", [limit, 0.0, 0.0, 0.0]),
        }
    }
}

pub struct Pointwise {
    size: Size,
    formula: Formula,
}

impl Operation for Pointwise {
    fn placement(&self) -> Placement {
        Placement::unmoved(self.size.into())
    }

    fn needs(&self, output: Rect) -> Rect {
        output
    }

    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| self.formula.value(inputs[0].at(x, y), inputs[inputs.len() - 1].at(x, y)))
    }

    fn accuracy(&self) -> Accuracy {
        match self.formula {
            Formula::Outlier { .. } => Accuracy::Exact,
            Formula::Difference { .. } => Accuracy::Rounded { gain: 2.0 },
            // Where a result passes what was read, it is judged by its own size.
            _ => Accuracy::Rounded { gain: 1.0 },
        }
    }

    fn largest_constant(&self) -> f64 {
        match self.formula {
            Formula::Affine { factor, offset } => factor.abs().max(offset.abs()).into(),
            Formula::Reflect { low, high } | Formula::Threshold { low, high, .. } => high.max(-low).into(),
            Formula::Fraction { .. } | Formula::Ratio { .. } => 1.0,
            _ => 0.0,
        }
    }

    fn work_per_pixel(&self) -> f64 {
        4.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::new(&[kernel_file!("pointwise.cl")], schedule.pick([4, 4], [16, 1]), schedule.group([128, 1]))
            .define("FORMULA", self.formula.in_kernel().0)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let arguments =
            [vec![Argument::Float4(self.formula.in_kernel().1)], tile.second_arguments(tile.target.rect)].concat();
        tile.launch_over_blocks("pointwise", &arguments);
    }
}
