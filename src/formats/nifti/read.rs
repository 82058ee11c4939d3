use std::fs::File;
use std::path::Path;

use super::header::{self, DESCRIPTION_BYTES, Header, Version};
use super::{COMMENT, LENGTH_UNITS, PAGE_ORDER, quaternion};
use crate::formats::cause::Caused;
use crate::formats::fields::{Fields, if_positive, require_in_file};
use crate::formats::meaning::{Mapping, Meaning};
use crate::formats::raster::{Fidelity, Number, Raster};
use crate::formats::raw_rows::RawRows;
use crate::formats::{Band, Contents, HISTORY_PREFIX, Reader, history_in};
use crate::picture::{Axis, Calibration, Info, Metadata, Pose, SampleType, Size, Space};

const MOST_EXTENSIONS: usize = 1000;

struct NiftiReader {
    rows: RawRows,
    start: u64,
    meaning: Meaning,
    sample_type: SampleType,
}

impl Reader for NiftiReader {
    fn reads_rows(&self, _: usize) -> bool {
        true
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let start = self.start + band.page as u64 * self.rows.page_bytes();
        if self.meaning.mapping.is_identity() {
            return self.rows.read(file, start, band.rows.clone(), target);
        }
        let raster = self.rows.raster.with_height(band.rows.len());
        let stored = raster.stored(|bytes| self.rows.read_stored(file, start, band.rows.start, bytes))?;
        Ok(raster.convert(&stored, target, self.sample_type, |value| self.meaning.value(value)))
    }
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let header = read_header(file)?;
    let [rank, stated @ ..] = header.numbers::<8>(header::DIMENSIONS);
    let lengths: [usize; 7] = std::array::from_fn(|axis| if (axis as f64) < rank { stated[axis] as usize } else { 1 });
    if !(1.0..=7.0).contains(&rank) || lengths.contains(&0) {
        return Err("its header's dimensions are not those of an image".into());
    }
    let [width, height, slices, frames, channels, 1, 1] = lengths else {
        return Err("Greyscope does not read NIfTI with more than five dimensions, such as CIFTI".into());
    };
    let raster = Raster { big_endian: header.fields.big_endian, ..raster_of(&header, Size::new(width, height))? };
    raster.check()?;
    let meaning = Meaning::of(match header.numbers(header::SLOPE_AND_INTERCEPT) {
        [slope, intercept] if slope.is_normal() && intercept.is_finite() && raster.channels == 1 => {
            Mapping::Linear { slope, intercept }
        }
        _ => Mapping::IDENTITY,
    });
    let mut info = Info::new(raster.size.into(), meaning.sample_type(raster.sample_type()));
    info.extent = info.extent.with(Axis::Z, slices).with(Axis::T, frames).with(Axis::C, channels);
    info.metadata.page_order = PAGE_ORDER;
    info.metadata.z_is_depth = slices > 1;

    let rows = RawRows::unpadded(raster.clone());
    let extensions_start = header.version.header_bytes() as u64 + 4;
    let start = (header.integer(header::DATA_START).max(0) as u64).max(extensions_start);
    require_in_file(file, start, rows.page_bytes().saturating_mul(info.extent.page_count() as u64))?;
    read_geometry(&header, &mut info);
    read_remarks(&header, &mut info.metadata);
    read_extensions(file, &header, extensions_start, start, &mut info.metadata)?;
    let reader = NiftiReader { rows, start, meaning, sample_type: info.sample_type };
    Ok(Contents::new(vec![info], raster.notices(), reader))
}

fn read_header(file: &File) -> Caused<Header> {
    let head = Fields::read(file, 0, Version::One.header_bytes() as u64)?;
    let version = Version::of(&head.bytes).ok_or("it has no NIfTI header")?;
    let (magic_start, magic) = version.magic();
    if head.bytes[magic_start + 1] != magic[1] {
        return Err("Greyscope does not read NIfTI as a pair of .hdr and .img files; save it as one .nii".into());
    }
    let mut fields = Fields::read(file, 0, version.header_bytes() as u64)?;
    fields.big_endian = fields.bytes[0] == 0;
    Ok(Header { version, fields })
}

