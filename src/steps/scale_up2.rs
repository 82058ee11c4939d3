use std::ops::Range;

use super::kernels::kernel_file;
use super::{Accuracy, Binding, Declaration, Kernels, Operation, Parts, Purpose, Schedule, TileLaunches, Values};
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};

pub static SCALE_UP2: Declaration = Declaration {
    name: "scale-up2",
    title: "Double the size",
    purpose: Purpose::Size,
    help: "Doubles the size: 9/16 of the nearest pixel, 3/16 of each of the two beside it, 1/16 of the diagonal one.",
    parameters: &[],
    examples: &[""],
    bind: |_, input| Ok(Binding::new(Parts::of(ScaleUp2 { input: input.size })).with_values(Values::INTERPOLATED)),
};

struct ScaleUp2 {
    input: Size,
}

impl Operation for ScaleUp2 {
    fn placement(&self, input: Extent) -> Placement {
        Placement::stretched(input, input.with_page_size(Size::new(2 * self.input.width, 2 * self.input.height)))
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        let halve = |range: Range<usize>| range.start / 2..range.end.div_ceil(2);
        let under = Rect::new(halve(output.rect().columns()), halve(output.rect().rows()));
        output.with_rect(under.grown(1, self.input))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let input = inputs[0].page(page);
        let near_and_far = |place: isize| (place / 2, place / 2 + if place % 2 == 0 { -1 } else { 1 });
        Patch::from_fn(output, |x, y| {
            let (near_x, far_x) = near_and_far(x);
            let (near_y, far_y) = near_and_far(y);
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
