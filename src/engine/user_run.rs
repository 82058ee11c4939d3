//! Runs a user's kernel on copies of the pixels, and judges what it can without a reference.

use std::ops::Range;
use std::time::Instant;

use rayon::prelude::*;

use super::user_build::build;
use super::{Control, DeviceReport, Options};
use crate::devices::{Device, Halt, Link, Patience};
use crate::error::describe_bytes;
use crate::opencl::{Argument, Buffer, Failure, Launch, Plan, Reason, Rows};
use crate::picture::{Patch, Plane, Rect, SampleType, Size, Summary};
use crate::steps::KernelCall;

/// A NaN that no arithmetic gives.
const UNWRITTEN: u32 = 0x7fc5_a5a5;
/// `dst` and its guard bands are laid out in rows of a page each.
const PAGE_FLOATS: usize = 1024;
const MOST_GUARD_PAGES: usize = 1024;
/// Where a kernel can be tiled, this keeps its launches short.
const MOST_TILE_PIXELS: usize = 16 << 20;
const MEND: &str = "Check its @scale and @grid, and how it indexes dst";

/// The rows of input that pass as the image, and those among them whose results are kept.
struct Strip {
    given: Range<usize>,
    kept: Range<usize>,
}

/// The page that a kernel reads, and the one that takes its result.
pub struct KernelPage<'a> {
    pub input: &'a Plane,
    pub output: &'a mut Plane,
    /// The kernel's place in the recipe.
    pub step: usize,
}

struct Run<'a> {
    call: &'a KernelCall,
    key: String,
    memory_limit: usize,
    patience: Patience<'a>,
}

/// Returns how many pixels were clipped.
pub fn run(
    link: &mut Link,
    call: &KernelCall,
    page: KernelPage,
    options: &Options,
    control: &Control,
    report: &mut DeviceReport,
) -> Result<u64, Halt> {
    let (start, patience) = (Instant::now(), Patience { timeout: options.timeout, cancel: control.cancel_flag() });
    let key = build(link, &call.kernel, patience, report)?;
    report.timing.setup += start.elapsed();
    let work = format!("{key} {:?}", call.arguments);
    link.refuse_if_set_aside(Some(&work))?;
    let memory_limit = options.memory.unwrap_or(usize::MAX).min(link.device().facts.global_memory as usize / 2);
    let mut result = Run { call, key, memory_limit, patience }.all_strips(link, page, control, report);
    link.record(Some(work), result.as_ref().err());
    if let Err(Halt::Failed(Failure { reason: Reason::Crash | Reason::Error, detail })) = &mut result {
        *detail += &format!(". A kernel that reads or writes far outside its buffers can cause that. {MEND}");
    }
    if result.is_err() {
        report.add_last_words(&link.disconnect());
    }
    result.and_then(|clipped| if control.is_wanted() { Ok(clipped) } else { Err(Halt::Cancelled) })
}

