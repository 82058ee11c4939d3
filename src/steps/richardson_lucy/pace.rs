//! How far each iteration goes. It follows from the iteration's number alone, so that all blocks keep in step.

use crate::steps::fourier::{Grid, ReferenceConvolver, index_in, places};
use crate::steps::psf::Psf;

/// Each correction is lengthened by this. With full momentum, four thirds would make a flat area swing.
const RELAXATION: f32 = 1.25;
const FEWEST_AUTOMATIC_ITERATIONS: usize = 5;
const MOST_AUTOMATIC_ITERATIONS: usize = 20;
/// The PSF's response is sampled at so many frequencies along each axis.
const SAMPLED_FREQUENCIES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// As the user counts them.
    pub iterations: usize,
    /// Plain iterations start from the image, and leave its finest noise as it is. Accelerated ones start from a flat
    /// field, where the first iteration is no more than a blur.
    pub is_accelerated: bool,
}

/// What one correction of the estimate takes.
#[derive(Clone, Copy, Default)]
pub struct Correction {
    pub relaxation: f32,
    /// How far the next guess runs ahead of the corrected estimate, as a share of the estimate's latest move.
    pub momentum: f32,
}

impl Pace {
    pub fn accelerated(iterations: usize) -> Self {
        Self { iterations, is_accelerated: true }
    }

    pub fn plain(iterations: usize) -> Self {
        Self { iterations, is_accelerated: false }
    }

    /// Those that follow the start. The last is always a plain one, which makes the flux that of the image.
    pub fn corrections(self) -> Vec<Correction> {
        let plain = Correction { relaxation: 1.0, momentum: 0.0 };
        if !self.is_accelerated {
            return vec![plain; self.iterations];
        }
        let accelerated = |number: usize| Correction { relaxation: RELAXATION, momentum: 1.0 - 1.0 / number as f32 };
        (2..self.iterations).map(accelerated).chain([plain]).collect()
    }
}

/// The most accelerated iterations, within limits, after which white noise on a flat field is no stronger than before.
pub fn iterations_that_keep_noise(psf: &Psf) -> usize {
    let size = psf.radii.map(|radius| if radius == 0 { 1 } else { SAMPLED_FREQUENCIES });
    let mut folded = vec![0.0; size.iter().product()];
    for (place, weight) in places(psf.size()).zip(&psf.weights) {
        folded[index_in(size, std::array::from_fn(|axis| place[axis] % size[axis]))] += weight;
    }
    let powers = ReferenceConvolver::new(Grid(size), &folded, size).powers();
    let keeps_noise = |iterations: &usize| {
        let corrections = Pace::accelerated(*iterations).corrections();
        powers.iter().map(|&power| noise_power(power, &corrections)).sum::<f64>() <= powers.len() as f64
    };
    let candidates = FEWEST_AUTOMATIC_ITERATIONS..=MOST_AUTOMATIC_ITERATIONS;
    candidates.take_while(keeps_noise).last().unwrap_or(FEWEST_AUTOMATIC_ITERATIONS)
}

/// By what the corrections multiply the power of noise at a frequency of whose power the PSF leaves this share.
fn noise_power(power: f64, corrections: &[Correction]) -> f64 {
    // These are shares of the way to the full inverse that are still to go.
    let mut estimate = 1.0 - power;
    let mut guess = estimate;
    for correction in corrections {
        let next = guess * (1.0 - f64::from(correction.relaxation) * power);
        guess = next + f64::from(correction.momentum) * (next - estimate);
        estimate = next;
    }
    (1.0 - estimate).powi(2) / power.max(1e-12)
}
