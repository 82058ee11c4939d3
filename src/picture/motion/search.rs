//! Tries all shifts of a small copy of a frame, and takes the best only if chance cannot explain it and it has no rival.

use std::f64::consts::PI;
use std::iter;

use rustfft::num_complex::Complex32;

use super::angles::{Rings, summit};
use super::fourier::Fourier;
use super::frame::Frame;
use super::grid::Grid;
use super::overview::{OUTSTANDING, overview};
use super::star_pairs::StarPairs;
use super::{Motion, MotionModel};

/// Of those that the spectra propose, and again of those that pairs of stars do.
const ANGLES_TO_TRY: usize = 4;
/// Matches are the same one if they differ by less than this angle, and by less than so many of the grid's steps.
const SAME_RADIANS: f64 = 0.1;
const SAME_STEPS: f64 = 4.0;

/// A match is so many times as strong as the root mean square of all shifts, unless its correlation is beyond doubt.
const LEAST_SIGNIFICANCE: f32 = 6.0;
const SURE_CORRELATION: f32 = 0.85;
/// It is so many times as strong as its rival, or it leaves so many times less unexplained.
const LEAST_LEAD: f32 = 1.3;
const LEAST_LEAD_IN_FIT: f32 = 2.0;
/// Such a lead needs no more proof, and no further angle is tried.
const SURE_LEAD: f32 = 2.5;
/// A smaller one is multiplied by the share that it matches of what stands out, since two stars of many can meet by chance.
const LEAST_LEAD_TIMES_SHARE: f32 = 1.05;

pub struct Search {
    level: usize,
    overview: Grid,
    fourier: Fourier,
    spectrum: Vec<Complex32>,
    /// Only where frames may turn.
    signs_of_turns: Option<(Rings, StarPairs)>,
}

#[derive(Clone, Copy)]
pub struct Finding {
    /// Good to about one step of the level.
    pub motion: Motion,
    pub level: usize,
    /// Whether no other match comes near it.
    pub is_convincing: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    motion: Motion,
    /// The sum of the products of both overviews.
    strength: f32,
    significance: f32,
    /// Over the part that both frames have.
    correlation: f32,
    matched_share: f32,
}

impl Search {
    pub fn new(level: usize, overview: Grid, model: MotionModel) -> Self {
        let fourier = Fourier::new(overview.size);
        let spectrum = fourier.spectrum(&overview);
        let signs_of_turns =
            (model == MotionModel::Rigid).then(|| (Rings::new(&spectrum, fourier.size), StarPairs::new(&overview)));
        Self { level, overview, fourier, spectrum, signs_of_turns }
    }

    /// None if chance can explain the best match.
    pub fn find_in(&self, frame: &Frame) -> Option<Finding> {
        let other = overview(frame, self.level);
        let spectrum = self.fourier.spectrum(&other);
        let mut candidates = self.best_shifts(&other, &spectrum, 0.0);
        if let Some((rings, pairs)) = &self.signs_of_turns {
            let turns = rings.likely_turns_to(&Rings::new(&spectrum, self.fourier.size), ANGLES_TO_TRY);
            let of_pairs = iter::once_with(|| pairs.likely_turns_to(&StarPairs::new(&other), ANGLES_TO_TRY)).flatten();
            for turn in turns.into_iter().chain(of_pairs).chain([0.0]) {
                for radians in [turn, turn - PI].into_iter().filter(|&radians| radians != 0.0) {
                    let turned = turned_back(&other, radians);
                    candidates.extend(self.best_shifts(&turned, &self.fourier.spectrum(&turned), radians));
                }
                if self.best_and_rival(&candidates).is_some_and(|(best, rival)| best.is_sure(rival)) {
                    break;
                }
            }
        }
        let (best, rival) = self.best_and_rival(&candidates)?;
        let is_convincing = best.is_convincing(rival);
        let finding = Finding { motion: best.motion, level: self.level, is_convincing };
        (is_convincing || best.significance > LEAST_SIGNIFICANCE).then_some(finding)
    }

    fn best_and_rival(&self, candidates: &[Candidate]) -> Option<(Candidate, Option<Candidate>)> {
        let by_strength = |first: &Candidate, second: &Candidate| first.strength.total_cmp(&second.strength);
        let best = candidates.iter().copied().max_by(by_strength)?;
        let differs = |other: &Candidate| self.tells_apart(other.motion, best.motion);
        Some((best, candidates.iter().copied().filter(differs).max_by(by_strength)))
    }

    /// Whether these are two matches, and not one.
    pub fn tells_apart(&self, first: Motion, second: Motion) -> bool {
        let [x, y] = [0, 1].map(|axis| first.shift[axis] - second.shift[axis]);
        let turn = (first.radians - second.radians + PI).rem_euclid(2.0 * PI) - PI;
        // At a slightly wrong angle, the best shift is the one that suits some part of the page.
        let leeway = turn.abs() * self.overview.origin[0].hypot(self.overview.origin[1]);
        turn.abs() > SAME_RADIANS || x.hypot(y) > SAME_STEPS * self.overview.step + leeway
    }

