//! A recipe bound to an image.

use std::sync::{Arc, Mutex};

use super::dispatcher::Dispatcher;
use super::fitting::{Fitting, fit};
use super::pass::Pass;
use super::rounding::would_change_total;
use super::{Notice, Report};
use crate::control::Control;
use crate::devices::Device;
use crate::error::Result;
use crate::picture::{Axis, Block, Frames, Info, Metadata, PagePosition, Placement, Region, SampleType};
use crate::source::{Cached, Gathered, Source};
use crate::steps::{Accuracy, Recipe, Values};

/// The result of a recipe, computed region by region as it is read. It keeps the statistics that its steps gather.
pub struct Processed {
    input: Arc<Cached>,
    pub(super) fitting: Fitting,
    pub(super) dispatcher: Arc<Dispatcher>,
    chain: Mutex<Chain>,
    /// What another process has gathered from the input of each pass. It is empty if none has.
    pub(super) adopted: Vec<Gathered>,
}

/// The passes, each reading the one before it.
#[derive(Clone)]
pub(super) struct Chain {
    /// With no pass, this is the input.
    pub result: Arc<Cached>,
    pub passes: Vec<Arc<Pass>>,
}

impl Processed {
    pub(super) fn new(input: Arc<Cached>, recipe: &Recipe, dispatcher: Dispatcher) -> Result<Self> {
        let fitting = fit(recipe, input.info(), dispatcher.options.output_type)?;
        dispatcher.records().report.chosen = fitting.chosen.clone();
        for notice in &fitting.notices {
            dispatcher.records().report.add_notice(Notice::Step(notice.clone()));
        }
        if fitting.passes.iter().all(|pass| pass.steps.is_empty()) {
            dispatcher.records().report.device = Some(Device::builtin());
        }
        let dispatcher = Arc::new(dispatcher);
        let chain = Mutex::new(Chain::new(&input, &fitting, &dispatcher));
        Ok(Self { input, fitting, dispatcher, chain, adopted: Vec::new() })
    }

    /// The same, but giving f32 if the recipe averages counts that are too low to be rounded, and no type was asked for.
    ///
    /// This reads a little of the input. `recipe` is the one that it was bound to.
    pub(super) fn keeping_total(self, recipe: &Recipe, control: &Control) -> Result<Self> {
        let sample_type = self.info().sample_type;
        let Values::Averaged(averaged) = self.fitting.values else { return Ok(self) };
        let is_rounded = sample_type.is_integer() && self.dispatcher.options.output_type.is_none();
        if !is_rounded || !would_change_total(&*self.input, averaged, &control.part(0.0))? {
            return Ok(self);
        }
        let fitting = fit(recipe, self.input.info(), Some(SampleType::F32))?;
        self.dispatcher.records().report.add_notice(Notice::GaveFloats(sample_type));
        let chain = Mutex::new(Chain::new(&self.input, &fitting, &self.dispatcher));
        Ok(Self { fitting, chain, ..self })
    }

    /// Its history does not have this recipe yet. That line comes from the report.
    pub fn info(&self) -> &Info {
        &self.fitting.info
    }

    /// That of `info`, less the frames that the reads so far could not place.
    pub fn metadata(&self) -> Metadata {
        Metadata { frames: self.frames(), ..self.info().metadata.clone() }
    }

    fn frames(&self) -> Frames {
        let motions = &self.dispatcher.records().report.motions;
        let unplaced: Vec<usize> =
            motions.iter().filter(|frame| frame.motion.is_none()).map(|frame| frame.frame).collect();
        let mut frames = self.info().metadata.frames.clone();
        frames.leave_out(&unplaced);
        frames
    }

    /// Where the input's pixels go, step by step.
    pub fn placements(&self) -> &[Placement] {
        &self.fitting.placements
    }

    /// Whether its values call for another display range than the input's.
    pub fn has_new_range(&self) -> bool {
        self.fitting.has_new_range
    }

    /// The page that is nearest to this page of the input.
    pub fn page_for(&self, mut page: PagePosition) -> PagePosition {
        for placement in self.placements() {
            let before = page;
            for axis in Axis::OF_PAGES {
                let middle = before.along(axis) as f64 + 0.5;
                let place = if placement.source_axis(axis) == axis {
                    placement.result_coordinate(axis, middle)
                } else {
                    // The new pages cut across the old, so the same share of the way along them has to do.
                    middle * placement.to.along(axis) as f64 / placement.from.extent().along(axis) as f64
                };
                page = page.with(axis, (place as usize).min(placement.to.along(axis) - 1));
            }
        }
        page
    }

