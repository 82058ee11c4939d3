//! Judges a device by recomputing patches of its work with the reference.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::pipeline::{Pipeline, Stage, aligned};
use crate::control::Control;
use crate::opencl::{Failure, Reason};
use crate::picture::{Axis, Block, Extent, Patches, Plane, Region, SampleType, Size};
use crate::steps::Accuracy;

/// Of the largest magnitude that a step read, times its gain.
const FLOAT_TOLERANCE: f64 = 1e-4;
/// What f32 can lose over the longest sums. It passes half a count only at high gains or for huge float inputs.
const SUM_ERROR: f64 = 4e-6;

/// Checks are thorough while they have taken less than this, or less than this share of the time so far.
const FREE_TIME: Duration = Duration::from_millis(8);
const SHARE_OF_TIME: f64 = 0.02;
/// How many operations of the reference a row of a patch may take.
const THOROUGH_WORK: f64 = 1e5;
const THRIFTY_WORK: f64 = 2e4;
const WIDEST_PATCH: usize = 16;
/// A stage that reads so many pixels for one is slow to check however small the patch.
const FAR_REACH: usize = 1000;
/// Pixels on different pages are slower to gather.
const FAR_REACH_IN_PAGES: usize = 64;
const MOST_KNOWN_ANSWER_WORK: f64 = 3e6;

/// Chooses the patches for all the jobs of an engine, so that no two tiles have the same, and keeps their cost in bounds.
pub struct Checker {
    start: Instant,
    spent: Mutex<Duration>,
    random: Mutex<fastrand::Rng>,
}

impl Checker {
    pub fn new() -> Self {
        Self { start: Instant::now(), spent: Mutex::default(), random: Mutex::new(fastrand::Rng::with_seed(0)) }
    }

    pub fn add_time(&self, time: Duration) {
        *self.spent.lock().unwrap() += time;
    }

    /// True with this probability, or always if that is 1 or more.
    pub fn picks(&self, probability: f64) -> bool {
        self.random.lock().unwrap().f64() < probability
    }

    /// One by chance and one in the last corner. While there is time, another by chance and one in the first corner.
    pub fn patches(&self, stage: &Stage, tile: Region) -> Vec<Region> {
        let is_thorough = *self.spent.lock().unwrap() < FREE_TIME.max(self.start.elapsed().mul_f64(SHARE_OF_TIME));
        let one_pixel = tile.part(Extent::from_fn(|_| 1), |_| 0.5);
        let read = stage.operation.needs(0, one_pixel);
        let reads_far = read.pixel_count() > FAR_REACH || read.page_count() > FAR_REACH_IN_PAGES;
        let (count, rows) = match (is_thorough, reads_far) {
            (true, false) => (4, 3),
            (true, true) | (false, false) => (2, 1),
            (false, true) => (1, 1),
        };
        let work = if is_thorough { THOROUGH_WORK } else { THRIFTY_WORK };
        let width = ((work / stage.operation.work_per_pixel()) as usize).clamp(1, WIDEST_PATCH);
        let extent = Extent::of_page(Size::new(width, rows));
        let mut random = self.random.lock().unwrap();
        let mut by_chance = || tile.part(extent, |_| random.f64());
        let patches = [by_chance(), tile.part(extent, |_| 1.0), by_chance(), tile.part(extent, |_| 0.0)];
        patches[..count].into()
    }
}

