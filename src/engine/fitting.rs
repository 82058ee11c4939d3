//! Binds each step of a recipe to what the steps before it give, and groups the steps into passes.
//!
//! No pixel is read, so a mistake shows before any device is started.

use std::sync::Arc;

use super::ChosenValue;
use super::pipeline::{Pipeline, Shape};
use crate::error::{Error, Result};
use crate::formats::MOST_PAGES;
use crate::picture::{Axis, Extent, Frames, Info, MissingMarker, Placement, Plane, SampleType};
use crate::source::Source;
use crate::steps::{Binding, Input, Measured, Operand, Parts, Recipe, Step, StepNotice, Survey, Values, Work};

/// What a step whose operations are not known yet is taken to do for each pixel. It only paces the progress.
const GUESSED_WORK_PER_PIXEL: f64 = 200.0;
const GUESSED_WORK_IN_BLOCKS: f64 = 1e4;
/// Pixels whose sides differ by less than this share are square, as they can be after a resize to whole pixels.
const MOST_UNEVENNESS: f64 = 0.002;

pub struct FittedStep {
    pub name: &'static str,
    /// Its place in the recipe.
    pub index: usize,
    pub work: Work,
    pub output_type: SampleType,
}

/// Steps that run together, with their pixels staying on the device.
pub struct FittedPass {
    pub input: Shape,
    pub output: Shape,
    /// With none, it only converts the type.
    pub steps: Vec<FittedStep>,
    /// What the first step reads besides its input.
    pub images: Vec<Arc<dyn Source>>,
    /// Whether its one step decides which pixels are missing. Otherwise they are those that were in its input.
    pub handles_missing: bool,
    pub notice_of_new_missing: Option<StepNotice>,
    /// What its missing pixels become in an integer type, if not 0.
    pub marker: Option<f64>,
    /// Whether the pixels that its one step changes are counted, by comparing its output with its input.
    pub counts_replaced: bool,
    /// Roughly how many operations all of it takes.
    pub work: f64,
    /// What finds the real operations of its one step.
    pub survey: Option<Survey>,
    /// The axis along which its one step moves each frame by itself.
    pub frame_axis: Option<Axis>,
    /// Of its input.
    pub frames: Frames,
    /// Whether its step began in an earlier pass.
    pub continues_step: bool,
}

pub struct Fitting {
    pub passes: Vec<Arc<FittedPass>>,
    /// Of the result.
    pub info: Info,
    /// Where the input's pixels go, step by step.
    pub placements: Vec<Placement>,
    /// Whether the result's values call for a display range of their own.
    pub has_new_range: bool,
    pub chosen: Vec<ChosenValue>,
    pub notices: Vec<StepNotice>,
    pub values: Values,
    /// The axes along which some step combines or moves pages.
    pub page_axes: Vec<Axis>,
}

impl FittedPass {
    fn new(input: Shape) -> Self {
        Self {
            input,
            output: input,
            steps: Vec::new(),
            images: Vec::new(),
            handles_missing: false,
            notice_of_new_missing: None,
            marker: None,
            counts_replaced: false,
            work: 0.0,
            survey: None,
            frame_axis: None,
            frames: Frames::Unknown,
            continues_step: false,
        }
    }

    /// Only its first step can be that.
    pub fn measured(&self) -> Option<&Measured> {
        match &self.steps.first()?.work {
            Work::Measured(measured) => Some(measured),
            Work::Operations(_) | Work::Kernel(_) => None,
        }
    }

    pub fn is_by_blocks(&self) -> bool {
        self.measured().is_some_and(|measured| measured.is_by_blocks)
    }

    pub fn reads_whole_volumes(&self) -> bool {
        self.measured().is_some_and(|measured| measured.reads_across_slices)
    }

    pub fn is_kernel(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.work, Work::Kernel(_)))
    }

    /// `measured` are the operations that its measured step has chosen, if it has one.
    pub fn pipeline(&self, measured: &Parts) -> Pipeline {
        let mut pipeline = Pipeline::new(&self.inputs());
        for step in &self.steps {
            match &step.work {
                Work::Operations(parts) => pipeline.add_step(step.name, step.index, parts),
                Work::Measured(_) => pipeline.add_step(step.name, step.index, measured),
                Work::Kernel(call) => {
                    pipeline.kernel = Some((call.clone(), step.index));
                    pipeline.shapes.push(self.output);
                }
            }
            pipeline.set_output_type(step.output_type);
        }
        pipeline.set_output_type(self.output.sample_type);
        pipeline
    }

    /// With the operations that its survey has found.
    pub fn surveyed_pipeline(&self, parts: &Parts) -> Pipeline {
        let mut pipeline = Pipeline::new(&self.inputs());
        pipeline.add_step(self.steps[0].name, self.steps[0].index, parts);
        pipeline
    }

    fn inputs(&self) -> Vec<(Operand, Shape)> {
        if self.handles_missing && self.measured().is_some() {
            return vec![(Operand::InputWithMissing, self.input)];
        }
        let Some(FittedStep { work: Work::Operations(parts), .. }) =
            self.steps.first().filter(|_| self.handles_missing)
        else {
            return vec![(Operand::Input, self.input)];
        };
        let own = [Operand::Input, Operand::InputWithMissing].into_iter().filter(|&operand| parts.reads(operand));
        let mut inputs: Vec<(Operand, Shape)> = own.map(|operand| (operand, self.input)).collect();
        for (index, image) in self.images.iter().enumerate() {
            let Info { extent, sample_type, .. } = *image.info();
            inputs.push((Operand::Image(index), Shape { extent, sample_type }));
        }
        if let Some(extent) = self.survey.as_ref().and_then(|survey| survey.image) {
            inputs.push((Operand::Image(0), Shape { extent, sample_type: SampleType::F32 }));
        }
        inputs
    }

    /// Whether it can take on the step that `next` holds.
    fn can_take(&self, next: &Self, next_works_across_pages: bool) -> bool {
        let must_end = self.handles_missing || self.counts_replaced || self.is_kernel() || self.is_by_blocks();
        let must_start = next.handles_missing || next.is_kernel() || next.measured().is_some();
        // A measured step has other operations for each channel or page, so those cannot be combined in its pass.
        let mixes_scopes = self.measured().is_some() && next_works_across_pages;
        !(must_end || must_start || mixes_scopes)
    }
}

