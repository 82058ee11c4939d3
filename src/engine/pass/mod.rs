//! A pass as a source: it reads what a region needs of the image before it, and has a device compute the region.

mod by_blocks;
mod pipelines;
mod survey;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::Notice;
use super::dispatcher::{Dispatcher, Task};
use super::fitting::FittedPass;
use super::frame_runs::{PIXELS_PER_TASK, frame_runs};
use super::pipeline::{Pipeline, aligned};
use super::replaced::count_differences;
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Info, Region, Summary, mark_missing, move_off_marker};
use crate::source::{Access, BlockLimits, Cached, Footprint, Source, plan_blocks, read_filled, searched_to_fill};
use crate::steps::Operand;
use by_blocks::Blocks;
use pipelines::PipelineSlot;

/// A device does about so many operations in the time that it takes to move a byte.
const OPERATIONS_PER_BYTE: f64 = 8.0;

pub struct Pass {
    fitted: Arc<FittedPass>,
    info: Info,
    input: Arc<Cached>,
    /// What its survey looks at. It is `input`, unless its step began in an earlier pass.
    input_of_step: Arc<Cached>,
    images: Vec<Arc<Cached>>,
    /// The further image that its survey has made.
    surveyed_image: OnceLock<Arc<Cached>>,
    dispatcher: Arc<Dispatcher>,
    /// Its place among the recipe's passes.
    index: usize,
    /// Its share of all their work.
    share: f64,
    /// Each with the part of the input that it was built for.
    pipelines: Mutex<VecDeque<(Region, PipelineSlot)>>,
    /// Any one of them, which has the same reach as the others.
    typical_pipeline: Mutex<Option<Arc<Pipeline>>>,
    /// For a pass that works by blocks. It is held while one is computed, which takes all the memory that there is.
    blocks: Mutex<Blocks>,
}

/// What a pipeline reads for one region.
struct Inputs {
    blocks: Vec<Block>,
    /// The input as it was, if it had missing pixels.
    with_missing: Option<Block>,
    largest_magnitude: f64,
}

impl Pass {
    pub fn new(
        fitted: Arc<FittedPass>,
        [input, input_of_step]: [Arc<Cached>; 2],
        dispatcher: Arc<Dispatcher>,
        index: usize,
        share: f64,
    ) -> Self {
        Self {
            info: Info::new(fitted.output.extent, fitted.output.sample_type),
            images: fitted.images.iter().map(|image| Cached::new(image.clone(), dispatcher.block_limits())).collect(),
            blocks: Mutex::new(Blocks::new(dispatcher.block_limits())),
            fitted,
            input,
            input_of_step,
            surveyed_image: OnceLock::new(),
            dispatcher,
            index,
            share,
            pipelines: Mutex::default(),
            typical_pipeline: Mutex::default(),
        }
    }

    pub fn input(&self) -> &Cached {
        &self.input
    }

    pub fn is_by_blocks(&self) -> bool {
        self.fitted.is_by_blocks()
    }

    /// Roughly how many operations all of it takes.
    pub fn work(&self) -> f64 {
        self.fitted.work
    }

    /// The most that a region takes of its input, besides the statistics.
    pub fn needs(&self, region: Region, control: &Control) -> Result<Region> {
        let input = self.fitted.input;
        let whole = input.extent.whole();
        if self.is_by_page() || self.is_by_blocks() {
            let slices = if self.fitted.reads_whole_volumes() { whole } else { region }.along(Axis::Z);
            return Ok(region.with_rect(whole.rect()).with(Axis::Z, slices));
        }
        let region = match self.access() {
            Access::WholePages => region.with_rect(self.info.extent.page_size().whole()),
            Access::Direct | Access::Computed => aligned(region),
        };
        let mut parts = Vec::new();
        for part in self.split_by_pipeline(region) {
            let pipeline = self.pipeline(part.page(0), control)?;
            for (&operand, needed) in pipeline.inputs.iter().zip(pipeline.regions(part)) {
                match operand {
                    Operand::Image(_) => {}
                    Operand::Input if !input.sample_type.is_integer() => {
                        parts.push(searched_to_fill(needed, pipeline.reach().extent(), input.extent));
                    }
                    _ => parts.push(needed),
                }
            }
        }
        Ok(parts.into_iter().reduce(Region::union).expect("every pass reads its input"))
    }

