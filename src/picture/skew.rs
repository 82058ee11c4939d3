//! Finds the angle of lines of text: the slant at which the profiles of a page's upright bands add up most sharply.

use rayon::prelude::*;

use super::{Plane, Rect, quantile, with_sample};

const MOST_DEGREES: f64 = 20.0;
const COARSE_STEP: f64 = 0.25;
const FINE_STEP: f64 = 0.025;
const MOST_BANDS: usize = 48;
const LEAST_BAND_WIDTH: usize = 8;
/// The rows of a taller page are joined.
const MOST_PROFILE_ROWS: usize = 1400;
/// Profiles are shifted by whole places, so they are stretched to about this many.
const PROFILE_LENGTH: usize = 2 * MOST_PROFILE_ROWS;
const MOST_PLACES_PER_ROW: usize = 8;
/// A page has lines only if the best angle scores so many times as much as a typical one.
const LEAST_PROMINENCE: f64 = 2.5;

/// By how many degrees the lines of a page are turned clockwise. It is 0 if there are none. No pixel may be missing.
pub fn skew_in_degrees(page: &Plane) -> f64 {
    let size = page.size();
    let band_count = (size.width / LEAST_BAND_WIDTH).min(MOST_BANDS);
    let joined_rows = size.height.div_ceil(MOST_PROFILE_ROWS);
    if band_count < 2 || size.height < 8 {
        return 0.0;
    }
    let band_width = size.width / band_count;
    let band = |index: usize| Rect::new(index * band_width..(index + 1) * band_width, 0..size.height);
    let places_per_row = (PROFILE_LENGTH * joined_rows / size.height).min(MOST_PLACES_PER_ROW);
    let profile = |index: usize| stretched(&edges_down(page, band(index), joined_rows), places_per_row);
    let profiles: Vec<Vec<f32>> = (0..band_count).into_par_iter().map(profile).collect();
    let band_in_places = (band_width * places_per_row) as f64 / joined_rows as f64;
    let scores_around = |middle: f64, reach: f64, step: f64| -> Vec<(f64, f64)> {
        let steps = (reach / step).round() as i32;
        let score = |index: i32| {
            let degrees = middle + f64::from(index) * step;
            (degrees, sharpness(&profiles, degrees.to_radians().tan() * band_in_places))
        };
        (-steps..=steps).into_par_iter().map(score).collect()
    };

    let coarse = scores_around(0.0, MOST_DEGREES, COARSE_STEP);
    let (degrees, score) = best_of(&coarse);
    if score <= LEAST_PROMINENCE * quantile(coarse.iter().map(|(_, score)| *score).collect(), 0.5) {
        return 0.0;
    }
    let degrees = best_of(&scores_around(degrees, 2.0 * COARSE_STEP, FINE_STEP)).0;
    // A level page is not resampled for the sake of less than a pixel.
    if degrees.to_radians().abs() * (size.width as f64) < 1.0 { 0.0 } else { degrees }
}

/// Neighbouring angles can give the same whole shifts, and then the middle one is taken.
fn best_of(scores: &[(f64, f64)]) -> (f64, f64) {
    let highest = scores.iter().map(|(_, score)| *score).fold(0.0, f64::max);
    let best: Vec<&(f64, f64)> = scores.iter().filter(|(_, score)| *score >= highest).collect();
    *best[best.len() / 2]
}

/// How the band's brightness changes from row to row, which shadows hardly touch.
fn edges_down(page: &Plane, band: Rect, joined_rows: usize) -> Vec<f32> {
    let mut sums = vec![0.0; band.height.div_ceil(joined_rows)];
    with_sample!(page.sample_type(), T => {
        for (y, row) in page.samples::<T>().chunks_exact(page.size().width).enumerate() {
            sums[y / joined_rows] += row[band.columns()].iter().map(|&sample| f64::from(sample)).sum::<f64>();
        }
    });
    sums.truncate(band.height / joined_rows);
    // The root keeps one strong edge, such as the paper's own, from outweighing many lines.
    let edge = |rows: &[f64]| (rows[2] - rows[0]).abs().sqrt().copysign(rows[2] - rows[0]) as f32;
    sums.windows(3).map(edge).collect()
}

fn stretched(profile: &[f32], factor: usize) -> Vec<f32> {
    let mut places = Vec::with_capacity(profile.len() * factor);
    for pair in profile.windows(2) {
        places.extend((0..factor).map(|place| pair[0] + (pair[1] - pair[0]) * place as f32 / factor as f32));
    }
    places
}

/// The energy of the sum of the profiles, with each read so many places further down than the one before.
fn sharpness(profiles: &[Vec<f32>], places_per_band: f64) -> f64 {
    let middle = (profiles.len() - 1) as f64 / 2.0;
    let margin = (middle * places_per_band.abs()).ceil();
    let mut sums = vec![0.0; profiles[0].len() + 2 * margin as usize];
    for (index, profile) in profiles.iter().enumerate() {
        let start = (margin - (index as f64 - middle) * places_per_band).round() as usize;
        for (sum, edge) in sums[start..].iter_mut().zip(profile) {
            *sum += edge;
        }
    }
    sums.iter().map(|&sum| f64::from(sum).powi(2)).sum()
}
