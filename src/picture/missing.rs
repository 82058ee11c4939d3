//! NaN and infinity mean missing. Most steps never see them: they are filled before, and marked again after.

use rayon::prelude::*;

use super::{Axis, Block, PagePosition, Placement, Region, Sample, SampleType, with_sample};
use crate::error::Result;

/// Stands for the row of the nearest present pixel in a column that has none.
const NO_ROW: u32 = u32::MAX;

/// A copy of an f32 block in which each missing pixel has the value of the nearest present one, or else 0.
///
/// That is looked for in its own page, and so many slices and frames to either side.
pub fn fill_missing(block: &Block, slices: usize, frames: usize) -> Result<Block> {
    let region = block.region();
    let width = region.rect().width;
    let mut filled = Block::new(region, SampleType::F32)?;
    let mut distances = Block::new(region, SampleType::F32)?;
    filled.par_pages_mut().zip(distances.par_pages_mut()).for_each(|((page, values), (_, distances))| {
        let samples = floats_of(block, page);
        fill_page(samples, width, bytemuck::cast_slice_mut(values), bytemuck::cast_slice_mut(distances));
    });
    if slices == 0 && frames == 0 {
        return Ok(filled);
    }

    let mut nearest = Block::new(region, SampleType::F32)?;
    nearest.par_pages_mut().for_each(|(page, values)| {
        let values: &mut [f32] = bytemuck::cast_slice_mut(values);
        values.copy_from_slice(floats_of(&filled, page));
        let mut least = floats_of(&distances, page).to_vec();
        let holes: Vec<usize> = (0..least.len()).filter(|&index| least[index] > 0.0).collect();
        let around = Region::in_page(page, region.rect());
        let around = around.with(Axis::Z, page.z.saturating_sub(slices)..page.z + slices + 1);
        let around = around.with(Axis::T, page.t.saturating_sub(frames)..page.t + frames + 1);
        for other in around.intersection(region).pages() {
            let between_pages = (other.z.abs_diff(page.z).pow(2) + other.t.abs_diff(page.t).pow(2)) as f32;
            let other_values = floats_of(&filled, other);
            let other_distances = floats_of(&distances, other);
            for &hole in &holes {
                if other_distances[hole] + between_pages < least[hole] {
                    least[hole] = other_distances[hole] + between_pages;
                    values[hole] = other_values[hole];
                }
            }
        }
    });
    Ok(nearest)
}

fn floats_of(block: &Block, page: PagePosition) -> &[f32] {
    bytemuck::cast_slice(block.bytes_of(page))
}

/// Gives each pixel the value of the nearest present one in its page, and the squared distance to that.
fn fill_page(samples: &[f32], width: usize, values: &mut [f32], distances: &mut [f32]) {
    // Until its row is filled, each value holds the row of the nearest present pixel in its column.
    find_nearest_rows(samples, width, bytemuck::cast_slice_mut(values));
    let rows = values.par_chunks_exact_mut(width).zip(distances.par_chunks_exact_mut(width));
    rows.enumerate().for_each(|(y, (values, distances))| {
        let own = &samples[y * width..][..width];
        if own.iter().all(|sample| sample.is_finite()) {
            values.copy_from_slice(own);
            distances.fill(0.0);
            return;
        }
        let candidates = nearest_candidates(bytemuck::cast_slice(values), y);
        values.fill(0.0);
        distances.fill(f32::INFINITY);
        for (index, candidate) in candidates.iter().enumerate() {
            let end = candidates.get(index + 1).map_or(f64::INFINITY, |next| next.nearest_from);
            for x in candidate.nearest_from.ceil() as usize..width.min(end.ceil() as usize) {
                values[x] = samples[candidate.y * width + candidate.x];
                distances[x] = (candidate.x.abs_diff(x).pow(2) + candidate.y.abs_diff(y).pow(2)) as f32;
            }
        }
    });
}

