//! Refines a motion on one level, by least squares that give little weight to what has changed.
//!
//! The frame is taken to be the template times a gain that may slope across the page, which covers fading and vignetting.

use super::detail::Point;
use super::frame::Frame;
use super::grid::{Grid, STEEPNESS_MARGIN, Window};
use super::{Match, Motion, MotionModel, quantile};
use crate::picture::Size;

const MOST_ROUNDS: usize = 12;
/// These three are in steps of the level.
const LONGEST_STRIDE: f64 = 0.7;
const SETTLED_STRIDE: f64 = 0.003;
const LEAST_POINTS: usize = 20;
/// A difference has little weight beyond so many times what noise and half a step of misplacement would give.
const OUTLIER_DEVIATIONS: f64 = 4.0;
/// A point counts in full if it is at most so many times steeper or flatter in the frame than the gain explains.
const MOST_CHANGE_OF_STEEPNESS: f64 = 4.0;
/// About so many neighbouring points share their noise, since detail is blurred.
const POINTS_WITH_ONE_NOISE: f64 = 8.0;
/// It holds back the gain's slope where the points are too close together to show it.
const STIFFNESS_OF_GAIN: f64 = 1e-3;

type Vector = [f64; 3];
type Matrix = [Vector; 3];

/// A point of the template, and what the frame has where it should lie.
struct Pair<'a> {
    point: &'a Point,
    /// Of the point, in half diagonals of the page.
    place: [f64; 2],
    value: f64,
    /// Along the template's axes.
    slopes: [f64; 2],
    /// What the template's point does not explain of the value.
    difference: f64,
    weight: f64,
}

/// It leaves the rise at 0. None if the level has too little in common with the template to settle on a motion.
pub fn refine(tiles: &[Vec<Point>], frame: &Frame, level: usize, start: Motion, model: MotionModel) -> Option<Match> {
    let step = f64::from(1 << level);
    let radius = frame.origin_of(0)[0].hypot(frame.origin_of(0)[1]);
    let details: Vec<Grid> =
        tiles.iter().map(|points| frame.detail(level, window(points, frame, level, start))).collect();
    let weights = weights_in_common(tiles, &details, start);
    let mut motion = start;
    for _ in 0..MOST_ROUNDS {
        let mut pairs = pair_up(tiles, &weights, &details, motion, radius);
        if pairs.len() < LEAST_POINTS {
            return None;
        }
        // The first gain is found with the outliers, and serves to find them.
        let gain = explain_by_gain(&mut pairs)?;
        discount_outliers(&mut pairs, gain);
        explain_by_gain(&mut pairs)?;

        let (stride, error) = newton_stride(&pairs, model)?;
        let length = dot(stride, stride).sqrt();
        let [x, y, turn] = stride.map(|part| part * step * (LONGEST_STRIDE / length).min(1.0));
        motion = Motion { shift: [x, y], radians: turn / radius }.followed_by(motion);
        if length < SETTLED_STRIDE.max(error / 4.0) {
            return Some(Match { motion, error: error * step, rise: 0.0 });
        }
    }
    None
}

/// The part of a level in which these points are looked for. Its margin also lets them move by a few steps.
fn window(points: &[Point], frame: &Frame, level: usize, motion: Motion) -> Window {
    let mover = motion.mover();
    let origin = frame.origin_of(level);
    let mut first = [isize::MAX; 2];
    let mut last = [isize::MIN; 2];
    for place in points.iter().map(|point| mover(point.place)) {
        for axis in 0..2 {
            let index = ((place[axis] - origin[axis]) / f64::from(1 << level)) as isize;
            first[axis] = first[axis].min(index);
            last[axis] = last[axis].max(index);
        }
    }
    let [width, height] = [0, 1].map(|axis| first[axis].abs_diff(last[axis]) + 1);
    Window { corner: first, size: Size::new(width, height) }.grown(STEEPNESS_MARGIN + 1)
}

/// For the points of all tiles in turn: their weights, lowered for what only one of the two frames has.
fn weights_in_common(tiles: &[Vec<Point>], details: &[Grid], motion: Motion) -> Vec<f64> {
    let mover = motion.mover();
    // For each point, how many times steeper the frame is there, and how much shows that both have the same thing.
    let mut ratios = Vec::new();
    for (points, detail) in tiles.iter().zip(details) {
        let steepness = detail.steepness();
        for point in points {
            let place = mover(point.place);
            let ratio = steepness.nearest(place).unwrap_or(0.0) / point.steepness;
            let product = point.value * f64::from(detail.nearest(place).unwrap_or(0.0));
            ratios.push((f64::from(ratio), f64::from(point.weight) * product.max(0.0).min(point.value * point.value)));
        }
    }
    let typical = weighted_median(ratios.clone());
    let weight = |(point, (ratio, _)): (&Point, (f64, f64))| {
        let likeness = ratio.min(typical) / ratio.max(typical).max(f64::MIN_POSITIVE);
        f64::from(point.weight) * (MOST_CHANGE_OF_STEEPNESS * likeness).min(1.0).powi(2)
    };
    tiles.iter().flatten().zip(ratios).map(weight).collect()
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

fn pair_up<'a>(
    tiles: &'a [Vec<Point>],
    weights: &[f64],
    details: &[Grid],
    motion: Motion,
    radius: f64,
) -> Vec<Pair<'a>> {
    let mover = motion.mover();
    let turn_back = Motion::turn(-motion.radians).mover();
    let mut pairs = Vec::with_capacity(weights.len());
    let mut weights = weights.iter();
    for (points, detail) in tiles.iter().zip(details) {
        for (point, &weight) in points.iter().zip(&mut weights) {
            if let Some((value, slopes)) = detail.sample(mover(point.place)) {
                let place = point.place.map(|coordinate| coordinate / radius);
                pairs.push(Pair { point, place, value, slopes: turn_back(slopes), difference: 0.0, weight });
            }
        }
    }
    pairs
}

