use super::kernels::kernel_file;
use super::median_across_pages::MedianAcrossPages;
use super::neighbourhood::Neighbourhood;
use super::page_axes::{Lengths, t_of_filter, z_of_filter};
use super::window::{WindowFilter, square};
use super::{
    Accuracy, Declaration, Domain, Kernels, Parameter, Parts, Purpose, Schedule, TileLaunches, median_networks,
};
use crate::opencl::Argument;
use crate::picture::SampleType;

pub static MEDIAN: Declaration = Declaration {
    name: "median",
    title: "Median",
    purpose: Purpose::Noise,
    help: "Removes specks and keeps edges: the median of a square, or with z or t, of a box.",
    parameters: &[
        Parameter::radius_or_zero(50.0, 10.0),
        z_of_filter(RADIUS_ALONG_PAGES),
        t_of_filter(RADIUS_ALONG_PAGES),
    ],
    examples: &[
        "radius=1",
        "radius=2",
        "radius=3",
        "radius=5",
        "radius=11",
        "radius=1,z=1",
        "radius=0,t=2",
        "radius=2,z=1,t=1",
    ],
    bind: |step, input| {
        let lengths = Lengths::of_radius(step, input)?;
        let parts = match lengths.along_pages.is_empty() {
            true => Parts::of(Median { radius: step.count("radius") }.over(input.size)),
            false => Parts::of(MedianAcrossPages(Neighbourhood::new(input.info.extent, &lengths)?)),
        };
        Ok(lengths.bind(parts))
    },
};

const RADIUS_ALONG_PAGES: Domain = Domain::whole(0.0..=500.0, 0.0..=5.0);

pub const RADIUS: Parameter = Parameter::radius(1.0, 50.0, 10.0);

/// Each has scratch memory of its own, so there are only enough to keep the device busy.
const GROUPS_PER_UNIT: usize = 8;
/// How many words the kernel's `count_run` takes.
const RUN: usize = 7;

pub struct Median {
    pub radius: usize,
}

impl Median {
    /// For `kernels/median_ranks.cl`.
    fn launch_over_squares(&self, tile: &mut TileLaunches) {
        let target = tile.target.rect();
        let lanes = tile.kernels.lanes;
        // A larger square shares more of its sorting, and has more bits to count.
        let side = 32 + 16 * [12, 36].iter().filter(|&&radius| self.radius >= radius).count();
        let width = side.min(target.width.next_multiple_of(lanes));
        let height = side.min(target.height);
        let columns = width + 2 * self.radius;
        let rows = height + 2 * self.radius;
        let rows_start = columns.next_multiple_of(lanes);
        let pitch = rows_start + rows.next_multiple_of(lanes);
        let squares = target.width.div_ceil(width) * target.height.div_ceil(height);
        let groups = squares.div_ceil(squares.div_ceil(GROUPS_PER_UNIT * tile.schedule.units));
        let entry_bytes = if tile.source.sample_type.is_integer() { size_of::<u32>() } else { size_of::<u64>() };
        let arguments = [
            Argument::int(self.radius),
            Argument::int4([width, height, rows_start, pitch]),
            tile.scratch(groups * 2 * columns * rows * entry_bytes),
            tile.scratch(groups * (columns * rows).div_ceil(64).next_multiple_of(RUN) * pitch * size_of::<u64>()),
        ];
        tile.launch_page_by_page("median", [groups, 1], &arguments);
    }
}

impl WindowFilter for Median {
    fn reach(&self) -> usize {
        self.radius
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        let mut window = Vec::with_capacity((2 * self.radius + 1).pow(2));
        window.extend(square(self.radius).map(|(dx, dy)| at(dx, dy)));
        let middle = window.len() / 2;
        *window.select_nth_unstable_by(middle, f64::total_cmp).1
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        3.0 * (2 * self.radius + 1).pow(2) as f64
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        if self.radius <= median_networks::largest_radius(schedule) {
            return median_networks::kernels(self.radius, schedule, input);
        }
        let group = schedule.group([128, 1]);
        Kernels::new(&[kernel_file!("median_ranks.cl")], [schedule.pick(2, schedule.register_lanes), 1], group)
            .define("RUN", RUN)
            .define("DIGIT_BITS", schedule.pick(4, 8))
            .define("ITEMS_ALONG", if group[0].is_multiple_of(8) { 8 } else { 1 })
    }

    fn launch(&self, tile: &mut TileLaunches) {
        if self.radius <= median_networks::largest_radius(tile.schedule) {
            tile.launch_over_blocks("median", &[])
        } else {
            self.launch_over_squares(tile)
        }
    }
}
