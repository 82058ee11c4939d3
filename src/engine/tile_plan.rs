//! Turns one tile into a plan for a worker, and judges what comes back.

use std::time::Duration;

use rayon::prelude::*;

use super::check::{Checker, judge};
use super::pipeline::Pipeline;
use super::tiler::Tiler;
use crate::opencl::{Buffer, Failure, Outcome, Plan, Readback, Reason, Rows};
use crate::picture::{Axis, Block, Extent, Patches, Region, SampleType};
use crate::steps::{
    COLUMN_ALIGNMENT, Kernels, Observations, Probe, Schedule, ScheduleKind, TALLY_BYTES, Tally, TileLaunches, View,
};

const MEMORY_PAGE_BYTES: usize = 4096;
const CACHE_LINE_BYTES: usize = 64;
/// Sharing a buffer means reading its patches back between launches, which a short chain is spared.
const MOST_STAGES_WITH_OWN_BUFFERS: usize = 6;
const MOST_PATCHES_IN_A_LONG_CHAIN: usize = 2;
/// For each patch of all the stages of a long chain together.
const MOST_PIXELS_READ_BACK: usize = 8 << 20;
pub const MOST_STAGING_BYTES: usize = 32 << 20;

/// A stage's program, as built on the device.
pub struct Prepared {
    pub kernels: Kernels,
    pub key: String,
}

/// A pipeline that is ready to run between blocks.
pub struct TilePlanner<'a> {
    pub pipeline: &'a Pipeline,
    pub programs: &'a [Prepared],
    pub schedule: Schedule,
    pub inputs: &'a [Block],
    pub output: &'a Block,
    /// With none, every pixel is checked.
    pub checker: Option<&'a Checker>,
    /// Whether the inputs are the noise of a known-answer test.
    pub is_test: bool,
    /// No input value is larger. Only probes need it.
    pub largest_magnitude: f64,
}

/// What was found in a tile that is right.
pub struct Verdict {
    pub clipped: u64,
    pub largest_error: f64,
}

/// What to expect of a tile that is under way.
pub struct Expectation {
    pub tile: Region,
    pub groups: u64,
    /// The step of each launch.
    pub launched_steps: Vec<usize>,
    /// What operations spent on statistics while they were planned.
    pub time_on_host: Duration,
    checks: Vec<Check>,
}

/// A part of a stage's output to recompute, from the inputs that the stage really had.
struct Check {
    stage: usize,
    inputs: Vec<Evidence>,
    output: Evidence,
    /// A block operation's own way of judging it, for which the inputs are only those of the same pixels.
    probe: Option<Box<dyn Probe>>,
}

/// A part of one of the pipeline's images.
struct Evidence {
    image: usize,
    region: Region,
    /// For an image that stays on the device: the readbacks that bring it, each with what it holds.
    pieces: Vec<(usize, Region)>,
}

