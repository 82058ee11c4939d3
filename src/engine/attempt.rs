//! One OpenCL device's try at a task: build, prove, then run and check tile after tile.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::block_grid::Room;
use super::check::{Checker, fits_single_precision, known_answer_test, noise};
use super::dispatcher::Task;
use super::pipeline::{Pipeline, Shape};
use super::tile_plan::{Expectation, Prepared, TilePlanner};
use super::tiler::Tiler;
use super::{DeviceReport, Options, Timing};
use crate::control::Control;
use crate::devices::{Delivery, Device, Halt, Kind, Link, Order, Timeout};
use crate::error::describe_bytes;
use crate::opencl::{Buffer, Failure, Outcome, Reason};
use crate::picture::{Block, Extent, Plane, Region, SampleType};
use crate::steps::{Operand, Schedule, ScheduleKind, tensor_core_probe};

/// Well under a display watchdog's 2 s.
const TILE_TIME: Duration = Duration::from_millis(250);
/// A tile that is not worth cutting is launched in parts, if one launch would take longer than so many tiles should.
const LAUNCH_IN_TILES: f64 = 2.0;
/// A network's tiles overlap widely, and its many launches are short even in a large one.
const MOST_OVERHEAD_OF_A_NETWORK: f64 = 1.06;
/// Kernels index a buffer with an `int`.
pub const MOST_BUFFER_BYTES: usize = 1 << 30;
/// On a CPU, larger buffers between steps cost more in first touches than fewer launches save.
const PIXELS_BETWEEN_STEPS_PER_CORE: usize = 4 << 20;
/// Where transfers overlap kernels, a tile moves at most this much. A smaller transfer would be mostly latency.
const OVERLAPPED_TILE_BYTES: usize = 24 << 20;
/// One tile is checked while the device computes the next, and a GPU receives a third.
const TILES_UNDER_WAY: usize = 3;
const LONGEST_WAIT_FOR_UNWANTED: Duration = Duration::from_secs(1);

struct Attempt<'a> {
    options: &'a Options,
    schedule: Schedule,
    timeout: Timeout<'a>,
}

/// Returns how many pixels were clipped.
pub fn run(
    link: &mut Link,
    task: &Task,
    options: &Options,
    checker: &Checker,
    control: &Control,
    report: &mut DeviceReport,
) -> Result<u64, Halt> {
    fits_single_precision(&task.pipeline.stages, task.largest_magnitude)?;
    let timeout = Timeout { length: options.timeout, cancel: control.cancel_flag() };
    let attempt_on =
        |link: &Link| Attempt { options, schedule: Schedule::new(link.device(), options.schedule), timeout };
    let result = link.with_groups_that_fit(|link| {
        let start = Instant::now();
        if task.pipeline.has_network() {
            attempt_on(link).probe_tensor_cores(link)?;
        }
        report.timing.setup += start.elapsed();
        attempt_on(link).run(link, task, checker, control, report)
    });
    if result.is_err() {
        report.add_last_words(&link.disconnect());
    }
    let clipped = result?;
    // A superseded job has stopped between tiles, which leaves the worker fit for the next.
    if control.is_wanted() { Ok(clipped) } else { Err(Halt::Cancelled) }
}

