//! Times a user's kernel with each size of work-group that a device allows, beside that device's plain copy.

use std::time::Duration;

use super::caller::{Caller, Geometry, no_memory};
use super::pixels;
use crate::devices::{Build, Device, Fallback, Halt, Link, Timeout};
use crate::engine::user_build::build;
use crate::engine::{Control, DeviceReport, Options};
use crate::error::{Error, Result};
use crate::opencl::{Argument, Buffer, Failure, KernelFacts, Launch, Plan, Program, Reason};
use crate::picture::{Plane, Size};
use crate::steps::KernelCall;
use crate::user_kernel::Pass;

const WIDTHS: [usize; 9] = [4, 8, 16, 32, 64, 128, 256, 512, 1024];
const HEIGHTS: [usize; 6] = [1, 2, 4, 8, 16, 32];
/// A smaller group leaves most of any GPU idle, and few devices allow a larger one.
const GROUP_ITEMS: std::ops::RangeInclusive<usize> = 16..=1024;
/// The image is cut to a multiple of this, so that the groups divide it and no kernel meets a grid that is rounded up.
const LARGEST_CUT: Size = Size::new(256, 32);
/// Launches are repeated until they take about this long, which hides the driver's latency.
const TIMED_SPAN: Duration = Duration::from_millis(20);
const MOST_REPEATS: usize = 100;
/// The best of several timings counts, since other programs only ever add to one.
const FURTHER_TIMINGS: usize = 2;
const LONGEST_REPEATED_TIME: Duration = Duration::from_millis(200);
const COPY_SOURCE: &str =
    "kernel void copy(global const uint4* from, global uint4* to) { to[get_global_id(0)] = from[get_global_id(0)]; }";
