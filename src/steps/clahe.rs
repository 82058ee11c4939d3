use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use super::clahe_tables::Tables;
use super::launch::kernel_file;
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Operation, Parameter, Parts, Schedule, Step, TileLaunches,
    Value, Walk,
};
use crate::opencl::Argument;
use crate::picture::{Bins, Patch, Placement, Plane, Rect, SampleType, Size};

pub static CLAHE: Declaration = Declaration {
    name: "clahe",
    help: "Evens out local contrast as OpenCV's CLAHE does, over low..high, with a bin per count or 65,536 for floats.",
    parameters: &[
        Parameter {
            name: "tiles",
            help: "How many regions there are along each side.",
            domain: Domain::whole(1.0..=32.0, 1.0..=16.0),
            default: Value::Number(8.0),
        },
        Parameter {
            name: "clip",
            help: "The most that a bin may hold, over the mean. 0 is no limit.",
            domain: Domain::real(0.0..=65536.0, 1.0..=40.0),
            default: Value::Number(2.0),
        },
    ],
    examples: &["tiles=1", "tiles=3"],
    bind,
};

struct Clahe {
    size: Size,
    tables: Tables,
}

fn bind(step: &Step, input: &Input) -> Binding {
    // `gather` is given the pass's input, so this step must start a pass even where low and high are known.
    input.pixels()?;
    let bins = Bins::new(input.sample_type, input.low_and_high()?);
    let tables = Tables::new(input.size, step.count("tiles"), bins, step.number("clip"))?;
    Ok(Parts::of(Clahe { size: input.size, tables }))
}

impl Clahe {
    /// The regions whose middles lie either side of a position, and the share of the second.
    fn between(&self, position: usize, region_length: usize) -> ([usize; 2], f64) {
        let place = position as f64 / region_length as f64 - 0.5;
        ([0.0, 1.0].map(|next| ((place.floor() + next) as usize).min(self.tables.regions - 1)), place - place.floor())
    }

    fn regions_around(&self, positions: Range<usize>, region_length: usize) -> RangeInclusive<usize> {
        self.between(positions.start, region_length).0[0]..=self.between(positions.end - 1, region_length).0[1]
    }
}

impl Operation for Clahe {
    fn placement(&self) -> Placement {
        Placement::unmoved(self.size.into())
    }

    fn needs(&self, output: Rect) -> Rect {
        output
    }

    fn gather(&self, input: &Plane, outputs: &[Rect]) -> Duration {
        let (start, Size { width, height }) = (Instant::now(), self.tables.region);
        let around =
            |rect: &Rect| (self.regions_around(rect.columns(), width), self.regions_around(rect.rows(), height));
        let wanted: Vec<_> = outputs.iter().map(around).collect();
        self.tables.gather(input, |column, row| {
            wanted.iter().any(|(columns, rows)| columns.contains(&column) && rows.contains(&row))
        });
        start.elapsed()
    }

    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch {
        let (Tables { regions, region, bins, .. }, tables) = (&self.tables, &self.tables.on_host().plane);
        Patch::from_fn(output, |x, y| {
            let ((columns, across), (rows, down)) =
                (self.between(x as usize, region.width), self.between(y as usize, region.height));
            let (bin, blend) = (bins.index(inputs[0].at(x, y)), |[a, b]: [f64; 2], share: f64| a + (b - a) * share);
            let along = |row| blend(columns.map(|column| tables.value(bin.into(), row * regions + column)), across);
            f64::from(bins.low) + bins.step * blend(rows.map(along), down)
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.0 }
    }

    fn largest_constant(&self) -> f64 {
        let Bins { low, step, count, .. } = self.tables.bins;
        f64::from(low).abs() + step * count as f64
    }

    fn work_per_pixel(&self) -> f64 {
        40.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("window.h"), kernel_file!("clahe.cl"), kernel_file!("clahe_tables.cl")];
        Kernels::new(schedule.pick(&files, &files[..2]), schedule.pick([4, 8], [16, 32]), schedule.group([32, 8]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let (target, &Tables { regions, region, bins, .. }) = (tile.target.rect, &self.tables);
        let levels =
            [Argument::Int(bins.count as i32 - 1), Argument::Float4([bins.low, bins.per_value, bins.step as f32, 0.0])];
        let tables = match tile.gathers {
            true => self.tables.launch(tile, levels),
            false => tile.shared_table(&self.tables.on_host().plane),
        };

        let padded_width = target.width + tile.kernels.lanes;
        let columns = (target.x..target.x + padded_width).map(|x| (self.between(x, region.width), bins.count));
        let rows = target.rows().map(|y| (self.between(y, region.height), bins.count * regions));
        let entry = |((regions, share), stride): (([usize; 2], f64), usize)| {
            (regions.map(|region| (region * stride) as i32), share as f32)
        };
        let (places, shares): (Vec<[i32; 2]>, Vec<f32>) = columns.chain(rows).map(entry).unzip();

        let (height, strips) = tile.strips(64);
        let alike = Size::new(region.width.min(target.width), region.height.min(height));
        let joins = tile.schedule.walk == Walk::Cpu && alike.width >= 64 && alike.area() >= bins.count;
        let arguments = [
            tables,
            tile.table(&places),
            tile.table(&shares),
            Argument::Int(padded_width as i32),
            levels[0],
            levels[1],
            Argument::Int(if joins { height as i32 } else { 0 }),
            tile.scratch(if joins { strips * bins.count } else { 1 } * size_of::<u64>()),
        ];
        tile.launch("clahe", if joins { [1, strips] } else { tile.groups_over(target.size()) }, &arguments);
    }
}
