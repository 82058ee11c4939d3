use std::f64::consts::{LOG2_E, PI};

use super::even_noise::with_even_noise;
use super::kernels::kernel_file;
use super::statistics::{SCOPE, noise};
use super::window::{WindowFilter, disk, disk_reaches, square, weighted_mean};
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Measured, Parameter, Parts, Purpose, Schedule,
    ScheduleKind, Step, TileLaunches, Value, Values,
};
use crate::error::Result;
use crate::opencl::Argument;
use crate::picture::{SampleType, Summary};

pub static BILATERAL: Declaration = Declaration {
    name: "bilateral",
    title: "Bilateral filter",
    purpose: Purpose::Noise,
    help: "Smooths and keeps edges: a mean over a disk of radius ceil(2 sigma), Gaussian in distance and in value.",
    parameters: &[
        Parameter::new(
            "sigma",
            "The spread in distance, in pixels.",
            Domain::real(0.1..=50.0, 0.5..=8.0),
            Value::Number(2.0),
        )
        .in_units("px"),
        Parameter::new(
            "range",
            "The spread in value. Auto is 2.5 times the noise, at each brightness.",
            Domain::CONTRAST,
            Value::Auto,
        ),
        SCOPE,
    ],
    examples: &["sigma=1"],
    bind,
};

/// Beyond so many times the values, a range changes no weight in f32, and dividing by it could leave nothing of them.
const BOUNDLESS: f64 = 1e6;

const RANGE_PER_NOISE: f64 = 2.5;
/// Weighing each pair once halves the work, but adds that of a margin, which for a wider disk outweighs a tile.
const LARGEST_RADIUS_FOR_PAIRS: usize = 32;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let size = input.size;
    let result_type = input.info.sample_type;
    let sigma = step.number("sigma");
    let filter = move |range: f64| Bilateral { sigma, range }.over(size);
    let binding = match step.number_unless_auto("range") {
        Some(range) if range <= BOUNDLESS => Binding::new(Parts::of(filter(range))),
        Some(range) => Binding::new(Measured::new(step.scope(), move |statistics| {
            let largest = statistics.reduce::<Summary>()?.largest_magnitude();
            Ok(Parts::of(filter(range.min(BOUNDLESS * largest.max(1.0)))))
        })),
        None => Binding::new(Measured::new(step.scope(), move |statistics| {
            let noise = noise(statistics, result_type)?;
            statistics.choose("range", RANGE_PER_NOISE * noise.deviation_at(noise.typical_level));
            Ok(with_even_noise(&noise, size, |parts| parts.then(filter(RANGE_PER_NOISE * noise.deviation))))
        })),
    };
    Ok(binding.with_values(Values::Averaged((4.0 * PI * sigma * sigma).max(1.0))))
}

struct Bilateral {
    sigma: f64,
    range: f64,
}

impl WindowFilter for Bilateral {
    fn reach(&self) -> usize {
        (2.0 * self.sigma).ceil() as usize
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        weighted_mean(disk(self.reach()).map(|(dx, dy)| {
            let spreads =
                (dx * dx + dy * dy) as f64 / self.sigma.powi(2) + ((at(dx, dy) - at(0, 0)) / self.range).powi(2);
            ((-0.5 * spreads).exp(), at(dx, dy))
        }))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.0 }
    }

    fn work_per_pixel(&self) -> f64 {
        40.0 * self.reach().pow(2) as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::windowed(kernel_file!("bilateral.cl"), schedule, [16, 1])
            .define("ABREAST", abreast(schedule))
            .define_if(self.weighs_pairs_once(schedule), "PAIRS_ONCE")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        if self.weighs_pairs_once(tile.schedule) {
            return self.launch_over_strips(tile);
        }
        let radius = self.reach();
        let lower_half: Vec<_> = square(radius).filter(|(_, dy)| *dy >= 0).collect();
        let arguments = self.arguments(tile, &disk_reaches(radius), &lower_half);
        tile.launch_over_blocks("bilateral", &arguments);
    }
}

impl Bilateral {
    fn weighs_pairs_once(&self, schedule: &Schedule) -> bool {
        schedule.kind == ScheduleKind::Cpu && self.reach() <= LARGEST_RADIUS_FOR_PAIRS
    }

    /// `walk` tells the kernel where the pixels at `offsets` lie.
    fn arguments(&self, tile: &mut TileLaunches, walk: &[i32], offsets: &[(isize, isize)]) -> Vec<Argument> {
        let distance =
            |(dx, dy): &(isize, isize)| (0.5 * LOG2_E * (dx * dx + dy * dy) as f64 / self.sigma.powi(2)) as f32;
        vec![
            tile.table(walk),
            tile.table(&offsets.iter().map(distance).collect::<Vec<_>>()),
            Argument::int(self.reach()),
            Argument::Float(((0.5 * LOG2_E).sqrt() / self.range) as f32),
        ]
    }

    fn launch_over_strips(&self, tile: &mut TileLaunches) {
        let target = tile.target.rect();
        let lanes = tile.kernels.lanes;
        let radius = self.reach();
        let margin = radius.next_multiple_of(lanes);
        let (height, groups) = tile.strips(2 * radius);
        // The margins' own partners lie in a second margin.
        let pitch = (target.width + 4 * margin + abreast(tile.schedule) * lanes).next_multiple_of(lanes) | lanes;
        let mut partners: Vec<_> = disk(radius).filter(|&(dx, dy)| (dy, dx) > (0, 0)).collect();
        // A vector that overlaps one just written would wait for it, so each row takes its turn.
        partners.sort_by(|a, b| b.cmp(a));
        let steps: Vec<_> = partners.iter().map(|(dx, dy)| (dy * 3 * pitch as isize + dx) as i32).collect();
        let mut arguments = self.arguments(tile, &steps, &partners);
        arguments.push(Argument::int4([height, margin, pitch, partners.len()]));
        arguments.push(tile.scratch(groups * (radius + 1) * 3 * pitch * size_of::<f32>()));
        tile.launch_page_by_page("bilateral", [1, groups], &arguments);
    }
}

/// How many vectors a CPU weighs side by side, to cover the wait for each.
fn abreast(schedule: &Schedule) -> usize {
    2 * schedule.vectors_abreast()
}
