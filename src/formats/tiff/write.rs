//! Writes every page's pixels, which are uncompressed and consecutive unless they are packed, and then the directories.

use std::fs::File;
use std::path::Path;

use tiff::tags::Tag;

use super::directory::Directory;
use super::packed::{PackedPages, Packing};
use super::stated_values::GDAL_NO_DATA;
use super::tags::{IMAGEJ_COUNTS, IMAGEJ_DATA};
use super::{TIFF, imagej_write, ome_write, other_tags};
use crate::formats::cause::Caused;
use crate::formats::{Band, FileNotice, Target, Writer};
use crate::picture::{Axis, Calibration, Channel, Info, PageOrder, SampleType, Size};
use crate::platform::FileAt;

/// Room for BigTIFF's header, since the size of the directories is known only at the end.
const HEADER_BYTES: u64 = 16;
const STRIP_BYTES: usize = 1 << 20;
const MIN_IS_WHITE: u16 = 0;
const MIN_IS_BLACK: u16 = 1;
const PALETTE: u16 = 3;

/// Which description the first directory has.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Plain,
    Imagej,
    Ome,
    /// For an image whose order of pages is not ImageJ's. They are stored in ImageJ's, and OME's description gives
    /// other readers the image's own. Micro-Manager writes two descriptions in the same way.
    Both,
}

impl Dialect {
    fn has_imagej(self) -> bool {
        matches!(self, Self::Imagej | Self::Both)
    }
}

/// Where an image's pixels go.
struct Space {
    start: u64,
    row_bytes: u64,
    height: u64,
    /// The image, and the same with its pages in the order in which they are stored.
    orders: [Info; 2],
}

impl Space {
    /// Where in the order of storage the image's page with this index is.
    fn place_of(&self, page: usize) -> usize {
        let [own, stored] = &self.orders;
        stored.index_of(own.page_at(page))
    }

    fn offset_of(&self, page: usize, row: usize) -> u64 {
        self.start + (page as u64 * self.height + row as u64) * self.row_bytes
    }
}

struct TiffWriter {
    dialect: Dialect,
    spaces: Vec<Space>,
    end_of_pixels: u64,
    /// In place of the spaces' offsets.
    packed: Option<PackedPages>,
}

pub fn create(Target { path, images, packing }: Target) -> Caused<Box<dyn Writer>> {
    let dialect = choose_dialect(path, images);
    let mut spaces = Vec::new();
    let mut end = HEADER_BYTES;
    for info in images {
        spaces.push(Space {
            start: end,
            row_bytes: info.row_bytes() as u64,
            height: info.extent.along(Axis::Y) as u64,
            orders: [info.clone(), as_stored(info, dialect)],
        });
        end = end.saturating_add((info.page_bytes() as u64).saturating_mul(info.extent.page_count() as u64));
    }
    let packed = (packing != Packing::default()).then(|| PackedPages::new(packing, HEADER_BYTES));
    Ok(Box::new(TiffWriter { dialect, spaces, end_of_pixels: end, packed }))
}

fn as_stored(info: &Info, dialect: Dialect) -> Info {
    let mut stored = info.clone();
    if dialect == Dialect::Both {
        stored.metadata.page_order = PageOrder::default();
    }
    stored
}

fn choose_dialect(path: &Path, images: &[Info]) -> Dialect {
    let second_extension = Path::new(path.file_stem().unwrap_or_default()).extension();
    let is_named_ome = second_extension.is_some_and(|extension| extension.eq_ignore_ascii_case("ome"));
    let would_merge = |pair: &[Info]| {
        let shape = |info: &Info| (info.extent.page_size(), info.sample_type, info.metadata.calibration.clone());
        shape(&pair[0]) == shape(&pair[1])
    };
    match images {
        _ if is_named_ome => Dialect::Ome,
        [info] if !imagej_write::can_describe(info) => Dialect::Both,
        [info] if says_more_than_tags(info) || needs_imagej(info) => Dialect::Imagej,
        [_] => Dialect::Plain,
        _ if images.iter().any(|info| says_more_than_tags(info) || !info.metadata.name.is_empty()) => Dialect::Ome,
        _ if images.windows(2).any(would_merge) => Dialect::Ome,
        _ => Dialect::Plain,
    }
}

