//! The median of a box that spans several pages.

use super::kernels::kernel_file;
use super::neighbourhood::Neighbourhood;
use super::window::square;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches, median_networks};
use crate::opencl::Argument;
use crate::picture::{PagePosition, Patch, Patches, Rect, Region, SampleType};

/// A larger network overflows a GPU's registers, and takes a CPU's compiler several seconds.
const MOST_PIXELS_IN_A_NETWORK: usize = 81;
/// Counting reads the box once for each bit of a sample.
const WORK_PER_PIXEL_COUNTED: f64 = 40.0;

pub struct MedianAcrossPages(pub Neighbourhood);

impl MedianAcrossPages {
    fn uses_network(&self) -> bool {
        self.0.pixel_count() <= MOST_PIXELS_IN_A_NETWORK
    }
}

impl Operation for MedianAcrossPages {
    fn needs(&self, _: usize, output: Region) -> Region {
        self.0.needs(output)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let pages: Vec<&Patch> = self.0.pages_around(page).into_iter().map(|near| inputs[0].page(near)).collect();
        Patch::from_fn(output, |x, y| {
            let mut values = Vec::with_capacity(self.0.pixel_count());
            for page in &pages {
                values.extend(square(self.0.radius).map(|(dx, dy)| page.at(x + dx, y + dy)));
            }
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        self.0.pixel_count() as f64 * if self.uses_network() { 8.0 } else { WORK_PER_PIXEL_COUNTED }
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        if self.uses_network() {
            return median_networks::kernels_across_pages(self.0.radius, self.0.page_count(), schedule, input);
        }
        let files = [kernel_file!("window.h"), kernel_file!("ranks.h"), kernel_file!("median_counting.cl")];
        Kernels::new(&files, schedule.pick([4, 1], [16, 1]), schedule.group([32, 4])).with_page_table()
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let groups = tile.groups_over(tile.target.rect().size());
        let radius = [Argument::int(self.0.radius)];
        let arguments: &[Argument] = if self.uses_network() { &[] } else { &radius };
        tile.launch_with_page_table("median", groups, |page| self.0.pages_around(page), arguments);
    }
}
