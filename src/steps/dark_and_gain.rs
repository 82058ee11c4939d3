//! The operation that takes a dark from each page and multiplies it by a gain, and the image that holds those two.

use rayon::prelude::*;

use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches, View};
use crate::error::{Error, Result};
use crate::opencl::Argument;
use crate::picture::{
    Axis, Block, Extent, Info, PagePosition, Patch, Patches, Rect, Region, SampleType, Size, Summary,
};
use crate::source::MemoryImage;

/// Each is f32, with one page for each channel or one for all.
pub struct Masters {
    pub dark: Option<Block>,
    pub flat: Option<Block>,
    pub flat_dark: Option<Block>,
}

impl Masters {
    /// The second input of `DarkAndGain`, and how many pixels of the flat had no light.
    pub fn dark_and_gain(&self, extent: Extent, flat_name: &str) -> Result<(MemoryImage, usize)> {
        let mut block = Block::new(extent.whole(), SampleType::F32)?;
        let area = extent.page_size().area();
        let mut unlit = 0;
        for (channel, pages) in block.plane_mut().samples_mut::<f32>().chunks_exact_mut(2 * area).enumerate() {
            let (darks, gains) = pages.split_at_mut(area);
            match &self.dark {
                Some(dark) => darks.copy_from_slice(channel_of(dark, channel)),
                None => darks.fill(0.0),
            }
            let Some(flat) = &self.flat else {
                gains.fill(1.0);
                continue;
            };
            gains.copy_from_slice(channel_of(flat, channel));
            if let Some(flat_dark) = &self.flat_dark {
                gains.par_iter_mut().zip(channel_of(flat_dark, channel)).for_each(|(light, dark)| *light -= dark);
            }
            unlit += self.turn_into_gains(gains, flat_name)?;
        }
        Ok((MemoryImage::new(Info::new(extent, SampleType::F32), block.plane().clone()), unlit))
    }

    /// Returns how many had no light.
    fn turn_into_gains(&self, lights: &mut [f32], flat_name: &str) -> Result<usize> {
        let mean = Summary::of(lights).mean() as f32;
        let is_lit = |light: f32| light > 0.0 && light.is_finite();
        let unlit = lights.par_iter().filter(|&&light| !is_lit(light)).count();
        if !is_lit(mean) || 2 * unlit > lights.len() {
            let floor = if self.flat_dark.is_some() { "the flat-dark" } else { "0" };
            return Err(Error::Failed(format!(
                "calibrate cannot use {flat_name} as the flat: most of it is not above {floor}; give frames of an even light."
            )));
        }
        lights.par_iter_mut().for_each(|light| *light = if is_lit(*light) { mean / *light } else { f32::NAN });
        Ok(unlit)
    }
}

fn channel_of(master: &Block, channel: usize) -> &[f32] {
    let last = master.region().page_count() - 1;
    bytemuck::cast_slice(master.bytes_of(master.region().page(channel.min(last))))
}

/// Its second input has two slices: the dark, and the gain.
pub struct DarkAndGain {
    /// Of the second input. A single one serves all of the first's.
    pub channels: usize,
}

impl DarkAndGain {
    /// Of the second input.
    pub fn extent(size: Size, channels: usize) -> Extent {
        Extent::of_page(size).with(Axis::Z, 2).with(Axis::C, channels)
    }
}

impl Operation for DarkAndGain {
    fn needs(&self, input: usize, output: Region) -> Region {
        if input == 0 {
            return output;
        }
        let channels = if self.channels == 1 { 0..1 } else { output.along(Axis::C) };
        output.with(Axis::T, 0..1).with(Axis::C, channels).with(Axis::Z, 0..2)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let both = self.needs(1, Region::in_page(page, output));
        let [dark, gain] = [0, 1].map(|index| inputs[1].page(both.page(index)));
        Patch::from_fn(output, |x, y| {
            let result = (inputs[0].page(page).at(x, y) - dark.at(x, y)) * gain.at(x, y);
            if (result as f32).is_finite() { result } else { f64::NAN }
        })
    }

    fn accuracy(&self) -> Accuracy {
        // Where a product passes what was read, it is judged by its own size.
        Accuracy::Rounded { gain: 2.0 }
    }

    fn work_per_pixel(&self) -> f64 {
        6.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::new(&[kernel_file!("calibrate.cl")], schedule.pick([4, 1], [16, 1]), schedule.group([128, 2]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let second = tile.second.expect("it has two inputs");
        // The kernel sees the dark with the target's pages.
        let stride = |axis: Axis| match axis {
            Axis::T | Axis::Z => 0,
            Axis::C if self.channels == 1 => 0,
            _ => second.stride(axis),
        };
        tile.second = Some(View { region: tile.target.region, strides: Axis::ALL.map(stride), ..second });
        tile.launch_over_blocks("calibrate", &[Argument::Int(second.stride(Axis::Z) as i32)]);
    }
}
