//! Checks a device's last iteration by direct sums over the PSF. That tests both of its convolutions, the response and
//! the weights that all iterations used, and the pixels that went to the device and came back.

use std::array;

use super::reference::{corrected, misfit};
use super::{AXES, LEAST_COVERAGE, RichardsonLucy};
use crate::picture::Region;
use crate::steps::fourier::{Xyz, index_in, places};
use crate::steps::{Observations, Probe};

/// Of a sum's own size.
const TOLERANCE: f64 = 1e-4;
/// Of the largest value in a volume. A transform spreads its rounding errors over all the others.
const SPREAD_ERROR: f64 = 1e-6;

/// A box of the grid that comes back from the device.
pub struct Window {
    pub readback: usize,
    pub size: Xyz,
}

pub struct LastIteration {
    pub operation: RichardsonLucy,
    pub source: Region,
    /// Both cover the patch and the PSF's radius around it.
    pub guesses: Window,
    pub misfits: Window,
}

/// What the PSF gathers around one pixel.
#[derive(Default)]
struct Sums {
    expected: f64,
    blame: f64,
    coverage: f64,
    largest_misfit: f64,
    own_guess: f64,
    own_misfit: f64,
}

impl Probe for LastIteration {
    fn judge(&self, observations: &Observations) -> Result<f64, String> {
        let [guesses, misfits]: [Vec<f32>; 2] = [&self.guesses, &self.misfits]
            .map(|window| bytemuck::pod_collect_to_vec(&observations.readbacks[window.readback]));
        let levels = self.operation.levels;
        let pedestal = f64::from(levels.pedestal_on_grid());
        let spread_error = SPREAD_ERROR * levels.on_grid(observations.largest_magnitude);
        let result_unit = self.operation.result_unit;
        let patch = observations.output.region();
        let mut largest_error: f64 = 0.0;
        for place in places(AXES.map(|axis| patch.along(axis).len())) {
            let pixel: Xyz = array::from_fn(|axis| patch.along(AXES[axis]).start + place[axis]);
            let [value, got] = [observations.input, observations.output]
                .map(|patches| patches.page(patch.page(place[2])).at(pixel[0] as isize, pixel[1] as isize));
            let sums = self.sums(place, pixel, &guesses, &misfits);
            let wrong = |what: &str, got: f64, right: f64| {
                let [x, y, z] = pixel;
                format!(
                    "gave {what} of {:?} at x {x}, y {y}, z {z}, where deconvolve should give {:?}",
                    got as f32, right as f32
                )
            };

            let right_misfit = misfit(levels.on_grid(value), sums.expected, pedestal);
            let share_of_error = TOLERANCE + spread_error / (sums.expected + pedestal);
            let is_right = (sums.own_misfit - right_misfit).abs() <= TOLERANCE + share_of_error * (right_misfit + 1.0);
            if !is_right {
                return Err(wrong("a misfit", sums.own_misfit, right_misfit));
            }

            let right = self.operation.result(corrected(sums.own_guess, sums.blame, sums.coverage), value);
            let error_of_factor = TOLERANCE * sums.largest_misfit.max(1.0) / sums.coverage.max(LEAST_COVERAGE);
            let rounding = SPREAD_ERROR * (right.abs() + f64::from(levels.background.abs() + levels.pedestal));
            let is_right = (got - right).abs() <= error_of_factor * sums.own_guess * f64::from(result_unit) + rounding;
            if !is_right {
                return Err(wrong("a value", got, right));
            }
            largest_error = largest_error.max((got - right).abs());
        }
        Ok(largest_error)
    }
}

impl LastIteration {
    /// The pixel is at this place in the patch.
    fn sums(&self, place: Xyz, pixel: Xyz, guesses: &[f32], misfits: &[f32]) -> Sums {
        let psf = &self.operation.psf;
        let in_window = |offset: Xyz| index_in(self.guesses.size, array::from_fn(|axis| place[axis] + offset[axis]));
        let is_in_source = |axis: usize, offset: usize| {
            (pixel[axis] + offset)
                .checked_sub(psf.radii[axis])
                .is_some_and(|at| self.source.along(AXES[axis]).contains(&at))
        };
        let mut sums = Sums {
            own_guess: guesses[in_window(psf.radii)].into(),
            own_misfit: misfits[in_window(psf.radii)].into(),
            ..Sums::default()
        };
        let [width, height, depth] = psf.size();
        let rows = psf.weights.chunks_exact(width);
        for (start, (weights, mirrored)) in places([1, height, depth]).zip(rows.clone().zip(rows.rev())) {
            let row_is_in_source = is_in_source(1, start[1]) && is_in_source(2, start[2]);
            let first = in_window(start);
            for x in 0..width {
                let misfit = f64::from(misfits[first + x]);
                sums.expected += f64::from(mirrored[width - 1 - x]) * f64::from(guesses[first + x]);
                sums.blame += f64::from(weights[x]) * misfit;
                sums.largest_misfit = sums.largest_misfit.max(misfit);
                if row_is_in_source && is_in_source(0, x) {
                    sums.coverage += f64::from(weights[x]);
                }
            }
        }
        sums
    }
}
