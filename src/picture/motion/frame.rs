//! A frame at every coarseness, without the faults of the sensor, which stay put while the scene moves.

use super::grid::{DETAIL_MARGIN, Grid, Window, extend_with_means};
use crate::picture::{Plane, Rect, Size};

/// The search runs on the first level that has no more values than this.
const MOST_SEARCHED_AREA: usize = 450 * 450;
/// A smooth scene shows better on coarser levels, of which there are so many more if the frame is large enough.
const FURTHER_LEVELS: usize = 2;
const LEAST_SIDE: usize = 48;

/// A faulty pixel's two neighbours have less than this share of its height between them. Those of a star have more,
/// down to a width at half height of one pixel.
const MOST_SPILL_OF_A_FAULT: f32 = 0.2;
/// It also stands out by so many times the mean difference between neighbours.
const LEAST_HEIGHT_OF_A_FAULT: f32 = 4.0;
const FAULT_REACH: usize = 2;

/// Level 0 is the page itself, and each further level has half the size.
pub struct Frame<'a> {
    plane: &'a Plane,
    page: Rect,
    /// From level 1 on.
    coarser: Vec<Grid>,
}

impl<'a> Frame<'a> {
    /// `page` is where the frame lies in the plane.
    pub fn new(plane: &'a Plane, page: Rect) -> Self {
        let mut frame = Self { plane, page, coarser: Vec::new() };
        for level in 1..=frame.searched_level() + FURTHER_LEVELS {
            let Size { width, height } = frame.size_of(level);
            if level > frame.searched_level() && width.min(height) < LEAST_SIDE {
                break;
            }
            frame.coarser.push(frame.coarser.last().map_or_else(|| frame.first_level(), Grid::halved));
        }
        frame
    }

    pub(super) fn level_count(&self) -> usize {
        self.coarser.len() + 1
    }

    pub(super) fn searched_level(&self) -> usize {
        (0..).find(|&level| self.size_of(level).area() <= MOST_SEARCHED_AREA).expect("the sizes fall to 0")
    }

    pub(super) fn size_of(&self, level: usize) -> Size {
        Size::new(self.page.width >> level, self.page.height >> level)
    }

    /// Where a level's first value lies.
    pub(super) fn origin_of(&self, level: usize) -> [f64; 2] {
        [self.page.width, self.page.height].map(|length| (f64::from(1 << level) - length as f64) / 2.0)
    }

    pub(super) fn coarsest_values(&self) -> Grid {
        self.values(self.level_count() - 1)
    }

    pub(super) fn half_diagonal(&self) -> f64 {
        self.origin_of(0)[0].hypot(self.origin_of(0)[1])
    }

    pub(super) fn values(&self, level: usize) -> Grid {
        self.cut(level, Window { corner: [0, 0], size: self.size_of(level) })
    }

    pub(super) fn detail(&self, level: usize, window: Window) -> Grid {
        self.around(level, window).detail()
    }

    /// The values that the detail of a window is made from.
    pub(super) fn around(&self, level: usize, window: Window) -> Grid {
        let window = window.grown(DETAIL_MARGIN);
        if level > 0 {
            return self.cut(level, window);
        }
        without_faults(&self.cut(0, window.grown(FAULT_REACH)))
    }

    fn cut(&self, level: usize, Window { corner, size }: Window) -> Grid {
        let whole = self.size_of(level);
        let inside = |start: isize, length: usize, end: usize| {
            start.clamp(0, end as isize) as usize..(start + length as isize).clamp(0, end as isize) as usize
        };
        let columns = inside(corner[0], size.width, whole.width);
        let mut values = vec![f32::NAN; size.area()];
        for y in inside(corner[1], size.height, whole.height).filter(|_| !columns.is_empty()) {
            let start = (y as isize - corner[1]) * size.width as isize + columns.start as isize - corner[0];
            let target = &mut values[start as usize..][..columns.len()];
            match level {
                0 => self.plane.copy_floats(self.page.x + columns.start, self.page.y + y, target),
                _ => target.copy_from_slice(&self.coarser[level - 1].row(y)[columns.clone()]),
            }
        }
        let step = f64::from(1 << level);
        let origin = [0, 1].map(|axis| self.origin_of(level)[axis] + step * corner[axis] as f64);
        Grid { size, values, origin, step }
    }

