//! Finds a TIFF's pages, and what its tags say of each.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;

use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, IfdPointer, Tag};

use super::chunks::Chunks;
use super::tags::Tags;
use super::{imagej, ome};
use crate::formats::exif::calibration_from_resolution;
use crate::formats::raster::{Colour, Number, Raster};
use crate::formats::reader::{MOST_PAGES, TRUNCATED, too_many_pages};
use crate::formats::{Caused, Page, PageReader, history_in};
use crate::picture::{Calibration, Metadata, Orientation, SampleType, Size};

const REDUCED_OR_MASK: usize = 0b101;

/// Tags whose contents no output carries.
const UNKEPT_TAGS: &[(u16, &str)] = &[
    (330, "the sub-images"),
    (33550, "the GeoTIFF position"),
    (33628, "MetaMorph's metadata"),
    (34118, "the Zeiss microscope's metadata"),
    (34264, "the GeoTIFF position"),
    (34412, "the Zeiss LSM metadata"),
    (34682, "the FEI microscope's metadata"),
    (42113, "the value that marks missing data"),
    (51123, "Micro-Manager's metadata"),
];

struct Location {
    directory: IfdPointer,
    band: usize,
    /// ImageJ may give only the first page a directory. The others then lie this many pages after it.
    skipped_pages: u64,
}

pub struct Reader {
    decoder: Decoder<BufReader<File>>,
    file_bytes: u64,
    big_endian: bool,
    pages: Vec<Location>,
    pages_are_alike: bool,
    /// What the first directory says of every page.
    common: Metadata,
    /// From ImageJ: the unit of the resolution tags. Its palettes are for display only.
    imagej: Option<imagej::Description>,
}

impl Reader {
    pub fn open(file: File) -> Caused<Self> {
        let file_bytes = file.metadata()?.len();
        let decoder = Decoder::new(BufReader::new(file))?.with_limits(Limits::unlimited());
        let big_endian = decoder.byte_order() == ByteOrder::BigEndian;
        let (pages, common, imagej) = Default::default();
        let mut reader = Self { decoder, file_bytes, big_endian, pages, pages_are_alike: true, common, imagej };
        let first = reader.decoder.ifd_pointer().ok_or("it has no directory")?;
        let description = reader.tags(first)?.text(Tag::ImageDescription)?;
        reader.imagej = imagej::Description::parse(&description);
        reader.find_pages(first)?;
        reader.read_common_metadata(first, &description)?;
        Ok(reader)
    }

    fn tags(&mut self, pointer: IfdPointer) -> Caused<Tags<'_>> {
        let directory = self.decoder.read_directory(pointer)?;
        Ok(Tags { decoder: &mut self.decoder, directory, file_bytes: self.file_bytes })
    }

    fn find_pages(&mut self, first: IfdPointer) -> Caused<()> {
        let (big_endian, from_imagej) = (self.big_endian, self.imagej.is_some());
        let (mut next, mut seen, mut first_shape) = (Some(first), HashSet::new(), None);
        while let Some(directory) = next.filter(|pointer| seen.insert(pointer.0)) {
            let mut tags = self.tags(directory)?;
            next = tags.directory.next();
            let is_alone = directory == first && next.is_none();
            if tags.number(Tag::NewSubfileType, 0)? & REDUCED_OR_MASK != 0 && !is_alone {
                self.note_unkept("the thumbnails and masks");
                continue;
            }
            let raster = raster(&mut tags, big_endian, from_imagej)?;
            let shape = (raster.size, raster.sample_type(), tags.number(Tag::Orientation, 1)?);
            self.pages_are_alike &= *first_shape.get_or_insert(shape) == shape;
            // Grey samples beyond the first are channels of their own.
            let is_grey = matches!(raster.colour, Colour::Grey | Colour::InvertedGrey);
            let bands = if is_grey { (raster.channels - usize::from(raster.has_alpha)).max(1) } else { 1 };
            self.pages.extend((0..bands).map(|band| Location { directory, band, skipped_pages: 0 }));
            let promised = self.imagej.as_ref().map_or(1, |description| description.images);
            if self.pages.len().max(promised) > MOST_PAGES {
                return Err(too_many_pages());
            }
            if promised > 1
                && self.pages.len() == 1
                && self.holds_consecutive_pages(directory, &raster, promised, next)?
            {
                self.pages.extend((1..promised as u64).map(|skipped_pages| Location {
                    directory,
                    band: 0,
                    skipped_pages,
                }));
                break;
            }
        }
        Ok(())
    }

    /// Past 4 GB, ImageJ writes no directory after the first, or ones that cannot be right.
    fn holds_consecutive_pages(
        &mut self,
        first: IfdPointer,
        raster: &Raster,
        count: usize,
        next: Option<IfdPointer>,
    ) -> Caused<bool> {
        let file_bytes = self.file_bytes;
        let start = Chunks::read(&mut self.tags(first)?, raster)?.start_if_raw();
        let end = start.map(|start| start.saturating_add((raster.total_bytes() as u64).saturating_mul(count as u64)));
        match end {
            Some(end) if next.is_none() && end > file_bytes => Err(TRUNCATED.into()),
            Some(end) => Ok(next.is_none() || !self.decoder_is_big()? && end > u32::MAX.into() && end <= file_bytes),
            None => Ok(false),
        }
    }

    fn decoder_is_big(&mut self) -> Caused<bool> {
        self.decoder.goto_offset(2)?;
        Ok(self.decoder.read_short()? == 43)
    }

    fn read_common_metadata(&mut self, first: IfdPointer, description: &str) -> Caused<()> {
        let (page_count, big_endian, imagej) = (self.pages.len(), self.big_endian, self.imagej.clone());
        let mut common = std::mem::take(&mut self.common);
        let mut tags = self.tags(first)?;
        common.history = history_in(&tags.text(Tag::Software)?).collect();
        let unkept: Vec<&str> = UNKEPT_TAGS
            .iter()
            .filter(|(tag, _)| tags.directory.contains(Tag::from_u16_exhaustive(*tag)))
            .map(|(_, what)| *what)
            .collect();
        let stack = match imagej {
            Some(description) => Some(description.read(&mut tags, big_endian, &mut common)?),
            None => ome::read(description, &mut common),
        };
        // tifffile's note of the array's shape tells nothing that the pages do not.
        let is_plain = description.trim().is_empty()
            || description.starts_with("{\"shape\": [") && description.matches(':').count() == 1;
        if stack.is_none() && !is_plain {
            common.unkept.push("the image's description".into());
        }
        if let Some(mut stack) = stack {
            if stack.axes.iter().try_fold(1usize, |pages, (_, length)| pages.checked_mul(*length)) != Some(page_count) {
                common.unkept.push("the channels, slices and frames, which do not add up to the file's pages".into());
                stack.axes = vec![('Z', page_count)];
            }
            common.hyperstack = Some(Arc::new(stack));
        }
        self.common = common;
        unkept.into_iter().for_each(|what| self.note_unkept(what));
        Ok(())
    }

    fn note_unkept(&mut self, what: &str) {
        if !self.common.unkept.iter().any(|known| known == what) {
            self.common.unkept.push(what.into());
        }
    }
}

