//! One page on its way through a recipe, whichever device ends up doing the work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::bands::Bands;
use super::pipeline::aligned;
use super::{Control, Glimpse, Pipeline, Report};
use crate::devices::{Halt, Needs};
use crate::error::Result;
use crate::picture::{Placement, Plane, Rect, SampleType, mark_missing};
use crate::steps::Recipe;

/// The inner error is the device's, and the outer the job's.
type Attempted<T> = Result<std::result::Result<T, Halt>>;

/// One pipeline, with the planes that it runs between.
pub struct Pass<'a> {
    pub pipeline: &'a Pipeline,
    pub input: &'a Plane,
    pub output: &'a mut Plane,
    /// The part of the result that `output` holds.
    pub rect: Rect,
    /// It is computed only to be shown early, and again with the rest.
    pub is_glimpse: bool,
}

/// The last pass of a job.
pub struct Done {
    pub pipeline: Pipeline,
    /// The result of the pass before it, if there was one.
    earlier: Option<Arc<Plane>>,
    /// The result, less any bands that went ahead.
    pub output: Plane,
    rect: Rect,
    trail: Trail,
    clipped: u64,
    /// What gathering statistics took, over all passes.
    pub host_time: Duration,
}

/// Where the pixels have gone, and which of them a user's kernel left missing on the way.
#[derive(Default)]
struct Trail {
    placements: Vec<Placement>,
    /// Each with how many of the placements came before it.
    holed: Vec<(Plane, usize)>,
}

pub struct Job<'a> {
    recipe: &'a Recipe,
    pub needs: Vec<Needs>,
    output_type: Option<SampleType>,
    original: &'a Plane,
    /// The original with its missing pixels filled, if it has any.
    filled: Option<Arc<Plane>>,
    /// Fitted at once, so that a mistake shows before any device is started. With the time that took.
    first: Option<(Pipeline, Duration)>,
    pub bands: Bands<'a>,
}

impl<'a> Job<'a> {
    pub fn new(recipe: &'a Recipe, original: &'a Plane, output_type: Option<SampleType>) -> Result<Self> {
        let (needs, filled) = (recipe.needs()?, original.filled()?);
        let mut job = Self { recipe, needs, output_type, original, filled, first: None, bands: Bands::default() };
        job.first = Some(job.fit_first()?);
        Ok(job)
    }

    /// What the last pass read, or with none, what the first reads.
    pub fn input_of<'b>(&'b self, done: Option<&'b Done>) -> &'b Plane {
        done.and_then(|done| done.earlier.as_deref()).or(self.filled.as_deref()).unwrap_or(self.original)
    }

    /// What the next run does not have to do again.
    pub fn time_spent_fitting(&self) -> Duration {
        self.first.as_ref().map_or(Duration::ZERO, |(_, time)| *time)
    }

    fn fit_first(&self) -> Result<(Pipeline, Duration)> {
        timed(|| Pipeline::new(self.recipe, self.input_of(None), self.output_type))
    }

