use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::chunks::{self, ChunkMap};
use super::loops::{self, Loop, Meaning};
use super::planes;
use super::variant::Variant;
use crate::formats::cause::{Caused, DAMAGED, MOST_PAGES, TRUNCATED, too_many_pages};
use crate::formats::chunk_cache::ChunkCache;
use crate::formats::fields::Fields;
use crate::formats::file_cursor::FileCursor;
use crate::formats::raster::{Colour, Fidelity, Number, Raster};
use crate::formats::raw_rows::RawRows;
use crate::formats::time_unit::even_interval;
use crate::formats::{Band, Contents, Reader};
use crate::picture::{Axis, Extent, Info, Size};

/// Each frame starts with the time at which it was taken.
const TIME_BYTES: u64 = 8;

struct Nd2Reader {
    /// A frame has its channels side by side in each pixel.
    rows: RawRows,
    is_compressed: bool,
    channel_count: usize,
    /// For each image, where the chunks of its frames are, with slices within frames.
    frames: Vec<Vec<u64>>,
    inflated: ChunkCache,
}

impl Reader for Nd2Reader {
    fn reads_rows(&self, _: usize) -> bool {
        !self.is_compressed
    }

    fn chunk(&self, _: usize) -> Extent {
        Extent::ONE.with(Axis::C, self.channel_count)
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let offset = self.frames[band.image][band.page / self.channel_count];
        let data = chunks::data_at(file, offset)?;
        let start = data.start + TIME_BYTES;
        let mut rows = self.rows.clone();
        rows.raster.band = band.page % self.channel_count;
        if !self.is_compressed {
            if start.saturating_add(rows.page_bytes()) > data.end {
                return Err(TRUNCATED.into());
            }
            return rows.read(file, start, band.rows.clone(), target);
        }
        let length = rows.page_bytes() as usize;
        let frame = self.inflated.get(offset, length, || {
            let mut stream = flate2::bufread::ZlibDecoder::new(FileCursor::at(file, start));
            let mut bytes = vec![0; length];
            stream.read_exact(&mut bytes).map_err(|_| DAMAGED)?;
            // The checksum comes after the last row's padding.
            std::io::copy(&mut stream.take(rows.stride as u64), &mut std::io::sink()).map_err(|_| DAMAGED)?;
            Ok(bytes)
        })?;
        rows.raster.decode(target, |bytes| {
            rows.unpad(frame.bytes(), bytes);
            Ok(())
        })
    }
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let head = Fields::read(file, 0, 8)?;
    if head.bytes.ends_with(b"jP  ") {
        return Err("Greyscope does not read the first version of ND2, which holds JPEG 2000".into());
    }
    if !head.bytes.starts_with(chunks::MAGIC) {
        return Err("it is named as ND2, but does not start as one".into());
    }
    let map = ChunkMap::read(file)?;
    if map.offset_of("ImageAttributes").is_some() && map.offset_of("ImageAttributesLV").is_none() {
        return Err("Greyscope does not read version 2 of ND2; NIS-Elements 4 or later saves it as version 3".into());
    }
    let attributes = map.variant(file, "ImageAttributesLV")?;
    let mut metadata = planes::describe(&map.variant(file, "ImageMetadataSeqLV|0")?);
    let rows = rows_of(&attributes, metadata.channels.len())?;
    let is_compressed = match attributes.number("eCompression") {
        Some(0.0) => true,
        Some(1.0) => return Err("Greyscope does not read ND2 with lossy compression".into()),
        _ => false,
    };
    let channel_count = if rows.raster.colour == Colour::Grey { rows.raster.channels } else { 1 };
    if metadata.channels.len() != channel_count {
        metadata.channels.clear();
    }
    metadata.note_unkept("the microscope's other settings, the stage's positions, and any regions or binary layers");

