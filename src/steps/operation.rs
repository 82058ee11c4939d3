use super::{Kernels, Schedule, TileLaunches};
use crate::picture::{Patch, Placement, Rect, SampleType, Size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub size: Size,
    pub sample_type: SampleType,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// Every output is one of the inputs, so it needs no wider type and allows no error.
    Exact,
    /// Computed in f32. No output exceeds `gain` times the largest magnitude that it read.
    Rounded { gain: f64 },
}

/// A step fitted to one input. Rectangles are in whole-image coordinates, so that tiles cannot change a result.
pub trait Operation: Send + Sync {
    fn placement(&self) -> Placement;

    /// The part of the input that this part of the output depends on.
    fn needs(&self, output: Rect) -> Rect;

    /// The step's definition. `input` covers at least `needs(output)`.
    fn reference(&self, input: &Patch, output: Rect) -> Patch;

    fn accuracy(&self) -> Accuracy;

    /// Whether a recipe with this step gives f32, whatever its input.
    fn gives_float(&self) -> bool {
        false
    }

    /// Roughly how many operations an output pixel takes. It sizes tiles and checks.
    fn work_per_pixel(&self) -> f64;

    /// Must not change while a slider is dragged over its usual values, or the drag would wait for a compiler.
    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels;

    fn launch(&self, tile: &mut TileLaunches);
}