impl Attempt<'_> {
    fn run(
        &self,
        link: &mut Link,
        task: &Task,
        checker: &Checker,
        control: &Control,
        report: &mut DeviceReport,
    ) -> Result<u64, Halt> {
        let start = Instant::now();
        link.connect(self.timeout)?;
        let programs = self.prepare(link, task.pipeline, control, report)?;
        report.timing.setup += start.elapsed();

        let planner = TilePlanner {
            pipeline: task.pipeline,
            programs: &programs,
            schedule: self.schedule,
            inputs: task.inputs,
            output: task.output,
            checker: (!self.options.checks_every_pixel).then_some(checker),
            is_test: false,
            largest_magnitude: task.largest_magnitude,
        };
        let result = TileRun::new(self, link.device(), &planner, task.region).run(link, control, report);
        link.record_job(result.as_ref().err());
        result
    }

    /// Only a newer NVIDIA GPU builds the probe and gives its known answers. Any other then gets the portable kernel.
    fn probe_tensor_cores(&self, link: &mut Link) -> Result<(), Halt> {
        if !self.schedule.uses_tensor_cores {
            return Ok(());
        }
        let (layer, size) = tensor_core_probe();
        let shape = Shape { extent: Extent::of_page(size), sample_type: SampleType::F32 };
        let mut pipeline = Pipeline::new(&[(Operand::Input, shape)]);
        pipeline.add_step("the probe of tensor cores", 0, &layer);
        link.connect(self.timeout)?;
        match self.prepare(link, &pipeline, &Control::default(), &mut DeviceReport::new(link.device().clone())) {
            Err(Halt::Failed(_)) => link.give_up_tensor_cores(),
            other => drop(other?),
        }
        Ok(())
    }

    /// Builds and proves the program of each stage, side by side where no cache has them.
    fn prepare(
        &self,
        link: &mut Link,
        pipeline: &Pipeline,
        control: &Control,
        report: &mut DeviceReport,
    ) -> Result<Vec<Prepared>, Halt> {
        let mut orders = Vec::new();
        let mut kernels_of_stages = Vec::new();
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let (kernels, program) = pipeline.program(index, &self.schedule);
            kernels_of_stages.push(kernels.clone());
            let prove = move |link: &mut Link, key: &str| {
                self.prove(link, pipeline.only(index), Prepared { kernels: kernels.clone(), key: key.into() })
            };
            orders.push(Order { name: stage.name, program, prove: Box::new(prove) });
        }
        let mut prepared: Vec<Prepared> = Vec::new();
        for Delivery { index, build, key } in
            link.prepare_all(&orders, self.timeout, &|names| control.set_compiling(names))
        {
            if !prepared.iter().any(|earlier| key.as_ref() == Ok(&earlier.key)) {
                report.timing.build += build.time;
                let Order { name, program, .. } = &orders[index];
                let output_type = pipeline.shapes[pipeline.target_of(index)].sample_type;
                let name = format!("{name} ({} to {output_type})", pipeline.source_types(index)[0]);
                report.add_build(&name, program, &build, " and passed its known-answer test", key.as_ref().err());
            }
            prepared.push(Prepared { kernels: kernels_of_stages[index].clone(), key: key? });
        }
        Ok(prepared)
    }

    /// The known-answer test of a pipeline of one stage: a small tile of noise, checked in full.
    fn prove(&self, link: &mut Link, pipeline: Pipeline, program: Prepared) -> Result<(), Halt> {
        let no_memory = |error| Failure::for_want_of("a test", error);
        let (pipeline, tile) = known_answer_test(pipeline);
        let regions = pipeline.regions(tile);
        let output_type = pipeline.output().sample_type;
        let mut inputs = Vec::new();
        for (image, input_type) in pipeline.source_types(0).into_iter().enumerate() {
            inputs.push(noise(regions[image], [input_type, output_type], image as u64).map_err(no_memory)?);
        }
        let blank = Block::new(tile, output_type).map_err(no_memory)?;
        let blank = Plane::from_fn(blank.plane().size(), output_type, |_, _| f64::NAN).map_err(no_memory)?;
        let planner = TilePlanner {
            pipeline: &pipeline,
            programs: &[program],
            schedule: self.schedule,
            inputs: &inputs,
            output: &Block::of_plane(tile, blank.into()),
            checker: None,
            is_test: true,
            largest_magnitude: 0.0,
        };
        let mut report = DeviceReport::new(link.device().clone());
        TileRun::new(self, link.device(), &planner, tile).run(link, &Control::default(), &mut report)?;
        Ok(())
    }
}

/// The tiles of one region on their way through a worker.
struct TileRun<'a> {
    attempt: &'a Attempt<'a>,
    planner: &'a TilePlanner<'a>,
    region: Region,
    tiler: Tiler<'a>,
    /// What a slow device of this kind does in a tile's time. It stands until a tile has been timed.
    guessed_work: f64,
    largest_buffer: usize,
    memory_limit: usize,
    overlaps: bool,
    /// Each with the memory that its plan takes.
    under_way: VecDeque<(Expectation, usize)>,
    first_submitted: Option<Instant>,
    timing: Timing,
}

impl<'a> TileRun<'a> {
    fn new(attempt: &'a Attempt, device: &Device, planner: &'a TilePlanner, region: Region) -> Self {
        let units = device.facts.compute_units.max(1) as usize;
        let work_per_unit = match device.kind {
            _ if device.is_emulated() => 2e5,
            Kind::Cpu => 2e9,
            // A watchdog sees one launch at a time.
            _ => 4e8 * planner.pipeline.stages.len().min(8) as f64,
        };
        let guessed_work = work_per_unit * units as f64;
        let mut tiler = Tiler::new(planner.pipeline, region, guessed_work);
        if planner.pipeline.has_network() {
            tiler.most_overhead = MOST_OVERHEAD_OF_A_NETWORK;
        }
        let is_gpu = attempt.schedule.kind == ScheduleKind::Gpu;
        let is_one_block = planner.pipeline.block_operation().is_some();
        let overlaps = is_gpu
            && !is_one_block
            && attempt.options.overlaps_transfers
            && tiler.transfer_bytes(region) > OVERLAPPED_TILE_BYTES;
        if overlaps {
            tiler.most_transfer_bytes = OVERLAPPED_TILE_BYTES;
        }
        if !is_gpu {
            tiler.most_pixels_between_steps = PIXELS_BETWEEN_STEPS_PER_CORE * units;
        }
        let Room { total_bytes: mut memory, largest_buffer_bytes: mut largest_buffer } =
            Room::of_device(device, attempt.options.memory);
        if !is_one_block {
            largest_buffer = largest_buffer.min(MOST_BUFFER_BYTES);
            memory = memory.min(device.facts.global_memory as usize / 2).min(4 * largest_buffer);
        }
        Self {
            attempt,
            planner,
            region,
            tiler,
            guessed_work,
            largest_buffer,
            // Two plans that overlap are on the device together.
            memory_limit: if overlaps { memory / 2 } else { memory },
            overlaps,
            under_way: VecDeque::new(),
            first_submitted: None,
            timing: Timing::default(),
        }
    }

