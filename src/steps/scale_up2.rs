use super::launch::kernel_file;
use super::{Accuracy, Declaration, Kernels, Operation, Parts, Schedule, TileLaunches};
use crate::picture::{Patch, Placement, Rect, SampleType, Size};

pub static SCALE_UP2: Declaration = Declaration {
    name: "scale-up2",
    help: "Doubles the size: 9/16 of the nearest pixel, 3/16 of each of the two beside it, 1/16 of the diagonal one.",
    parameters: &[],
    examples: &[""],
    bind: |_, input| Ok(Parts::of(ScaleUp2 { input: input.size })),
};

struct ScaleUp2 {
    input: Size,
}

impl Operation for ScaleUp2 {
    fn placement(&self) -> Placement {
        Placement::stretched(self.input.into(), Size::new(2 * self.input.width, 2 * self.input.height).into())
    }

    fn needs(&self, output: Rect) -> Rect {
        let halve = |range: std::ops::Range<usize>| range.start / 2..range.end.div_ceil(2);
        Rect::new(halve(output.columns()), halve(output.rows())).grown(1, self.input)
    }

    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch {
        let input = inputs[0];
        Patch::from_fn(output, |x, y| {
            let [(near_x, far_x), (near_y, far_y)] =
                [x, y].map(|out| (out / 2, out / 2 + if out % 2 == 0 { -1 } else { 1 }));
            let beside = input.at(far_x, near_y) + input.at(near_x, far_y);
            (9.0 * input.at(near_x, near_y) + 3.0 * beside + input.at(far_x, far_y)) / 16.0
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.0 }
    }

    fn work_per_pixel(&self) -> f64 {
        4.0
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        let block = if input.is_integer() { schedule.pick([8, 8], [16, 4]) } else { schedule.pick([4, 8], [16, 8]) };
        Kernels::stencil(&[kernel_file!("scale_up2.cl")], 1, schedule, block).enlarging(2)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        tile.launch_over_blocks("scale_up2", &[]);
    }
}