impl Run<'_> {
    fn all_strips(
        &self,
        link: &mut Link,
        page: KernelPage,
        control: &Control,
        report: &mut DeviceReport,
    ) -> Result<u64, Halt> {
        let (KernelCall { input, output, .. }, mut found, mut clipped) = (self.call, Summary::EMPTY, 0);
        for strip in self.strips(link.device())?.iter().take_while(|_| control.is_wanted()) {
            let guarded = self.launch(link, page.input, strip, page.step, report)?;
            let (given, kept) = (self.output_rows(&strip.given), self.output_rows(&strip.kept));
            let written = self.judge(&guarded, given.clone())?;
            let values = &written[(kept.start - given.start) * output.width..][..kept.len() * output.width];
            found = found.merged(Summary::of(values));
            clipped += store(values, page.output, kept.start);
            control.set_progress(strip.kept.end, input.height);
        }
        let own = report.kernels.last_mut().expect("it was built");
        own.warning = warning(&self.call.kernel.name(), page.input, found, page.output.sample_type());
        Ok(clipped)
    }

    fn output_rows(&self, rows: &Range<usize>) -> Range<usize> {
        let scaled = |row: usize| row * self.call.output.height / self.call.input.height;
        scaled(rows.start)..scaled(rows.end)
    }

    /// Four times `dst` holds all that a kernel writes for want of its @scale.
    fn guard_pages(&self, floats: usize) -> usize {
        (4 * floats / PAGE_FLOATS + 16).min(MOST_GUARD_PAGES).min(self.memory_limit / (64 * PAGE_FLOATS)).max(1)
    }

    fn staging_bytes(&self) -> usize {
        (self.memory_limit / 8).min(16 << 20).max(4 * self.call.input.width.max(PAGE_FLOATS))
    }

    fn strips(&self, device: &Device) -> Result<Vec<Strip>, Failure> {
        let (KernelCall { input, output, .. }, annotations) = (self.call, &self.call.interface().annotations);
        let radius = annotations.radius.filter(|_| annotations.scale.fract() == 0.0);
        let fits = |rows: usize| {
            let given = 0..input.height.min(rows + 2 * radius.unwrap_or(0));
            let (source, target) = (given.len() * input.width, self.output_rows(&given).len() * output.width);
            let guarded = target + (2 * self.guard_pages(target) + 1) * PAGE_FLOATS;
            let is_brief = radius.is_none_or(|radius| source.max(target) <= MOST_TILE_PIXELS || rows <= 8 * radius + 1);
            // The kernel indexes with an `int`.
            source.max(guarded) <= (device.facts.largest_allocation as usize / 4).min(i32::MAX as usize)
                && 4 * (source + guarded) + self.staging_bytes() <= self.memory_limit
                && is_brief
        };
        let halved = |&rows: &usize| (radius.is_some() && rows > 1).then(|| rows.div_ceil(2));
        let rows = std::iter::successors(Some(input.height), halved).find(|&rows| fits(rows)).ok_or_else(|| {
            let room = describe_bytes(self.memory_limit.min(device.facts.largest_allocation as usize) as u64);
            let advice =
                if radius.is_none() { ". With a @radius and a whole @scale, it would run in tiles" } else { "" };
            Failure::new(
                Reason::Memory,
                format!("cannot fit the buffers of {} in {room}{advice}", self.call.kernel.name()),
            )
        })?;
        let strip = |top: usize| {
            let kept = Rect::new(0..input.width, top..input.height.min(top + rows));
            Strip { given: kept.grown(radius.unwrap_or(0), *input).rows(), kept: kept.rows() }
        };
        Ok((0..input.height).step_by(rows).map(strip).collect())
    }

    /// Returns `dst` between its guard bands.
    fn launch(
        &self,
        link: &mut Link,
        input: &Plane,
        strip: &Strip,
        step: usize,
        report: &mut DeviceReport,
    ) -> Result<Plane, Halt> {
        let no_memory = |_| Failure::new(Reason::Memory, "was left too little memory for the kernel's buffers");
        let source = input.floats_of_rows(strip.given.clone()).map_err(no_memory)?;
        let (from, to) = (source.size(), Size::new(self.call.output.width, self.output_rows(&strip.given).len()));
        let guard = self.guard_pages(to.area());
        let pages = Size::new(PAGE_FLOATS, to.area().div_ceil(PAGE_FLOATS) + 2 * guard);
        let mut guarded = Plane::new(pages, SampleType::F32).map_err(no_memory)?;
        guarded.par_rows_mut().for_each(|(_, page)| page.fill(f32::from_bits(UNWRITTEN)));

        let (staging_bytes, memory_limit) = (self.staging_bytes(), self.memory_limit);
        let mut plan = Plan { staging_bytes, memory_limit, is_untrusted: true, ..Plan::default() };
        let [src, whole] = [(&source, false), (&guarded, true)].map(|(plane, downloaded)| {
            let pitch = 4 * plane.size().width;
            let rows = Rows { offset: 0, pitch, length: pitch, count: plane.size().height };
            plan.add_buffer(Buffer::Staged {
                memory: plane.handle(),
                rows,
                page_offsets: vec![0],
                pitch,
                uploaded: true,
                downloaded,
            })
        });
        let start = 4 * guard * PAGE_FLOATS;
        let dst = plan.add_buffer(Buffer::Part { of: whole, bytes: start..start + 4 * to.area() });
        let (interface, int) = (self.call.interface(), |number: usize| Argument::Int(number as i32));
        let fixed = [Argument::Buffer(dst), Argument::Buffer(src), int(from.width), int(from.height), int(to.width)];
        let grid = if interface.annotations.grid_is_input { from } else { to };
        plan.launches.push(Launch {
            program: self.key.clone(),
            kernel: interface.name.clone(),
            arguments: fixed
                .into_iter()
                .chain(self.call.arguments.iter().map(|own| own.unwrap_or(int(to.height))))
                .collect(),
            groups: [grid.width, grid.height, 1],
            group_size: None,
        });

        let (outcome, printed) = link.run_alone(plan, self.patience)?;
        report.kernels.last_mut().expect("it was built").printed.add(&printed);
        report.timing.upload += outcome.upload;
        report.timing.kernel += outcome.kernel;
        report.timing.download += outcome.download;
        report.add_step_time(step, outcome.kernel);
        Ok(guarded)
    }

    /// Returns `dst`, which holds these rows of the output, if the kernel wrote all of it and nothing else.
    fn judge<'a>(&self, guarded: &'a Plane, rows: Range<usize>) -> Result<&'a [f32], Failure> {
        let (name, width) = (self.call.kernel.name(), self.call.output.width);
        let (before, rest) = guarded.samples::<f32>().split_at(self.guard_pages(width * rows.len()) * PAGE_FLOATS);
        let (inside, after) = rest.split_at(width * rows.len());
        let is_unwritten = |value: &f32| value.to_bits() == UNWRITTEN;
        let unwritten = |values: &[f32]| -> usize {
            values.par_chunks(1 << 16).map(|chunk| chunk.iter().filter(|value| is_unwritten(value)).count()).sum()
        };
        let what = match (before.len() - unwritten(before) + after.len() - unwritten(after), unwritten(inside)) {
            (0, 0) => return Ok(inside),
            (0, missed) => {
                let first = inside.iter().position(is_unwritten).expect("some were counted");
                let (x, y) = (first % width, rows.start + first / width);
                format!("never wrote {missed} of the {} pixels of dst, the first at x {x}, y {y}", inside.len())
            }
            (strays, _) => format!("wrote {strays} values outside dst, which is {}", Size::new(width, rows.len())),
        };
        Err(Failure::new(Reason::WrongResult, format!("ran {name}, which {what}. {MEND}")))
    }
}