    /// The parts of a region whose input is read in one piece.
    fn split_by_input(&self, region: Region, control: &Control) -> Result<Vec<Region>> {
        let Some(axis) = self.fitted.frame_axis else { return Ok(vec![region]) };
        Ok(frame_runs(&*self.typical_pipeline(region.page(0), control)?, region, axis))
    }

    fn source_of(&self, operand: Operand) -> &Cached {
        match operand {
            Operand::Image(index) => self.surveyed_image.get().unwrap_or_else(|| &self.images[index]),
            _ => &self.input,
        }
    }

    fn read_inputs(&self, pipeline: &Pipeline, region: Region, control: &Control) -> Result<Inputs> {
        let mut inputs = Inputs { blocks: Vec::new(), with_missing: None, largest_magnitude: 0.0 };
        // The filled input comes first, and the unfilled one is then a part of what was read for it.
        let mut own_input: Option<Block> = None;
        for (&operand, needed) in pipeline.inputs.iter().zip(pipeline.regions(region)) {
            let mut block = match (operand, own_input.take()) {
                (Operand::InputWithMissing, Some(block)) if block.region().contains(needed) => block,
                _ => self.source_of(operand).read(needed, control)?,
            };
            own_input = Some(block.clone());
            let start = Instant::now();
            let summary = if block.sample_type().is_integer() {
                let (min, max) = block.sample_type().limits();
                Summary { min, max, present: 1, ..Summary::EMPTY }
            } else {
                block.summary_of(needed)
            };
            inputs.largest_magnitude = inputs.largest_magnitude.max(summary.largest_magnitude());
            if operand == Operand::Input && summary.missing > 0 {
                let filled = read_filled(&*self.input, needed, pipeline.reach().extent(), control)?;
                inputs.with_missing = Some(std::mem::replace(&mut block, filled));
            }
            self.dispatcher.records().add_host_time(self.index, start.elapsed());
            inputs.blocks.push(block);
        }
        Ok(inputs)
    }

    /// Fills a region of `output` that has one pipeline.
    fn compute(&self, region: Region, output: &mut Block, control: &Control) -> Result<()> {
        let pipeline = self.pipeline(region.page(0), control)?;
        let mut inputs = self.read_inputs(&pipeline, region, control)?;
        if let Some(operation) = pipeline.block_operation() {
            operation.admit(inputs.largest_magnitude)?;
            // The rest of its rows would take memory that was counted on.
            inputs.blocks[0] = inputs.blocks[0].cut_to(pipeline.regions(region)[0])?;
        }
        let mut task = Task {
            pipeline: &pipeline,
            inputs: &inputs.blocks,
            output,
            region,
            largest_magnitude: inputs.largest_magnitude,
        };
        let share = self.share * region.pixel_count() as f64 / self.info.extent.pixel_count() as f64;
        let clipped = self.dispatcher.run(self.index, &mut task, &control.part(share))?;

        let start = Instant::now();
        if self.fitted.counts_replaced {
            self.count_replaced(&inputs.blocks[0], output, region);
        }
        let moved_off_marker = self.move_off_marker(&pipeline, &inputs, region, output);
        let missing = self.mark_missing(&pipeline, &inputs, region, output);
        let new_missing = self.fitted.notice_of_new_missing.as_ref();
        let new_missing =
            new_missing.filter(|_| output.summary_of(region).missing > inputs.blocks[0].summary_of(region).missing);
        let mut records = self.dispatcher.records();
        if let Some(notice) = new_missing {
            records.report.add_notice(Notice::Step(notice.clone()));
        }
        records.add_host_time(self.index, start.elapsed());
        records.losses.clipped += clipped;
        records.losses.moved_off_marker += moved_off_marker;
        if output.sample_type().is_integer() && self.fitted.marker.is_none() {
            records.losses.missing_made_zero += missing;
        }
        Ok(())
    }

    fn count_replaced(&self, input: &Block, output: &Block, region: Region) {
        let parts = self.dispatcher.records().replaced.claim(self.index, region);
        let count: u64 = parts.into_iter().map(|part| count_differences(input, output, part)).sum();
        self.dispatcher.records().replaced.count += count;
    }

