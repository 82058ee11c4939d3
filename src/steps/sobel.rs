use super::kernels::kernel_file;
use super::window::WindowFilter;
use super::{Accuracy, Binding, Declaration, Kernels, Parts, Purpose, Schedule, TileLaunches};
use crate::picture::SampleType;

pub static SOBEL: Declaration = Declaration {
    name: "sobel",
    title: "Find edges",
    purpose: Purpose::Detail,
    help: "Finds edges: the gradient's magnitude, with weights 1 2 1, not normalised. Gives f32.",
    parameters: &[],
    examples: &[""],
    bind: |_, input| Ok(Binding::new(Parts::of(Sobel.over(input.size))).giving_other_quantity()),
};

struct Sobel;

impl WindowFilter for Sobel {
    fn reach(&self) -> usize {
        1
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        let column = |dx| at(dx, -1) + 2.0 * at(dx, 0) + at(dx, 1);
        let row = |dy| at(-1, dy) + 2.0 * at(0, dy) + at(1, dy);
        (column(1) - column(-1)).hypot(row(1) - row(-1))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 9.0 }
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::stencil(&[kernel_file!("sobel.cl")], 1, schedule, schedule.pick([4, 4], [schedule.register_lanes, 4]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        tile.launch_over_blocks("sobel", &[]);
    }
}
