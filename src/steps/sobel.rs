use super::launch::kernel_file;
use super::{Accuracy, Declaration, Kernels, Operation, Schedule, TileLaunches};
use crate::picture::{Patch, Placement, Rect, SampleType, Size};

pub static SOBEL: Declaration = Declaration {
    name: "sobel",
    help: "Finds edges: the gradient's magnitude, with weights 1 2 1, not normalised. Gives f32.",
    parameters: &[],
    examples: &[""],
    bind: |_, input| Ok(Box::new(Sobel { size: input.size })),
};

struct Sobel {
    size: Size,
}

impl Operation for Sobel {
    fn placement(&self) -> Placement {
        Placement::unmoved(self.size)
    }

    fn needs(&self, output: Rect) -> Rect {
        output.grown(1, self.size)
    }

    fn reference(&self, input: &Patch, output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| {
            let column = |x| input.at(x, y - 1) + 2.0 * input.at(x, y) + input.at(x, y + 1);
            let row = |y| input.at(x - 1, y) + 2.0 * input.at(x, y) + input.at(x + 1, y);
            (column(x + 1) - column(x - 1)).hypot(row(y + 1) - row(y - 1))
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 9.0 }
    }

    fn gives_float(&self) -> bool {
        true
    }

    fn work_per_pixel(&self) -> f64 {
        20.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::stencil(kernel_file!("sobel.cl"), 1, schedule, schedule.pick([4, 4], [schedule.register_lanes, 4]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        tile.launch_over_blocks("sobel", &[]);
    }
}
