//! How the background differs between two frames, where they show the same part of the scene.

use super::Motion;
use super::grid::Grid;
use super::matrix::{Matrix, Vector, add_product, add_scaled, dot, inverse, times};
use crate::picture::{DEVIATION_PER_MEDIAN, quantile};

const MOST_PLACES_FOR_RISE: usize = 30_000;
const MOST_PLACES_FOR_SHADING: usize = 4_000;
/// The background is the half of the places where the first frame changes the least over so many steps each way.
const FLAT_REACH: usize = 4;
const ROUNDS: usize = 6;
/// A place has no say beyond so many deviations from the plane, since an object has changed there.
const OUTLIER_DEVIATIONS: f64 = 3.0;
/// A background that is not so many deviations above 0 has been subtracted, and tells nothing of the light.
const LEAST_LEVEL: f64 = 10.0;

struct Sample {
    /// In the first frame.
    place: [f64; 2],
    index: usize,
    value: f32,
    rise: f32,
}

/// The mean of the middle half of the differences. Unlike their median, it is not held to whole counts.
pub fn rise(first: &Grid, second: &Grid, motion: Motion) -> f64 {
    let mut rises: Vec<f32> = samples(first, second, motion, MOST_PLACES_FOR_RISE).map(|sample| sample.rise).collect();
    let quarter = rises.len() / 4;
    let half = rises.len() - 2 * quarter;
    if quarter > 0 {
        rises.select_nth_unstable_by(quarter, f32::total_cmp);
        rises[quarter..].select_nth_unstable_by(half, f32::total_cmp);
    }
    let middle = &rises[quarter..][..half];
    middle.iter().copied().map(f64::from).sum::<f64>() / middle.len().max(1) as f64
}

/// By what share the second frame's light grows against the first's, for each pixel to the right and down. Vignetting
/// does that to a scene that has moved. None if the background does not tell.
pub fn shading(first: &Grid, second: &Grid, motion: Motion) -> Option<[f64; 2]> {
    let mut samples: Vec<Sample> = samples(first, second, motion, MOST_PLACES_FOR_SHADING).collect();
    samples.retain(|sample| relief(first, sample.index).is_finite());
    if samples.is_empty() {
        return None;
    }
    let most_relief = quantile(samples.iter().map(|sample| relief(first, sample.index)).collect(), 0.5);
    samples.retain(|sample| relief(first, sample.index) <= most_relief);
    let terms = |sample: &Sample| [1.0, sample.place[0], sample.place[1]];
    let typical_rise = f64::from(quantile(samples.iter().map(|sample| sample.rise).collect(), 0.5));
    let mut plane = [typical_rise, 0.0, 0.0];
    let mut deviation = 0.0;
    for _ in 0..ROUNDS {
        let distance = |sample: &Sample| (f64::from(sample.rise) - dot(plane, terms(sample))).abs();
        deviation = DEVIATION_PER_MEDIAN * quantile(samples.iter().map(distance).collect(), 0.5);
        let mut matrix = Matrix::<3>::default();
        let mut sums = Vector::<3>::default();
        for sample in &samples {
            let weight = (1.0 - (distance(sample) / (OUTLIER_DEVIATIONS * deviation)).powi(2)).max(0.0).powi(2);
            add_product(&mut matrix, terms(sample), terms(sample), weight);
            add_scaled(&mut sums, terms(sample), weight * f64::from(sample.rise));
        }
        plane = times(&inverse(matrix)?, sums);
    }
    let level = f64::from(quantile(samples.iter().map(|sample| sample.value).collect(), 0.5));
    (level > LEAST_LEVEL * deviation).then(|| [plane[1] / level, plane[2] / level])
}

/// How much the values on either side of one differ. Its own noise has no part in that, except at an edge.
fn relief(grid: &Grid, index: usize) -> f32 {
    let ends = |place: usize, length: usize| [place.saturating_sub(FLAT_REACH), (place + FLAT_REACH).min(length - 1)];
    let (x, y) = (index % grid.size.width, index / grid.size.width);
    let [left, right] = ends(x, grid.size.width).map(|x| grid.at(x, y));
    let [above, below] = ends(y, grid.size.height).map(|y| grid.at(x, y));
    (right - left).abs() + (below - above).abs()
}

fn samples(first: &Grid, second: &Grid, motion: Motion, most: usize) -> impl Iterator<Item = Sample> {
    let mover = motion.mover();
    let width = first.size.width;
    let values = first.values.iter().enumerate().step_by(first.size.area().div_ceil(most) | 1);
    values.filter_map(move |(index, &value)| {
        let place = first.place_of(index % width, index / width);
        let rise = second.nearest(mover(place))? - value;
        rise.is_finite().then_some(Sample { place, index, value, rise })
    })
}