/// Returns the largest error.
pub fn judge(stage: &Stage, output_type: SampleType, inputs: &[Patches], output: &Patches) -> Result<f64, Failure> {
    let operation = &stage.operation;
    let read = inputs.iter().map(Patches::largest_magnitude).fold(operation.largest_constant(), f64::max);
    // A device may flush values below the least normal float to zero.
    let flushed = f64::from(f32::MIN_POSITIVE);
    let tolerance = |expected: f64| match operation.accuracy() {
        Accuracy::Exact => flushed,
        Accuracy::Rounded { gain } if output_type.is_integer() => 1.0 + (SUM_ERROR * gain * read).floor(),
        Accuracy::Rounded { gain } => {
            FLOAT_TOLERANCE * expected.abs().max(gain * read) + flushed * gain.max(1.0) * operation.work_per_pixel()
        }
    };
    let inputs: Vec<&Patches> = inputs.iter().collect();
    let reference = stage.reference(&inputs, output.region(), &Control::default());
    let reference = reference.map_err(|error| Failure::for_want_of("a check", error))?;
    let mut largest_error: f64 = 0.0;
    for (page, patch) in output.iter() {
        let rect = patch.rect();
        for (index, (&got, &exact)) in patch.values().iter().zip(reference.page(page).values()).enumerate() {
            let expected = output_type.nearest(exact);
            let is_right =
                if expected.is_finite() { (got - expected).abs() <= tolerance(expected) } else { !got.is_finite() };
            if !is_right {
                let place = format!("x {}, y {}", rect.x + index % rect.width, rect.y + index / rect.width);
                let detail =
                    format!("gave {:?} at {place}, where {} should give {:?}", got as f32, stage.name, expected as f32);
                return Err(Failure::new(Reason::WrongResult, detail));
            }
            largest_error = largest_error.max((got - expected).abs());
        }
    }
    Ok(largest_error)
}

/// Kernels compute in f32, where an overflow would spread as NaN. The reference computes in f64.
pub fn fits_single_precision(stages: &[Stage], largest_input: f64) -> Result<(), Failure> {
    let mut magnitude = largest_input;
    for stage in stages {
        let Accuracy::Rounded { gain } = stage.operation.accuracy() else { continue };
        magnitude = magnitude.max(stage.operation.largest_constant());
        if magnitude * gain.max(stage.operation.growth()).max(1.0) > f64::from(f32::MAX) / 4.0 {
            let detail = format!("computes in f32, which {} could overflow on values of {magnitude:.1e}", stage.name);
            return Err(Failure::new(Reason::Capability, detail));
        }
        magnitude *= stage.operation.growth();
    }
    Ok(())
}

/// What the known-answer test of a pipeline of one stage runs, and the part of its output that is computed.
pub fn known_answer_test(mut pipeline: Pipeline) -> (Pipeline, Region) {
    let Some((operation, extent)) = pipeline.block_operation().map(|operation| operation.miniature()) else {
        let tile = known_answer_tile(&pipeline);
        return (pipeline, tile);
    };
    pipeline.stages[0].operation = operation;
    for shape in &mut pipeline.shapes {
        shape.extent = extent;
    }
    (pipeline, extent.whole())
}

/// A few blocks at the far end of the last pages.
fn known_answer_tile(pipeline: &Pipeline) -> Region {
    let whole = pipeline.output().extent.whole();
    let features = pipeline.stages[0].operation.features();
    let tile = |[width, height, pages]: [usize; 3]| {
        let extent = Extent::of_page(Size::new(width, height * features)).with(whole.longest_page_axis(), pages);
        aligned(whole.part(extent, |_| 1.0))
    };
    let quick = [[53, 19, 2], [21, 9, 2], [21, 9, 1]]
        .map(tile)
        .into_iter()
        .find(|&tile| pipeline.work(tile) < MOST_KNOWN_ANSWER_WORK);
    quick.unwrap_or(tile([1, 1, 1]))
}

/// Noise of the first type, over the values that both types hold.
pub fn noise(region: Region, types: [SampleType; 2], seed: u64) -> crate::error::Result<Block> {
    let (least, most) = testing_range(types);
    let width = region.extent().along(Axis::X);
    let plane = Plane::from_fn(Size::new(width, region.pixel_count() / width), types[0], |x, y| {
        least + (most - least) * fastrand::Rng::with_seed(seed << 32 | (y * width + x) as u64).f64()
    })?;
    Ok(Block::of_plane(region, plane.into()))
}

/// The values that both types hold, and no more than ordinary floats do.
pub fn testing_range(types: [SampleType; 2]) -> (f64, f64) {
    let least = types.iter().map(|sample_type| sample_type.limits().0).fold(-1e5, f64::max);
    let most = types.iter().map(|sample_type| sample_type.limits().1).fold(1e5, f64::min);
    (least, most)
}
