//! The programs that the built-in steps would give to a GPU, for compilers of GPUs that are not at hand.

use std::sync::Arc;

use super::check::noise;
use super::warm_up::programs_of;
use super::{Engine, Options, SelfTest, self_test};
use crate::control::Control;
use crate::devices::{Device, DeviceChoice};
use crate::error::Result;
use crate::opencl::{DeviceFacts, Program};
use crate::picture::{Info, SampleType};
use crate::source::MemoryImage;
use crate::steps::{Recipe, STEPS, Schedule, Step};

/// Settings within the sliders' ranges that take more registers than any example.
const HUNGRIEST: [&str; 3] = ["median:radius=4", "median:radius=6", "nl-means:patch=4,search=1"];

impl Engine {
    /// Of each step's defaults and examples, on each type. Each comes with the first step and type that needs it.
    pub fn gpu_programs(&self) -> Result<Vec<(String, Program)>> {
        let facts = DeviceFacts { claims_gpu: true, largest_group: 256, local_memory: 32 << 10, ..Default::default() };
        let schedule = Schedule::new(&Device::new("gpu", 0, facts), None);
        let options = Options { device: DeviceChoice::Named("builtin".into()), ..Options::default() };
        let extent = self_test::extent();
        let folder = self_test::second_images()?;
        let defaults = STEPS.iter().map(|declaration| Step::with_defaults(declaration));
        let mut steps: Vec<Step> = defaults.chain(SelfTest::all_steps()).collect();
        for text in HUNGRIEST {
            steps.push(text.parse()?);
        }

        let mut programs: Vec<(String, Program)> = Vec::new();
        for sample_type in SampleType::ALL {
            let pixels = noise(extent.whole(), [sample_type; 2], 0)?;
            let input = Arc::new(MemoryImage::new(Info::new(extent, sample_type), pixels.plane().clone()));
            for step in &steps {
                let recipe = Recipe { steps: vec![step.with_files(|name| folder.path().join(name))] };
                let processed = match self.process(input.clone(), &recipe, &options) {
                    // Some steps have a parameter with no default.
                    Err(_) if *step == Step::with_defaults(step.declaration) => continue,
                    processed => processed?,
                };
                for program in programs_of(&processed, &schedule, &Control::default())? {
                    if programs.iter().all(|(_, known)| *known != program) {
                        programs.push((format!("{step} on {sample_type}"), program));
                    }
                }
            }
        }
        Ok(programs)
    }
}
