use super::launch::kernel_file;
use super::{Accuracy, Declaration, Domain, Kernels, Operation, Parameter, Schedule, TileLaunches, Value};
use crate::opencl::Argument;
use crate::picture::{Patch, Placement, Rect, SampleType, Size};

pub static MEDIAN: Declaration = Declaration {
    name: "median",
    help: "Removes specks and keeps edges: the median of a square.",
    parameters: &[Parameter {
        name: "radius",
        help: "The square's side is twice this, plus one.",
        domain: Domain::whole(1.0..=50.0, 1.0..=10.0),
        default: Value::Number(1.0),
    }],
    examples: &["radius=1", "radius=2", "radius=4"],
    bind: |step, input| Ok(Box::new(Median { size: input.size, radius: step.number("radius") as usize })),
};

const LARGEST_NETWORK_RADIUS: usize = 2;

struct Median {
    size: Size,
    radius: usize,
}

impl Operation for Median {
    fn placement(&self) -> Placement {
        Placement::unmoved(self.size)
    }

    fn needs(&self, output: Rect) -> Rect {
        output.grown(self.radius, self.size)
    }

    fn reference(&self, input: &Patch, output: Rect) -> Patch {
        let radius = self.radius as isize;
        Patch::from_fn(output, |x, y| {
            let mut window = Vec::with_capacity((2 * self.radius + 1).pow(2));
            for row in y - radius..=y + radius {
                window.extend((x - radius..=x + radius).map(|column| input.at(column, row)));
            }
            let middle = window.len() / 2;
            *window.select_nth_unstable_by(middle, f64::total_cmp).1
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        (2 * self.radius + 1).pow(2) as f64 * if self.radius <= LARGEST_NETWORK_RADIUS { 3.0 } else { 32.0 }
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        let cpu_lanes = if input.is_integer() { 16 } else { schedule.register_lanes };
        if self.radius <= LARGEST_NETWORK_RADIUS {
            let block = schedule.pick([4, 16], [cpu_lanes, 4]);
            return Kernels::stencil(kernel_file!("median_network.cl"), self.radius, schedule, block);
        }
        Kernels::new(&[kernel_file!("median_bisect.cl")], [schedule.pick(4, 16), 1], schedule.group([32, 4]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let radius = (self.radius > LARGEST_NETWORK_RADIUS).then_some(Argument::Int(self.radius as i32));
        tile.launch_over_blocks("median", radius.as_slice());
    }
}
