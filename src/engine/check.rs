//! Judges a device by recomputing patches of its work with the reference.

use super::pipeline::{Stage, aligned, work};
use crate::opencl::{Failure, Reason};
use crate::picture::{Patch, Plane, Rect, SampleType, Size};
use crate::steps::Accuracy;

/// Of the largest magnitude that a step read, times its gain.
const FLOAT_TOLERANCE: f64 = 1e-4;
/// What f32 can lose over the longest sums. It passes half a count only at high gains or for huge float inputs.
const SUM_ERROR: f64 = 4e-6;

/// The last corner, the first, and others by chance. They are smaller and fewer where the reference is slow.
pub fn patches_to_check(stage: &Stage, tile: Rect, random: &mut fastrand::Rng) -> Vec<Rect> {
    let reads_far = stage.operation.needs(tile.part(Size::new(1, 1), [0.5; 2])).area() > 1000;
    let width = ((4e5 / stage.operation.work_per_pixel()) as usize).clamp(1, 16);
    let (size, count) = if reads_far { (Size::new(width, 1), 2) } else { (Size::new(width, 3), 4) };
    let mut by_chance = || [random.f64(), random.f64()];
    [[1.0; 2], by_chance(), [0.0; 2], by_chance()].iter().take(count).map(|&place| tile.part(size, place)).collect()
}

pub fn judge(stage: &Stage, inputs: &[Patch], output: &Patch) -> Result<(), Failure> {
    let (rect, output_type, operation) = (output.rect(), stage.output.sample_type, &stage.operation);
    let expected = operation.reference(&inputs.iter().collect::<Vec<_>>(), rect);
    let expected: Vec<f64> = expected.values().iter().map(|&value| output_type.nearest(value)).collect();
    let read = inputs.iter().map(Patch::largest_magnitude).fold(operation.largest_constant(), f64::max);
    // A device may flush values below the least normal float to zero.
    let flushed = f64::from(f32::MIN_POSITIVE);
    let tolerance = |expected: f64| match operation.accuracy() {
        Accuracy::Exact => flushed,
        Accuracy::Rounded { gain } if output_type.is_integer() => 1.0 + (SUM_ERROR * gain * read).floor(),
        Accuracy::Rounded { gain } => {
            FLOAT_TOLERANCE * expected.abs().max(gain * read) + flushed * gain.max(1.0) * operation.work_per_pixel()
        }
    };
    let is_right = |got: f64, expected: f64| (got - expected).abs() <= tolerance(expected);
    match output.values().iter().zip(&expected).enumerate().find(|&(_, (&got, &expected))| !is_right(got, expected)) {
        None => Ok(()),
        Some((index, (&got, &expected))) => {
            let (x, y) = (rect.x + index % rect.width, rect.y + index / rect.width);
            let (got, expected) = (got as f32, expected as f32);
            let detail = format!("gave {got:?} at x {x}, y {y}, where {} should give {expected:?}", stage.name);
            Err(Failure::new(Reason::WrongResult, detail))
        }
    }
}

/// Kernels compute in f32, where an overflow would spread as NaN. The reference computes in f64.
pub fn fits_single_precision(stages: &[Stage], input: &Plane) -> Result<(), Failure> {
    let sample_type = input.sample_type();
    let (least, most) = if sample_type.is_integer() { sample_type.limits() } else { input.summary().range() };
    let mut magnitude = most.max(-least);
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

/// The part of a stage's output that its known-answer test covers: a few blocks, with the last row and column.
pub fn known_answer_tile(stage: &[Stage; 1]) -> Rect {
    let (whole, channels) = (stage[0].output.size.whole(), stage[0].operation.channels());
    let tile = |size: &Size| aligned(whole.part(Size::new(size.width, size.height * channels), [1.0; 2]));
    let sizes = [Size::new(53, 19), Size::new(21, 9), Size::new(1, 1)];
    sizes.iter().map(tile).find(|&tile| work(stage, tile) < 3e6).unwrap_or(tile(&sizes[2]))
}

/// Noise of the first type, over the values that both hold.
pub fn noise(size: Size, types: [SampleType; 2], seed: u64) -> crate::error::Result<Plane> {
    let (least, most) =
        types.map(SampleType::limits).iter().fold((-1e5, 1e5), |a: (f64, f64), b| (a.0.max(b.0), a.1.min(b.1)));
    Plane::from_fn(size, types[0], |x, y| {
        least + (most - least) * fastrand::Rng::with_seed(seed << 32 | (y * size.width + x) as u64).f64()
    })
}
