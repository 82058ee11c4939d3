//! What happened in a run. The front ends only show this.

use std::sync::Arc;
use std::time::Duration;

use crate::devices::{Build, Device, Fallback, Halt, Printed};
use crate::formats::HISTORY_PREFIX;
use crate::opencl::{Failure, KernelFacts, Program};
use crate::picture::{Metadata, Notice, Placement, SampleType};
use crate::steps::Recipe;
use crate::user_kernel::{Diagnostic, UserKernel};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    /// What the programs took when they were built or loaded, in this run or an earlier one.
    pub build: Duration,
    /// What this run spent on starting a worker and building. It is no part of `total`.
    pub setup: Duration,
    pub upload: Duration,
    /// From input on the device to finished output on the device.
    pub kernel: Duration,
    pub download: Duration,
    /// Recomputing patches with the reference.
    pub check: Duration,
    /// From pixels in memory to checked pixels in memory.
    pub total: Duration,
}

/// What one device made of a user's kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelReport {
    pub kernel: Arc<UserKernel>,
    pub diagnostics: Vec<Diagnostic>,
    pub facts: Option<Arc<KernelFacts>>,
    pub printed: Printed,
    pub warning: Option<Notice>,
}

impl KernelReport {
    pub(super) fn new(kernel: Arc<UserKernel>) -> Self {
        Self { kernel, diagnostics: Vec::new(), facts: None, printed: Printed::default(), warning: None }
    }
}

/// One device's try at a job.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceReport {
    pub device: Device,
    pub failure: Option<Failure>,
    pub build_log: String,
    pub timing: Timing,
    /// What each step's kernels took. It is empty where the device has no clock to trust.
    pub step_times: Vec<Duration>,
    /// The largest difference found from the reference, where devices were compared.
    pub max_error: Option<f64>,
    /// A user's kernel has no reference, so the error is from this device's result, over every pixel.
    pub measured_against: Option<String>,
    pub differing_pixels: Option<u64>,
    pub kernels: Vec<KernelReport>,
}

impl DeviceReport {
    /// The headings of a table of timings.
    pub const COLUMNS: [&str; 6] = ["Build", "Upload", "Kernel", "Download", "Total", "Largest error"];

    pub fn cells(&self) -> [String; 6] {
        let Timing { build, upload, kernel, download, total, .. } = self.timing;
        let cell = |time: Duration| match time.as_secs_f64() * 1e3 {
            _ if self.failure.is_some() => "-".into(),
            milliseconds => format!(
                "{milliseconds:.*} ms",
                [100.0, 10.0, 1.0].iter().filter(|&&limit| milliseconds < limit).count()
            ),
        };
        [cell(build), cell(upload), cell(kernel), cell(download), cell(total), self.error_cell()]
    }

    pub(super) fn error_cell(&self) -> String {
        self.max_error.map_or("-".into(), |error| {
            if error.fract() == 0.0 && error < 1e6 { error.to_string() } else { format!("{error:.1e}") }
        })
    }

    pub fn new(device: Device) -> Self {
        let (failure, build_log, timing, step_times, max_error, measured_against, differing_pixels, kernels) =
            Default::default();
        Self { device, failure, build_log, timing, step_times, max_error, measured_against, differing_pixels, kernels }
    }

    pub(super) fn add_step_time(&mut self, step: usize, time: Duration) {
        self.step_times.resize(self.step_times.len().max(step + 1), Duration::ZERO);
        self.step_times[step] += time;
    }

    /// `proof` says what else a program that was built has done.
    pub(super) fn add_build(&mut self, name: &str, program: &Program, build: &Build, proof: &str, halt: Option<&Halt>) {
        let outcome = match halt {
            Some(Halt::Failed(failure)) => format!("the device {}", failure.detail),
            Some(Halt::Cancelled) => "cancelled".into(),
            None => {
                let how = if build.from_cache { "loaded from the cache" } else { "built from source" };
                format!("{how}{proof} in {} ms", build.time.as_millis())
            }
        };
        let log = if build.log.is_empty() { "The compiler gave no messages." } else { &build.log };
        self.build_log += &format!("{name}: {outcome}.\nOptions: {}\n{log}\n\n", program.options);
    }