fn find_nearest_rows(samples: &[f32], width: usize, nearest_rows: &mut [u32]) {
    let mut seen = vec![NO_ROW; width];
    for (y, (row, nearest)) in (0..).zip(samples.chunks_exact(width).zip(nearest_rows.chunks_exact_mut(width))) {
        for (seen, sample) in seen.iter_mut().zip(row) {
            *seen = if sample.is_finite() { y } else { *seen };
        }
        nearest.copy_from_slice(&seen);
    }
    for (y, nearest) in nearest_rows.chunks_exact_mut(width).enumerate().rev() {
        for (above, below) in nearest.iter_mut().zip(&mut seen) {
            *below = if below.abs_diff(y as u32) < above.abs_diff(y as u32) { *below } else { *above };
            *above = *below;
        }
    }
}

/// A present pixel that is the nearest to some part of a row.
struct Candidate {
    x: usize,
    y: usize,
    /// The squared distance from the start of the row.
    distance: f64,
    /// The column from which on it is the nearest.
    nearest_from: f64,
}

/// The candidates for row `y`, left to right: the lower envelope of their distances.
fn nearest_candidates(nearest_rows: &[u32], y: usize) -> Vec<Candidate> {
    let mut envelope: Vec<Candidate> = Vec::new();
    for (x, &row) in nearest_rows.iter().enumerate().filter(|&(_, &row)| row != NO_ROW) {
        let distance = (x as f64).powi(2) + (f64::from(row) - y as f64).powi(2);
        let overtakes = |other: &Candidate| (distance - other.distance) / (2 * (x - other.x)) as f64;
        while envelope.last().is_some_and(|last| overtakes(last) <= last.nearest_from) {
            envelope.pop();
        }
        let nearest_from = envelope.last().map_or(f64::NEG_INFINITY, overtakes);
        envelope.push(Candidate { x, y: row as usize, distance, nearest_from });
    }
    envelope
}

/// Within `region` of a result, marks the pixels that are nearest to a missing pixel of the input, and counts them.
/// In an integer type they become the marker, or else 0.
pub fn mark_missing(
    result: &mut Block,
    region: Region,
    input: &Block,
    placements: &[Placement],
    marker: Option<f64>,
) -> u64 {
    let samples = input.plane().samples::<f32>();
    // The nearest input of a pixel is at the sum of an offset for each of its five places.
    let offset = |axis: Axis, index: usize| {
        let (source_axis, nearest) = Placement::nearest_through(placements, axis, index);
        (nearest - input.region().along(source_axis).start) * input.region().extent().stride(source_axis)
    };
    let columns: Vec<usize> = region.along(Axis::X).map(|x| offset(Axis::X, x)).collect();
    let mut count = 0;
    for page in region.pages() {
        let page_offset: usize = Axis::OF_PAGES.iter().map(|&axis| offset(axis, page.along(axis))).sum();
        let rect = result.locate(page, region.rect());
        count += with_sample!(result.sample_type(), T => {
            let rows = result.plane_mut().par_rows_mut::<T>().skip(rect.y).zip(region.along(Axis::Y));
            rows.map(|((_, row), y)| mark_row(&mut row[rect.columns()], &samples[page_offset + offset(Axis::Y, y)..], &columns, marker))
                .sum::<u64>()
        });
    }
    count
}

fn mark_row<T: Sample>(row: &mut [T], input: &[f32], offsets: &[usize], marker: Option<f64>) -> u64 {
    let mut count = 0;
    for (sample, &offset) in row.iter_mut().zip(offsets) {
        if !input[offset].is_finite() {
            *sample = T::nearest(marker.unwrap_or(input[offset].into()));
            count += 1;
        }
    }
    count
}

/// Gives the next value to each pixel of an integer result that would otherwise be taken for missing, and counts them.
pub fn move_off_marker(result: &mut Block, region: Region, marker: f64) -> u64 {
    let next = if result.sample_type().clips(marker + 1.0) { marker - 1.0 } else { marker + 1.0 };
    let mut count = 0;
    for page in region.pages() {
        let rect = result.locate(page, region.rect());
        count += with_sample!(result.sample_type(), T => {
            let rows = result.plane_mut().par_rows_mut::<T>().skip(rect.y).take(rect.height);
            rows.map(|(_, row)| replace(&mut row[rect.columns()], T::nearest(marker), T::nearest(next))).sum::<u64>()
        });
    }
    count
}

fn replace<T: Sample>(row: &mut [T], old: T, new: T) -> u64 {
    let mut count = 0;
    for sample in row.iter_mut().filter(|sample| **sample == old) {
        *sample = new;
        count += 1;
    }
    count
}
