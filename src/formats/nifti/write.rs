use std::fs::File;

use super::header::{self, DESCRIPTION_BYTES, Header, Version};
use super::{COMMENT, LENGTH_UNITS, NIFTI, PAGE_ORDER, SECONDS, quaternion};
use crate::formats::atomic::folder_of;
use crate::formats::cause::Caused;
use crate::formats::fields::Fields;
use crate::formats::{Band, FileNotice, Target, Writer, gzip, only_image};
use crate::picture::{Axis, Calibration, Info, SampleType, Space};
use crate::platform::FileAt;

/// Room for the history that is known only after the pixels.
const SPARE_BYTES: usize = 1024;
const SPARE_BYTES_PER_CHANNEL: usize = 320;
/// The code of a space that is only known to be some other file's.
const ALIGNED: i32 = 2;

struct NiftiWriter {
    info: Info,
    /// The same image, with its pages in the order of the data.
    stored: Info,
    version: Version,
    /// The length of the extension that holds the history.
    history_bytes: usize,
    /// Of an output that is gzipped, what is to be compressed.
    plain: Option<File>,
}

pub fn create(target: Target) -> Caused<Box<dyn Writer>> {
    let info = only_image(&NIFTI, target.images)?.clone();
    let mut stored = Info::new(info.extent, info.sample_type);
    stored.metadata.page_order = PAGE_ORDER;
    let fits_first_version = Axis::ALL.iter().all(|&axis| info.extent.along(axis) <= i16::MAX as usize);
    let version = if fits_first_version { Version::One } else { Version::Two };
    let spare_bytes = SPARE_BYTES + SPARE_BYTES_PER_CHANNEL * info.extent.along(Axis::C);
    let history_bytes = (info.metadata.history.join("\n").len() + spare_bytes).next_multiple_of(16);
    let is_gzipped = target.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let plain = is_gzipped.then(|| tempfile::tempfile_in(folder_of(target.path))).transpose()?;
    Ok(Box::new(NiftiWriter { info, stored, version, history_bytes, plain }))
}

impl Writer for NiftiWriter {
    fn write(&self, file: &File, band: &Band, samples: &[u8]) -> Caused<()> {
        let page = self.stored.index_of(self.info.page_at(band.page));
        let offset = self.data_start() + page * self.info.page_bytes() + band.rows.start * self.info.row_bytes();
        Ok(self.plain.as_ref().unwrap_or(file).write_all_at(samples, offset as u64)?)
    }

    fn finish(&self, file: &File, images: &[Info]) -> Caused<Vec<FileNotice>> {
        let mut notices = Vec::new();
        let mut header = Header { version: self.version, fields: Fields::zeroed(self.data_start()) };
        self.put_layout(&mut header);
        put_geometry(&images[0], &mut header, &mut notices);
        self.put_remarks(&images[0], &mut header, &mut notices);
        self.plain.as_ref().unwrap_or(file).write_all_at(&header.fields.bytes, 0)?;
        if let Some(plain) = &self.plain {
            gzip::pack(plain, file)?;
        }
        Ok(notices)
    }
}

impl NiftiWriter {
    fn data_start(&self) -> usize {
        self.version.header_bytes() + 4 + self.history_bytes
    }

    fn put_layout(&self, header: &mut Header) {
        let Info { extent, sample_type, .. } = self.info;
        let lengths = [Axis::X, Axis::Y, Axis::Z, Axis::T, Axis::C].map(|axis| extent.along(axis) as f64);
        let rank = lengths.iter().rposition(|&length| length > 1.0).map_or(0, |last| last + 1).max(2);
        let code = match sample_type {
            SampleType::U8 => 2.0,
            SampleType::I16 => 4.0,
            SampleType::F32 => 16.0,
            SampleType::U16 => 512.0,
        };
        let (magic_start, magic) = self.version.magic();
        header.fields.put(magic_start, magic);
        header.put(header::HEADER_BYTES, &[self.version.header_bytes() as f64]);
        header.put(header::DIMENSIONS, &[&[rank as f64][..], &lengths, &[1.0; 2]].concat());
        header.put(header::DATA_TYPE_AND_BITS, &[code, 8.0 * sample_type.bytes() as f64]);
        header.put(header::DATA_START, &[self.data_start() as f64]);
        header.put(header::SLOPE_AND_INTERCEPT, &[1.0, 0.0]);
    }

    fn put_remarks(&self, info: &Info, header: &mut Header, notices: &mut Vec<FileNotice>) {
        let metadata = &info.metadata;
        if let Some((black, white)) = metadata.window {
            header.put(header::WHITE_AND_BLACK, &[white, black]);
        }
        let mut put_text = |start: usize, room: usize, text: &str, what: &str| {
            let length = text.floor_char_boundary(room);
            header.fields.put(start, &text.as_bytes()[..length]);
            if length < text.len() {
                notices.push(FileNotice::CannotHold { format: NIFTI.name, what: format!("the end of {what}") });
            }
        };
        let extensions = self.version.header_bytes();
        put_text(self.version.description_start(), DESCRIPTION_BYTES - 1, &metadata.description, "the description");
        put_text(extensions + 12, self.history_bytes - 8, &metadata.history.join("\n"), "the history");
        header.fields.put(extensions, &[1, self.history_bytes as i32, COMMENT]);
    }
}

fn put_geometry(info: &Info, header: &mut Header, notices: &mut Vec<FileNotice>) {
    let metadata = &info.metadata;
    let calibration = metadata.calibration.as_ref().and_then(in_known_unit);
    if let (Some(lost), None) = (&metadata.calibration, &calibration) {
        notices.push(FileNotice::calibration_lost(NIFTI.name, lost));
    }
    let mut spacing = calibration.as_ref().map_or([1.0; 3], |size| [size.x, size.y, size.z.unwrap_or(1.0)]);
    let mut handedness = 1.0;
    let mut codes = [0; 2];
    for pose in &metadata.poses {
        let pose = calibration.as_ref().map_or(pose.clone(), |size| pose.with_calibration(size));
        spacing = pose.spacing;
        if let Space::Quaternion(code) = pose.space {
            let (parts, sign) = quaternion::of_directions(pose.directions);
            header.put(header::QUATERNION, &parts);
            header.put(header::QUATERNION_ORIGIN, &pose.origin);
            handedness = sign;
            codes[0] = code;
            continue;
        }
        let row = |part: usize| {
            let [x, y, z] = [0, 1, 2].map(|axis| pose.directions[axis][part] * pose.spacing[axis]);
            [x, y, z, pose.origin[part]]
        };
        header.put(header::AFFINE, [0, 1, 2].map(row).as_flattened());
        codes[1] = if let Space::Affine(code) = pose.space { code } else { ALIGNED };
    }
    let [x, y, z] = spacing;
    header.put(header::SPACINGS, &[handedness, x, y, z, metadata.interval.unwrap_or(1.0), 1.0, 1.0, 1.0]);
    header.put(header::FORM_CODES, &codes.map(f64::from));
    let length_unit = LENGTH_UNITS.iter().find(|(_, unit)| calibration.as_ref().is_some_and(|size| size.unit == *unit));
    let units = length_unit.map_or(0, |(code, _)| *code) + metadata.interval.map_or(0, |_| SECONDS);
    header.put(header::UNITS, &[units as f64]);
}

fn in_known_unit(calibration: &Calibration) -> Option<Calibration> {
    match &*calibration.unit {
        "m" | "mm" | "µm" => Some(calibration.clone()),
        "nm" | "Å" | "pm" => calibration.in_unit("µm"),
        _ => calibration.in_unit("mm"),
    }
}
