use std::ops::Range;

use rayon::prelude::*;

use super::{Plane, Rect, with_sample};

/// For each of these cells, which are `cell_size` pixels each way, the mean of what it covers and is not missing.
pub fn reduced(plane: &Plane, cells: Rect, cell_size: [f64; 2]) -> Vec<f32> {
    let size = plane.size();
    let mut means = vec![0.0; cells.area()];
    let across: Vec<Cover> = cells.columns().map(|cell| Cover::new(cell, cell_size[0], size.width)).collect();
    let columns = across[0].pixels.start..across[across.len() - 1].pixels.end;
    let shares_across: Vec<Vec<f64>> =
        across.iter().map(|cover| cover.shares().map(|(_, share)| share).collect()).collect();
    means.par_chunks_exact_mut(cells.width).zip(cells.rows()).for_each(|(means, cell)| {
        let down = Cover::new(cell, cell_size[1], size.height);
        let mut sums = vec![0.0; columns.len()];
        // Integers are never missing, so every column of them counts alike.
        let can_be_missing = !plane.sample_type().is_integer();
        let mut counts =
            vec![if can_be_missing { 0.0 } else { down.shares().map(|(_, share)| share).sum() }; columns.len()];
        for (y, share) in down.shares() {
            with_sample!(plane.sample_type(), T => {
                let row = &plane.samples::<T>()[y * size.width..][columns.clone()];
                if can_be_missing {
                    for ((sum, count), &sample) in sums.iter_mut().zip(&mut counts).zip(row) {
                        let value = f64::from(sample);
                        *sum += if value.is_finite() { share * value } else { 0.0 };
                        *count += if value.is_finite() { share } else { 0.0 };
                    }
                } else {
                    for (sum, &sample) in sums.iter_mut().zip(row) {
                        *sum += share * f64::from(sample);
                    }
                }
            });
        }
        for ((mean, cover), shares) in means.iter_mut().zip(&across).zip(&shares_across) {
            let first = cover.pixels.start - columns.start;
            let total =
                |values: &[f64]| shares.iter().zip(&values[first..]).map(|(share, value)| share * value).sum::<f64>();
            *mean = (total(&sums) / total(&counts)) as f32;
        }
    });
    means
}

/// The pixels under a cell, along one axis.
struct Cover {
    pixels: Range<usize>,
    edges: [f64; 2],
}

impl Cover {
    fn new(cell: usize, cell_size: f64, length: usize) -> Self {
        let edges = [cell, cell + 1].map(|edge| edge as f64 * cell_size);
        let first = (edges[0] as usize).min(length - 1);
        Self { pixels: first..(edges[1].ceil() as usize).clamp(first + 1, length), edges }
    }

    fn shares(&self) -> impl Iterator<Item = (usize, f64)> {
        let share = |pixel: f64| (self.edges[1].min(pixel + 1.0) - self.edges[0].max(pixel)).max(1e-9);
        self.pixels.clone().map(move |pixel| (pixel, share(pixel as f64)))
    }
}
