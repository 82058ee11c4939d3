use std::sync::Arc;
use std::time::Duration;

use super::{KernelCall, Kernels, Schedule, TileLaunches};
use crate::picture::{Patch, Placement, Plane, Rect, SampleType, Size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub size: Size,
    pub sample_type: SampleType,
}

impl Shape {
    pub fn of(plane: &Plane) -> Self {
        Self { size: plane.size(), sample_type: plane.sample_type() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// Every output is one of the inputs, so it needs no wider type and allows no error.
    Exact,
    /// Computed in f32. No output exceeds `gain` times the largest magnitude that it read.
    Rounded { gain: f64 },
}

/// One launch's worth of a step, fitted to its input. Rectangles are in whole-image coordinates, so that tiles cannot change a result.
pub trait Operation: Send + Sync {
    fn placement(&self) -> Placement;

    /// An output with several is stored with a row for each channel, for each row of pixels.
    fn channels(&self) -> usize {
        1
    }

    /// The part of the input that this part of the output depends on.
    fn needs(&self, output: Rect) -> Rect;

    fn needs_of_second(&self, output: Rect) -> Rect {
        self.needs(output)
    }

    /// For a pass's first operation: works out on the host what these parts of the output need of the whole input.
    /// It comes before their `reference`, and before a `launch` that does not gather. Returns the time that it took.
    fn gather(&self, _input: &Plane, _outputs: &[Rect]) -> Duration {
        Duration::ZERO
    }

    /// The step's definition. Each input covers at least `needs(output)`.
    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch;

    fn accuracy(&self) -> Accuracy;

    /// By how much magnitudes can grow inside it, or on their way through.
    fn growth(&self) -> f64 {
        if let Accuracy::Rounded { gain } = self.accuracy() { gain } else { 1.0 }
    }

    /// Of the values that it brings in itself, which round like those that it reads.
    fn largest_constant(&self) -> f64 {
        0.0
    }

    /// Roughly how many operations an output pixel takes. It sizes tiles and checks.
    fn work_per_pixel(&self) -> f64;

    /// Must not change while a slider is dragged over its usual values, or the drag would wait for a compiler.
    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels;

    fn launch(&self, tile: &mut TileLaunches);
}

/// A step's operations, in order. Image 0 is the step's input, and each operation's output is the next.
#[derive(Default)]
pub struct Parts {
    /// Each with the images that it reads.
    pub list: Vec<(Arc<dyn Operation>, Vec<usize>)>,
    /// Whether a recipe with this step gives f32, whatever its input.
    pub gives_float: bool,
    /// Whether its values no longer suit the input's display window.
    pub has_new_range: bool,
    /// In place of any operations.
    pub kernel: Option<KernelCall>,
}

impl Parts {
    pub const INPUT: usize = 0;

    pub fn of(operation: impl Operation + 'static) -> Self {
        Self::default().then(operation)
    }

    pub fn latest(&self) -> usize {
        self.list.len()
    }

    pub fn then(self, operation: impl Operation + 'static) -> Self {
        let latest = self.latest();
        self.then_on(&[latest], operation)
    }

    /// The operation reads the latest image and then `second`.
    pub fn then_with(self, second: usize, operation: impl Operation + 'static) -> Self {
        let latest = self.latest();
        self.then_on(&[latest, second], operation)
    }

    pub fn then_on(mut self, images: &[usize], operation: impl Operation + 'static) -> Self {
        self.list.push((Arc::new(operation), images.into()));
        self
    }

    pub fn giving_float(self) -> Self {
        Self { gives_float: true, ..self.with_new_range() }
    }

    pub fn with_new_range(self) -> Self {
        Self { has_new_range: true, ..self }
    }
}
