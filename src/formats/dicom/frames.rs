//! How a DICOM file's frames are stored, and the reading of one's bytes.

use std::fs::File;
use std::ops::Range;

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::Endianness;

use super::codecs::Frame;
use super::data_set::Pixels;
use super::header::Header;
use super::values;
use crate::formats::cause::{Caused, MOST_PAGES, TRUNCATED, too_many_pages};
use crate::formats::raster::{Colour, Number, Raster, swap_bytes};
use crate::picture::Size;
use crate::platform::FileAt;

enum Storage {
    /// Frames follow one another in these bytes.
    Native(Range<u64>, Packing),
    /// Each frame's runs of compressed bytes.
    Fragments(Vec<Vec<Range<u64>>>),
}

/// How uncompressed samples differ from what the raster says.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Plain,
    /// In a big-endian file, samples that are stored as words of another width have those words' order.
    Words,
    /// Single bits from the lowest on, with no padding between rows or frames.
    Bits,
    /// Two pixels share their colour: Y, Y, Cb and Cr.
    SharedColour,
}

pub struct Frames {
    pub raster: Raster,
    pub count: usize,
    pub bits_stored: usize,
    /// How many bits lie below those that are stored.
    low_bits: usize,
    /// Its bits are read as a byte each, and stand for black and white.
    is_bitmap: bool,
    storage: Storage,
}

impl Frames {
    pub fn find(file: &File, header: &Header) -> Caused<Self> {
        let attributes = &header.attributes;
        let count = |tag: Tag, default: usize| {
            Caused::Ok(attributes.number(0, tag, 0)?.map_or(default, |number| number as usize))
        };
        let bits = count(tags::BITS_ALLOCATED, 0)?;
        let frame_count = count(tags::NUMBER_OF_FRAMES, 1)?.max(1);
        let is_native = matches!(header.pixels, Pixels::Native { .. });
        let number = match header.pixels {
            Pixels::Native { are_floats: true, .. } => Number::Float,
            _ if count(tags::PIXEL_REPRESENTATION, 0)? == 1 => Number::Signed,
            _ => Number::Unsigned,
        };
        // The JPEG codecs give RGB whatever was stored.
        let keeps_channels = is_native || header.syntax.uid() == uids::RLE_LOSSLESS;
        let photometric = attributes.text(0, tags::PHOTOMETRIC_INTERPRETATION).unwrap_or("MONOCHROME2");
        let colour = match photometric {
            "MONOCHROME1" | "MONOCHROME2" => Colour::Grey,
            "PALETTE COLOR" => values::palette(attributes, bits)?,
            "YBR_FULL" | "YBR_FULL_422" if keeps_channels => Colour::YCbCr,
            other if other == "RGB" || other.starts_with("YBR") && !keeps_channels => Colour::Rgb,
            other => return Err(format!("Greyscope does not read its kind of colour, {other}").into()),
        };
        let size = Size::new(count(tags::COLUMNS, 0)?, count(tags::ROWS, 0)?);
        let raster = Raster {
            big_endian: header.syntax.endianness() == Endianness::Big,
            colour,
            channels: count(tags::SAMPLES_PER_PIXEL, 1)?,
            planar: is_native && count(tags::PLANAR_CONFIGURATION, 0)? == 1,
            ..Raster::grey(size, number, if bits == 1 { 8 } else { bits })
        };
        raster.check()?;
        let is_bitmap = bits == 1 && header.syntax.uid() != uids::RLE_LOSSLESS && raster.channels == 1;
        if !bits.is_multiple_of(8) && !is_bitmap {
            return Err(format!("Greyscope does not read DICOM with {bits} bits allocated").into());
        } else if frame_count > MOST_PAGES {
            return Err(too_many_pages());
        }
        let bits_stored = count(tags::BITS_STORED, bits)?.clamp(1, bits);
        let high_bit = Some(count(tags::HIGH_BIT, 0)?).filter(|high_bit| keeps_channels && *high_bit < bits);
        let low_bits = high_bit.map_or(0, |high_bit| (high_bit + 1).saturating_sub(bits_stored));
        let storage = match &header.pixels {
            Pixels::Fragments(fragments) => Storage::Fragments(group_fragments(file, fragments, frame_count)?),
            Pixels::Native { bytes, in_words, .. } => {
                let is_short =
                    bytes.end - bytes.start < (raster.total_bytes() as u64).saturating_mul(frame_count as u64);
                let packing = match bits {
                    1 => Packing::Bits,
                    8 if photometric == "YBR_FULL_422" && is_short && raster.channels == 3 => Packing::SharedColour,
                    8 if raster.big_endian && *in_words => Packing::Words,
                    _ => Packing::Plain,
                };
                if (packing.frame_bits(&raster)).saturating_mul(frame_count as u64).div_ceil(8)
                    > bytes.end - bytes.start
                {
                    return Err(TRUNCATED.into());
                }
                Storage::Native(bytes.clone(), packing)
            }
        };
        Ok(Self { raster, count: frame_count, bits_stored, low_bits, is_bitmap, storage })
    }