impl TilePlanner<'_> {
    pub fn plan(&self, tile: Region, memory_limit: usize, most_work_per_launch: f64) -> (Plan, Expectation) {
        let pipeline = self.pipeline;
        let mut plan = Plan { memory_limit, ..Plan::default() };
        let tally = plan.add_buffer(Buffer::Table(vec![0; TALLY_BYTES]));
        let rows = Rows { offset: 0, pitch: TALLY_BYTES, length: TALLY_BYTES, count: 1 };
        plan.readbacks.push(Readback { buffer: tally, rows, before_launch: None });
        let mut expectation = Expectation {
            tile,
            groups: 0,
            launched_steps: Vec::new(),
            time_on_host: Duration::ZERO,
            checks: Vec::new(),
        };

        let regions = pipeline.regions(tile);
        let last_readers = pipeline.last_readers();
        let mut views: Vec<View> = self
            .inputs
            .iter()
            .zip(&regions)
            .map(|(input, &region)| self.share(&mut plan, input, region, false))
            .collect();
        let mut free_buffers = Vec::new();
        let mut scratch_buffers = Vec::new();
        for (index, (stage, program)) in pipeline.stages.iter().zip(self.programs).enumerate() {
            let image = pipeline.target_of(index);
            let target = if self.is_on_host(image) {
                self.share(&mut plan, self.output, tile, true)
            } else {
                self.scratch(&mut plan, pipeline.shapes[image].sample_type, regions[image], &mut free_buffers)
            };
            views.push(target);
            let source = views[stage.sources[0]];
            let whole_page = pipeline.shapes[stage.sources[0]].extent.page_size().whole();
            let patches = self.patches(index, target.region);
            let mut probes = Vec::new();
            // A tile can be too much for one launch where cutting it would multiply the work of a wide step after this.
            for part in Tiler::new(&pipeline.only(index), target.region, most_work_per_launch) {
                let second = stage.sources.get(1).map(|&second| views[second].cut_to(stage.operation.needs(1, part)));
                let mut launches = TileLaunches {
                    plan: &mut plan,
                    schedule: &self.schedule,
                    kernels: &program.kernels,
                    program_key: &program.key,
                    source,
                    second,
                    target: target.cut_to(part),
                    tally,
                    scratch_buffers: &mut scratch_buffers,
                    scratch_in_use: 0,
                    has_whole_page: !self.is_test && source.rect() == whole_page,
                    time_on_host: Duration::ZERO,
                };
                match stage.operation.by_blocks().filter(|_| self.checker.is_some()) {
                    Some(operation) => probes = operation.launch_with_probes(&mut launches, &patches),
                    None => stage.operation.launch(&mut launches),
                }
                expectation.time_on_host += launches.time_on_host;
            }
            expectation.launched_steps.resize(plan.launches.len(), stage.step);
            let mut probes = probes.into_iter();
            for patch in patches {
                expectation.checks.push(self.check(&mut plan, &views, index, patch, probes.next()));
            }
            for &source in &stage.sources {
                let is_free = !self.is_on_host(source) && last_readers[source] == Some(index);
                if self.is_long() && is_free && !free_buffers.contains(&views[source].buffer) {
                    free_buffers.push(views[source].buffer);
                }
            }
        }
        expectation.groups = plan.launches.iter().map(|launch| launch.groups.iter().product::<usize>() as u64).sum();
        (plan, expectation)
    }

    pub fn verify(&self, expectation: &Expectation, outcome: &Outcome) -> Result<Verdict, Failure> {
        let tally = Tally::from_bytes(&outcome.readbacks[0]);
        if tally.groups != expectation.groups {
            let detail =
                format!("reported success after running {} of {} work-groups", tally.groups, expectation.groups);
            return Err(Failure::new(Reason::WrongResult, detail));
        }
        let errors: Vec<_> = expectation.checks.par_iter().map(|check| self.judge(check, outcome)).collect();
        let mut largest_error: f64 = 0.0;
        for error in errors {
            largest_error = largest_error.max(error?);
        }
        Ok(Verdict { clipped: tally.clipped, largest_error })
    }

    /// Returns the largest error.
    fn judge(&self, check: &Check, outcome: &Outcome) -> Result<f64, Failure> {
        let inputs: Vec<Patches> = check.inputs.iter().map(|input| self.pixels_of(input, outcome)).collect();
        let output = self.pixels_of(&check.output, outcome);
        let Some(probe) = &check.probe else {
            let output_type = self.pipeline.shapes[check.output.image].sample_type;
            return judge(&self.pipeline.stages[check.stage], output_type, &inputs, &output);
        };
        let observations = Observations {
            input: &inputs[0],
            output: &output,
            readbacks: &outcome.readbacks,
            largest_magnitude: self.largest_magnitude,
        };
        probe.judge(&observations).map_err(|detail| Failure::new(Reason::WrongResult, detail))
    }

    fn is_long(&self) -> bool {
        self.pipeline.stages.len() > MOST_STAGES_WITH_OWN_BUFFERS
    }

    /// The inputs and the last output are read from their blocks, which checks the transfers too.
    fn is_on_host(&self, image: usize) -> bool {
        image < self.inputs.len() || image + 1 == self.pipeline.shapes.len()
    }

    fn patches(&self, stage: usize, target: Region) -> Vec<Region> {
        let Some(checker) = self.checker else { return vec![target] };
        let mut patches = checker.patches(&self.pipeline.stages[stage], target);
        if self.is_long() && self.pipeline.stages[stage].operation.by_blocks().is_none() {
            patches.truncate(MOST_PATCHES_IN_A_LONG_CHAIN);
            // Hundreds of wide blurs would each have most of the image read back, so chance picks among them.
            let allowance = (MOST_PIXELS_READ_BACK / self.pipeline.stages.len()) as f64;
            let operation = &self.pipeline.stages[stage].operation;
            patches.retain(|&patch| checker.picks(allowance / operation.needs(0, patch).pixel_count() as f64));
        }
        patches
    }

    /// Adds the readbacks that the check needs to the plan.
    fn check(
        &self,
        plan: &mut Plan,
        views: &[View],
        index: usize,
        patch: Region,
        probe: Option<Box<dyn Probe>>,
    ) -> Check {
        let mut evidence = |image: usize, region: Region| {
            let mut pieces = Vec::new();
            if !self.is_on_host(image) {
                for (piece, rows) in readable_pieces(views[image], region) {
                    pieces.push((plan.readbacks.len(), piece));
                    plan.readbacks.push(Readback { buffer: views[image].buffer, rows, before_launch: None });
                }
            }
            Evidence { image, region, pieces }
        };
        let stage = &self.pipeline.stages[index];
        let sources = stage.sources.iter().enumerate();
        let needed = |input: usize| if probe.is_some() { patch } else { stage.operation.needs(input, patch) };
        let inputs = sources.map(|(input, &image)| evidence(image, needed(input))).collect();
        Check { stage: index, inputs, output: evidence(self.pipeline.target_of(index), patch), probe }
    }

    fn pixels_of(&self, evidence: &Evidence, outcome: &Outcome) -> Patches {
        if self.is_on_host(evidence.image) {
            return Patches::of_block(self.inputs.get(evidence.image).unwrap_or(self.output), evidence.region);
        }
        let mut patches = Patches::zeros(evidence.region);
        for &(readback, piece) in &evidence.pieces {
            patches.paste(piece, self.pipeline.shapes[evidence.image].sample_type, &outcome.readbacks[readback]);
        }
        patches
    }

    /// Gives the device a region of a block: where it lies if that suits the device, and else as a copy.
    fn share(&self, plan: &mut Plan, block: &Block, region: Region, written: bool) -> View {
        let memory = block.plane().handle();
        let sample_type = block.sample_type();
        let bytes = sample_type.bytes();
        let on_host = View::filling(0, sample_type, block.region(), block.region().rect().width).cut_to(region);
        let page_offsets: Vec<usize> =
            region.pages().map(|page| (on_host.offset_of(page) - on_host.offset) * bytes).collect();
        let rows = rows_along(on_host, Axis::Y);
        let spanned = rows.offset..rows.extent().end + page_offsets[page_offsets.len() - 1];

        // In place, a narrow tile's buffer can span far more memory than the tile.
        let most_span = (2 * region.pixel_count() * bytes).max(plan.memory_limit / 4);
        if self.schedule.kind == ScheduleKind::Cpu && spanned.len() <= most_span {
            // Some drivers copy a buffer that does not start on a page of memory.
            let start = spanned.start / MEMORY_PAGE_BYTES * MEMORY_PAGE_BYTES;
            let end = spanned.end.next_multiple_of(CACHE_LINE_BYTES).min(block.plane().bytes().len());
            let buffer = plan.add_buffer(Buffer::InPlace { memory, bytes: start..end, written });
            return View { buffer, offset: (spanned.start - start) / bytes, ..on_host };
        }
        let pitch = self.pitch(sample_type, region);
        let staged = Buffer::Staged {
            memory,
            rows,
            page_offsets,
            pitch: pitch * bytes,
            uploaded: !written,
            downloaded: written,
        };
        let useful = staged.bytes().next_power_of_two().min(MOST_STAGING_BYTES).min(plan.memory_limit / 4);
        plan.staging_bytes = plan.staging_bytes.max(pitch * bytes).max(useful);
        View::filling(plan.add_buffer(staged), sample_type, region, pitch)
    }

    fn scratch(&self, plan: &mut Plan, sample_type: SampleType, region: Region, free: &mut Vec<usize>) -> View {
        let pitch = self.pitch(sample_type, region);
        let buffer = free.pop().unwrap_or_else(|| plan.add_buffer(Buffer::Scratch { bytes: 0 }));
        let bytes = region.extent().with(Axis::X, pitch).pixel_count() * sample_type.bytes();
        plan.buffers[buffer] = Buffer::Scratch { bytes: bytes.max(plan.buffers[buffer].bytes()) };
        for earlier in plan.readbacks.iter_mut().filter(|readback| readback.buffer == buffer) {
            earlier.before_launch.get_or_insert(plan.launches.len());
        }
        View::filling(buffer, sample_type, region, pitch)
    }

    fn pitch(&self, sample_type: SampleType, region: Region) -> usize {
        let width = region.rect().width;
        let cache_line = CACHE_LINE_BYTES / sample_type.bytes();
        match self.schedule.kind {
            _ if width <= 64 => width.next_multiple_of(COLUMN_ALIGNMENT),
            ScheduleKind::Gpu => width.next_multiple_of(2 * cache_line),
            // An odd number of cache lines keeps a block's rows in different cache sets.
            ScheduleKind::Cpu => width.next_multiple_of(cache_line) | cache_line,
        }
    }
}

/// The view's first row, and those that follow it along an axis.
fn rows_along(view: View, axis: Axis) -> Rows {
    let bytes = view.sample_type.bytes();
    Rows {
        offset: view.offset * bytes,
        pitch: view.stride(axis).unsigned_abs() * bytes,
        length: view.rect().width * bytes,
        count: view.region.along(axis).len(),
    }
}

/// A readback takes evenly spaced rows, so a region is read along whichever axis it has the most of those.
fn readable_pieces(view: View, region: Region) -> Vec<(Region, Rows)> {
    let extent = region.extent();
    let across_pages = region.longest_page_axis();
    let axis = if extent.along(across_pages) > extent.along(Axis::Y) { across_pages } else { Axis::Y };
    let piece = Extent::from_fn(|own| if own == axis || own == Axis::X { extent.along(own) } else { 1 });
    region.parts(piece).into_iter().map(|piece| (piece, rows_along(view.cut_to(piece), axis))).collect()
}