/// Returns how many pixels were clipped.
fn store(values: &[f32], output: &mut Plane, top: usize) -> u64 {
    let width = output.size().width;
    if output.sample_type() == SampleType::F32 {
        output.samples_mut()[top * width..][..values.len()].copy_from_slice(values);
        return 0;
    }
    let rows = (1usize << 20).div_ceil(width);
    let write = |(values, top): (&[f32], usize)| {
        let present = values.iter().map(|&value| if value.is_finite() { value.into() } else { 0.0 });
        output.write_patch(&Patch::new(Rect::new(0..width, top..top + values.len() / width), present.collect()))
    };
    values.chunks(rows * width).zip((top..).step_by(rows)).map(write).sum()
}

fn warning(name: &str, input: &Plane, result: Summary, output_type: SampleType) -> Option<String> {
    let is_black = |values: Summary| values.range() == (0.0, 0.0);
    match result {
        Summary { present: 0, .. } => {
            Some(format!("Every pixel that {name} gave is NaN or infinite, though its input has none."))
        }
        _ if is_black(result) && !is_black(input.summary()) => {
            Some(format!("Every pixel that {name} gave is zero, though its input is not."))
        }
        Summary { missing: missing @ 1.., .. } if output_type.is_integer() => Some(format!(
            "{name} gave {missing} missing pixels, which became 0, because {output_type} cannot mark them."
        )),
        _ => None,
    }
}