    /// The strongest few, for an overview that has been turned back by this angle.
    fn best_shifts(&self, other: &Grid, spectrum: &[Complex32], radians: f64) -> Vec<Candidate> {
        const COUNT: usize = 3;
        let sums = self.fourier.correlation(&self.spectrum, spectrum);
        let [width, height] = [self.fourier.size.width, self.fourier.size.height].map(|length| length as isize);
        let wrapped = |shift: isize, length: isize| if shift < 0 { shift + length } else { shift };
        let at = |x: isize, y: isize| sums[(wrapped(y, height) * width + wrapped(x, width)) as usize];
        let [reach_x, reach_y] = [other.size.width, other.size.height].map(|length| length as isize / 2 - 1);
        let mut peaks: Vec<(f32, [isize; 2])> = Vec::new();
        let mut squares = 0.0;
        for y in -reach_y..=reach_y {
            for x in -reach_x..=reach_x {
                let sum = at(x, y);
                squares += f64::from(sum * sum);
                let least = if peaks.len() == COUNT { peaks[COUNT - 1].0 } else { 0.0 };
                if sum > least && (-1..=1).all(|dy| (-1..=1).all(|dx| at(x + dx, y + dy) <= sum)) {
                    peaks.insert(peaks.partition_point(|peak| peak.0 >= sum), (sum, [x, y]));
                    peaks.truncate(COUNT);
                }
            }
        }
        let typical = (squares / ((2 * reach_x + 1) * (2 * reach_y + 1)) as f64).sqrt() as f32;
        let candidate = |(strength, [x, y]): (f32, [isize; 2])| {
            let across = x as f64 + summit([-1, 0, 1].map(|dx| at(x + dx, y)));
            let down = y as f64 + summit([-1, 0, 1].map(|dy| at(x, y + dy)));
            let shift = Motion { shift: [across * other.step, down * other.step], radians: 0.0 };
            let [all, outstanding] = self.energy_in_common(other, [x, y]);
            Candidate {
                motion: shift.followed_by(Motion::turn(radians)),
                strength,
                significance: strength / typical,
                correlation: strength / all,
                matched_share: strength / outstanding,
            }
        };
        peaks.into_iter().map(candidate).collect()
    }

    /// What the strength of a shift would be if everything matched, and if only all that stands out did.
    fn energy_in_common(&self, other: &Grid, [x, y]: [isize; 2]) -> [f32; 2] {
        let mut all = [0.0; 2];
        let mut outstanding = [0.0; 2];
        let start = |shift: isize| shift.max(0) as usize;
        for row in 0..other.size.height - y.unsigned_abs() {
            let own = &self.overview.row(row + start(-y))[start(-x)..];
            let others = &other.row(row + start(y))[start(x)..];
            for (&own, &other) in own.iter().zip(others).filter(|(own, other)| (*own + *other).is_finite()) {
                for (side, value) in [own, other].into_iter().enumerate() {
                    all[side] += value * value;
                    outstanding[side] += if value.abs() > OUTSTANDING { value * value } else { 0.0 };
                }
            }
        }
        [all, outstanding].map(|[own, other]| (own * other).sqrt())
    }
}

impl Candidate {
    fn is_convincing(&self, rival: Option<Self>) -> bool {
        // Even a perfect match leaves a little unexplained, since it is judged at whole steps.
        let unexplained = |candidate: &Self| (1.0 - candidate.correlation).max(0.02);
        let lead = self.lead_over(rival);
        let fits_better = rival.is_some_and(|rival| LEAST_LEAD_IN_FIT * unexplained(self) < unexplained(&rival));
        let leads = (lead > LEAST_LEAD || fits_better) && lead * self.matched_share > LEAST_LEAD_TIMES_SHARE;
        let is_no_chance = self.significance > LEAST_SIGNIFICANCE || self.correlation > SURE_CORRELATION;
        self.is_sure(rival) || leads && is_no_chance
    }

    fn is_sure(&self, rival: Option<Self>) -> bool {
        self.significance > LEAST_SIGNIFICANCE && self.lead_over(rival) > SURE_LEAD
    }

    fn lead_over(&self, rival: Option<Self>) -> f32 {
        rival.map_or(f32::INFINITY, |rival| self.strength / rival.strength)
    }
}

/// What the grid would be if its scene had not turned by this angle.
fn turned_back(grid: &Grid, radians: f64) -> Grid {
    let turn = Motion::turn(radians).mover();
    let mut values = Vec::with_capacity(grid.values.len());
    for y in 0..grid.size.height {
        let sample = |x: usize| grid.sample(turn(grid.place_of(x, y))).map_or(f32::NAN, |(value, _)| value as f32);
        values.extend((0..grid.size.width).map(sample));
    }
    Grid { values, ..*grid }
}
