//! Every step and type on one device, against the reference on every pixel.

use super::check::noise;
use super::compare::max_error;
use super::job::Job;
use super::{Control, DeviceReport, Engine, Options};
use crate::devices::Device;
use crate::error::Result;
use crate::picture::{SampleType, Size};
use crate::steps::{Recipe, STEPS, Step};

/// Odd, and more than a few blocks each way.
const SIZE: Size = Size::new(131, 37);

#[derive(Clone, Debug)]
pub struct SelfTest {
    pub step: Step,
    pub sample_type: SampleType,
    pub report: DeviceReport,
}

impl SelfTest {
    /// Each step's examples, which between them use all of its kernels.
    pub fn steps() -> Vec<Step> {
        let examples =
            STEPS.iter().flat_map(|step| step.examples.iter().map(|settings| format!("{}:{settings}", step.name)));
        examples.map(|text| text.parse().expect("an example is valid")).collect()
    }

    /// For a bug report: a row per step, and a column per type with the largest error or the reason.
    pub fn table(device: &Device, tests: &[Self]) -> String {
        let mut text = format!("{} ({}), {}", device.name(), device.id, device.version());
        if !device.facts.driver_version.is_empty() {
            text += &format!(", {}, driver {}", device.facts.platform, device.facts.driver_version);
        }
        if let Some(objection) = device.objection() {
            return format!("{text}\nDeclined: {objection}\n");
        }
        let row = |first: &str, cells: Vec<String>| {
            format!("\n| {first:52} |{}", cells.iter().map(|cell| format!(" {cell:12} |")).collect::<String>())
        };
        text += "\n";
        text += &row("Step, and largest error", SampleType::ALL.map(|sample_type| sample_type.to_string()).into());
        text += &row("---", vec!["---".into(); SampleType::ALL.len()]);
        let cell = |test: &Self| match &test.report.failure {
            None => format!("ok {}", test.report.error_cell()),
            Some(failure) => failure.reason.to_string(),
        };
        for tests in tests.chunk_by(|a, b| a.step == b.step) {
            text += &row(&tests[0].step.to_string(), tests.iter().map(cell).collect());
        }
        let mut explanations: Vec<String> = tests.iter().filter_map(|test| test.report.explanation()).collect();
        explanations.dedup();
        explanations.iter().fold(text + "\n", |text, explanation| format!("{text}\n{explanation}\n"))
    }
}

impl Engine {
    pub fn self_test(&mut self, device: &Device, options: &Options, control: &Control) -> Result<Vec<SelfTest>> {
        let (mut tests, options) = (Vec::new(), Options { checks_every_pixel: true, ..options.clone() });
        let steps = SelfTest::steps();
        for step in &steps {
            for sample_type in SampleType::ALL {
                control.begin_page(1.0 / (steps.len() * SampleType::ALL.len()) as f32);
                let input = noise(SIZE, [sample_type; 2], 0)?;
                let recipe = Recipe { steps: vec![step.clone()] };
                let mut job = Job::new(&recipe, &input, None)?;
                let (mut report, done) = self.attempt(device, &mut job, &options, control)?;
                report.max_error = done.map(|done| max_error(&job, &done, control)).transpose()?;
                tests.push(SelfTest { step: step.clone(), sample_type, report });
            }
        }
        Ok(tests)
    }
}
