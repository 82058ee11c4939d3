//! How a page is stored, and how it becomes a plane of one of the four sample types.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::{Caused, Page};
use crate::picture::{
    Metadata, Notice, Orientation, Placement, Plane, Sample, SampleType, Size, require_memory, with_sample,
};

const _: () = assert!(cfg!(target_endian = "little"), "planes are read and written as little-endian bytes");

/// Above any hyperspectral camera's. Each band is a page, and reading one decodes them all.
const MOST_CHANNELS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Colour {
    Grey,
    /// Zero is white.
    InvertedGrey,
    Rgb,
    YCbCr,
    Cmyk,
    Palette {
        entries: Vec<[f64; 3]>,
        sample_type: SampleType,
    },
}

/// How a page is stored. Rows are padded to whole bytes, and narrow samples are packed from the high bit.
#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    pub size: Size,
    pub number: Number,
    pub bits: usize,
    pub big_endian: bool,
    pub colour: Colour,
    pub channels: usize,
    /// The channel that holds the grey.
    pub band: usize,
    /// One whole channel follows another.
    pub planar: bool,
    pub has_alpha: bool,
}

impl Raster {
    pub fn grey(size: Size, number: Number, bits: usize) -> Self {
        let (big_endian, planar, has_alpha) = Default::default();
        Self { size, number, bits, big_endian, colour: Colour::Grey, channels: 1, band: 0, planar, has_alpha }
    }

    /// Grey or RGB, with alpha if there are two or four channels.
    pub fn interleaved(size: Size, bits: usize, channels: usize) -> Self {
        let colour = if channels >= 3 { Colour::Rgb } else { Colour::Grey };
        Self { colour, channels, has_alpha: channels.is_multiple_of(2), ..Self::grey(size, Number::Unsigned, bits) }
    }

    pub fn row_bytes(&self) -> usize {
        (self.size.width * if self.planar { 1 } else { self.channels } * self.bits).div_ceil(8)
    }

    pub fn total_bytes(&self) -> usize {
        self.row_bytes().saturating_mul(self.size.height * if self.planar { self.channels } else { 1 })
    }

    /// The smallest type that holds every value of the stored one, or else f32.
    pub fn sample_type(&self) -> SampleType {
        match (&self.colour, self.number, self.bits) {
            (Colour::Palette { sample_type, .. }, ..) => *sample_type,
            (_, Number::Unsigned, ..=8) => SampleType::U8,
            (_, Number::Unsigned, ..=16) => SampleType::U16,
            (_, Number::Signed, ..=16) => SampleType::I16,
            _ => SampleType::F32,
        }
    }

    pub fn check(&self) -> Caused<()> {
        Plane::check_size(self.size)?;
        let colour_channels = match self.colour {
            Colour::Rgb | Colour::YCbCr => 3,
            Colour::Cmyk => 4,
            _ => self.band + 1,
        };
        let bits_are_known = if self.number == Number::Float {
            [16, 32, 64].contains(&self.bits)
        } else {
            (1..=64).contains(&self.bits)
        };
        if bits_are_known && (colour_channels..=MOST_CHANNELS).contains(&self.channels) {
            return Ok(());
        }
        Err(format!("Greyscope does not read pixels of {} samples with {} bits each", self.channels, self.bits).into())
    }

    /// `fill` gets room for the stored bytes. Where they already are samples, that is the plane itself.
    pub fn decode(&self, fill: impl FnOnce(&mut [u8]) -> Caused<()>) -> Caused<Page> {
        self.check()?;
        let sample_type = self.sample_type();
        let is_own_type =
            self.bits == 8 * sample_type.bytes() && (self.number == Number::Float) == (sample_type == SampleType::F32);
        if !(is_own_type && self.channels == 1 && self.colour == Colour::Grey) {
            // 1, 2 and 4 bits stand for black to white; other depths are counts.
            let is_shade = self.number == Number::Unsigned && [1, 2, 4].contains(&self.bits);
            let stretch =
                if is_shade && !matches!(self.colour, Colour::Palette { .. }) { 255.0 / self.most() } else { 1.0 };
            let (bytes, meaning) = (self.stored(fill)?, |value| value * stretch);
            return match self.channels == 1 && 8usize.is_multiple_of(self.bits) && sample_type == SampleType::U8 {
                true => self.convert_by_table(&bytes, meaning),
                false => self.convert(&bytes, sample_type, meaning),
            };
        }
        let mut plane = Plane::new(self.size, sample_type)?;
        fill(plane.bytes_mut())?;
        if self.big_endian {
            swap_bytes(plane.bytes_mut(), sample_type.bytes());
        }
        Ok(Page { plane, metadata: Metadata::default(), notices: Vec::new() })
    }

