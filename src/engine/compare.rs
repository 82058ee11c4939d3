//! Times devices on a job, with no fallback, and measures how far their results are off.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::job::{Done, Job};
use super::pipeline::{reference, work};
use super::tiler::Tiler;
use super::{Control, DeviceReport, Engine, Options, Report, Timing};
use crate::devices::{Device, Kind};
use crate::error::{Error, Result};
use crate::picture::{Plane, SampleType};
use crate::steps::Recipe;

const MOST_RUNS: usize = 21;
/// After this long, no further run starts.
const RUNS_TIME: Duration = Duration::from_millis(1500);
/// A larger job's error is measured on tiles spread over the image, the first and the last among them.
const MOST_REFERENCE_WORK: f64 = 4e8;
const REFERENCE_TILES: usize = 32;

/// Devices are measured against the reference or, where a user's kernel has none, against the OpenCL CPU device.
pub struct Comparison<'a> {
    engine: &'a mut Engine,
    input: &'a Plane,
    recipe: &'a Recipe,
    options: &'a Options,
    control: &'a Control,
    /// The devices that were tried as the baseline, with the result of the one that gave it.
    baselines: Vec<(DeviceReport, Option<Arc<Plane>>)>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        engine: &'a mut Engine,
        input: &'a Plane,
        recipe: &'a Recipe,
        options: &'a Options,
        control: &'a Control,
    ) -> Self {
        Self { engine, input, recipe, options, control, baselines: Vec::new() }
    }

    /// The times are medians of warm runs.
    pub fn measure(&mut self, device: &Device) -> Result<DeviceReport> {
        let baseline = if self.recipe.has_kernel() { self.baseline()? } else { None };
        let (mut report, result) = self.result_on(device, MOST_RUNS)?;
        if let (Some(result), Some((name, baseline))) = (result, baseline) {
            let difference = subtract(&result, &baseline)?;
            let (values, (least, most)) = (difference.samples::<f32>(), difference.summary().range());
            report.max_error =
                Some(if difference.summary().missing > 0 { f64::INFINITY } else { most.max(-least).abs() });
            report.differing_pixels = Some(values.par_iter().filter(|&&value| value != 0.0).count() as u64);
            report.measured_against = Some(name);
        }
        Ok(report)
    }

    /// The device's result less the baseline's, and the baseline's name. A pixel that only one of them has is missing.
    pub fn difference(&mut self, device: &Device) -> Result<(Plane, String)> {
        let (name, baseline) =
            self.baseline()?.ok_or(Error::Failed("No OpenCL CPU device gave a result to compare with.".into()))?;
        let (report, result) = self.result_on(device, 0)?;
        let result = result.ok_or_else(|| Error::Failed(report.explanation().unwrap_or_default()))?;
        Ok((subtract(&result, &baseline)?, name))
    }

    fn baseline(&mut self) -> Result<Option<(String, Arc<Plane>)>> {
        let (listing, needs) = (self.engine.catalog.full_listing(self.control.cancel_flag()), self.recipe.needs()?);
        loop {
            if let Some((report, Some(result))) = self.baselines.last() {
                let name = if self.recipe.has_kernel() { report.device.name() } else { "the reference" };
                return Ok(Some((name.into(), result.clone())));
            }
            let tried: Vec<String> = self.baselines.iter().map(|(report, _)| report.device.id.clone()).collect();
            let device = if self.recipe.has_kernel() { listing.substitute(&needs, &tried) } else { Device::builtin() };
            if device.suits(&needs).is_err() {
                return Ok(None);
            }
            let outcome = self.result_on(&device, MOST_RUNS)?;
            self.baselines.push(outcome);
        }
    }

    fn result_on(&mut self, device: &Device, warm_runs: usize) -> Result<(DeviceReport, Option<Arc<Plane>>)> {
        if let Some(known) = self.baselines.iter().find(|(report, _)| report.device == *device) {
            return Ok(known.clone());
        }
        let mut job = Job::new(self.recipe, self.input, self.options.output_type)?;
        let (mut report, mut done) = self.engine.attempt(device, &mut job, self.options, self.control)?;
        let (start, mut runs) = (Instant::now(), Vec::new());
        // `builtin` has nothing to warm up, and can be slow.
        if device.kind == Kind::Builtin || warm_runs == 0 {
            runs.push(report.timing);
        }
        let time_is_up = |runs: &[Timing]| runs.last().is_some_and(|last| start.elapsed() + last.total > RUNS_TIME);
        while report.failure.is_none() && runs.len() < warm_runs && !time_is_up(&runs) {
            drop(done);
            (report, done) = self.engine.attempt(device, &mut job, self.options, self.control)?;
            runs.push(report.timing);
        }
        let Some(done) = done else { return Ok((report, None)) };
        report.timing = medians(&runs);
        if !self.recipe.has_kernel() {
            report.max_error = Some(max_error(&job, &done, self.control)?);
        }
        Ok((report, Some(Arc::new(job.finish(done, &mut Report::default())))))
    }
}

fn subtract(result: &Plane, baseline: &Plane) -> Result<Plane> {
    Plane::from_fn(result.size(), SampleType::F32, |x, y| match [result, baseline].map(|plane| plane.value(x, y)) {
        [own, other] if !own.is_finite() && !other.is_finite() => 0.0,
        [own, other] => own - other,
    })
}

fn medians(runs: &[Timing]) -> Timing {
    let median = |part: fn(&Timing) -> Duration| {
        let mut times: Vec<Duration> = runs.iter().map(part).collect();
        times.sort();
        times[times.len() / 2]
    };
    Timing {
        upload: median(|run| run.upload),
        kernel: median(|run| run.kernel),
        download: median(|run| run.download),
        check: median(|run| run.check),
        total: median(|run| run.total),
        ..runs[0]
    }
}

/// Of the last pass, given its actual input.
pub(super) fn max_error(job: &Job, done: &Done, control: &Control) -> Result<f64> {
    let (stages, whole, output_type) = (&done.pipeline.stages, done.output.size().whole(), done.output.sample_type());
    let tiles: Vec<_> = Tiler::new(stages, whole, MOST_REFERENCE_WORK / REFERENCE_TILES as f64).collect();
    let count = if work(stages, whole) <= MOST_REFERENCE_WORK { tiles.len() } else { REFERENCE_TILES.min(tiles.len()) };
    let mut largest: f64 = 0.0;
    for tile in (0..count).map(|index| tiles[index * (tiles.len() - 1) / (count - 1).max(1)]) {
        control.check()?;
        let (expected, got) = (reference(stages, job.input_of(Some(done)), tile), done.output.patch(tile));
        let errors = expected
            .values()
            .iter()
            .zip(got.values())
            .map(|(&expected, got)| (output_type.nearest(expected) - got).abs());
        largest =
            errors.fold(largest, |largest, error| if error.is_nan() { f64::INFINITY } else { largest.max(error) });
    }
    Ok(largest)
}
