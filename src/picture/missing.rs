//! NaN and infinity mean missing. Steps never see them: they are filled before the first and marked after the last.

use rayon::prelude::*;

use super::{Axis, Placement, Plane, Sample, with_sample};
use crate::error::Result;

/// A copy of a float plane in which each missing pixel has the value of the nearest present one, or else 0.
pub fn fill_missing(plane: &Plane) -> Result<Plane> {
    let (samples, width) = (plane.samples::<f32>(), plane.size().width);
    let mut filled = Plane::new(plane.size(), plane.sample_type())?;
    // Until its row is filled, each pixel of the copy holds the row of the nearest present pixel in its column.
    let nearest_rows: &mut [u32] = bytemuck::cast_slice_mut(filled.bytes_mut());
    find_nearest_rows(samples, width, nearest_rows);
    nearest_rows.par_chunks_exact_mut(width).enumerate().for_each(|(y, row)| {
        let own = &samples[y * width..][..width];
        if own.iter().all(|sample| sample.is_finite()) {
            return row.copy_from_slice(bytemuck::cast_slice(own));
        }
        let mut candidates = nearest_candidates(row, y).into_iter().peekable();
        let mut value = 0.0;
        for (x, slot) in row.iter_mut().enumerate() {
            while let Some(candidate) = candidates.next_if(|candidate| candidate.nearest_from <= x as f64) {
                value = samples[candidate.y * width + candidate.x];
            }
            *slot = value.to_bits();
        }
    });
    Ok(filled)
}

const NO_ROW: u32 = u32::MAX;

fn find_nearest_rows(samples: &[f32], width: usize, nearest_rows: &mut [u32]) {
    let mut seen = vec![NO_ROW; width];
    for (y, (row, nearest)) in (0..).zip(samples.chunks_exact(width).zip(nearest_rows.chunks_exact_mut(width))) {
        seen.iter_mut().zip(row).for_each(|(seen, sample)| *seen = if sample.is_finite() { y } else { *seen });
        nearest.copy_from_slice(&seen);
    }
    for (y, nearest) in nearest_rows.chunks_exact_mut(width).enumerate().rev() {
        for (above, below) in nearest.iter_mut().zip(&mut seen) {
            *below = if below.abs_diff(y as u32) < above.abs_diff(y as u32) { *below } else { *above };
            *above = *below;
        }
    }
}

struct Candidate {
    x: usize,
    y: usize,
    /// The squared distance from the start of the row being filled.
    distance: f64,
    nearest_from: f64,
}

/// The pixels that are nearest to some part of row `y`, left to right: the lower envelope of their distances.
fn nearest_candidates(nearest_rows: &[u32], y: usize) -> Vec<Candidate> {
    let mut envelope: Vec<Candidate> = Vec::new();
    for (x, &row) in nearest_rows.iter().enumerate().filter(|&(_, &row)| row != NO_ROW) {
        let distance = (x as f64).powi(2) + (f64::from(row) - y as f64).powi(2);
        let overtakes = |other: &Candidate| (distance - other.distance) / (2 * (x - other.x)) as f64;
        while envelope.pop_if(|last| overtakes(last) <= last.nearest_from).is_some() {}
        let nearest_from = envelope.last().map_or(f64::NEG_INFINITY, overtakes);
        envelope.push(Candidate { x, y: row as usize, distance, nearest_from });
    }
    envelope
}

/// Marks the result's pixels that are nearest to a missing pixel of the input, and counts them.
pub fn mark_missing(result: &mut Plane, input: &Plane, placements: &[Placement]) -> u64 {
    let samples = input.samples::<f32>();
    let offsets_along = |axis: Axis, length: usize| -> Vec<usize> {
        let nearest = (0..length).map(|index| Placement::nearest_through(placements, axis, index));
        nearest.map(|(axis, index)| if axis == Axis::X { index } else { index * input.size().width }).collect()
    };
    let columns = offsets_along(Axis::X, result.size().width);
    let rows = offsets_along(Axis::Y, result.size().height);
    with_sample!(result.sample_type(), T => {
        let mark_row = |(y, row): (usize, &mut [T])| {
            let sources = columns.iter().map(|column| samples[rows[y] + column]);
            let missing = row.iter_mut().zip(sources).filter(|(_, source)| !source.is_finite());
            missing.fold(0, |count, (sample, source)| {
                *sample = T::nearest(source.into());
                count + 1
            })
        };
        result.par_rows_mut::<T>().map(mark_row).sum()
    })
}
