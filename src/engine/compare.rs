//! Times one device on a job, with no fallback, and measures its error.

use std::time::{Duration, Instant};

use super::job::{Done, Job};
use super::pipeline::{reference, work};
use super::tiler::Tiler;
use super::{Control, DeviceReport, Engine, Options, Timing};
use crate::devices::{Device, Kind};
use crate::error::Result;
use crate::picture::Plane;
use crate::steps::Recipe;

const MOST_RUNS: usize = 21;
/// After this long, no further run starts.
const RUNS_TIME: Duration = Duration::from_millis(1500);
/// A larger job's error is measured on tiles spread over the image, the first and the last among them.
const MOST_REFERENCE_WORK: f64 = 4e8;
const REFERENCE_TILES: usize = 32;

impl Engine {
    /// The times are medians of warm runs.
    pub fn compare(
        &mut self,
        device: &Device,
        input: &Plane,
        recipe: &Recipe,
        options: &Options,
        control: &Control,
    ) -> Result<DeviceReport> {
        let mut job = Job::new(recipe, input, options.output_type)?;
        let (mut report, mut done) = self.attempt(device, &mut job, options, control)?;
        let (start, mut runs) = (Instant::now(), Vec::new());
        // `builtin` has nothing to warm up, and can be slow.
        if device.kind == Kind::Builtin {
            runs.push(report.timing);
        }
        let time_is_up = |runs: &[Timing]| runs.last().is_some_and(|last| start.elapsed() + last.total > RUNS_TIME);
        while report.failure.is_none() && runs.len() < MOST_RUNS && !time_is_up(&runs) {
            drop(done);
            (report, done) = self.attempt(device, &mut job, options, control)?;
            runs.push(report.timing);
        }
        if let Some(done) = done {
            report.timing = medians(&runs);
            report.max_error = Some(max_error(&job, &done, control)?);
        }
        Ok(report)
    }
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
