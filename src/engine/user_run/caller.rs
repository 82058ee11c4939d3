//! Calls a built kernel's passes on some rows of an image, and sees that each wrote all of its destination and no more.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::guarded::{FLOAT_MARK, Finding, Guarded, INTEGER_MARKS, Mark, PAGE_BYTES};
use super::{pass_plan, pixels, strips};
use crate::devices::{Halt, Link, Printed, Timeout};
use crate::engine::Options;
use crate::error::Error;
use crate::opencl::{Failure, KernelFacts, Outcome, Reason};
use crate::picture::{Plane, Size};
use crate::steps::KernelCall;
use crate::user_kernel::{Pass, Side, scaled};

/// How the passes are laid over the image. It is the annotations' way, except in a search for a better one.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// Of the last pass. The others keep the size.
    pub scale: f64,
    pub grid_over: Side,
    pub group: Option<[usize; 2]>,
}

impl Geometry {
    pub fn stated(call: &KernelCall) -> Self {
        let interface = call.interface();
        Self {
            scale: interface.annotations.scale,
            grid_over: interface.last_pass().grid.over,
            group: interface.annotations.group,
        }
    }
}

/// What the launches so far took and said.
#[derive(Default)]
pub struct Tally {
    pub upload: Duration,
    pub kernel: Duration,
    pub download: Duration,
    pub check: Duration,
    pub printed: Printed,
    pub warnings: Vec<String>,
}

impl Tally {
    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

pub struct Caller<'a> {
    pub link: &'a mut Link,
    pub call: &'a KernelCall,
    pub key: String,
    pub facts: Arc<KernelFacts>,
    pub memory_limit: usize,
    pub timeout: Timeout<'a>,
    pub tally: Tally,
}

impl<'a> Caller<'a> {
    pub fn new(
        link: &'a mut Link,
        call: &'a KernelCall,
        key: String,
        options: &Options,
        timeout: Timeout<'a>,
    ) -> Result<Self, Halt> {
        let facts = link.describe(&key, timeout)?;
        let memory_limit = options.memory.unwrap_or(usize::MAX).min(link.device().facts.global_memory as usize / 2);
        Ok(Self { link, call, key, facts, memory_limit, timeout, tally: Tally::default() })
    }

    pub fn uses_images(&self) -> bool {
        self.call.interface().passes.iter().any(Pass::takes_images)
    }

    pub fn staging_bytes(&self) -> usize {
        let longest_row = self.call.interface().annotations.padded(self.call.input).width;
        (self.memory_limit / 8).min(16 << 20).max(4 * longest_row).max(PAGE_BYTES)
    }

    /// Whether the device has room for every pass over so many rows of the input.
    pub fn fits(&self, rows: usize) -> bool {
        let facts = &self.link.device().facts;
        let passes = &self.call.interface().passes;
        let image = Size::new(self.call.input.width, rows);
        let from = self.call.interface().annotations.padded(image);
        let last = Size::new(self.call.output.width, strips::output_row(self.call, rows));
        for (index, pass @ Pass { source, destination, .. }) in passes.iter().enumerate() {
            let to = if index + 1 == passes.len() { last } else { image };
            let source_bytes = from.area() * source.sample_type.bytes();
            let guarded_bytes = Guarded::bytes_for(to.area() * destination.sample_type.bytes(), self.memory_limit);
            let mut total = self.staging_bytes() + to.area() * pass.scratch_bytes_per_pixel();
            for (pixels, size, bytes) in [(source, from, source_bytes), (destination, to, guarded_bytes)] {
                let [widest, tallest] = if pixels.is_image { facts.largest_image } else { [usize::MAX; 2] };
                // Kernels index with an `int`.
                let is_indexable = bytes / pixels.sample_type.bytes() <= i32::MAX as usize;
                if size.width > widest
                    || size.height > tallest
                    || bytes as u64 > facts.largest_allocation
                    || !is_indexable
                {
                    return false;
                }
                total += if pixels.is_image { 2 * bytes } else { bytes };
            }
            if total > self.memory_limit {
                return false;
            }
        }
        true
    }