/// Sets the differences, and returns the gain in the middle of the points.
fn explain_by_gain(pairs: &mut [Pair]) -> Option<f64> {
    let terms = |pair: &Pair| [1.0, pair.place[0], pair.place[1]].map(|factor| factor * pair.point.value);
    let mut matrix = Matrix::default();
    let mut sums = Vector::default();
    for pair in pairs.iter() {
        add_product(&mut matrix, terms(pair), terms(pair), pair.weight);
        add_scaled(&mut sums, terms(pair), pair.weight * pair.value);
    }
    let typical = sums[0] / matrix[0][0];
    matrix[1][1] += STIFFNESS_OF_GAIN * matrix[0][0];
    matrix[2][2] += STIFFNESS_OF_GAIN * matrix[0][0];
    let gain = inverse(matrix)?.map(|row| dot(row, sums));
    for pair in pairs {
        pair.difference = pair.value - dot(gain, terms(pair));
    }
    (typical > 0.0).then_some(typical)
}

fn discount_outliers(pairs: &mut [Pair], gain: f64) {
    let mut magnitudes: Vec<f32> = pairs.iter().map(|pair| pair.difference.abs() as f32).collect();
    let noise = 1.5 * f64::from(quantile(&mut magnitudes, 0.5));
    for pair in pairs {
        let variance = noise * noise + 0.25 * gain * gain * f64::from(pair.point.steepness);
        pair.weight /= (1.0 + pair.difference.powi(2) / (OUTLIER_DEVIATIONS.powi(2) * variance)).powi(2);
    }
}

/// The shift and the turn that leave the differences unrelated to the template's slopes, and the standard error of that.
///
/// The template's slopes are multiplied by the frame's and never by themselves, so noise does not pass for detail.
fn newton_stride(pairs: &[Pair], model: MotionModel) -> Option<(Vector, f64)> {
    let may_turn = f64::from(model == MotionModel::Rigid);
    let mut matrix = Matrix::default();
    let mut sums = Vector::default();
    let mut scatter = Matrix::default();
    for pair in pairs {
        let [x, y] = pair.place;
        let changes = |[across, down]: [f64; 2]| [across, down, may_turn * (x * down - y * across)];
        let own = changes(pair.point.slopes);
        add_product(&mut matrix, own, changes(pair.slopes), pair.weight);
        add_scaled(&mut sums, own, -pair.weight * pair.difference);
        add_product(&mut scatter, own, own, (pair.weight * pair.difference).powi(2));
    }
    matrix[2][2] += (1.0 - may_turn) * matrix[0][0];
    let inverse = inverse(matrix)?;
    let variances = inverse.map(|row| POINTS_WITH_ONE_NOISE * dot(row, scatter.map(|line| dot(line, row))));
    // A typical place is about 0.6 half diagonals from the middle.
    let error = (variances[0] + variances[1] + variances[2] / 3.0).sqrt();
    Some((inverse.map(|row| dot(row, sums)), error))
}

fn dot(first: Vector, second: Vector) -> f64 {
    first[0] * second[0] + first[1] * second[1] + first[2] * second[2]
}

fn add_scaled(sums: &mut Vector, terms: Vector, factor: f64) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

fn add_product(matrix: &mut Matrix, column: Vector, row: Vector, factor: f64) {
    for (sums, term) in matrix.iter_mut().zip(column) {
        add_scaled(sums, row, factor * term);
    }
}

/// None unless its leading minors are positive, as they are near a best fit.
fn inverse(matrix: Matrix) -> Option<Matrix> {
    let cofactor = |row: usize, column: usize| {
        let at = |down: usize, across: usize| matrix[(row + down) % 3][(column + across) % 3];
        at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
    };
    let determinant = dot(matrix[0], [0, 1, 2].map(|column| cofactor(0, column)));
    let is_positive = matrix[0][0] > 0.0 && cofactor(2, 2) > 0.0 && determinant > 0.0;
    is_positive.then(|| [0, 1, 2].map(|row| [0, 1, 2].map(|column| cofactor(column, row) / determinant)))
}
