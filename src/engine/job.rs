//! One page on its way through a pipeline, whichever device ends up doing the work.

use super::{Pipeline, Report};
use crate::error::Result;
use crate::opencl::{Failure, Reason};
use crate::picture::{Plane, fill_missing, mark_missing};
use crate::steps::Accuracy;

pub struct Job<'a> {
    pub pipeline: &'a Pipeline,
    original: &'a Plane,
    /// The original with its missing pixels filled, if it has any.
    filled: Option<Plane>,
    pub output: Plane,
    pub clipped: u64,
}

impl<'a> Job<'a> {
    pub fn new(pipeline: &'a Pipeline, original: &'a Plane) -> Result<Self> {
        let output = Plane::new(pipeline.output().size, pipeline.output().sample_type)?;
        let has_missing = !original.sample_type().is_integer() && original.statistics().missing > 0;
        let filled = has_missing.then(|| fill_missing(original)).transpose()?;
        Ok(Self { pipeline, original, filled, output, clipped: 0 })
    }

    pub fn input(&self) -> &Plane {
        self.filled.as_ref().unwrap_or(self.original)
    }

    /// Kernels compute in f32, where an overflow would spread as NaN. The reference computes in f64.
    pub fn fits_single_precision(&self) -> std::result::Result<(), Failure> {
        let sample_type = self.original.sample_type();
        let (least, most) =
            if sample_type.is_integer() { sample_type.limits() } else { self.original.statistics().range() };
        let mut magnitude = most.max(-least);
        for stage in &self.pipeline.stages {
            let Accuracy::Rounded { gain } = stage.operation.accuracy() else { continue };
            if magnitude * gain.max(1.0) > f64::from(f32::MAX) / 2.0 {
                let detail =
                    format!("computes in f32, which {} could overflow on values of {magnitude:.1e}", stage.name);
                return Err(Failure::new(Reason::Capability, detail));
            }
            magnitude *= gain;
        }
        Ok(())
    }

    pub fn finish(mut self, report: &mut Report) -> Plane {
        report.placements = self.pipeline.placements();
        report.has_new_range = self.pipeline.gives_float;
        report.output_type = Some(self.output.sample_type());
        report.clipped += self.clipped;
        if self.filled.is_some() {
            let marked = mark_missing(&mut self.output, self.original, &report.placements);
            report.missing_made_zero += if self.output.sample_type().is_integer() { marked } else { 0 };
        }
        self.output
    }
}