    /// The block is just this region, and has been checked.
    pub fn read(&self, region: Region, control: &Control) -> Result<Block> {
        let portion = self.portion_for(region);
        self.with_chain(|chain| chain.result.read(region, &chain.survey(portion, control)?)?.cut_to(region))
    }

    /// Whether any part of a page takes computing all of it, or all of its volume.
    pub fn is_by_blocks(&self) -> bool {
        self.fitting.passes.iter().any(|pass| pass.is_by_blocks())
    }

    /// The share of all the work that this region takes.
    pub(super) fn portion_for(&self, region: Region) -> f64 {
        self.computed_for(region).pixel_count() as f64 / self.info().extent.pixel_count() as f64
    }

    /// About how much of the result it takes to give this region.
    fn computed_for(&self, region: Region) -> Region {
        if !self.is_by_blocks() {
            return region;
        }
        let whole = self.info().extent.whole();
        let slices = if self.fitting.page_axes.contains(&Axis::Z) { whole } else { region }.along(Axis::Z);
        region.with_rect(whole.rect()).with(Axis::Z, slices)
    }

    /// How far rounding errors can grow, as a multiple of the largest value read. None if every step is exact.
    pub fn gain(&self, control: &Control) -> Result<Option<f64>> {
        let mut total = None;
        for pass in &self.chain().passes {
            for stage in &pass.typical_pipeline(PagePosition::default(), control)?.stages {
                if let Accuracy::Rounded { gain } = stage.operation.accuracy() {
                    total = Some(total.unwrap_or(1.0) * gain);
                }
            }
        }
        Ok(total)
    }

    /// What happened in the latest read, also if that failed.
    pub fn report(&self) -> Report {
        let mut report = self.dispatcher.records().to_report(self.info().sample_type);
        report.combination = self.frames().combination();
        report
    }

    /// `work` is run again from the start if a device turns out to have given wrong pixels.
    pub(super) fn with_chain<T>(&self, mut work: impl FnMut(&Chain) -> Result<T>) -> Result<T> {
        loop {
            self.dispatcher.records().begin_read();
            let result = work(&self.chain());
            if !self.dispatcher.take_must_start_over() {
                return result;
            }
            self.renew_chain();
        }
    }

    pub(super) fn chain(&self) -> Chain {
        self.chain.lock().unwrap().clone()
    }

    /// Forgets all that the passes have computed.
    pub(super) fn renew_chain(&self) {
        let chain = Chain::new(&self.input, &self.fitting, &self.dispatcher);
        for (pass, gathered) in chain.passes.iter().zip(&self.adopted) {
            pass.input().adopt(gathered.clone());
        }
        *self.chain.lock().unwrap() = chain;
    }
}

impl Chain {
    fn new(input: &Arc<Cached>, fitting: &Fitting, dispatcher: &Arc<Dispatcher>) -> Self {
        let total_work: f64 = fitting.passes.iter().map(|pass| pass.work).sum();
        let mut chain = Self { result: input.clone(), passes: Vec::new() };
        let mut input_of_step = input.clone();
        for (index, fitted) in fitting.passes.iter().enumerate() {
            if !fitted.continues_step {
                input_of_step = chain.result.clone();
            }
            let inputs = [chain.result, input_of_step.clone()];
            let pass = Arc::new(Pass::new(fitted.clone(), inputs, dispatcher.clone(), index, fitted.work / total_work));
            chain.result = Cached::new(pass.clone(), dispatcher.block_limits());
            chain.passes.push(pass);
        }
        chain
    }

    /// Runs the surveys that are due, each with its share of the progress. The control that it returns is for reading
    /// this portion of the result.
    pub fn survey(&self, portion: f64, control: &Control) -> Result<Control> {
        // A survey reads all that the passes before it give, and they keep whatever was slow.
        let mut due = Vec::new();
        let mut later_work = 0.0;
        for pass in &self.passes {
            if let Some(work) = pass.work_of_due_survey() {
                due.push((pass, work + std::mem::take(&mut later_work)));
            }
            later_work += pass.work();
        }
        if due.is_empty() {
            return Ok(control.part(1.0 / portion));
        }
        let total = due.iter().map(|(_, work)| work).sum::<f64>() + portion * later_work;
        for (pass, work) in due {
            let own = control.part(work / total);
            pass.survey(&own)?;
            own.finish();
        }
        Ok(control.part(self.passes.iter().map(|pass| pass.work()).sum::<f64>() / total))
    }
}