    /// What a worker printed before it was ended.
    pub(super) fn add_last_words(&mut self, printed: &Printed) {
        self.build_log.extend(printed.text().map(|text| format!("\nThe driver printed:\n{text}\n")));
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Notice> {
        self.kernels.iter().flat_map(|kernel| &kernel.warning)
    }

    /// "ok", or the reason.
    pub fn status(&self) -> String {
        self.failure.as_ref().map_or("ok".into(), |failure| failure.reason.to_string())
    }

    /// The build log, and why the device failed if it did.
    pub fn full_log(&self) -> String {
        format!("{}\n\n{}", self.build_log.trim(), self.explanation().unwrap_or_default()).trim().into()
    }

    pub fn explanation(&self) -> Option<String> {
        self.failure.as_ref().map(|failure| Fallback::new(self.device.name(), failure).detail)
    }
}

/// Adds up over the pages of a file.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Where the last page ran.
    pub device: Option<Device>,
    /// Where work ran after a fallback, and where other pages ran without one.
    pub substitute: Option<Device>,
    pub(super) first_choice: Option<Device>,
    /// The latest for each device.
    pub attempts: Vec<DeviceReport>,
    pub fallbacks: Vec<Fallback>,
    /// Where the last page's pixels went, step by step.
    pub placements: Vec<Placement>,
    /// Whether the result's values call for a display window of their own.
    pub has_new_range: bool,
    /// By users' kernels.
    pub printed: Printed,
    pub(super) output_type: Option<SampleType>,
    pub(super) clipped: u64,
    pub(super) missing_made_zero: u64,
    notices: Vec<Notice>,
    /// Those of the notices that tell of no loss.
    remarks: Vec<Notice>,
}

impl Report {
    pub fn add_notice(&mut self, notice: Notice) {
        // Pages repeat their notices in turn, so a repeat is never far back.
        if !self.notices.iter().rev().take(32).any(|known| *known == notice) {
            self.notices.push(notice);
        }
    }

    pub(super) fn add_remark(&mut self, remark: Notice) {
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark.clone());
            self.add_notice(remark);
        }
    }

    /// What the result does not have of its input.
    pub fn losses(&self) -> Vec<Notice> {
        self.notices().into_iter().filter(|notice| !self.remarks.contains(notice)).collect()
    }

    pub(super) fn add_fallback(&mut self, fallback: Fallback) {
        if !self.fallbacks.iter().any(|known| (&known.device, known.reason) == (&fallback.device, fallback.reason)) {
            self.fallbacks.push(fallback);
        }
    }

    pub(super) fn add_attempt(&mut self, attempt: DeviceReport) {
        for KernelReport { kernel, printed, warning, .. } in
            attempt.kernels.iter().filter(|_| attempt.failure.is_none())
        {
            self.add_remark(format!(
                "{} is a user's kernel. It has no reference, so its result is unchecked.",
                kernel.name()
            ));
            warning.iter().for_each(|warning| self.add_notice(warning.clone()));
            self.printed.add(printed);
        }
        self.attempts.retain(|earlier| earlier.device.id != attempt.device.id);
        self.attempts.push(attempt);
    }

    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = self.notices.clone();
        let Some(output_type) = self.output_type else { return notices };
        let pixels = |count: u64| if count == 1 { "1 pixel was".into() } else { format!("{count} pixels were") };
        if self.clipped > 0 {
            let advice = if output_type.is_integer() { "; the type f32 keeps them" } else { "" };
            notices.push(format!("{} clipped to the range of {output_type}{advice}.", pixels(self.clipped)));
        }
        if self.missing_made_zero > 0 {
            let count = pixels(self.missing_made_zero);
            notices.push(format!("{count} missing and became 0, because {output_type} cannot mark them."));
        }
        notices
    }

    /// Turns the input's metadata into the last result's.
    pub fn describe_result(&self, recipe: &Recipe, metadata: &mut Metadata) {
        self.placements.iter().for_each(|&placement| metadata.follow(placement));
        if self.has_new_range {
            metadata.forget_display_ranges();
        }
        let device = self.device.as_ref().map_or("", Device::name);
        let work = if recipe.steps.is_empty() {
            "converted".into()
        } else {
            format!("{} on {device}", recipe.without_folders())
        };
        metadata.history.push(format!("{HISTORY_PREFIX}{}: {work}", env!("CARGO_PKG_VERSION")));
    }

    /// Which devices did not do the work, why, and where it ran instead.
    pub fn fallback_story(&self) -> Option<String> {
        let causes: Vec<&str> = self.fallbacks.iter().map(|fallback| fallback.detail.as_str()).collect();
        let outcome = match [&self.substitute, &self.first_choice].map(|device| device.as_ref().map(Device::place)) {
            [Some(instead), Some(usual)] => format!(" Some pages ran on {instead} instead, and the others on {usual}."),
            [Some(instead), None] => format!(" Ran on {instead} instead."),
            [None, _] => String::new(),
        };
        (!causes.is_empty()).then(|| causes.join(" ") + &outcome)
    }
}
