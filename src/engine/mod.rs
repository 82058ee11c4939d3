//! Runs a recipe on a picture: tiles, checks, fallback, and the report of logs and timings.

mod attempt;
mod bands;
mod batch;
mod builtin;
mod check;
mod compare;
mod control;
mod destinations;
mod gate;
mod job;
mod pipeline;
mod report;
mod self_test;
mod shard;
mod tile_plan;
mod tiler;
mod user_build;
mod user_run;
mod warm_up;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use batch::{Batch, Existing, FileReport};
pub use compare::Comparison;
pub use control::{Control, Glimpse};
pub use destinations::{Destinations, FileJob};
pub use pipeline::Pipeline;
pub use report::{DeviceReport, KernelReport, Report, Timing};
pub use self_test::SelfTest;
pub use shard::Shard;

use crate::devices::{
    CPU_DRIVER_ADVICE, Candidate, Catalog, Device, DeviceChoice, Fallback, Halt, Kind, Link, Listing, Needs, Trust,
};
use crate::error::{Error, Result};
use crate::picture::{Plane, SampleType};
use crate::steps::{Recipe, Walk};
use bands::Bands;
use job::{Done, Job};

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub device: DeviceChoice,
    pub allow_fallback: bool,
    pub output_type: Option<SampleType>,
    /// Bounds the device's buffers and the staging buffers, in bytes.
    pub memory: Option<usize>,
    /// The longest that a device may go without progress.
    pub timeout: Duration,
    /// In place of the one that suits the device.
    pub schedule: Option<Walk>,
    /// Has the reference recompute everything, and not only patches.
    pub checks_every_pixel: bool,
}

impl Options {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: DeviceChoice::Auto,
            allow_fallback: true,
            output_type: None,
            memory: None,
            timeout: Self::DEFAULT_TIMEOUT,
            schedule: None,
            checks_every_pixel: false,
        }
    }
}

/// Keeps a worker for each device it has used, so that later jobs start warm.
pub struct Engine {
    catalog: Arc<Catalog>,
    links: HashMap<(String, Trust), Link>,
}

