//! A point of the template, and what a frame has where that should lie.

use super::Motion;
use super::detail::Point;
use super::grid::Grid;
use super::matrix::Vector;

pub struct Pair<'a> {
    pub point: &'a Point,
    pub tile: usize,
    /// Of the point, in half diagonals of the page.
    pub place: [f64; 2],
    /// What the gain in the middle of the page multiplies, what its two slopes do, and what a change of blur does.
    pub terms: Vector<4>,
    pub value: f64,
    /// Along the template's axes.
    pub slopes: [f64; 2],
    /// What the template's point does not explain of the value.
    pub difference: f64,
    /// Its weight before the differences are known.
    pub say: f64,
    pub weight: f64,
}

/// Tile after tile. `says` has one for each point of them all, and `radius` is half the page's diagonal.
pub fn pair_up<'a>(
    tiles: &'a [Vec<Point>],
    says: &[f64],
    details: &[Grid],
    motion: Motion,
    radius: f64,
) -> Vec<Pair<'a>> {
    let mover = motion.mover();
    let turn_back = Motion::turn(-motion.radians).mover();
    let per_radius = 1.0 / radius;
    let mut pairs = Vec::with_capacity(says.len());
    let mut says = says.iter();
    for (tile, (points, detail)) in tiles.iter().zip(details).enumerate() {
        for (point, &say) in points.iter().zip(&mut says).filter(|(_, say)| **say > 0.0) {
            let Some((value, slopes)) = detail.sample(mover(point.place)) else { continue };
            let place = point.place.map(|coordinate| coordinate * per_radius);
            let sloping = |axis: usize| place[axis] * point.value + f64::from(point.leans[axis]) * per_radius;
            let terms = [point.value, sloping(0), sloping(1), f64::from(point.laplacian)];
            let slopes = turn_back(slopes);
            pairs.push(Pair { point, tile, place, terms, value, slopes, difference: 0.0, say, weight: say });
        }
    }
    pairs
}
