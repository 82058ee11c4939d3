//! Turns one tile into a plan for a worker, and judges what comes back.

use std::ptr;
use std::time::Duration;

use super::check::{judge, patches_to_check};
use super::pipeline::{Stage, footprint, last_readers};
use crate::opencl::{Buffer, Failure, Outcome, Plan, Readback, Reason, Rows};
use crate::picture::{Patch, Plane, Rect, SampleType};
use crate::steps::{COLUMN_ALIGNMENT, Kernels, Schedule, TALLY_BYTES, Tally, TileLaunches, View, Walk};

const PAGE_BYTES: usize = 4096;
/// Sharing a buffer means reading its patches back between launches, which a short chain is spared.
const MOST_STAGES_WITH_OWN_BUFFERS: usize = 6;
const MOST_STAGING_BYTES: usize = 32 << 20;

/// A plane that holds this part of an image.
#[derive(Clone, Copy)]
pub struct Held<'a> {
    pub plane: &'a Plane,
    pub rect: Rect,
}

impl<'a> Held<'a> {
    pub fn whole(plane: &'a Plane) -> Self {
        Self { plane, rect: plane.size().whole() }
    }

    pub fn patch(self, rect: Rect) -> Patch {
        self.plane.patch(Rect { x: rect.x - self.rect.x, y: rect.y - self.rect.y, ..rect }).moved_to(rect.x, rect.y)
    }
}

/// A stage's program, as built on the device.
pub struct Prepared {
    pub kernels: Kernels,
    pub key: String,
}

/// Stages that are ready to run from one plane to another.
pub struct Route<'a> {
    pub stages: &'a [Stage],
    pub programs: &'a [Prepared],
    pub schedule: Schedule,
    /// The pass's input. It is also the first of `inputs`, except in a known-answer test.
    pub image: &'a Plane,
    pub inputs: &'a [Held<'a>],
    pub output: Held<'a>,
    pub checks_every_pixel: bool,
}

/// What to expect of a tile that is under way.
pub struct Expectation {
    pub tile: Rect,
    groups: u64,
    device_gathers: bool,
    /// The step of each launch.
    pub launched_steps: Vec<usize>,
    /// A stage, and a part of its output to recompute.
    checks: Vec<(usize, Rect)>,
}

