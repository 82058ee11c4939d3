//! Times devices on a job, with no fallback, and measures how far their results are off.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::dispatcher::Dispatcher;
use super::fitting::fit;
use super::tiler::Tiler;
use super::{DeviceReport, Engine, Options, Processed, Timing, Tuning};
use crate::control::Control;
use crate::devices::{Device, Kind, Trust};
use crate::error::{Error, Result};
use crate::picture::{Axis, Block, Info, PagePosition, Placement, Plane, Region, SampleType};
use crate::source::{BlockLimits, Cached, MemoryImage, Source};
use crate::steps::{Recipe, Work};

const MOST_RUNS: usize = 21;
/// After this long, no further run starts.
const RUNS_TIME: Duration = Duration::from_millis(1500);
/// A larger job's error is measured on tiles spread over the image, the first and the last among them.
const MOST_REFERENCE_WORK: f64 = 4e8;
const REFERENCE_TILES: usize = 32;
/// A network reads so far that even its smallest tiles are much work, and then there are fewer.
const MOST_WORK_OF_WIDE_TILES: f64 = 1e10;

/// What one device made of the job.
#[derive(Clone)]
struct Measurement {
    report: DeviceReport,
    result: Option<Block>,
}

/// Devices are measured against the reference or, where a user's kernel has none, against the OpenCL CPU device.
pub struct Comparison<'a> {
    engine: &'a Engine,
    input: MemoryImage,
    recipe: &'a Recipe,
    options: Options,
    control: &'a Control,
    /// The devices that were tried as the baseline. Only the last can have a result.
    baselines: Vec<Measurement>,
}

impl<'a> Comparison<'a> {
    /// It takes this page of the input, or the whole volume or series around it where a step reads across pages.
    pub fn new(
        engine: &'a Engine,
        input: &dyn Source,
        page: PagePosition,
        recipe: &'a Recipe,
        options: &Options,
        control: &'a Control,
    ) -> Result<Self> {
        let page = Region::in_page(page, input.info().extent.page_size().whole());
        Self::of_pages(engine, input, page, recipe, options, control)
    }

    /// The same for several whole pages, such as the channels of an overlay.
    pub fn of_pages(
        engine: &'a Engine,
        input: &dyn Source,
        pages: Region,
        recipe: &'a Recipe,
        options: &Options,
        control: &'a Control,
    ) -> Result<Self> {
        let (region, info) = part_to_compare(input.info(), pages, recipe)?;
        let block = input.read(region, control)?.cut_to(region)?;
        Ok(Self {
            engine,
            input: MemoryImage::new(info, block.plane().clone()),
            recipe,
            options: Options { overlaps_transfers: false, ..options.clone() },
            control,
            baselines: Vec::new(),
        })
    }

    /// The times are medians of warm runs. `progress` is a part of the comparison's control, for this device.
    pub fn measure(&mut self, device: &Device, progress: &Control) -> Result<DeviceReport> {
        let baseline = if self.recipe.has_kernel() { self.baseline()? } else { None };
        let Measurement { mut report, result } = self.measure_on(device, MOST_RUNS, progress)?;
        progress.finish();
        if let (Some(result), Some((name, baseline))) = (result, baseline) {
            let difference = subtract(&result, &baseline)?;
            let summary = difference.plane().summary();
            report.max_error =
                Some(if summary.missing > 0 { f64::INFINITY } else { summary.largest_magnitude().abs() });
            let values = difference.plane().samples::<f32>();
            report.differing_pixels = Some(values.par_iter().filter(|&&value| value != 0.0).count() as u64);
            report.measured_against = Some(name);
        }
        Ok(report)
    }