struct Fitter<'a> {
    first: &'a Info,
    fitting: Fitting,
    passes: Vec<FittedPass>,
    /// What holds the pixels after the steps so far.
    shape: Shape,
    may_have_missing: bool,
}

pub fn fit(recipe: &Recipe, input: &Info, output_type: Option<SampleType>) -> Result<Fitting> {
    let fitting = Fitting {
        passes: Vec::new(),
        info: input.clone(),
        placements: Vec::new(),
        has_new_range: false,
        chosen: Vec::new(),
        notices: Vec::new(),
        values: Values::Kept,
        page_axes: Vec::new(),
    };
    let mut fitter = Fitter {
        first: input,
        fitting,
        passes: Vec::new(),
        shape: Shape { extent: input.extent, sample_type: input.sample_type },
        may_have_missing: !input.sample_type.is_integer(),
    };
    // Integers with a marker come as f32, so that they can be missing, but the result is of their own type.
    if let Some(marker) = input.metadata.missing_marker {
        fitter.fitting.info.sample_type = marker.sample_type;
    }
    for (index, step) in recipe.steps.iter().enumerate() {
        fitter.add(index, step)?;
    }
    Ok(fitter.finish(output_type))
}

/// What a recipe would make of an image.
pub fn describe_result(recipe: &Recipe, input: &Info) -> Result<Info> {
    Ok(fit(recipe, input, None)?.info)
}

