use rayon::prelude::*;

use super::launch::kernel_file;
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Operation, Parameter, Parts, Schedule, Step, TileLaunches,
    Value,
};
use crate::error::Error;
use crate::opencl::Argument;
use crate::picture::{Bins, Patch, Placement, Plane, Rect, SampleType, Size, with_sample};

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
    examples: &["tiles=3"],
    bind,
};

struct Clahe {
    size: Size,
    regions: usize,
    region: Size,
    bins: Bins,
    /// A row for each region: the new bin of each bin.
    tables: Plane,
}

fn bind(step: &Step, input: &Input) -> Binding {
    let (pixels, size, regions) = (input.pixels()?, input.size, step.count("tiles"));
    let bins = Bins::new(input.sample_type, input.low_and_high()?);
    // Unless both sides divide evenly, OpenCV pads both, by reflection.
    let padding = usize::from(!(size.width.is_multiple_of(regions) && size.height.is_multiple_of(regions)));
    let region = Size::new(size.width / regions + padding, size.height / regions + padding);
    if u32::try_from(region.area()).is_err() {
        return Err(Error::Failed(format!(
            "clahe's regions of {region} pixels are too large to count; use more tiles."
        ))
        .into());
    }
    let mut tables = Plane::new(Size::new(bins.count, regions * regions), SampleType::U16)?;
    tables.par_rows_mut::<u16>().for_each(|(index, table)| {
        let rect = Rect { x: index % regions * region.width, y: index / regions * region.height, ..region.whole() };
        let mut counts = histogram(pixels, rect, bins);
        if step.number("clip") > 0.0 {
            limit(&mut counts, ((step.number("clip") * rect.area() as f64 / bins.count as f64) as u32).max(1));
        }
        counts.iter_mut().fold(0, |below, count| {
            *count += below;
            *count
        });
        // Adding 2^23 leaves the rounded value in the low bits, which the compiler can do for many at once.
        let scale = (bins.count - 1) as f32 / rect.area() as f32;
        let new_bin = |below: u32| (below as f32 * scale + 8_388_608.0).to_bits() as u16;
        table.iter_mut().zip(counts).for_each(|(entry, below)| *entry = new_bin(below));
    });
    Ok(Parts::of(Clahe { size, regions, region, bins, tables }))
}

fn histogram(plane: &Plane, rect: Rect, bins: Bins) -> Vec<u32> {
    let reflected = |index: usize, length: usize| {
        let period = (2 * length - 2).max(1);
        (index % period).min(period - index % period)
    };
    let (Size { width, height }, mut counts) = (plane.size(), vec![0; bins.count]);
    let (start, end) = (rect.x.min(width), rect.columns().end.min(width));
    with_sample!(plane.sample_type(), T => for y in rect.rows() {
        let row = &plane.samples::<T>()[reflected(y, height) * width..][..width];
        let beyond = (rect.x.max(width)..rect.columns().end).map(|x| &row[reflected(x, width)]);
        let counts = counts.as_mut_slice();
        row[start..end].iter().chain(beyond).for_each(move |&sample| counts[bins.index_of(sample)] += 1);
    });
    counts
}

/// What passes the limit is spread over all bins.
fn limit(counts: &mut [u32], most: u32) {
    let excess = counts.iter().map(|count| count.saturating_sub(most)).sum::<u32>() as usize;
    let (each, rest, length) = (excess / counts.len(), excess % counts.len(), counts.len());
    counts.iter_mut().for_each(|count| *count = most.min(*count) + each as u32);
    counts.iter_mut().step_by(length / rest.max(1)).take(rest).for_each(|count| *count += 1);
}

impl Clahe {
    /// The regions whose middles lie either side of a position, and the share of the second.
    fn between(&self, position: usize, region_length: usize) -> ([usize; 2], f64) {
        let place = position as f64 / region_length as f64 - 0.5;
        ([0.0, 1.0].map(|next| ((place.floor() + next) as usize).min(self.regions - 1)), place - place.floor())
    }
}

impl Operation for Clahe {
    fn placement(&self) -> Placement {
        Placement::unmoved(self.size)
    }

    fn needs(&self, output: Rect) -> Rect {
        output
    }

    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| {
            let ((columns, across), (rows, down)) =
                (self.between(x as usize, self.region.width), self.between(y as usize, self.region.height));
            let (bin, blend) =
                (self.bins.index(inputs[0].at(x, y)), |[a, b]: [f64; 2], share: f64| a + (b - a) * share);
            let along =
                |row: usize| blend(columns.map(|column| self.tables.value(bin, row * self.regions + column)), across);
            f64::from(self.bins.low) + self.bins.step * blend(rows.map(along), down)
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 1.0 }
    }

    fn largest_constant(&self) -> f64 {
        f64::from(self.bins.low).abs() + self.bins.step * self.bins.count as f64
    }

    fn work_per_pixel(&self) -> f64 {
        40.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::windowed(kernel_file!("clahe.cl"), schedule, [16, schedule.pick(8, 32)])
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let (target, Bins { low, per_value, count, step }) = (tile.target.rect, self.bins);
        let padded_width = target.width.next_multiple_of(tile.kernels.lanes);
        let columns = (target.x..target.x + padded_width).map(|x| (self.between(x, self.region.width), count));
        let rows = target.rows().map(|y| (self.between(y, self.region.height), count * self.regions));
        let entry = |((regions, share), stride): (([usize; 2], f64), usize)| {
            (regions.map(|region| (region * stride) as i32), share as f32)
        };
        let (places, shares): (Vec<[i32; 2]>, Vec<f32>) = columns.chain(rows).map(entry).unzip();
        let arguments = [
            tile.shared_table(&self.tables),
            tile.table(&places),
            tile.table(&shares),
            Argument::Int(padded_width as i32),
            Argument::Int(count as i32 - 1),
            Argument::Float4([low, per_value, step as f32, 0.0]),
        ];
        tile.launch_over_blocks("clahe", &arguments);
    }
}
