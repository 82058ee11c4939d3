//! The Rust side of `kernels/tile.h`: an operation's launches on one tile.

use std::time::Duration;

use super::{Kernels, Schedule, View};
use crate::opencl::{Argument, Buffer, Launch, Plan};
use crate::picture::{Axis, Extent, PagePosition, Plane, Size};

/// Every tile starts at a multiple of this column, so that a GPU's vectors are aligned in source and target alike.
pub const COLUMN_ALIGNMENT: usize = 16;
/// Between a network's layers a GPU's vector is enough, and the overlap of tiles grows by this much with each.
pub const FEATURE_ALIGNMENT: usize = 4;
/// Every tile starts at a multiple of this row, so that a doubled row is never cut.
pub const ROW_ALIGNMENT: usize = 2;

pub(super) const TALLY_SLOTS: usize = 64;
pub(super) const TALLY_SLOT_LENGTH: usize = 8;
pub const TALLY_BYTES: usize = TALLY_SLOTS * TALLY_SLOT_LENGTH * size_of::<u32>();

/// What the kernels of a tile counted.
#[derive(Default)]
pub struct Tally {
    pub groups: u64,
    pub clipped: u64,
}

impl Tally {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let counts: Vec<u32> = bytes.chunks_exact(size_of::<u32>()).map(bytemuck::pod_read_unaligned).collect();
        let mut tally = Self::default();
        for slot in counts.chunks_exact(TALLY_SLOT_LENGTH) {
            tally.groups += u64::from(slot[0]);
            tally.clipped += u64::from(slot[1]);
        }
        tally
    }
}

/// Adds one operation's launches to a tile's plan.
pub struct TileLaunches<'a> {
    pub plan: &'a mut Plan,
    pub schedule: &'a Schedule,
    pub kernels: &'a Kernels,
    pub program_key: &'a str,
    pub source: View,
    /// It is cut to what the target needs of it.
    pub second: Option<View>,
    pub target: View,
    /// The buffer in which the kernels count.
    pub tally: usize,
    /// The plan's working memory, which each operation takes over from the one before.
    pub scratch_buffers: &'a mut Vec<usize>,
    /// How many of those this operation has taken.
    pub scratch_in_use: usize,
    /// Whether the source is a whole page of the real input. In a known-answer test, it is noise.
    pub has_whole_page: bool,
    /// What the operation has spent on statistics on the host.
    pub time_on_host: Duration,
}

