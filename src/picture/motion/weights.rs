//! Takes the say from what only one of two frames has: a satellite, a cosmic ray, a cell that has changed.

use super::Motion;
use super::detail::{Point, TILE_SIDE};
use super::grid::Grid;
use super::pair::Pair;
use crate::picture::{DEVIATION_PER_MEDIAN, Size, quantile};

/// A point counts in full if it is at most so many times steeper or flatter in the frame than the gain explains.
const MOST_CHANGE_OF_STEEPNESS: f64 = 4.0;
/// A difference has little weight beyond so many times what noise and half a step of misplacement would give.
const OUTLIER_DEVIATIONS: f64 = 4.0;
/// A point counts half if the differences around it are so many times the noise.
const MISFIT_DEVIATIONS: f64 = 2.0;
/// They are averaged over about a star, so that one which a trail has spoilt loses its say as a whole.
const MISFIT_SIGMA: f32 = 2.0;
const MISFIT_MARGIN: usize = 4;
/// The noise is judged from about so many differences.
const MOST_DIFFERENCES: usize = 1000;

/// For the points of all tiles in turn: their weights, lowered where the two frames are not equally steep.
pub fn says(tiles: &[Vec<Point>], details: &[Grid], motion: Motion, uses_lines: bool) -> Vec<f64> {
    let mover = motion.mover();
    let own_say = |point: &Point| f64::from(point.weight * if uses_lines { 1.0 } else { point.share_off_lines });
    // For each point, how many times steeper the frame is there, and how much shows that both have the same thing.
    let mut ratios = Vec::new();
    for (points, detail) in tiles.iter().zip(details) {
        let steepness = detail.steepness();
        for point in points {
            let place = mover(point.place);
            let ratio = steepness.nearest(place).unwrap_or(0.0) / point.steepness;
            let product = point.value * f64::from(detail.nearest(place).unwrap_or(0.0));
            ratios.push((f64::from(ratio), own_say(point) * product.max(0.0).min(point.value * point.value)));
        }
    }
    let typical = weighted_median(ratios.iter().copied().filter(|(_, weight)| *weight > 0.0).collect());
    let say = |(point, (ratio, _)): (&Point, (f64, f64))| {
        let likeness = ratio.min(typical) / ratio.max(typical).max(f64::MIN_POSITIVE);
        own_say(point) * (MOST_CHANGE_OF_STEEPNESS * likeness).min(1.0).powi(2)
    };
    tiles.iter().flatten().zip(ratios).map(say).collect()
}

/// Of values with their weights. It is 0 if there are none.
fn weighted_median(mut values: Vec<(f64, f64)>) -> f64 {
    values.sort_unstable_by(|first, second| first.0.total_cmp(&second.0));
    let mut left = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    for (value, weight) in values {
        left -= weight;
        if left <= 0.0 {
            return value;
        }
    }
    0.0
}

/// Sets the weights from the differences. There is at least one pair.
pub fn weigh(pairs: &mut [Pair], gain: f64) {
    let sample = pairs.iter().step_by(pairs.len().div_ceil(MOST_DIFFERENCES));
    let noise = DEVIATION_PER_MEDIAN * quantile(sample.map(|pair| pair.difference.abs()).collect(), 0.5);
    // Frames that are the same have no noise.
    let usual_misfit = (MISFIT_DEVIATIONS * noise).powi(2).max(f64::from(f32::MIN_POSITIVE));
    for pairs in pairs.chunk_by_mut(|first, second| first.tile == second.tile) {
        let misfits = misfits(pairs);
        for pair in pairs {
            let [x, y] = pair.point.in_tile.map(usize::from);
            let variance = noise * noise + 0.25 * gain * gain * f64::from(pair.point.steepness);
            let as_outlier = 1.0 + pair.difference.powi(2) / (OUTLIER_DEVIATIONS.powi(2) * variance);
            pair.weight = pair.say / ((1.0 + f64::from(misfits.at(x, y)) / usual_misfit) * as_outlier.powi(2));
        }
    }
}

/// The mean square of the differences around each place of one tile.
fn misfits(pairs: &[Pair]) -> Grid {
    let side = TILE_SIDE + 2 * MISFIT_MARGIN;
    let mut values = vec![0.0; side * side];
    for pair in pairs {
        let [x, y] = pair.point.in_tile.map(|index| usize::from(index) + MISFIT_MARGIN);
        values[y * side + x] = pair.difference.powi(2) as f32;
    }
    Grid { size: Size::new(side, side), values, origin: [0.0; 2], step: 1.0 }.blurred(MISFIT_SIGMA, MISFIT_MARGIN)
}