    /// The last pass's result, in the type of its destination.
    pub fn run(&mut self, input: &Plane, rows: Range<usize>, geometry: Geometry) -> Result<Plane, Halt> {
        let (last, earlier) = self.call.interface().passes.split_last().expect("there is at least one");
        let top = strips::output_row(self.call, rows.start);
        let mut latest = None;
        for pass in earlier {
            let source = self.source_for(pass, input, &rows, latest)?;
            latest = Some(self.run_pass(pass, &source, Geometry { scale: 1.0, ..geometry }, rows.start)?);
        }
        let source = self.source_for(last, input, &rows, latest)?;
        self.run_pass(last, &source, geometry, top)
    }

    /// As `run`, but its time counts as checking, and what it prints is dropped.
    pub fn run_as_check(&mut self, input: &Plane, rows: Range<usize>, geometry: Geometry) -> Result<Plane, Halt> {
        let start = Instant::now();
        let tally = std::mem::take(&mut self.tally);
        let result = self.run(input, rows, geometry);
        self.tally = tally;
        self.tally.check += start.elapsed();
        result
    }

    /// What the passes take together on the whole of `input`, as the mean of so many launches each. Nothing is judged.
    pub fn time(&mut self, input: &Plane, geometry: Geometry, repeats: usize) -> Result<Duration, Halt> {
        let passes = &self.call.interface().passes;
        let mut total = Duration::ZERO;
        let mut latest = None;
        for (index, pass) in passes.iter().enumerate() {
            let geometry = if index + 1 == passes.len() { geometry } else { Geometry { scale: 1.0, ..geometry } };
            let source = self.source_for(pass, input, &(0..input.size().height), latest)?;
            let destination = self.destination(pass, &source, geometry, [0; 4])?;
            total += self.launch(pass, &source, &destination, geometry, repeats)?.0.kernel / repeats as u32;
            latest = Some(self.result_of(pass, &destination)?);
        }
        Ok(total)
    }

    /// The pass before's result, or else these rows of the input, in the type that the pass reads.
    fn source_for(
        &mut self,
        pass: &Pass,
        input: &Plane,
        rows: &Range<usize>,
        earlier: Option<Plane>,
    ) -> Result<Plane, Failure> {
        let (plane, rows) = match &earlier {
            Some(earlier) => (earlier, 0..earlier.size().height),
            None => (input, rows.clone()),
        };
        let has_wanted_type = pass.source.sample_type == plane.sample_type() && pass.source.wide_integer.is_none();
        if pass.source.is_integer() && !has_wanted_type {
            let wanted = pass.source.type_name();
            let name = self.call.kernel.name();
            let parameter = &pass.source.name;
            let values = pixels::summary(plane, rows.clone());
            let (least, most) = values.range();
            if !pass.source.holds(least) || !pass.source.holds(most) {
                let detail = format!(
                    "was not asked to run {name}, whose {parameter} is {wanted} and cannot hold values from {least} to \
                    {most}. Give {parameter} a wider type, or bring the values into its range with an earlier step"
                );
                return Err(Failure::new(Reason::Capability, detail));
            }
            if pixels::has_fractions(plane, rows.clone()) {
                self.tally.warn(format!("{name} reads {wanted}, so its input was rounded to whole numbers."));
            }
        }
        let mut source = pixels::converted(plane, rows, pass.source.sample_type).map_err(no_memory)?;
        let pad = self.call.interface().annotations.pad;
        if pad > 0 {
            source = pixels::padded(&source, pad).map_err(no_memory)?;
        }
        if pass.source.wide_integer.is_some() {
            pixels::floats_to_integers(source.bytes_mut());
        }
        Ok(source)
    }

    fn result_of(&mut self, pass: &Pass, written: &Guarded) -> Result<Plane, Failure> {
        let mut result = written.to_plane().map_err(no_memory)?;
        if let Some(number) = pass.destination.wide_integer
            && pixels::integers_to_floats(result.bytes_mut(), number) > 0
        {
            let name = self.call.kernel.name();
            self.tally.warn(format!("{name} gave integers beyond 16,777,216, which were rounded to fit f32."));
        }
        Ok(result)
    }