    pub fn stored(&self, fill: impl FnOnce(&mut [u8]) -> Caused<()>) -> Caused<Vec<u8>> {
        self.check()?;
        let total = self.total_bytes().saturating_add(self.size.area() * self.sample_type().bytes());
        require_memory(total as u64, || format!("An image of {} pixels", self.size))?;
        let mut bytes = vec![0; self.total_bytes()];
        fill(&mut bytes)?;
        Ok(bytes)
    }

    /// Each pixel is `meaning` of its stored grey.
    pub fn convert(&self, bytes: &[u8], sample_type: SampleType, meaning: impl Fn(f64) -> f64 + Sync) -> Caused<Page> {
        let (mut plane, changed) = (Plane::new(self.size, sample_type)?, AtomicBool::new(false));
        with_sample!(sample_type, T => plane.par_rows_mut::<T>().for_each(|(y, row)| {
            let mut row_changed = false;
            for (sample, grey) in row.iter_mut().zip(self.greys(bytes, y)) {
                let value = meaning(grey);
                *sample = T::nearest(value);
                row_changed |= f64::from(*sample) != value && !value.is_nan();
            }
            changed.fetch_or(row_changed, Ordering::Relaxed);
        }));
        Ok(Page { plane, metadata: Metadata::default(), notices: self.notices(sample_type, changed.into_inner()) })
    }

    /// Converts each possible byte once. A fax of a few kilobytes can hold tens of millions of pixels.
    fn convert_by_table(&self, bytes: &[u8], meaning: impl Fn(f64) -> f64 + Sync) -> Caused<Page> {
        let per_byte = 8 / self.bits;
        let every_byte = Self { size: Size::new(per_byte, 256), ..self.clone() };
        let table = every_byte.convert(&Vec::from_iter(0..=u8::MAX), SampleType::U8, meaning)?;
        let (entries, mut plane) = (table.plane.bytes(), Plane::new(self.size, SampleType::U8)?);
        plane.par_rows_mut::<u8>().zip(bytes.par_chunks(self.row_bytes())).for_each(|((_, row), stored)| {
            for (pixels, &byte) in row.chunks_mut(per_byte).zip(stored) {
                pixels.copy_from_slice(&entries[usize::from(byte) * per_byte..][..pixels.len()]);
            }
        });
        Ok(Page { plane, ..table })
    }

    fn notices(&self, sample_type: SampleType, changed: bool) -> Vec<Notice> {
        let is_colour = match &self.colour {
            Colour::Grey | Colour::InvertedGrey => false,
            Colour::Palette { entries, .. } => entries.iter().any(|[red, green, blue]| red != green || green != blue),
            _ => true,
        };
        let rounded = format!(
            "Some values have more digits than {sample_type} holds, and were rounded to the nearest that it does."
        );
        let all = [
            (is_colour, "The colour was converted to grey, as Rec. 709 luma."),
            (self.has_alpha, "The alpha (transparency) channel was dropped."),
            (changed && !is_colour, &rounded),
        ];
        all.iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice.to_string()).collect()
    }
}

/// Reverses each run of `width` bytes.
pub fn swap_bytes(bytes: &mut [u8], width: usize) {
    match width {
        1 => {}
        2 => bytes.as_chunks_mut().0.iter_mut().for_each(|run| *run = u16::from_be_bytes(*run).to_le_bytes()),
        4 => bytes.as_chunks_mut().0.iter_mut().for_each(|run| *run = u32::from_be_bytes(*run).to_le_bytes()),
        _ => bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse),
    }
}

/// The plane's rows as big-endian bytes, from the top.
pub fn big_endian_rows(plane: &Plane) -> impl DoubleEndedIterator<Item = Vec<u8>> {
    let bytes = plane.sample_type().bytes();
    plane.bytes().chunks_exact(plane.size().width * bytes).map(move |row| {
        let mut row = row.to_vec();
        swap_bytes(&mut row, bytes);
        row
    })
}

impl Page {
    /// Turns the page as its file asks. `metadata` describes it as it was stored.
    pub(super) fn upright(self, orientation: Orientation, mut metadata: Metadata) -> Caused<Self> {
        metadata.follow(Placement::turned(self.plane.size().into(), orientation));
        metadata.placements.clear();
        Ok(Self { plane: orientation.apply(self.plane)?, metadata, notices: self.notices })
    }
}