fn says_more_than_tags(info: &Info) -> bool {
    let metadata = &info.metadata;
    let has_named_axes = info.page_axes().iter().any(|&axis| axis != Axis::Z || metadata.z_is_depth);
    let has_spacing = metadata.interval.is_some() || metadata.calibration.as_ref().is_some_and(|size| size.z.is_some());
    let has_text = !metadata.labels.is_empty() || !metadata.description.is_empty();
    has_named_axes || has_spacing || has_text || !metadata.channels.is_empty()
}

/// What only ImageJ's description can state, and is not worth an OME one.
fn needs_imagej(info: &Info) -> bool {
    let metadata = &info.metadata;
    let has_other_unit = metadata.calibration.as_ref().is_some_and(|size| !["inch", "cm", "m"].contains(&&*size.unit));
    // Without it, min-is-white bytes are read as a scan's shades, and inverted.
    let has_inverted_bytes = metadata.shown_inverted && info.sample_type == SampleType::U8;
    let has_properties =
        metadata.window.is_some() || metadata.origin.is_some() || !metadata.imagej_properties.is_empty();
    has_other_unit || has_inverted_bytes || has_properties
}

impl Writer for TiffWriter {
    fn row_step(&self, image: usize) -> usize {
        self.packed.as_ref().map_or(1, |packed| packed.chunk_size(&self.spaces[image].orders[0]).height)
    }

    fn write(&self, file: &File, band: &Band, samples: &[u8]) -> Caused<()> {
        let space = &self.spaces[band.image];
        if let Some(packed) = &self.packed {
            return packed.write(
                file,
                &space.orders[0],
                [band.image, space.place_of(band.page)],
                band.rows.start,
                samples,
            );
        }
        Ok(file.write_all_at(samples, space.offset_of(space.place_of(band.page), band.rows.start))?)
    }

    fn finish(&self, file: &File, images: &[Info]) -> Caused<Vec<FileNotice>> {
        let start = self.packed.as_ref().map_or(self.end_of_pixels, PackedPages::end).next_multiple_of(2);
        let mut notices = Vec::new();
        let mut directories = self.directories(images, start, false, &mut notices);
        let mut header = [&b"II*\0"[..], &(start as u32).to_le_bytes()].concat();
        if start + directories.len() as u64 > u32::MAX.into() {
            directories = self.directories(images, start, true, &mut notices);
            header = [&b"II+\0\x08\0\0\0"[..], &start.to_le_bytes()].concat();
        }
        file.write_all_at(&directories, start)?;
        file.write_all_at(&header, 0)?;
        Ok(notices)
    }
}

impl TiffWriter {
    fn directories(&self, images: &[Info], start: u64, is_big: bool, notices: &mut Vec<FileNotice>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (image, info) in images.iter().enumerate() {
            let page_count = info.extent.page_count();
            for page in 0..page_count {
                let mut directory = Directory::new(is_big);
                add_samples(&mut directory, info);
                match &self.packed {
                    Some(packed) => packed.describe(&mut directory, info, [image, page]),
                    None => add_strips(&mut directory, info, self.spaces[image].offset_of(page, 0)),
                }
                self.add_colours(&mut directory, info, notices);
                if let Some(calibration) = &info.metadata.calibration
                    && add_resolution(&mut directory, calibration, self.dialect.has_imagej()).is_none()
                    && self.dialect != Dialect::Ome
                {
                    FileNotice::calibration_lost(TIFF.name, calibration).add_once(notices);
                }
                if bytes.is_empty() {
                    self.add_description(&mut directory, images, notices);
                }
                let is_last = image + 1 == images.len() && page + 1 == page_count;
                bytes.extend(directory.serialise(start + bytes.len() as u64, is_last));
            }
        }
        bytes
    }