    /// Every pixel goes through here, so faults are removed in a quicker way, which also blunts small stars.
    fn first_level(&self) -> Grid {
        let size = self.size_of(1);
        let Rect { x, y: top, width, height } = self.page;
        let mut values = Vec::with_capacity(size.area());
        let mut rows = [(); 4].map(|()| vec![0.0; width]);
        let mut cleaned = [(); 2].map(|()| vec![0.0; width]);
        for y in (0..2 * size.height).step_by(2) {
            rows.rotate_left(2);
            for index in if y == 0 { 0..4 } else { 2..4 } {
                // The page is mirrored at its top and bottom.
                let row = (y + index).abs_diff(1);
                self.plane.copy_floats(x, top + if row < height { row } else { height - 2 }, &mut rows[index]);
            }
            for (index, cleaned) in cleaned.iter_mut().enumerate() {
                hold_between_neighbours(&rows[index..index + 3], cleaned);
            }
            extend_with_means(&mut values, &cleaned[0], &cleaned[1]);
        }
        Grid { size, values, origin: self.origin_of(1), step: 2.0 }
    }
}

/// Holds each value of the middle row between those above and below it, and then between those beside it.
fn hold_between_neighbours(rows: &[Vec<f32>], held: &mut [f32]) {
    // Unlike `min` and `max`, these compile to one instruction. A missing value stays missing.
    let hold = |value: f32, first: f32, second: f32| {
        let least = if first < second { first } else { second };
        let most = if first > second { first } else { second };
        let raised = if least > value { least } else { value };
        if most < raised { most } else { raised }
    };
    let inner = held.len().saturating_sub(2);
    let [above, own, below] = [0, 1, 2].map(|row| &rows[row][1..][..inner]);
    let [left, right] = [0, 2].map(|start| &rows[1][start..][..inner]);
    for (x, held) in held[1..][..inner].iter_mut().enumerate() {
        *held = hold(hold(own[x], above[x], below[x]), left[x], right[x]);
    }
    held[0] = held[1];
    held[inner + 1] = held[inner];
}

/// A pixel, row or column that is sharper than optics can make it becomes the mean of its neighbours.
fn without_faults(grid: &Grid) -> Grid {
    let mut total = 0.0;
    let mut count = 0.0;
    for pair in grid.values.as_chunks::<2>().0.iter().filter(|pair| (pair[0] - pair[1]).is_finite()) {
        total += (pair[0] - pair[1]).abs();
        count += 1.0;
    }
    let least_height = LEAST_HEIGHT_OF_A_FAULT * total / count;
    let size = Size::new(grid.size.width - 2 * FAULT_REACH, grid.size.height - 2 * FAULT_REACH);
    let mut values = Vec::with_capacity(size.area());
    for y in 0..size.height {
        let across: [&[f32]; 5] = std::array::from_fn(|tap| &grid.row(y + FAULT_REACH)[tap..][..size.width]);
        let down: [&[f32]; 5] = std::array::from_fn(|tap| &grid.row(y + tap)[FAULT_REACH..][..size.width]);
        let start = values.len();
        values.extend_from_slice(across[2]);
        mend_faults(&mut values[start..], down, least_height);
        mend_faults(&mut values[start..], across, least_height);
    }
    Grid { size, values, origin: grid.place_of(FAULT_REACH, FAULT_REACH), step: grid.step }
}

/// `line` has each pixel in the middle, between its neighbours along one axis.
fn mend_faults(row: &mut [f32], line: [&[f32]; 5], least_height: f32) {
    let [first, before, own, after, last] = line.map(|values| &values[..row.len()]);
    for (x, value) in row.iter_mut().enumerate() {
        let background = 0.5 * (first[x] + last[x]);
        let beside = 0.5 * (before[x] + after[x]);
        let height = own[x] - background;
        let spill = 2.0 * (beside - background) / height;
        // Between two bright pixels, a pixel is no fault for being below them. Without a branch, this runs on vectors.
        let is_fault = (height.abs() > least_height) & (spill < MOST_SPILL_OF_A_FAULT) & (spill > -1.0);
        *value = if is_fault { beside } else { *value };
    }
}
