//! How a page is stored, and how it becomes samples of one of the four types.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::FileNotice;
use super::cause::Caused;
use crate::picture::{
    Info, Metadata, Orientation, Placement, Plane, Sample, SampleType, Size, require_memory, with_sample,
};

const _: () = assert!(cfg!(target_endian = "little"), "planes are read and written as little-endian bytes");

/// Above any hyperspectral camera's. Each band is a page, and reading one decodes them all.
const MOST_CHANNELS: usize = 1024;

/// Whether the samples that were read are the file's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fidelity {
    Exact,
    Rounded,
}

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
    Bgr,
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
        let colour = Colour::Grey;
        Self { size, number, bits, big_endian: false, colour, channels: 1, band: 0, planar: false, has_alpha: false }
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
            Colour::Rgb | Colour::Bgr | Colour::YCbCr => 3,
            Colour::Cmyk => 4,
            _ => self.band + 1,
        };
        let bits_are_known = if self.number == Number::Float {
            [16, 24, 32, 64].contains(&self.bits)
        } else {
            (1..=64).contains(&self.bits)
        };
        if bits_are_known && (colour_channels..=MOST_CHANNELS).contains(&self.channels) {
            return Ok(());
        }
        Err(format!("Greyscope does not read pixels of {} samples with {} bits each", self.channels, self.bits).into())
    }

    /// The same, for only so many of its rows.
    pub fn with_height(&self, height: usize) -> Self {
        Self { size: Size::new(self.size.width, height), ..self.clone() }
    }

    /// Whether the stored bytes already are samples, apart from their byte order.
    pub fn holds_samples(&self) -> bool {
        self.channels == 1 && self.has_plain_greys()
    }

    fn has_plain_greys(&self) -> bool {
        let sample_type = self.sample_type();
        let is_own_type =
            self.bits == 8 * sample_type.bytes() && (self.number == Number::Float) == (sample_type == SampleType::F32);
        is_own_type && self.colour == Colour::Grey
    }

    /// Describes the page once it is turned as its file asks. `metadata` describes it as it was stored.
    pub fn upright_info(&self, orientation: Orientation, metadata: Metadata) -> Caused<Info> {
        self.check()?;
        let mut info = Info { extent: self.size.into(), sample_type: self.sample_type(), metadata };
        info.follow(Placement::turned(info.extent, orientation));
        info.metadata.placements.clear();
        Ok(info)
    }

    /// `fill` gets room for the stored bytes. Where they already are samples, that is `target` itself.
    pub fn decode(&self, target: &mut [u8], fill: impl FnOnce(&mut [u8]) -> Caused<()>) -> Caused<Fidelity> {
        let sample_type = self.sample_type();
        if self.holds_samples() || self.has_plain_greys() && !self.planar {
            if self.channels == 1 {
                fill(target)?;
            } else {
                self.pick_band(&self.stored(fill)?, target);
            }
            if self.big_endian {
                swap_bytes(target, sample_type.bytes());
            }
            return Ok(Fidelity::Exact);
        }
        // 1, 2 and 4 bits stand for black to white; other depths are counts.
        let is_shade = self.number == Number::Unsigned && [1, 2, 4].contains(&self.bits);
        let is_palette = matches!(self.colour, Colour::Palette { .. });
        let stretch = if is_shade && !is_palette { 255.0 / self.most() } else { 1.0 };
        let bytes = self.stored(fill)?;
        if self.channels == 1 && 8usize.is_multiple_of(self.bits) && sample_type == SampleType::U8 {
            return Ok(self.convert_by_table(&bytes, target, |value| value * stretch));
        }
        Ok(self.convert(&bytes, target, sample_type, |value| value * stretch))
    }

    /// From pixels that have their channels side by side.
    fn pick_band(&self, bytes: &[u8], target: &mut [u8]) {
        with_sample!(self.sample_type(), T => {
            let pixels = bytes.as_chunks::<{ size_of::<T>() }>().0.chunks_exact(self.channels);
            for (sample, pixel) in target.as_chunks_mut().0.iter_mut().zip(pixels) {
                *sample = pixel[self.band];
            }
        });
    }

    pub fn stored(&self, fill: impl FnOnce(&mut [u8]) -> Caused<()>) -> Caused<Vec<u8>> {
        let total = self.total_bytes().saturating_add(self.size.area() * self.sample_type().bytes());
        require_memory(total as u64, || format!("An image of {} pixels", self.size))?;
        let mut bytes = vec![0; self.total_bytes()];
        fill(&mut bytes)?;
        Ok(bytes)
    }

    /// Each pixel of `target` becomes `meaning` of its stored grey.
    pub fn convert(
        &self,
        bytes: &[u8],
        target: &mut [u8],
        sample_type: SampleType,
        meaning: impl Fn(f64) -> f64 + Sync,
    ) -> Fidelity {
        let changed = AtomicBool::new(false);
        with_sample!(sample_type, T => {
            let rows = bytemuck::cast_slice_mut::<u8, T>(target).par_chunks_exact_mut(self.size.width);
            rows.enumerate().for_each(|(y, row)| {
                let mut row_changed = false;
                for (sample, grey) in row.iter_mut().zip(self.greys(bytes, y)) {
                    let value = meaning(grey);
                    *sample = T::nearest(value);
                    row_changed |= f64::from(*sample) != value && !value.is_nan();
                }
                changed.fetch_or(row_changed, Ordering::Relaxed);
            });
        });
        // The notice of the conversion to luma covers its rounding.
        if changed.into_inner() && !self.is_colour() { Fidelity::Rounded } else { Fidelity::Exact }
    }

    /// Converts each possible byte once. A fax of a few kilobytes can hold tens of millions of pixels.
    fn convert_by_table(&self, bytes: &[u8], target: &mut [u8], meaning: impl Fn(f64) -> f64 + Sync) -> Fidelity {
        let per_byte = 8 / self.bits;
        let every_byte = Self { size: Size::new(per_byte, 256), ..self.clone() };
        let mut entries = vec![0; 256 * per_byte];
        let fidelity = every_byte.convert(&Vec::from_iter(0..=u8::MAX), &mut entries, SampleType::U8, meaning);
        let rows = target.par_chunks_exact_mut(self.size.width);
        rows.zip(bytes.par_chunks(self.row_bytes())).for_each(|(row, stored)| {
            for (pixels, &byte) in row.chunks_mut(per_byte).zip(stored) {
                pixels.copy_from_slice(&entries[usize::from(byte) * per_byte..][..pixels.len()]);
            }
        });
        fidelity
    }

    fn is_colour(&self) -> bool {
        match &self.colour {
            Colour::Grey | Colour::InvertedGrey => false,
            Colour::Palette { entries, .. } => entries.iter().any(|[red, green, blue]| red != green || green != blue),
            _ => true,
        }
    }

    /// What reading it will change.
    pub fn notices(&self) -> Vec<FileNotice> {
        let mut notices = Vec::new();
        if self.is_colour() {
            notices.push(FileNotice::ColourBecameLuma);
        }
        if self.has_alpha {
            notices.push(FileNotice::AlphaDropped);
        }
        notices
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

/// Turns the page that `decode` gives as its file asks. `size` is that of the page as it is stored.
pub fn decode_upright(
    size: Size,
    orientation: Orientation,
    sample_type: SampleType,
    target: &mut [u8],
    decode: impl FnOnce(&mut [u8]) -> Caused<Fidelity>,
) -> Caused<Fidelity> {
    if orientation == Orientation::default() {
        return decode(target);
    }
    let mut stored = Plane::new(size, sample_type)?;
    let fidelity = decode(stored.bytes_mut())?;
    target.copy_from_slice(orientation.apply(stored)?.bytes());
    Ok(fidelity)
}

pub fn reverse_rows(bytes: &mut [u8], row_bytes: usize) {
    let mut rows = bytes.chunks_exact_mut(row_bytes);
    while let (Some(first), Some(last)) = (rows.next(), rows.next_back()) {
        first.swap_with_slice(last);
    }
}
