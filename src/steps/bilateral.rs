use std::f64::consts::LOG2_E;

use super::launch::kernel_file;
use super::window::{WindowFilter, disk, disk_reaches, square, weighted_mean};
use super::{Accuracy, Declaration, Domain, Kernels, Parameter, Parts, Schedule, TileLaunches, Value, Walk};
use crate::opencl::Argument;
use crate::picture::SampleType;

pub static BILATERAL: Declaration = Declaration {
    name: "bilateral",
    help: "Smooths and keeps edges: a mean over a disk of radius ceil(2 sigma), Gaussian in distance and in value.",
    parameters: &[
        Parameter {
            name: "sigma",
            help: "The spread in distance, in pixels.",
            domain: Domain::real(0.1..=50.0, 0.5..=8.0),
            default: Value::Number(2.0),
        },
        Parameter {
            name: "range",
            help: "The spread in value. Auto is twice the noise.",
            domain: Domain::CONTRAST,
            default: Value::Auto,
        },
    ],
    examples: &["sigma=1"],
    bind: |step, input| {
        let mut range = input.given_or_noise(step.number_unless_auto("range"), 2.0)?;
        if range > BOUNDLESS {
            let (low, high) = input.low_and_high()?;
            range = range.min(BOUNDLESS * high.max(-low).max(1.0));
        }
        Ok(Parts::of(Bilateral { sigma: step.number("sigma"), range }.over(input.size)))
    },
};

/// Beyond so many times the values, a range changes no weight in f32, and dividing by it could leave nothing of them.
const BOUNDLESS: f64 = 1e6;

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
        Kernels::windowed(kernel_file!("bilateral.cl"), schedule, [16, 1]).define("ABREAST", abreast(schedule))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        if tile.schedule.walk == Walk::Cpu {
            return self.launch_over_strips(tile);
        }
        let radius = self.reach();
        let lower_half: Vec<_> = square(radius).filter(|(_, dy)| *dy >= 0).collect();
        let arguments = self.arguments(tile, &disk_reaches(radius), &lower_half);
        tile.launch_over_blocks("bilateral", &arguments);
    }
}

impl Bilateral {
    /// `walk` tells the kernel where the pixels at `offsets` lie.
    fn arguments(&self, tile: &mut TileLaunches, walk: &[i32], offsets: &[(isize, isize)]) -> Vec<Argument> {
        let distance =
            |(dx, dy): &(isize, isize)| (0.5 * LOG2_E * (dx * dx + dy * dy) as f64 / self.sigma.powi(2)) as f32;
        vec![
            tile.table(walk),
            tile.table(&offsets.iter().map(distance).collect::<Vec<_>>()),
            Argument::Int(self.reach() as i32),
            Argument::Float(((0.5 * LOG2_E).sqrt() / self.range) as f32),
        ]
    }

    fn launch_over_strips(&self, tile: &mut TileLaunches) {
        let (target, lanes, radius) = (tile.target.rect, tile.kernels.lanes, self.reach());
        let ((height, groups), margin) = (tile.strips(2 * radius), radius.next_multiple_of(lanes));
        // The margins' own partners lie in a second margin.
        let pitch = (target.width + 4 * margin + abreast(tile.schedule) * lanes).next_multiple_of(lanes) | lanes;
        let mut partners: Vec<_> = disk(radius).filter(|&(dx, dy)| (dy, dx) > (0, 0)).collect();
        // A vector that overlaps one just written would wait for it, so each row takes its turn.
        partners.sort_by(|a, b| b.cmp(a));
        let steps: Vec<_> = partners.iter().map(|(dx, dy)| (dy * 3 * pitch as isize + dx) as i32).collect();
        let mut arguments = self.arguments(tile, &steps, &partners);
        arguments.push(Argument::Int4([height, margin, pitch, partners.len()].map(|number| number as i32)));
        arguments.push(tile.scratch(groups * (radius + 1) * 3 * pitch * size_of::<f32>()));
        tile.launch("bilateral", [1, groups], &arguments);
    }
}

/// How many vectors a CPU weighs side by side, to cover the wait for each.
fn abreast(schedule: &Schedule) -> usize {
    2 * schedule.vectors_abreast()
}