    fn add_colours(&self, directory: &mut Directory, info: &Info, notices: &mut Vec<FileNotice>) {
        let is_bytes = info.sample_type == SampleType::U8;
        let mut photometric = MIN_IS_BLACK;
        if info.metadata.shown_inverted && is_bytes && self.dialect == Dialect::Plain {
            FileNotice::ShownInverted.add_once(notices);
        } else if info.metadata.shown_inverted {
            photometric = MIN_IS_WHITE;
        }
        // ImageJ shows a lone LUT only if it is the palette. Other readers would then give colours for 16-bit values.
        if let [Channel { lut: Some(lut), .. }] = &info.metadata.channels[..]
            && is_bytes
            && self.dialect == Dialect::Imagej
        {
            photometric = PALETTE;
            directory.shorts(Tag::ColorMap, &lut.iter().map(|&level| u16::from(level) * 257).collect::<Vec<_>>());
        }
        directory.shorts(Tag::PhotometricInterpretation, &[photometric]);
    }

    fn add_description(&self, directory: &mut Directory, images: &[Info], notices: &mut Vec<FileNotice>) {
        let mut history = images[0].metadata.history.clone();
        for line in images.iter().flat_map(|info| &info.metadata.history) {
            if !history.contains(line) {
                history.push(line.clone());
            }
        }
        if !history.is_empty() {
            directory.text(Tag::Software, &history.join("\n"));
        }
        other_tags::write(&images[0].metadata.provenance, directory);
        if self.dialect == Dialect::Ome {
            ome_write::add_losses(images, notices);
        }
        // ImageJ takes the last description, and other readers the first.
        if matches!(self.dialect, Dialect::Ome | Dialect::Both) {
            let place_of = |image: usize, page: usize| self.spaces[image].place_of(page);
            directory.text(Tag::ImageDescription, &ome_write::describe(images, place_of));
        }
        if self.dialect.has_imagej() {
            let stored = as_stored(&images[0], self.dialect);
            directory.text(Tag::ImageDescription, &imagej_write::describe(&stored));
            if let Some((counts, block)) = imagej_write::block(&stored).serialise() {
                directory.longs(IMAGEJ_COUNTS, &counts);
                directory.bytes(IMAGEJ_DATA, &block);
            }
        }
    }
}

fn add_strips(directory: &mut Directory, info: &Info, offset: u64) {
    let height = info.extent.along(Axis::Y);
    let row_bytes = info.row_bytes();
    let rows = (STRIP_BYTES / row_bytes).clamp(1, height);
    let strip = |row: usize| (offset + (row * row_bytes) as u64, (rows.min(height - row) * row_bytes) as u64);
    let (offsets, byte_counts): (Vec<u64>, Vec<u64>) = (0..height).step_by(rows).map(strip).unzip();
    directory.shorts(Tag::Compression, &[1]);
    directory.longs(Tag::RowsPerStrip, &[rows as u32]);
    directory.offsets(Tag::StripOffsets, &offsets);
    directory.offsets(Tag::StripByteCounts, &byte_counts);
}

fn add_samples(directory: &mut Directory, info: &Info) {
    let Size { width, height } = info.extent.page_size();
    let number = match info.sample_type {
        SampleType::U8 | SampleType::U16 => 1,
        SampleType::I16 => 2,
        SampleType::F32 => 3,
    };
    directory.longs(Tag::ImageWidth, &[width as u32]);
    directory.longs(Tag::ImageLength, &[height as u32]);
    directory.shorts(Tag::BitsPerSample, &[8 * info.sample_type.bytes() as u16]);
    directory.shorts(Tag::SampleFormat, &[number]);
    if let Some(marker) = info.metadata.missing_marker {
        directory.text(GDAL_NO_DATA, &marker.value.to_string());
    }
    directory.shorts(Tag::SamplesPerPixel, &[1]);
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
