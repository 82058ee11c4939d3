//! Steps that are a weighted sum down the columns and then along the rows. They share `kernels/separable.cl`.

use super::axis_weights::{AxisWeights, Span};
use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};

pub struct Separable {
    pub columns: AxisWeights,
    pub rows: AxisWeights,
    /// With an amount, the result is `x + amount (x - sum)` and not the sum.
    pub sharpen: Option<f64>,
}

/// How the kernel walks a tile.
struct Layout {
    lanes: usize,
    rows: usize,
    group: [usize; 2],
    /// With this many outputs to an input, the sums along the lines slide. Otherwise they are matrix products.
    sliding_phases: Option<usize>,
    /// How many neighbouring outputs are summed together.
    block: usize,
    blocks_per_group: usize,
    /// The lines are too long for local memory, and go to a buffer.
    spill: bool,
}

impl Separable {
    pub fn new(columns: AxisWeights, rows: AxisWeights) -> Self {
        Self { columns, rows, sharpen: None }
    }

    fn layout(&self, schedule: &Schedule) -> Layout {
        let [lanes, rows] = schedule.pick([4, 8], [16, 6]);
        let group = schedule.group([128, 1]);
        let sliding_phases = schedule.pick(None, self.columns.outputs_per_input().filter(|phases| *phases <= 2));
        let block = if sliding_phases.is_some() { 8 * schedule.register_lanes } else { lanes };

        // What a line holds besides its blocks' own inputs: the taps, and room to align both ends.
        let overlap = self.columns.most_taps() + 2 * lanes;
        let advance = block as f64 * self.columns.inputs_per_output();
        let least = advance.ceil() as usize + overlap;
        // Neighbouring groups both sum the overlap, so a line is several times that.
        let wanted = (4 * least).next_multiple_of(512).max(schedule.pick(512, 8192));
        let room = schedule.local_bytes / (rows * group[1] * size_of::<f32>()) / 64 * 64;
        let spill = 3 * least > 2 * room;
        let length = if spill { wanted } else { wanted.min(room - schedule.pick(0, 32)) };
        let fitting = ((length - overlap) as f64 / advance) as usize;
        // Groups that start on whole cache lines of the target do not share any.
        let blocks_per_group = if fitting >= 32 { fitting / 8 * 8 } else { fitting };
        Layout { lanes, rows, group, sliding_phases, block, blocks_per_group, spill }
    }
}

impl Operation for Separable {
    fn placement(&self, input: Extent) -> Placement {
        let from = Size::new(self.columns.input_length, self.rows.input_length);
        let to = Size::new(self.columns.output_length, self.rows.output_length);
        Placement::stretched(input.with_page_size(from), input.with_page_size(to))
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        let rect = output.rect();
        output.with_rect(Rect::new(self.columns.needs(rect.columns()), self.rows.needs(rect.rows())))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let input = inputs[0].page(page);
        let down = Patch::from_fn(Rect::new(self.columns.needs(output.columns()), output.rows()), |x, y| {
            let (rows, weights) = self.rows.taps(y as usize);
            rows.zip(weights).map(|(row, weight)| weight * input.at(x, row)).sum()
        });
        Patch::from_fn(output, |x, y| {
            let (columns, weights) = self.columns.taps(x as usize);
            let sum = columns.zip(weights).map(|(column, weight)| weight * down.at(column, y)).sum();
            self.sharpen.map_or(sum, |amount| input.at(x, y) + amount * (input.at(x, y) - sum))
        })
    }

    fn accuracy(&self) -> Accuracy {
        let gain = self.columns.gain() * self.rows.gain();
        if gain == 1.0 && self.columns.most_taps() * self.rows.most_taps() == 1 {
            return Accuracy::Exact;
        }
        Accuracy::Rounded { gain: self.sharpen.map_or(gain, |amount| 1.0 + amount * (1.0 + gain)) }
    }

    fn work_per_pixel(&self) -> f64 {
        self.rows.most_taps() as f64 * self.columns.inputs_per_output() + self.columns.most_taps() as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let layout = self.layout(schedule);
        let along = layout.sliding_phases.map_or(kernel_file!("along_matrix.h"), |_| kernel_file!("along_sliding.h"));
        Kernels::new(&[kernel_file!("separable.cl"), along], [layout.lanes, layout.rows], layout.group)
            .define("BLOCK", layout.block)
            .define("ABREAST", schedule.vectors_abreast())
            .define("TAPS_AT_ONCE", schedule.pick(8, 1))
            .define("PHASES", layout.sliding_phases.unwrap_or(0))
            .define("READ_TOGETHER", read_together(schedule))
            .define_if(layout.spill, "SPILL")
            .define_if(self.sharpen.is_some(), "SHARPEN")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let source = tile.source.rect();
        let target = tile.target.rect();
        let layout = self.layout(tile.schedule);
        // The columns' weights come first, where whole vectors of them are aligned.
        let mut weights = Vec::new();
        let columns = match layout.sliding_phases {
            Some(_) => self.columns.sliding_spans(target.columns(), layout.block, source.x, &mut weights),
            None => self.columns.matrix_spans(
                target.columns(),
                layout.block,
                source.x,
                read_together(tile.schedule),
                &mut weights,
            ),
        };
        let rows = self.rows.matrix_spans(target.rows(), layout.rows, source.y, 1, &mut weights);

        let groups = [columns.len().div_ceil(layout.blocks_per_group), tile.groups_down()];
        let length = |run: &[Span]| {
            let [first_start, ..] = run[0];
            let [last_start, last_count, ..] = run[run.len() - 1];
            last_start + last_count - (first_start & -(layout.lanes as i32))
        };
        let longest =
            columns.chunks(layout.blocks_per_group).map(length).max().expect("a tile is never empty") as usize;
        // An odd number of cache lines keeps the lines in different cache sets.
        let line_pitch = longest.next_multiple_of(16) | tile.schedule.pick(0, 16);
        let bytes = line_pitch * layout.rows * layout.group[1] * size_of::<f32>();
        let arguments = [
            tile.table(&rows),
            tile.table(&columns),
            tile.table(&weights),
            if layout.spill { tile.scratch(bytes * groups[0] * groups[1]) } else { Argument::Local { bytes } },
            Argument::int(line_pitch),
            Argument::int(layout.blocks_per_group.min(columns.len())),
            Argument::Float(self.sharpen.unwrap_or_default() as f32),
        ];
        if layout.spill {
            tile.launch_page_by_page("separable", groups, &arguments);
        } else {
            tile.launch("separable", groups, &arguments);
        }
    }
}

fn read_together(schedule: &Schedule) -> usize {
    schedule.pick(4, 1)
}
