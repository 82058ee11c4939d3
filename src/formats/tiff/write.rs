//! Writes every page's pixels, uncompressed and consecutive, and then the directories.

use std::fs::File;
use std::io::{Seek, Write};

use tiff::tags::Tag;

use super::directory::Directory;
use super::tags::{IMAGEJ_COUNTS, IMAGEJ_DATA};
use super::{TIFF, imagej, ome};
use crate::formats::{Caused, PageWriter, note_loss};
use crate::picture::{Calibration, Hyperstack, Metadata, Notice, Plane, SampleType, Size};

/// Room for BigTIFF's header, since the size is known only at the end.
const HEADER_BYTES: usize = 16;
const STRIP_BYTES: usize = 1 << 20;

struct Written {
    offset: u64,
    size: Size,
    sample_type: SampleType,
    calibration: Option<Calibration>,
}

#[derive(Default)]
pub struct Writer {
    pages: Vec<Written>,
    rows_in_hand: usize,
    /// The first page's, with the history of all.
    metadata: Metadata,
}

impl PageWriter for Writer {
    fn takes_bands(&self) -> bool {
        true
    }

    fn write_band(&mut self, file: &mut File, rows: &Plane, top: usize) -> Caused<()> {
        if file.stream_position()? == 0 {
            file.write_all(&[0; HEADER_BYTES])?;
        }
        let row_bytes = rows.size().width * rows.sample_type().bytes();
        file.seek_relative(-(((self.rows_in_hand - top) * row_bytes) as i64))?;
        self.rows_in_hand = top + rows.size().height;
        Ok(file.write_all(rows.bytes())?)
    }

    fn write(&mut self, file: &mut File, plane: &Plane, metadata: &Metadata, _: &mut Vec<Notice>) -> Caused<()> {
        self.write_band(file, plane, self.rows_in_hand)?;
        if self.pages.is_empty() {
            self.metadata = metadata.clone();
        }
        let unseen: Vec<String> =
            metadata.history.iter().filter(|line| !self.metadata.history.contains(line)).cloned().collect();
        self.metadata.history.extend(unseen);
        let (size, sample_type) =
            (Size::new(plane.size().width, std::mem::take(&mut self.rows_in_hand)), plane.sample_type());
        let offset = file.stream_position()? - (size.area() * sample_type.bytes()) as u64;
        self.pages.push(Written { offset, size, sample_type, calibration: metadata.calibration.clone() });
        Ok(())
    }

    fn finish(&mut self, file: &mut File, notices: &mut Vec<Notice>) -> Caused<()> {
        if file.stream_position()? % 2 == 1 {
            file.write_all(&[0])?;
        }
        let start = file.stream_position()?;
        let mut losses = Vec::new();
        let mut directories = self.directories(start, false, &mut losses);
        let mut header = [&b"II*\0"[..], &(start as u32).to_le_bytes()].concat();
        if start + directories.len() as u64 > u32::MAX.into() {
            directories = self.directories(start, true, &mut losses);
            header = [&b"II+\0\x08\0\0\0"[..], &start.to_le_bytes()].concat();
        }
        losses.dedup();
        notices.extend(losses);
        file.write_all(&directories)?;
        file.rewind()?;
        Ok(file.write_all(&header)?)
    }
}

impl Writer {
    fn directories(&self, start: u64, is_big: bool, losses: &mut Vec<Notice>) -> Vec<u8> {
        let (first, stack) = (&self.pages[0], self.stack());
        let as_imagej = stack.as_ref().is_some_and(imagej::can_describe);
        let mut bytes = Vec::new();
        for (index, page) in self.pages.iter().enumerate() {
            let mut directory = page.directory(is_big);
            if let Some(calibration) = &page.calibration
                && add_resolution(&mut directory, calibration, as_imagej).is_none()
            {
                note_loss(losses, TIFF.name, format_args!("the calibration of {calibration}"));
            }
            if index == 0 && !self.metadata.history.is_empty() {
                directory.text(Tag::Software, &self.metadata.history.join("\n"));
            }
            match &stack {
                Some(stack) if as_imagej => self.add_imagej(&mut directory, stack, index),
                Some(stack) if index == 0 => {
                    directory.text(
                        Tag::ImageDescription,
                        &ome::describe(stack, &self.metadata, first.size, first.sample_type),
                    );
                }
                _ => {}
            }
            bytes.extend(directory.serialise(start + bytes.len() as u64, index + 1 == self.pages.len()));
        }
        bytes
    }