    /// `run_pass` returns how many pixels it clipped.
    pub fn run(
        &mut self,
        control: &Control,
        mut run_pass: impl FnMut(Pass) -> std::result::Result<u64, Halt>,
    ) -> Attempted<Done> {
        let (mut pipeline, mut host_time) = self.first.take().map_or_else(|| self.fit_first(), Ok)?;
        let (mut earlier, mut trail) = (None::<Arc<Plane>>, Trail::default());
        loop {
            for placement in pipeline.placements() {
                let size = trail.placements.last().map_or(self.original.size(), |last| last.to.page_size());
                trail.placements.extend((placement != Placement::unmoved(size.into())).then_some(placement));
            }
            let input = earlier.clone().or(self.filled.clone());
            let (input, shape) = (input.as_deref().unwrap_or(self.original), pipeline.output());
            let mut compute = |rect: Rect, is_glimpse: bool| -> Result<_> {
                let mut output = Plane::new(rect.size(), shape.sample_type)?;
                let clipped = run_pass(Pass { pipeline: &pipeline, input, output: &mut output, rect, is_glimpse });
                Ok(clipped.map(|clipped| (output, clipped)))
            };
            let (is_last, mut rect) = (pipeline.ends(self.recipe), shape.size.whole());
            if is_last && pipeline.kernel.is_none() {
                match self.run_ahead(&pipeline, &trail, control, &mut compute)? {
                    Ok(rest) => rect = rest,
                    Err(halt) => return Ok(Err(halt)),
                }
            }
            let (output, clipped) = match compute(rect, false)? {
                Ok(computed) => computed,
                Err(halt) => return Ok(Err(halt)),
            };
            if is_last {
                return Ok(Ok(Done { pipeline, earlier, output, rect, trail, clipped, host_time }));
            }
            let output = match if pipeline.kernel.is_some() { output.filled()? } else { None } {
                Some(filled) => {
                    trail.holed.push((output, trail.placements.len()));
                    filled
                }
                None => Arc::new(output),
            };
            let (next, time) = timed(|| pipeline.next(self.recipe, &output))?;
            (pipeline, host_time, earlier) = (next, host_time + time, Some(output));
        }
    }

    /// Computes the parts of the last pass that someone waits for: a glimpse, or bands. Returns the rest.
    fn run_ahead(
        &mut self,
        pipeline: &Pipeline,
        trail: &Trail,
        control: &Control,
        compute: &mut impl FnMut(Rect, bool) -> Attempted<(Plane, u64)>,
    ) -> Attempted<Rect> {
        let whole = pipeline.output().size;
        if let Some(rect) = control.region_in(whole).map(aligned) {
            let mut plane = match compute(rect, true)? {
                Ok((plane, _)) => plane,
                Err(halt) => return Ok(Err(halt)),
            };
            self.mark_missing(&mut plane, trail, rect);
            control.show(Glimpse { plane: Arc::new(plane), rect, whole, placements: trail.placements.clone() });
            control.check()?;
        }
        self.bands.start_over(pipeline.output())?;
        loop {
            let rect = self.bands.next(pipeline);
            control.begin_band(rect.rows(), whole.height);
            if rect.rows().end == whole.height {
                return Ok(Ok(rect));
            }
            let (mut plane, clipped) = match compute(rect, false)? {
                Ok(computed) => computed,
                Err(halt) => return Ok(Err(halt)),
            };
            let missing = self.mark_missing(&mut plane, trail, rect);
            self.bands.hand_over(plane, clipped, missing)?;
        }
    }

    /// `output` is this part of the result. Returns how many of its pixels are missing.
    fn mark_missing(&self, output: &mut Plane, Trail { placements, holed }: &Trail, rect: Rect) -> u64 {
        let holed = holed.iter().map(|(plane, before)| (plane, *before));
        let mark = |(plane, before): (&Plane, usize)| {
            mark_missing(output, plane, &[&placements[before..], &[Placement::cropped(rect.into())]].concat())
        };
        self.filled.iter().map(|_| (self.original, 0)).chain(holed).map(mark).sum()
    }

    pub fn finish(&self, Done { pipeline, mut output, rect, trail, clipped, .. }: Done, report: &mut Report) -> Plane {
        let marked = self.bands.missing + self.mark_missing(&mut output, &trail, rect);
        report.missing_made_zero += if output.sample_type().is_integer() { marked } else { 0 };
        report.placements = trail.placements;
        report.has_new_range = pipeline.has_new_range;
        report.output_type = Some(output.sample_type());
        report.clipped += self.bands.clipped + clipped;
        output
    }
}

/// Only fitting that reads the pixels counts as work on them.
fn timed(fit: impl FnOnce() -> Result<Pipeline>) -> Result<(Pipeline, Duration)> {
    let start = Instant::now();
    let pipeline = fit()?;
    let time = if pipeline.read_pixels { start.elapsed() } else { Duration::ZERO };
    Ok((pipeline, time))
}
