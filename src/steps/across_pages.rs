//! The part of a separable filter that runs along the slices or the frames. See `kernels/across_pages.cl`.

use super::axis_weights::{AxisWeights, Taps};
use super::kernels::kernel_file;
use super::square_fold::Fold;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Axis, Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType};

/// A work-item gives at least so many pages in turn, and finds most of their inputs in its cache.
const LEAST_PAGES_PER_ITEM: usize = 16;

pub struct AcrossPages {
    pub axis: Axis,
    pub weights: AxisWeights,
    /// A mean is weighted. The least and the greatest are of all the pages that have a weight.
    pub fold: Fold,
}

impl AcrossPages {
    /// Over the pages within `radius` of each.
    pub fn window(extent: Extent, axis: Axis, radius: usize, fold: Fold) -> Self {
        let length = extent.along(axis);
        let taps = |_| Taps::normalised(-(radius as isize), vec![1.0; 2 * radius + 1]);
        Self { axis, weights: AxisWeights::new(length, length, taps), fold }
    }
}

impl Operation for AcrossPages {
    fn placement(&self, input: Extent) -> Placement {
        Placement::stretched(input, input.with(self.axis, self.weights.output_length))
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        output.with(self.axis, self.weights.needs(output.along(self.axis)))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let (places, weights) = self.weights.taps(page.along(self.axis));
        let pages: Vec<&Patch> =
            places.map(|place| inputs[0].page(page.with(self.axis, self.weights.clamped(place)))).collect();
        Patch::from_fn(output, |x, y| {
            let values = pages.iter().map(|page| page.at(x, y));
            match self.fold {
                Fold::Mean => values.zip(weights).map(|(value, weight)| value * weight).sum(),
                Fold::Least | Fold::Greatest => self.fold.of(values),
            }
        })
    }

    fn accuracy(&self) -> Accuracy {
        let gain = self.weights.gain();
        let only_copies = gain == 1.0 && self.weights.most_taps() == 1;
        if self.fold == Fold::Mean && !only_copies { Accuracy::Rounded { gain } } else { Accuracy::Exact }
    }

    fn work_per_pixel(&self) -> f64 {
        2.0 * self.weights.most_taps() as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::new(&[kernel_file!("across_pages.cl")], schedule.pick([4, 2], [16, 4]), schedule.group([64, 2]))
            .define_if(self.fold == Fold::Mean, "MEAN")
            .define_if(self.fold == Fold::Greatest, "DILATE")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let outputs = tile.target.region.along(self.axis);
        let origin = tile.source.region.along(self.axis).start;
        let mut weights = Vec::new();
        let spans = self.weights.matrix_spans(outputs.clone(), 1, origin, 1, &mut weights);
        let pages_per_item = LEAST_PAGES_PER_ITEM.max(outputs.len().div_ceil(TileLaunches::MOST_PAGES));
        let arguments = [
            tile.table(&spans),
            tile.table(&weights),
            Argument::Int2([tile.source, tile.target].map(|view| view.stride(self.axis) as i32)),
            Argument::int(outputs.len()),
            Argument::int(pages_per_item),
        ];
        // The kernel finds its own way along the axis, and its third dimension counts runs of pages.
        let runs = 0..outputs.len().div_ceil(pages_per_item);
        tile.source = tile.source.repeated(self.axis, runs.clone());
        tile.target = tile.target.repeated(self.axis, runs);
        tile.launch_along(self.axis, "across_pages", &arguments);
    }
}