    let stated_frames = attributes.count("uiSequenceCount");
    let offsets: Vec<u64> =
        (0..stated_frames).map_while(|index| map.offset_of(&format!("ImageDataSeq|{index}"))).collect();
    if offsets.is_empty() {
        return Err("it holds no frame".into());
    }
    if offsets.len() * channel_count > MOST_PAGES {
        return Err(too_many_pages());
    }
    let mut notices = rows.raster.notices();
    let loops = loops::read(&map.variant(file, "ImageMetadataLV")?, offsets.len(), &mut notices)?;
    let mut info = Info { metadata, ..Info::new(rows.raster.size.into(), rows.raster.sample_type()) };
    info.extent = info.extent.with(Axis::C, channel_count);
    let milliseconds = map.contents(file, "CustomData|AcqTimesCache")?;
    let seconds: Vec<f64> = milliseconds.as_chunks().0.iter().map(|&time| f64::from_le_bytes(time) / 1e3).collect();
    let (images, frames) = arrange(info, &loops, &offsets, &seconds);
    let inflated = ChunkCache::default();
    Ok(Contents::new(images, notices, Nd2Reader { rows, is_compressed, channel_count, frames, inflated }))
}

fn rows_of(attributes: &Variant, plane_count: usize) -> Caused<RawRows> {
    let size = Size::new(attributes.count("uiWidth"), attributes.count("uiHeight"));
    let bits = attributes.count("uiBpcInMemory");
    let number = match bits {
        8 | 16 => Number::Unsigned,
        32 => Number::Float,
        _ => return Err(format!("Greyscope does not read ND2 with samples of {bits} bits").into()),
    };
    let channels = attributes.count("uiComp");
    let colour = if channels == 3 && plane_count == 1 { Colour::Bgr } else { Colour::Grey };
    let raster = Raster { channels, colour, ..Raster::grey(size, number, bits) };
    raster.check()?;
    let is_cut = |name: &str, length: usize| (1..length).contains(&attributes.count(name));
    if is_cut("uiTileWidth", size.width) || is_cut("uiTileHeight", size.height) {
        return Err("Greyscope does not read ND2 whose frames are stored in tiles".into());
    }
    let stride = attributes.count("uiWidthBytes");
    if stride < raster.row_bytes() {
        return Err("its rows are shorter than its width".into());
    }
    Ok(RawRows { raster, stride })
}

/// Returns the images, and each one's frames.
fn arrange(mut info: Info, loops: &[Loop], offsets: &[u64], seconds: &[f64]) -> (Vec<Info>, Vec<Vec<u64>>) {
    // Each series has the index of its first frame, and its name.
    let mut series = vec![(0, String::new())];
    let mut frame_step = 0;
    let mut slice_step = 0;
    let mut step: usize = loops.iter().map(|own| own.count).product();
    for Loop { meaning, count } in loops {
        step /= count;
        match meaning {
            Meaning::Frames => {
                info.extent = info.extent.with(Axis::T, *count);
                frame_step = step;
                let times: Vec<f64> = seconds.iter().copied().step_by(step).take(*count).collect();
                info.metadata.interval = even_interval(&times);
            }
            Meaning::Slices(_) | Meaning::Unnamed => {
                info.extent = info.extent.with(Axis::Z, *count);
                slice_step = step;
            }
            Meaning::Series(names) => {
                let places = || (0..*count).map(|index| (index * step, names.get(index).map_or("", String::as_str)));
                let mut finer = Vec::new();
                for (first, name) in &series {
                    finer.extend(places().map(|(offset, own_name)| (first + offset, format!("{name}{own_name}"))));
                }
                series = finer;
            }
        }
        if let (Meaning::Slices(spacing), 2..) = (meaning, count) {
            info.metadata.z_is_depth = true;
            if let Some(calibration) = &mut info.metadata.calibration {
                calibration.z = *spacing;
            }
        }
    }
    let mut images = Vec::new();
    let mut frames = Vec::new();
    for (first, name) in series {
        let pages = info.extent.with(Axis::C, 1).whole().pages();
        frames.push(pages.map(|page| offsets[first + page.t * frame_step + page.z * slice_step]).collect());
        info.metadata.name = name;
        images.push(info.clone());
    }
    (images, frames)
}
