//! The points of a frame that tell the most about where it lies: those on the slopes of its stars, edges and texture.

use super::frame::Frame;
use super::grid::{Grid, STEEPNESS_MARGIN, STEEPNESS_SIGMA, Window, lean};
use super::slopes::Slopes;
use crate::picture::{Size, quantile};

pub const TILE_SIDE: usize = 48;
/// The best tile is taken from each of so many parts of the page along each side, and as many again from anywhere.
const PARTS_ALONG_A_SIDE: usize = 6;
const MOST_POINTS: usize = 16_000;
/// A point counts if it is twice as steep as this share of all, which are taken for noise.
const SHARE_OF_NOISE: f64 = 0.25;
/// Beyond so many times that, a point gains no more say, since what changes in a bright object is more than its noise.
const FULL_SAY: f32 = 1000.0;
/// A point is on a line if it is less round than the first, and is not if it is rounder than the second.
const LINE: f32 = 0.05;
const NO_LINE: f32 = 0.2;

pub struct Point {
    pub place: [f64; 2],
    /// Its column and row.
    pub in_tile: [u8; 2],
    pub value: f64,
    /// For each step of its level, to the right and down.
    pub slopes: [f64; 2],
    /// What the value gains where the light grows by a share of 1 for each pixel, to the right and down.
    pub leans: [f32; 2],
    pub laplacian: f32,
    /// What is left of its weight where lines have no say.
    pub share_off_lines: f32,
    /// The mean square of the slopes around it.
    pub steepness: f32,
    pub weight: f32,
}

/// The points of each tile that has any. `overview` tells where to look.
pub fn telling_points(frame: &Frame, level: usize, overview: &Grid) -> Vec<Vec<Point>> {
    let mut tiles: Vec<Vec<Point>> =
        best_tiles(frame, level, overview).into_iter().map(|tile| points_of(frame, level, tile)).collect();
    let all: Vec<f32> = tiles.iter().flatten().map(|point| point.steepness).collect();
    if all.is_empty() {
        return Vec::new();
    }
    let share_left_out = 1.0 - (MOST_POINTS as f64 / all.len() as f64).min(1.0);
    let least = (2.0 * quantile(all.clone(), SHARE_OF_NOISE))
        .max(quantile(all.clone(), share_left_out))
        // This is for an image with no noise.
        .max(1e-4 * quantile(all.clone(), 0.999));
    for points in &mut tiles {
        points.retain(|point| point.steepness > least);
        for point in points.iter_mut() {
            point.weight = (1.0 - least / point.steepness) / (1.0 + point.steepness / (FULL_SAY * least));
        }
        points.shrink_to_fit();
    }
    tiles.retain(|points| !points.is_empty());
    tiles
}

/// Whether lines and edges hold most of what these points tell.
pub fn are_mostly_lines(tiles: &[Vec<Point>]) -> bool {
    let told = |point: &Point| point.weight * point.steepness * (point.share_off_lines - 0.5);
    tiles.iter().flatten().map(told).sum::<f32>() < 0.0
}

fn best_tiles(frame: &Frame, level: usize, overview: &Grid) -> Vec<Window> {
    let size = frame.size_of(level);
    let step = f64::from(1 << level);
    let mut scored = Vec::new();
    for top in (0..size.height).step_by(TILE_SIDE) {
        for left in (0..size.width).step_by(TILE_SIDE) {
            // A star at the edge of a tile counts for both sides, so that it is taken whole.
            let covered = |axis: usize, start: usize, length: usize| {
                let [first, last] = [start as f64 - 4.0, (start + TILE_SIDE) as f64 + 4.0]
                    .map(|index| (frame.origin_of(level)[axis] + step * index - overview.origin[axis]) / overview.step);
                (first.round() as usize).min(length)..(last.round() as usize + 1).min(length)
            };
            let columns = covered(0, left, overview.size.width);
            let values = covered(1, top, overview.size.height).flat_map(|y| &overview.row(y)[columns.clone()]);
            let score: f32 = values.filter(|value| value.is_finite()).map(|value| value * value).sum();
            let part = [left * PARTS_ALONG_A_SIDE / size.width, top * PARTS_ALONG_A_SIDE / size.height];
            scored.push((score, part, [left as isize, top as isize]));
        }
    }
    scored.sort_by(|first, second| second.0.total_cmp(&first.0));
    let mut is_served = [[false; PARTS_ALONG_A_SIDE]; PARTS_ALONG_A_SIDE];
    let mut from_anywhere = 0;
    let mut tiles = Vec::new();
    for (_, [across, down], corner) in scored {
        if is_served[down][across] {
            if from_anywhere == PARTS_ALONG_A_SIDE * PARTS_ALONG_A_SIDE {
                continue;
            }
            from_anywhere += 1;
        }
        is_served[down][across] = true;
        tiles.push(Window { corner, size: Size::new(TILE_SIDE, TILE_SIDE) });
    }
    tiles
}

/// They have no weights yet.
fn points_of(frame: &Frame, level: usize, tile: Window) -> Vec<Point> {
    let (detail, background) = frame.around(level, tile.grown(STEEPNESS_MARGIN)).detail_and_background();
    let around = Slopes::new(&detail, STEEPNESS_SIGMA, STEEPNESS_MARGIN);
    let mut points = Vec::with_capacity(tile.size.area());
    for index in 0..tile.size.area() {
        let [x, y] = [index % TILE_SIDE, index / TILE_SIDE].map(|place| place + STEEPNESS_MARGIN);
        let slopes = detail.slopes_at(x, y);
        if (detail.at(x, y) + slopes[0] + slopes[1]).is_finite() {
            points.push(Point {
                place: detail.place_of(x, y),
                in_tile: [index % TILE_SIDE, index / TILE_SIDE].map(|place| place as u8),
                value: f64::from(detail.at(x, y)),
                slopes: slopes.map(f64::from),
                leans: [0, 1].map(|axis| detail.step as f32 * lean(slopes[axis], background.slopes_at(x, y)[axis])),
                laplacian: detail.laplacian_at(x, y),
                share_off_lines: ((around.roundness(index) - LINE) / (NO_LINE - LINE)).clamp(0.0, 1.0),
                steepness: around.steepness(index),
                weight: 0.0,
            });
        }
    }
    points
}
