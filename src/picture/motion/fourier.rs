//! Fourier transforms of grids.

use std::sync::Arc;

use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::grid::Grid;
use crate::picture::Size;

/// For grids of one size. They are padded by half, so that no shift of up to half their size wraps around.
pub struct Fourier {
    pub size: Size,
    /// Along the rows, and along the columns.
    forward: [Arc<dyn Fft<f32>>; 2],
    inverse: [Arc<dyn Fft<f32>>; 2],
}

impl Fourier {
    pub fn new(unpadded: Size) -> Self {
        let lengths = [unpadded.width, unpadded.height].map(|length| quick_length(length + length / 2));
        let mut planner = FftPlanner::new();
        Self {
            size: Size::new(lengths[0], lengths[1]),
            forward: lengths.map(|length| planner.plan_fft_forward(length)),
            inverse: lengths.map(|length| planner.plan_fft_inverse(length)),
        }
    }

    /// Column after column. Missing values count as 0.
    pub fn spectrum(&self, grid: &Grid) -> Vec<Complex32> {
        let mut rows = vec![Complex32::ZERO; self.size.area()];
        for (row, values) in rows.chunks_exact_mut(self.size.width).zip(grid.values.chunks_exact(grid.size.width)) {
            for (number, &value) in row.iter_mut().zip(values) {
                number.re = if value.is_finite() { value } else { 0.0 };
            }
        }
        self.forward[0].process(&mut rows[..self.size.width * grid.size.height]);
        let mut columns = transposed(&rows, self.size.width);
        self.forward[1].process(&mut columns);
        columns
    }

    /// For each shift, row after row: the sum of the first grid times the second so much further on.
    pub fn correlation(&self, first: &[Complex32], second: &[Complex32]) -> Vec<f32> {
        let mut columns: Vec<Complex32> =
            first.iter().zip(second).map(|(first, second)| first.conj() * second).collect();
        self.inverse[1].process(&mut columns);
        let mut rows = transposed(&columns, self.size.height);
        self.inverse[0].process(&mut rows);
        rows.iter().map(|number| number.re / self.size.area() as f32).collect()
    }
}

/// The least length from this one on that has no factors but 2 and 3.
fn quick_length(least: usize) -> usize {
    [1, 3, 9, 27].into_iter().map(|odd| odd * least.div_ceil(odd).next_power_of_two()).min().expect("there are four")
}

fn transposed(numbers: &[Complex32], width: usize) -> Vec<Complex32> {
    let mut columns = Vec::with_capacity(numbers.len());
    for x in 0..width {
        columns.extend(numbers[x..].iter().step_by(width));
    }
    columns
}