const COPIED_BY_A_WORK_ITEM: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Tuning {
    pub device: Device,
    /// The name of its file.
    pub kernel: String,
    /// Why it stopped early, if it did.
    pub failure: Option<Failure>,
    /// The part of the image that was used.
    pub size: Size,
    /// The first is the kernel's own way. The others follow from the fastest down.
    pub timings: Vec<GroupTiming>,
    /// What the passes read and write, counting each pixel once.
    pub bytes: usize,
    /// Bytes a second, read and written, in a plain copy of as much.
    pub copy_speed: Option<f64>,
    /// Why only one size was tried, if that is so.
    pub restriction: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupTiming {
    /// With none, the driver chooses.
    pub group: Option<[usize; 2]>,
    /// There is none if the kernel failed, or gave other pixels than in its own way.
    pub time: Option<Duration>,
}

impl Tuning {
    pub const COLUMNS: [&str; 5] = ["Work-group", "Kernel", "Bandwidth", "Of a plain copy", ""];

    /// Its failure on the device is part of the result.
    pub(in crate::engine) fn measure(
        link: &mut Link,
        call: &KernelCall,
        input: &Plane,
        options: &Options,
        control: &Control,
    ) -> Result<Self> {
        let mut tuning = Self {
            device: link.device().clone(),
            kernel: call.kernel.name(),
            failure: None,
            size: input.size(),
            timings: Vec::new(),
            bytes: 0,
            copy_speed: None,
            restriction: None,
        };
        let result = tuning.fill_in(link, call, input, options, control);
        if result.is_err() {
            link.disconnect();
        }
        match result {
            Ok(()) => Ok(tuning),
            Err(Halt::Failed(failure)) => Ok(Self { failure: Some(failure), ..tuning }),
            Err(Halt::Cancelled) => Err(Error::Cancelled),
        }
    }

    fn fill_in(
        &mut self,
        link: &mut Link,
        call: &KernelCall,
        input: &Plane,
        options: &Options,
        control: &Control,
    ) -> std::result::Result<(), Halt> {
        let timeout = Timeout { length: options.timeout, cancel: control.cancel_flag() };
        link.device().suits(std::slice::from_ref(&call.interface().needs))?;
        let key = build(link, &call.kernel, timeout, &mut DeviceReport::new(link.device().clone()))?;
        self.restriction = restriction(call, &*link.describe(&key, timeout)?);
        let largest_group = if self.restriction.is_none() { LARGEST_CUT } else { Size::new(1, 1) };
        let image = cut_to_whole_groups(input, largest_group).map_err(no_memory)?;
        self.size = image.size();
        let call =
            &KernelCall { input: self.size, output: call.interface().annotations.scaled(self.size), ..call.clone() };
        let mut caller = Caller::new(link, call, key, options, timeout)?;
        if !caller.fits(self.size.height) {
            return Err(
                Failure::new(Reason::Memory, "cannot hold the image in one piece, so tune on a smaller one").into()
            );
        }
        self.bytes = bytes_moved(call);

        let stated = Geometry::stated(call);
        let (expected, time) = time_with(&mut caller, &image, stated)?;
        let required = caller.facts.of(&call.interface().last_pass().name).and_then(|limits| limits.required_group);
        let own_group = required.map(|[width, height, _]| [width, height]).or(stated.group);
        self.timings.push(GroupTiming { group: own_group, time: Some(time) });
        self.copy_speed = Some(copy_speed(&mut caller, self.bytes)?);

        let mut groups = if self.restriction.is_none() { allowed_groups(&caller) } else { Vec::new() };
        groups.retain(|group| Some(*group) != own_group);
        for (index, &group) in groups.iter().enumerate() {
            control.check().map_err(|_| Halt::Cancelled)?;
            control.set_progress(index, groups.len());
            let time = match time_with(&mut caller, &image, Geometry { group: Some(group), ..stated }) {
                Ok((result, time)) => pixels::first_differing_row(&expected, 0..expected.size().height, &result, 0)
                    .is_none()
                    .then_some(time),
                // The group is too large for this device, or for its local memory.
                Err(Halt::Failed(Failure { reason: Reason::Capability, .. })) => continue,
                Err(Halt::Failed(Failure { reason: Reason::WrongResult, .. })) => None,
                Err(halt) => return Err(halt),
            };
            self.timings.push(GroupTiming { group: Some(group), time });
        }
        self.timings[1..].sort_by_key(|timing| timing.time.unwrap_or(Duration::MAX));
        Ok(())
    }

    pub fn fastest(&self) -> Option<&GroupTiming> {
        self.timings.iter().filter(|timing| timing.time.is_some()).min_by_key(|timing| timing.time)
    }

    /// Bytes a second.
    pub fn speed(&self, timing: &GroupTiming) -> Option<f64> {
        Some(self.bytes as f64 / timing.time?.as_secs_f64())
    }

    /// What was timed, and against what.
    pub fn heading(&self) -> String {
        let copy = self.copy_speed.map(|speed| format!(" A plain copy reaches {}.", describe_speed(speed)));
        format!("{} on {}, at {} pixels.{}", self.kernel, self.device.name(), self.size, copy.unwrap_or_default())
    }

    /// Why some sizes are missing, if any are.
    pub fn remark(&self) -> Option<String> {
        let failure = self.failure.as_ref().map(|failure| Fallback::new(self.device.name(), failure).detail);
        failure.or(self.restriction.map(String::from))
    }

    /// A row for each size, under `COLUMNS`.
    pub fn rows(&self) -> Vec<[String; 5]> {
        let mut rows = Vec::new();
        for (index, timing) in self.timings.iter().enumerate() {
            let group = timing.group.map_or("unstated".into(), |[width, height]| format!("{width} x {height}"));
            let (Some(time), Some(speed)) = (timing.time, self.speed(timing)) else {
                rows.push([group, "-".into(), "-".into(), "-".into(), "gives other pixels".into()]);
                continue;
            };
            let remark = match (index == 0, self.fastest() == Some(timing)) {
                (true, true) => "as now, and the fastest",
                (true, false) => "as now",
                (false, true) => "the fastest",
                (false, false) => "",
            };
            let share = self.copy_speed.map_or("-".into(), |copy| format!("{:.1}%", 100.0 * speed / copy));
            rows.push([
                group,
                format!("{:.3} ms", time.as_secs_f64() * 1e3),
                describe_speed(speed),
                share,
                remark.into(),
            ]);
        }
        rows
    }
}

fn describe_speed(bytes_a_second: f64) -> String {
    if bytes_a_second < 1e9 {
        format!("{:.1} MB/s", bytes_a_second / 1e6)
    } else {
        format!("{:.1} GB/s", bytes_a_second / 1e9)
    }
}

fn cut_to_whole_groups(input: &Plane, largest_group: Size) -> Result<Plane> {
    let cut = |length: usize, longest: usize| {
        let group = longest.min(1 << length.ilog2());
        length / group * group
    };
    let size = Size::new(cut(input.size().width, largest_group.width), cut(input.size().height, largest_group.height));
    Plane::from_fn(size, input.sample_type(), |x, y| input.value(x, y))
}

fn bytes_moved(call: &KernelCall) -> usize {
    let passes = &call.interface().passes;
    let mut bytes = 0;
    for (index, Pass { source, destination, .. }) in passes.iter().enumerate() {
        let written = if index + 1 == passes.len() { call.output } else { call.input };
        bytes += call.input.area() * source.sample_type.bytes() + written.area() * destination.sample_type.bytes();
    }
    bytes
}

/// Another group could overrun local memory that was sized for one group alone.
fn restriction(call: &KernelCall, facts: &KernelFacts) -> Option<&'static str> {
    for pass in &call.interface().passes {
        if facts.of(&pass.name).is_some_and(|limits| limits.required_group.is_some()) {
            return Some("The kernel requires this work-group.");
        }
        if pass.has_local_array || pass.local_arguments().any(|bytes| !bytes.follows_the_group()) {
            return Some(
                "Its local memory has a fixed size, so no other group is tried. A @local that uses group_width and \
                group_height lifts that.",
            );
        }
    }
    None
}

