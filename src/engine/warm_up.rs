//! Builds ahead the programs that a recipe's sliders can call for, so that no drag waits for a compiler.

use std::sync::Arc;

use super::check::noise;
use super::{Control, Engine, Options, Report};
use crate::devices::Kind;
use crate::error::Result;
use crate::picture::{SampleType, Size};
use crate::steps::{Domain, Input, Recipe, Schedule, Shape, Step, Value};

/// Programs do not depend on an image's size.
const SIZE: Size = Size::new(40, 40);

impl Engine {
    /// The programs go to the cache on disk, where another engine finds them.
    pub fn warm_up(
        &mut self,
        sample_type: SampleType,
        recipe: &Recipe,
        options: &Options,
        control: &Control,
    ) -> Result<()> {
        let listing = self.catalog.listing_for(&options.device, control.cancel_flag());
        let device = options.device.first(&listing, &recipe.needs()?)?.device;
        if device.kind == Kind::Builtin || recipe.has_kernel() || self.catalog.launcher().cache_folder.is_none() {
            return Ok(());
        }
        let (input, schedule) = (Arc::new(noise(SIZE, [sample_type; 2], 0)?), Schedule::new(&device, options.schedule));
        let programs_of = |step: &Step| {
            let parts = (step.declaration.bind)(step, &Input::new(Shape::of(&input), Some(&input), false)).ok()?;
            let mut programs: Vec<_> = parts
                .list
                .iter()
                .map(|(operation, _)| {
                    let of_type = |sample_type| {
                        operation.kernels(&schedule, sample_type).program(&schedule, &[sample_type], sample_type)
                    };
                    format!("{:?}", [sample_type, SampleType::F32].map(of_type))
                })
                .collect();
            programs.sort();
            programs.dedup();
            Some(programs)
        };
        for (index, step) in recipe.steps.iter().enumerate() {
            let mut known = vec![programs_of(step), None];
            for variant in variants(step) {
                let programs = programs_of(&variant);
                if !known.contains(&programs) {
                    known.push(programs);
                    let mut changed = recipe.clone();
                    changed.steps[index] = variant;
                    self.run(&input, &changed, options, control, &mut Report::default())?;
                }
            }
        }
        Ok(())
    }
}

/// The step with each slider in turn at its ends, and at the small values where algorithms change.
fn variants(step: &Step) -> Vec<Step> {
    let mut variants = Vec::new();
    for (parameter, value) in step.given() {
        let (Domain::Number { usual, .. }, Value::Number(_)) = (&parameter.domain, value) else { continue };
        let stops = (1..=10).map(f64::from).chain([16.0, *usual.start(), *usual.end()]);
        for stop in stops.filter(|stop| usual.contains(stop)) {
            let mut variant = step.clone();
            variants.extend(variant.set(parameter.name, &stop.to_string()).is_ok().then_some(variant));
        }
    }
    variants
}