    /// None where plain tags say everything, or where the pages differ and so are no stack.
    fn stack(&self) -> Option<Hyperstack> {
        let (first, metadata) = (&self.pages[0], &self.metadata);
        let is_alike = |page: &Written| {
            (page.size, page.sample_type, &page.calibration) == (first.size, first.sample_type, &first.calibration)
        };
        let has_other_unit = first.calibration.as_ref().is_some_and(|size| !["inch", "cm", "m"].contains(&&*size.unit));
        let mut stack = match &metadata.hyperstack {
            _ if !self.pages.iter().all(is_alike) => return None,
            Some(stack) => Hyperstack::clone(stack),
            None if has_other_unit || metadata.window.is_some() => Hyperstack::default(),
            None => return None,
        };
        if stack.axes.iter().map(|(_, length)| length).product::<usize>() != self.pages.len() {
            stack.axes = vec![('Z', self.pages.len())];
            stack.labels.clear();
        }
        Some(stack)
    }

    fn add_imagej(&self, directory: &mut Directory, stack: &Hyperstack, index: usize) {
        let sample_type = self.pages[0].sample_type;
        // ImageJ shows a lone LUT only if it is the palette. Other readers would then give colours for 16-bit values.
        if let ([lut], SampleType::U8) = (&stack.luts[..], sample_type) {
            directory.shorts(Tag::PhotometricInterpretation, &[3]);
            directory.shorts(Tag::ColorMap, &lut.iter().map(|&level| u16::from(level) * 257).collect::<Vec<_>>());
        }
        if index > 0 {
            return;
        }
        let offset = if sample_type == SampleType::I16 { imagej::SIGNED_OFFSET } else { 0.0 };
        let window = self.metadata.window.map(|(least, most)| (least + offset, most + offset));
        let metadata = Metadata { window, ..self.metadata.clone() };
        directory.text(Tag::ImageDescription, &imagej::describe(stack, &metadata, self.pages.len()));
        if let Some((counts, block)) = imagej::block(stack) {
            directory.longs(IMAGEJ_COUNTS, &counts);
            directory.bytes(IMAGEJ_DATA, &block);
        }
    }
}

impl Written {
    fn directory(&self, is_big: bool) -> Directory {
        let (mut directory, Size { width, height }) = (Directory::new(is_big), self.size);
        let row_bytes = width * self.sample_type.bytes();
        let rows = (STRIP_BYTES / row_bytes).clamp(1, height);
        let strip = |row: usize| (self.offset + (row * row_bytes) as u64, (rows.min(height - row) * row_bytes) as u64);
        let (offsets, byte_counts): (Vec<u64>, Vec<u64>) = (0..height).step_by(rows).map(strip).unzip();
        let number = match self.sample_type {
            SampleType::U8 | SampleType::U16 => 1,
            SampleType::I16 => 2,
            SampleType::F32 => 3,
        };
        directory.longs(Tag::ImageWidth, &[width as u32]);
        directory.longs(Tag::ImageLength, &[height as u32]);
        directory.shorts(Tag::BitsPerSample, &[8 * self.sample_type.bytes() as u16]);
        directory.shorts(Tag::SampleFormat, &[number]);
        for tag in [Tag::Compression, Tag::PhotometricInterpretation, Tag::SamplesPerPixel] {
            directory.shorts(tag, &[1]);
        }
        directory.longs(Tag::RowsPerStrip, &[rows as u32]);
        directory.offsets(Tag::StripOffsets, &offsets);
        directory.offsets(Tag::StripByteCounts, &byte_counts);
        directory
    }
}

/// TIFF's own units are the inch and the centimetre. ImageJ's description can name any.
fn add_resolution(directory: &mut Directory, calibration: &Calibration, as_imagej: bool) -> Option<()> {
    let (size, unit) = match &*calibration.unit {
        "inch" => (calibration.clone(), 2),
        unit if as_imagej && unit != "cm" => (calibration.clone(), 1),
        _ => (calibration.in_unit("cm")?, 3),
    };
    let resolutions = [1.0 / size.x, 1.0 / size.y];
    resolutions.iter().all(|resolution| (1e-6..2e9).contains(resolution)).then(|| {
        directory.ratio(Tag::XResolution, resolutions[0]);
        directory.ratio(Tag::YResolution, resolutions[1]);
        directory.shorts(Tag::ResolutionUnit, &[unit]);
    })
}
