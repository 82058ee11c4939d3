//! The operation that turns each page by any angle about its middle.

use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};

/// Places are whole numbers of these parts of a pixel, so that every device finds the same nearest pixel.
const PARTS: i64 = 1 << 16;

/// It interpolates with Keys's cubic. A pixel is missing where the nearest one of the input is.
pub struct Turn {
    /// That of the nearest right angle, which gives the result's size.
    pub placement: Placement,
    /// Clockwise.
    pub degrees: f64,
    /// Otherwise what comes from outside the page is missing.
    pub repeats_edge: bool,
}

impl Turn {
    fn input_size(&self) -> Size {
        self.placement.from.rect().size()
    }

    /// A pixel lies in the input at the sum of its column's share and its row's.
    fn share_of_column(&self, x: usize) -> [i64; 2] {
        let (sine, cosine) = self.degrees.to_radians().sin_cos();
        let from_middle = x as f64 - middle(self.placement.to.page_size().width);
        let input = self.input_size();
        [middle(input.width) + cosine * from_middle, middle(input.height) - sine * from_middle].map(in_parts)
    }

    fn share_of_row(&self, y: usize) -> [i64; 2] {
        let (sine, cosine) = self.degrees.to_radians().sin_cos();
        let from_middle = y as f64 - middle(self.placement.to.page_size().height);
        [sine * from_middle, cosine * from_middle].map(in_parts)
    }

    fn place_of(&self, x: usize, y: usize) -> [i64; 2] {
        let column = self.share_of_column(x);
        let row = self.share_of_row(y);
        [column[0] + row[0], column[1] + row[1]]
    }

    fn value(&self, input: &Patch, place: [i64; 2]) -> f64 {
        let [nearest_x, nearest_y] = place.map(|parts| (parts + PARTS / 2).div_euclid(PARTS) as isize);
        let Size { width, height } = self.input_size();
        let is_inside = (0..width as isize).contains(&nearest_x) && (0..height as isize).contains(&nearest_y);
        let nearest = input.at(nearest_x, nearest_y);
        if !nearest.is_finite() || !(is_inside || self.repeats_edge) {
            return f64::NAN;
        }
        let [left, top] = place.map(|parts| parts.div_euclid(PARTS) as isize - 1);
        let [across, down] = place.map(|parts| cubic_weights(parts.rem_euclid(PARTS) as f64 / PARTS as f64));
        let mut sum = nearest;
        for (y, row_weight) in (top..).zip(down) {
            for (x, column_weight) in (left..).zip(across) {
                // A missing pixel counts as the nearest one.
                if input.at(x, y).is_finite() {
                    sum += row_weight * column_weight * (input.at(x, y) - nearest);
                }
            }
        }
        sum
    }
}

impl Operation for Turn {
    fn placement(&self, _: Extent) -> Placement {
        self.placement
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        let rect = output.rect();
        let right = rect.columns().end - 1;
        let bottom = rect.rows().end - 1;
        let corners = [(rect.x, rect.y), (right, rect.y), (rect.x, bottom), (right, bottom)];
        let span = |axis: usize, length: usize| {
            let mut places = corners.map(|(x, y)| self.place_of(x, y)[axis].div_euclid(PARTS));
            places.sort();
            let inside = |place: i64| place.clamp(0, length as i64 - 1) as usize;
            inside(places[0] - 1)..inside(places[3] + 2) + 1
        };
        let input = self.input_size();
        output.with_rect(Rect::new(span(0, input.width), span(1, input.height)))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| self.value(inputs[0].page(page), self.place_of(x as usize, y as usize)))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.6 }
    }

    fn work_per_pixel(&self) -> f64 {
        120.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::new(&[kernel_file!("turn.cl")], schedule.pick([4, 1], [16, 8]), schedule.group([8, 16]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let source = tile.source.rect();
        let target = tile.target.rect();
        let split = |[x, y]: [i64; 2]| {
            [x.div_euclid(PARTS), y.div_euclid(PARTS), x.rem_euclid(PARTS), y.rem_euclid(PARTS)].map(|part| part as i32)
        };
        let columns: Vec<[i32; 4]> = target.columns().map(|x| split(self.share_of_column(x))).collect();
        let rows: Vec<[i32; 4]> = target.rows().map(|y| split(self.share_of_row(y))).collect();
        let Size { width, height } = self.input_size();
        let page = Argument::int4([source.x, source.y, width, height]);
        let arguments = [tile.table(&columns), tile.table(&rows), page, Argument::int(self.repeats_edge.into())];
        tile.launch_over_blocks("turn", &arguments);
    }
}

fn middle(length: usize) -> f64 {
    (length - 1) as f64 / 2.0
}

fn in_parts(pixels: f64) -> i64 {
    (pixels * PARTS as f64).round() as i64
}

/// For the four pixels around a place that is this fraction of the way from the second to the third.
fn cubic_weights(fraction: f64) -> [f64; 4] {
    let rest = 1.0 - fraction;
    let inner = |distance: f64| 1.0 + distance * distance * (1.5 * distance - 2.5);
    [-0.5 * fraction * rest * rest, inner(fraction), inner(rest), -0.5 * rest * fraction * fraction]
}
