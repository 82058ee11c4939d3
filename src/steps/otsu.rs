//! The level that `threshold` chooses for a whole image.

use rayon::slice::ParallelSliceMut;

use crate::error::Result;
use crate::picture::{Histogram, Noise};
use crate::source::Statistics;

/// Cutting pure noise in two leaves means that are 1.6 deviations apart. Two true classes are further apart than this.
const LEAST_SEPARATION: f64 = 2.0;
/// Where small squares differ by more than this share of the variance, there are things, however noisy they are.
const MOST_STRUCTURE: f64 = 0.25;
/// Noise passes its mean by so many deviations in one of a billion pixels.
const TOP_OF_NOISE: f64 = 6.0;

/// Fractions of a normal distribution, and how many deviations from its mean each ends.
const BELL: [(f64, f64); 7] =
    [(0.01, -2.326), (0.1, -1.282), (0.3, -0.524), (0.5, 0.0), (0.7, 0.524), (0.9, 1.282), (0.99, 2.326)];
/// In deviations. The tails may be off by more, in proportion.
const BELL_TOLERANCE: f64 = 0.08;
/// With fewer, a distribution has no shape to judge by.
const LEAST_VALUES_FOR_A_SHAPE: usize = 256;

struct Split {
    level: f64,
    mean_below: f64,
    mean_above: f64,
}

/// Otsu's level, unless that only cuts noise in two. Then it is the top of the noise.
pub fn choose_level(statistics: &Statistics) -> Result<f64> {
    let histogram = statistics.reduce::<Histogram>()?;
    let mut values: Vec<f64> = histogram.values().iter().copied().map(f64::from).collect();
    values.retain(|&value| !histogram.is_extreme(value));
    values.par_sort_unstable_by(f64::total_cmp);
    // A flat shape on a flat ground is all that is left here, if anything is.
    let Some(split) = otsu(&values) else { return Ok(statistics.range()?.0) };
    let is_mask = values.chunk_by(|a, b| a == b).nth(2).is_none();
    if is_mask {
        return Ok(split.level);
    }

    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
    let squares = statistics.reduce::<Noise>()?;
    let noise = squares.model().filter(|_| squares.variance_of_levels() < MOST_STRUCTURE * deviation.powi(2));
    let separation = split.mean_above - split.mean_below;
    if let Some(noise) = noise.filter(|noise| separation < LEAST_SEPARATION * noise.deviation_at(split.mean_above)) {
        // Counts have a longer tail upwards, so the noise is taken halfway up.
        let halfway = mean + TOP_OF_NOISE / 2.0 * noise.deviation_at(mean);
        return Ok(mean + TOP_OF_NOISE * noise.deviation_at(halfway).max(deviation));
    }
    // Noise that has been blurred is too smooth to be measured, but its values still form a bell.
    Ok(if is_bell(&values, mean, deviation) { mean + TOP_OF_NOISE * deviation } else { split.level })
}

/// The split of sorted values that leaves the most variance between the two sides. None if they are all the same.
fn otsu(values: &[f64]) -> Option<Split> {
    let total_count = values.len() as f64;
    let total_sum: f64 = values.iter().sum();
    let mut count_below = 0.0;
    let mut sum_below = 0.0;
    let mut best_variance = 0.0;
    let mut best = None;
    for equal in values.chunk_by(|a, b| a == b) {
        count_below += equal.len() as f64;
        sum_below += equal.len() as f64 * equal[0];
        let count_above = total_count - count_below;
        let mean_below = sum_below / count_below;
        let mean_above = (total_sum - sum_below) / count_above;
        let variance = count_below * count_above * (mean_above - mean_below).powi(2);
        if count_above > 0.0 && variance > best_variance {
            best_variance = variance;
            best = Some(Split { level: equal[0], mean_below, mean_above });
        }
    }
    best
}

fn is_bell(sorted: &[f64], mean: f64, deviation: f64) -> bool {
    let fits = |&(fraction, expected): &(f64, f64)| {
        let found = (sorted[(fraction * sorted.len() as f64) as usize] - mean) / deviation;
        (found - expected).abs() <= BELL_TOLERANCE * expected.powi(2).max(1.0)
    };
    sorted.len() >= LEAST_VALUES_FOR_A_SHAPE && BELL.iter().all(fits)
}