    /// `top` is the row of the whole output at which the result starts.
    fn run_pass(&mut self, pass: &Pass, source: &Plane, geometry: Geometry, top: usize) -> Result<Plane, Halt> {
        let is_float = !pass.destination.is_integer();
        let mark = if is_float { FLOAT_MARK } else { INTEGER_MARKS[0] };
        let written = self.destination(pass, source, geometry, mark)?;
        let (outcome, printed) = self.launch(pass, source, &written, geometry, 1)?;
        self.tally.printed.add(&printed);
        self.tally.upload += outcome.upload;
        self.tally.kernel += outcome.kernel;
        self.tally.download += outcome.download;

        let start = Instant::now();
        let is_marked = !pass.is_in_place() && self.call.interface().annotations.fill.is_none();
        let mut again = None;
        if is_marked && !is_float {
            let second = again.insert(self.destination(pass, source, geometry, INTEGER_MARKS[1])?);
            self.launch(pass, source, second, geometry, 1)?;
        }
        if let Some(fault) = self.fault(pass, &written, again.as_ref(), is_marked, top) {
            return Err(
                Failure::new(Reason::WrongResult, format!("ran {}, which {fault}", self.call.kernel.name())).into()
            );
        }
        self.tally.check += start.elapsed();
        Ok(self.result_of(pass, &written)?)
    }

    /// The destination as the kernel finds it.
    fn destination(&self, pass: &Pass, source: &Plane, geometry: Geometry, mark: Mark) -> Result<Guarded, Failure> {
        let size = scaled(self.call.interface().annotations.unpadded(source.size()), geometry.scale);
        let mut guarded =
            Guarded::new(size, pass.destination.sample_type, mark, self.memory_limit).map_err(no_memory)?;
        if pass.is_in_place() {
            guarded.destination_mut().copy_from_slice(source.bytes());
        } else if let Some(value) = self.call.interface().annotations.fill {
            guarded.fill(value);
            if pass.destination.wide_integer.is_some() {
                pixels::floats_to_integers(guarded.destination_mut());
            }
        }
        Ok(guarded)
    }

    /// The worker writes the result into `destination`.
    fn launch(
        &mut self,
        pass: &Pass,
        source: &Plane,
        destination: &Guarded,
        geometry: Geometry,
        repeats: usize,
    ) -> Result<(Outcome, Printed), Halt> {
        let mut plan = pass_plan::new(self, pass, source, destination, geometry)?;
        let group = plan.launches[0].group_size;
        plan.launches = vec![plan.launches[0].clone(); repeats];
        let result = self.link.run_alone(plan, self.timeout);
        // Some drivers run larger groups than they own up to, so the limit only explains a launch that failed.
        match (result, group, self.facts.of(&pass.name)) {
            (Err(Halt::Failed(Failure { reason: Reason::Error, .. })), Some([width, height]), Some(limits))
                if !limits.allows(width * height) =>
            {
                Err(pass_plan::group_too_large(pass, [width, height], limits.largest_group).into())
            }
            (result, ..) => result,
        }
    }

    /// What the kernel did wrong, and what to do about it.
    fn fault(
        &self,
        pass: &Pass,
        written: &Guarded,
        again: Option<&Guarded>,
        is_marked: bool,
        top: usize,
    ) -> Option<String> {
        let name = &pass.destination.name;
        let size = written.size;
        let place = |found: &Finding| {
            format!("the first at x {}, y {}", found.first % size.width, top + found.first / size.width)
        };
        let strays = written.strays().max(again.map_or(0, Guarded::strays));
        if strays > 0 {
            let has_group = self.call.interface().annotations.group.is_some()
                || self.facts.of(&pass.name).is_some_and(|limits| limits.required_group.is_some());
            let advice = if has_group {
                "The grid is rounded up to whole work-groups, so work-items past the image's edge must not write".into()
            } else {
                format!("Check its @scale and @grid, and how it indexes {name}")
            };
            return Some(format!("wrote {strays} values outside {name}, which is {size}. {advice}"));
        }
        if is_marked && let Some(found) = written.unwritten(again) {
            let source = &pass.source.name;
            let advice = if found.count == size.area() {
                format!("If {source} is its destination, add `// @bind {source} destination`")
            } else {
                "Check its @scale and @grid. If it leaves a border alone on purpose, add `// @fill 0`".into()
            };
            return Some(format!(
                "never wrote {} of the {} pixels of {name}, {}. {advice}",
                found.count,
                size.area(),
                place(&found)
            ));
        }
        let found = written.differences(again?)?;
        let advice = format!(
            "If it adds to what {name} holds, add `// @fill 0`. If not, look for a race, or a read outside {}",
            pass.source.name
        );
        Some(format!("gave other values for {} pixels on a second run, {}. {advice}", found.count, place(&found)))
    }
}

pub fn no_memory(error: Error) -> Failure {
    Failure::for_want_of("the kernel's buffers", error)
}
