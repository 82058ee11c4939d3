//! How the directories of a TIFF store their pixels.

use std::collections::HashSet;
use std::sync::Arc;

use tiff::tags::Tag;

use super::chunks::Chunks;
use super::tags::{Tags, TiffFile};
use crate::formats::cause::{Caused, MOST_PAGES, describe, too_many_pages};
use crate::formats::raster::{Colour, Number, Raster};
use crate::picture::{Orientation, SampleType, Size};

const REDUCED: usize = 1;
const REDUCED_OR_MASK: usize = 0b101;
/// A smaller page is decoded whole, which saves keeping its tiles, and has no use for a pyramid.
const LARGE_PAGE_BYTES: usize = 32 << 20;
const MOST_LEVELS: usize = 32;

pub struct Layout {
    /// Of its directory.
    pub offset: u64,
    pub raster: Raster,
    /// A page that cannot be read fails only when it is asked for.
    pub chunks: Result<Chunks, String>,
    pub orientation: Orientation,
    /// Pixels per unit along x and y.
    pub resolution: Option<[f64; 2]>,
    pub resolution_unit: u64,
    /// Whether its low values are to be shown white, and yet are kept as they are.
    pub shown_inverted: bool,
    /// The smaller levels of a large page's pyramid.
    pub reduced: Vec<Arc<Layout>>,
}

/// One for each directory of a file. A thumbnail or a mask has none.
pub type Layouts = Vec<Option<Arc<Layout>>>;

impl Layout {
    /// For ImageJ, a palette or min-is-white is only a LUT.
    pub fn read(tags: &Tags, colours_are_for_display: bool) -> Caused<Self> {
        let mut raster = raster(tags, colours_are_for_display)?;
        // Eight bits or fewer are a scan's shades. More are a measurement, such as a gel's density.
        let shown_inverted = raster.colour == Colour::InvertedGrey && (raster.bits > 8 || colours_are_for_display);
        if shown_inverted {
            raster.colour = Colour::Grey;
        }
        let resolution = tags.real(Tag::XResolution).map(|x| [x, tags.real(Tag::YResolution).unwrap_or(x)]);
        Ok(Self {
            offset: tags.offset,
            chunks: Chunks::read(tags, &raster).map_err(|cause| describe(&*cause)),
            raster,
            orientation: Orientation::from_exif(tags.number(Tag::Orientation, 1)? as u16),
            resolution,
            resolution_unit: tags.number(Tag::ResolutionUnit, 2)? as u64,
            shown_inverted,
            reduced: Vec::new(),
        })
    }

    pub fn read_all(tiff: TiffFile, colours_are_for_display: bool) -> Caused<Layouts> {
        let mut layouts: Layouts = Vec::new();
        let mut last_page = 0;
        let mut seen = HashSet::new();
        let mut offset = tiff.first_directory;
        while offset != 0 && seen.insert(offset) {
            if layouts.len() == MOST_PAGES {
                return Err(too_many_pages());
            }
            let tags = tiff.tags_at(offset)?;
            offset = tags.next;
            let is_alone = layouts.is_empty() && offset == 0;
            let is_page =
                is_alone || tags.has(Tag::ImageWidth) && tags.number(Tag::NewSubfileType, 0)? & REDUCED_OR_MASK == 0;
            if !is_page {
                if let Some(page) = layouts.get_mut(last_page).and_then(|page| Arc::get_mut(page.as_mut()?)) {
                    page.add_level(&tags, colours_are_for_display);
                }
                layouts.push(None);
                continue;
            }
            let mut page = Self::read(&tags, colours_are_for_display)?;
            let sub_directories =
                if page.is_large() { tags.numbers(Tag::SubIfd).unwrap_or_default() } else { Vec::new() };
            for level in sub_directories.into_iter().take(MOST_LEVELS).filter_map(|offset| tiff.tags_at(offset).ok()) {
                page.add_level(&level, colours_are_for_display);
            }
            last_page = layouts.len();
            layouts.push(Some(Arc::new(page)));
        }
        Ok(layouts)
    }

    pub fn is_large(&self) -> bool {
        self.raster.total_bytes() > LARGE_PAGE_BYTES
    }

