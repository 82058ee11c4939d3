//! What one device did: its timings, its build log and its failure.

use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

use crate::devices::{Build, Device, Fallback, Halt, Printed};
use crate::opencl::{Failure, KernelFacts, Program};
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

impl AddAssign for Timing {
    fn add_assign(&mut self, other: Self) {
        self.build += other.build;
        self.setup += other.setup;
        self.upload += other.upload;
        self.kernel += other.kernel;
        self.download += other.download;
        self.check += other.check;
        self.total += other.total;
    }
}

/// What one device made of a user's kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelReport {
    pub kernel: Arc<UserKernel>,
    pub diagnostics: Vec<Diagnostic>,
    pub facts: Option<Arc<KernelFacts>>,
    pub printed: Printed,
    pub warning: Option<String>,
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
    pub launch_count: usize,
    /// Of all launches together.
    pub group_count: u64,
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
        let cell = |time: Duration| {
            if self.failure.is_some() {
                return "-".into();
            }
            let milliseconds = time.as_secs_f64() * 1e3;
            let decimals = [100.0, 10.0, 1.0].iter().filter(|&&limit| milliseconds < limit).count();
            format!("{milliseconds:.decimals$} ms")
        };
        [cell(build), cell(upload), cell(kernel), cell(download), cell(total), self.error_cell()]
    }

    pub(super) fn error_cell(&self) -> String {
        self.max_error.map_or("-".into(), |error| {
            if error.fract() == 0.0 && error < 1e6 { error.to_string() } else { format!("{error:.1e}") }
        })
    }

    pub fn new(device: Device) -> Self {
        Self {
            device,
            failure: None,
            build_log: String::new(),
            timing: Timing::default(),
            launch_count: 0,
            group_count: 0,
            step_times: Vec::new(),
            max_error: None,
            measured_against: None,
            differing_pixels: None,
            kernels: Vec::new(),
        }
    }

    /// Takes in the same device's next task. Programs that both used count once.
    pub(super) fn add(&mut self, mut later: Self) {
        self.launch_count += later.launch_count;
        self.group_count += later.group_count;
        if self.build_log.contains(&later.build_log) {
            later.timing.build = Duration::ZERO;
        } else {
            self.build_log += &later.build_log;
        }
        self.timing += later.timing;
        self.max_error = self.max_error.into_iter().chain(later.max_error).reduce(f64::max);
        self.failure = later.failure.or(self.failure.take());
        for (step, time) in later.step_times.into_iter().enumerate() {
            self.add_step_time(step, time);
        }
        for kernel in later.kernels {
            self.kernels.retain(|earlier| earlier.kernel != kernel.kernel);
            self.kernels.push(kernel);
        }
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

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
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
