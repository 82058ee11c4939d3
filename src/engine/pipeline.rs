//! A recipe fitted to one input: each step's operation, with the sizes and types between them.

use crate::error::Result;
use crate::picture::{Patch, Placement, Plane, Rect, SampleType};
use crate::steps::{Accuracy, COLUMN_ALIGNMENT, Operation, ROW_ALIGNMENT, Recipe, Shape};

pub struct Stage {
    pub name: &'static str,
    pub operation: Box<dyn Operation>,
    pub input: Shape,
    pub output: Shape,
}

pub struct Pipeline {
    pub stages: Vec<Stage>,
    output: Shape,
    /// Whether a step gives another quantity than brightness, as an edge filter does.
    pub gives_float: bool,
}

impl Pipeline {
    pub fn new(recipe: &Recipe, input: &Plane, output_type: Option<SampleType>) -> Result<Self> {
        let mut shape = Shape { size: input.size(), sample_type: input.sample_type() };
        let mut stages: Vec<Stage> = Vec::new();
        for step in &recipe.steps {
            let operation = (step.declaration.bind)(step, shape)?;
            let sample_type = if operation.accuracy() == Accuracy::Exact { shape.sample_type } else { SampleType::F32 };
            let output = Shape { size: operation.placement().to, sample_type };
            Plane::check_size(output.size)?;
            stages.push(Stage { name: step.name(), operation, input: shape, output });
            shape = output;
        }
        let gives_float = stages.iter().any(|stage| stage.operation.gives_float());
        shape.sample_type = output_type.unwrap_or(if gives_float { SampleType::F32 } else { input.sample_type() });
        if let Some(last) = stages.last_mut() {
            last.output = shape;
        }
        Ok(Self { stages, output: shape, gives_float })
    }

    pub fn output(&self) -> Shape {
        self.output
    }

    /// What a sentence calls the work.
    pub fn name(&self) -> &'static str {
        self.stages.first().map_or("converting", |stage| stage.name)
    }

    pub fn placements(&self) -> Vec<Placement> {
        self.stages.iter().map(|stage| stage.operation.placement()).collect()
    }
}

/// What each stage reads to give `output`, and then `output` itself.
pub fn footprint(stages: &[Stage], output: Rect) -> Vec<Rect> {
    let mut rects = vec![output];
    for stage in stages.iter().rev() {
        rects.insert(0, aligned(stage.operation.needs(rects[0])));
    }
    rects
}

/// Grown left and up, to where a tile may start.
pub fn aligned(rect: Rect) -> Rect {
    Rect::new(
        rect.x / COLUMN_ALIGNMENT * COLUMN_ALIGNMENT..rect.columns().end,
        rect.y / ROW_ALIGNMENT * ROW_ALIGNMENT..rect.rows().end,
    )
}

/// This part of the result, by the steps' definitions, not yet rounded.
pub fn reference(stages: &[Stage], input: &Plane, output: Rect) -> Patch {
    let rects = footprint(stages, output);
    stages
        .iter()
        .zip(&rects[1..])
        .fold(input.patch(rects[0]), |patch, (stage, &rect)| stage.operation.reference(&patch, rect))
}

/// Roughly how many operations `output` takes.
pub fn work(stages: &[Stage], output: Rect) -> f64 {
    let rects = footprint(stages, output);
    let computing =
        stages.iter().zip(&rects[1..]).map(|(stage, rect)| stage.operation.work_per_pixel() * rect.area() as f64);
    computing.sum::<f64>() + rects[0].area() as f64
}
