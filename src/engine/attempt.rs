//! One OpenCL device's try at a job: build, prove, then run and check tile after tile.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::check::{fits_single_precision, known_answer_tile, noise};
use super::job::Pass;
use super::pipeline::{Stage, footprint, work};
use super::tile_plan::{Expectation, Held, Prepared, Route};
use super::tiler::Tiler;
use super::{Control, DeviceReport, Options, Timing};
use crate::devices::{Build, Halt, Kind, Link, Patience};
use crate::error::describe_bytes;
use crate::opencl::{Buffer, Failure, Reason};
use crate::picture::Plane;
use crate::steps::{Schedule, Walk};

/// Well under a display watchdog's 2 s.
const TILE_TIME: Duration = Duration::from_millis(250);
/// Kernels index a buffer with an `int`.
const MOST_BUFFER_BYTES: usize = 1 << 30;
/// On a CPU, larger buffers between steps cost more in first touches than fewer launches save.
const PIXELS_BETWEEN_STEPS_PER_CORE: usize = 4 << 20;
/// The device works on one tile while the one before it is checked.
const TILES_UNDER_WAY: usize = 2;

struct Attempt<'a> {
    options: &'a Options,
    schedule: Schedule,
    patience: Patience<'a>,
}

/// Returns how many pixels were clipped.
pub fn run(
    link: &mut Link,
    pass: Pass,
    options: &Options,
    control: &Control,
    report: &mut DeviceReport,
) -> Result<u64, Halt> {
    fits_single_precision(&pass.pipeline.stages, pass.input)?;
    let patience = Patience { timeout: options.timeout, cancel: control.cancel_flag() };
    let attempt = Attempt { options, schedule: Schedule::new(link.device(), options.schedule), patience };
    let result = attempt.run(link, pass, control, report);
    if result.is_err() {
        report.add_last_words(&link.disconnect());
    }
    // A superseded job has stopped between tiles, which leaves the worker fit for the next.
    result.and_then(|clipped| if control.is_wanted() { Ok(clipped) } else { Err(Halt::Cancelled) })
}

