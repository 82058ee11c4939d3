//! The definition of a convolution on a grid, by `rustfft` in f64.

use rayon::prelude::*;
use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};

use super::{Grid, Xyz, index_in, places};

/// It wraps around along every axis.
pub struct ReferenceConvolver {
    grid: Grid,
    response: Vec<Complex64>,
}

impl ReferenceConvolver {
    /// The weights fill a box of this size, whose first place is the one that does not move a value.
    pub fn new(grid: Grid, weights: &[f32], size: Xyz) -> Self {
        let mut response = vec![Complex64::ZERO; grid.value_count()];
        for (place, &weight) in places(size).zip(weights) {
            response[index_in(grid.0, place)].re = f64::from(weight) / grid.value_count() as f64;
        }
        transform(&mut response, grid.0, FftDirection::Forward);
        Self { grid, response }
    }

    /// The values are in the order of memory.
    pub fn convolve(&self, values: &[f64], is_mirrored: bool) -> Vec<f64> {
        let mut spectrum: Vec<Complex64> = values.par_iter().map(Complex64::from).collect();
        transform(&mut spectrum, self.grid.0, FftDirection::Forward);
        spectrum.par_iter_mut().zip(&self.response).for_each(|(value, factor)| {
            *value *= if is_mirrored { factor.conj() } else { *factor };
        });
        transform(&mut spectrum, self.grid.0, FftDirection::Inverse);
        spectrum.par_iter().map(|value| value.re).collect()
    }

    /// For each frequency, the share of its power that a convolution leaves.
    pub fn powers(&self) -> Vec<f64> {
        self.response.iter().map(|factor| (factor * self.grid.value_count() as f64).norm_sqr()).collect()
    }
}

/// Each round transforms along the fastest axis, and then makes that the slowest.
fn transform(values: &mut Vec<Complex64>, size: Xyz, direction: FftDirection) {
    let mut planner = FftPlanner::new();
    for length in size.into_iter().filter(|&length| length > 1) {
        let fft = planner.plan_fft(length, direction);
        values.par_chunks_mut(64 * length).for_each(|lines| fft.process(lines));
        let line_count = values.len() / length;
        let moved = |index: usize| values[index % line_count * length + index / line_count];
        *values = (0..values.len()).into_par_iter().map(moved).collect();
    }
}
