//! The operations of one pass, with the extents and types between them.

use std::sync::Arc;

use crate::control::Control;
use crate::error::Result;
use crate::opencl::Program;
use crate::picture::{Axis, Block, Extent, Patches, Placement, Region, SampleType};
use crate::steps::{
    Accuracy, BlockOperation, COLUMN_ALIGNMENT, FEATURE_ALIGNMENT, KernelCall, Kernels, Operand, Operation, Parts,
    ROW_ALIGNMENT, Schedule,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub extent: Extent,
    pub sample_type: SampleType,
}

#[derive(Clone)]
pub struct Stage {
    /// Its step's name.
    pub name: &'static str,
    /// Its step's place in the recipe.
    pub step: usize,
    pub operation: Arc<dyn Operation>,
    /// The numbers of the images that it reads.
    pub sources: Vec<usize>,
}

impl Stage {
    /// This part of its output, by its operation's definition.
    pub fn reference(&self, sources: &[&Patches], output: Region, control: &Control) -> Result<Patches> {
        match self.operation.by_blocks() {
            Some(operation) => operation.reference_of_block(sources[0], output, control),
            None => Ok(Patches::from_fn(output, |page| self.operation.reference(sources, page, output.rect()))),
        }
    }
}

/// Its images are numbered: first its inputs, and then each stage's output.
#[derive(Clone)]
pub struct Pipeline {
    /// Which image of the first step each input is.
    pub inputs: Vec<Operand>,
    pub stages: Vec<Stage>,
    /// Of every image.
    pub shapes: Vec<Shape>,
    /// A user's kernel has a pipeline to itself, with no stages. With its place in the recipe.
    pub kernel: Option<(KernelCall, usize)>,
}

impl Pipeline {
    pub fn new(inputs: &[(Operand, Shape)]) -> Self {
        let (inputs, shapes) = inputs.iter().copied().unzip();
        Self { inputs, shapes, stages: Vec::new(), kernel: None }
    }

    /// Appends a step. Only the first has other operands than the latest image.
    pub fn add_step(&mut self, name: &'static str, step: usize, parts: &Parts) {
        let first_output = self.shapes.len();
        let is_first_step = self.stages.is_empty();
        for part in &parts.list {
            let number = |operand: &Operand| match operand {
                Operand::Output(index) => first_output + index,
                // Where nothing can be missing, one input serves as both the filled and the unfilled image.
                _ if is_first_step => self.inputs.iter().position(|input| input == operand).unwrap_or(0),
                _ => first_output - 1,
            };
            let sources: Vec<usize> = part.operands.iter().map(number).collect();
            let source = self.shapes[sources[0]];
            let pixels = part.operation.placement(source.extent).to;
            let is_exact = part.operation.accuracy() == Accuracy::Exact;
            self.shapes.push(Shape {
                extent: pixels.with(Axis::Y, pixels.along(Axis::Y) * part.operation.features()),
                sample_type: if is_exact { source.sample_type } else { SampleType::F32 },
            });
            self.stages.push(Stage { name, step, operation: part.operation.clone(), sources });
        }
    }

    /// The last stage then rounds to this type. With no stage, that is left to whoever stores the result.
    pub fn set_output_type(&mut self, sample_type: SampleType) {
        if !self.stages.is_empty() {
            self.shapes.last_mut().expect("it has an input").sample_type = sample_type;
        }
    }

    pub fn output(&self) -> Shape {
        *self.shapes.last().expect("it has an input")
    }

    /// The number of a stage's output.
    pub fn target_of(&self, stage: usize) -> usize {
        self.inputs.len() + stage
    }

    pub fn source_types(&self, stage: usize) -> Vec<SampleType> {
        self.stages[stage].sources.iter().map(|&image| self.shapes[image].sample_type).collect()
    }

    pub fn program(&self, stage: usize, schedule: &Schedule) -> (Kernels, Program) {
        let input_types = self.source_types(stage);
        let kernels = self.stages[stage].operation.kernels(schedule, input_types[0]);
        let program = kernels.program(schedule, &input_types, self.shapes[self.target_of(stage)].sample_type);
        (kernels, program)
    }

    /// One of its stages by itself, with each source as an input.
    pub fn only(&self, index: usize) -> Self {
        let stage = &self.stages[index];
        let images = stage.sources.iter().copied().chain([self.target_of(index)]);
        Self {
            inputs: (0..stage.sources.len()).map(Operand::Image).collect(),
            stages: vec![Stage { sources: (0..stage.sources.len()).collect(), ..stage.clone() }],
            shapes: images.map(|image| self.shapes[image]).collect(),
            kernel: None,
        }
    }

    /// The one of its operations that keeps it from being cut into tiles, if there is one.
    pub fn block_operation(&self) -> Option<&dyn BlockOperation> {
        self.stages.iter().find_map(|stage| stage.operation.by_blocks())
    }