    /// A pyramid only serves to show the page sooner, so a directory that is of no use for that is no error.
    fn add_level(&mut self, tags: &Tags, colours_are_for_display: bool) {
        let is_reduced = tags.number(Tag::NewSubfileType, 0).is_ok_and(|kind| kind & REDUCED_OR_MASK == REDUCED);
        if !is_reduced || !self.is_large() || self.reduced.len() == MOST_LEVELS {
            return;
        }
        let Ok(level) = Self::read(tags, colours_are_for_display) else { return };
        let aspect = |size: Size| size.width as f64 / size.height as f64;
        // A slide's label and overview are marked as reduced too.
        let is_same_view = (aspect(level.raster.size) / aspect(self.raster.size) - 1.0).abs() < 0.01;
        let is_alike = Raster { size: self.raster.size, ..level.raster.clone() } == self.raster;
        if is_same_view && is_alike && level.chunks.is_ok() && level.orientation == Orientation::default() {
            self.reduced.push(Arc::new(level));
        }
    }

    /// Grey samples beyond the first are channels of their own.
    pub fn band_count(&self, colours_are_channels: bool) -> usize {
        match self.raster.colour {
            Colour::Rgb if colours_are_channels => self.raster.channels,
            Colour::Grey | Colour::InvertedGrey => (self.raster.channels - usize::from(self.raster.has_alpha)).max(1),
            _ => 1,
        }
    }

    /// Where its pixels start, if they lie in the file as they would in memory.
    pub fn start_if_raw(&self) -> Option<u64> {
        self.chunks.as_ref().ok()?.start_if_raw()
    }
}

fn raster(tags: &Tags, palette_is_for_display: bool) -> Caused<Raster> {
    let size = Size::new(tags.number(Tag::ImageWidth, 0)?, tags.number(Tag::ImageLength, 0)?);
    let channels = tags.number(Tag::SamplesPerPixel, 1)?;
    let number = match tags.number(Tag::SampleFormat, 1)? {
        1 | 4 => Number::Unsigned,
        2 => Number::Signed,
        3 => Number::Float,
        _ => return Err("Greyscope does not read complex numbers".into()),
    };
    let mut depths = tags.numbers(Tag::BitsPerSample)?;
    // LSM gives the offset of two depths, where TIFF has the depths themselves.
    if tags.tiff.is_lsm && depths.len() == 2 && depths[0] != depths[1] {
        let bytes = tags.tiff.read(tags.offset_of(Tag::BitsPerSample), 4)?;
        depths = bytes.chunks(2).map(|depth| tags.tiff.unsigned(depth)).collect();
    }
    depths.truncate(channels);
    if depths.windows(2).any(|pair| pair[0] != pair[1]) {
        return Err("Greyscope does not read channels of different depths".into());
    }
    let is_jpeg = tags.number(Tag::Compression, 1)? == 7;
    let colour = match tags.number(Tag::PhotometricInterpretation, 1)? {
        3 if palette_is_for_display => Colour::Grey,
        0 => Colour::InvertedGrey,
        1 | 4 => Colour::Grey,
        2 if channels < 3 => Colour::Grey,
        2 => Colour::Rgb,
        3 => palette(&tags.numbers(Tag::ColorMap)?)?,
        5 => Colour::Cmyk,
        6 if is_jpeg || tags.numbers(Tag::ChromaSubsampling)? == [1, 1] => Colour::YCbCr,
        other => return Err(format!("Greyscope does not read its kind of colour (photometric {other})").into()),
    };
    let raster = Raster {
        big_endian: tags.tiff.big_endian,
        colour,
        channels,
        planar: tags.number(Tag::PlanarConfiguration, 1)? == 2,
        has_alpha: tags.numbers(Tag::ExtraSamples)?.iter().any(|meaning| [1, 2].contains(meaning)),
        ..Raster::grey(size, number, depths.first().map_or(1, |&bits| bits as usize))
    };
    raster.check()?;
    Ok(raster)
}

/// Entries have 16 bits, but most writers widen 8-bit colours to fill them.
fn palette(map: &[u64]) -> Caused<Colour> {
    let length = map.len() / 3;
    let entries: Vec<[u64; 3]> =
        (0..length).map(|index| [0, 1, 2].map(|colour| map[colour * length + index])).collect();
    let is_grey = entries.iter().all(|[red, green, blue]| red == green && green == blue);
    let (divisor, sample_type) = match map.iter().max().ok_or("its palette is missing")? {
        ..=255 => (1, SampleType::U8),
        _ if map.iter().all(|level| level % 257 == 0) => (257, SampleType::U8),
        _ if is_grey && map.iter().all(|level| level % 256 == 0) => (256, SampleType::U8),
        _ => (1, SampleType::U16),
    };
    Ok(Colour::Palette {
        entries: entries.iter().map(|entry| entry.map(|level| (level / divisor) as f64)).collect(),
        sample_type,
    })
}
