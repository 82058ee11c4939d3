//! Where a DICOM file's frames are, and the axes that they form.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::header::Header;
use crate::formats::FileNotice;
use crate::formats::slices::{SliceOrder, SlicePlace, dot};
use crate::picture::{Axis, Calibration, Info};

/// A damaged attribute here costs only itself.
fn number(header: &Header, frame: usize, tag: Tag, index: usize) -> Option<f64> {
    header.number(frame, tag, index).ok().flatten()
}

pub fn place(header: &Header, frame: usize) -> SlicePlace {
    let vector = |tag: Tag, first: usize| {
        let part = |index: usize| number(header, frame, tag, first + index);
        Some([part(0)?, part(1)?, part(2)?])
    };
    let row = vector(tags::IMAGE_ORIENTATION_PATIENT, 0).unwrap_or([1.0, 0.0, 0.0]);
    let column = vector(tags::IMAGE_ORIENTATION_PATIENT, 3).unwrap_or([0.0, 1.0, 0.0]);
    let normal = [(1, 2), (2, 0), (0, 1)].map(|(next, last)| row[next] * column[last] - row[last] * column[next]);
    let position = vector(tags::IMAGE_POSITION_PATIENT, 0).map(|corner| dot(corner, normal));
    SlicePlace {
        series: header.text(frame, tags::SERIES_INSTANCE_UID).unwrap_or_default().into(),
        normal,
        position: position.filter(|position| position.is_finite()),
        instance: number(header, frame, tags::INSTANCE_NUMBER, 0),
    }
}

/// Gives the image its axes and their spacing, and returns the frame that each of its pages is.
pub fn arrange(header: &Header, frame_count: usize, info: &mut Info, notices: &mut Vec<FileNotice>) -> Vec<usize> {
    let number = |tag: Tag, index: usize| number(header, 0, tag, index);
    // The distance between rows comes first.
    let size = |tag: Tag| Calibration::new(number(tag, 1)?, number(tag, 0)?, "mm");
    let metadata = &mut info.metadata;
    metadata.calibration = size(tags::PIXEL_SPACING).or(size(tags::IMAGER_PIXEL_SPACING));
    if frame_count == 1 {
        return vec![0];
    }
    let places: Vec<SlicePlace> = (0..frame_count).map(|frame| place(header, frame)).collect();
    let order = SliceOrder::of(&places, notices);
    let stated_spacing = number(tags::SPACING_BETWEEN_SLICES, 0).map(f64::abs).filter(|spacing| *spacing > 0.0);
    let frame_time = number(tags::FRAME_TIME, 0).filter(|milliseconds| *milliseconds > 0.0);
    metadata.interval = frame_time.map(|milliseconds| milliseconds / 1000.0);
    let (slice_count, spacing) = match order.slice_count {
        Some(count) => (count, order.spacing),
        None if frame_time.is_some() => (1, None),
        None => (frame_count, stated_spacing),
    };
    metadata.z_is_depth = order.slice_count.is_some() || spacing.is_some();
    if let Some(calibration) = &mut metadata.calibration {
        calibration.z = spacing;
    }
    info.extent = info.extent.with(Axis::Z, slice_count).with(Axis::T, frame_count / slice_count);
    order.indices
}