    /// Where its pixels go, leaving out the stages that move none.
    pub fn placements(&self) -> Vec<Placement> {
        if let Some((call, _)) = &self.kernel {
            let input = self.shapes[0].extent;
            return vec![Placement::stretched(input, input.with_page_size(call.output))];
        }
        let mut extent = self.shapes[0].extent;
        let mut placements = Vec::new();
        // A network's features can be at other resolutions, which say nothing of where the image's pixels go.
        for stage in self.stages.iter().filter(|stage| stage.operation.features() == 1) {
            let placement = stage.operation.placement(self.shapes[stage.sources[0]].extent);
            if placement != Placement::unmoved(extent) {
                extent = placement.to;
                placements.push(placement);
            }
        }
        placements
    }

    /// The part of each image that it takes to give `output`, which is the last.
    pub fn regions(&self, output: Region) -> Vec<Region> {
        if let Some((call, _)) = &self.kernel {
            return vec![output.with_rect(call.input.whole()), output];
        }
        let mut regions = vec![None; self.shapes.len() - 1];
        regions.push(Some(output));
        for (index, stage) in self.stages.iter().enumerate().rev() {
            let target = regions[self.target_of(index)].expect("every stage's output is read");
            for (input, &source) in stage.sources.iter().enumerate() {
                let writer = source.checked_sub(self.inputs.len()).map(|writer| &self.stages[writer].operation);
                let has_features = writer.is_some_and(|writer| writer.features() > 1);
                let columns = if has_features { FEATURE_ALIGNMENT } else { COLUMN_ALIGNMENT };
                let needed = aligned_to(stage.operation.needs(input, target), columns);
                regions[source] = Some(regions[source].map_or(needed, |other| needed.union(other)));
            }
        }
        regions.into_iter().map(|region| region.expect("every input is read")).collect()
    }

    /// The part of the first input that a pixel in the middle of the output depends on.
    pub fn reach(&self) -> Region {
        let middle = self.output().extent.whole().part(Extent::from_fn(|_| 1), |_| 0.5);
        self.regions(middle)[0]
    }

    /// Whether the pages along this axis do not simply come through one by one.
    pub fn works_along(&self, axis: Axis) -> bool {
        let length = self.shapes[0].extent.along(axis);
        let is_moved = |placement: &Placement| {
            placement.source_axis(axis) != axis
                || placement.from.along(axis) != (0..length)
                || placement.to.along(axis) != length
        };
        // A further image may have a page for each page of the input.
        let is_further_stack = |(operand, shape): (&Operand, &Shape)| {
            matches!(operand, Operand::Image(_)) && shape.extent.page_count() > 1
        };
        let has_other_pages = self.inputs.iter().zip(&self.shapes).any(is_further_stack);
        has_other_pages || self.placements().iter().any(is_moved) || self.reach().along(axis).len() > 1
    }

    pub fn has_network(&self) -> bool {
        self.stages.iter().any(|stage| stage.operation.features() > 1)
    }

    /// For each image, the last stage that reads it.
    pub fn last_readers(&self) -> Vec<Option<usize>> {
        let mut readers = vec![None; self.shapes.len()];
        for (index, stage) in self.stages.iter().enumerate() {
            for &source in &stage.sources {
                readers[source] = Some(index);
            }
        }
        readers
    }

    /// This part of the output, by the operations' definitions. As on a device, values between stages are f32.
    pub fn reference(&self, inputs: &[Block], output: Region, control: &Control) -> Result<Patches> {
        let regions = self.regions(output);
        let last_readers = self.last_readers();
        let mut images: Vec<Option<Patches>> =
            inputs.iter().zip(&regions).map(|(block, &region)| Some(Patches::of_block(block, region))).collect();
        for (index, stage) in self.stages.iter().enumerate() {
            let sources: Vec<&Patches> = stage.sources.iter().flat_map(|&source| &images[source]).collect();
            let target = self.target_of(index);
            let is_last = index + 1 == self.stages.len();
            control.check()?;
            let result = stage.reference(&sources, regions[target], control)?;
            images.push(Some(if is_last { result } else { result.rounded_to(self.shapes[target].sample_type) }));
            for &source in &stage.sources {
                if last_readers[source] == Some(index) {
                    images[source] = None;
                }
            }
        }
        Ok(images.pop().flatten().expect("nothing reads the last image"))
    }

    /// Roughly how many operations `output` takes.
    pub fn work(&self, output: Region) -> f64 {
        let regions = self.regions(output);
        let mut work = regions[0].pixel_count() as f64;
        for (stage, region) in self.stages.iter().zip(&regions[self.inputs.len()..]) {
            work += stage.operation.work_per_pixel() * region.pixel_count() as f64;
        }
        work
    }
}

/// Grown left and up, to where a tile may start.
pub fn aligned(region: Region) -> Region {
    aligned_to(region, COLUMN_ALIGNMENT)
}

fn aligned_to(region: Region, columns: usize) -> Region {
    let from_multiple = |region: Region, axis: Axis, of: usize| {
        let range = region.along(axis);
        region.with(axis, range.start / of * of..range.end)
    };
    from_multiple(from_multiple(region, Axis::X, columns), Axis::Y, ROW_ALIGNMENT)
}
