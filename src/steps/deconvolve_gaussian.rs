//! Plain Richardson-Lucy for a narrow Gaussian in the plane, made of blurs and pointwise operations.

use super::gaussian::blur;
use super::pointwise::Formula;
use super::square_fold::{Fold, SquareFold};
use super::statistics::noise;
use super::{Input, Measured, Operand, Parts, Step};
use crate::picture::{NoiseModel, Size};

/// Of the noise. It keeps empty areas from dividing by zero.
const LEAST_DIVISOR: f64 = 1e-6;
/// The background is looked for this far around, which is past the wings of a star.
const BACKGROUND_SIGMAS: f64 = 8.0;
const LARGEST_BACKGROUND_RADIUS: usize = 250;

pub fn measured(step: &Step, input: &Input, iterations: usize) -> Measured {
    let size = input.size;
    let result_type = input.info.sample_type;
    let sigma = step.number("sigma");
    let measured = Measured::new(step.scope(), move |statistics| {
        let noise = noise(statistics, result_type)?;
        let least_divisor = (LEAST_DIVISOR * noise.deviation).max(1e-30) as f32;
        Ok(richardson_lucy(local_background(size, sigma, &noise), size, sigma, iterations, least_divisor))
    });
    Measured { mixes_neighbours: true, ..measured }
}

/// The level that the sharp image is taken to stay above: the darkest one nearby.
///
/// A dark line is deeper than it looks. It shows by filling up under more blur, as a sky does not.
pub fn local_background(size: Size, sigma: f64, noise: &NoiseModel) -> Parts {
    let radius = ((BACKGROUND_SIGMAS * sigma).ceil() as usize).min(LARGEST_BACKGROUND_RADIUS);
    let darkest = || SquareFold { size, radius, fold: Fold::Least };
    let parts = Parts::of(blur(size, 2.0 * sigma)).then(darkest());
    let filled = parts.latest();
    parts.then_on(&[Operand::Input], blur(size, sigma)).then(darkest()).then_with(filled, Formula::Floor(noise.into()))
}

/// The last of `parts` is the background.
fn richardson_lucy(mut parts: Parts, size: Size, sigma: f64, iterations: usize, floor: f32) -> Parts {
    let background = parts.latest();
    parts = parts.then(blur(size, sigma)).then_with(Operand::Input, Formula::Difference { sign: -1.0 });
    let observed = parts.latest();
    // Noise that dips below the background is set aside, and not cut off, which would brighten the sky.
    parts = parts.then_with(background, Formula::Shortfall);
    let set_aside = parts.latest();
    parts = parts.then_on(&[Operand::Input, background], Formula::Excess);
    for _ in 0..iterations {
        let estimate = parts.latest();
        parts = parts.then(blur(size, sigma)).then_with(observed, Formula::Ratio { floor });
        parts = parts.then(blur(size, sigma)).then_with(estimate, Formula::Product);
    }
    parts.then_with(set_aside, Formula::Sum)
}