fn allowed_groups(caller: &Caller) -> Vec<[usize; 2]> {
    let call = caller.call;
    let suits = |[width, height]: [usize; 2], pass: &Pass| {
        let divides = |size: Size| {
            let [across, down] = pass.grid.items(size);
            across % width == 0 && down % height == 0
        };
        let is_allowed = caller.facts.of(&pass.name).is_none_or(|limits| limits.allows(width * height));
        is_allowed && divides(call.input) && divides(call.output)
    };
    let mut groups = Vec::new();
    for width in WIDTHS {
        for height in HEIGHTS {
            let is_sensible = GROUP_ITEMS.contains(&(width * height)) && height <= width;
            if is_sensible && call.interface().passes.iter().all(|pass| suits([width, height], pass)) {
                groups.push([width, height]);
            }
        }
    }
    groups
}

fn repeats_for(once: Duration) -> usize {
    (TIMED_SPAN.div_duration_f64(once) as usize).clamp(1, MOST_REPEATS)
}

/// The result, and the time of one warm run. Some drivers compile again for each size of group.
fn time_with(caller: &mut Caller, image: &Plane, geometry: Geometry) -> std::result::Result<(Plane, Duration), Halt> {
    let rows = 0..image.size().height;
    let result = caller.run(image, rows.clone(), geometry)?;
    let mut time = caller.time(image, geometry, 1)?;
    for _ in 0..FURTHER_TIMINGS {
        if time < LONGEST_REPEATED_TIME {
            time = time.min(caller.time(image, geometry, repeats_for(time))?);
        }
    }
    Ok((result, time))
}

fn copy_speed(caller: &mut Caller, bytes_moved: usize) -> std::result::Result<f64, Halt> {
    let program = Program { source: COPY_SOURCE.into(), options: "-cl-std=CL1.2".into(), module: Vec::new() };
    let key = caller.link.prepare("a plain copy", &program, caller.timeout, &mut Build::default(), &|_, _| Ok(()))?;
    let most_bytes = (caller.link.device().facts.largest_allocation as usize).min(caller.memory_limit / 2);
    // A multiple of 256 lets the driver choose a good group.
    let items = ((bytes_moved / 2).min(most_bytes) / COPIED_BY_A_WORK_ITEM / 256).max(1) * 256;
    let bytes = items * COPIED_BY_A_WORK_ITEM;
    let mut time_of = |repeats: usize| {
        let mut plan = Plan { memory_limit: caller.memory_limit, is_untrusted: true, ..Plan::default() };
        let buffers = [0, 1].map(|_| Argument::Buffer(plan.add_buffer(Buffer::Scratch { bytes })));
        // Copying back and forth writes both buffers, so that neither stays a page of zeros that is never fetched.
        for repeat in 0..repeats {
            let arguments = vec![buffers[repeat % 2], buffers[1 - repeat % 2]];
            plan.launches.push(Launch {
                program: key.clone(),
                kernel: "copy".into(),
                arguments,
                groups: [items, 1, 1],
                group_size: None,
            });
        }
        caller.link.run_alone(plan, caller.timeout).map(|(outcome, _)| outcome.kernel / repeats as u32)
    };
    time_of(2)?;
    let once = time_of(1)?;
    let time = once.min(time_of(repeats_for(once))?);
    Ok(2.0 * bytes as f64 / time.as_secs_f64())
}
