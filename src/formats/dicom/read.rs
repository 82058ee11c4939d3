//! Every frame is a page, with the rescale applied.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::Endianness;

use super::codecs::Frame;
use super::geometry;
use super::header::{Header, Pixels};
use crate::formats::cause::{Caused, MOST_PAGES, TRUNCATED, too_many_pages};
use crate::formats::raster::{Colour, Fidelity, Number, Raster, swap_bytes};
use crate::formats::{Band, Contents, FileNotice, Reader};
use crate::picture::{Info, Plane, SampleType, Size, Summary};
use crate::platform::FileAt;

struct DicomReader {
    header: Header,
    raster: Raster,
    bits_stored: usize,
    /// Each frame's runs of bytes.
    frames: Vec<Vec<Range<u64>>>,
    /// The frame that each page is.
    page_frames: Vec<usize>,
    sample_type: SampleType,
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let (header, unpacked) = Header::read(file)?;
    let file = unpacked.as_ref().unwrap_or(file);
    let mut reader = DicomReader::new(header, file)?;
    reader.sample_type = reader.choose_sample_type(file)?;
    let header = &reader.header;

    let mut notices = reader.raster.notices();
    if header.has_modality_table {
        let what = "the file's modality lookup table".into();
        notices.push(FileNotice::NotUnderstood { what, outcome: "the values are those stored" });
    }
    let mut info = Info::new(reader.raster.size.into(), reader.sample_type);
    let number = |tag: Tag| header.number(0, tag, 0).ok().flatten();
    let window = number(tags::WINDOW_CENTER).zip(number(tags::WINDOW_WIDTH).filter(|width| *width > 0.0));
    info.metadata.window = window.map(|(centre, width)| (centre - width / 2.0, centre + width / 2.0));
    info.metadata.shown_inverted = header.text(0, tags::PHOTOMETRIC_INTERPRETATION) == Some("MONOCHROME1");
    info.metadata.note_unkept("the DICOM header, with its patient details");
    let place = Some(geometry::place(header, 0));
    reader.page_frames = geometry::arrange(header, reader.frames.len(), &mut info, &mut notices);
    Ok(Contents { unpacked, place, ..Contents::new(vec![info], notices, reader) })
}

impl DicomReader {
    fn new(header: Header, file: &File) -> Caused<Self> {
        let count =
            |tag: Tag, default: usize| Caused::Ok(header.number(0, tag, 0)?.map_or(default, |number| number as usize));
        let (bits, frame_count) = (count(tags::BITS_ALLOCATED, 0)?, count(tags::NUMBER_OF_FRAMES, 1)?.max(1));
        let is_native = matches!(header.pixels, Pixels::Native { .. });
        let number = match header.pixels {
            Pixels::Native { are_floats: true, .. } => Number::Float,
            _ if count(tags::PIXEL_REPRESENTATION, 0)? == 1 => Number::Signed,
            _ => Number::Unsigned,
        };
        // The JPEG codecs give RGB whatever was stored.
        let keeps_channels = is_native || header.syntax.uid() == uids::RLE_LOSSLESS;
        let colour = match header.text(0, tags::PHOTOMETRIC_INTERPRETATION).unwrap_or("MONOCHROME2") {
            "MONOCHROME1" | "MONOCHROME2" => Colour::Grey,
            "YBR_FULL" if keeps_channels => Colour::YCbCr,
            other if other == "RGB" || other.starts_with("YBR") && !keeps_channels => Colour::Rgb,
            other => return Err(format!("Greyscope does not read its kind of colour, {other}").into()),
        };
        let raster = Raster {
            big_endian: header.syntax.endianness() == Endianness::Big,
            colour,
            channels: count(tags::SAMPLES_PER_PIXEL, 1)?,
            planar: is_native && count(tags::PLANAR_CONFIGURATION, 0)? == 1,
            ..Raster::grey(Size::new(count(tags::COLUMNS, 0)?, count(tags::ROWS, 0)?), number, bits)
        };
        raster.check()?;
        if !bits.is_multiple_of(8) {
            return Err(format!("Greyscope does not read DICOM with {bits} bits allocated").into());
        } else if frame_count > MOST_PAGES {
            return Err(too_many_pages());
        }
        let bits_stored = count(tags::BITS_STORED, bits)?.clamp(1, bits);
        let frames = frames(file, &header, &raster, frame_count)?;
        let sample_type = raster.sample_type();
        Ok(Self { header, raster, bits_stored, frames, page_frames: Vec::new(), sample_type })
    }

