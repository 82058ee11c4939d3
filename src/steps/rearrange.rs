//! The operation that only moves pixels: it crops, selects, mirrors and exchanges axes.

use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches, View};
use crate::opencl::Argument;
use crate::picture::{Axis, Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType};

/// Its placement does not stretch.
pub struct Rearrange(pub Placement);

impl Rearrange {
    /// The input pixel that an output pixel is, as a region of one.
    fn source_of(&self, place: impl Fn(Axis) -> usize) -> Region {
        let mut source = Extent::from_fn(|_| 1).whole();
        for axis in Axis::ALL {
            let index = self.0.nearest(axis, place(axis));
            source = source.with(self.0.source_axis(axis), index..index + 1);
        }
        source
    }
}

impl Operation for Rearrange {
    fn placement(&self, _: Extent) -> Placement {
        self.0
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        let first = self.source_of(|axis| output.along(axis).start);
        let last = self.source_of(|axis| output.along(axis).end - 1);
        first.union(last)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| {
            let source = self.source_of(|axis| [page.t, page.c, page.z, y as usize, x as usize][axis as usize]);
            inputs[0].page(source.page(0)).at(source.rect().x as isize, source.rect().y as isize)
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        4.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::new(&[kernel_file!("rearrange.cl")], schedule.pick([4, 1], [16, 32]), schedule.group([8, 16]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let source = tile.source;
        let region = tile.target.region;
        let stride = |axis: Axis| {
            let forwards = source.stride(self.0.source_axis(axis));
            if self.0.is_mirrored(axis) { -forwards } else { forwards }
        };
        // The kernel sees the source with the target's axes, so all that it has to do is copy.
        let offset = source.cut_to(self.source_of(|axis| region.along(axis).start)).offset;
        tile.source = View { region, offset, strides: Axis::ALL.map(stride), ..source };
        tile.launch_over_blocks("rearrange", &[Argument::Int2([stride(Axis::X) as i32, stride(Axis::Y) as i32])]);
    }
}
