//! Proposes the angles by which a frame of only a few stars may have turned, which its spectrum does not show well.
//! Two stars are as far apart in every frame, so each pair that has its like in the other frame votes for an angle.

use std::f64::consts::PI;

use super::grid::Grid;
use super::overview::OUTSTANDING;

const MOST_STARS: usize = 14;
/// These two are in steps of the grid.
const STAR_RADIUS: usize = 3;
const LEEWAY: f64 = 1.5;

/// From one star to another.
#[derive(Clone, Copy)]
struct Line {
    length: f64,
    radians: f64,
}

/// Between every two of an overview's strongest peaks.
pub struct StarPairs(Vec<Line>);

impl StarPairs {
    pub fn new(overview: &Grid) -> Self {
        let mut peaks = Vec::new();
        for y in STAR_RADIUS..overview.size.height - STAR_RADIUS {
            for x in STAR_RADIUS..overview.size.width - STAR_RADIUS {
                let own = overview.at(x, y);
                let mut around = (y - STAR_RADIUS..=y + STAR_RADIUS)
                    .flat_map(|y| &overview.row(y)[x - STAR_RADIUS..=x + STAR_RADIUS]);
                if own > OUTSTANDING && !around.any(|&other| other > own) {
                    peaks.push((own, x as f64, y as f64));
                }
            }
        }
        peaks.sort_by(|first, second| second.0.total_cmp(&first.0));
        peaks.truncate(MOST_STARS);
        let mut lines = Vec::new();
        for (index, (_, x, y)) in peaks.iter().enumerate() {
            for (_, other_x, other_y) in &peaks[..index] {
                let [across, down] = [x - other_x, y - other_y];
                lines.push(Line { length: across.hypot(down), radians: down.atan2(across) });
            }
        }
        Self(lines)
    }

    /// At most so many, the likeliest first. Each may as well be half a turn more.
    pub fn likely_turns_to(&self, other: &Self, count: usize) -> Vec<f64> {
        let mut votes = Vec::new();
        for own in &self.0 {
            for other in other.0.iter().filter(|other| (other.length - own.length).abs() < LEEWAY) {
                votes.push(Line { length: own.length, radians: (other.radians - own.radians).rem_euclid(PI) });
            }
        }
        let mut turns = Vec::new();
        while turns.len() < count {
            let backing = |radians: f64| votes.iter().filter(move |vote| vote.backs(radians));
            let Some(best) = votes.iter().map(|vote| vote.radians).max_by_key(|&radians| backing(radians).count())
            else {
                break;
            };
            // A longer line tells the angle better.
            let total: f64 = backing(best).map(|vote| vote.length).sum();
            turns.push(best + backing(best).map(|vote| vote.length * vote.past(best)).sum::<f64>() / total);
            votes.retain(|vote| !vote.backs(best));
        }
        turns
    }
}

impl Line {
    /// By how much its angle passes this one, where half a turn makes no difference.
    fn past(&self, radians: f64) -> f64 {
        (self.radians - radians + PI / 2.0).rem_euclid(PI) - PI / 2.0
    }

    fn backs(&self, radians: f64) -> bool {
        self.past(radians).abs() * self.length < LEEWAY
    }
}