    /// Times each of the recipe's own kernels with each work-group, on the first page that the steps before it give.
    pub fn tune(&self, device: &Device) -> Result<Vec<Tuning>> {
        let mut tunings = Vec::new();
        for step in fit(self.recipe, self.input.info(), None)?.passes.iter().flat_map(|pass| &pass.steps) {
            let Work::Kernel(call) = &step.work else { continue };
            let before = Recipe { steps: self.recipe.steps[..step.index].into() };
            let options = Options { output_type: Some(SampleType::F32), ..self.options.clone() };
            let earlier = self.engine.process(Arc::new(self.input.clone()), &before, &options)?;
            let first_page = Region::in_page(PagePosition::default(), call.input.whole());
            let page = earlier.read(first_page, &self.control.part(0.0))?;
            let link = self.engine.link(device, Trust::User);
            tunings.push(Tuning::measure(&mut link.lock().unwrap(), call, page.plane(), &options, self.control)?);
        }
        Ok(tunings)
    }

    /// The report of a single run.
    pub(super) fn measure_once(&self, device: &Device) -> Result<DeviceReport> {
        Ok(self.measure_on(device, 0, self.control)?.report)
    }

    /// The device's result less the baseline's, and the baseline's name. A pixel that only one of them has is missing.
    pub fn difference(&mut self, device: &Device) -> Result<(Block, String)> {
        let Some((name, baseline)) = self.baseline()? else {
            return Err(Error::Failed("No OpenCL CPU device gave a result to compare with.".into()));
        };
        let Measurement { report, result } = self.measure_on(device, 0, &self.control.part(0.0))?;
        let result = result.ok_or_else(|| Error::Failed(report.explanation().unwrap_or_default()))?;
        Ok((subtract(&result, &baseline)?, name))
    }

    fn baseline(&mut self) -> Result<Option<(String, Block)>> {
        let listing = self.engine.catalog.full_listing(self.control.cancel_flag());
        let needs = self.recipe.needs()?;
        loop {
            if let Some(Measurement { report, result: Some(result) }) = self.baselines.last() {
                let name = if self.recipe.has_kernel() { report.device.name() } else { "the reference" };
                return Ok(Some((name.into(), result.clone())));
            }
            let tried: Vec<String> = self.baselines.iter().map(|tried| tried.report.device.id.clone()).collect();
            let device = if self.recipe.has_kernel() { listing.substitute(&needs, &tried) } else { Device::builtin() };
            if device.suits(&needs).is_err() {
                return Ok(None);
            }
            self.baselines.push(self.measure_on(&device, MOST_RUNS, &self.control.part(0.0))?);
        }
    }

    fn measure_on(&self, device: &Device, warm_runs: usize, control: &Control) -> Result<Measurement> {
        if let Some(known) = self.baselines.iter().find(|known| known.report.device == *device) {
            return Ok(known.clone());
        }
        // A slow job has one warm run after the first, and a quick one is soon over however many it has.
        let mut run = self.run(device, &control.part(0.5))?;
        let mut timings = Vec::new();
        // `builtin` has nothing to warm up, and can be slow.
        if device.kind == Kind::Builtin || warm_runs == 0 {
            timings.push(run.1.report.timing);
        }
        let start = Instant::now();
        let time_is_up =
            |timings: &[Timing]| timings.last().is_some_and(|last| start.elapsed() + last.total > RUNS_TIME);
        while run.1.result.is_some() && timings.len() < warm_runs && !time_is_up(&timings) {
            // The next run reuses this one's memory.
            drop(run);
            run = self.run(device, &control.part(if timings.is_empty() { 0.5 } else { 0.0 }))?;
            timings.push(run.1.report.timing);
        }
        let (processed, mut measurement) = run;
        if let Some(result) = &measurement.result {
            measurement.report.timing = medians(&timings);
            if !self.recipe.has_kernel() {
                let error = max_error(&processed, result, &control.part(0.0))?;
                measurement.report.max_error = Some(error.max(measurement.report.max_error.unwrap_or(0.0)));
            }
        }
        Ok(measurement)
    }

