//! The least or the greatest value of a disk, or of an ellipsoid across pages. See `kernels/ellipsoid.cl`.

use std::cmp::Reverse;

use super::kernels::kernel_file;
use super::neighbourhood::{Neighbourhood, PageOffset};
use super::square_fold::Fold;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{PagePosition, Patch, Patches, Rect, Region, SampleType};

pub struct Ellipsoid {
    around: Neighbourhood,
    fold: Fold,
    /// The widest is first.
    rows: Vec<Rows>,
}

/// The ellipsoid's two rows at this distance above and below the middle of one page.
struct Rows {
    /// The page's place among the neighbourhood's.
    page: usize,
    distance: usize,
    /// How many pixels they reach to either side.
    reach: usize,
}

impl Ellipsoid {
    pub fn new(around: Neighbourhood, fold: Fold) -> Self {
        let mut rows = Vec::new();
        for (page, offset) in around.page_offsets().into_iter().enumerate() {
            let Some(squared_radius) = squared_radius_in_page(&around, offset) else { continue };
            for distance in 0..=squared_radius.isqrt() {
                rows.push(Rows { page, distance, reach: (squared_radius - distance * distance).isqrt() });
            }
        }
        rows.sort_by_key(|rows| Reverse(rows.reach));
        Self { around, fold, rows }
    }
}

/// The greatest `dx^2 + dy^2` for which `(dx^2 + dy^2) / radius^2 + (dz / z)^2 + (dt / t)^2` is at most 1.
fn squared_radius_in_page(around: &Neighbourhood, offset: PageOffset) -> Option<usize> {
    // Along an axis whose radius is 0 there is no offset, so any divisor will do.
    let slices = around.slices.max(1).pow(2);
    let frames = around.frames.max(1).pow(2);
    let used = offset.slices.unsigned_abs().pow(2) * frames + offset.frames.unsigned_abs().pow(2) * slices;
    let left = (slices * frames).checked_sub(used)?;
    Some(around.radius.pow(2) * left / (slices * frames))
}

impl Operation for Ellipsoid {
    fn needs(&self, _: usize, output: Region) -> Region {
        self.around.needs(output)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let pages: Vec<&Patch> = self.around.pages_around(page).into_iter().map(|near| inputs[0].page(near)).collect();
        Patch::from_fn(output, |x, y| {
            self.fold.of(self.rows.iter().flat_map(|rows| {
                let page = pages[rows.page];
                let distance = rows.distance as isize;
                let columns = x - rows.reach as isize..=x + rows.reach as isize;
                columns.flat_map(move |column| [page.at(column, y - distance), page.at(column, y + distance)])
            }))
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        self.around.pixel_count() as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("window.h"), kernel_file!("ellipsoid.cl")];
        Kernels::new(&files, [schedule.pick(2, 16), 1], schedule.group([128, 1]))
            .with_page_table()
            .define_if(self.fold == Fold::Greatest, "DILATE")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let lanes = tile.kernels.lanes;
        let width = tile.schedule.pick(1024, 2048);
        let pitch = (width + 2 * self.around.radius).div_ceil(lanes) + 1;
        let rows: Vec<[i32; 4]> = self
            .rows
            .iter()
            .map(|rows| [rows.page, rows.distance, rows.reach, 0].map(|number| number as i32))
            .collect();
        let arguments = [
            tile.table(&rows),
            Argument::int(rows.len()),
            Argument::Local { bytes: 2 * pitch * lanes * tile.source.sample_type.bytes() },
            Argument::int(width),
            Argument::int(pitch),
        ];
        let groups = [tile.target.rect().width.div_ceil(width), tile.groups_down()];
        tile.launch_with_page_table("ellipsoid", groups, |page| self.around.pages_around(page), &arguments);
    }
}
