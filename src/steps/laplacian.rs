use super::kernels::kernel_file;
use super::window::WindowFilter;
use super::{Accuracy, Binding, Declaration, Kernels, Parts, Purpose, Schedule, TileLaunches};
use crate::picture::SampleType;

pub static LAPLACIAN: Declaration = Declaration {
    name: "laplacian",
    title: "Laplacian",
    purpose: Purpose::Detail,
    help: "Finds spots and ridges: the four neighbours minus four times the centre. Gives f32.",
    parameters: &[],
    examples: &[""],
    bind: |_, input| Ok(Binding::new(Parts::of(Laplacian.over(input.size))).giving_other_quantity()),
};

pub struct Laplacian;

impl WindowFilter for Laplacian {
    fn reach(&self) -> usize {
        1
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4.0 * at(0, 0)
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 8.0 }
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::stencil(
            &[kernel_file!("laplacian.cl")],
            1,
            schedule,
            schedule.pick([4, 4], [schedule.register_lanes, 4]),
        )
    }

    fn launch(&self, tile: &mut TileLaunches) {
        tile.launch_over_blocks("laplacian", &[]);
    }
}