impl Fitter<'_> {
    fn add(&mut self, index: usize, step: &Step) -> Result<()> {
        let input = Input {
            info: &self.fitting.info,
            size: self.shape.extent.page_size(),
            sample_type: self.shape.sample_type,
            first_extent: self.first.extent,
            first_type: self.first.sample_type,
        };
        let mut binding = step.bind(&input)?;
        let rest = std::mem::take(&mut binding.rest);
        self.add_part(index, step, binding, false)?;
        rest.into_iter().try_for_each(|part| self.add_part(index, step, part, true))
    }

    fn add_part(&mut self, index: usize, step: &Step, binding: Binding, continues_step: bool) -> Result<()> {
        if let Some(axis) = binding.frame_axis {
            self.fitting.info.metadata.frames.note_aligned(axis, self.shape.extent.along(axis));
        }
        let mut pass = FittedPass { continues_step, ..self.pass_of(index, step, &binding) };
        let pipeline = pass.pipeline(&Parts::default());
        Plane::check_size(pass.output.extent.page_size())?;
        if pass.output.extent.page_count() > MOST_PAGES {
            return Err(Error::Failed(format!("{step} would give more than {MOST_PAGES} pages, which is the limit.")));
        }
        pass.work = match &binding.work {
            Work::Operations(_) => pipeline.work(pass.output.extent.whole()),
            Work::Measured(measured) if measured.is_by_blocks => {
                GUESSED_WORK_IN_BLOCKS * pass.output.extent.pixel_count() as f64
            }
            Work::Measured(_) | Work::Kernel(_) => GUESSED_WORK_PER_PIXEL * pass.output.extent.pixel_count() as f64,
        };
        let mut page_axes: Vec<Axis> = Axis::OF_PAGES.into_iter().filter(|&axis| pipeline.works_along(axis)).collect();
        if pass.reads_whole_volumes() {
            page_axes.push(Axis::Z);
        }
        self.describe(index, step, binding, &pipeline);
        self.shape = pass.output;
        self.may_have_missing |= pass.handles_missing || pass.is_kernel();

        let has_work = !pipeline.stages.is_empty() || pass.measured().is_some() || pass.is_kernel();
        match self.passes.last_mut() {
            _ if !has_work => {}
            Some(last) if last.can_take(&pass, !page_axes.is_empty()) => {
                last.output = pass.output;
                last.work += pass.work;
                last.steps.append(&mut pass.steps);
            }
            _ => self.passes.push(pass),
        }
        self.fitting.page_axes.extend(page_axes);
        Ok(())
    }

    /// A pass of this step alone.
    fn pass_of(&self, index: usize, step: &Step, binding: &Binding) -> FittedPass {
        let mut pass = FittedPass::new(self.shape);
        pass.images = binding.images.clone();
        pass.notice_of_new_missing = binding.notice_of_new_missing.clone();
        pass.counts_replaced = binding.counts_replaced;
        pass.survey = binding.survey.clone();
        pass.frame_axis = binding.frame_axis;
        pass.frames = self.fitting.info.metadata.frames.clone();
        let as_floats = Shape { sample_type: SampleType::F32, ..self.shape };
        pass.output = match &binding.work {
            Work::Operations(parts) => {
                let meets_missing = self.may_have_missing && parts.reads(Operand::InputWithMissing);
                pass.handles_missing = meets_missing || binding.makes_missing || !binding.images.is_empty();
                let mut pipeline = Pipeline::new(&[(Operand::Input, self.shape)]);
                pipeline.add_step(step.name(), index, parts);
                pipeline.output()
            }
            Work::Measured(measured) if measured.is_exact => self.shape,
            Work::Measured(measured) => {
                pass.handles_missing = self.may_have_missing && measured.sees_missing;
                as_floats
            }
            Work::Kernel(call) => Shape { extent: self.shape.extent.with_page_size(call.output), ..as_floats },
        };
        let output_type = pass.output.sample_type;
        pass.steps.push(FittedStep { name: step.name(), index, work: binding.work.clone(), output_type });
        pass
    }

    /// Makes the metadata true of what the step gives.
    fn describe(&mut self, index: usize, step: &Step, binding: Binding, pipeline: &Pipeline) {
        let fitting = &mut self.fitting;
        let was_calibrated = fitting.info.metadata.calibration.is_some();
        for placement in pipeline.placements() {
            fitting.info.follow(placement);
            fitting.placements.push(placement);
        }
        if was_calibrated && fitting.info.metadata.calibration.is_none() {
            fitting.notices.push(StepNotice::CalibrationLost);
        }
        fitting.notices.extend(binding.notices);
        fitting.values = fitting.values.followed_by(binding.values);
        if binding.turns_freely {
            let metadata = &mut fitting.info.metadata;
            metadata.is_turned_freely = true;
            if metadata.calibration.take_if(|size| (size.x / size.y - 1.0).abs() > MOST_UNEVENNESS).is_some() {
                fitting.notices.push(StepNotice::UnevenCalibrationLost);
            }
            if metadata.origin.take().is_some() {
                fitting.notices.push(StepNotice::OriginLost);
            }
        }
        if let Some(calibration) = binding.calibration {
            fitting.notices.retain(|notice| *notice != StepNotice::CalibrationLost);
            fitting.info.metadata.z_is_depth |= calibration.z.is_some();
            fitting.info.metadata.calibration = Some(calibration);
        }
        fitting.info.metadata.neighbours_were_mixed |= match &binding.work {
            Work::Operations(_) => {
                let pixel = Extent::from_fn(|_| 1).whole();
                pipeline.stages.iter().any(|stage| stage.operation.needs(0, pixel).rect().area() > 1)
            }
            // Most that give a new range map each value by itself.
            Work::Measured(measured) => measured.mixes_neighbours || !binding.has_new_range,
            Work::Kernel(_) => true,
        };
        if binding.has_new_range {
            fitting.info.metadata.forget_display_ranges();
            fitting.has_new_range = true;
        }
        // A mask's values are its own, and none of them is free to be a marker.
        fitting.info.metadata.missing_marker.take_if(|_| binding.result_type.is_some_and(SampleType::is_integer));
        fitting.info.sample_type = binding.result_type.unwrap_or(fitting.info.sample_type);
        for choice in binding.choices {
            fitting.chosen.push(ChosenValue::new(index, step.name(), None, &choice));
        }
    }

    fn finish(mut self, output_type: Option<SampleType>) -> Fitting {
        let sample_type = output_type.unwrap_or(self.fitting.info.sample_type);
        if sample_type != self.shape.sample_type {
            // A kernel cannot round a missing pixel to an integer, so then the host converts.
            if self.passes.last().is_none_or(|last| last.handles_missing || last.counts_replaced || last.is_by_blocks())
            {
                self.passes
                    .push(FittedPass { work: self.shape.extent.pixel_count() as f64, ..FittedPass::new(self.shape) });
            }
            self.passes.last_mut().expect("there is one now").output.sample_type = sample_type;
        }
        let marker = self.fitting.info.metadata.missing_marker.map(|marker| marker.value);
        let marker = marker.filter(|&value| sample_type.is_integer() && !sample_type.clips(value));
        self.fitting.info.metadata.missing_marker = marker.map(|value| MissingMarker { sample_type, value });
        if let Some(last) = self.passes.last_mut() {
            last.marker = marker;
        }
        self.fitting.info.sample_type = sample_type;
        Fitting { passes: self.passes.into_iter().map(Arc::new).collect(), ..self.fitting }
    }
}
