//! A run of steps fitted to one input: their operations, with the sizes and types between them.

use std::sync::Arc;

use crate::error::Result;
use crate::picture::{Patch, Placement, Plane, Rect, SampleType, Size};
use crate::steps::{
    Accuracy, CHANNEL_ALIGNMENT, COLUMN_ALIGNMENT, Input, KernelCall, Operation, ROW_ALIGNMENT, Recipe, Shape, Unbound,
};

/// The images of a list of stages are numbered: first its inputs, then each stage's output.
#[derive(Clone)]
pub struct Stage {
    pub name: &'static str,
    /// Its step's place in the recipe.
    pub step: usize,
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

    /// For each source, the part that this part of the output depends on.
    pub fn needs(&self, output: Rect) -> impl Iterator<Item = Rect> + use<> {
        [self.operation.needs(output), self.operation.needs_of_second(output)].into_iter().take(self.sources.len())
    }

    pub fn source_types(&self) -> Vec<SampleType> {
        self.sources.iter().map(|(_, sample_type)| *sample_type).collect()
    }
}

/// A step that needs statistics of its whole input, or a user's kernel, starts a new pipeline, so a recipe may be several.
#[derive(Clone)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    /// A user's kernel is a pipeline by itself, with no stages.
    pub kernel: Option<KernelCall>,
    /// Its first step's place in the recipe.
    pub first_step: usize,
    output: Shape,
    /// Whether a step so far gives another quantity than brightness, as an edge filter does.
    gives_float: bool,
    pub has_new_range: bool,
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
        let (stages, kernel, first_step, gives_float, has_new_range, read_pixels, steps_done) = Default::default();
        Self {
            stages,
            kernel,
            first_step,
            output,
            gives_float,
            has_new_range,
            read_pixels,
            image_type,
            output_type,
            steps_done,
        }
        .next(recipe, input)
    }

    pub fn ends(&self, recipe: &Recipe) -> bool {
        self.steps_done == recipe.steps.len()
    }

    /// The one that takes this one's `result`.
    pub fn next(&self, recipe: &Recipe, result: &Plane) -> Result<Self> {
        let mut next =
            Self { stages: Vec::new(), kernel: None, first_step: self.steps_done, read_pixels: false, ..*self };
        let mut types = vec![result.sample_type()];
        for step in &recipe.steps[self.steps_done..] {
            let is_eight_bit = self.image_type == SampleType::U8 && !next.gives_float;
            let input = Input::new(next.output, next.stages.is_empty().then_some(result), is_eight_bit);
            let parts = match (step.declaration.bind)(step, &input) {
                Ok(parts) if parts.kernel.is_some() && !next.stages.is_empty() => break,
                Ok(parts) => parts,
                Err(Unbound::NeedsPixels) => break,
                Err(Unbound::Error(error)) => return Err(error),
            };
            next.read_pixels |= input.was_read();
            next.gives_float |= parts.gives_float;
            next.has_new_range |= parts.has_new_range;
            let step_input = next.stages.len();
            for (operation, sources) in parts.list {
                let sources: Vec<_> =
                    sources.iter().map(|image| (step_input + image, types[step_input + image])).collect();
                let sample_type = if operation.accuracy() == Accuracy::Exact { sources[0].1 } else { SampleType::F32 };
                let size = operation.placement().to.page_size();
                Plane::check_size(size)?;
                next.output = Shape { size: Size::new(size.width, size.height * operation.channels()), sample_type };
                types.push(sample_type);
                next.stages.push(Stage {
                    name: step.name(),
                    step: next.steps_done,
                    operation,
                    sources,
                    output: next.output,
                });
            }
            next.steps_done += 1;
            if let Some(call) = parts.kernel {
                (next.output, next.kernel) = (Shape { size: call.output, sample_type: SampleType::F32 }, Some(call));
                break;
            }
        }
        if next.ends(recipe) {
            let own_type = if next.gives_float { SampleType::F32 } else { self.image_type };
            next.output.sample_type = self.output_type.unwrap_or(own_type);
            next.stages.last_mut().into_iter().for_each(|last| last.output = next.output);
        }
        Ok(next)
    }

    pub fn placements(&self) -> impl Iterator<Item = Placement> {
        let of_kernel = self.kernel.iter().map(|call| Placement::stretched(call.input.into(), call.output.into()));
        self.stages.iter().map(|stage| stage.operation.placement()).chain(of_kernel)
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
        let needs = stage.needs(rects[target].expect("every stage's output is read"));
        for (&(source, _), needed) in stage.sources.iter().zip(needs) {
            let writer = source.checked_sub(input_count(stages)).map(|index| &stages[index].operation);
            let has_channels = writer.is_some_and(|writer| writer.channels() > 1);
            let needed = aligned_to(needed, if has_channels { CHANNEL_ALIGNMENT } else { COLUMN_ALIGNMENT });
            rects[source] = Some(rects[source].map_or(needed, |other| needed.with(other)));
        }
    }
    rects.into_iter().flatten().collect()
}

/// Grown left and up, to where a tile may start.
pub fn aligned(rect: Rect) -> Rect {
    aligned_to(rect, COLUMN_ALIGNMENT)
}

fn aligned_to(rect: Rect, columns: usize) -> Rect {
    let (x, y) = (rect.x / columns * columns, rect.y / ROW_ALIGNMENT * ROW_ALIGNMENT);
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
        stage.operation.gather(input, &[rects[index + 1]]);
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
