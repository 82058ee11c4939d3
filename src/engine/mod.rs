//! Binds a recipe to an image, and computes the regions that are asked of the result: in passes and tiles, with
//! checks, fallback and a report.

mod attempt;
mod batch;
mod block_grid;
mod builtin;
mod check;
mod compare;
mod destinations;
mod dispatcher;
mod fitting;
mod flags;
mod frame_runs;
mod gate;
mod job_report;
mod kept_blocks;
mod motions;
mod notice;
mod options;
mod pass;
mod pieces;
mod pipeline;
mod processed;
mod programs;
mod records;
mod replaced;
mod report;
mod rounding;
mod save;
mod self_test;
mod shard;
mod streaming;
mod surveyor;
mod tile_plan;
mod tiler;
mod user_build;
mod user_run;
mod warm_up;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use batch::{Batch, Existing, FileReport};
pub use compare::Comparison;
pub use destinations::{Destinations, FileJob};
pub use fitting::describe_result;
pub use job_report::{ChosenValue, Report};
pub use motions::{FrameMotion, MeasuredMotion};
pub use notice::Notice;
pub use options::Options;
pub use processed::Processed;
pub use report::{DeviceReport, KernelReport, Timing};
pub use self_test::SelfTest;
pub use shard::Shard;
pub use user_run::{GroupTiming, Tuning};

pub use crate::control::Control;
use crate::devices::{Catalog, Device, Link, Trust};
use crate::error::Result;
use crate::source::{BlockLimits, Cached, Source};
use crate::steps::Recipe;
use check::Checker;
use dispatcher::Dispatcher;
use surveyor::Masters;

type Links = HashMap<(String, Trust), Arc<Mutex<Link>>>;

/// Keeps a worker for each device that it has used, so that later jobs start warm. Clones share them.
#[derive(Clone)]
pub struct Engine {
    catalog: Arc<Catalog>,
    links: Arc<Mutex<Links>>,
    checker: Arc<Checker>,
    masters: Arc<Masters>,
}

impl Engine {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, links: Arc::default(), checker: Arc::new(Checker::new()), masters: Arc::default() }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The image that the recipe makes of `input`. Nothing is computed until a region of it is read, but a few strips
    /// of the input may be read now, to settle the result's type.
    pub fn process(&self, input: Arc<dyn Source>, recipe: &Recipe, options: &Options) -> Result<Processed> {
        let input = Cached::new(input, BlockLimits::new(options.memory));
        self.process_cached(input, recipe, options, &Control::default())
    }

    /// For an input that goes through one recipe after another, and keeps its statistics and pages between them.
    pub fn process_cached(
        &self,
        input: Arc<Cached>,
        recipe: &Recipe,
        options: &Options,
        control: &Control,
    ) -> Result<Processed> {
        self.bind(input, recipe, options)?.keeping_total(recipe, control)
    }

    /// It reads no pixel, so the result's type is not settled until `keeping_total`.
    fn bind(&self, input: Arc<Cached>, recipe: &Recipe, options: &Options) -> Result<Processed> {
        if input.info().metadata.holds_flags {
            let recipe = flags::recipe_for_flags(recipe, input.info())?;
            let options = Options { output_type: None, ..options.clone() };
            return Processed::new(input, &recipe, Dispatcher::new(self.clone(), &recipe, &options)?);
        }
        Processed::new(input, recipe, Dispatcher::new(self.clone(), recipe, options)?)
    }

    /// Gives every device that was set aside another chance.
    pub fn retry_devices(&self) {
        for link in self.links.lock().unwrap().values() {
            link.lock().unwrap().forgive();
        }
    }

    /// From now on, this device's programs are compiled from source and not taken from the cache.
    pub fn rebuild(&self, device: &Device) {
        for trust in [Trust::BuiltIn, Trust::User] {
            self.link(device, trust).lock().unwrap().rebuild();
        }
    }

    fn link(&self, device: &Device, trust: Trust) -> Arc<Mutex<Link>> {
        let new = || Arc::new(Mutex::new(Link::new(self.catalog.clone(), device.clone(), trust)));
        self.links.lock().unwrap().entry((device.id.clone(), trust)).or_insert_with(new).clone()
    }
}