    /// Each run starts from the pixels alone, so it pays for all the statistics that its steps need.
    fn run(&self, device: &Device, control: &Control) -> Result<(Processed, Measurement)> {
        let input = Cached::new(Arc::new(self.input.clone()), BlockLimits::new(self.options.memory));
        let dispatcher = Dispatcher::new(self.engine.clone(), self.recipe, &self.options)?.confined_to(device);
        let processed = Processed::new(input, self.recipe, dispatcher)?.keeping_total(self.recipe, control)?;
        let result = match processed.read(processed.info().extent.whole(), control) {
            Ok(result) => Some(result),
            Err(Error::NoDevice(_)) => None,
            Err(error) => return Err(error),
        };
        let report = processed.report().attempts.pop().unwrap_or_else(|| DeviceReport::new(device.clone()));
        Ok((processed, Measurement { report, result }))
    }
}

/// The least part around a page that the recipe works on as it does on the whole image.
fn part_to_compare(whole: &Info, mut region: Region, recipe: &Recipe) -> Result<(Region, Info)> {
    let widened = |region: Region, axis: Axis| region.with(axis, 0..whole.extent.along(axis));
    for axis in fit(recipe, whole, None)?.page_axes {
        region = widened(region, axis);
    }
    // A step can also name an axis without reading along it, as set-scale does.
    for axis in [Axis::Z, Axis::T, Axis::C] {
        let mut part = whole.clone();
        part.follow(Placement::cropped(region));
        if fit(recipe, &part, None).is_ok() {
            return Ok((region, part));
        }
        region = widened(region, axis);
    }
    Ok((region, whole.clone()))
}

fn subtract(result: &Block, baseline: &Block) -> Result<Block> {
    let difference = Plane::from_fn(result.plane().size(), SampleType::F32, |x, y| {
        let own = result.plane().value(x, y);
        let other = baseline.plane().value(x, y);
        if own.is_finite() || other.is_finite() { own - other } else { 0.0 }
    })?;
    Ok(Block::of_plane(result.region(), difference.into()))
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

/// The largest difference of the last pass from its reference, given its actual input.
fn max_error(processed: &Processed, result: &Block, control: &Control) -> Result<f64> {
    processed.with_chain(|chain| {
        // The reference of a whole block would take far longer than the job, so there the checks' errors stand.
        let Some(pass) = chain.passes.last().filter(|pass| !pass.is_by_blocks()) else { return Ok(0.0) };
        let whole = result.region();
        let pipeline = pass.typical_pipeline(whole.page(0), control)?;
        let tiles: Vec<Region> = Tiler::new(&pipeline, whole, MOST_REFERENCE_WORK / REFERENCE_TILES as f64).collect();
        let is_small = pipeline.work(whole) <= MOST_REFERENCE_WORK;
        let affordable = (MOST_WORK_OF_WIDE_TILES / pipeline.work(tiles[tiles.len() / 2])) as usize;
        let count = if is_small { tiles.len() } else { affordable.clamp(2, REFERENCE_TILES).min(tiles.len()) };
        let mut largest: f64 = 0.0;
        for index in 0..count {
            control.check()?;
            let tile = tiles[index * (tiles.len() - 1) / (count - 1).max(1)];
            largest = largest.max(largest_difference(result, &pass.reference(tile, control)?));
        }
        Ok(largest)
    })
}

fn largest_difference(result: &Block, reference: &Block) -> f64 {
    let rect = reference.region().rect();
    let mut largest: f64 = 0.0;
    for page in reference.region().pages() {
        let [got, expected] = [result, reference].map(|block| block.plane().patch(block.locate(page, rect)));
        for (got, expected) in got.values().iter().zip(expected.values()) {
            match (got.is_finite(), expected.is_finite()) {
                (true, true) => largest = largest.max((got - expected).abs()),
                (false, false) => {}
                _ => return f64::INFINITY,
            }
        }
    }
    largest
}
