//! Lets a filter that has one strength denoise an image whose noise grows with the signal.

use super::Parts;
use super::pointwise::Formula;
use super::square_fold::{Fold, SquareFold};
use crate::picture::{NoiseModel, Size};

/// What the filter took is given back over a square that is wider than it averages, so that no noise comes back.
const GIVING_BACK_RADIUS: usize = 7;

/// `filter` appends its operations. They see an image whose noise is `noise.deviation` at every level.
pub fn with_even_noise(noise: &NoiseModel, size: Size, filter: impl Fn(Parts) -> Parts) -> Parts {
    if noise.gain == 0.0 {
        return filter(Parts::default());
    }
    let base = noise.base as f32;
    let growth = noise.growth() as f32;
    let mut parts = Parts::of(Formula::RootScale { base, growth });
    let noisy = parts.latest();
    parts = filter(parts);
    let denoised = parts.latest();
    // A mean of square roots is too low, which would cost a dim image a tenth of its light.
    parts = parts.then_with(noisy, Formula::LinearLoss { growth });
    parts = parts.then(SquareFold { size, radius: GIVING_BACK_RADIUS, fold: Fold::Mean });
    let loss = parts.latest();
    let (least, most) = noise.range;
    parts.then_on(&[denoised, loss], Formula::LinearScale { base, growth, least: least as f32, most: most as f32 })
}