impl PageReader for Reader {
    fn page_count(&self) -> usize {
        self.pages.len()
    }

    fn read(&mut self, index: usize) -> Caused<Page> {
        let Location { directory, band, skipped_pages } = self.pages[index];
        let (big_endian, mut metadata) = (self.big_endian, self.common.clone());
        let imagej_unit = self.imagej.as_ref().map(imagej::Description::unit);
        metadata.run_length = if self.pages_are_alike { (index == 0).then_some(self.pages.len()) } else { Some(1) };

        if let Some(stack) = metadata.hyperstack.as_ref().filter(|stack| stack.length('C') > 1 && imagej_unit.is_some())
        {
            // Each channel has a display range of its own. The description's is only that of the one last shown.
            metadata.window = stack.ranges.as_chunks().0.get(index % stack.length('C')).map(|&range| range.into());
        }

        let mut tags = self.tags(directory)?;
        let stored = Raster { band, ..raster(&mut tags, big_endian, imagej_unit.is_some())? };
        let chunks = Chunks::read(&mut tags, &stored)?.moved_by(skipped_pages * stored.total_bytes() as u64);
        let orientation = Orientation::from_exif(tags.number(Tag::Orientation, 1)? as u16);
        let unit = tags.number(Tag::ResolutionUnit, 2)? as u64;
        if let (None, Some(x)) = (&metadata.calibration, tags.ratio(Tag::XResolution)) {
            let y = tags.ratio(Tag::YResolution).unwrap_or(x);
            let in_imagej_unit = imagej_unit.and_then(|unit| Calibration::new(1.0 / x, 1.0 / y, &unit));
            metadata.calibration = in_imagej_unit.or(calibration_from_resolution(x, y, unit));
        }
        let file = self.decoder.inner().get_ref();
        let page =
            Raster { big_endian: false, ..stored.clone() }.decode(|bytes| chunks.decode(file, &stored, bytes))?;
        page.upright(orientation, metadata)
    }
}

fn raster(tags: &mut Tags, big_endian: bool, palette_is_for_display: bool) -> Caused<Raster> {
    let size = Size::new(tags.number(Tag::ImageWidth, 0)?, tags.number(Tag::ImageLength, 0)?);
    let number = match tags.number(Tag::SampleFormat, 1)? {
        1 | 4 => Number::Unsigned,
        2 => Number::Signed,
        3 => Number::Float,
        _ => return Err("Greyscope does not read complex numbers".into()),
    };
    if tags.numbers(Tag::BitsPerSample)?.windows(2).any(|pair| pair[0] != pair[1]) {
        return Err("Greyscope does not read channels of different depths".into());
    }
    let is_jpeg = tags.number(Tag::Compression, 1)? == 7;
    let colour = match tags.number(Tag::PhotometricInterpretation, 1)? {
        // For ImageJ, min-is-white is only an inverted LUT.
        0 | 3 if palette_is_for_display => Colour::Grey,
        0 => Colour::InvertedGrey,
        1 | 4 => Colour::Grey,
        2 => Colour::Rgb,
        3 => palette(&tags.numbers(Tag::ColorMap)?)?,
        5 => Colour::Cmyk,
        6 if is_jpeg || tags.numbers(Tag::ChromaSubsampling)? == [1, 1] => Colour::YCbCr,
        other => return Err(format!("Greyscope does not read its kind of colour (photometric {other})").into()),
    };
    let raster = Raster {
        big_endian,
        colour,
        channels: tags.number(Tag::SamplesPerPixel, 1)?,
        planar: tags.number(Tag::PlanarConfiguration, 1)? == 2,
        has_alpha: tags.numbers(Tag::ExtraSamples)?.iter().any(|meaning| [1, 2].contains(meaning)),
        ..Raster::grey(size, number, tags.number(Tag::BitsPerSample, 1)?)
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