impl TileLaunches<'_> {
    /// In one launch. NVIDIA's driver takes fewer than 65,536 groups along the third dimension.
    pub(super) const MOST_PAGES: usize = 1 << 15;

    /// Kernels only read it, so launches that need the same values share one.
    pub(super) fn table<T: bytemuck::Pod>(&mut self, values: &[T]) -> Argument {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        for (index, buffer) in self.plan.buffers.iter().enumerate() {
            if index != self.tally && matches!(buffer, Buffer::Table(known) if known == bytes) {
                return Argument::Buffer(index);
            }
        }
        Argument::Buffer(self.plan.add_buffer(Buffer::Table(bytes.into())))
    }

    /// For a table that is too large to send with every tile.
    pub(super) fn shared_table(&mut self, table: &Plane) -> Argument {
        let buffer = Buffer::InPlace { memory: table.handle(), bytes: 0..table.bytes().len(), written: false };
        Argument::Buffer(self.plan.add_buffer(buffer))
    }

    /// It serves one page at a time, so a kernel that has any is launched with `launch_page_by_page`.
    pub(super) fn scratch(&mut self, bytes: usize) -> Argument {
        if self.scratch_in_use == self.scratch_buffers.len() {
            self.scratch_buffers.push(self.plan.add_buffer(Buffer::Scratch { bytes }));
        }
        let index = self.scratch_buffers[self.scratch_in_use];
        self.scratch_in_use += 1;
        self.plan.buffers[index] = Buffer::Scratch { bytes: bytes.max(self.plan.buffers[index].bytes()) };
        Argument::Buffer(index)
    }

    /// How many groups it takes to cover the target's rows.
    pub(super) fn groups_down(&self) -> usize {
        self.groups_over(self.target.rect().size())[1]
    }

    pub(super) fn groups_over(&self, size: Size) -> [usize; 2] {
        let Kernels { lanes, rows, group, .. } = self.kernels;
        [self.schedule.pick(size.width.div_ceil(lanes * group[0]), 1), size.height.div_ceil(rows * group[1])]
    }

    /// The height and number of strips that keep a CPU's cores busy, for a kernel that has work to do at each one's start.
    pub(super) fn strips(&self, least_height: usize) -> (usize, usize) {
        let rows = self.target.rect().height;
        let height = rows.div_ceil(4 * self.schedule.units).max(least_height);
        (height, rows.div_ceil(height))
    }

    /// For a kernel that walks with `FOR_EACH_BLOCK`.
    pub(super) fn launch_over_blocks(&mut self, kernel: &str, arguments: &[Argument]) {
        self.launch(kernel, self.groups_over(self.target.rect().size()), arguments);
    }

    /// Gives each page of the target so many groups. `arguments` follow the `TILE_PARAMETERS`.
    pub(super) fn launch(&mut self, kernel: &str, groups: [usize; 2], arguments: &[Argument]) {
        self.launch_in_runs(self.target.region.longest_page_axis(), Self::MOST_PAGES, kernel, groups, arguments);
    }

    pub(super) fn launch_page_by_page(&mut self, kernel: &str, groups: [usize; 2], arguments: &[Argument]) {
        self.launch_in_runs(Axis::Z, 1, kernel, groups, arguments);
    }

    /// For a kernel that walks with `FOR_EACH_BLOCK`, and whose third dimension must go along this axis.
    pub(super) fn launch_along(&mut self, axis: Axis, kernel: &str, arguments: &[Argument]) {
        self.launch_in_runs(axis, Self::MOST_PAGES, kernel, self.groups_over(self.target.rect().size()), arguments);
    }

    /// For a kernel that reads several pages for each of the target's. `pages_for` gives the same number for each.
    pub(super) fn launch_with_page_table(
        &mut self,
        kernel: &str,
        [across, down]: [usize; 2],
        pages_for: impl Fn(PagePosition) -> Vec<PagePosition>,
        arguments: &[Argument],
    ) {
        let targets: Vec<PagePosition> = self.target.region.pages().collect();
        for run in targets.chunks(Self::MOST_PAGES) {
            let mut table = Vec::new();
            for &target in run {
                table.extend(
                    pages_for(target).into_iter().map(|page| (self.source.offset_of(page) - self.source.offset) as i32),
                );
                table.push((self.target.offset_of(target) - self.target.offset) as i32);
            }
            let mut all = self.tile_arguments(self.source, self.target, [0, 0]);
            all.extend([self.table(&table), Argument::int(table.len() / run.len() - 1)]);
            all.extend(arguments);
            self.push(kernel, [across, down, run.len()], all);
        }
    }

    /// One launch takes a run of pages along the axis, which are evenly spaced in every image.
    fn launch_in_runs(
        &mut self,
        axis: Axis,
        most_pages: usize,
        kernel: &str,
        [across, down]: [usize; 2],
        arguments: &[Argument],
    ) {
        let run_extent = Extent::of_page(self.target.rect().size()).with(axis, most_pages);
        for run in self.target.region.parts(run_extent) {
            let at_run = |view: View| view.cut_to(run.with_rect(view.rect()));
            let page_strides = [self.source, self.target].map(|view| view.stride(axis) as i32);
            let mut all = self.tile_arguments(at_run(self.source), at_run(self.target), page_strides);
            all.extend(arguments);
            if let Some(second) = self.second {
                all.extend(at_run(second).arguments());
                all.push(Argument::Int(second.stride(axis) as i32));
            }
            self.push(kernel, [across, down, run.page_count()], all);
        }
    }

    /// What `kernels/tile.h` calls the `TILE_PARAMETERS`.
    fn tile_arguments(&self, source: View, target: View, page_strides: [i32; 2]) -> Vec<Argument> {
        let shift = |to: usize, from: usize| (to / self.kernels.scale) as i32 - from as i32;
        let mut arguments = [source.arguments(), target.arguments()].concat();
        arguments.extend([
            Argument::Int2([shift(target.rect().x, source.rect().x), shift(target.rect().y, source.rect().y)]),
            Argument::Int2(page_strides),
            Argument::Buffer(self.tally),
        ]);
        arguments
    }

    /// For a kernel that does not take the `TILE_PARAMETERS`.
    pub(super) fn push(&mut self, kernel: &str, groups: [usize; 3], arguments: Vec<Argument>) {
        self.plan.launches.push(Launch {
            program: self.program_key.into(),
            kernel: kernel.into(),
            arguments,
            groups,
            group_size: Some(self.kernels.group),
        });
    }
}

/// Kernels count with an `int`. The limits on a tile keep every count within one.
impl Argument {
    pub(super) fn int(count: usize) -> Self {
        Self::Int(count as i32)
    }

    pub(super) fn int4(counts: [usize; 4]) -> Self {
        Self::Int4(counts.map(|count| count as i32))
    }
}