impl Route<'_> {
    pub fn plan(&self, tile: Rect, memory_limit: usize, random: &mut fastrand::Rng) -> (Plan, Expectation) {
        let mut plan = Plan { memory_limit, ..Plan::default() };
        let tally = plan.add_buffer(Buffer::Table(vec![0; TALLY_BYTES]));
        let rows = Rows { offset: 0, pitch: TALLY_BYTES, length: TALLY_BYTES, count: 1 };
        plan.readbacks.push(Readback { buffer: tally, rows, before_launch: None });

        let (rects, last_readers) = (footprint(self.stages, tile), last_readers(self.stages));
        let mut views: Vec<View> =
            self.inputs.iter().zip(&rects).map(|(input, rect)| self.share(&mut plan, *input, *rect, false)).collect();
        let (mut checks, mut free_buffers, mut launched_steps) = (Vec::new(), Vec::new(), Vec::new());
        let is_whole_image = ptr::eq(self.inputs[0].plane, self.image) && rects[0] == self.inputs[0].rect;
        let gathers = is_whole_image && self.schedule.walk == Walk::Gpu;
        let is_long = self.stages.len() > MOST_STAGES_WITH_OWN_BUFFERS;
        for (index, (stage, program)) in self.stages.iter().zip(self.programs).enumerate() {
            let is_last = index + 1 == self.stages.len();
            let target = match is_last {
                true => self.share(&mut plan, self.output, tile, true),
                false => self.scratch(&mut plan, stage.output.sample_type, rects[views.len()], &mut free_buffers),
            };
            let (source, second) = (views[stage.sources[0].0], stage.sources.get(1).map(|&(image, _)| views[image]));
            let (schedule, kernels, program_key) = (&self.schedule, &program.kernels, &*program.key);
            let mut launches = TileLaunches {
                plan: &mut plan,
                schedule,
                kernels,
                program_key,
                source,
                second,
                target,
                tally,
                gathers,
            };
            stage.operation.launch(&mut launches);
            launched_steps.resize(plan.launches.len(), stage.step);
            // The inputs and the last output are read from their planes, which checks the transfers too.
            let between = || stage.sources.iter().map(|&(image, _)| image).filter(|&image| image >= self.inputs.len());
            let patches =
                if self.checks_every_pixel { vec![target.rect] } else { patches_to_check(stage, target.rect, random) };
            for patch in patches.into_iter().take(if is_long { 2 } else { usize::MAX }) {
                let read =
                    stage.sources.iter().zip(stage.needs(patch)).filter(|((image, _), _)| *image >= self.inputs.len());
                plan.readbacks.extend(read.map(|(&(image, _), needed)| readback(views[image], needed)));
                plan.readbacks.extend((!is_last).then(|| readback(target, patch)));
                checks.push((index, patch));
            }
            if is_long {
                free_buffers
                    .extend(between().filter(|&image| last_readers[image] == index).map(|image| views[image].buffer));
            }
            views.push(target);
        }
        let groups = plan.launches.iter().map(|launch| (launch.groups[0] * launch.groups[1]) as u64).sum();
        (plan, Expectation { tile, groups, device_gathers: gathers, launched_steps, checks })
    }

    /// What the device will not gather itself, for all tiles at once. Returns the time that it took.
    pub fn gather_for_device(&self, expectation: &Expectation) -> Duration {
        if expectation.device_gathers {
            return Duration::ZERO;
        }
        let output = footprint(self.stages, self.output.rect)[self.inputs.len()];
        self.stages[0].operation.gather(self.image, &[output])
    }

    /// The device's own gathering is not trusted. Returns the time that it took.
    pub fn gather_for_checks(&self, expectation: &Expectation) -> Duration {
        let patches = expectation.checks.iter().filter(|(stage, _)| *stage == 0).map(|(_, patch)| *patch);
        self.stages[0].operation.gather(self.image, &patches.collect::<Vec<_>>())
    }

    /// Returns how many pixels were clipped.
    pub fn verify(&self, expectation: &Expectation, outcome: &Outcome) -> Result<u64, Failure> {
        let mut readbacks = outcome.readbacks.iter();
        let mut next = || readbacks.next().expect("the worker answers every readback");
        let tally = Tally::from_bytes(next());
        if tally.groups != expectation.groups {
            let detail =
                format!("reported success after running {} of {} work-groups", tally.groups, expectation.groups);
            return Err(Failure::new(Reason::WrongResult, detail));
        }
        for &(index, patch) in &expectation.checks {
            let (stage, is_last) = (&self.stages[index], index + 1 == self.stages.len());
            let input = |(&(image, sample_type), needed): (&(usize, SampleType), Rect)| match self.inputs.get(image) {
                Some(input) => input.patch(needed),
                None => Patch::from_bytes(needed, sample_type, next()),
            };
            let inputs: Vec<Patch> = stage.sources.iter().zip(stage.needs(patch)).map(input).collect();
            let output = if is_last {
                self.output.patch(patch)
            } else {
                Patch::from_bytes(patch, stage.output.sample_type, next())
            };
            judge(stage, &inputs, &output)?;
        }
        Ok(tally.clipped)
    }

    fn share(&self, plan: &mut Plan, held: Held, rect: Rect, written: bool) -> View {
        let (memory, sample_type) = (held.plane.handle(), held.plane.sample_type());
        let on_host = View { buffer: 0, sample_type, rect: held.rect, offset: 0, pitch: held.rect.width };
        let rows = readback(on_host, rect).rows;
        // In place, a narrow tile's buffer would span far more memory than the tile.
        if self.schedule.walk == Walk::Cpu && 2 * rect.width >= held.rect.width {
            // Some drivers copy a buffer that does not start on a page.
            let start = rows.offset / PAGE_BYTES * PAGE_BYTES;
            let end = rows.extent().end.next_multiple_of(64).min(held.plane.bytes().len());
            let buffer = plan.add_buffer(Buffer::InPlace { memory, bytes: start..end, written });
            return View { buffer, rect, offset: (rows.offset - start) / sample_type.bytes(), ..on_host };
        }
        let pitch = self.pitch(sample_type, rect);
        let pitch_bytes = pitch * sample_type.bytes();
        let useful = (pitch_bytes * rect.height).next_power_of_two().min(MOST_STAGING_BYTES);
        plan.staging_bytes = plan.staging_bytes.max(pitch_bytes).max(useful.min(plan.memory_limit / 4));
        let buffer = plan.add_buffer(Buffer::Staged {
            memory,
            rows,
            page_offsets: vec![0],
            pitch: pitch_bytes,
            uploaded: !written,
            downloaded: written,
        });
        View { buffer, sample_type, rect, offset: 0, pitch }
    }

    fn scratch(&self, plan: &mut Plan, sample_type: SampleType, rect: Rect, free: &mut Vec<usize>) -> View {
        let pitch = self.pitch(sample_type, rect);
        let buffer = free.pop().unwrap_or_else(|| plan.add_buffer(Buffer::Scratch { bytes: 0 }));
        let bytes = plan.buffers[buffer].bytes().max(pitch * rect.height * sample_type.bytes());
        plan.buffers[buffer] = Buffer::Scratch { bytes };
        for earlier in plan.readbacks.iter_mut().filter(|readback| readback.buffer == buffer) {
            earlier.before_launch.get_or_insert(plan.launches.len());
        }
        View { buffer, sample_type, rect, offset: 0, pitch }
    }

    fn pitch(&self, sample_type: SampleType, rect: Rect) -> usize {
        let cache_line = 64 / sample_type.bytes();
        match self.schedule.walk {
            _ if rect.width <= 64 => rect.width.next_multiple_of(COLUMN_ALIGNMENT),
            Walk::Gpu => rect.width.next_multiple_of(2 * cache_line),
            // An odd number of cache lines keeps a block's rows in different cache sets.
            Walk::Cpu => rect.width.next_multiple_of(cache_line) | cache_line,
        }
    }
}

fn readback(view: View, part: Rect) -> Readback {
    let bytes = view.sample_type.bytes();
    let offset = view.offset + (part.y - view.rect.y) * view.pitch + part.x - view.rect.x;
    let rows =
        Rows { offset: offset * bytes, pitch: view.pitch * bytes, length: part.width * bytes, count: part.height };
    Readback { buffer: view.buffer, rows, before_launch: None }
}