    fn stored(&self, file: &File, frame: usize) -> Caused<Vec<u8>> {
        let Self { header, raster, bits_stored, .. } = self;
        raster.stored(|bytes| {
            match (&header.pixels, self.frames[frame].first()) {
                // In a big-endian file, bytes that are stored as words are swapped in pairs.
                (Pixels::Native { bytes: all, in_words: true, .. }, Some(own))
                    if raster.big_endian && raster.bits == 8 =>
                {
                    let lead = (own.start - all.start) as usize % 2;
                    let mut pairs = vec![0; (lead + bytes.len()).next_multiple_of(2)];
                    file.read_exact_at(&mut pairs, own.start - lead as u64)?;
                    swap_bytes(&mut pairs, 2);
                    bytes.copy_from_slice(&pairs[lead..][..bytes.len()]);
                    return Ok(());
                }
                (Pixels::Native { .. }, Some(own)) => return Ok(file.read_exact_at(bytes, own.start)?),
                _ => {}
            }
            let mut data = Vec::new();
            for fragment in &self.frames[frame] {
                let start = data.len();
                data.resize(start + (fragment.end - fragment.start) as usize, 0);
                file.read_exact_at(&mut data[start..], fragment.start)?;
            }
            let photometric = header.text(0, tags::PHOTOMETRIC_INTERPRETATION).unwrap_or_default();
            Frame { syntax: header.syntax, raster, bits_stored: *bits_stored, photometric, data: &data }.decode(bytes)
        })
    }

    fn rescale(&self, frame: usize) -> Caused<(f64, f64)> {
        let slope = self.header.number(frame, tags::RESCALE_SLOPE, 0)?.filter(|slope| *slope != 0.0);
        Ok((slope.unwrap_or(1.0), self.header.number(frame, tags::RESCALE_INTERCEPT, 0)?.unwrap_or(0.0)))
    }

    /// From a stored sample to its value. The bits above those stored may hold anything.
    fn meaning(&self, frame: usize) -> Caused<impl Fn(f64) -> f64 + Sync + use<>> {
        let ((slope, intercept), number) = (self.rescale(frame)?, self.raster.number);
        let unused = if self.raster.colour == Colour::Grey && self.bits_stored < self.raster.bits {
            64 - self.bits_stored
        } else {
            0
        };
        Ok(move |stored: f64| {
            let stored = match number {
                Number::Signed if unused > 0 => ((stored as i64) << unused >> unused) as f64,
                Number::Unsigned if unused > 0 => ((stored as u64) << unused >> unused) as f64,
                _ => stored,
            };
            intercept + slope * stored
        })
    }

    /// Whole-number rescales keep an integer type where the file's values allow it, as CT's do.
    fn choose_sample_type(&self, file: &File) -> Caused<SampleType> {
        let rescales = (0..self.frames.len()).map(|frame| self.rescale(frame)).collect::<Caused<Vec<_>>>()?;
        let stored_type = self.raster.sample_type();
        if rescales.iter().all(|&rescale| rescale == (1.0, 0.0)) {
            return Ok(stored_type);
        } else if !stored_type.is_integer()
            || rescales.iter().any(|(slope, intercept)| slope.fract() != 0.0 || intercept.fract() != 0.0)
        {
            return Ok(SampleType::F32);
        }
        let mut all = Summary::EMPTY;
        let mut values = Plane::new(self.raster.size, SampleType::F32)?;
        for frame in 0..self.frames.len() {
            self.raster.convert(&self.stored(file, frame)?, values.bytes_mut(), SampleType::F32, self.meaning(frame)?);
            all = all.merged(values.summary());
        }
        let holds = |sample_type: &SampleType| !sample_type.clips(all.min) && !sample_type.clips(all.max);
        Ok([SampleType::I16, SampleType::U16].into_iter().find(holds).unwrap_or(SampleType::F32))
    }
}

impl Reader for DicomReader {
    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let frame = self.page_frames[band.page];
        Ok(self.raster.convert(&self.stored(file, frame)?, target, self.sample_type, self.meaning(frame)?))
    }
}

fn frames(file: &File, header: &Header, raster: &Raster, count: usize) -> Caused<Vec<Vec<Range<u64>>>> {
    let frame_bytes = raster.total_bytes() as u64;
    let frames: Vec<Vec<Range<u64>>> = match &header.pixels {
        Pixels::Native { bytes, .. } => {
            let starts =
                (bytes.start..).step_by(frame_bytes as usize).take_while(|start| start + frame_bytes <= bytes.end);
            starts.take(count).map(|start| std::iter::once(start..start + frame_bytes).collect()).collect()
        }
        Pixels::Fragments(fragments) if fragments.len() == count => fragments.chunks(1).map(Vec::from).collect(),
        Pixels::Fragments(fragments) => {
            // Only JPEG's kinds split a frame, and each of their frames starts with a marker.
            let starts_frame = |fragment: &Range<u64>| {
                let mut marker = [0; 3];
                file.read_exact_at(&mut marker, fragment.start).is_ok()
                    && [b"\xff\xd8\xff", b"\xff\x4f\xff"].contains(&&marker)
            };
            fragments.chunk_by(|_, next| count == 1 || !starts_frame(next)).map(Vec::from).collect()
        }
    };
    if frames.len() == count { Ok(frames) } else { Err(TRUNCATED.into()) }
}
