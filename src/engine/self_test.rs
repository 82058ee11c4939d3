//! Every step and type on one device, against the reference on every pixel.

use super::check::{noise, testing_range};
use super::fitting::fit;
use super::{Comparison, DeviceReport, Engine, Options};
use crate::control::Control;
use crate::devices::Device;
use crate::error::{Error, Result};
use crate::formats::Output;
use crate::picture::{Axis, Extent, Info, Motion, PagePosition, Plane, SampleType, Size};
use crate::source::{MemoryImage, Source};
use crate::steps::{Recipe, STEPS, Step};

/// Odd, and more than a few blocks each way.
const SIZE: Size = Size::new(131, 37);
/// Only a step that reads across pages gets more than the first.
const SLICES: usize = 5;
const FRAMES: usize = 3;
/// Wide enough for `convolve` to use Fourier transforms on every device.
const WIDE_MATRIX_SIDE: usize = 31;
/// Of the table's first column. A far longer step is cut short there.
const STEP_WIDTH: usize = 52;
/// The files that the steps' examples name.
const SECOND_IMAGES: [(&str, SampleType); 2] = [("dark.tif", SampleType::U16), ("flat.tif", SampleType::F32)];

#[derive(Clone, Debug)]
pub struct SelfTest {
    pub step: Step,
    pub sample_type: SampleType,
    pub report: DeviceReport,
}

impl SelfTest {
    /// Each step's examples.
    pub fn steps() -> Vec<Step> {
        let examples =
            STEPS.iter().flat_map(|step| step.examples.iter().map(|settings| format!("{}:{settings}", step.name)));
        examples.map(|text| text.parse().expect("an example is valid")).collect()
    }

    /// Between them, they use all the kernels. The last is too long to be written out as an example.
    pub(super) fn all_steps() -> Vec<Step> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut row = || [(); WIDE_MATRIX_SIDE].map(|()| random.i8(-9..=9).to_string()).join(" ");
        let matrix = [(); WIDE_MATRIX_SIDE].map(|()| row()).join("; ");
        let mut steps = Self::steps();
        steps.push(format!("convolve:matrix={matrix}").parse().expect("the matrix is valid"));
        steps
    }

    /// What the steps that align are tested on, since frames of noise cannot be placed. Its spots shift and turn under
    /// a sky that brightens, and its values span the type's range, with noise, outliers and, in floats, missing pixels.
    pub fn moving_spots(sample_type: SampleType) -> Result<MemoryImage> {
        let (least, most) = testing_range([sample_type; 2]);
        let mut random = fastrand::Rng::with_seed(0);
        let sides = [SIZE.width, SIZE.height].map(|length| length as f64);
        let spots = [(); 40].map(|()| sides.map(|length| length * (random.f64() - 0.5)));
        let moved: [_; FRAMES] = std::array::from_fn(|frame| {
            let frame = frame as f64;
            spots.map(Motion { shift: [1.3 * frame, -0.6 * frame], radians: 0.004 * frame }.mover())
        });
        let size = Size::new(SIZE.width, SIZE.height * extent().page_count());
        let plane = Plane::from_fn(size, sample_type, |x, row| {
            let frame = row / SIZE.height / SLICES;
            let place = [x as f64 - sides[0] / 2.0, (row % SIZE.height) as f64 - sides[1] / 2.0];
            let light = |spot: &[f64; 2]| (-((place[0] - spot[0]).powi(2) + (place[1] - spot[1]).powi(2)) / 4.0).exp();
            let mut random = fastrand::Rng::with_seed((row * SIZE.width + x) as u64);
            let sky = 0.05 * (frame as f64 + random.f64());
            let share = match random.u32(..300) {
                0 if !sample_type.is_integer() => f64::NAN,
                1 => 1.0,
                _ => (sky + 0.6 * moved[frame].iter().map(light).sum::<f64>()).min(1.0),
            };
            least + (most - least) * share
        })?;
        Ok(MemoryImage::new(Info::new(extent(), sample_type), plane.into()))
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
            format!("\n| {first:STEP_WIDTH$} |{}", cells.iter().map(|cell| format!(" {cell:12} |")).collect::<String>())
        };
        text += "\n";
        text += &row("Step, and largest error", SampleType::ALL.map(|sample_type| sample_type.to_string()).into());
        text += &row("---", vec!["---".into(); SampleType::ALL.len()]);
        let cell = |test: &Self| match &test.report.failure {
            None => format!("ok {}", test.report.error_cell()),
            Some(failure) => failure.reason.to_string(),
        };
        for tests in tests.chunk_by(|a, b| a.step == b.step) {
            let mut step = tests[0].step.to_string();
            if step.len() > 2 * STEP_WIDTH {
                step.replace_range(STEP_WIDTH - 3.., "...");
            }
            text += &row(&step, tests.iter().map(cell).collect());
        }
        let mut explanations: Vec<String> = tests.iter().filter_map(|test| test.report.explanation()).collect();
        explanations.dedup();
        text += "\n";
        for explanation in explanations {
            text += &format!("\n{explanation}\n");
        }
        text
    }
}

impl Engine {
    pub fn self_test(&self, device: &Device, options: &Options, control: &Control) -> Result<Vec<SelfTest>> {
        let options = Options { checks_every_pixel: true, ..options.clone() };
        let extent = extent();
        let mut inputs = Vec::new();
        for sample_type in SampleType::ALL {
            let pixels = noise(extent.whole(), [sample_type; 2], 0)?;
            let noise = MemoryImage::new(Info::new(extent, sample_type), pixels.plane().clone());
            inputs.push((sample_type, noise, SelfTest::moving_spots(sample_type)?));
        }
        let folder = second_images()?;
        let steps = SelfTest::all_steps();
        let mut tests = Vec::new();
        for step in &steps {
            let recipe = Recipe { steps: vec![step.with_files(|name| folder.path().join(name))] };
            for (sample_type, noise, spots) in &inputs {
                let aligns = fit(&recipe, noise.info(), None)?.passes.iter().any(|pass| pass.frame_axis.is_some());
                let input = if aligns { spots } else { noise };
                let unpaced = control.part(0.0);
                let comparison = Comparison::new(self, input, PagePosition::default(), &recipe, &options, &unpaced)?;
                tests.push(SelfTest {
                    step: step.clone(),
                    sample_type: *sample_type,
                    report: comparison.measure_once(device)?,
                });
                control.set_progress(tests.len(), steps.len() * inputs.len());
            }
        }
        Ok(tests)
    }
}

pub(super) fn extent() -> Extent {
    Extent::of_page(SIZE).with(Axis::Z, SLICES).with(Axis::T, FRAMES)
}

/// A folder with the files that the steps' examples name.
pub(super) fn second_images() -> Result<tempfile::TempDir> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::Failed(format!("Cannot make a temporary folder: {error}.")))?;
    for (name, sample_type) in SECOND_IMAGES {
        let pixels = noise(Extent::of_page(SIZE).whole(), [sample_type; 2], 1)?;
        let output = Output::create(&folder.path().join(name), &[Info::of_plane(pixels.plane())], false)?;
        output.write(0, &pixels)?;
        output.publish()?;
    }
    Ok(folder)
}
