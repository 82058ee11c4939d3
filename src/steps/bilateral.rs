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
        let range = input.given_or_noise(step.number_unless_auto("range"), 2.0)?;
        Ok(Parts::of(Bilateral { sigma: step.number("sigma"), range }.over(input.size)))
    },
};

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
        Kernels::windowed(kernel_file!("bilateral.cl"), schedule, [16, 1]).define("ABREAST", schedule.vectors_abreast())
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let distance =
            |(dx, dy): (isize, isize)| (0.5 * LOG2_E * (dx * dx + dy * dy) as f64 / self.sigma.powi(2)) as f32;
        let radius = self.reach();
        let lower_half = square(radius).filter(|(_, dy)| *dy >= 0);
        let mut arguments = vec![
            tile.table(&disk_reaches(radius)),
            tile.table(&lower_half.map(distance).collect::<Vec<_>>()),
            Argument::Int(radius as i32),
            Argument::Float(((0.5 * LOG2_E).sqrt() / self.range) as f32),
        ];
        if tile.schedule.walk == Walk::Gpu {
            return tile.launch_over_blocks("bilateral", &arguments);
        }
        // Each strip also weighs the rows above it, so there are only enough to keep the cores busy.
        let (target, lanes) = (tile.target.rect, tile.kernels.lanes);
        let height = target.height.div_ceil(4 * tile.schedule.units).max(2 * radius);
        let (width, margin) = (
            target.width.next_multiple_of(lanes).min(2048),
            (radius + lanes * tile.schedule.vectors_abreast()).next_multiple_of(lanes),
        );
        let (pitch, groups) = ((width + 2 * margin) | lanes, target.height.div_ceil(height));
        arguments.push(Argument::Int4([width, height, margin, pitch].map(|number| number as i32)));
        arguments.push(tile.scratch(groups * (radius + 2) * 3 * pitch * size_of::<f32>()));
        tile.launch("bilateral", [1, groups], &arguments);
    }
}
