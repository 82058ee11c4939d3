use super::launch::kernel_file;
use super::window::{WindowFilter, square};
use super::{Accuracy, Declaration, Kernels, Parameter, Parts, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::SampleType;

pub static MEDIAN: Declaration = Declaration {
    name: "median",
    help: "Removes specks and keeps edges: the median of a square.",
    parameters: &[RADIUS],
    examples: &["radius=1", "radius=2", "radius=3", "radius=5"],
    bind: |step, input| Ok(Parts::of(Median { radius: step.count("radius") }.over(input.size))),
};

pub const RADIUS: Parameter = Parameter::radius(1.0, 50.0, 10.0);

const LARGEST_NETWORK_RADIUS: usize = 2;
const LEAST_HISTOGRAM_RADIUS: usize = 5;

enum Method {
    Network,
    Bisection,
    Histogram,
}

pub struct Median {
    pub radius: usize,
}

impl Median {
    fn method(&self, schedule: &Schedule, input: SampleType) -> Method {
        match self.radius {
            ..=LARGEST_NETWORK_RADIUS => Method::Network,
            LEAST_HISTOGRAM_RADIUS.. if input.is_integer() => schedule.pick(Method::Bisection, Method::Histogram),
            _ => Method::Bisection,
        }
    }
}

impl WindowFilter for Median {
    fn reach(&self) -> usize {
        self.radius
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        let mut window = Vec::with_capacity((2 * self.radius + 1).pow(2));
        square(self.radius).for_each(|(dx, dy)| window.push(at(dx, dy)));
        let middle = window.len() / 2;
        *window.select_nth_unstable_by(middle, f64::total_cmp).1
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        (2 * self.radius + 1).pow(2) as f64 * if self.radius <= LARGEST_NETWORK_RADIUS { 3.0 } else { 32.0 }
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        match self.method(schedule, input) {
            Method::Network => {
                let block = schedule.pick([4, 16], [if input.is_integer() { 16 } else { schedule.register_lanes }, 4]);
                Kernels::stencil(kernel_file!("median_network.cl"), self.radius, schedule, block)
            }
            Method::Bisection => Kernels::windowed(kernel_file!("median_bisect.cl"), schedule, [16, 1]),
            Method::Histogram => Kernels::new(&[kernel_file!("median_histogram.cl")], [4, 32], [1, 1]),
        }
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let (radius, sample_type) = (Argument::Int(self.radius as i32), tile.source.sample_type);
        let arguments = match self.method(tile.schedule, sample_type) {
            Method::Network => vec![],
            Method::Bisection => vec![radius],
            Method::Histogram => {
                let levels = 1 << (8 * sample_type.bytes());
                vec![radius, tile.scratch(tile.groups_down() * (levels + levels / 16) * size_of::<u16>())]
            }
        };
        tile.launch_over_blocks("median", &arguments);
    }
}