    /// Returns how many pixels were clipped.
    fn run(mut self, link: &mut Link, control: &Control, report: &mut DeviceReport) -> Result<u64, Halt> {
        let mut clipped = 0;
        let mut done = 0;
        loop {
            while self.under_way.len() < TILES_UNDER_WAY
                && control.is_wanted()
                && let Some(tile) = self.tiler.next()
            {
                self.submit(link, tile, report)?;
            }
            let Some((expectation, bytes)) = self.under_way.pop_front() else { break };
            // A long chain of wide steps is one tile, which can take minutes.
            let waiting_since = Instant::now();
            let show_progress = |share: f32| {
                let done_in_tile = (f64::from(share) * expectation.tile.pixel_count() as f64) as usize;
                control.set_progress(done + done_in_tile, self.region.pixel_count());
                // A new worker is then sooner ready than this one would be.
                let time_to_go = waiting_since.elapsed().as_secs_f32() * (1.0 - share) / share;
                if !control.is_wanted() && share > 0.0 && time_to_go > LONGEST_WAIT_FOR_UNWANTED.as_secs_f32() {
                    control.cancel();
                }
            };
            let outcome = match link.collect(self.attempt.timeout, &show_progress) {
                Err(Halt::Failed(Failure { reason: Reason::Memory, .. })) => {
                    self.memory_limit = self.memory_limit.min(bytes / 2);
                    self.tiler.put_back(expectation.tile);
                    continue;
                }
                outcome => outcome?,
            };
            self.note_times(&expectation, &outcome, done == 0, report);

            let start = Instant::now();
            let verdict = self.planner.verify(&expectation, &outcome)?;
            clipped += verdict.clipped;
            if self.planner.pipeline.block_operation().is_some() {
                report.max_error = Some(verdict.largest_error);
            }
            self.timing.check += start.elapsed();
            if let Some(checker) = self.planner.checker {
                checker.add_time(start.elapsed());
            }
            done += expectation.tile.pixel_count();
            control.set_progress(done, self.region.pixel_count());
        }
        report.timing += self.timing;
        Ok(clipped)
    }

    /// A tile that does not fit goes back to the tiler in halves.
    fn submit(&mut self, link: &mut Link, tile: Region, report: &mut DeviceReport) -> Result<(), Failure> {
        let (mut plan, expectation) =
            self.planner.plan(tile, self.memory_limit, LAUNCH_IN_TILES * self.tiler.most_work);
        if self.first_submitted.is_none() {
            report.timing.kernel += expectation.time_on_host;
        }
        let has_large_buffer = plan.buffers.iter().map(Buffer::bytes).any(|bytes| bytes > self.largest_buffer);
        if plan.bytes() > self.memory_limit || has_large_buffer {
            if self.tiler.put_back_halves(tile) {
                return Ok(());
            }
            let room = describe_bytes(self.memory_limit as u64);
            return Err(Failure::new(Reason::Memory, format!("cannot fit the smallest tile in {room}")));
        }
        plan.overlaps = self.overlaps;
        report.launch_count += plan.launches.len();
        report.group_count += expectation.groups;
        self.under_way.push_back((expectation, plan.bytes()));
        self.first_submitted.get_or_insert_with(Instant::now);
        link.submit(plan);
        Ok(())
    }

    /// Also sizes the next tiles by the speed that this one showed.
    fn note_times(&mut self, expectation: &Expectation, outcome: &Outcome, is_first: bool, report: &mut DeviceReport) {
        self.timing.upload += outcome.upload;
        self.timing.download += outcome.download;
        self.timing.kernel = match self.first_submitted {
            // The gaps between tiles count too.
            Some(start) if !is_first && !self.overlaps => {
                start.elapsed().saturating_sub(self.timing.upload + self.timing.download)
            }
            _ => self.timing.kernel + outcome.kernel,
        };
        for (&step, time) in expectation.launched_steps.iter().zip(&outcome.launches) {
            report.add_step_time(step, *time);
        }
        let speed = self.planner.pipeline.work(expectation.tile) / outcome.kernel.as_secs_f64();
        let tile_time = TILE_TIME.min(self.attempt.options.timeout / 4);
        // The floor is for a device whose time is mostly latency, which smaller tiles would only multiply.
        self.tiler.most_work = (speed * tile_time.as_secs_f64()).max(self.guessed_work / 32.0);
    }
}
