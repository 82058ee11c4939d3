//! One page on its way through a recipe, whichever device ends up doing the work.

use std::time::{Duration, Instant};

use super::{Pipeline, Report};
use crate::devices::Halt;
use crate::error::Result;
use crate::picture::{Placement, Plane, SampleType, fill_missing, mark_missing};
use crate::steps::Recipe;

/// One pipeline, with the planes that it runs between.
pub struct Pass<'a> {
    pub pipeline: &'a Pipeline,
    pub input: &'a Plane,
    pub output: &'a mut Plane,
}

/// The last pass of a job.
pub struct Done {
    pub pipeline: Pipeline,
    /// The result of the pass before it, if there was one.
    earlier: Option<Plane>,
    pub output: Plane,
    placements: Vec<Placement>,
    clipped: u64,
    /// What gathering statistics took, over all passes.
    pub host_time: Duration,
}

pub struct Job<'a> {
    recipe: &'a Recipe,
    output_type: Option<SampleType>,
    original: &'a Plane,
    /// The original with its missing pixels filled, if it has any.
    filled: Option<Plane>,
    /// Fitted at once, so that a mistake shows before any device is started. With the time that took.
    first: Option<(Pipeline, Duration)>,
}

impl<'a> Job<'a> {
    pub fn new(recipe: &'a Recipe, original: &'a Plane, output_type: Option<SampleType>) -> Result<Self> {
        let has_missing = !original.sample_type().is_integer() && original.statistics().missing > 0;
        let filled = has_missing.then(|| fill_missing(original)).transpose()?;
        let mut job = Self { recipe, output_type, original, filled, first: None };
        job.first = Some(job.fit_first()?);
        Ok(job)
    }

    /// What a sentence calls the work.
    pub fn name(&self) -> &'static str {
        self.recipe.steps.first().map_or("converting", |step| step.name())
    }

    /// What the last pass read, or with none, what the first reads.
    pub fn input_of<'b>(&'b self, done: Option<&'b Done>) -> &'b Plane {
        done.and_then(|done| done.earlier.as_ref()).or(self.filled.as_ref()).unwrap_or(self.original)
    }

    /// What the next run does not have to do again.
    pub fn time_spent_fitting(&self) -> Duration {
        self.first.as_ref().map_or(Duration::ZERO, |(_, time)| *time)
    }

    fn fit_first(&self) -> Result<(Pipeline, Duration)> {
        timed(|| Pipeline::new(self.recipe, self.input_of(None), self.output_type))
    }

    /// `run_pass` returns how many pixels it clipped. The inner error is the device's, and the outer the job's.
    pub fn run(
        &mut self,
        mut run_pass: impl FnMut(Pass) -> std::result::Result<u64, Halt>,
    ) -> Result<std::result::Result<Done, Halt>> {
        let (mut pipeline, mut host_time) = self.first.take().map_or_else(|| self.fit_first(), Ok)?;
        let (mut earlier, mut placements) = (None, Vec::new());
        loop {
            let mut output = Plane::new(pipeline.output().size, pipeline.output().sample_type)?;
            let input = earlier.as_ref().unwrap_or(self.input_of(None));
            let clipped = match run_pass(Pass { pipeline: &pipeline, input, output: &mut output }) {
                Ok(clipped) => clipped,
                Err(halt) => return Ok(Err(halt)),
            };
            for placement in pipeline.stages.iter().map(|stage| stage.operation.placement()) {
                let size = placements.last().map_or(self.original.size(), |last: &Placement| last.to);
                placements.extend((placement != Placement::unmoved(size)).then_some(placement));
            }
            if pipeline.ends(self.recipe) {
                return Ok(Ok(Done { pipeline, earlier, output, placements, clipped, host_time }));
            }
            let (next, time) = timed(|| pipeline.next(self.recipe, &output))?;
            (pipeline, host_time, earlier) = (next, host_time + time, Some(output));
        }
    }

    pub fn finish(&self, Done { pipeline, mut output, placements, clipped, .. }: Done, report: &mut Report) -> Plane {
        if self.filled.is_some() {
            let marked = mark_missing(&mut output, self.original, &placements);
            report.missing_made_zero += if output.sample_type().is_integer() { marked } else { 0 };
        }
        report.placements = placements;
        report.has_new_range = pipeline.gives_float;
        report.output_type = Some(output.sample_type());
        report.clipped += clipped;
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
