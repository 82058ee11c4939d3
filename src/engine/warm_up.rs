//! Builds ahead the programs that a recipe's sliders can call for, so that no drag waits for a compiler.

use std::sync::Arc;

use super::check::noise;
use super::{Engine, Options, Processed};
use crate::control::Control;
use crate::devices::Kind;
use crate::error::Result;
use crate::opencl::Program;
use crate::picture::{Axis, Extent, Info, Metadata, PagePosition};
use crate::source::MemoryImage;
use crate::steps::{Domain, Recipe, Schedule, Step, Value};

/// Programs do not depend on an image's size.
const SIDE: usize = 40;
const MOST_PAGES_ALONG_AN_AXIS: usize = 2;

impl Engine {
    /// For an image like this one. The programs go to the cache on disk, where another engine finds them.
    pub fn warm_up(&self, like: &Info, recipe: &Recipe, options: &Options, control: &Control) -> Result<()> {
        let listing = self.catalog.listing_for(&options.device, control.cancel_flag());
        let device = options.device.first(&listing, &recipe.needs()?)?.device;
        if device.kind == Kind::Builtin || recipe.has_kernel() || self.catalog.launcher().cache_folder.is_none() {
            return Ok(());
        }
        let extent = Extent::from_fn(|axis| match axis {
            Axis::X | Axis::Y => SIDE,
            _ => like.extent.along(axis).min(MOST_PAGES_ALONG_AN_AXIS),
        });
        let Metadata { calibration, z_is_depth, .. } = like.metadata.clone();
        let metadata = Metadata { calibration, z_is_depth, ..Metadata::default() };
        let pixels = noise(extent.whole(), [like.sample_type; 2], 0)?;
        let input = MemoryImage::new(Info { extent, sample_type: like.sample_type, metadata }, pixels.plane().clone());
        let input = Arc::new(input);
        let schedule = Schedule::new(&device, options.schedule);

        let mut known = programs_of(&self.process(input.clone(), recipe, options)?, &schedule, control)?;
        for (index, step) in recipe.steps.iter().enumerate() {
            for variant in variants(step) {
                let mut changed = recipe.clone();
                changed.steps[index] = variant;
                // A variant that does not fit this image has nothing to build.
                let Ok(processed) = self.process(input.clone(), &changed, options) else { continue };
                let programs = programs_of(&processed, &schedule, control)?;
                if !programs.iter().all(|program| known.contains(program)) {
                    known.extend(programs);
                    processed.read(processed.info().extent.whole(), control)?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn programs_of(processed: &Processed, schedule: &Schedule, control: &Control) -> Result<Vec<Program>> {
    processed.with_chain(|chain| {
        let mut programs = Vec::new();
        for pass in &chain.passes {
            let pipeline = pass.typical_pipeline(PagePosition::default(), control)?;
            programs.extend((0..pipeline.stages.len()).map(|stage| pipeline.program(stage, schedule).1));
        }
        Ok(programs)
    })
}

/// The step with each slider in turn at its ends, and at the small values where algorithms change.
fn variants(step: &Step) -> Vec<Step> {
    let mut variants = Vec::new();
    for (parameter, value) in step.given() {
        let (Domain::Number { usual, .. }, Value::Number(_)) = (&parameter.domain, value) else { continue };
        let stops = (1..=10).map(f64::from).chain([16.0, *usual.start(), *usual.end()]);
        for stop in stops.filter(|stop| usual.contains(stop)) {
            let mut variant = step.clone();
            if variant.set(parameter.name, &stop.to_string()).is_ok() {
                variants.push(variant);
            }
        }
    }
    variants
}
