//! Estimates the noise from small squares: each gives a level and a variance, and a line is fitted through those.

use serde::{Deserialize, Serialize};

use super::{NoiseModel, Reducer, Size, Swatch, quantile};

const SIDE: usize = 8;
/// Enough to know the noise to a few percent at each of a dozen levels.
const MOST_SQUARES: usize = 1024;
const GROUPS: usize = 12;
const LEAST_SQUARES_IN_A_GROUP: usize = 8;
/// In a square's median absolute deviations. A pixel that is further from its median is no noise.
const OUTLIER_DISTANCE: f64 = 10.0;
/// A square in which at most so many pixels differ from the rest has specks, and no noise.
const MOST_SPECKS: usize = 2;

/// The distances over which pixels are compared. Noise that neighbours share shows only over the longer ones.
const LAGS: [usize; 3] = [1, 2, 4];
/// For white noise, the lower quartile of the squares' variances over the true variance, at each lag.
const LOWER_QUARTILES: [f64; 3] = [0.8, 0.775, 0.745];
/// Unless the fitted variance grows by this factor over the image's levels, the slope is put down to chance.
const LEAST_GROWTH: f64 = 1.5;
/// Anscombe's constant: the least variance, in photons, at which a square root still evens out counts.
const LEAST_VARIANCE_IN_PHOTONS: f64 = 0.375;

#[derive(Default, Serialize, Deserialize)]
pub struct Noise {
    /// Flat ones are left out, as they are saturated, masked or drawn.
    squares: Vec<Square>,
    has_fractions: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Square {
    level: f64,
    range: (f64, f64),
    /// At each of the lags.
    variances: [f64; 3],
    has_only_specks: bool,
}

/// Squares of about one level.
struct Group {
    level: f64,
    variance: f64,
    count: usize,
}

impl Reducer for Noise {
    const IS_SAMPLED: bool = true;

    fn of(swatch: &Swatch) -> Self {
        let cells = swatch.sample_cells(Size::new(SIDE, SIDE), MOST_SQUARES);
        let has_fractions = cells.iter().flatten().any(|value| value.fract() != 0.0);
        Self { squares: cells.into_iter().filter_map(Square::of).collect(), has_fractions }
    }

    fn merged(mut self, other: Self) -> Self {
        self.squares.extend(other.squares);
        self.has_fractions |= other.has_fractions;
        self
    }
}

impl Noise {
    /// Whether pixels were seen to differ, and only by whole numbers.
    pub fn looks_counted(&self) -> bool {
        !self.squares.is_empty() && !self.has_fractions
    }

    /// How much the squares' means vary, which noise alone makes them do very little.
    pub fn variance_of_levels(&self) -> f64 {
        let count = self.squares.len().max(1) as f64;
        let mean = self.squares.iter().map(|square| square.level).sum::<f64>() / count;
        self.squares.iter().map(|square| (square.level - mean).powi(2)).sum::<f64>() / count
    }

    /// The level of the darkest areas that are not flat, if there are any.
    pub fn darkest_level(&self) -> Option<f64> {
        let levels: Vec<f64> = self.squares.iter().map(|square| square.level).collect();
        (!levels.is_empty()).then(|| quantile(levels, 0.5 / GROUPS as f64))
    }