    /// The number that a sample stores. The bits around it may hold anything.
    pub fn stored_number(&self, sample: f64) -> f64 {
        if self.is_bitmap {
            return if sample == 0.0 { 0.0 } else { 255.0 };
        } else if self.raster.colour != Colour::Grey || self.bits_stored == self.raster.bits {
            return sample;
        }
        let unused = 64 - self.bits_stored;
        match self.raster.number {
            Number::Signed => ((sample as i64) << (unused - self.low_bits) >> unused) as f64,
            Number::Unsigned => ((sample as u64) << (unused - self.low_bits) >> unused) as f64,
            Number::Float => sample,
        }
    }

    /// The frame's bytes, as the raster describes them.
    pub fn read(&self, file: &File, header: &Header, frame: usize) -> Caused<Vec<u8>> {
        let raster = &self.raster;
        raster.stored(|bytes| match &self.storage {
            Storage::Native(all, packing) => {
                packing.read(file, all.start, frame as u64 * packing.frame_bits(raster), bytes)
            }
            Storage::Fragments(frames) => {
                let mut data = Vec::new();
                for fragment in &frames[frame] {
                    let start = data.len();
                    data.resize(start + (fragment.end - fragment.start) as usize, 0);
                    file.read_exact_at(&mut data[start..], fragment.start)?;
                }
                let photometric = header.attributes.text(0, tags::PHOTOMETRIC_INTERPRETATION).unwrap_or_default();
                Frame { syntax: header.syntax, raster, bits_stored: self.bits_stored, photometric, data: &data }
                    .decode(bytes)
            }
        })
    }
}

impl Packing {
    fn frame_bits(self, raster: &Raster) -> u64 {
        let bytes = raster.total_bytes() as u64;
        match self {
            Self::Bits => bytes,
            Self::SharedColour => bytes / 3 * 16,
            Self::Plain | Self::Words => bytes.saturating_mul(8),
        }
    }

    /// The pixel data is at `start`, and the frame so many bits into it.
    fn read(self, file: &File, start: u64, first_bit: u64, bytes: &mut [u8]) -> Caused<()> {
        let offset = start + first_bit / 8;
        let read = |offset: u64, length: usize| {
            let mut packed = vec![0; length];
            file.read_exact_at(&mut packed, offset).map(|()| packed)
        };
        match self {
            Self::Plain => file.read_exact_at(bytes, offset)?,
            Self::Words => {
                let lead = (first_bit / 8 % 2) as usize;
                let mut pairs = read(offset - lead as u64, (lead + bytes.len()).next_multiple_of(2))?;
                swap_bytes(&mut pairs, 2);
                bytes.copy_from_slice(&pairs[lead..][..bytes.len()]);
            }
            Self::Bits => {
                let lead = (first_bit % 8) as usize;
                let packed = read(offset, (lead + bytes.len()).div_ceil(8))?;
                for (bit, pixel) in (lead..).zip(bytes) {
                    *pixel = packed[bit / 8] >> (bit % 8) & 1;
                }
            }
            Self::SharedColour => {
                let packed = read(offset, bytes.len() / 3 * 2)?;
                for (pair, &[first, second, blue, red]) in bytes.as_chunks_mut().0.iter_mut().zip(packed.as_chunks().0)
                {
                    *pair = [first, blue, red, second, blue, red];
                }
            }
        }
        Ok(())
    }
}

/// Only JPEG's kinds split a frame, and each of their frames starts with a marker.
fn group_fragments(file: &File, fragments: &[Range<u64>], frame_count: usize) -> Caused<Vec<Vec<Range<u64>>>> {
    let starts_frame = |fragment: &Range<u64>| {
        let mut marker = [0; 3];
        file.read_exact_at(&mut marker, fragment.start).is_ok() && [b"\xff\xd8\xff", b"\xff\x4f\xff"].contains(&&marker)
    };
    let continues = |next: &Range<u64>| fragments.len() != frame_count && (frame_count == 1 || !starts_frame(next));
    let frames: Vec<Vec<Range<u64>>> = fragments.chunk_by(|_, next| continues(next)).map(Vec::from).collect();
    if frames.len() == frame_count { Ok(frames) } else { Err(TRUNCATED.into()) }
}
