use std::time::Instant;

use super::clahe_tables::{LEAST_LIMIT, Tables};
use super::kernels::kernel_file;
use super::statistics::{SCOPE, ordinary_range};
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Measured, Operation, Parameter, Parts, Purpose, Schedule,
    ScheduleKind, Step, TileLaunches, Value, Values,
};
use crate::error::Result;
use crate::opencl::Argument;
use crate::picture::{Bins, Padding, PagePosition, Patch, Patches, Rect, Region, SampleType, Size};

pub static CLAHE: Declaration = Declaration {
    name: "clahe",
    title: "Local contrast",
    purpose: Purpose::Brightness,
    help: "Evens out local contrast as OpenCV's CLAHE does, over the image's range, or 0..255 for u8. Integers have \
        a bin for each count, also after another step. Floats have as many as a region can fill, from 256 to 65,536.",
    parameters: &[
        Parameter::new(
            "tiles",
            "How many regions there are along each side.",
            Domain::whole(1.0..=32.0, 1.0..=16.0),
            Value::Number(8.0),
        ),
        Parameter::new(
            "clip",
            "The most that a bin may hold, over the mean. Where that is under one pixel, it holds for groups of bins. \
            0 is no limit.",
            Domain::real(0.0..=65536.0, 1.0..=40.0),
            Value::Number(2.0),
        ),
        SCOPE,
    ],
    examples: &["tiles=1", "tiles=3"],
    bind,
};

/// For one page.
struct Clahe {
    tables: Tables,
}

const LEAST_FLOAT_BINS: f64 = 256.0;
const MOST_FLOAT_BINS: f64 = 65536.0;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    // After a step such as a blur, counts are held as floats.
    let counted_type = if input.sample_type.is_integer() { input.sample_type } else { input.info.sample_type };
    let regions = step.count("tiles");
    let clip = step.number("clip");
    let measured = Measured::by_page(step.scope(), move |statistics, of_page| {
        let page = of_page.page()?;
        let whole = page.size().whole();
        let inside = Padding::find(&*of_page.page_with_missing()?, whole).map_or(whole, |padding| padding.inside);
        let bins = match counted_type {
            SampleType::U8 => Bins::of_counts(counted_type.limits()),
            SampleType::F32 => {
                let region_area = inside.area() as f64 / (regions * regions) as f64;
                let count = if clip > 0.0 { clip * region_area / LEAST_LIMIT } else { MOST_FLOAT_BINS };
                Bins::of_floats(ordinary_range(statistics)?, count.clamp(LEAST_FLOAT_BINS, MOST_FLOAT_BINS) as usize)
            }
            _ => {
                let (low, high) = ordinary_range(statistics)?;
                Bins::of_counts((counted_type.nearest(low), counted_type.nearest(high)))
            }
        };
        Ok(Parts::of(Clahe { tables: Tables::new(page, inside, regions, bins, clip)? }))
    });
    Ok(Binding::new(measured).with_values(Values::Remapped))
}

/// Where a position lies between the middles of two regions.
#[derive(Clone, Copy)]
struct Between {
    regions: [usize; 2],
    /// The second region's.
    share: f64,
}

impl Between {
    fn blend(self, value_in: impl Fn(usize) -> f64) -> f64 {
        let [first, second] = self.regions.map(value_in);
        first + (second - first) * self.share
    }
}

impl Clahe {
    fn across(&self, x: usize) -> Between {
        self.between(x.saturating_sub(self.tables.inside.x), self.tables.region.width)
    }

    fn down(&self, y: usize) -> Between {
        self.between(y.saturating_sub(self.tables.inside.y), self.tables.region.height)
    }

    fn between(&self, position: usize, region_length: usize) -> Between {
        let place = position as f64 / region_length as f64 - 0.5;
        let region = |middle: f64| (middle as usize).min(self.tables.regions - 1);
        Between { regions: [region(place.floor()), region(place.floor() + 1.0)], share: place - place.floor() }
    }

    /// Has the host make the tables that this part of the page needs.
    fn gather(&self, rect: Rect) {
        let columns = self.across(rect.x).regions[0]..self.across(rect.columns().end - 1).regions[1] + 1;
        let rows = self.down(rect.y).regions[0]..self.down(rect.rows().end - 1).regions[1] + 1;
        self.tables.gather(Rect::new(columns, rows));
    }
}

impl Operation for Clahe {
    fn needs(&self, _: usize, output: Region) -> Region {
        output
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        self.gather(output);
        let Tables { regions, bins, .. } = &self.tables;
        let on_host = self.tables.on_host();
        let input = inputs[0].page(page);
        let mut values = Vec::with_capacity(output.area());
        for y in output.rows() {
            for x in output.columns() {
                let bin = usize::from(bins.index(input.at(x as isize, y as isize)));
                let across = self.across(x);
                let along = |row: usize| across.blend(|column| on_host.plane.value(bin, row * regions + column));
                values.push(f64::from(bins.low) + bins.step * self.down(y).blend(along));
            }
        }
        Patch::new(output, values)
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
        let target = tile.target.rect();
        let Tables { regions, region, bins, .. } = self.tables;
        let last_bin = Argument::int(bins.count - 1);
        let levels = Argument::Float4([bins.low, bins.per_value, bins.step as f32, bins.rounder]);
        let tables = if tile.has_whole_page && self.tables.suit_a_device() && tile.schedule.kind == ScheduleKind::Gpu {
            self.tables.launch(tile, last_bin, levels)
        } else {
            let start = Instant::now();
            self.gather(target);
            tile.time_on_host += start.elapsed();
            tile.shared_table(&self.tables.on_host().plane)
        };

        // For each column and then each row: where its two regions' tables start, and the share of the second.
        let padded_width = target.width + tile.kernels.lanes;
        let columns = (target.x..target.x + padded_width).map(|x| (self.across(x), bins.count));
        let rows = target.rows().map(|y| (self.down(y), bins.count * regions));
        let mut places = Vec::new();
        let mut shares = Vec::new();
        for (between, stride) in columns.chain(rows) {
            places.push(between.regions.map(|region| (region * stride) as i32));
            shares.push(between.share as f32);
        }

        let (height, strips) = tile.strips(64);
        let alike = Size::new(region.width.min(target.width), region.height.min(height));
        let joins = tile.schedule.kind == ScheduleKind::Cpu && alike.width >= 64 && alike.area() >= bins.count;
        let arguments = [
            tables,
            tile.table(&places),
            tile.table(&shares),
            Argument::int(padded_width),
            last_bin,
            levels,
            Argument::int(if joins { height } else { 0 }),
            tile.scratch(if joins { strips * bins.count } else { 1 } * size_of::<u64>()),
        ];
        let groups = if joins { [1, strips] } else { tile.groups_over(target.size()) };
        tile.launch_page_by_page("clahe", groups, &arguments);
    }
}