    /// None if no noise is seen.
    pub fn model(&self) -> Option<NoiseModel> {
        let mut squares = self.squares.clone();
        let noisy_count = squares.iter().filter(|square| !square.has_only_specks).count();
        if 4 * noisy_count <= squares.len() {
            return None;
        }
        squares.sort_by(|a, b| a.level.total_cmp(&b.level));
        let line = fit_line(&groups_of(&squares))?;
        let factor = correction(&squares, &line);
        let gain = factor * line.gain;
        let variance = (factor * line.deviation.powi(2)).max(LEAST_VARIANCE_IN_PHOTONS * gain * gain);
        let mut range = squares[0].range;
        for square in &squares {
            range = (range.0.min(square.range.0), range.1.max(square.range.1));
        }
        let typical_level = squares[squares.len() / 2].level;
        (variance > 0.0).then(|| NoiseModel { base: line.base, deviation: variance.sqrt(), gain, typical_level, range })
    }
}

impl Square {
    /// None if it is flat.
    fn of(mut values: Vec<f64>) -> Option<Self> {
        let median = quantile(values.clone(), 0.5);
        let differing = values.iter().filter(|&&value| value != median).count();
        if differing == 0 {
            return None;
        }
        // Among sparse counts the spread is 0, and there every count belongs to the noise.
        let spread = quantile(values.iter().map(|value| (value - median).abs()).collect(), 0.5);
        let mut range = (median, median);
        for value in &mut values {
            if spread > 0.0 && (*value - median).abs() > OUTLIER_DISTANCE * spread {
                *value = median;
            }
            range = (range.0.min(*value), range.1.max(*value));
        }
        Some(Self {
            level: values.iter().sum::<f64>() / values.len() as f64,
            range,
            variances: LAGS.map(|lag| variance_at_lag(&values, lag)),
            has_only_specks: differing <= MOST_SPECKS,
        })
    }
}

/// It comes from the difference of two differences, in which slopes and straight edges cancel.
fn variance_at_lag(values: &[f64], lag: usize) -> f64 {
    let mut sum = 0.0;
    for y in 0..SIDE - lag {
        for x in 0..SIDE - lag {
            let upper = values[y * SIDE + x + lag] - values[y * SIDE + x];
            let lower = values[(y + lag) * SIDE + x + lag] - values[(y + lag) * SIDE + x];
            sum += (lower - upper).powi(2);
        }
    }
    sum / (4 * (SIDE - lag).pow(2)) as f64
}

/// The squares are sorted by level. Groups get smaller towards the top, where a dark image has few squares.
fn groups_of(squares: &[Square]) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut rest = squares;
    while !rest.is_empty() {
        let mut count = (squares.len() / GROUPS).min(rest.len() / 2).max(LEAST_SQUARES_IN_A_GROUP);
        if rest.len() < count + LEAST_SQUARES_IN_A_GROUP {
            count = rest.len();
        }
        let (own, later) = rest.split_at(count);
        let variance = quantile(own.iter().map(|square| square.variances[0]).collect(), 0.5);
        groups.push(Group { level: own[count / 2].level, variance, count });
        rest = later;
    }
    groups.retain(|group| group.variance > 0.0);
    groups
}

/// Least squares of relative errors, repeated so that groups far from the line lose their say.
fn fit_line(groups: &[Group]) -> Option<NoiseModel> {
    const ROUNDS: usize = 6;
    /// A group whose variance is off by this logarithm has half the weight.
    const TOLERATED_MISFIT: f64 = 0.3;

    let darkest = groups.first()?;
    let even = NoiseModel::even(quantile(groups.iter().map(|group| group.variance).collect(), 0.5).sqrt());
    let mut line = even;
    let mut expected: Vec<f64> = groups.iter().map(|group| group.variance).collect();
    for _ in 0..ROUNDS {
        let mut total = 0.0;
        let mut level_sum = 0.0;
        let mut variance_sum = 0.0;
        let mut square_sum = 0.0;
        let mut product_sum = 0.0;
        for (group, expected) in groups.iter().zip(&expected) {
            let misfit = (group.variance / expected).ln() / TOLERATED_MISFIT;
            let weight = (group.count as f64).sqrt() * (darkest.variance / expected).powi(2) / (1.0 + misfit * misfit);
            let level = group.level - darkest.level;
            total += weight;
            level_sum += weight * level;
            variance_sum += weight * group.variance;
            square_sum += weight * level * level;
            product_sum += weight * level * group.variance;
        }
        let gain = (total * product_sum - level_sum * variance_sum) / (total * square_sum - level_sum * level_sum);
        if !gain.is_finite() || gain <= 0.0 {
            return Some(even);
        }
        let variance = ((variance_sum - gain * level_sum) / total).max(darkest.variance / 2.0);
        line = NoiseModel { base: darkest.level, deviation: variance.sqrt(), gain, ..even };
        expected = groups.iter().map(|group| line.deviation_at(group.level).powi(2)).collect();
    }
    Some(if expected[expected.len() - 1] > LEAST_GROWTH * expected[0] { line } else { even })
}

/// What the line's variances must be multiplied by. The calmest squares tell, since texture only adds to a variance.
fn correction(squares: &[Square], line: &NoiseModel) -> f64 {
    /// Texture grows from lag to lag by about the same factor. Shared noise grows by this much more at first.
    const LEVELLING_OFF: f64 = 1.15;

    let [near, middle, far] = std::array::from_fn(|lag| {
        let share = |square: &Square| square.variances[lag] / line.deviation_at(square.level).powi(2);
        quantile(squares.iter().map(share).collect(), 0.25) / LOWER_QUARTILES[lag]
    });
    let is_shared = near > 0.0 && middle / near > LEVELLING_OFF * (far / middle).max(1.0);
    if is_shared { far.max(near) } else { near }
}
