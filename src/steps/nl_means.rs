use std::f64::consts::LOG2_E;

use super::even_noise::with_even_noise;
use super::kernels::kernel_file;
use super::pointwise::Formula;
use super::statistics::{SCOPE, noise};
use super::window::{WindowFilter, square, weighted_mean};
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Measured, Parameter, Parts, Purpose, Schedule, Step,
    TileLaunches, Value, Values,
};
use crate::error::Result;
use crate::opencl::Argument;
use crate::picture::SampleType;

pub static NL_MEANS: Declaration = Declaration {
    name: "nl-means",
    title: "Non-local means",
    purpose: Purpose::Noise,
    help: "Denoises by averaging pixels with like surroundings, each weighted by exp(-mean squared patch difference / strength^2).",
    parameters: &[
        Parameter::new(
            "patch",
            "The radius of the squares that are compared.",
            Domain::whole(1.0..=10.0, 1.0..=4.0),
            Value::Number(2.0),
        )
        .in_units("px"),
        Parameter::new(
            "search",
            "The radius of the square that is searched.",
            Domain::whole(1.0..=20.0, 1.0..=10.0),
            Value::Number(5.0),
        )
        .in_units("px"),
        Parameter::new("strength", "Auto is 1.1 times the noise, at each brightness.", Domain::CONTRAST, Value::Auto),
        SCOPE,
    ],
    examples: &["patch=1,search=1"],
    bind,
};

const STRENGTH_PER_NOISE: f64 = 1.1;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let size = input.size;
    let sample_type = input.sample_type;
    let result_type = input.info.sample_type;
    let patch = step.count("patch");
    let search = step.count("search");
    let filter = move |mut parts: Parts, strength: f64| {
        // Each pixel is read hundreds of times, so it is converted once.
        if sample_type.is_integer() && parts.list.is_empty() {
            parts = parts.then(Formula::Affine { factor: 1.0, offset: 0.0 });
        }
        parts.then(NlMeans { patch, search, strength }.over(size))
    };
    let binding = match step.number_unless_auto("strength") {
        Some(strength) => Binding::new(filter(Parts::default(), strength)),
        None => Binding::new(Measured::new(step.scope(), move |statistics| {
            let noise = noise(statistics, result_type)?;
            statistics.choose("strength", STRENGTH_PER_NOISE * noise.deviation_at(noise.typical_level));
            Ok(with_even_noise(&noise, size, |parts| filter(parts, STRENGTH_PER_NOISE * noise.deviation)))
        })),
    };
    Ok(binding.with_values(Values::Averaged((2 * search + 1).pow(2) as f64)))
}

struct NlMeans {
    patch: usize,
    search: usize,
    strength: f64,
}

impl NlMeans {
    fn patch_area(&self) -> f64 {
        (2 * self.patch + 1).pow(2) as f64
    }
}

impl WindowFilter for NlMeans {
    fn reach(&self) -> usize {
        self.patch + self.search
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        weighted_mean(square(self.search).map(|(dx, dy)| {
            let squares: f64 = square(self.patch).map(|(x, y)| (at(x, y) - at(x + dx, y + dy)).powi(2)).sum();
            ((-squares / self.patch_area() / self.strength.powi(2)).exp(), at(dx, dy))
        }))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.0 }
    }

    fn work_per_pixel(&self) -> f64 {
        (2 * self.search + 1).pow(2) as f64 * (20.0 + 2.0 * self.patch_area())
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let mut kernels = Kernels::windowed(kernel_file!("nl_means.cl"), schedule, [16, schedule.pick(8, 16)]);
        if schedule.spills_easily {
            kernels.lanes = 2;
        }
        kernels.define("PATCH", self.patch).define_if(schedule.spills_easily, "RELOADS_PATCHES")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let per_value = (LOG2_E / self.patch_area()).sqrt() / self.strength;
        let arguments = [Argument::int(self.search), Argument::Float(per_value as f32)];
        tile.launch_over_blocks("nl_means", &arguments);
    }
}
