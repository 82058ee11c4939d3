//! A run of steps fitted to one input: their operations, with the sizes and types between them.

use std::sync::Arc;

use crate::error::Result;
use crate::picture::{Patch, Plane, Rect, SampleType};
use crate::steps::{Accuracy, COLUMN_ALIGNMENT, Input, Operation, ROW_ALIGNMENT, Recipe, Shape, Unbound};

/// The images of a list of stages are numbered: first its inputs, then each stage's output.
#[derive(Clone)]
pub struct Stage {
    pub name: &'static str,
    pub operation: Arc<dyn Operation>,
    /// The images that it reads, and their types.
    pub sources: Vec<(usize, SampleType)>,
    pub output: Shape,
}

impl Stage {
    /// To be run by itself, with each source as an input.
    pub fn alone(&self) -> Self {
        Self { sources: self.sources.iter().map(|(_, sample_type)| *sample_type).enumerate().collect(), ..self.clone() }
    }

    pub fn source_types(&self) -> Vec<SampleType> {
        self.sources.iter().map(|(_, sample_type)| *sample_type).collect()
    }
}

/// A step that needs statistics of its whole input starts a new pipeline, so a recipe may be several.
#[derive(Clone)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    output: Shape,
    /// Whether a step so far gives another quantity than brightness, as an edge filter does.
    pub gives_float: bool,
    /// Whether fitting the steps took a pass over the pixels.
    pub read_pixels: bool,
    /// Of the recipe's own input, and asked for its result.
    image_type: SampleType,
    output_type: Option<SampleType>,
    steps_done: usize,
}

impl Pipeline {
    /// The recipe's first. `input` has no missing pixels.
    pub fn new(recipe: &Recipe, input: &Plane, output_type: Option<SampleType>) -> Result<Self> {
        let (image_type, output) = (input.sample_type(), Shape::of(input));
        let (stages, gives_float, read_pixels, steps_done) = Default::default();
        Self { stages, output, gives_float, read_pixels, image_type, output_type, steps_done }.next(recipe, input)
    }

    pub fn ends(&self, recipe: &Recipe) -> bool {
        self.steps_done == recipe.steps.len()
    }

    /// The one that takes this one's `result`.
    pub fn next(&self, recipe: &Recipe, result: &Plane) -> Result<Self> {
        let mut next = Self { stages: Vec::new(), read_pixels: false, ..*self };
        let mut types = vec![result.sample_type()];
        for step in &recipe.steps[self.steps_done..] {
            let is_eight_bit = self.image_type == SampleType::U8 && !next.gives_float;
            let input = Input::new(next.output, next.stages.is_empty().then_some(result), is_eight_bit);
            let parts = match (step.declaration.bind)(step, &input) {
                Ok(parts) => parts,
                Err(Unbound::NeedsPixels) => break,
                Err(Unbound::Error(error)) => return Err(error),
            };
            next.read_pixels |= input.was_read();
            next.gives_float |= parts.gives_float;
            let step_input = next.stages.len();
            for (operation, sources) in parts.list {
                let sources: Vec<_> =
                    sources.iter().map(|image| (step_input + image, types[step_input + image])).collect();
                let sample_type = if operation.accuracy() == Accuracy::Exact { sources[0].1 } else { SampleType::F32 };
                next.output = Shape { size: operation.placement().to, sample_type };
                Plane::check_size(next.output.size)?;
                types.push(sample_type);
                next.stages.push(Stage { name: step.name(), operation, sources, output: next.output });
            }
            next.steps_done += 1;
        }
        if next.ends(recipe) {
            let own_type = if next.gives_float { SampleType::F32 } else { self.image_type };
            next.output.sample_type = self.output_type.unwrap_or(own_type);
            next.stages.last_mut().into_iter().for_each(|last| last.output = next.output);
        }
        Ok(next)
    }

    pub fn output(&self) -> Shape {
        self.output
    }
}

pub fn input_count(stages: &[Stage]) -> usize {
    stages.first().map_or(1, |first| first.sources.len())
}

/// The part of each image that it takes to give `output`, which is the last.
pub fn footprint(stages: &[Stage], output: Rect) -> Vec<Rect> {
    let mut rects = vec![None; input_count(stages) + stages.len() - 1];
    rects.push(Some(output));
    for (stage, target) in stages.iter().rev().zip((0..rects.len()).rev()) {
        let needed = aligned(stage.operation.needs(rects[target].expect("every stage's output is read")));
        for &(source, _) in &stage.sources {
            rects[source] = Some(rects[source].map_or(needed, |other| needed.with(other)));
        }
    }
    rects.into_iter().flatten().collect()
}

/// Grown left and up, to where a tile may start.
pub fn aligned(rect: Rect) -> Rect {
    let (x, y) = (rect.x / COLUMN_ALIGNMENT * COLUMN_ALIGNMENT, rect.y / ROW_ALIGNMENT * ROW_ALIGNMENT);
    Rect::new(x..rect.columns().end, y..rect.rows().end)
}

/// For each image, the last stage that reads it.
pub fn last_readers(stages: &[Stage]) -> Vec<usize> {
    let mut readers = vec![usize::MAX; input_count(stages) + stages.len()];
    for (index, stage) in stages.iter().enumerate() {
        stage.sources.iter().for_each(|&(source, _)| readers[source] = index);
    }
    readers
}

/// This part of the result, by the steps' definitions. As on a device, values between stages are f32.
pub fn reference(stages: &[Stage], input: &Plane, output: Rect) -> Patch {
    let (rects, last_readers) = (footprint(stages, output), last_readers(stages));
    let mut images = vec![Some(input.patch(rects[0]))];
    for (index, stage) in stages.iter().enumerate() {
        let inputs: Vec<&Patch> = stage.sources.iter().filter_map(|&(source, _)| images[source].as_ref()).collect();
        let result = stage.operation.reference(&inputs, rects[index + 1]);
        images.push(Some(if index + 1 < stages.len() { result.rounded_to(stage.output.sample_type) } else { result }));
        stage
            .sources
            .iter()
            .filter(|(source, _)| last_readers[*source] == index)
            .for_each(|&(source, _)| images[source] = None);
    }
    images.pop().flatten().expect("nothing reads the last image")
}

/// Roughly how many operations `output` takes.
pub fn work(stages: &[Stage], output: Rect) -> f64 {
    let rects = footprint(stages, output);
    let targets = stages.iter().zip(&rects[input_count(stages)..]);
    targets.map(|(stage, rect)| stage.operation.work_per_pixel() * rect.area() as f64).sum::<f64>()
        + rects[0].area() as f64
}
