//! Where a DICOM file's frames are, and the axes that they form.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::attributes::Attributes;
use crate::formats::FileNotice;
use crate::formats::slices::{SliceOrder, SlicePlace, dot};
use crate::picture::{Axis, Calibration, Info};

/// The code for centimetres among an ultrasound region's units.
const CENTIMETRES: f64 = 3.0;
/// A pixel's size in the patient comes first. The others are on a detector, a scanned film and a radiotherapy imager.
const SPACING_TAGS: [Tag; 4] = [
    tags::PIXEL_SPACING,
    tags::IMAGER_PIXEL_SPACING,
    tags::NOMINAL_SCANNED_PIXEL_SPACING,
    tags::IMAGE_PLANE_PIXEL_SPACING,
];

pub fn place(attributes: &Attributes, frame: usize) -> SlicePlace {
    let vector = |tag: Tag, first: usize| {
        let part = |index: usize| attributes.sound_number(frame, tag, first + index);
        Some([part(0)?, part(1)?, part(2)?])
    };
    let row = vector(tags::IMAGE_ORIENTATION_PATIENT, 0).unwrap_or([1.0, 0.0, 0.0]);
    let column = vector(tags::IMAGE_ORIENTATION_PATIENT, 3).unwrap_or([0.0, 1.0, 0.0]);
    let normal = [(1, 2), (2, 0), (0, 1)].map(|(next, last)| row[next] * column[last] - row[last] * column[next]);
    let corner = vector(tags::IMAGE_POSITION_PATIENT, 0).filter(|corner| corner.iter().all(|part| part.abs() < 1e9));
    // A dose grid has one position, and each frame's offset from it.
    let offset = attributes.sound_number(frame, tags::GRID_FRAME_OFFSET_VECTOR, frame);
    let position = corner.map(|corner| dot(corner, normal) + offset.unwrap_or(0.0)).or(offset);
    SlicePlace {
        series: attributes.text(frame, tags::SERIES_INSTANCE_UID).unwrap_or_default().into(),
        normal,
        position: position.filter(|position| position.is_finite()),
        corner_in_plane: corner.map_or([0.0; 2], |corner| [dot(corner, row), dot(corner, column)]),
        instance: attributes.sound_number(frame, tags::INSTANCE_NUMBER, 0),
    }
}

fn pixel_size(attributes: &Attributes, frame: usize) -> Option<Calibration> {
    let number = |tag: Tag, index: usize| attributes.sound_number(frame, tag, index);
    // The distance between rows comes first.
    let spacing = |tag: Tag| Calibration::new(number(tag, 1)?, number(tag, 0)?, "mm");
    let ultrasound =
        |unit: Tag, delta: Tag| Some(10.0 * number(delta, 0)?).filter(|_| number(unit, 0) == Some(CENTIMETRES));
    SPACING_TAGS.into_iter().find_map(spacing).or_else(|| {
        let x = ultrasound(tags::PHYSICAL_UNITS_X_DIRECTION, tags::PHYSICAL_DELTA_X)?;
        Calibration::new(x, ultrasound(tags::PHYSICAL_UNITS_Y_DIRECTION, tags::PHYSICAL_DELTA_Y)?, "mm")
    })
}

/// Gives the image its axes and their spacing, and returns the frame that each of its pages is.
pub fn arrange(
    attributes: &Attributes,
    frame_count: usize,
    info: &mut Info,
    notices: &mut Vec<FileNotice>,
) -> Vec<usize> {
    let positive = |tag: Tag| attributes.sound_number(0, tag, 0).map(f64::abs).filter(|number| *number > 0.0);
    let metadata = &mut info.metadata;
    metadata.calibration = pixel_size(attributes, 0);
    if (1..frame_count).any(|frame| pixel_size(attributes, frame) != metadata.calibration) {
        let what = "frames that differ in pixel size".into();
        notices.push(FileNotice::NotUnderstood { what, outcome: "the image has no calibration" });
        metadata.calibration = None;
    }
    if attributes.text(0, tags::IMAGE_TYPE).is_some_and(|kind| kind.contains("MOSAIC")) {
        let what = "how a Siemens mosaic's slices are laid out".into();
        notices.push(FileNotice::NotUnderstood { what, outcome: "they stay side by side on one page" });
    }
    if frame_count > 1 && positive(tags::TOTAL_PIXEL_MATRIX_COLUMNS).is_some() {
        let what = "how the tiles of a whole slide are laid out".into();
        notices.push(FileNotice::NotUnderstood { what, outcome: "each tile is a page" });
        info.extent = info.extent.with(Axis::Z, frame_count);
        return (0..frame_count).collect();
    }
    let places: Vec<SlicePlace> = (0..frame_count).map(|frame| place(attributes, frame)).collect();
    let order = SliceOrder::of(&places, notices);
    let stated_spacing = positive(tags::SPACING_BETWEEN_SLICES);
    let frame_time = positive(tags::FRAME_TIME).filter(|_| frame_count > 1);
    metadata.interval = frame_time.map(|milliseconds| milliseconds / 1000.0);
    let (slice_count, spacing) = match order.slice_count {
        Some(count) => (count, order.spacing),
        None if frame_count == 1 => (1, stated_spacing.or(positive(tags::SLICE_THICKNESS))),
        None if frame_time.is_some() => (1, None),
        // Frames whose positions form no volume are not slices, whatever spacing is stated.
        None => (frame_count, stated_spacing.filter(|_| !attributes.is_per_frame(tags::IMAGE_POSITION_PATIENT))),
    };
    metadata.z_is_depth = order.slice_count.is_some() || spacing.is_some();
    if let Some(calibration) = &mut metadata.calibration {
        calibration.z = spacing;
    }
    info.extent = info.extent.with(Axis::Z, slice_count).with(Axis::T, frame_count / slice_count);
    // Frames that already run through the volume, in either direction, stay as they are.
    let mut frames = order.indices;
    if slice_count == frame_count && frames.iter().rev().is_sorted() {
        frames.reverse();
    }
    frames
}
