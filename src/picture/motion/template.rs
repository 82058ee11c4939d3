use serde::{Deserialize, Serialize};

use super::detail::{Point, telling_points};
use super::fit::refine;
use super::frame::Frame;
use super::grid::Grid;
use super::overview::overview;
use super::search::Search;
use super::{Motion, MotionModel};

/// A smaller frame is all edge.
const LEAST_SIDE: usize = 16;
/// A frame that is less certain than this, in pixels, is not placed.
const MOST_ERROR: f64 = 1.0;
/// One bright star fits at any angle, and the noise around it can seem to settle the angle about so well.
const MOST_ERROR_WITH_A_TURN: f64 = 0.5;
/// A coarse level has errors that its scatter does not show, so it prevails only over one that is so many times worse.
const MISTRUST_OF_COARSE_LEVELS: f64 = 2.0;
/// It also has at least this error, in its steps.
const LEAST_ERROR: f64 = 0.01;

/// The rise of the background is judged from about so many places.
const MOST_RISES: usize = 30_000;

/// What is kept of a frame in order to find it in others.
pub struct Template {
    model: MotionModel,
    /// The finest first.
    searches: Vec<Search>,
    /// For each level, the points of each tile.
    points: Vec<Vec<Vec<Point>>>,
    /// Of the level that is searched first.
    values: Grid,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub motion: Motion,
    /// The standard error of a typical place, in pixels.
    pub error: f64,
    /// How much brighter the background is.
    pub rise: f64,
}

impl Match {
    pub fn followed_by(self, next: Self) -> Self {
        Self {
            motion: self.motion.followed_by(next.motion),
            error: self.error.hypot(next.error),
            rise: self.rise + next.rise,
        }
    }
}

impl Template {
    pub fn new(frame: &Frame, model: MotionModel) -> Self {
        let searched = frame.searched_level();
        let mut template = Self { model, searches: Vec::new(), points: Vec::new(), values: frame.values(searched) };
        if frame.size_of(searched).width.min(frame.size_of(searched).height) < LEAST_SIDE {
            return template;
        }
        let overviews: Vec<_> = (searched..frame.level_count()).map(|level| overview(frame, level)).collect();
        template.points = (0..frame.level_count()).map(|level| telling_points(frame, level, &overviews[0])).collect();
        template.searches = (searched..).zip(overviews).map(|(level, grid)| Search::new(level, grid, model)).collect();
        template
    }

    /// Where its scene lies in a frame of the same size. None if that would be a guess.
    pub fn find_in(&self, frame: &Frame) -> Option<Match> {
        let rough = self.searches.iter().find_map(|search| search.find_in(frame))?;
        let mut best: Option<(Match, f64)> = None;
        for (level, tiles) in self.points.iter().enumerate().rev() {
            let start = best.map_or(rough, |(best, _)| best.motion);
            let Some(found) = refine(tiles, frame, level, start, self.model) else { continue };
            let doubt = found.error.hypot(LEAST_ERROR * f64::from(1 << level));
            if best.is_none_or(|(_, coarser)| doubt < MISTRUST_OF_COARSE_LEVELS * coarser) {
                best = Some((found, doubt));
            }
        }
        let most_error = if self.model == MotionModel::Rigid { MOST_ERROR_WITH_A_TURN } else { MOST_ERROR };
        let (found, _) = best.filter(|(found, _)| found.error < most_error)?;
        Some(Match { rise: self.rise_in(frame, found.motion), ..found })
    }

    /// The mean of the middle half of the differences. Unlike their median, it is not held to whole counts.
    fn rise_in(&self, frame: &Frame, motion: Motion) -> f64 {
        let others = frame.values(frame.searched_level());
        let mover = motion.mover();
        let width = self.values.size.width;
        let mut rises = Vec::new();
        for (index, own) in
            self.values.values.iter().enumerate().step_by(self.values.size.area().div_ceil(MOST_RISES) | 1)
        {
            let other = others.nearest(mover(self.values.place_of(index % width, index / width)));
            rises.extend(other.map(|other| other - own).filter(|rise| rise.is_finite()));
        }
        rises.sort_unstable_by(f32::total_cmp);
        let middle = &rises[rises.len() / 4..rises.len() - rises.len() / 4];
        middle.iter().copied().map(f64::from).sum::<f64>() / middle.len().max(1) as f64
    }
}
