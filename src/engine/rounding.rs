//! Foresees whether rounding an averaged image to whole counts would change its total.
//!
//! It looks at a few strips of the input, and not at the result, so that the type is known before any work is done.

use std::f64::consts::PI;

use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Rect, Region};
use crate::source::Source;

const MOST_CHANGE: f64 = 0.01;
/// Rounding moves a pixel by at most half a count, so it cannot harm an image with a greater mean.
const SAFE_MEAN: f64 = 0.5 / MOST_CHANGE;
const STRIPS: usize = 16;
const MOST_CELLS_PER_STRIP: usize = 16;
const CELL_SIDE: usize = 16;
/// Below this mean, counts are too coarse for a bell to describe their averages.
const SPARSE_MEAN: f64 = 2.0;
/// What rounding and clipping are taken to change of such counts. It is from a few percent to all.
const CHANGE_OF_SPARSE: f64 = 0.1;

/// `averaged` is how many pixels of the input go into each of the result.
pub fn would_change_total(input: &dyn Source, averaged: f64, control: &Control) -> Result<bool> {
    let extent = input.info().extent;
    for channel in extent.whole().parts(extent.with(Axis::C, 1)) {
        if changes_channel(input, channel, averaged, control)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn changes_channel(input: &dyn Source, channel: Region, averaged: f64, control: &Control) -> Result<bool> {
    let page = channel.rect();
    // A cell's own mean must be no rougher than the averages that it stands for.
    let wanted_width = if averaged > (CELL_SIDE * CELL_SIDE) as f64 { 8 * CELL_SIDE } else { CELL_SIDE };
    let width = wanted_width.min(page.width);
    let height = CELL_SIDE.min(page.height);
    let cell_count = (page.width / width).min(MOST_CELLS_PER_STRIP);
    let strips_per_page = page.height / height;
    let available = channel.page_count() * strips_per_page;
    let strip_count = STRIPS.min(available);
    let mut random = fastrand::Rng::with_seed(0);

    let mut total = 0.0;
    let mut change = 0.0;
    let mut change_of_sparse = 0.0;
    for share in 0..strip_count {
        let strip = random.usize(share * available / strip_count..(share + 1) * available / strip_count);
        let position = channel.page(strip / strips_per_page);
        let top = strip % strips_per_page * height;
        let block = input.read(Region::in_page(position, Rect::new(page.columns(), top..top + height)), control)?;
        for cell in 0..cell_count {
            let left = cell * page.width / cell_count;
            let patch = block.plane().patch(block.locate(position, Rect::new(left..left + width, top..top + height)));
            let count = patch.values().len() as f64;
            let mean = patch.values().iter().sum::<f64>() / count;
            let variance = patch.values().iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
            total += mean.abs();
            if mean.abs() < SPARSE_MEAN && variance > 0.0 {
                change_of_sparse += CHANGE_OF_SPARSE * mean.abs();
            } else {
                change += bias_of_rounding(mean, variance * (1.0 / averaged - 1.0 / count).max(0.0));
            }
        }
        if total > SAFE_MEAN * (strip_count * cell_count) as f64 {
            return Ok(false);
        }
    }
    Ok(change.abs() + change_of_sparse > MOST_CHANGE * total)
}

/// What rounding adds on average to normally distributed values: the Fourier series of its sawtooth, damped.
fn bias_of_rounding(mean: f64, variance: f64) -> f64 {
    const TERMS: i32 = 8;

    let mut bias = 0.0;
    for term in 1..=TERMS {
        let frequency = 2.0 * PI * f64::from(term);
        let damping = (-0.5 * frequency * frequency * variance).exp();
        bias += (-1.0_f64).powi(term) * 2.0 / frequency * (frequency * mean).sin() * damping;
    }
    bias
}