fn raster_of(header: &Header, size: Size) -> Caused<Raster> {
    let (number, bits) = match header.integer(header::DATA_TYPE_AND_BITS) {
        2 => (Number::Unsigned, 8),
        4 => (Number::Signed, 16),
        8 => (Number::Signed, 32),
        16 => (Number::Float, 32),
        64 => (Number::Float, 64),
        256 => (Number::Signed, 8),
        512 => (Number::Unsigned, 16),
        768 => (Number::Unsigned, 32),
        1024 => (Number::Signed, 64),
        1280 => (Number::Unsigned, 64),
        128 => return Ok(Raster::interleaved(size, 8, 3)),
        2304 => return Ok(Raster::interleaved(size, 8, 4)),
        32 | 1792 | 2048 => return Err("Greyscope does not read complex numbers".into()),
        other => return Err(format!("Greyscope does not read NIfTI's data type {other}").into()),
    };
    Ok(Raster::grey(size, number, bits))
}

fn read_geometry(header: &Header, info: &mut Info) {
    let metadata = &mut info.metadata;
    let units = header.integer(header::UNITS);
    let stated_unit = LENGTH_UNITS.iter().find(|(code, _)| *code == units & 7).map(|(_, unit)| *unit);
    // Most files state no unit, and every program then takes millimetres.
    let unit = stated_unit.unwrap_or("mm");
    let [handedness, x, y, z, t] = header.numbers(header::SPACINGS);
    let spacing = [x, y, z].map(|length| if_positive(length.abs()).unwrap_or(1.0));
    let [quaternion_code, affine_code] = header.numbers(header::FORM_CODES).map(|code| code as i32);
    if affine_code > 0 {
        let rows: [f64; 12] = header.numbers(header::AFFINE);
        let column = |index: usize| [0, 1, 2].map(|row| rows[4 * row + index]);
        let directions = [0, 1, 2].map(|axis| column(axis).map(|part| part / spacing[axis]));
        let space = Space::Affine(affine_code);
        metadata.poses.push(Pose { space, directions, spacing, origin: column(3), unit: unit.into() });
    }
    if quaternion_code > 0 {
        let directions = quaternion::directions_of(header.numbers(header::QUATERNION), handedness);
        let origin = header.numbers(header::QUATERNION_ORIGIN);
        let space = Space::Quaternion(quaternion_code);
        metadata.poses.push(Pose { space, directions, spacing, origin, unit: unit.into() });
    }
    if stated_unit.is_some() || !metadata.poses.is_empty() || spacing != [1.0; 3] {
        let depth = if_positive(z.abs()).filter(|_| metadata.z_is_depth);
        metadata.calibration = Calibration::new(x.abs(), y.abs(), unit).map(|size| Calibration { z: depth, ..size });
    }
    let seconds = match units & 56 {
        8 => 1.0,
        16 => 1e-3,
        24 => 1e-6,
        _ => 0.0,
    };
    metadata.interval = if_positive(t * seconds).filter(|_| info.extent.along(Axis::T) > 1);
}

fn read_remarks(header: &Header, metadata: &mut Metadata) {
    metadata.description = header.fields.text(header.version.description_start(), DESCRIPTION_BYTES).into();
    let [white, black] = header.numbers(header::WHITE_AND_BLACK);
    metadata.window = if_positive(white - black).map(|_| (black, white));
    if header.integer(header::INTENT) != 0 {
        metadata.note_unkept("NIfTI's intent, which names the statistic or the labels that the values are");
    }
    if header.integer(header::SLICE_ORDER) != 0 {
        metadata.note_unkept("the order and timing of the slices");
    }
}

/// They lie between the header and the data, if the byte after the header says so.
fn read_extensions(file: &File, header: &Header, mut start: u64, end: u64, metadata: &mut Metadata) -> Caused<()> {
    if Fields::read(file, start - 4, 1)?.bytes == [0] {
        return Ok(());
    }
    for _ in 0..MOST_EXTENSIONS {
        if start + 8 > end {
            break;
        }
        let [length, code] = Fields { big_endian: header.fields.big_endian, ..Fields::read(file, start, 8)? }.array(0);
        let length = u64::from(i32::max(length, 8) as u32).min(end - start);
        let body = Fields::read(file, start + 8, if code == COMMENT { length - 8 } else { 0 })?;
        let text = body.text(0, body.bytes.len());
        if text.starts_with(HISTORY_PREFIX) {
            metadata.history.extend(history_in(&text));
        } else if code != COMMENT || !text.is_empty() {
            metadata.note_unkept("the header's extensions");
        }
        start += length;
    }
    Ok(())
}
