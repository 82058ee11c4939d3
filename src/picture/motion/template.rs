use serde::{Deserialize, Serialize};

use super::background;
use super::detail::{Point, are_mostly_lines, telling_points};
use super::fit::{Assumptions, Fit, refine, typical_distance};
use super::frame::Frame;
use super::grid::Grid;
use super::overview::overview;
use super::search::{Finding, Search};
use super::{Motion, MotionModel};

/// A smaller frame is all edge.
const LEAST_SIDE: usize = 16;
/// A frame that is less certain than this, in pixels, is not placed.
const MOST_ERROR: f64 = 1.0;
/// One bright star fits at any angle, and the noise around it can seem to settle the angle about so well.
const MOST_ERROR_WITH_A_TURN: f64 = 0.5;
/// A coarse level has errors that its scatter does not show, so it prevails only over one that is so many times worse.
const MISTRUST_OF_COARSE_LEVELS: f64 = 1.4;
/// It also has at least this error, in its steps.
const LEAST_ERROR: f64 = 0.01;

/// A fit is a better start than the search's match if its error is below so many steps of the searched level.
const MOST_ERROR_OF_A_START: f64 = 0.25;
/// Vignetting seems to move a broad, soft object. The background tells by how much, but only to within about half, since
/// some of it may be the camera's offset. So a frame is not placed if that is more than this, in pixels.
const MOST_OWED_TO_SHADING: f64 = 0.15;
/// Lines have a say if they leave at most this share of the error, and move the frame by at most so many such errors.
const MOST_ERROR_WITH_LINES: f64 = 0.8;
const MOST_MOVE_BY_LINES: f64 = 4.0;

/// What is kept of a frame in order to find it in others.
pub struct Template {
    model: MotionModel,
    /// The finest first.
    searches: Vec<Search>,
    /// For each level, the points of each tile.
    points: Vec<Vec<Vec<Point>>>,
    /// Of the level that is searched first.
    values: Grid,
    coarsest_values: Grid,
    has_lines: bool,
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
        let mut template = Self {
            model,
            searches: Vec::new(),
            points: Vec::new(),
            values: frame.values(searched),
            coarsest_values: frame.coarsest_values(),
            has_lines: false,
        };
        if frame.size_of(searched).width.min(frame.size_of(searched).height) < LEAST_SIDE {
            return template;
        }
        let overviews: Vec<_> = (searched..frame.level_count()).map(|level| overview(frame, level)).collect();
        template.points = (0..frame.level_count()).map(|level| telling_points(frame, level, &overviews[0])).collect();
        template.has_lines = are_mostly_lines(&template.points[0]);
        template.searches = (searched..).zip(overviews).map(|(level, grid)| Search::new(level, grid, model)).collect();
        template
    }

    /// Where its scene lies in a frame of the same size. None if that would be a guess.
    pub fn find_in(&self, frame: &Frame) -> Option<Match> {
        let Finding { motion: rough, level: searched, .. } = self.search(frame)?;
        let shading = background::shading(&self.coarsest_values, &frame.coarsest_values(), rough).unwrap_or_default();
        let fit = |uses_lines: bool| {
            self.best_fit(frame, searched, rough, Assumptions { model: self.model, uses_lines, shading })
        };
        // A line may be the rim of the sun, or a satellite's trail that happens to lie along another.
        let without_lines = fit(false);
        let with_lines = self.has_lines.then(|| fit(true)).flatten();
        let with_lines = with_lines.filter(|with| without_lines.is_none_or(|without| sharpens(with, &without, frame)));
        let Fit { motion, error, owed_to_shading } = with_lines.or(without_lines)?;

        let most_error = if self.model == MotionModel::Rigid { MOST_ERROR_WITH_A_TURN } else { MOST_ERROR };
        let is_sure = error < most_error && owed_to_shading < MOST_OWED_TO_SHADING;
        let rise = || background::rise(&self.values, &frame.values(frame.searched_level()), motion);
        is_sure.then(|| Match { motion, error: error.hypot(owed_to_shading / 2.0), rise: rise() })
    }

    /// The finest search that is convincing.
    fn search(&self, frame: &Frame) -> Option<Finding> {
        let mut finest = None;
        for search in &self.searches {
            let Some(found) = search.find_in(frame) else { continue };
            let finest = finest.get_or_insert(found);
            if found.is_convincing {
                // On a coarse level the stars are gone, and two trails that cross can be turned onto another two.
                let may_be_trails = self.has_lines && self.model == MotionModel::Rigid;
                let is_misled = may_be_trails && search.tells_apart(found.motion, finest.motion);
                return (!is_misled).then_some(found);
            }
        }
        None
    }

    /// Refines the match from the level that it was found on down to the finest. The coarser ones come last, since
    /// they mix stars up with what is near them, and are needed only for a smooth scene.
    fn best_fit(&self, frame: &Frame, searched: usize, rough: Motion, assumed: Assumptions) -> Option<Fit> {
        let step_of = |level: usize| f64::from(1 << level);
        let mut best: Option<(Fit, f64)> = None;
        for level in (0..=searched).rev().chain(searched + 1..self.points.len()) {
            let doubt = |error: f64| error.hypot(LEAST_ERROR * step_of(level));
            let mistrust = if level > searched { MISTRUST_OF_COARSE_LEVELS } else { 1.0 / MISTRUST_OF_COARSE_LEVELS };
            let prevails = |error: f64| best.is_none_or(|(_, of_best)| mistrust * doubt(error) < of_best);
            if !prevails(0.0) {
                continue;
            }
            let start = match best {
                Some((fit, _)) if fit.error < MOST_ERROR_OF_A_START * step_of(searched) => fit.motion,
                _ => rough,
            };
            if let Some(fit) = refine(&self.points[level], frame, level, start, assumed)
                && prevails(fit.error)
            {
                best = Some((fit, doubt(fit.error)));
            }
        }
        best.map(|(fit, _)| fit)
    }
}

/// Whether a fit with lines tells more exactly what the one without them does.
fn sharpens(with: &Fit, without: &Fit, frame: &Frame) -> bool {
    let [across, down] = [0, 1].map(|axis| with.motion.shift[axis] - without.motion.shift[axis]);
    let turn = 2.0 * ((with.motion.radians - without.motion.radians) / 2.0).sin() * frame.half_diagonal();
    let distance = typical_distance([across, down, turn].map(|part| part * part));
    with.error < MOST_ERROR_WITH_LINES * without.error && distance < MOST_MOVE_BY_LINES * without.error
}