impl Engine {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, links: HashMap::new() }
    }

    /// Gives every device that was set aside another chance.
    pub fn retry_devices(&mut self) {
        self.links.values_mut().for_each(Link::forgive);
    }

    /// From now on, this device's programs are compiled from source and not taken from the cache.
    pub fn rebuild(&mut self, device: &Device) {
        [Trust::BuiltIn, Trust::User].into_iter().for_each(|trust| self.link(device, trust).rebuild());
    }

    /// The result has been checked. `report` says what happened, also when there is no result.
    pub fn run(
        &mut self,
        input: &Arc<Plane>,
        recipe: &Recipe,
        options: &Options,
        control: &Control,
        report: &mut Report,
    ) -> Result<Arc<Plane>> {
        self.run_in_bands(input, recipe, options, control, report, Bands::default())
    }

    /// Returns the rows that `bands` has not taken.
    fn run_in_bands(
        &mut self,
        input: &Arc<Plane>,
        recipe: &Recipe,
        options: &Options,
        control: &Control,
        report: &mut Report,
        bands: Bands,
    ) -> Result<Arc<Plane>> {
        if recipe.steps.is_empty() && options.output_type.is_none_or(|wanted| wanted == input.sample_type()) {
            report.device = Some(Device::builtin());
            return Ok(input.clone());
        }
        let mut job = Job::new(recipe, input, options.output_type)?;
        job.bands = bands;
        let Candidate { passed_over, mut device } = match recipe.steps.is_empty() {
            true => Candidate { passed_over: Vec::new(), device: Device::builtin() },
            false => self.first_choice(&job.needs, options, control, report)?,
        };
        let is_first_choice = passed_over.is_empty();
        let (mut failed, mut tried) = (passed_over, Vec::new());
        let done = loop {
            control.check()?;
            if let (Some(fallback), false) = (failed.first(), options.allow_fallback) {
                let logs = kernel_logs(report);
                return Err(Error::Failed(format!(
                    "{} Fallback is off, so nothing ran elsewhere.{logs}",
                    fallback.detail
                )));
            }
            failed.drain(..).for_each(|fallback| report.add_fallback(fallback));
            if device.kind == Kind::Builtin && recipe.has_kernel() {
                return Err(no_device_left(&self.catalog.listing(), &job.needs, report));
            }
            let (attempt, done) = self.attempt(&device, &mut job, options, control)?;
            failed.extend(attempt.failure.iter().map(|failure| Fallback::new(device.name(), failure)));
            report.add_attempt(attempt);
            if let Some(done) = done {
                break done;
            }
            tried.push(device.id);
            device = self.catalog.full_listing(control.cancel_flag()).substitute(&job.needs, &tried);
        };
        let role = if is_first_choice && tried.is_empty() { &mut report.first_choice } else { &mut report.substitute };
        *role = Some(device.clone());
        report.device = Some(device);
        Ok(Arc::new(job.finish(done, report)))
    }

    fn first_choice(
        &self,
        work: &[Needs],
        options: &Options,
        control: &Control,
        report: &mut Report,
    ) -> Result<Candidate> {
        let listing = self.catalog.listing_for(&options.device, control.cancel_flag());
        control.check()?;
        let candidate = options.device.first(&listing, work)?;
        if candidate.passed_over.is_empty() && !matches!(options.device, DeviceChoice::Named(_)) {
            for driver in &listing.broken_drivers {
                report.add_remark(driver.fallback().detail);
            }
        }
        if candidate.device.kind == Kind::Builtin && !options.device.is_builtin() {
            report.add_remark(CPU_DRIVER_ADVICE.to_owned());
        }
        Ok(candidate)
    }

    /// Runs the job on one device. The device's failure is part of the report; an error ends the job.
    fn attempt(
        &mut self,
        device: &Device,
        job: &mut Job,
        options: &Options,
        control: &Control,
    ) -> Result<(DeviceReport, Option<Done>)> {
        let mut report = DeviceReport::new(device.clone());
        if let Err(failure) = device.suits(&job.needs) {
            return Ok((DeviceReport { failure: Some(failure), ..report }, None));
        }
        let (start, fitted_earlier) = (Instant::now(), job.time_spent_fitting());
        let result = job.run(control, |pass| {
            let before = pass.is_glimpse.then(|| (Instant::now(), report.clone()));
            let clipped = match &pass.pipeline.kernel {
                Some(call) => {
                    let page =
                        user_run::KernelPage { input: pass.input, output: pass.output, step: pass.pipeline.first_step };
                    user_run::run(self.link(device, Trust::User), call, page, options, control, &mut report)
                }
                None if device.kind == Kind::Builtin => builtin::run(pass, control, &mut report),
                None => attempt::run(self.link(device, Trust::BuiltIn), pass, options, control, &mut report),
            }?;
            // A glimpse is no part of the job's times.
            if let Some((start, before)) = before {
                report = before;
                report.timing.setup += start.elapsed();
            }
            Ok(clipped)
        })?;
        report.timing.total =
            (start.elapsed() + fitted_earlier).saturating_sub(report.timing.setup + control.time_showing());
        match result {
            Ok(done) => {
                report.timing.kernel += done.host_time;
                Ok((report, Some(done)))
            }
            Err(Halt::Failed(failure)) => Ok((DeviceReport { failure: Some(failure), ..report }, None)),
            Err(Halt::Cancelled) => Err(Error::Cancelled),
        }
    }

    fn link(&mut self, device: &Device, trust: Trust) -> &mut Link {
        let new = || Link::new(self.catalog.clone(), device.clone(), trust);
        self.links.entry((device.id.clone(), trust)).or_insert_with(new)
    }
}

/// For a recipe with a user's kernel, which `builtin` cannot take over.
fn no_device_left(listing: &Listing, needs: &[Needs], report: &mut Report) -> Error {
    let has_no_reason_yet = report.fallbacks.is_empty();
    for device in listing.devices.iter().filter(|device| device.kind != Kind::Builtin || has_no_reason_yet) {
        if let Err(failure) = device.suits(needs) {
            report.add_fallback(Fallback::new(device.name(), &failure));
        }
    }
    let reasons: String = report.fallbacks.iter().map(|fallback| format!("\n{}", fallback.detail)).collect();
    Error::Failed(format!("No device could run the steps.{reasons}{}", kernel_logs(report)))
}

fn kernel_logs(report: &Report) -> String {
    let with_kernels = report.attempts.iter().filter(|attempt| !attempt.kernels.is_empty());
    with_kernels
        .map(|attempt| format!("\n\nThe log of {}:\n{}", attempt.device.name(), attempt.build_log.trim()))
        .collect()
}