    /// What a region should hold by the definitions, given the pass's actual input.
    pub fn reference(&self, region: Region, control: &Control) -> Result<Block> {
        let mut output = Block::new(region, self.info.sample_type)?;
        for part in self.split_by_pipeline(region) {
            let pipeline = self.pipeline(part.page(0), control)?;
            let inputs = self.read_inputs(&pipeline, part, control)?;
            pipeline.reference(&inputs.blocks, part, &control.part(0.0))?.write_to(&mut output);
            self.move_off_marker(&pipeline, &inputs, part, &mut output);
            self.mark_missing(&pipeline, &inputs, part, &mut output);
        }
        Ok(output)
    }

    /// Returns how many pixels that are not missing had the marker's value.
    fn move_off_marker(&self, pipeline: &Pipeline, inputs: &Inputs, region: Region, output: &mut Block) -> u64 {
        let Some(marker) = self.fitted.marker else { return 0 };
        if let Some(input) = &inputs.with_missing {
            // The missing ones hold what filled them, which must not be counted.
            mark_missing(output, region, input, &pipeline.placements(), Some(f64::from(marker == 0.0)));
        }
        move_off_marker(output, region, marker)
    }

    /// Returns how many pixels it marked.
    fn mark_missing(&self, pipeline: &Pipeline, inputs: &Inputs, region: Region, output: &mut Block) -> u64 {
        match &inputs.with_missing {
            Some(input) if !self.fitted.handles_missing => {
                mark_missing(output, region, input, &pipeline.placements(), self.fitted.marker)
            }
            _ => 0,
        }
    }
}

impl Source for Pass {
    fn info(&self) -> &Info {
        &self.info
    }

    fn access(&self) -> Access {
        if !self.is_by_blocks() && (self.is_by_page() || self.input.access() == Access::WholePages) {
            Access::WholePages
        } else {
            Access::Computed
        }
    }

    fn chunk(&self) -> Extent {
        let is_unchanged = |axis: Axis| self.info.extent.along(axis) == self.fitted.input.extent.along(axis);
        Extent::from_fn(|axis| if is_unchanged(axis) { self.input.chunk().along(axis) } else { 1 })
    }

    fn read(&self, region: Region, control: &Control) -> Result<Block> {
        if self.is_by_blocks() {
            return self.read_by_blocks(region, control);
        }
        let is_kernel = self.fitted.is_kernel();
        let region = if is_kernel { region.with_rect(self.info.extent.page_size().whole()) } else { aligned(region) };
        // A small region can depend on more input than memory holds, as a projection does.
        let most_bytes = self.dispatcher.block_limits().most_bytes;
        let blocks = plan_blocks(
            self,
            region,
            BlockLimits { wanted_bytes: most_bytes, most_bytes, may_cut_rows: !is_kernel },
            control,
        )?;
        let mut output = Block::new(region, self.info.sample_type)?;
        for block in blocks {
            for part in self.split_by_pipeline(block) {
                for run in self.split_by_input(part, control)? {
                    self.compute(run, &mut output, control)?;
                }
            }
        }
        Ok(output)
    }

    fn footprint(&self, region: Region, control: &Control) -> Result<Footprint> {
        // The blocks are the same however they are read, and they are kept.
        if self.is_by_blocks() {
            return Ok(Footprint::of_stored(&self.info, region));
        }
        let region =
            if self.fitted.is_kernel() { region.with_rect(self.info.extent.page_size().whole()) } else { region };
        let pipeline = self.typical_pipeline(region.page(0), control)?;
        let bytes = region.pixel_count().saturating_mul(self.info.sample_type.bytes());
        let cost = bytes as f64 + pipeline.work(region) / OPERATIONS_PER_BYTE;
        let mut all = Footprint { bytes, cost, stored_pages: 0 };
        for (index, run) in self.split_by_input(region, control)?.into_iter().enumerate() {
            let cost = if index == 0 { 0.0 } else { (PIXELS_PER_TASK * self.input.info().sample_type.bytes()) as f64 };
            let mut own = Footprint { bytes, cost, stored_pages: 0 };
            for (&operand, needed) in pipeline.inputs.iter().zip(pipeline.regions(run)) {
                own = own + self.source_of(operand).footprint(needed, control)?;
            }
            // The input of one run is let go before that of the next is read.
            all = Footprint {
                bytes: all.bytes.max(own.bytes),
                cost: all.cost + own.cost,
                stored_pages: all.stored_pages + own.stored_pages,
            };
        }
        Ok(all)
    }
}
