//! Refines a motion on one level, by least squares that give little weight to what has changed.

use super::detail::Point;
use super::frame::Frame;
use super::gain::Gain;
use super::grid::{Grid, STEEPNESS_MARGIN, Window};
use super::matrix::{Matrix, Vector, add_product, add_scaled, dot, inverse, times};
use super::pair::{Pair, pair_up};
use super::weights::{says, weigh};
use super::{Motion, MotionModel};
use crate::picture::Size;

const MOST_ROUNDS: usize = 12;
/// These two are in steps of the level.
const LONGEST_STRIDE: f64 = 0.7;
const SETTLED_STRIDE: f64 = 0.003;
const LEAST_POINTS: usize = 20;
/// About so many neighbouring points share their noise, since detail is blurred.
const POINTS_WITH_ONE_NOISE: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct Assumptions {
    pub model: MotionModel,
    /// Whether lines and edges are taken for a part of the scene.
    pub uses_lines: bool,
    /// As `background::shading` gives it.
    pub shading: [f64; 2],
}

/// Its distances are those of a typical place, in pixels.
#[derive(Clone, Copy)]
pub struct Fit {
    pub motion: Motion,
    /// The standard error.
    pub error: f64,
    /// How far from there the frame would have been placed without the shading of the background.
    pub owed_to_shading: f64,
}

/// In steps of the level.
struct Stride {
    /// The shift, and how far the turn takes a corner.
    parts: Vector,
    error: f64,
    owed_to_shading: f64,
}

/// None if the level has too little in common with the template to settle on a motion.
pub fn refine(tiles: &[Vec<Point>], frame: &Frame, level: usize, start: Motion, assumed: Assumptions) -> Option<Fit> {
    let step = f64::from(1 << level);
    let radius = frame.half_diagonal();
    let shading = assumed.shading.map(|slope| slope * radius);
    let details: Vec<Grid> =
        tiles.iter().map(|points| frame.detail(level, window(points, frame, level, start))).collect();
    let says = says(tiles, &details, start, assumed.uses_lines);
    let mut motion = start;
    let mut last_gain = None;
    for _ in 0..MOST_ROUNDS {
        let mut pairs = pair_up(tiles, &says, &details, motion, radius);
        if pairs.len() < LEAST_POINTS {
            return None;
        }
        // The very first gain is found with the outliers, and only serves to find them.
        let gain = last_gain.or_else(|| next_gain(&Gain::fit(&pairs, shading)?, &mut pairs, shading))?;
        let gain = next_gain(&gain, &mut pairs, shading)?;
        gain.set_differences(&mut pairs);

        let Stride { parts, error, owed_to_shading } = newton_stride(&pairs, &gain, assumed.model)?;
        let length = dot(parts, parts).sqrt();
        let [x, y, turn] = parts.map(|part| part * step * (LONGEST_STRIDE / length).min(1.0));
        motion = Motion { shift: [x, y], radians: turn / radius }.followed_by(motion);
        if length < SETTLED_STRIDE.max(error / 4.0) {
            return Some(Fit { motion, error: error * step, owed_to_shading: owed_to_shading * step });
        }
        last_gain = Some(gain);
    }
    None
}

/// Weighs the pairs by what one gain leaves unexplained, and fits a better one.
fn next_gain(gain: &Gain, pairs: &mut [Pair], shading: [f64; 2]) -> Option<Gain> {
    gain.set_differences(pairs);
    weigh(pairs, gain.typical);
    Gain::fit(pairs, shading)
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

/// The shift and the turn that leave the differences unrelated to the template's slopes, and the standard error of that.
///
/// The template's slopes are multiplied by the frame's and never by themselves, so noise does not pass for detail.
fn newton_stride(pairs: &[Pair], gain: &Gain, model: MotionModel) -> Option<Stride> {
    let may_turn = f64::from(model == MotionModel::Rigid);
    let changes = |pair: &Pair, [across, down]: [f64; 2]| {
        [across, down, may_turn * (pair.place[0] * down - pair.place[1] * across)]
    };
    // A sloping gain can pass for a shift. Only the part of each change that it cannot imitate tells the motion.
    let mut imitation = Matrix::<3, 4>::default();
    for pair in pairs {
        add_product(&mut imitation, changes(pair, pair.point.slopes), pair.terms, pair.weight);
    }
    let imitation = imitation.map(|row| times(&gain.inverse, row));
    let mut matrix = Matrix::<3>::default();
    let mut sums = Vector::<3>::default();
    let mut scatter = Matrix::<3>::default();
    for pair in pairs {
        let mut own = changes(pair, pair.point.slopes);
        add_scaled(&mut sums, own, -pair.weight * pair.difference);
        add_scaled(&mut own, times(&imitation, pair.terms), -1.0);
        add_product(&mut matrix, own, changes(pair, pair.slopes), pair.weight);
        add_product(&mut scatter, own, own, (pair.weight * pair.difference).powi(2));
    }
    matrix[2][2] += (1.0 - may_turn) * matrix[0][0];
    let inverse = inverse(matrix)?;
    let variances = inverse.map(|row| POINTS_WITH_ONE_NOISE * dot(row, times(&scatter, row)));
    let of_shading = times(&inverse, times(&imitation, gain.pull));
    Some(Stride {
        parts: times(&inverse, sums),
        error: typical_distance(variances),
        owed_to_shading: typical_distance(of_shading.map(|part| part * part)),
    })
}

/// From the squares of a shift, and of how far a turn takes a corner. A typical place is 0.6 times as far out as that.
pub fn typical_distance([across, down, turn]: Vector) -> f64 {
    (across + down + turn / 3.0).sqrt()
}