impl Attempt<'_> {
    fn run(&self, link: &mut Link, pass: Pass, control: &Control, report: &mut DeviceReport) -> Result<u64, Halt> {
        let (start, stages) = (Instant::now(), &pass.pipeline.stages);
        link.connect(self.patience)?;
        let mut programs = Vec::new();
        for stage in stages {
            programs.push(self.prepare(link, stage, pass.input, &programs, report)?);
        }
        report.timing.setup += start.elapsed();

        let (inputs, output) = (&[Held::whole(pass.input)], Held { plane: pass.output, rect: pass.rect });
        let (schedule, checks_every_pixel) = (self.schedule, self.options.checks_every_pixel);
        let route =
            Route { stages, programs: &programs, schedule, image: pass.input, inputs, output, checks_every_pixel };
        let result = self.run_tiles(link, &route, control, report);
        link.record_job(result.as_ref().err());
        result
    }

    fn prepare(
        &self,
        link: &mut Link,
        stage: &Stage,
        image: &Plane,
        earlier: &[Prepared],
        report: &mut DeviceReport,
    ) -> Result<Prepared, Halt> {
        let kernels = stage.operation.kernels(&self.schedule, stage.sources[0].1);
        let program = kernels.program(&self.schedule, &stage.source_types(), stage.output.sample_type);
        let prove = |link: &mut Link, key: &str| {
            self.prove(link, stage, image, Prepared { kernels: kernels.clone(), key: key.into() })
        };
        let mut build = Build::default();
        let key = link.prepare(stage.name, &program, self.patience, &mut build, &prove);
        if !earlier.iter().any(|prepared| key.as_ref() == Ok(&prepared.key)) {
            report.timing.build += build.time;
            let name = format!("{} ({} to {})", stage.name, stage.sources[0].1, stage.output.sample_type);
            report.add_build(&name, &program, &build, " and passed its known-answer test", key.as_ref().err());
        }
        Ok(Prepared { kernels, key: key? })
    }

    /// The known-answer test: a small tile of noise, checked in full.
    fn prove(&self, link: &mut Link, stage: &Stage, image: &Plane, program: Prepared) -> Result<(), Halt> {
        let stages = &[stage.alone()];
        let tile = known_answer_tile(stages);
        let needed = footprint(stages, tile);
        let no_memory = |_| Failure::new(Reason::Memory, "was left too little memory for a test");
        let noise = |(index, sample_type): (usize, _)| {
            noise(needed[index].size(), [sample_type, stage.output.sample_type], index as u64).map_err(no_memory)
        };
        let planes = stage.source_types().into_iter().enumerate().map(noise).collect::<Result<Vec<_>, _>>()?;
        let output = Plane::from_fn(tile.size(), stage.output.sample_type, |_, _| f64::NAN).map_err(no_memory)?;
        let inputs = &planes.iter().zip(needed).map(|(plane, rect)| Held { plane, rect }).collect::<Vec<_>>();
        let (programs, output) = (&[program], Held { plane: &output, rect: tile });
        let route =
            Route { stages, programs, schedule: self.schedule, image, inputs, output, checks_every_pixel: true };
        self.run_tiles(link, &route, &Control::default(), &mut DeviceReport::new(link.device().clone())).map(drop)
    }

    /// Returns how many pixels were clipped.
    fn run_tiles(
        &self,
        link: &mut Link,
        route: &Route,
        control: &Control,
        report: &mut DeviceReport,
    ) -> Result<u64, Halt> {
        let device = link.device();
        let largest_buffer = MOST_BUFFER_BYTES.min(device.facts.largest_allocation as usize);
        let mut memory_limit = (device.facts.global_memory as usize / 2).min(4 * largest_buffer);
        memory_limit = memory_limit.min(self.options.memory.unwrap_or(usize::MAX));
        // A guess at what a slow device of this kind does in a tile's time, until a tile has been timed.
        let work_per_unit = match device.kind {
            _ if device.is_emulated() => 2e5,
            Kind::Cpu => 2e9,
            // A watchdog sees one launch at a time.
            _ => 4e8 * route.stages.len().min(8) as f64,
        };
        let units = device.facts.compute_units.max(1);
        let guessed_work = work_per_unit * f64::from(units);
        let mut tiler = Tiler::new(route.stages, route.output.rect, guessed_work);
        if self.schedule.walk == Walk::Cpu {
            tiler.most_pixels_between_steps = PIXELS_BETWEEN_STEPS_PER_CORE * units as usize;
        }

        let mut random = fastrand::Rng::with_seed(route.output.rect.area() as u64);
        let mut under_way: VecDeque<(Expectation, usize)> = VecDeque::new();
        let (mut clipped, mut done, mut first_submitted, mut timing) = (0, 0, None, Timing::default());
        loop {
            while under_way.len() < TILES_UNDER_WAY
                && control.is_wanted()
                && let Some(tile) = tiler.next()
            {
                let (plan, expectation) = route.plan(tile, memory_limit, &mut random);
                if plan.bytes() <= memory_limit && plan.buffers.iter().map(Buffer::bytes).max() <= Some(largest_buffer)
                {
                    report.timing.kernel += route.gather_for_device(&expectation);
                    under_way.push_back((expectation, plan.bytes()));
                    first_submitted.get_or_insert_with(Instant::now);
                    link.submit(plan);
                } else if !tiler.put_back_halves(tile) {
                    let room = describe_bytes(memory_limit as u64);
                    return Err(Failure::new(Reason::Memory, format!("cannot fit the smallest tile in {room}")).into());
                }
            }
            let Some((expectation, bytes)) = under_way.pop_front() else { break };
            timing.check += route.gather_for_checks(&expectation);
            let outcome = match link.collect(self.patience) {
                Err(Halt::Failed(Failure { reason: Reason::Memory, .. })) => {
                    memory_limit = memory_limit.min(bytes / 2);
                    tiler.put_back(expectation.tile);
                    continue;
                }
                outcome => outcome?,
            };
            timing.upload += outcome.upload;
            timing.download += outcome.download;
            timing.kernel = match first_submitted {
                // The gaps between tiles count too.
                Some(first) if done > 0 => first.elapsed().saturating_sub(timing.upload + timing.download),
                _ => outcome.kernel,
            };
            for (&step, time) in expectation.launched_steps.iter().zip(&outcome.launches) {
                report.add_step_time(step, *time);
            }
            let speed = work(route.stages, expectation.tile) / outcome.kernel.as_secs_f64();
            // The floor is for a device whose time is mostly latency, which smaller tiles would only multiply.
            tiler.most_work = (speed * TILE_TIME.min(self.options.timeout / 4).as_secs_f64()).max(guessed_work / 32.0);

            let start = Instant::now();
            clipped += route.verify(&expectation, &outcome)?;
            timing.check += start.elapsed();
            done += expectation.tile.area();
            control.set_progress(done, route.output.rect.area());
        }
        report.timing.upload += timing.upload;
        report.timing.kernel += timing.kernel;
        report.timing.download += timing.download;
        report.timing.check += timing.check;
        Ok(clipped)
    }
}
